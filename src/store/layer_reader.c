#include "store/layer_reader.h"

#include "base/assert.h"
#include "comm/comm.h"

#include <stdlib.h>

bool layer_reader_open(LayerReader *reader, const Partition *partition, size_t layer, Error *err) {
    *reader = (LayerReader){
        .schema = partition->schema,
        .layer = layer,
        .next_file = cJSON_GetArrayItem(document_get(partition->manifest, "files"), 0),
        .columns = memory_new(partition->schema.column_count, sizeof *reader->columns),
    };
    return memory_check(err);
}

void layer_reader_take_file(LayerReader *reader, const cJSON *listed) {
    file_reader_close(&reader->file);
    reader->layer = layer_of_file(listed);
    reader->next_file = listed;
    reader->end_file = listed->next;
    reader->rows = reader->first_row = reader->next_group = 0;
}

static bool holds_own_buckets(const Owners *owners, const cJSON *file) {
    if (!owners) return true;
    uint64_t last = min_size(document_count(file, "last_bucket"), BUCKET_COUNT - 1);
    for (uint64_t b = document_count(file, "first_bucket"); b <= last; b++)
        if (owners->rank[b] == comm_rank()) return true;
    return false;
}

bool layer_reader_next(LayerReader *reader, const Partition *partition, const Owners *owners,
                       Error *err) {
    reader->first_row += reader->rows;
    reader->rows = 0;
    for (size_t i = 0; i < reader->schema.column_count; i++) reader->columns[i].is_decoded = false;
    while (reader->next_group == reader->file.counts.group_count) {
        const cJSON *file = reader->next_file;
        if (file == reader->end_file) return true;
        reader->next_file = file->next;
        if (layer_of_file(file) != reader->layer) continue;
        if (!holds_own_buckets(owners, file)) {
            reader->first_row += document_count(file, "rows");
            continue;
        }
        file_reader_close(&reader->file);
        reader->file_start = reader->first_row;
        reader->next_group = reader->bucket = reader->bucket_start = 0;
        if (!file_reader_open(&reader->file, partition, file, err)) return false;
        reader->file.caches_chunks = reader->caches_chunks;
    }
    reader->rows = file_reader_rows(&reader->file, reader->next_group++);
    return true;
}

size_t layer_reader_rows_before(const LayerReader *reader, unsigned bucket) {
    const FileReader *file = &reader->file;
    uint64_t row = reader->file_start;
    for (size_t i = 0; i < file->counts.bucket_count && file->buckets[i].bucket < bucket; i++)
        row += file->buckets[i].rows;
    return row < reader->first_row ? 0 : min_size(row - reader->first_row, reader->rows);
}

size_t layer_reader_bucket_end(LayerReader *reader, size_t row, unsigned *bucket) {
    const BucketRows *buckets = reader->file.buckets;
    const uint64_t group_start = reader->first_row - reader->file_start;
    ASSERT(row < reader->rows);
    if (group_start + row < reader->bucket_start) reader->bucket = reader->bucket_start = 0;
    while (group_start + row >= reader->bucket_start + buckets[reader->bucket].rows)
        reader->bucket_start += buckets[reader->bucket++].rows;
    *bucket = (unsigned)buckets[reader->bucket].bucket;
    const uint64_t end = reader->bucket_start + buckets[reader->bucket].rows;
    return min_size(end - group_start, reader->rows);
}

ColumnRange layer_reader_range(const LayerReader *reader, size_t column) {
    const size_t width = reader->file.counts.stream_count / STREAM_COUNT;
    return reader->file.ranges[(reader->next_group - 1) * width + column];
}

static bool read_stream(LayerReader *reader, size_t column, StreamKind kind, Str *bytes,
                        Error *err) {
    const ColumnType type =
        column < reader->schema.column_count ? reader->schema.columns[column].type : TYPE_INTEGER;
    return file_reader_stream(&reader->file, reader->next_group - 1, column * STREAM_COUNT + kind,
                              stream_width(type, kind), bytes, err);
}

bool layer_reader_streams(LayerReader *reader, size_t column, Str streams[STREAM_COUNT],
                          Error *err) {
    for (StreamKind kind = 0; kind < STREAM_COUNT; kind++)
        if (!read_stream(reader, column, kind, &streams[kind], err)) return false;
    return true;
}

static bool refuse_column(const LayerReader *reader, Error *err) {
    return memory_check(err) && FAIL_DAMAGED(err, reader->file.file.path, "a column is malformed");
}

bool layer_reader_column(LayerReader *reader, size_t column, const ColumnData **data, Error *err) {
    DecodedColumn *own = &reader->columns[column];
    *data = &own->data;
    if (own->is_decoded) return true;
    Str streams[STREAM_COUNT];
    if (!layer_reader_streams(reader, column, streams, err)) return false;
    own->is_decoded =
        column_decode(&own->data, reader->schema.columns[column].type, reader->rows, streams);
    return own->is_decoded || refuse_column(reader, err);
}

bool layer_reader_integers(LayerReader *reader, size_t column, ColumnData *data, Error *err) {
    Str streams[STREAM_COUNT];
    return layer_reader_streams(reader, column, streams, err) &&
           (column_decode_integers(data, reader->rows, streams) || refuse_column(reader, err));
}

bool layer_reader_key(LayerReader *reader, size_t column, Str key, ColumnData *data, Error *err) {
    Str streams[STREAM_COUNT];
    return layer_reader_streams(reader, column, streams, err) &&
           (column_decode_key(data, key, reader->rows, streams) || refuse_column(reader, err));
}

bool layer_reader_texts(LayerReader *reader, size_t column, bool of_map_values, size_t shortest,
                        Buf *texts, Error *err) {
    Str lengths, bytes;
    texts->len = 0;
    if (!read_stream(reader, column, of_map_values ? STREAM_MAP_LENGTHS : STREAM_LENGTHS, &lengths,
                     err))
        return false;
    if (column_longest_text(lengths) < shortest) return true;
    if (!read_stream(reader, column, of_map_values ? STREAM_MAP_DATA : STREAM_DATA, &bytes, err))
        return false;
    return column_list_texts(lengths, bytes, shortest, texts) ? memory_check(err)
                                                              : refuse_column(reader, err);
}

void layer_reader_close(LayerReader *reader) {
    for (size_t i = 0; reader->columns && i < reader->schema.column_count; i++)
        column_data_free(&reader->columns[i].data);
    free(reader->columns);
    file_reader_close(&reader->file);
    *reader = (LayerReader){0};
}
