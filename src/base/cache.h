/* cache.h: bytes remembered by a hash. It forgets everything when it is full. */
#ifndef DAYBOOK_CACHE_H
#define DAYBOOK_CACHE_H
#include "base/dict.h"
#include "base/hash.h"
#include "base/list.h"

/* Set `limit`, which is in bytes. */
typedef struct {
    size_t limit;
    Dict keys;
    LIST(size_t) starts; /* of each key's value */
    Buf values;          /* packed */
} Cache;

/* NULL if it is not there. The bytes are valid until the next cache_put. */
Str cache_find(const Cache *cache, Hash128 key);
void cache_put(Cache *cache, Hash128 key, Str value);
/* Leaves it empty, with the same limit. */
void cache_free(Cache *cache);
#endif
