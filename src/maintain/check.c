#include "maintain/check.h"

#include "catalog/source_list.h"
#include "comm/comm.h"
#include "input/columns.h"
#include "store/file_reader.h"
#include "store/raw.h"

static void note_bytes(void *context, size_t count) {
    FileChecker *checker = context;
    checker->bytes_read += count;
    if (checker->progress)
        progress_show(checker->progress, min_size(checker->bytes_read * (uint64_t)comm_size(),
                                                  checker->progress->total));
}

bool check_file(FileChecker *checker, const Partition *partition, const cJSON *listed, Error *err) {
    if (!partition_check_file(partition, listed, &checker->block,
                              &(ReadProgress){note_bytes, checker}, err))
        return false;
    if (!document_get(listed, "index")) return true;
    FileReader reader; /* Opening it counts the rows of its groups and buckets. */
    bool ok = file_reader_open(&reader, partition, listed, err);
    file_reader_close(&reader);
    return ok;
}

static bool files_add_up(const Partition *partition, const char *key, size_t layer,
                         uint64_t expected) {
    const cJSON *file;
    cJSON_ArrayForEach (file, document_get(partition->manifest, "files"))
        if (layer_of_file(file) == layer) expected -= document_count(file, key);
    return !expected;
}

static uint64_t rows_as_built(const Partition *partition) {
    return document_count(partition->manifest, "rows") +
           document_count(partition->manifest, "erased_rows");
}

/* False if the day has no such partition to compare with. Its own check reports why. */
static bool rows_of_sibling(const Warehouse *warehouse, const Schema *table, Day day,
                            uint64_t *rows) {
    const Entry entry = warehouse_find(warehouse, table->name, day);
    Partition sibling;
    bool known = partition_open(&sibling, warehouse, &entry, &(Error){0}) && sibling.manifest &&
                 !(entry.marks & MARK_EXPIRED);
    *rows = rows_as_built(&sibling);
    partition_close(&sibling);
    return known;
}

/* Unless its logs have changed since. A load counts lines by the encoding that was set then. */
static bool has_read_every_line(const Warehouse *warehouse, const LogSource *source,
                                const Partition *day) {
    const cJSON *counts = document_get(day->manifest, "counts");
    const Entry raw = warehouse_find(warehouse, source->raw->name, day->entry.day);
    const cJSON *settings = document_get(day->manifest, "settings");
    bool is_utf8 = strcmp(document_text(settings, source->encoding_setting), "utf-8") == 0,
         has_declared_cells = false;
    const cJSON *own;
    cJSON_ArrayForEach (own, document_get(counts, "sources")) {
        const char *name = own->string ? own->string : "";
        const char *encoding = document_text(settings, source_key(name, "app.encoding").text),
                   *format = document_text(settings, source_key(name, "app.format").text);
        is_utf8 &= !*encoding || strcmp(encoding, "utf-8") == 0;
        has_declared_cells |= *format && strcmp(format, "jsonl") != 0;
    }
    if (!entry_exists(&raw) || raw.marks & MARK_EXPIRED || !is_utf8 ||
        !hash_equal(raw.content, document_hash(document_get(day->manifest, "fingerprint"), "logs")))
        return true;
    const uint64_t lines = document_count(counts, "lines") - document_count(counts, "joined");
    /* Likewise, lines that end in CR alone are told apart only once they are known to be CSV. */
    return lines == raw.rows || (lines > raw.rows && has_declared_cells) ||
           (lines > raw.rows &&
            name_is_among(str_of(document_text(settings, "app.format")), "csv,snowplow"));
}

/* Unless the days that they came from have been built again, or have lost some to erasure. */
static bool has_taken_every_carried_line(const Warehouse *warehouse, const Partition *day) {
    uint64_t offered = 0;
    bool is_known = true;
    const cJSON *item;
    cJSON_ArrayForEach (item, document_get(day->manifest, "carried_from")) {
        Entry then = {0};
        is_known &= entry_from_document(item, &then);
        const Entry now = warehouse_find(warehouse, then.table, then.day);
        Partition from = {0};
        is_known = is_known && strcmp(now.id.text, then.id.text) == 0 && !*now.first_id.text &&
                   partition_open(&from, warehouse, &now, &(Error){0});
        offered += document_count(
            document_get(document_get(from.manifest, "carries"), day_text(day->entry.day).text),
            "lines");
        partition_close(&from);
    }
    return !is_known ||
           offered == document_count(document_get(day->manifest, "counts"), "carried_in");
}

static const char *fault_in_accounting(const Warehouse *warehouse, const LogSource *source,
                                       const Partition *day) {
    const cJSON *counts = document_get(day->manifest, "counts");
    uint64_t rejected = document_sum(counts, "rejected"), kept = document_count(counts, "kept"),
             rows;
    if (document_count(counts, "lines") + document_count(counts, "carried_in") !=
        kept + document_count(counts, "non_events") + document_count(counts, "duplicates") +
            document_count(counts, "blank") + document_count(counts, "forgotten") + rejected)
        return "its counts do not account for every line";
    if (!has_read_every_line(warehouse, source, day))
        return "its lines are not as many as were loaded";
    if (!has_taken_every_carried_line(warehouse, day))
        return "the lines that it took are not as many as other days have for it";
    /* A mall line gives any number of rows, so its counts list them by table. */
    const cJSON *own = document_get(document_get(counts, "tables"), day->entry.table);
    if (!(day->entry.marks & MARK_EXPIRED) &&
        (own ? document_count(own, "rows") : kept) != rows_as_built(day))
        return "its rows are not as many as the lines kept";
    if (rows_of_sibling(warehouse, source->rejected, day->entry.day, &rows) &&
        rows != rejected + document_count(counts, "bad_element"))
        return "its rejected lines are not as many as the rows of ods.rejected";
    return NULL;
}

static const char *fault_in_counts(const Warehouse *warehouse, const Partition *partition,
                                   LogSums logs) {
    const cJSON *manifest = partition->manifest;
    if (!(partition->entry.marks & MARK_EXPIRED) &&
        !hash_equal(partition->entry.content,
                    document_hash(document_get(manifest, "partition"), "content")))
        return "its content is not what was committed";
    const Layers *layers = &partition->layers;
    /* Its bytes are those of its top layer, as other days count the rest. */
    if (!files_add_up(partition, "bytes", layers->count - 1, document_count(manifest, "bytes")))
        return "its files' sizes do not add up";
    if (document_get(manifest, "columns") && !files_add_up(partition, "rows", 0, layers->rows[0]))
        return "its files' rows do not add up";
    if (logs.lines != document_count(manifest, "lines") ||
        logs.text_bytes != document_count(manifest, "text_bytes"))
        return "its logs' lines do not add up";
    const LogSource *source = log_source_of_table(partition->entry.table);
    return source && document_get(manifest, "counts")
               ? fault_in_accounting(warehouse, source, partition)
               : NULL;
}

bool check_counts(const Warehouse *warehouse, const Partition *partition, Error *err) {
    RawLogs raw = {0}; /* Reading them checks that their pieces add up. */
    const bool is_read = raw_read_partition(partition, &raw, err);
    const char *fault = is_read ? fault_in_counts(warehouse, partition, raw_total(&raw)) : NULL;
    raw_free(&raw);
    if (!fault) return is_read;
    const Path path = path_format("%s/%s", warehouse->path, manifest_path(&partition->entry).text);
    return FAIL_DAMAGED(err, path.text, fault);
}

bool check_partition(const Warehouse *warehouse, const Entry *entry, Error *err) {
    Partition partition;
    FileChecker checker = {0};
    const cJSON *file;
    bool ok = partition_open(&partition, warehouse, entry, err) &&
              check_counts(warehouse, &partition, err);
    cJSON_ArrayForEach (file, document_get(partition.manifest, "files"))
        ok = ok && check_file(&checker, &partition, file, err);
    buf_free(&checker.block);
    partition_close(&partition);
    return ok;
}
