/* excerpt_cache.h: what excerpt.h and patch.h have lately found out, so that a correction which
 * passes through many days reads each file that they share only once. Every key names something
 * that never changes, so nothing in it goes out of date, and it may forget at any time. */
#ifndef DAYBOOK_EXCERPT_CACHE_H
#define DAYBOOK_EXCERPT_CACHE_H
#include "base/cache.h"
#include "store/warehouse.h"
#include "table/places.h"

typedef struct ExcerptCache {
    const Warehouse *warehouse; /* of which only the path and the budget are used */
    Cache known;
} ExcerptCache;

typedef enum { CACHED_VALUE, CACHED_ROWS, CACHED_SEARCH, CACHED_PATCH } CachedKind;

/* The key of what was asked of a partition. */
Hash128 cache_key(CachedKind kind, const Entry *entry, size_t column, const Places *places);
#endif
