#include "store/table_writer.h"

#include "base/assert.h"
#include "base/wide_hash.h"
#include "comm/comm.h"
#include "store/excerpt.h"
#include "store/layer_reader.h"
#include "store/row_diff.h"
#include "table/packed_row.h"
#include "table/row_values.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    char name[64];
    int rank;
    uint64_t sequence, rows, bytes, first_bucket, last_bucket;
    Hash128 checksum;
    ChunkPlace index;
} WrittenFile;

/* The file being laid out. One thread runs in a rank, so all its writers share this. */
static Buf image;

static size_t stream_count(const TableWriter *writer) {
    return writer->file.schema->column_count * STREAM_COUNT;
}

static TableWriter new_writer(Commit *commit, const Schema *schema, Day day, const Owners *owners) {
    return (TableWriter){.memory = commit->warehouse->budget.memory,
                         .schema = schema,
                         .commit = commit,
                         .day = day,
                         .owners = owners,
                         .file.schema = schema};
}

static bool start_files(TableWriter *writer, Error *err) {
    const Schema *schema = writer->schema;
    if (writer->diff && writer->diff->layers.count > 1) {
        writer->file.holds_changes = true;
        writer->file.schema = &writer->diff->change_schema;
        writer->changes.row = memory_new(schema->column_count, sizeof(Value));
    }
    writer->pending = memory_new(stream_count(writer), sizeof(Buf));
    writer->file.chunks = memory_new(stream_count(writer), sizeof(Buf));
    return memory_check(err) && group_create(&writer->group, writer->file.schema, err);
}

bool table_writer_open_over(TableWriter *writer, Commit *commit, const Schema *schema, Day day,
                            const Owners *owners, const Entry *parent, Error *err) {
    *writer = new_writer(commit, schema, day, owners);
    if (entry_exists(parent) &&
        !row_diff_open(&writer->diff, commit->warehouse, parent, schema, owners, err))
        return false;
    return start_files(writer, err);
}

bool table_writer_open_patch(TableWriter *writer, Commit *commit, const Schema *schema,
                             const Entry *old, Hash128 hash, Error *err) {
    *writer = new_writer(commit, schema, old->day, NULL);
    writer->changes.has_begun = true;
    return row_diff_open_patch(&writer->diff, commit->warehouse, old, schema, hash, err) &&
           start_files(writer, err);
}

bool table_writer_open(TableWriter *writer, Commit *commit, const Schema *schema, Day day,
                       const Owners *owners, Error *err) {
    return table_writer_open_over(writer, commit, schema, day, owners, &(Entry){0}, err);
}

static void add_chunk(TableWriter *writer, size_t stream, Str chunk) {
    Buf *compressed = &writer->file.compressed;
    size_t offset = compressed->len;
    ColumnType type = writer->file.schema->columns[stream / STREAM_COUNT].type;
    chunk_compress(chunk, stream_width(type, (StreamKind)(stream % STREAM_COUNT)), compressed);
    Str bytes = {buf_str(compressed).ptr + offset, compressed->len - offset};
    BUF_PUSH(&writer->file.chunks[stream], ChunkPlace, offset, bytes.len, wide_hash64(bytes));
}

/* Once a group's part of a column has been added to its pending streams. */
static void end_column(TableWriter *writer, size_t column, ColumnRange range) {
    buf_append(&writer->file.ranges, &range, sizeof range);
    for (size_t s = column * STREAM_COUNT; s < (column + 1) * STREAM_COUNT; s++) {
        Buf *pending = &writer->pending[s];
        size_t used = 0;
        for (; pending->len - used >= CHUNK_BYTES; used += CHUNK_BYTES)
            add_chunk(writer, s, (Str){pending->data + used, CHUNK_BYTES});
        pending->len -= used;
        if (used) memmove(pending->data, pending->data + used, pending->len);
        BUF_PUSH(&writer->file.groups, uint64_t,
                 BUF_COUNT(&writer->file.chunks[s], ChunkPlace) * CHUNK_BYTES + pending->len);
    }
}

static void encode_group(TableWriter *writer) {
    if (!writer->group.rows) return;
    BUF_PUSH(&writer->file.groups, uint64_t, writer->group.rows);
    for (size_t c = 0; c < writer->file.schema->column_count; c++)
        end_column(writer, c, group_encode(&writer->group, c, &writer->pending[c * STREAM_COUNT]));
    group_restart(&writer->group);
}

static void add_last_chunks(TableWriter *writer) {
    for (size_t s = 0; s < stream_count(writer); s++) {
        Buf *pending = &writer->pending[s];
        size_t len = pending->len;
        /* HDF5 wants all the chunks of a dataset to be the same size. */
        if (len && writer->file.chunks[s].len && buf_resize(pending, CHUNK_BYTES, 1))
            memset(pending->data + len, 0, CHUNK_BYTES - len);
        if (len) add_chunk(writer, s, buf_str(pending));
        pending->len = 0;
    }
}

static void end_bucket(TableWriter *writer) {
    if (writer->bucket.rows)
        buf_append(&writer->file.buckets, &writer->bucket, sizeof writer->bucket);
    writer->bucket.rows = 0;
}

/* Linux caches a long write in huge pages, which are slow to get on a virtual machine (see
 * memory_map). Short ones reuse the pages that the rows have just given back. */
static bool write_image(File *file, Error *err) {
    const size_t piece = 64 * KIB;
    for (size_t at = 0; at < image.len; at += piece)
        if (!file_write(file, (Str){image.data + at, min_size(piece, image.len - at)}, err))
            return false;
    return true;
}

static bool store_image(TableWriter *writer, WrittenFile *written, Error *err) {
    File file = {0};
    char suffix[40];
    snprintf(suffix, sizeof suffix, "%d-%zu.h5", comm_rank(), (size_t)written->sequence);
    if (!commit_create_file(writer->commit, writer->file.schema->name, writer->day, suffix, &file,
                            err))
        return false;
    snprintf(written->name, sizeof written->name, "%s", path_name(file.path));
    written->bytes = image.len;
    written->checksum = wide_hash128(buf_str(&image));
    bool ok = write_image(&file, err) && commit_keep_file(writer->commit, &file, err);
    file_close(&file);
    return ok;
}

static bool write_file(TableWriter *writer, Error *err) {
    FileContent *content = &writer->file;
    encode_group(writer);
    end_bucket(writer);
    add_last_chunks(writer);
    if (!memory_check(err)) return false;
    if (!content->groups.len) return true;

    const BucketRows *buckets = BUF_ITEMS(&content->buckets, BucketRows);
    size_t bucket_count = BUF_COUNT(&content->buckets, BucketRows);
    WrittenFile written = {.rank = comm_rank(),
                           .sequence = BUF_COUNT(&writer->listing, WrittenFile),
                           .first_bucket = buckets[0].bucket,
                           .last_bucket = buckets[bucket_count - 1].bucket};
    for (size_t i = 0; i < bucket_count; i++) written.rows += buckets[i].rows;
    if (!table_file_build(content, &image, &written.index, err) ||
        !store_image(writer, &written, err))
        return false;
    buf_append(&writer->listing, &written, sizeof written);
    writer->bytes += written.bytes;

    content->buckets.len = content->groups.len = content->ranges.len = content->compressed.len = 0;
    for (size_t s = 0; s < stream_count(writer); s++) content->chunks[s].len = 0;
    return true;
}

bool table_writer_keep_file(TableWriter *writer, const cJSON *listed, Error *err) {
    if (!write_file(writer, err)) return false;
    const cJSON *index = document_get(listed, "index");
    WrittenFile kept = {.sequence = BUF_COUNT(&writer->listing, WrittenFile),
                        document_count(listed, "rows"),
                        document_count(listed, "bytes"),
                        document_count(listed, "first_bucket"),
                        document_count(listed, "last_bucket"),
                        document_hash(listed, "checksum"),
                        {document_count(index, "offset"), document_count(index, "bytes"),
                         document_hash(index, "checksum").low}};
    snprintf(kept.name, sizeof kept.name, "%s", document_text(listed, "path"));
    buf_append(&writer->listing, &kept, sizeof kept);
    return memory_check(err);
}

bool table_writer_end_group(TableWriter *writer, Error *err) {
    const size_t memory = writer->memory;
    /* A file is held in memory twice while it is laid out. So files start small, and grow only on
     * days that would otherwise have very many. */
    const size_t doublings = min_size(BUF_COUNT(&writer->listing, WrittenFile) / 6, 4);
    const size_t file_limit = min_size(memory / 64, 8 * MIB << doublings);
    encode_group(writer);
    /* A wide table has hundreds of streams, each with a chunk under way. */
    size_t pending = 0;
    for (size_t s = 0; s < stream_count(writer); s++) pending += writer->pending[s].len;
    return writer->file.compressed.len < file_limit && pending < memory / 10
               ? memory_check(err)
               : write_file(writer, err);
}

static bool refuse_order(const TableWriter *writer, Error *err) {
    return FAIL(err, "Please report this fault.", "rows of %s came out of order",
                writer->schema->name);
}

static bool passes_another_rank(const TableWriter *writer, uint64_t from, unsigned to) {
    for (uint64_t b = from + 1; writer->owners && b < to; b++)
        if (writer->owners->rank[b] != comm_rank()) return true;
    return false;
}

bool table_writer_enter_bucket(TableWriter *writer, unsigned bucket, Error *err) {
    if (bucket == writer->bucket.bucket) return true;
    if (bucket < writer->bucket.bucket) return refuse_order(writer, err);
    if (passes_another_rank(writer, writer->bucket.bucket, bucket) && !write_file(writer, err))
        return false;
    end_bucket(writer);
    writer->bucket.bucket = bucket;
    return true;
}

bool table_writer_copy_group(TableWriter *writer, LayerReader *from, Error *err) {
    ASSERT(!writer->file.holds_changes && !writer->owners && !from->layer);
    encode_group(writer);
    for (size_t row = 0, end; row < from->rows; row = end) {
        unsigned bucket;
        end = layer_reader_bucket_end(from, row, &bucket);
        if (!table_writer_enter_bucket(writer, bucket, err)) return false;
        writer->bucket.rows += end - row;
    }
    BUF_PUSH(&writer->file.groups, uint64_t, from->rows);
    for (size_t c = 0; c < writer->schema->column_count; c++) {
        Str streams[STREAM_COUNT];
        if (!layer_reader_streams(from, c, streams, err)) return false;
        for (StreamKind kind = 0; kind < STREAM_COUNT; kind++)
            buf_append_str(&writer->pending[c * STREAM_COUNT + kind], streams[kind]);
        end_column(writer, c, layer_reader_range(from, c));
    }
    return table_writer_end_group(writer, err);
}

/* Writes the copying that is under way as a change. It `adds` the row too; or else it takes just
 * the daily columns from `row`, which is NULL if there are none. */
static bool write_change(TableWriter *writer, const Value *row, bool adds, Error *err) {
    const size_t count = writer->schema->column_count;
    const bool *is_daily = writer->diff->layers.is_daily;
    for (size_t i = 0; i < count; i++)
        group_set(&writer->group, i, adds || (row && is_daily[i]) ? &row[i] : &(Value){0});
    group_set_number(&writer->group, count + LAYER_FROM,
                     integer_value((int64_t)writer->changes.from));
    group_set_number(&writer->group, count + LAYER_COUNT,
                     integer_value((int64_t)writer->changes.count));
    group_set_number(&writer->group, count + LAYER_BUCKET,
                     adds ? integer_value(writer->changes.bucket) : (Value){0});
    writer->changes.count = 0;
    return table_writer_end_row(writer, err);
}

static bool end_copying(TableWriter *writer, Error *err) {
    return !writer->changes.count || write_change(writer, NULL, false, err);
}

/* A list of every bucket would be larger than most files of changes. Theirs has only the first of
 * each stretch that this rank owns, which is enough to put the ranks' files in order. */
static bool enter_bucket_of_changes(TableWriter *writer, unsigned bucket, Error *err) {
    const unsigned last = writer->changes.bucket;
    if (bucket < last) return refuse_order(writer, err);
    const bool is_in_stretch =
        writer->changes.has_begun && !passes_another_rank(writer, last, bucket);
    writer->changes.has_begun = true;
    writer->changes.bucket = bucket;
    return is_in_stretch ||
           (end_copying(writer, err) && table_writer_enter_bucket(writer, bucket, err));
}

static bool add_if_changed(TableWriter *writer, uint64_t place, const Value *row, Error *err) {
    uint64_t same;
    if (!enter_bucket_of_changes(writer, bucket_at(place), err) ||
        !row_diff_find(writer->diff, place, row, &same, err))
        return false;
    if (same == NO_ROW) return write_change(writer, row, true, err);
    ASSERT(same >= writer->changes.from + writer->changes.count);
    if (same != writer->changes.from + writer->changes.count && !end_copying(writer, err))
        return false;
    if (!writer->changes.count) writer->changes.from = same;
    writer->changes.count++;
    return !writer->diff->layers.is_daily || write_change(writer, row, false, err);
}

bool table_writer_add_change(TableWriter *writer, uint64_t first, uint64_t end, const Value *row,
                             Error *err) {
    ASSERT(writer->diff->layers.patches && first <= end);
    row_diff_note_change(writer->diff, first, end - first, row != NULL);
    if (writer->changes.are_shared) return true;
    if (row) writer->changes.bucket = bucket_at(row_place(writer->schema, row));
    return write_change(writer, row, row != NULL, err);
}

bool table_writer_add_at(TableWriter *writer, uint64_t place, const Value *row, Error *err) {
    if (writer->file.holds_changes) return add_if_changed(writer, place, row, err);
    if (!table_writer_enter_bucket(writer, bucket_at(place), err)) return false;
    for (size_t i = 0; i < writer->schema->column_count; i++) group_set(&writer->group, i, &row[i]);
    return table_writer_end_row(writer, err);
}

bool table_writer_add(TableWriter *writer, const Value *row, Error *err) {
    if (UNLIKELY(writer->held)) return excerpt_add(writer->held, row, err);
    const Schema *schema = writer->schema;
    hash_add(&writer->content,
             row_content(schema, row, &image)); /* `image` is idle between files. */
    return table_writer_add_at(writer, row_place(schema, row), row, err);
}

void table_writer_hash_columns(TableWriter *writer) {
    const Schema *schema = writer->schema;
    Hash128 columns = {0, 0};
    for (size_t i = 0; i < schema->column_count; i++)
        columns = hash_then(HASH_THEN_VALUE(columns, schema->columns[i].type),
                            str_of(schema->columns[i].name));
    if (comm_is_root()) hash_add(&writer->content, columns);
}

bool table_writer_add_packed(TableWriter *writer, uint64_t place, Str values, Error *err) {
    hash_add(&writer->content, hash128(values));
    if (writer->file.holds_changes) {
        row_unpack_values(writer->schema, values, writer->changes.row);
        return add_if_changed(writer, place, writer->changes.row, err);
    }
    if (!table_writer_enter_bucket(writer, bucket_at(place), err)) return false;
    group_set_packed(&writer->group, values.ptr);
    return table_writer_end_row(writer, err);
}

static void release_working_memory(TableWriter *writer) {
    for (size_t s = 0; writer->pending && writer->file.chunks && s < stream_count(writer); s++) {
        buf_free(&writer->pending[s]);
        buf_free(&writer->file.chunks[s]);
    }
    group_free(&writer->group);
    buf_free(&writer->file.buckets);
    buf_free(&writer->file.groups);
    buf_free(&writer->file.ranges);
    buf_free(&writer->file.compressed);
    buf_free(&image);
}

bool table_writer_flush(TableWriter *writer, Error *err) {
    if (writer->held) return true;
    /* Otherwise a row was set straight on `group`. */
    ASSERT(!writer->file.holds_changes || writer->changes.has_begun || !writer->group.rows);
    bool ok = end_copying(writer, err) && write_file(writer, err);
    release_working_memory(writer);
    return ok;
}

static int in_bucket_order(const void *left, const void *right) {
    const WrittenFile *a = left, *b = right;
    if (a->first_bucket != b->first_bucket) return a->first_bucket < b->first_bucket ? -1 : 1;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static void list_files(cJSON *manifest, WrittenFile *files, size_t count) {
    uint64_t rows = 0, bytes = 0;
    if (count) qsort(files, count, sizeof *files, in_bucket_order);
    cJSON *list = cJSON_AddArrayToObject(manifest, "files");
    for (size_t i = 0; i < count; i++) {
        cJSON *file = document_append_object(list);
        cJSON_AddStringToObject(file, "path", files[i].name);
        document_set_count(file, "rows", files[i].rows);
        document_set_count(file, "bytes", files[i].bytes);
        document_set_hash(file, "checksum", files[i].checksum);
        document_set_count(file, "first_bucket", files[i].first_bucket);
        document_set_count(file, "last_bucket", files[i].last_bucket);
        cJSON *index = cJSON_AddObjectToObject(file, "index");
        document_set_count(index, "offset", files[i].index.offset);
        document_set_count(index, "bytes", files[i].index.size);
        document_set_hash(index, "checksum", (Hash128){.low = files[i].index.checksum});
        rows += files[i].rows;
        bytes += files[i].bytes;
    }
    document_set_count(manifest, "rows", rows);
    document_set_count(manifest, "bytes", bytes);
}

static Hash128 content_of_all_ranks(const TableWriter *writer) {
    uint64_t content[] = {writer->content.low, writer->content.high};
    comm_sum(content, COUNT_OF(content));
    return (Hash128){content[0], content[1]};
}

/* What `forget` has rewritten still has its old `content`. */
bool table_writer_repeats(const TableWriter *writer, const Entry *entry) {
    return hash_equal(content_of_all_ranks(writer), entry->content) && entry_exists(entry) &&
           !entry->marks && !*entry->first_id.text;
}

bool table_writer_put(TableWriter *writer, const cJSON *details, Error *err) {
    const Hash128 content = content_of_all_ranks(writer);
    ASSERT(!writer->group.rows && !writer->changes.count);
    if (!comm_gather(&writer->listing, err)) return false;
    cJSON *manifest = details ? cJSON_Duplicate(details, true) : cJSON_CreateObject();
    if (comm_is_root()) {
        manifest_set_schema(manifest, writer->schema);
        list_files(manifest, BUF_ITEMS(&writer->listing, WrittenFile),
                   BUF_COUNT(&writer->listing, WrittenFile));
    }
    if (writer->diff) row_diff_describe(writer->diff, manifest);
    bool ok =
        commit_put(writer->commit, writer->file.schema->name, writer->day, manifest, content, err);
    cJSON_Delete(manifest);
    return ok;
}

void table_writer_close(TableWriter *writer) {
    release_working_memory(writer);
    free(writer->pending);
    free(writer->file.chunks);
    buf_free(&writer->listing);
    free(writer->changes.row);
    row_diff_close(writer->diff);
    *writer = (TableWriter){0};
}
