/* dict.h: numbers distinct strings from 0, in order of arrival. `Dict dict = {0}` is ready.
 * To attach data to the strings, keep an array beside the dictionary. */
#ifndef DAYBOOK_DICT_H
#define DAYBOOK_DICT_H
#include "base/buf.h"

#define DICT_NONE UINT32_MAX

typedef struct {
    uint32_t count;
    Buf bytes; /* the strings, end to end */
    Buf ends;  /* size_t: where each one ends */
    Buf slots; /* the hash table */
} Dict;

/* The string's number, or DICT_NONE. */
uint32_t dict_find(const Dict *dict, Str s);
/* The string's number, which is the old `count` if it is new; DICT_NONE when out of memory. */
uint32_t dict_add(Dict *dict, Str s);
/* Padded, and valid until the next dict_add. */
static inline Str dict_get(const Dict *dict, uint32_t number) {
    const size_t *ends = BUF_ITEMS(&dict->ends, size_t);
    size_t start = number ? ends[number - 1] : 0;
    return (Str){dict->bytes.data + start, ends[number] - start};
}
static inline size_t dict_memory(const Dict *dict) {
    return dict->bytes.len + dict->ends.len + dict->slots.len;
}
/* Empties the dictionary in constant time, keeping its memory. */
void dict_clear(Dict *dict);
void dict_free(Dict *dict);
#endif
