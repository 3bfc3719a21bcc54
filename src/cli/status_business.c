#include "cli/status_business.h"

#include "base/console.h"
#include "base/number.h"
#include "business/days.h"
#include "catalog/catalog.h"
#include "cli/status_parts.h"

#define HEADINGS "business dt\tstate\tread\tkept\trejected\tlate\torphan\tbad_value\t\n"
#define COUNT_COLUMNS 0xFCu

static void add_row(Day day, const char *state, const cJSON *report, Buf *rows) {
    static const char *const keys[] = {"read", "kept", NULL, "late", "orphan", "bad_value"};
    const uint64_t rejected = document_sum(report, "rejected");
    buf_printf(rows, "%s%s\t%s", rows->len ? "" : HEADINGS, day_text(day).text, state);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        buf_printf(rows, "\t%s",
                   report ? count_text(keys[i] ? document_count(report, keys[i]) : rejected).text
                          : "-");
    buf_printf(rows, "\t%s\n",
               cJSON_IsTrue(document_get(report, "backdated")) ? "its full copies are backdated"
                                                               : "");
}

static bool describe_table(const Warehouse *warehouse, const char *table, Day day, cJSON *details,
                           Error *err) {
    const Entry entry = warehouse_find(warehouse, table, day);
    return status_of_table(warehouse, &entry, "loaded", details, NULL, err);
}

static cJSON *member(cJSON *object, const char *key) {
    if (!document_get(object, key)) document_put(object, key, cJSON_CreateObject());
    return document_get(object, key);
}

bool status_of_business_day(const Warehouse *warehouse, Day day, Buf *rows, cJSON *details,
                            Error *err) {
    if (day < business_first_day(warehouse) || day > business_last_day(warehouse)) return true;
    cJSON *report;
    const cJSON *table;
    if (!business_report_of(warehouse, day, &report, err) && !is_damage(err)) return false;
    const char *state = report ? "loaded" : "damaged";
    add_row(day, state, report, rows);
    bool ok = true;
    if (details) {
        if (!document_get(details, "dt"))
            cJSON_AddStringToObject(details, "dt", day_text(day).text);
        if (!document_get(details, "state")) cJSON_AddStringToObject(details, "state", state);
        cJSON_AddStringToObject(member(member(details, "sources"), "business"), "state", state);
        document_put_copy(details, "business", report);

        cJSON_ArrayForEach (table, document_get(report, "tables"))
            ok = ok && describe_table(warehouse, path_format("ods.%s", table->string).text, day,
                                      details, err);
        ok = ok && describe_table(warehouse, business_rejected_table.name, day, details, err);
    }
    cJSON_Delete(report);
    return ok;
}

void status_print_business(const Buf *rows) { console_table(buf_str(rows), COUNT_COLUMNS); }
