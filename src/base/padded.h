/* padded.h: copying, comparing and hashing short runs of padded bytes (see memory.h).
 *
 * A mispredicted branch on a text's length costs more than handling a few bytes too many. So these
 * work in whole strides, and mask off what lies past the end. `stride` is a constant, 16, 32 or 64:
 * the least that usually holds the whole text. */
#ifndef DAYBOOK_PADDED_H
#define DAYBOOK_PADDED_H
#include "base/memory.h"
#include "base/str.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

typedef uint64_t WordPair __attribute__((vector_size(16)));

static ALWAYS_INLINE WordPair load_pair(const char *from) {
    WordPair pair;
    memcpy(&pair, from, sizeof pair);
    return pair;
}

/* PADDING bytes, of which the first `len` are all ones and the rest are zero. */
static ALWAYS_INLINE const char *mask_of(size_t len) {
    static const int64_t ones_then_zeros[2 * PADDING / 8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return (const char *)ones_then_zeros + PADDING - min_size(len, PADDING);
}

static ALWAYS_INLINE void copy_in_strides(char *to, const char *from, size_t len, size_t stride) {
    memcpy(to, from, stride);
    for (size_t at = stride; at < len; at += stride) memcpy(to + at, from + at, stride);
}
static ALWAYS_INLINE void copy_padded(char *to, const char *from, size_t len) {
    copy_in_strides(to, from, len, 32);
}

static ALWAYS_INLINE bool equal_padded(const char *a, const char *b, size_t len, size_t stride) {
    WordPair differences = {0, 0};
    for (;; a += stride, b += stride, len -= stride) {
        const char *mask = mask_of(len);
#pragma GCC unroll 4
        for (size_t at = 0; at < stride; at += sizeof differences)
            differences |= (load_pair(a + at) ^ load_pair(b + at)) & load_pair(mask + at);
        if (len <= stride) return !(differences[0] | differences[1]);
    }
}

/* For tables in memory only: the result depends on the stride. */
static ALWAYS_INLINE uint64_t hash_padded(Str text, size_t stride) {
    static const uint64_t salts[] = {0xE7037ED1A0B428DB, 0xA0761D6478BD642F, 0x8EBC6AF09C88C6E3,
                                     0x589965CC75374CC3, 0x1D8E4E27C47D124F, 0xC2B2AE3D27D4EB4F,
                                     0x165667B19E3779F9, 0x85EBCA77C2B2AE63};
    for (uint64_t hash = text.len;; text.ptr += stride, text.len -= stride) {
        const char *mask = mask_of(text.len);
#pragma GCC unroll 4
        for (size_t at = 0; at < stride; at += sizeof(WordPair)) {
            uint64_t words[2], masks[2];
            memcpy(words, text.ptr + at, sizeof words);
            memcpy(masks, mask + at, sizeof masks);
            unsigned __int128 product = (unsigned __int128)((words[0] & masks[0]) ^ salts[at / 8]) *
                                        ((words[1] & masks[1]) ^ salts[at / 8 + 1]);
            hash += (uint64_t)(product >> 64) ^ (uint64_t)product;
        }
        hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
        if (text.len <= stride) return hash;
    }
}
#endif
