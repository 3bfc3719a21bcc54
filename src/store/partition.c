#include "store/partition.h"

#include "base/wide_hash.h"

#define OTHER_DAY "../dt="
#define BLOCK_BYTES (256 * KIB)

void manifest_set_schema(cJSON *manifest, const Schema *schema) {
    cJSON *shown = cJSON_AddArrayToObject(manifest, "columns");
    cJSON *hidden =
        schema->hidden_count ? cJSON_AddArrayToObject(manifest, "hidden_columns") : NULL;
    for (size_t i = 0; i < schema->column_count; i++) {
        cJSON *column = document_append_object(i < schema_shown(schema) ? shown : hidden);
        cJSON_AddStringToObject(column, "name", schema->columns[i].name);
        cJSON_AddStringToObject(column, "type", type_name(schema->columns[i].type));
    }
    if (schema->key != NO_KEY)
        cJSON_AddStringToObject(manifest, "key", schema->columns[schema->key].name);
}

static bool read_schema(Partition *partition, const char *path, Error *err) {
    const cJSON *lists[] = {document_get(partition->manifest, "columns"),
                            document_get(partition->manifest, "hidden_columns")};
    Schema *schema = &partition->schema;
    schema->hidden_count = (size_t)cJSON_GetArraySize(lists[1]);
    Column *columns = ARENA_NEW(&partition->arena, Column,
                                (size_t)cJSON_GetArraySize(lists[0]) + schema->hidden_count);
    if (!columns) return FAIL_MEMORY(err);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const cJSON *item;
        cJSON_ArrayForEach (item, lists[i]) {
            Column *column = &columns[schema->column_count++];
            *column = (Column){.name = document_text(item, "name"), .description = ""};
            if (!type_parse(str_of(document_text(item, "type")), &column->type))
                return FAIL_DAMAGED(err, path, "a column has an unknown type");
        }
    }
    schema->columns = columns;
    schema->key = schema_find(schema, document_text(partition->manifest, "key"));
    return true;
}

bool partition_open(Partition *partition, const Warehouse *warehouse, const Entry *entry,
                    Error *err) {
    *partition = (Partition){.entry = *entry, .root = warehouse->path, .layers.count = 1};
    partition->schema = (Schema){.name = arena_copy(&partition->arena, str_of(entry->table)).ptr,
                                 .key = NO_KEY,
                                 .dated = entry->day != DAY_NONE};
    if (!entry_exists(entry)) return memory_check(err);
    const Path name = manifest_path(entry);
    const Path path = path_format("%s/%s", warehouse->path, name.text);
    if (!memory_check(err)) return false;
    if (!long_document_read(path.text, "logs", &partition->manifest, &partition->logs, err))
        return false;
    if (!check_format(partition->manifest, path.text, err)) return false;
    const char *own_name =
        document_text(document_get(partition->manifest, "partition"), "manifest");
    if (strcmp(own_name, name.text) != 0)
        return FAIL_DAMAGED(err, path.text, "it is another partition's manifest");
    if (!read_schema(partition, path.text, err)) return false;
    if (layers_read(&partition->layers, partition->manifest, &partition->schema, &partition->arena))
        return true;
    partition->layers = (Layers){.count = 1};
    return memory_check(err) && FAIL_DAMAGED(err, path.text, "its layers are malformed");
}

static bool has_columns(const Schema *stored, const Schema *wanted) {
    const size_t oldest = wanted->column_count - wanted->added_count;
    const size_t count = stored->column_count == oldest ? oldest : wanted->column_count;
    for (size_t i = 0; i < count; i++)
        if (schema_find(stored, wanted->columns[i].name) != (int)i ||
            stored->columns[i].type != wanted->columns[i].type)
            return false;
    return true;
}

bool partition_open_as(Partition *partition, const Warehouse *warehouse, const Schema *schema,
                       const Entry *entry, Error *err) {
    *partition = (Partition){0};
    if (entry->marks & MARK_EXPIRED) return entry_refuse_expired(entry, err);
    if (!partition_open(partition, warehouse, entry, err)) return false;
    return !entry_exists(entry) || has_columns(&partition->schema, schema) ||
           FAIL_DAMAGED(err, manifest_path(entry).text, "it lists other columns than its table's");
}

void partition_close(Partition *partition) {
    cJSON_Delete(partition->manifest);
    file_close(&partition->logs.file);
    arena_free(&partition->arena);
    *partition = (Partition){0};
}

/* Only a day and a name are taken from the path, so it cannot lead out of the table's folder. */
static Day day_of_file(const Partition *partition, const cJSON *file) {
    Str rest = str_of(document_text(file, "path")), dt;
    Day day;
    if (!str_starts_with(rest, STR(OTHER_DAY))) return partition->entry.day;
    rest = str_of(rest.ptr + strlen(OTHER_DAY));
    str_split(&rest, '/', &dt);
    return day_parse(dt, &day) ? day : partition->entry.day;
}

Path partition_file_name(const Partition *partition, const cJSON *file) {
    const Path folder = partition_folder(partition->entry.table, day_of_file(partition, file));
    return path_format("%s/%s", folder.text, path_name(document_text(file, "path")));
}

Path partition_file(const Partition *partition, const cJSON *file) {
    return path_format("%s/%s", partition->root, partition_file_name(partition, file).text);
}

Path partition_share_file(const Partition *partition, const cJSON *file) {
    const char *name = path_name(document_text(file, "path"));
    const Day day = day_of_file(partition, file);
    return day == DAY_NONE ? path_format("%s", name)
                           : path_format(OTHER_DAY "%s/%s", day_text(day).text, name);
}

bool partition_check_file(const Partition *partition, const cJSON *listed, Buf *block,
                          const ReadProgress *progress, Error *err) {
    bool ok = false;
    const Path path = partition_file(partition, listed);
    File file = {0};
    XXH3_state_t hash;
    uint64_t size = 0;
    TRY(buf_resize(block, BLOCK_BYTES, 1) || FAIL_MEMORY(err));
    TRY(file_open(&file, path.text, err));
    XXH3_128bits_reset(&hash);
    for (size_t got = BLOCK_BYTES; got == BLOCK_BYTES; size += got) {
        TRY(file_read_at(&file, size, block->data, BLOCK_BYTES, &got, err));
        XXH3_128bits_update(&hash, block->data, got);
        if (progress) progress->note(progress->context, got);
    }
    const uint64_t written = document_count(listed, "bytes");
    TRY(size == written ||
        FAIL_DAMAGED(err, path.text, size < written ? "it was cut short" : "it has grown"));
    ok = hash_equal(hash_so_far(&hash), document_hash(listed, "checksum")) ||
         FAIL_DAMAGED(err, path.text, "its checksum does not match");
done:
    file_close(&file);
    return ok;
}

cJSON *partition_details(const Partition *partition) {
    static const char *const rewritten[] = {"checksum", "columns", "hidden_columns",
                                            "key",      "files",   "layers"};
    cJSON *details = cJSON_Duplicate(partition->manifest, true);
    for (size_t i = 0; i < COUNT_OF(rewritten); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(details, rewritten[i]);
    return details;
}
