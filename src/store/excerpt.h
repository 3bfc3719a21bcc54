/* excerpt.h: the rows that a partition has for a few keys, in memory. Not collective.
 *
 * Only the groups that have those keys' buckets are decoded, and only in the layers that no earlier
 * excerpt has passed through. Each function fails if its result would be too large: see patch.h for
 * what happens then. */
#ifndef DAYBOOK_EXCERPT_H
#define DAYBOOK_EXCERPT_H
#include "store/excerpt_cache.h"
#include "table/schema.h"

enum { MOST_PLACES = 4096 };

typedef struct Excerpt {
    const Value *row; /* NULL at the end. Its texts are padded */
    uint64_t place;
    Str packed; /* its hash is what the row adds to the partition's content */

    /* uint64_t for each place that was asked for: the number in the partition of its first row, or
     * of the row before which that would stand. */
    Buf starts;

    const Schema *schema;
    Buf rows;
    size_t next; /* in `rows` */
    Value *values;
    Buf scratch;
} Excerpt;

/* Stands on the first row. Free the excerpt even after a failure. */
MUST_USE bool excerpt_read(Excerpt *excerpt, ExcerptCache *cache, const Schema *schema,
                           const Entry *entry, const Places *places, Error *err);
void excerpt_rewind(Excerpt *excerpt);
void excerpt_next(Excerpt *excerpt);
/* Safe on `Excerpt excerpt = {0}`. */
void excerpt_free(Excerpt *excerpt);

/* To make one, set `schema`, add rows in their stored order, and rewind it. */
MUST_USE bool excerpt_add(Excerpt *excerpt, const Value *row, Error *err);
/* Has excerpt_read find it in the cache, as that of a partition. It must have its `starts`. */
void excerpt_remember(Excerpt *excerpt, ExcerptCache *cache, const Entry *entry,
                      const Places *places);

/* Fails, for more rows or keys than a correction should take. */
MUST_USE bool excerpt_refuse_size(const Schema *schema, Error *err);
#endif
