/* row_stream.h: a plan's rows from the files, a group at a time. For sql/ only.
 *
 *   row_stream_open; for each group, row_stream_next_group and row_stream_select; row_stream_close
 */
#ifndef DAYBOOK_SQL_ROW_STREAM_H
#define DAYBOOK_SQL_ROW_STREAM_H
#include "rows/scan.h"
#include "sql/plan.h"

typedef struct {
    Scan scan;            /* its `rows` is 0 at the end */
    const uint16_t *rows; /* those of the group that no filter rules out */
    size_t row_count;
    uint64_t work; /* about how many rows' worth of reading it has done */

    ReadPlan *plan;
    Buf filters; /* Filter: besides the plan's own. The stream frees them */
    size_t next_entry, end_entry;
    int64_t first_id; /* of the partition's rows */
    struct StreamColumn *columns;
    Buf selected, verdicts, buckets, text;
    char room[VALUE_TEXT_ROOM];
} RowStream;

/* For the partitions from `first_entry` up to `end_entry` of the plan's table. The stream must not
 * move. Close it even after a failure. */
MUST_USE bool row_stream_open(RowStream *stream, ReadPlan *plan, size_t first_entry,
                              size_t end_entry, Error *err);
/* Reads none of the group's data. */
MUST_USE bool row_stream_next_group(RowStream *stream, Error *err);
/* Sets `rows`, from among the group's rows from `from` up to `to`. */
MUST_USE bool row_stream_select(RowStream *stream, size_t from, size_t to, Error *err);
/* Both of those, until there are rows or the stream ends. */
MUST_USE bool row_stream_next_rows(RowStream *stream, Error *err);

/* Its values can be asked for only after this. */
MUST_USE bool row_stream_load_column(RowStream *stream, int column, Error *err);
/* A text lasts until the next call. */
SqlValue row_stream_value(RowStream *stream, int column, size_t row);
/* Whether the row has what the one before it has, in all of the plan's columns. */
bool row_stream_repeats(const RowStream *stream, size_t row);
/* The same for a row however it is reached. */
static inline int64_t row_stream_id(const RowStream *stream, size_t row) {
    return stream->first_id + (int64_t)(stream->scan.first_row + row);
}
/* Safe on `RowStream stream = {0}`. */
void row_stream_close(RowStream *stream);
#endif
