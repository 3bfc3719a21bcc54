/* tally.h: counters by name, summed over the ranks, for a run's summary. */
#ifndef DAYBOOK_TALLY_H
#define DAYBOOK_TALLY_H
#include "base/dict.h"

/* Set `width`, the number of counters for each name. */
typedef struct {
    size_t width;
    Dict names;
    Buf counters;
} Tally;

/* The name's counters. A new name is added only while there are fewer than `limit`; else NULL. */
uint64_t *tally_counters(Tally *tally, Str name, size_t limit);
/* The same, as a number for tally_at; else DICT_NONE. */
uint32_t tally_number(Tally *tally, Str name, size_t limit);
static inline uint64_t *tally_at(const Tally *tally, uint32_t number) {
    return BUF_ITEMS(&tally->counters, uint64_t) + number * tally->width;
}
/* The name with the largest value of one counter; DICT_NONE if all are zero. */
uint32_t tally_largest(const Tally *tally, size_t counter);
/* Collective. Gives every rank the sums, with the names in one order. */
MUST_USE bool tally_merge(Tally *tally, Error *err);
void tally_free(Tally *tally);
#endif
