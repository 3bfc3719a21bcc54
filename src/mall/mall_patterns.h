/* mall_patterns.h: spares the engine most of each event's text, which dwd.base_event_log needs.
 *
 * An event's values travel anyway, and the text around them is the same from one event of a kind to
 * the next. A *pattern* is that text: pieces, each after a length byte and before a byte that says
 * which value comes next, or PATTERN_END. An event that fits none travels as it is. */
#ifndef DAYBOOK_MALL_PATTERNS_H
#define DAYBOOK_MALL_PATTERNS_H
#include "mall/mall_tables.h"

enum { PATTERNS_A_TABLE = 6, NO_PATTERN = PATTERNS_A_TABLE, PATTERN_END = 0xFF };
enum { PATTERN_BYTES = 256, MOST_EVENT_VALUES = 13, LONGEST_PATTERNED = UINT16_MAX };

/* Those that one rank has learnt. `{0}` has none. */
typedef struct {
    struct {
        size_t count;
        char patterns[PATTERNS_A_TABLE][PATTERN_BYTES];
    } tables[MALL_PAGE_LOG];
    char padding[PADDING];
} MallPatterns;

/* The number of a pattern that gives the padded `text` from `values`, or NO_PATTERN. */
unsigned mall_patterns_find(MallPatterns *known, MallTable table, Str text, const Str *values,
                            size_t count);

static inline Str mall_pattern_piece(const char **pattern) {
    const Str piece = {*pattern + 1, (unsigned char)**pattern};
    *pattern = piece.ptr + piece.len;
    return piece;
}

/* Writes the text to padded memory, from padded values. */
static ALWAYS_INLINE void mall_pattern_fill(const char *pattern, const Str *values, char *to) {
    for (;;) {
        const Str piece = mall_pattern_piece(&pattern);
        copy_padded(to, piece.ptr, piece.len);
        to += piece.len;
        const unsigned char next = (unsigned char)*pattern++;
        if (next == PATTERN_END) return;
        if (values[next].ptr) copy_padded(to, values[next].ptr, values[next].len);
        to += values[next].len;
    }
}
#endif
