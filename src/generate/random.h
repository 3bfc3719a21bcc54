/* random.h: repeatable random numbers (SplitMix64), the same on every machine.
 * C leaves the order of a call's arguments open, so draw at most once in each expression. */
#ifndef DAYBOOK_RANDOM_H
#define DAYBOOK_RANDOM_H
#include "base/error.h"

#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

/* Scatters the bits. No two values give the same result. */
static inline uint64_t random_mix(uint64_t value) {
    value = (value ^ value >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ value >> 27) * UINT64_C(0x94D049BB133111EB);
    return value ^ value >> 31;
}
static inline uint64_t random_next(Random *random) {
    return random_mix(random->state += UINT64_C(0x9E3779B97F4A7C15));
}

typedef enum {
    RANDOM_DAY = 1,
    RANDOM_USER,
    RANDOM_DEVICE,
    RANDOM_AREA,
    RANDOM_PRODUCT,
    RANDOM_SDK,
    RANDOM_DIRT,
    RANDOM_MALL_DAY,
    RANDOM_TRADE_DAY,
} RandomSubject;

/* The stream that describes one thing, so that nothing about it needs to be remembered. */
static inline Random random_about(uint64_t seed, RandomSubject subject, uint64_t number) {
    return (Random){random_mix(random_mix(random_mix(seed) + subject) + number)};
}

/* From 0 up to, and never, 1. */
static inline double random_unit(Random *random) {
    return (double)(int64_t)(random_next(random) >> 11) * 0x1p-53;
}
static inline bool random_chance(Random *random, double chance) {
    return random_unit(random) < chance;
}
static inline uint32_t random_below(Random *random, uint32_t limit) {
    return (uint32_t)((random_next(random) >> 32) * limit >> 32);
}
static inline uint32_t random_from(Random *random, uint32_t least, uint32_t most) {
    return least + random_below(random, most - least + 1);
}
/* Low numbers are popular: the first eighth takes half of the draws. */
static inline uint32_t random_skewed(Random *random, uint32_t limit) {
    double unit = random_unit(random);
    return (uint32_t)(unit * unit * unit * limit);
}
/* Asked once for each of `left` items, it is true for exactly `*wanted` of them. */
static inline bool random_take(Random *random, uint64_t *wanted, uint64_t left) {
    if (!*wanted || random_unit(random) * (double)left >= (double)*wanted) return false;
    --*wanted;
    return true;
}

#define RANDOM_ITEM(random, array) ((array)[random_below(random, COUNT_OF(array))])
#define RANDOM_POPULAR_ITEM(random, array) ((array)[random_skewed(random, COUNT_OF(array))])
#endif
