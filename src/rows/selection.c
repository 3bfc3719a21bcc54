#include "rows/selection.h"

#include "app/app_log.h"
#include "app/app_tables.h"
#include "app/web_columns.h"
#include "catalog/catalog.h"
#include "mall/mall_log.h"
#include "mall/mall_tables.h"

#include <stdlib.h>

static const Column dt_column = {"dt", TYPE_TEXT, "the day, as YYYY-MM-DD"};

const RawReader *table_raw_reader(const Schema *table) {
    const Schema *stored = catalog_stored(table);
    if (stored == &app_log_table) return &app_log_reader;
    return stored == &mall_log_table ? &mall_log_reader : NULL;
}

static bool shows_further_columns(const Schema *table) {
    return schema_shown(table) >= schema_shown(catalog_stored(table));
}

static const char *describe_further_column(const Schema *table, const Schema *stored, size_t at) {
    for (WebColumn web = 0; catalog_stored(table) == &detail_table && web < WEB_COLUMN_COUNT; web++)
        if (web_column_in(stored, web) == (int)at) return web_columns[web].description;
    return "only some days may have it";
}

static void add_further_columns(Selection *selection, const Schema *stored) {
    for (size_t i = 0; i < schema_shown(stored); i++) {
        const Column *column = &stored->columns[i];
        const Schema known = {.columns = BUF_ITEMS(&selection->columns, Column),
                              .column_count = BUF_COUNT(&selection->columns, Column)};
        if (schema_find(&known, column->name) != NO_COLUMN) continue;
        const char *name = arena_copy(&selection->arena, str_of(column->name)).ptr;
        if (name)
            BUF_PUSH(&selection->columns, Column, name, column->type,
                     describe_further_column(selection->table, stored, i));
    }
}

Day selection_last_day(const Warehouse *warehouse, const Schema *table, Day limit) {
    const char *name = catalog_stored(table)->name;
    for (size_t i = BUF_COUNT(&warehouse->entries, Entry); i--;) {
        const Entry *entry = &BUF_ITEMS(&warehouse->entries, Entry)[i];
        if (entry->day <= limit && strcmp(entry->table, name) == 0) return entry->day;
    }
    return DAY_NONE;
}

void selection_list(const Warehouse *warehouse, const Schema *table, Day first, Day last,
                    Buf *entries) {
    const Schema *parts[MOST_PARTS];
    const size_t part_count = catalog_parts(table, parts);
    if (!table->dated)
        first = last = DAY_NONE;
    else if (first == DAY_NONE)
        first++;
    if (table->latest) first = day_later(first, selection_last_day(warehouse, table, last));
    const Entry *all = BUF_ITEMS(&warehouse->entries, Entry),
                *end = all + BUF_COUNT(&warehouse->entries, Entry);
    for (const Entry *entry = all + warehouse_position(warehouse, first);
         entry < end && entry->day <= last; entry++)
        for (size_t part = 0; part < part_count; part++)
            if (strcmp(entry->table, parts[part]->name) == 0)
                buf_append(entries, entry, sizeof *entry);
}

static bool add_partition(Selection *selection, const Warehouse *warehouse, const Entry *entry,
                          bool with_columns, Error *err) {
    buf_append(entry->marks & MARK_EXPIRED ? &selection->expired : &selection->entries, entry,
               sizeof *entry);
    if (entry->marks & MARK_EXPIRED) return true;
    selection->rows += entry->rows;
    if (!with_columns || !shows_further_columns(selection->table)) return true;
    Partition partition;
    const bool ok = partition_open(&partition, warehouse, entry, err);
    if (ok) add_further_columns(selection, &partition.schema);
    partition_close(&partition);
    return ok;
}

static bool select_days(Selection *selection, const Warehouse *warehouse, const Schema *table,
                        Day first, Day last, bool with_columns, Error *err) {
    *selection = (Selection){.table = table};
    buf_append(&selection->columns, table->columns, schema_shown(table) * sizeof(Column));
    Buf all = {0};
    bool ok = true;
    selection_list(warehouse, table, first, last, &all);
    for (size_t i = 0; ok && i < BUF_COUNT(&all, Entry); i++)
        ok = add_partition(selection, warehouse, &BUF_ITEMS(&all, Entry)[i], with_columns, err);
    buf_free(&all);
    if (table->dated) buf_append(&selection->columns, &dt_column, sizeof dt_column);
    return ok && memory_check(err);
}

bool selection_make(Selection *selection, const Warehouse *warehouse, const Schema *table,
                    Day first, Day last, Error *err) {
    return select_days(selection, warehouse, table, first, last, true, err);
}

bool selection_outline(Selection *selection, const Warehouse *warehouse, const Schema *table,
                       Error *err) {
    return select_days(selection, warehouse, table, DAY_NONE, LAST_DAY, false, err);
}

void selection_free(Selection *selection) {
    buf_free(&selection->entries);
    buf_free(&selection->expired);
    buf_free(&selection->columns);
    arena_free(&selection->arena);
}

static cJSON *days_of(const Buf *entries) {
    cJSON *days = cJSON_CreateArray();
    for (size_t i = 0; i < BUF_COUNT(entries, Entry); i++) {
        const Day day = BUF_ITEMS(entries, Entry)[i].day;
        if (day != DAY_NONE && (!i || day != BUF_ITEMS(entries, Entry)[i - 1].day))
            document_put(days, NULL, cJSON_CreateString(day_text(day).text));
    }
    return days;
}

static const char *days_text_of(const Buf *entries, Arena *arena) {
    DayList list = {0};
    for (size_t i = 0; i < BUF_COUNT(entries, Entry); i++) {
        const Day day = BUF_ITEMS(entries, Entry)[i].day;
        if (day != DAY_NONE) day_list_add(&list, day, day);
    }
    return day_list_finish(&list, arena);
}

cJSON *selection_days(const Selection *selection) { return days_of(&selection->entries); }

const char *selection_days_text(Selection *selection) {
    return days_text_of(&selection->entries, &selection->arena);
}

cJSON *selection_expired_days(const Selection *selection) { return days_of(&selection->expired); }

const char *selection_expired_text(Selection *selection) {
    return days_text_of(&selection->expired, &selection->arena);
}

typedef struct {
    Day first, last;
} DayRange;

void day_list_add(DayList *list, Day first, Day last) {
    if (first > last) return;
    DayRange *ranges = BUF_ITEMS(&list->ranges, DayRange);
    size_t count = BUF_COUNT(&list->ranges, DayRange);
    if (count && ranges[count - 1].last + 1 >= first)
        ranges[count - 1].last = last;
    else
        BUF_PUSH(&list->ranges, DayRange, first, last);
}

const char *day_list_finish(DayList *list, Arena *arena) {
    enum { MOST_SHOWN = 8 };
    Buf text = {0};
    const DayRange *ranges = BUF_ITEMS(&list->ranges, DayRange);
    size_t count = BUF_COUNT(&list->ranges, DayRange);
    if (count > MOST_SHOWN) buf_printf(&text, "...");
    for (size_t i = count - min_size(count, MOST_SHOWN); i < count; i++) {
        buf_printf(&text, "%s%s", text.len ? ", " : "", day_text(ranges[i].first).text);
        if (ranges[i].last > ranges[i].first)
            buf_printf(&text, " to %s", day_text(ranges[i].last).text);
    }
    const char *copy = arena_copy(arena, buf_str(&text)).ptr;
    buf_free(&text);
    buf_free(&list->ranges);
    return copy ? copy : "";
}
