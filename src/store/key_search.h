/* key_search.h: finds the few keys of a partition that a correction concerns. Not collective.
 * Each function fails if they are too many: see patch.h for what happens then. */
#ifndef DAYBOOK_KEY_SEARCH_H
#define DAYBOOK_KEY_SEARCH_H
#include "store/excerpt.h"

/* Adds to `keys` the places of the rows whose value in `column` has a place among `wanted`. It may
 * also add those of such rows that a later layer has replaced. */
MUST_USE bool table_search(ExcerptCache *cache, const Schema *schema, const Entry *entry,
                           size_t column, const Places *wanted, Places *keys, Error *err);
/* Adds to `keys` the places whose rows differ between two partitions: of those `among`, or with
 * NULL of all. */
MUST_USE bool table_compare(ExcerptCache *cache, const Schema *schema, const Entry *a,
                            const Entry *b, const Places *among, Places *keys, Error *err);
#endif
