/* Takes rows out of a partition. Only the files that change are written again, and in them only the
 * groups that change are decoded. But a partition with layers is written anew, over the day before,
 * since its layers name rows by their numbers. */
#include "catalog/snapshots.h"
#include "comm/comm.h"
#include "erase/forget_cells.h"
#include "store/parent.h"
#include "store/table_writer.h"
#include "table/row_values.h"

typedef struct {
    Cells cells;
    TableWriter writer;
    Buf changing; /* const cJSON *: the manifest's files that do, in order */
    cJSON *details;
    Buf row; /* Value */
} Rewriting;

static bool judge_rows(Rewriting *rewriting, Erased *erased, Error *err) {
    TableReader *reader = &rewriting->cells.reader;
    while (comm_keep_going(err) && table_reader_next(reader, err)) {
        if (!reader->rows) return true;
        if (!cells_judge(&rewriting->cells, erased, err)) break;
    }
    return false;
}

static bool copy_row(Rewriting *rewriting, size_t row, unsigned bucket, Error *err) {
    TableWriter *writer = &rewriting->writer;
    Value *values = BUF_ITEMS(&rewriting->row, Value);
    if (rewriting->cells.fates.data[row] == FATE_ERASED) return true;
    for (size_t column = 0; column < writer->schema->column_count; column++)
        if (!cells_value(&rewriting->cells, column, row, &values[column], err)) return false;
    /* A row whose key was masked stays where it is. */
    const uint64_t place = row_place(writer->schema, values);
    return table_writer_add_at(writer, bucket_at(place) == bucket ? place : bucket_start(bucket),
                               values, err);
}

static bool can_copy_group(const Rewriting *rewriting) {
    const Cells *cells = &rewriting->cells;
    if (table_reader_is_merging(&cells->reader)) return false;
    for (size_t row = 0; row < cells->reader.rows; row++)
        if (cells->fates.data[row] != FATE_KEPT) return false;
    return true;
}

static bool copy_rows(Rewriting *rewriting, Erased *erased, Error *err) {
    TableReader *reader = &rewriting->cells.reader;
    while (comm_keep_going(err) && table_reader_next(reader, err)) {
        if (!reader->rows) return true;
        if (!cells_judge(&rewriting->cells, erased, err)) break;
        if (can_copy_group(rewriting)) {
            if (!table_writer_copy_group(&rewriting->writer, &reader->stored, err)) break;
            continue;
        }
        unsigned bucket = 0;
        for (size_t row = 0, end = 0; row < reader->rows; row++) {
            if (row == end) end = table_reader_bucket_end(reader, row, &bucket);
            if (!copy_row(rewriting, row, bucket, err)) return false;
        }
    }
    return false;
}

/* A shared file can hold an id even where this day no longer has that row. Where days may share
 * files, a row's fate does not depend on its day, so equal files are judged once. */
static bool judge_files(Rewriting *rewriting, Erased *erased, Error *err) {
    TableReader *reader = &rewriting->cells.reader;
    Dict *clean = &rewriting->cells.erasure->clean_files;
    const char *table = reader->partition.entry.table;
    const bool has_layers = reader->partition.layers.count > 1;
    const bool may_share = has_layers || days_may_share_files(table);
    const cJSON *file;
    cJSON_ArrayForEach (file, document_get(reader->partition.manifest, "files")) {
        const Hash128 name = hash_then(document_hash(file, "checksum"), str_of(table));
        if (may_share && dict_find(clean, BYTES_OF(name)) != DICT_NONE) continue;
        const uint64_t before = erased->erased + erased->masked;
        table_reader_take_file(reader, file);
        if (!judge_rows(rewriting, erased, err)) return false;
        const bool changes = erased->erased + erased->masked > before;
        if (changes) BUF_PUSH(&rewriting->changing, const cJSON *, file);
        if (has_layers && changes) break;
        if (may_share && !changes) dict_add(clean, BYTES_OF(name));
    }
    return true;
}

/* A day that was built from --input names its files. */
static bool mask_input_names(cJSON *details, Forgotten *pending) {
    bool masked = false;
    const cJSON *list, *path;
    cJSON_ArrayForEach (list, document_get(details, "input"))
        cJSON_ArrayForEach (path, list)
            masked |= cJSON_IsString(path) &&
                      forgotten_mask_name(pending, path->valuestring, strlen(path->valuestring));
    return masked;
}

static bool copy_files(Rewriting *rewriting, Error *err) {
    TableReader *reader = &rewriting->cells.reader;
    const cJSON *file;
    size_t next = 0;
    cJSON_ArrayForEach (file, document_get(reader->partition.manifest, "files")) {
        const bool changes = next < BUF_COUNT(&rewriting->changing, const cJSON *) &&
                             BUF_ITEMS(&rewriting->changing, const cJSON *)[next] == file;
        next += changes;
        table_reader_take_file(reader, file);
        if (!(changes ? copy_rows(rewriting, &(Erased){0}, err)
                      : table_writer_keep_file(&rewriting->writer, file, err)))
            return false;
    }
    return true;
}

static bool rewrite(Rewriting *rewriting, Entry parent, Erased *erased, Error *err) {
    Erasure *erasure = rewriting->cells.erasure;
    const Partition *old = &rewriting->cells.reader.partition;
    const bool has_layers = old->layers.count > 1;
    TableWriter *writer = &rewriting->writer;
    if (!has_layers) parent = (Entry){0};
    if (!buf_resize(&rewriting->row, old->schema.column_count, sizeof(Value)))
        return FAIL_MEMORY(err);
    if (!parent_check(erasure->warehouse, &parent, err)) return false;
    if (!table_writer_open_over(writer, &erasure->commit, &old->schema, old->entry.day, NULL,
                                &parent, err))
        return false;
    if (!(has_layers ? copy_rows(rewriting, erased, err) : copy_files(rewriting, err)))
        return false;
    /* Jobs must follow even if the day cannot be rebuilt, and must not take these rows for the ones
     * that they once read. */
    writer->content =
        erased->concerns_others ? hash_then(old->entry.content, STR("erased")) : old->entry.content;
    document_set_count(rewriting->details, "erased_rows",
                       document_count(old->manifest, "erased_rows") + erased->erased);
    return table_writer_flush(writer, err) && table_writer_put(writer, rewriting->details, err);
}

bool forget_in_table(Erasure *erasure, const Entry *entry, const Entry *parent, Erased *erased,
                     Error *err) {
    bool ok = false;
    Rewriting rewriting = {0};
    TableReader *reader = &rewriting.cells.reader;
    TRY(cells_open(&rewriting.cells, erasure, entry, err));
    if (cells_are_at_stake(&rewriting.cells)) TRY(judge_files(&rewriting, erased, err));
    const bool has_layers = reader->partition.layers.count > 1;
    if (has_layers) {
        *erased = (Erased){0}; /* What counts is the day's own rows. */
        TRY(table_reader_rewind(reader, err));
    }
    if (rewriting.changing.len || document_get(reader->partition.manifest, "input"))
        rewriting.details = partition_details(&reader->partition);
    erased->changes =
        mask_input_names(rewriting.details, &erasure->pending) || rewriting.changing.len;
    TRY(memory_check(err));
    if (erased->changes && !erasure->request->dry_run)
        TRY(rewrite(&rewriting, *parent, erased, err));
    else if (erased->changes && has_layers)
        TRY(judge_rows(&rewriting, erased, err));
    ok = true;
done:
    table_writer_close(&rewriting.writer);
    cells_close(&rewriting.cells);
    buf_free(&rewriting.changing);
    buf_free(&rewriting.row);
    cJSON_Delete(rewriting.details);
    return ok;
}
