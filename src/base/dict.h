/* dict.h: numbers distinct strings from 0, in order of arrival. `Dict dict = {0}` is ready.
 * To attach data to the strings, keep an array beside the dictionary. */
#ifndef DAYBOOK_DICT_H
#define DAYBOOK_DICT_H
#include "base/buf.h"
#include "base/padded.h"

#define DICT_NONE UINT32_MAX

typedef struct {
    uint32_t count;
    Buf bytes; /* the strings, end to end */
    Buf ends;  /* size_t: a zero, then where each one ends */
    Buf slots; /* the hash table */
} Dict;

/* The string's number, or DICT_NONE. */
uint32_t dict_find(const Dict *dict, Str s);
/* The string's number, which is the old `count` if it is new; DICT_NONE when out of memory. */
uint32_t dict_add(Dict *dict, Str s);
/* Padded, and valid until the next dict_add. */
static inline Str dict_get(const Dict *dict, uint32_t number) {
    const size_t *ends = BUF_ITEMS(&dict->ends, size_t);
    return (Str){dict->bytes.data + ends[number], ends[number + 1] - ends[number]};
}

/* A shortcut into a dictionary of a few padded strings that are looked up all the time. A wrong
 * guess is harmless, so it needs no clearing. */
typedef struct {
    uint16_t numbers[2048];
} DictGuesses;

/* As dict_add while there are fewer than `limit` strings, and as dict_find after that. */
static ALWAYS_INLINE uint32_t dict_guess(Dict *dict, DictGuesses *guesses, Str s, uint32_t limit) {
    /* Its length and three of its words nearly always tell a string from the others. */
    const size_t last = s.len > 8 ? s.len - 8 : 0;
    const uint64_t sample =
        word_at(s.ptr) + 3 * word_at(s.ptr + last / 2) + 5 * word_at(s.ptr + last);
    uint16_t *guess =
        &guesses->numbers[((sample & word_at(mask_of(s.len))) + s.len) * 0x9E3779B97F4A7C15 >> 53];
    if (LIKELY(*guess < dict->count)) {
        Str known = dict_get(dict, *guess);
        if (LIKELY(known.len == s.len && equal_padded(known.ptr, s.ptr, s.len, 64))) return *guess;
    }
    uint32_t number = dict->count < limit ? dict_add(dict, s) : dict_find(dict, s);
    *guess = (uint16_t)number;
    return number;
}

static inline size_t dict_memory(const Dict *dict) {
    return dict->bytes.len + dict->ends.len + dict->slots.len;
}
/* Empties the dictionary in constant time, keeping its memory. */
void dict_clear(Dict *dict);
void dict_free(Dict *dict);
#endif
