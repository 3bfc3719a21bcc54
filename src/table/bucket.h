/* bucket.h: where a row belongs. Its place is the XXH3-64 hash of its key, and its bucket is the
 * top 12 bits of that. Stored rows are ordered by place, then by key. */
#ifndef DAYBOOK_BUCKET_H
#define DAYBOOK_BUCKET_H
#include "base/hash.h"

enum { BUCKET_BITS = 12, BUCKET_COUNT = 1 << BUCKET_BITS };

static inline uint64_t place_of(Str key) { return hash64(key); }
static inline unsigned bucket_at(uint64_t place) { return (unsigned)(place >> (64 - BUCKET_BITS)); }
static inline uint64_t bucket_start(unsigned bucket) {
    return (uint64_t)bucket << (64 - BUCKET_BITS);
}

/* Which rank works on each bucket. */
typedef struct {
    int rank[BUCKET_COUNT];
} Owners;
#endif
