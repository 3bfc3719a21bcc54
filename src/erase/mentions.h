/* mentions.h: finds forgotten ids in text, and says which of them are meant as ids. */
#ifndef DAYBOOK_MENTIONS_H
#define DAYBOOK_MENTIONS_H
#include "store/forgotten.h"

/* What each byte of a masked value becomes. */
#define MASK '*'

/* A forgotten value that stands between bytes which are not a word's. */
typedef struct {
    size_t start, end; /* in the text as it was given */
    unsigned bits;     /* of the ids that have the value */
    Str key;           /* of the JSON value that it lies in, if any; else NULL */
    bool is_number;    /* it is all digits */
    bool is_quoted;    /* it is all of a string, or of one that the text's end cuts short */
    bool is_value;     /* it is all of the key's value, quoted or not */
    bool is_cell;      /* it lies between a CSV row's separators */
} Mention;

/* What is searched: a table's cell, which may hold any text, or lines of a log. */
typedef enum { TEXT_CELL, TEXT_JSON, TEXT_CSV } TextForm;

/* A URL may lie in a string of JSON, so its escapes include those. */
typedef enum { ESCAPES_OF_JSON, ESCAPES_OF_URL, ESCAPES_OF_CSV, ESCAPES_COUNT } Escapes;

/* Set `forgotten` and `form`, and leave the rest zero. */
typedef struct {
    Forgotten *forgotten;
    TextForm form;
    Buf found; /* Mention */
    Buf unescaped[ESCAPES_COUNT], places;
} Mentions;

static inline size_t mention_count(const Mentions *all) { return BUF_COUNT(&all->found, Mention); }
static inline const Mention *mention_at(const Mentions *all, size_t index) {
    return &BUF_ITEMS(&all->found, Mention)[index];
}

/* Finds the values of these kinds, and the distinctive ones of any, however JSON or CSV escapes
 * them, or a URL the latter. Says whether there are some. The text must be padded; keys last as
 * long as it does. */
bool mentions_find(Mentions *mentions, Str text, unsigned kinds);
/* The kinds of id, among `kinds`, that a key or column of this name holds. */
unsigned kinds_named_by(Str name, unsigned kinds);
/* Whether the name is just an id's, as `account` is and `from_account` is not. */
bool is_plain_id_name(Str name);
/* Whether its key says that it is the id; or it is distinctive, and not in another id's place. */
bool mention_is_meant(const Mention *mention, unsigned kinds);
/* Overwrites those that are meant, in `copy` of the text, so that JSON stays JSON. Gives how many.
 */
size_t mentions_mask(const Mentions *mentions, unsigned kinds, Str text, char *copy);
void mentions_free(Mentions *mentions);

/* Overwrites the distinctive values in a file's name or path, where any punctuation ends a word. */
bool forgotten_mask_name(Forgotten *forgotten, char *name, size_t len);
#endif
