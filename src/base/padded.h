/* padded.h: copying, comparing and hashing short runs of padded bytes (see memory.h).
 *
 * A mispredicted branch on a text's length costs more than handling a few bytes too many. So these
 * work in whole strides, and mask off what lies past the end. `stride` is a constant: 32, or 64 if
 * the text is usually longer than that. */
#ifndef DAYBOOK_PADDED_H
#define DAYBOOK_PADDED_H
#include "base/memory.h"
#include "base/str.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

/* For a function that does this work for every row: it is compiled a second time with AVX2, and
 * the loader picks the one that the processor can run. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define PER_ROW __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define PER_ROW
#endif

typedef uint64_t Words __attribute__((vector_size(32), aligned(1), may_alias));
#define WORDS_AT(bytes) (*(const Words *)(bytes))

static ALWAYS_INLINE uint64_t word_at(const char *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

/* PADDING bytes, of which the first `len` are all ones and the rest are zero. */
static ALWAYS_INLINE const char *mask_of(size_t len) {
    static const int64_t ones_then_zeros[2 * PADDING / 8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return (const char *)ones_then_zeros + PADDING - min_size(len, PADDING);
}

static ALWAYS_INLINE void copy_in_strides(char *to, const char *from, size_t len, size_t stride) {
    size_t at = 0;
    do {
        *(Words *)(to + at) = WORDS_AT(from + at);
        if (stride == 64) *(Words *)(to + at + 32) = WORDS_AT(from + at + 32);
    } while (UNLIKELY((at += stride) < len));
}

static ALWAYS_INLINE void copy_padded(char *to, const char *from, size_t len) {
    copy_in_strides(to, from, len, 32);
}

/* For a few hundred bytes, where a call to memset costs more than the stores. */
static ALWAYS_INLINE void clear_padded(void *start, size_t len) {
    for (size_t at = 0; at < len; at += 64) {
        Words zero = {0};
        __asm__("" : "+r"(at)); /* or the compiler would call it after all */
        *(Words *)((char *)start + at) = *(Words *)((char *)start + at + 32) = zero;
    }
}

/* As str_compare. */
static ALWAYS_INLINE int compare_padded(Str a, Str b) {
    if (UNLIKELY(!a.ptr || !b.ptr)) return str_compare(a, b);
    for (size_t at = 0, len = min_size(a.len, b.len); at < len; at += 8) {
        const uint64_t mask = word_at(mask_of(len - at)), x = word_at(a.ptr + at) & mask,
                       y = word_at(b.ptr + at) & mask;
        if (x != y) return __builtin_bswap64(x) < __builtin_bswap64(y) ? -1 : 1;
    }
    return (a.len > b.len) - (a.len < b.len);
}

static ALWAYS_INLINE bool equal_padded(const char *a, const char *b, size_t len, size_t stride) {
    Words differences = {0};
    for (; len > stride; a += stride, b += stride, len -= stride) {
        differences |= WORDS_AT(a) ^ WORDS_AT(b);
        if (stride == 64) differences |= WORDS_AT(a + 32) ^ WORDS_AT(b + 32);
    }
    const char *mask = mask_of(len);
    differences |= (WORDS_AT(a) ^ WORDS_AT(b)) & WORDS_AT(mask);
    if (stride == 64) differences |= (WORDS_AT(a + 32) ^ WORDS_AT(b + 32)) & WORDS_AT(mask + 32);
    differences |= __builtin_shufflevector(differences, differences, 2, 3, 0, 1);
    return !(differences[0] | differences[1]);
}

/* The first byte from `at` on that is one of the four given. If there is none before `end`, some
 * place at or a little past `end`. */
static ALWAYS_INLINE const char *find_padded(const char *at, const char *end, char a, char b,
                                             char c, char d) {
    typedef char Bytes __attribute__((vector_size(16), aligned(1), may_alias));
    typedef uint64_t Pair __attribute__((vector_size(16)));
    for (; at < end; at += sizeof(Bytes)) {
        const Bytes bytes = *(const Bytes *)at;
        const Pair hits = (Pair)((bytes == a) | (bytes == b) | (bytes == c) | (bytes == d));
        if (hits[0] | hits[1])
            return at + (hits[0] ? 0 : 8) + __builtin_ctzll(hits[0] ? hits[0] : hits[1]) / 8;
    }
    return at;
}

/* The high bits are the best mixed. */
static ALWAYS_INLINE uint64_t hash_words(uint64_t a, uint64_t b) {
    unsigned __int128 product =
        (unsigned __int128)(a ^ 0xE7037ED1A0B428DB) * (b ^ 0xA0761D6478BD642F);
    return ((uint64_t)(product >> 64) ^ (uint64_t)product) * 0x9E3779B97F4A7C15;
}

/* For tables in memory only. */
static ALWAYS_INLINE uint64_t hash_padded(Str text) {
    for (uint64_t hash = text.len;; text.ptr += 32, text.len -= 32) {
        const char *mask = mask_of(text.len);
        for (size_t at = 0; at < 32; at += 16)
            hash = hash_words(word_at(text.ptr + at) & word_at(mask + at),
                              (word_at(text.ptr + at + 8) & word_at(mask + at + 8)) + hash);
        if (text.len <= 32) return hash;
    }
}
#endif
