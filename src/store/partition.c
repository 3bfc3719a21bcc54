#include "store/partition.h"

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
    *partition = (Partition){.entry = *entry};
    partition->schema = (Schema){.name = arena_copy(&partition->arena, str_of(entry->table)).ptr,
                                 .key = NO_KEY,
                                 .dated = entry->day != DAY_NONE};
    if (!entry_exists(entry)) return memory_check(err);
    Path path = path_format("%s/%s", warehouse->path, manifest_path(entry).text);
    partition->folder = arena_printf(&partition->arena, "%s", path_parent(path.text).text);
    if (!memory_check(err) || !document_read_sealed(path.text, &partition->manifest, err) ||
        !check_format(partition->manifest, path.text, err))
        return false;
    const char *own_name =
        document_text(document_get(partition->manifest, "partition"), "manifest");
    if (strcmp(own_name, manifest_path(entry).text) != 0)
        return FAIL_DAMAGED(err, path.text, "it is another partition's manifest");
    return read_schema(partition, path.text, err);
}

void partition_close(Partition *partition) {
    cJSON_Delete(partition->manifest);
    arena_free(&partition->arena);
    *partition = (Partition){0};
}

Path partition_file(const Partition *partition, const cJSON *file) {
    return path_format("%s/%s", partition->folder, path_name(document_text(file, "path")));
}

cJSON *partition_details(const Partition *partition) {
    static const char *const rewritten[] = {"checksum", "columns", "hidden_columns", "key",
                                            "files"};
    cJSON *details = cJSON_Duplicate(partition->manifest, true);
    for (size_t i = 0; i < COUNT_OF(rewritten); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(details, rewritten[i]);
    return details;
}
