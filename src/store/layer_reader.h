/* layer_reader.h: the rows that one layer of a partition stores, a group at a time. Most partitions
 * have only a base, which is layer 0. For store/ only. Not collective. */
#ifndef DAYBOOK_LAYER_READER_H
#define DAYBOOK_LAYER_READER_H
#include "store/file_reader.h"
#include "table/bucket.h"
#include "table/column_data.h"

typedef struct {
    ColumnData data;
    bool is_decoded; /* for the current group */
} DecodedColumn;

typedef struct LayerReader {
    size_t rows;        /* of the current group; 0 at the end */
    uint64_t first_row; /* its number in the layer */

    Schema schema; /* the table's: a layer of changes has the LayerColumns after these */
    size_t layer;
    const cJSON *next_file, *end_file; /* in the manifest's list */
    FileReader file;
    uint64_t file_start; /* the number of its first row */
    size_t next_group;
    size_t bucket;         /* the one of the file's buckets that was last looked at, */
    uint64_t bucket_start; /* and its first row in the file */
    DecodedColumn *columns;
    bool caches_chunks; /* as in FileReader */
} LayerReader;

/* Close the reader even after a failure. */
MUST_USE bool layer_reader_open(LayerReader *reader, const Partition *partition, size_t layer,
                                Error *err);
/* Starts again, on just this file of the manifest, whatever its layer. */
void layer_reader_take_file(LayerReader *reader, const cJSON *listed);
/* Reads none of the group's data. With `owners`, it passes over the files that have none of this
 * rank's buckets. */
MUST_USE bool layer_reader_next(LayerReader *reader, const Partition *partition,
                                const Owners *owners, Error *err);

/* A column of the current group, as table/encoding.h lays it out. */
MUST_USE bool layer_reader_streams(LayerReader *reader, size_t column, Str streams[STREAM_COUNT],
                                   Error *err);

/* These are as in table_reader.h. */
MUST_USE bool layer_reader_column(LayerReader *reader, size_t column, const ColumnData **data,
                                  Error *err);
MUST_USE bool layer_reader_integers(LayerReader *reader, size_t column, ColumnData *data,
                                    Error *err);
MUST_USE bool layer_reader_key(LayerReader *reader, size_t column, Str key, ColumnData *data,
                               Error *err);
MUST_USE bool layer_reader_texts(LayerReader *reader, size_t column, bool of_map_values,
                                 size_t shortest, Buf *texts, Error *err);
size_t layer_reader_rows_before(const LayerReader *reader, unsigned bucket);
size_t layer_reader_bucket_end(LayerReader *reader, size_t row, unsigned *bucket);
ColumnRange layer_reader_range(const LayerReader *reader, size_t column);
/* Safe on `LayerReader reader = {0}`. */
void layer_reader_close(LayerReader *reader);
#endif
