/* The text is taken a few kilobytes at a time, in short loops that have no branch to mispredict:
 *
 *   1. list the *anchors*: the commas, tabs and line ends;
 *   2. for each, find the last anchor that had the same 32 bytes after it, or else the same 11;
 *   3. measure how far the two agree;
 *   4. choose the matches that reach well past the one chosen before;
 *   5. extend those backwards, and write them as sequences.
 *
 * Hashes only suggest matches. Every byte of a sequence has been compared. */
#include "store/field_matches.h"

#include "base/padded.h"
#include "store/raw_codec.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,sse4.2")))

enum {
    BATCH = 4096,
    LONG_BITS = 15,
    SHORT_BITS = 12,
    PLACE_BITS = 22,
    BEHIND = 64, /* how far a match is followed from its anchor, each way */
    AHEAD = 128,
    SHORTEST = 8,
    WORTH_A_SEQUENCE = 4, /* fewer bytes than this are cheaper as literals */
};
_Static_assert(FRAME_TEXT <= 1 << PLACE_BITS, "a place must fit beside its hash");

struct FieldMatcher {
    uint32_t by_long[1 << LONG_BITS]; /* more bits of the hash, then the place */
    uint32_t by_short[1 << SHORT_BITS];
    /* For each anchor of the batch. */
    uint32_t places[BATCH + 64], distances[BATCH], ends[BATCH];
    uint32_t long_hashes[BATCH];
    uint16_t short_hashes[BATCH];
    /* For each match that is chosen. */
    uint32_t anchors[BATCH], starts[BATCH];
    ZSTD_Sequence sequences[FRAME_TEXT / WORTH_A_SEQUENCE + FRAME_TEXT / ZSTD_BLOCKSIZE_MAX];
};

static inline uint32_t lesser(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t greater(uint32_t a, uint32_t b) { return a > b ? a : b; }
/* By a condition of 0 or 1, with no branch. */
static inline uint32_t pick(uint32_t condition, uint32_t if_so, uint32_t if_not) {
    return if_not ^ ((if_so ^ if_not) & -condition);
}

static WITH_AVX2 ALWAYS_INLINE __m256i load(const char *at) {
    return _mm256_loadu_si256((const void *)at);
}

static WITH_AVX2 ALWAYS_INLINE uint64_t bits_of(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

/* A bit for each of 64 bytes. */
static WITH_AVX2 ALWAYS_INLINE uint64_t differences(const char *a, const char *b) {
    return ~bits_of(_mm256_cmpeq_epi8(load(a), load(b)),
                    _mm256_cmpeq_epi8(load(a + 32), load(b + 32)));
}

/* Each separator is looked up by its low four bits. */
static WITH_AVX2 ALWAYS_INLINE __m256i separators(const char *at) {
    const __m128i table = _mm_setr_epi8(1, 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', 0, ',', 0, 0, 0);
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), load(at)),
                             load(at));
}

static WITH_AVX2 size_t list_anchors(FieldMatcher *matcher, const char *text, uint32_t from,
                                     uint32_t to) {
    uint32_t *next = matcher->places;
    for (uint32_t at = from; at < to; at += 64) {
        uint64_t bits = bits_of(separators(text + at), separators(text + at + 32));
        uint32_t *const end = next + _mm_popcnt_u64(bits);
        do {
#pragma GCC unroll 5
            for (size_t i = 0; i < 5; i++, bits = _blsr_u64(bits))
                *next++ = at + (uint32_t)_tzcnt_u64(bits);
        } while (UNLIKELY(next < end));
        next = end;
    }
    return (size_t)(next - matcher->places);
}

static WITH_AVX2 void hash_anchors(FieldMatcher *matcher, const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *at = text + matcher->places[i];
        /* A frame is larger than the core's own cache. */
        __builtin_prefetch(at + 2 * BATCH, 0, 2);
        const uint64_t first = _mm_crc32_u64(0, word_at(at)), second = word_at(at + 8);
        const uint32_t short_hash = _mm_crc32_u32((uint32_t)first, (uint32_t)second << 8);
        uint64_t long_hash = _mm_crc32_u64(first, second);
        long_hash = _mm_crc32_u64(long_hash, word_at(at + 16));
        long_hash = _mm_crc32_u64(long_hash, word_at(at + 24));
        matcher->short_hashes[i] = (uint16_t)(short_hash >> (32 - SHORT_BITS));
        matcher->long_hashes[i] = (uint32_t)long_hash;
    }
}

static WITH_AVX2 void find_candidates(FieldMatcher *matcher, const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t place = matcher->places[i], long_hash = matcher->long_hashes[i];
        uint32_t *by_long = &matcher->by_long[long_hash >> (32 - LONG_BITS)];
        uint32_t *by_short = &matcher->by_short[matcher->short_hashes[i]];
        const uint32_t entry = long_hash << PLACE_BITS | place;
        /* If the other bits of the hash differ, this is further than the frame is long. */
        const uint32_t long_distance = entry - *by_long, short_distance = place - *by_short;
        const uint32_t distance = pick(long_distance < place, long_distance, short_distance);
        __builtin_prefetch(text + place - distance);
        __builtin_prefetch(text + place - distance + 64);
        matcher->distances[i] = distance;
        *by_long = entry;
        *by_short = place;
    }
}

static WITH_AVX2 void measure_matches(FieldMatcher *matcher, const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *at = text + matcher->places[i], *earlier = at - matcher->distances[i];
        const uint32_t first = (uint32_t)_tzcnt_u64(differences(at, earlier));
        const uint32_t second = (uint32_t)_tzcnt_u64(differences(at + 64, earlier + 64));
        matcher->ends[i] = matcher->places[i] + first + (second & -(first / 64));
    }
}

/* The sequences of one block so far. */
typedef struct {
    ZSTD_Sequence *next;
    uint32_t covered, end;
    uint32_t last_literals, last_start; /* where those of the last sequence, and its match, begin */
} Block;

/* Ends each match within the block, and rules out those that are too short. */
static WITH_AVX2 void trim_matches(FieldMatcher *matcher, size_t count, uint32_t block_end) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t end = lesser(matcher->ends[i], block_end);
        matcher->ends[i] = pick(end >= matcher->places[i] + SHORTEST, end, 0);
    }
}

static WITH_AVX2 size_t choose_matches(FieldMatcher *matcher, size_t count, const Block *block) {
    size_t chosen = 0;
    uint32_t needed = block->covered + SHORTEST;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const uint32_t end = matcher->ends[i];
        const bool is_chosen = end >= needed;
        matcher->anchors[chosen] = (uint32_t)i;
        chosen += is_chosen;
        needed = is_chosen ? end + SHORTEST : needed;
    }
    return chosen;
}

static WITH_AVX2 void extend_backwards(FieldMatcher *matcher, const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t anchor = matcher->anchors[i], place = matcher->places[anchor];
        const char *behind = text + place - BEHIND, *earlier = behind - matcher->distances[anchor];
        matcher->starts[i] = place - (uint32_t)_lzcnt_u64(differences(behind, earlier));
    }
}

static WITH_AVX2 void write_sequences(const FieldMatcher *matcher, size_t count, Block *block) {
    Block now = *block;
    for (size_t i = 0; i < count; i++) {
        const uint32_t anchor = matcher->anchors[i], reach = matcher->starts[i];
        /* A match that covers nearly all of the one before takes its place. */
        const uint32_t replaces = reach < now.last_start + WORTH_A_SEQUENCE;
        const uint32_t earliest = pick(replaces, now.last_start, now.covered);
        now.last_literals = pick(replaces, now.last_literals, now.covered);
        now.last_start = greater(reach, earliest);
        now.covered = matcher->ends[anchor];
        now.next -= replaces;
        now.next->offset = matcher->distances[anchor];
        now.next->litLength = now.last_start - now.last_literals;
        now.next->matchLength = now.covered - now.last_start;
        now.next++;
    }
    *block = now;
}

FieldMatcher *field_matcher_create(void) {
    /* Every processor that has these has the others too. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return NULL;
    return memory_new(1, sizeof(FieldMatcher));
}

const ZSTD_Sequence *field_matches_find(FieldMatcher *matcher, Str text, size_t *count) {
    /* Anchors and candidates keep away from the text's ends, so that no look passes them. */
    const uint32_t len = (uint32_t)text.len, first = 2 * BEHIND;
    const uint32_t last = len - lesser(len, AHEAD + 64);
    for (size_t i = 0; i < COUNT_OF(matcher->by_long); i++) matcher->by_long[i] = BEHIND;
    for (size_t i = 0; i < COUNT_OF(matcher->by_short); i++) matcher->by_short[i] = BEHIND;
    ZSTD_Sequence *const sequences = matcher->sequences;
    Block block = {.next = sequences};
    while (block.end < len) {
        block.covered = block.end;
        block.last_start = 0;
        block.end = lesser(block.end + ZSTD_BLOCKSIZE_MAX, len);
        const uint32_t stop = lesser(block.end, last);
        for (uint32_t at = greater(block.covered, first); at < stop; at += BATCH) {
            const size_t anchors = list_anchors(matcher, text.ptr, at, lesser(at + BATCH, stop));
            hash_anchors(matcher, text.ptr, anchors);
            find_candidates(matcher, text.ptr, anchors);
            measure_matches(matcher, text.ptr, anchors);
            trim_matches(matcher, anchors, block.end);
            const size_t chosen = choose_matches(matcher, anchors, &block);
            extend_backwards(matcher, text.ptr, chosen);
            write_sequences(matcher, chosen, &block);
        }
        *block.next++ = (ZSTD_Sequence){.litLength = block.end - block.covered};
    }
    *count = (size_t)(block.next - sequences);
    return sequences;
}
#else
FieldMatcher *field_matcher_create(void) { return NULL; }

const ZSTD_Sequence *field_matches_find(FieldMatcher *matcher, Str text, size_t *count) {
    (void)matcher;
    (void)text;
    *count = 0;
    return NULL;
}
#endif
