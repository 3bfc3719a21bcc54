/* vector.h: the few primitives that the scanner is written in, for each instruction set.
 *
 * A Chunk is 64 bytes, and a Test is a yes or no for each of them; test_bits gives byte 0 as bit 0.
 * Every primitive may read 64 bytes, so its memory must be padded. */
#ifndef DAYBOOK_VECTOR_H
#define DAYBOOK_VECTOR_H
#include "base/packed.h"

enum { CHUNK = 64 };

#if defined(VECTOR_AVX512)
#include <immintrin.h>

typedef __m512i Chunk;
typedef __mmask64 Test;
static inline Chunk chunk_load(const char *at) { return _mm512_loadu_si512(at); }
static inline Test chunk_equal(Chunk chunk, unsigned char byte) {
    return _mm512_cmpeq_epi8_mask(chunk, _mm512_set1_epi8((char)byte));
}
static inline Test chunk_between(Chunk chunk, unsigned char low, unsigned char high) {
    return _mm512_cmple_epu8_mask(_mm512_sub_epi8(chunk, _mm512_set1_epi8((char)low)),
                                  _mm512_set1_epi8((char)(high - low)));
}
static inline Test test_or(Test a, Test b) { return _kor_mask64(a, b); }
static inline uint64_t test_bits(Test test) { return _cvtmask64_u64(test); }

#elif defined(VECTOR_AVX2)
#include <immintrin.h>

typedef struct {
    __m256i low, high;
} Chunk, Test;
static inline Chunk chunk_load(const char *at) {
    return (Chunk){_mm256_loadu_si256((const void *)at),
                   _mm256_loadu_si256((const void *)(at + 32))};
}
static inline Test chunk_equal(Chunk chunk, unsigned char byte) {
    __m256i wanted = _mm256_set1_epi8((char)byte);
    return (Test){_mm256_cmpeq_epi8(chunk.low, wanted), _mm256_cmpeq_epi8(chunk.high, wanted)};
}
static inline Test chunk_between(Chunk chunk, unsigned char low, unsigned char high) {
    /* Only signed comparison exists, so move the range to the bottom of it. */
    __m256i shift = _mm256_set1_epi8((char)(0x80 - low));
    __m256i limit = _mm256_set1_epi8((char)(0x81 + high - low));
    return (Test){_mm256_cmpgt_epi8(limit, _mm256_add_epi8(chunk.low, shift)),
                  _mm256_cmpgt_epi8(limit, _mm256_add_epi8(chunk.high, shift))};
}
static inline Test test_or(Test a, Test b) {
    return (Test){_mm256_or_si256(a.low, b.low), _mm256_or_si256(a.high, b.high)};
}
static inline uint64_t test_bits(Test test) {
    return (uint32_t)_mm256_movemask_epi8(test.low) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(test.high) << 32;
}

#else
/* The compiler's generic vectors: SSE2, NEON or plain words, whichever every such machine has. */
typedef unsigned char Lane __attribute__((vector_size(16)));
typedef struct {
    Lane lanes[4];
} Chunk, Test;
#define EACH_LANE(i) _Pragma("GCC unroll 4") for (size_t i = 0; (i) < 4; (i)++)
static inline Chunk chunk_load(const char *at) {
    Chunk chunk;
    memcpy(&chunk, at, sizeof chunk);
    return chunk;
}
static inline Test chunk_equal(Chunk chunk, unsigned char byte) {
    EACH_LANE(i) chunk.lanes[i] = (Lane)(chunk.lanes[i] == byte);
    return chunk;
}
static inline Test chunk_between(Chunk chunk, unsigned char low, unsigned char high) {
    EACH_LANE(i) chunk.lanes[i] = (Lane)(chunk.lanes[i] - low <= (unsigned char)(high - low));
    return chunk;
}
static inline Test test_or(Test a, Test b) {
    EACH_LANE(i) a.lanes[i] |= b.lanes[i];
    return a;
}
#if defined(VECTOR_NEON)
#include <arm_neon.h>
static inline uint64_t test_bits(Test test) {
    const Lane weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    EACH_LANE(i) test.lanes[i] &= weights;
    uint8x16_t sums = vpaddq_u8(vpaddq_u8((uint8x16_t)test.lanes[0], (uint8x16_t)test.lanes[1]),
                                vpaddq_u8((uint8x16_t)test.lanes[2], (uint8x16_t)test.lanes[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}
#else
static inline uint64_t test_bits(Test test) {
    uint64_t words[8], bits = 0;
    memcpy(words, &test, sizeof words);
    /* Each byte keeps a bit of its own, and the product sums them in its top byte. */
    for (size_t i = 0; i < 8; i++)
        bits |= ((words[i] & 0x8040201008040201) * 0x0101010101010101) >> 56 << 8 * i;
    return bits;
}
#endif
#endif

/* Whether the first `len` bytes, at most 32, are the same. */
static inline bool short_equal(const char *a, const char *b, uint32_t len) {
#if defined(VECTOR_AVX512) || defined(VECTOR_AVX2)
    __m256i same =
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)a), _mm256_loadu_si256((const void *)b));
    return !_bzhi_u32(~(uint32_t)_mm256_movemask_epi8(same), len);
#else
    return equal_padded(a, b, len, 32);
#endif
}

/* Of no bits, any number. */
static inline uint32_t lowest_bit(uint64_t bits) {
#if defined(VECTOR_AVX2)
    return (uint32_t)_tzcnt_u64(bits);
#else
    return (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
#endif
}

/* Writes `base` plus the position of each set bit, and returns their end. It may write up to 64. */
static inline uint32_t *write_positions(uint32_t *to, uint64_t bits, uint32_t base) {
    uint32_t *end = to + __builtin_popcountll(bits);
#if defined(VECTOR_AVX512)
    const __m512i counting = _mm512_set_epi64(
        0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
        0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
    __m512i positions = _mm512_maskz_compress_epi8(bits, counting),
            bases = _mm512_set1_epi32((int)base);
    do {
        __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(positions));
        _mm512_storeu_si512(to, _mm512_add_epi32(wide, bases));
        positions = _mm512_alignr_epi32(positions, positions, 4);
    } while ((to += 16) < end);
#else
    do {
#pragma GCC unroll 16
        for (size_t i = 0; i < 16; i++, bits &= bits - 1) *to++ = base + lowest_bit(bits);
    } while (to < end);
#endif
    return end;
}
#endif
