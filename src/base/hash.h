/* hash.h: XXH3, for buckets, checksums, line identity and fingerprints. */
#ifndef DAYBOOK_HASH_H
#define DAYBOOK_HASH_H
#include "base/str.h"

#include <stdint.h>
#ifndef __clang_analyzer__ /* The analyzer would spend minutes inside the library. */
#define XXH_INLINE_ALL
#endif
#define XXH_STATIC_LINKING_ONLY /* the layout of the streaming state */
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

typedef struct {
    uint64_t low, high;
} Hash128;

typedef struct {
    char text[33];
} HashText;

static inline uint64_t hash64(Str s) { return XXH3_64bits(s.ptr, s.len); }
static inline Hash128 hash128(Str s) {
    XXH128_hash_t hash = XXH3_128bits(s.ptr, s.len);
    return (Hash128){hash.low64, hash.high64};
}
static inline bool hash_equal(Hash128 a, Hash128 b) { return a.low == b.low && a.high == b.high; }
/* As 128-bit numbers. */
static inline int hash_compare(Hash128 a, Hash128 b) {
    if (a.high != b.high) return a.high < b.high ? -1 : 1;
    return (a.low > b.low) - (a.low < b.low);
}
/* Sums each half, so that the hash of many rows does not depend on their order or their ranks. */
static inline void hash_add(Hash128 *sum, Hash128 hash) {
    sum->low += hash.low;
    sum->high += hash.high;
}
/* The hash of a sequence: what came `before`, then `next`. NULL differs from "". */
Hash128 hash_then(Hash128 before, Str next);
#define HASH_THEN_VALUE(before, value)                                                             \
    hash_then(before, (Str){(const char *)&(value), sizeof(value)})

HashText hash_text(Hash128 hash);
bool hash_parse(Str text, Hash128 *hash);
#endif
