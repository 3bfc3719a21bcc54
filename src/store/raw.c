#include "store/raw.h"

#include "comm/comm.h"
#include "input/rotation.h"
#include "input/stream.h"
#include "store/raw_codec.h"
#include "store/raw_writer.h"
#include "store/screening.h"

#include <stdlib.h>

static bool is_set(const cJSON *object, const char *key) {
    return cJSON_IsTrue(document_get(object, key));
}

static LogOrigin read_origin(const cJSON *listed, Day day) {
    const cJSON *file = document_get(listed, "file");
    if (!file)
        return (LogOrigin){document_hash(listed, "identity"),
                           .first = day,
                           .last = day,
                           .log_count = 1,
                           .header_lines = document_count(listed, "header_lines"),
                           .has_given_day = is_set(listed, "dt_given")};
    return (LogOrigin){
        document_hash(file, "identity"),     document_hash(file, "reading"),
        document_day(file, "first_dt"),      document_day(file, "last_dt"),
        document_count(file, "logs"),        document_count(listed, "header_lines"),
        .is_stray = is_set(listed, "stray"), .is_refiled = is_set(listed, "refiled")};
}

static void read_ranges(const cJSON *listed, RawLogs *raw, RawLog *log) {
    if (!document_get(listed, "server")) return;
    log->server = arena_copy(&raw->arena, str_of(document_text(listed, "server"))).ptr;
    Buf ranges = {0};
    const cJSON *item;
    cJSON_ArrayForEach (item, document_get(listed, "ranges"))
        BUF_PUSH(&ranges, Range, document_count(item, "from"), document_count(item, "to"));
    raw_set_ranges(raw, log, BUF_ITEMS(&ranges, Range), BUF_COUNT(&ranges, Range));
    buf_free(&ranges);
}

/* `paths` holds those of the manifest's files. */
static bool read_log(const cJSON *listed, Day day, const Buf *paths, RawLogs *raw) {
    const cJSON *pieces = document_get(listed, "pieces"), *piece;
    const Str name = arena_copy(&raw->arena, str_of(document_text(listed, "name")));
    const Str source = str_of(document_text(listed, "source"));
    RawLog log = {
        .name = name.ptr,
        .source = str_equal(source, name) ? name.ptr : arena_copy(&raw->arena, source).ptr,
        .source_bytes = document_count(listed, "source_bytes"),
        .sums = {.lines = document_count(listed, "lines"),
                 .content = document_hash(listed, "content"),
                 .identity = document_hash(listed, "identity"),
                 .head = document_hash(listed, "head").low,
                 .salvaged = is_set(listed, "salvaged")},
        .origin = read_origin(listed, day),
        .pieces = ARENA_NEW(&raw->arena, Piece, (size_t)cJSON_GetArraySize(pieces)),
    };
    cJSON_ArrayForEach (piece, pieces) {
        uint64_t file = document_count(piece, "file"), text = document_count(piece, "text_bytes");
        if (!log.pieces || file >= BUF_COUNT(paths, char *)) return false;
        log.pieces[log.piece_count++] =
            (Piece){BUF_ITEMS(paths, const char *)[file], document_count(piece, "offset"),
                    document_count(piece, "bytes"),       text,
                    document_hash(piece, "checksum").low, document_count(piece, "first_line")};
        log.sums.text_bytes += text;
    }
    read_ranges(listed, raw, &log);
    buf_append(&raw->logs, &log, sizeof log);
    return log.sums.text_bytes == document_count(listed, "text_bytes");
}

bool raw_read_partition(const Partition *partition, RawLogs *raw, Error *err) {
    bool sound = true;
    Buf paths = {0};
    const cJSON *item;
    cJSON_ArrayForEach (item, document_get(partition->manifest, "files")) {
        StoredFile file = {document_count(item, "bytes"), document_hash(item, "checksum")};
        BUF_PUSH(&paths, const char *,
                 raw_add_file(raw, partition_file(partition, item).text, file));
    }
    ListCursor logs;
    partition_list_logs(partition, &logs);
    while (sound && list_cursor_next(&logs, &item))
        sound = read_log(item, partition->entry.day, &paths, raw);
    buf_free(&paths);
    if (!list_cursor_close(&logs, err)) return false;
    return memory_check(err) && (sound || FAIL_DAMAGED(err, manifest_path(&partition->entry).text,
                                                       "a log's pieces do not add up"));
}

bool raw_read(const Warehouse *warehouse, const char *table, Day day, RawLogs *raw, Error *err) {
    Entry entry = warehouse_find(warehouse, table, day);
    Partition partition;
    bool ok = partition_open(&partition, warehouse, &entry, err) &&
              raw_read_partition(&partition, raw, err);
    partition_close(&partition);
    return ok;
}

bool raw_log_is_sound(const RawLogs *raw, const RawLog *log) {
    File file = {0};
    Buf bytes = {0};
    FileInfo info;
    Error damage;
    bool sound = true;
    for (const Piece *piece = log->pieces; sound && piece < log->pieces + log->piece_count; piece++)
        sound = piece_read(piece, &file, &bytes, &damage) && io_info(piece->path, &info, &damage) &&
                info.size == raw_stored_file(raw, raw_file_number(raw, piece))->bytes;
    file_close(&file);
    buf_free(&bytes);
    return sound;
}

InputFile raw_log_as_file(const RawLog *log) {
    InputFile file = input_stored_file(log->name, log->pieces, log->piece_count);
    file.has_given_day = !log->server && !log->origin.reading.low;
    file.header_lines = log->origin.header_lines;
    return file;
}

void raw_list_as_input(const RawLogs *raw, Input *input) {
    const size_t first = input_count(input);
    for (size_t i = 0; i < raw_count(raw); i++) {
        const InputFile file = raw_log_as_file(raw_log(raw, i));
        input_add_file(input, &file);
    }
    rotation_sort(input, first);
}

bool raw_add_to_input(const Partition *partition, Input *input, Error *err) {
    RawLogs raw = {0};
    const bool ok = raw_read_partition(partition, &raw, err);
    if (ok) raw_list_as_input(&raw, input);
    raw_free(&raw);
    return ok && memory_check(err);
}

/* Fills `used` with the bytes of each stored file that the logs lie in. */
static uint64_t *count_used_bytes(const RawLogs *raw, Buf *used) {
    uint64_t *bytes = buf_zeroed(used, raw->paths.count, sizeof *bytes);
    for (size_t i = 0; bytes && i < raw_count(raw); i++) {
        const RawLog *log = raw_log(raw, i);
        for (const Piece *piece = log->pieces; piece < log->pieces + log->piece_count; piece++)
            bytes[raw_file_number(raw, piece)] += piece->size;
    }
    return bytes;
}

/* So that zstdcat of a day's files gives the day's lines and no others. Nothing is recompressed,
 * so gzip pieces go to a file of their own. */
static bool leave_out_unused_bytes(Commit *commit, const char *table, Day day, RawLogs *raw,
                                   Error *err) {
    static const char *const suffixes[] = {"kept.zst", "kept.gz"};
    bool ok = false;
    Buf counts = {0}, bytes = {0};
    File from = {0};
    RawOutput copies[COUNT_OF(suffixes)] = {0};
    const uint64_t *used = count_used_bytes(raw, &counts);
    const Path folder =
        path_format("%s/%s/", commit->warehouse->path, partition_folder(table, day).text);
    TRY(used || FAIL_MEMORY(err));
    for (size_t i = 0; i < raw_count(raw); i++) {
        const RawLog *log = raw_log(raw, i);
        for (Piece *piece = log->pieces; piece < log->pieces + log->piece_count; piece++) {
            uint32_t number = raw_file_number(raw, piece);
            if (used[number] == raw_stored_file(raw, number)->bytes &&
                str_starts_with(str_of(piece->path), str_of(folder.text)))
                continue;
            TRY(piece_read(piece, &from, &bytes, err));
            const size_t codec = raw_is_gzip(buf_str(&bytes));
            RawOutput *copy = &copies[codec];
            if (!copy->file.path)
                TRY(raw_output_create(copy, commit, table, day, suffixes[codec], raw, err));
            TRY(raw_output_write(copy, buf_str(&bytes), piece, err));
        }
    }
    for (size_t i = 0; i < COUNT_OF(copies); i++) TRY(raw_output_finish(&copies[i], raw, err));
    ok = true;
done:
    for (size_t i = 0; i < COUNT_OF(copies); i++) file_close(&copies[i].file);
    file_close(&from);
    buf_free(&bytes);
    buf_free(&counts);
    return ok;
}

/* Lists the files in use, and leaves in `places` each one's position in the list. */
static void list_files(const RawLogs *raw, uint64_t *places, cJSON *manifest) {
    cJSON *files = cJSON_AddArrayToObject(manifest, "files");
    uint64_t listed = 0, bytes = 0;
    for (uint32_t i = 0; i < raw->paths.count; i++) {
        if (!places[i]) continue;
        cJSON *file = document_append_object(files);
        cJSON_AddStringToObject(file, "path", path_name(raw_path(raw, i).text));
        document_set_count(file, "bytes", raw_stored_file(raw, i)->bytes);
        document_set_hash(file, "checksum", raw_stored_file(raw, i)->checksum);
        bytes += places[i];
        places[i] = listed++;
    }
    document_set_count(manifest, "bytes", bytes);
}

static void list_origin(const LogOrigin *origin, cJSON *listed) {
    if (origin->has_given_day) cJSON_AddTrueToObject(listed, "dt_given");
    if (!origin->reading.low) return;
    cJSON *file = cJSON_AddObjectToObject(listed, "file");
    document_set_hash(file, "identity", origin->file);
    document_set_hash(file, "reading", origin->reading);
    document_set_day(file, "first_dt", origin->first);
    document_set_day(file, "last_dt", origin->last);
    document_set_count(file, "logs", origin->log_count);
    if (origin->is_stray) cJSON_AddTrueToObject(listed, "stray");
    if (origin->is_refiled) cJSON_AddTrueToObject(listed, "refiled");
}

static void list_source(const RawLog *log, cJSON *listed) {
    if (!log->server) {
        document_set_text(listed, "source", str_of(log->source));
        document_set_count(listed, "source_bytes", log->source_bytes);
        document_set_hash(listed, "head", (Hash128){.low = log->sums.head});
        list_origin(&log->origin, listed);
        return;
    }
    document_set_text(listed, "server", str_of(log->server));
    cJSON *ranges = cJSON_AddArrayToObject(listed, "ranges");
    for (size_t i = 0; i < log->range_count; i++) {
        cJSON *item = document_append_object(ranges);
        document_set_count(item, "from", log->ranges[i].from);
        document_set_count(item, "to", log->ranges[i].to);
    }
}

typedef struct {
    const RawLogs *raw;
    uint64_t *places; /* see list_files */
} LogsToList;

static void list_log(const void *context, size_t index, cJSON *listed) {
    const LogsToList *logs = context;
    const RawLog *log = raw_log(logs->raw, index);
    document_set_text(listed, "name", str_of(log->name));
    list_source(log, listed);
    document_set_count(listed, "lines", log->sums.lines);
    if (log->origin.header_lines)
        document_set_count(listed, "header_lines", log->origin.header_lines);
    document_set_count(listed, "text_bytes", log->sums.text_bytes);
    document_set_hash(listed, "content", log->sums.content);
    document_set_hash(listed, "identity", log->sums.identity);
    if (log->sums.salvaged) cJSON_AddTrueToObject(listed, "salvaged");
    cJSON *pieces = cJSON_AddArrayToObject(listed, "pieces");
    for (const Piece *piece = log->pieces; piece < log->pieces + log->piece_count; piece++) {
        cJSON *item = document_append_object(pieces);
        document_set_count(item, "file", logs->places[raw_file_number(logs->raw, piece)]);
        document_set_count(item, "offset", piece->offset);
        document_set_count(item, "bytes", piece->size);
        document_set_count(item, "text_bytes", piece->text_bytes);
        document_set_hash(item, "checksum", (Hash128){.low = piece->checksum});
        if (piece->first_line) document_set_count(item, "first_line", piece->first_line);
    }
}

bool raw_mask_names(RawLogs *raw, const Warehouse *warehouse, Forgotten *forgotten) {
    bool masked = false;
    Buf copy = {0};
    for (size_t i = 0; forgotten->bits & ID_DISTINCTIVE && i < raw_count(raw); i++) {
        const char **names[] = {&raw_log(raw, i)->name, &raw_log(raw, i)->source};
        for (size_t n = 0; n < COUNT_OF(names); n++) {
            copy.len = 0;
            buf_append(&copy, *names[n], strlen(*names[n]));
            if (!copy.len || !warehouse->screening->mask_name(forgotten, copy.data, copy.len))
                continue;
            const Str kept = arena_copy(&raw->arena, buf_str(&copy));
            if (kept.ptr) *names[n] = kept.ptr;
            masked = true;
        }
    }
    buf_free(&copy);
    return masked;
}

static bool leave_out_forgotten_names(const Warehouse *warehouse, RawLogs *raw, Error *err) {
    Forgotten forgotten = {0};
    const bool ok = forgotten_read(&forgotten, warehouse, err);
    if (ok) raw_mask_names(raw, warehouse, &forgotten);
    forgotten_free(&forgotten);
    return ok;
}

static bool prepare_logs(Commit *commit, const char *table, Day day, RawLogs *raw, Error *err) {
    if (!memory_check(err)) return false;
    if (!leave_out_forgotten_names(commit->warehouse, raw, err)) return false;
    return leave_out_unused_bytes(commit, table, day, raw, err);
}

bool raw_put(Commit *commit, const char *table, Day day, RawLogs *raw, Error *err) {
    if (!COMM_ON_ROOT(prepare_logs(commit, table, day, raw, err), err)) return false;
    cJSON *manifest = cJSON_CreateObject();
    const LogSums total = raw_total(raw);
    Buf counts = {0};
    const LogsToList logs = {raw, count_used_bytes(raw, &counts)};
    document_set_count(manifest, "lines", total.lines);
    document_set_count(manifest, "text_bytes", total.text_bytes);
    if (logs.places) list_files(raw, logs.places, manifest);
    const ListToWrite list = {"logs", logs.places ? raw_count(raw) : 0, list_log, &logs};
    const bool ok = commit_put_with_list(commit, table, day, manifest, &list, total.content, err);
    buf_free(&counts);
    cJSON_Delete(manifest);
    return ok;
}
