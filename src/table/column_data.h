/* column_data.h: one column of one group of rows, decoded. Equal values share an entry, so work
 * on a value (escaping it, testing it) can be done once for all of its rows. */
#ifndef DAYBOOK_COLUMN_DATA_H
#define DAYBOOK_COLUMN_DATA_H
#include "base/dict.h"
#include "table/encoding.h"

typedef struct {
    uint32_t key;  /* in `keys` */
    uint32_t text; /* in `texts`, where 0 is NULL */
} MapPair;

typedef struct {
    ColumnType type;
    const uint16_t *entries; /* for each row */
    const Value *values;     /* for each entry; entry 0 is NULL. Of a map, only `keys` is set */
    size_t entry_count;
    const int64_t *integers; /* in place of `values`, after column_decode_integers; 0 for NULL */

    /* Maps only. Row r has the pairs from first_pairs[r] up to first_pairs[r + 1]. */
    const uint32_t *first_pairs;
    const MapPair *pairs;
    Dict keys;
    const Str *texts;
    size_t text_count;

    Buf memory[8];
} ColumnData;

/* Decodes `rows` rows into `data`, which starts as {0} and may be reused. Texts point into the
 * streams. False if the streams are not what encoding.h describes, or memory ran out. */
MUST_USE bool column_decode(ColumnData *data, ColumnType type, size_t rows,
                            const Str streams[STREAM_COUNT]);
/* These two are quicker ways to a part of that. The first is for a column of integers. */
MUST_USE bool column_decode_integers(ColumnData *data, size_t rows,
                                     const Str streams[STREAM_COUNT]);
/* One key of a map, as a column of texts. `keys` has all of the map's. */
MUST_USE bool column_decode_key(ColumnData *data, Str key, size_t rows,
                                const Str streams[STREAM_COUNT]);
/* Appends to `texts` a Str for each text in a pair of streams that has at least `shortest` bytes.
 */
MUST_USE bool column_list_texts(Str lengths, Str bytes, size_t shortest, Buf *texts);
/* The greatest item in a stream of lengths. */
size_t column_longest_text(Str lengths);
void column_data_free(ColumnData *data);

static inline const Value *column_value(const ColumnData *data, size_t row) {
    return &data->values[data->entries[row]];
}
/* The same, but a map has its values too, which are packed in `map_values`. */
Value column_whole_value(const ColumnData *data, size_t row, Buf *map_values);
#endif
