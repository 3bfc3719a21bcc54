/* table_reader.h: reads a partition in bucket order, a group or a row at a time. Not collective.
 * Only the columns asked for are read, and everything read is checked. */
#ifndef DAYBOOK_TABLE_READER_H
#define DAYBOOK_TABLE_READER_H
#include "store/layer_stack.h"

typedef struct {
    size_t rows;        /* of the current group; 0 at the end */
    uint64_t first_row; /* its number in the partition */

    Partition partition;
    /* Set this to let the reader pass over files that have none of this rank's buckets. */
    const Owners *owners;
    LayerReader stored;
    LayerStack *stack; /* in its place, if the partition has several layers */
} TableReader;

/* An entry that does not exist reads as empty. Close the reader even after a failure. */
MUST_USE bool table_reader_open(TableReader *reader, const Warehouse *warehouse, const Entry *entry,
                                Error *err);
/* The same, for a partition that must have its rows, and start with the columns of `schema`. It may
 * lack those that were added, which a cursor gives as NULL. */
MUST_USE bool table_reader_open_as(TableReader *reader, const Warehouse *warehouse,
                                   const Schema *schema, const Entry *entry, Error *err);
/* Starts again, on the table as only its lowest `count` layers give it. */
MUST_USE bool table_reader_take_layers(TableReader *reader, size_t count, Error *err);
/* Starts again, on all that one of the manifest's files stores, whether or not the partition still
 * has those rows. */
void table_reader_take_file(TableReader *reader, const cJSON *listed);
/* Starts again, on the whole partition. */
MUST_USE bool table_reader_rewind(TableReader *reader, Error *err);
/* Moves to the next group. This reads none of its data, so passing over a group is cheap. */
MUST_USE bool table_reader_next(TableReader *reader, Error *err);
/* A column of `partition.schema`, for the current group. Texts that are not empty are padded. */
MUST_USE bool table_reader_column(TableReader *reader, size_t column, const ColumnData **data,
                                  Error *err);
/* The same by column_decode_integers and column_decode_key, into the caller's `data`. The first is
 * not for a table that may have layers. */
MUST_USE bool table_reader_integers(TableReader *reader, size_t column, ColumnData *data,
                                    Error *err);
MUST_USE bool table_reader_key(TableReader *reader, size_t column, Str key, ColumnData *data,
                               Error *err);
/* Replaces `texts` with a Str for each of the group's distinct texts that has at least `shortest`
 * bytes, without reading which rows have it. A map's are its lists of keys, or else its values.
 * This is only for a reader that is not merging layers. */
MUST_USE bool table_reader_texts(TableReader *reader, size_t column, bool of_map_values,
                                 size_t shortest, Buf *texts, Error *err);
static inline bool table_reader_is_merging(const TableReader *reader) { return reader->stack; }
/* These read nothing either. This gives how many of the current group's rows are in buckets before
 * `bucket`, which may be BUCKET_COUNT. */
size_t table_reader_rows_before(const TableReader *reader, unsigned bucket);
/* Gives a row's bucket, and the row of the group before which that ends. Quickest in the rows'
 * order. */
size_t table_reader_bucket_end(TableReader *reader, size_t row, unsigned *bucket);
/* With layers, the range may be wider than the group's values. */
ColumnRange table_reader_range(const TableReader *reader, size_t column);
static inline bool table_reader_has_exact_ranges(const TableReader *reader) {
    return !reader->stack;
}
/* Safe on `TableReader reader = {0}`. */
void table_reader_close(TableReader *reader);

/* The same, row by row, for a table with at most one map. */
typedef struct {
    const Value *row; /* the columns of the schema given; NULL at the end */

    TableReader reader;
    Value *values;
    Buf map_values;
    const ColumnData **columns; /* of the current group, once `is_decoded` */
    bool is_decoded;
    size_t next_row, bucket_end; /* in the group */
} TableCursor;

/* Stands on the first row. With `owners`, only this rank's buckets are read. */
MUST_USE bool table_cursor_open(TableCursor *cursor, const Warehouse *warehouse,
                                const Schema *schema, const Entry *entry, const Owners *owners,
                                Error *err);
MUST_USE bool table_cursor_next(TableCursor *cursor, Error *err);
/* Safe on `TableCursor cursor = {0}`. */
void table_cursor_close(TableCursor *cursor);
#endif
