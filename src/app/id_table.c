#include "app/id_table.h"

#include "app/app_tables.h"
#include "engine/ordered.h"
#include "engine/sorted_table.h"

bool id_table_open(IdTable *table, const Build *build, IdKind kind, Error *err) {
    const bool accounts = kind == IDS_OF_ACCOUNTS;
    *table =
        (IdTable){accounts ? &user_table : &tmpid_table, accounts ? USER_ID : TMPID_USER_ID,
                  .next_id = accounts ? 1 : FIRST_TEMPORARY_ID, .details = cJSON_CreateObject()};
    table->entry = warehouse_find(build->warehouse, table->schema->name, DAY_NONE);
    Partition partition = {0};
    bool ok = partition_open(&partition, build->warehouse, &table->entry, err);
    if (ok && partition.manifest) {
        table->next_id = (int64_t)document_count(partition.manifest, "next_id");
        static const char *const kept[] = {"late_ids", "late_builds", "loaded"};
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            document_put_copy(table->details, kept[i], document_get(partition.manifest, kept[i]));
    }
    partition_close(&partition);
    return ok && build_shuffle(build, &table->added, PLAIN_LAYOUT(1, 1), SHUFFLE_SIDE, err);
}

void id_table_close(IdTable *table) {
    shuffle_free(&table->added);
    cJSON_Delete(table->details);
    table->details = NULL;
}

bool id_table_add(IdTable *table, Str name, int64_t id, Error *err) {
    return shuffle_add(&table->added, &name, id, (Hash128){0, 0}, err);
}

static bool merge_rows(void *context, TableWriter *writer, Error *err) {
    IdTable *table = context;
    SortedTable old = {0};
    Ordered added = {0};
    bool ok = sorted_table_open(&old, writer->commit->warehouse, table->schema, table->entry,
                                writer->owners, err) &&
              ordered_open(&added, &table->added, READ_ROWS, err);
    while (ok && (old.row || added.row)) {
        if (!added.row || position_compare(old.position, position_of(added.row)) < 0) {
            ok = table_writer_add(writer, old.row, err) && sorted_table_next(&old, err);
        } else {
            Value row[2];
            row[table->schema->key] = text_value(added.row->fields[0]);
            row[table->id_column] = integer_value(added.row->time);
            ok = table_writer_add(writer, row, err) && ordered_next(&added, err);
        }
    }
    sorted_table_close(&old);
    ordered_close(&added);
    return ok;
}

bool id_table_write(IdTable *table, Build *build, Error *err) {
    document_set_count(table->details, "next_id", (uint64_t)table->next_id);
    return shuffle_exchange(&table->added, &build->owners, err) &&
           build_table(build, table->schema, merge_rows, table, table->details, err);
}

void id_table_note_late_ids(IdTable *devices, Day day, uint64_t count, uint64_t new_ids) {
    enum { MOST_BUILDS = 16 };
    if (!count) return;
    cJSON *late = document_get(devices->details, "late_ids");
    if (!late) late = cJSON_AddObjectToObject(devices->details, "late_ids");
    document_set_count(late, day_text(day).text, document_count(late, day_text(day).text) + count);

    cJSON *builds = document_get(devices->details, "late_builds");
    if (!builds) builds = cJSON_AddArrayToObject(devices->details, "late_builds");
    if (cJSON_GetArraySize(builds) == MOST_BUILDS) cJSON_DeleteItemFromArray(builds, 0);
    cJSON *build = document_append_object(builds);
    document_set_day(build, "dt", day);
    document_set_count(build, "late_ids", count);
    document_set_count(build, "first_id", (uint64_t)devices->next_id);
    document_set_count(build, "ids", new_ids);
}

bool late_ids_list(const cJSON *manifest, Day day, uint64_t count, Places *ids) {
    const cJSON *builds = document_get(manifest, "late_builds");
    uint64_t found = 0;
    for (int i = cJSON_GetArraySize(builds); found < count && i--;) {
        const cJSON *build = cJSON_GetArrayItem(builds, i);
        if (document_day(build, "dt") >= day) continue;
        const uint64_t first = document_count(build, "first_id");
        const uint64_t id_count = document_count(build, "ids");
        if (id_count > MOST_PLACES) return false;
        for (uint64_t n = 0; n < id_count; n++)
            LIST_PUSH(ids, place_of_integer((int64_t)(first + n)));
        found += document_count(build, "late_ids");
    }
    places_sort(ids);
    return found == count;
}

uint64_t late_ids_before(const cJSON *manifest, Day day) {
    const cJSON *late = document_get(manifest, "late_ids"), *item;
    const DayText dt = day_text(day);
    uint64_t count = 0;
    cJSON_ArrayForEach (item, late)
        if (item->string && strcmp(item->string, dt.text) < 0)
            count += document_count(late, item->string);
    return count;
}
