#include "business/report.h"

#include <stdlib.h>

static int in_byte_order(const void *left, const void *right) {
    return str_compare(*(const Str *)left, *(const Str *)right);
}

cJSON *report_notes(const BusinessSync *sync, NoteKind kind, size_t table, size_t column) {
    Buf texts = {0};
    for (uint32_t i = 0; i < sync->notes.names.count; i++) {
        const Str note = dict_get(&sync->notes.names, i);
        const unsigned char *about = (const unsigned char *)note.ptr;
        if (about[0] == kind && about[1] == table && (column == SIZE_MAX || about[2] == column))
            BUF_PUSH(&texts, Str, note.ptr + 3, note.len - 3);
    }
    if (texts.len) qsort(texts.data, BUF_COUNT(&texts, Str), sizeof(Str), in_byte_order);
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < BUF_COUNT(&texts, Str); i++)
        document_set_text(list, NULL, BUF_ITEMS(&texts, Str)[i]);
    buf_free(&texts);
    return list;
}

static void add_count(cJSON *object, const char *key, uint64_t more) {
    document_set_count(object, key, document_count(object, key) + more);
}

static void add_rejected(cJSON *object, const DayCounts *counts) {
    if (!document_get(object, "rejected")) cJSON_AddObjectToObject(object, "rejected");
    for (RowFault fault = ROW_SOUND + 1; fault < FAULT_COUNT; fault++)
        if (counts->rejected[fault])
            add_count(document_get(object, "rejected"), fault_names[fault],
                      counts->rejected[fault]);
}

static void add_table_counts(const BusinessSync *sync, Day day, size_t table, cJSON *object) {
    const DayCounts *rows = &sync->counts[sync_slot_of_rows(sync, day, table)];
    add_count(object, "read", sync->tables[table].read);
    add_count(object, "kept", rows->kept);
    add_rejected(object, &sync->counts[sync_slot(sync, day, table)]);
    add_count(object, "late", rows->late);
    add_count(object, "orphan", rows->orphan);
    add_count(object, "bad_value", rows->bad_value);
    add_count(object, "unknown_code", rows->unknown_code);
    add_count(object, "undated", sync->tables[table].undated);
    if (sync->tables[table].forgotten)
        add_count(object, "forgotten", sync->tables[table].forgotten);
}

static cJSON *report_of(const BusinessSync *sync, Day day) {
    cJSON *report = cJSON_CreateObject(), *tables = cJSON_CreateObject(),
          *missing = cJSON_CreateArray();
    cJSON_AddBoolToObject(report, "first",
                          day == sync->first && sync->tables[sync->rules.orders].is_first);
    cJSON_AddBoolToObject(report, "backdated", day < sync->last);
    for (size_t table = 0; table < sync->rules.count; table++) {
        const TableRule *rule = &sync->rules.tables[table];
        if (!sync->tables[table].present && sync_wants(sync, table, sync->first))
            document_set_text(missing, NULL, str_of(rule->name));
        if (!sync->tables[table].present || !sync_wants(sync, table, day)) continue;
        cJSON *item = cJSON_AddObjectToObject(tables, rule->name);
        cJSON_AddStringToObject(item, "sync", sync_names[rule->sync]);
        add_table_counts(sync, day, table, item);
        add_table_counts(sync, day, table, report);
        document_put(item, "missing_columns", report_notes(sync, NOTE_MISSING, table, SIZE_MAX));
        document_put(item, "extra_columns", report_notes(sync, NOTE_EXTRA, table, SIZE_MAX));
    }
    document_put(report, "tables", tables);
    document_put(report, "missing_tables", missing);
    return report;
}

cJSON *reports_make(BusinessSync *sync) {
    cJSON *reports = cJSON_CreateArray();
    for (Day day = sync->first; day <= sync->last; day++) {
        cJSON *result = document_append_object(reports);
        cJSON_AddStringToObject(result, "dt", day_text(day).text);
        document_put(result, "business", report_of(sync, day));
    }
    return reports;
}

static void take_off(cJSON *object, const char *key, uint64_t less) {
    const int64_t left = (int64_t)(document_count(object, key) - less);
    document_set_count(object, key, left > 0 ? (uint64_t)left : 0);
}

void report_mend(const BusinessSync *sync, Day day, cJSON *report) {
    for (size_t table = 0; table < sync->rules.count; table++) {
        const DayCounts *counts = &sync->counts[sync_slot(sync, day, table)];
        cJSON *objects[] = {
            document_get(document_get(report, "tables"), sync->rules.tables[table].name), report};
        for (size_t i = 0; objects[0] && i < COUNT_OF(objects); i++) {
            take_off(objects[i], "kept", counts->kept);
            take_off(objects[i], "late", counts->late);
            add_rejected(objects[i], counts);
        }
    }
}
