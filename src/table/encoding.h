/* encoding.h: how a group of rows is laid out in a column's streams. docs/storage.md has a reader.
 *
 * A column of a group is a list of runs of equal values. `runs` holds their lengths and `codes`
 * their values: 0 is NULL, 1 is the next new value, and n > 1 is new value number n - 2 again.
 * New texts are in `lengths` and `data`; new numbers are in `data`, integers as the difference
 * from the one before, with its sign folded into the lowest bit. Each group starts afresh.
 *
 * A map is a text column of its lists of keys. Its values follow key by key, in the order in which
 * the keys first appear in the group: one code for each row that has the key, and no runs. */
#ifndef DAYBOOK_ENCODING_H
#define DAYBOOK_ENCODING_H
#include "table/schema.h"

/* So that runs and codes fit 16 bits. */
enum { GROUP_ROWS = 60 * 1024 };
enum { CODE_NULL, CODE_NEW, CODE_FIRST_SEEN };

typedef enum {
    STREAM_RUNS,
    STREAM_CODES,
    STREAM_LENGTHS,
    STREAM_DATA,
    STREAM_MAP_CODES,
    STREAM_MAP_LENGTHS,
    STREAM_MAP_DATA,
    STREAM_COUNT
} StreamKind;

/* 0, -1, 1, -2 become 0, 1, 2, 3, so that a small step either way has high bytes of zero. */
static inline uint64_t fold_sign(uint64_t step) { return step << 1 ^ (0 - (step >> 63)); }
static inline uint64_t unfold_sign(uint64_t folded) { return folded >> 1 ^ (0 - (folded & 1)); }

/* The size of one item. */
static inline size_t stream_width(ColumnType type, StreamKind kind) {
    if (kind == STREAM_DATA && (type_is_integer(type) || type == TYPE_DOUBLE)) return 8;
    static const unsigned char widths[STREAM_COUNT] = {2, 2, 4, 1, 2, 4, 1};
    return widths[kind];
}
#endif
