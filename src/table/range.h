/* range.h: what a column of one group can hold, so that a reader can pass over it unread. */
#ifndef DAYBOOK_RANGE_H
#define DAYBOOK_RANGE_H
#include "table/schema.h"

/* Marks that sort as the values do. A text's is its first eight bytes. With no value but NULL,
 * `least` is above `greatest`. */
typedef struct {
    uint64_t least, greatest;
} ColumnRange;

#define EMPTY_RANGE ((ColumnRange){UINT64_MAX, 0})
#define FULL_RANGE ((ColumnRange){0, UINT64_MAX})
#define SIGN_BIT (UINT64_C(1) << 63)

static inline void range_include(ColumnRange *range, uint64_t mark) {
    range->least = mark < range->least ? mark : range->least;
    range->greatest = mark > range->greatest ? mark : range->greatest;
}

/* Each takes a value's 64 bits. */
static inline uint64_t integer_mark(uint64_t bits) { return bits ^ SIGN_BIT; }
static inline uint64_t double_mark(uint64_t bits) {
    return bits & SIGN_BIT ? 0 - bits : bits | SIGN_BIT;
}
/* The text must be padded. */
static inline uint64_t text_mark(Str text) {
    return __builtin_bswap64(word_at(text.ptr) & word_at(mask_of(text.len)));
}
#endif
