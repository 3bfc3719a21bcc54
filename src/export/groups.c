#include "export/groups.h"

#include "catalog/catalog.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "events/app_log.h"
#include "store/table_reader.h"
#include "table/group.h"

#include <stdlib.h>

typedef struct {
    const Selection *selection;
    const Warehouse *warehouse;
    GroupVisitor *visit;
    void *context;
    const ColumnData **data;
    size_t stored_count; /* the columns before dt */

    /* Columns with one value for all rows. */
    ColumnData absent, dt;
    Value no_value, dt_value;
    char dt_text[sizeof(DayText) + PADDING];
} Walk;

static ColumnData constant_column(const Value *value) {
    static uint16_t zeros[GROUP_ROWS];
    return (ColumnData){.type = TYPE_TEXT, .entries = zeros, .values = value, .entry_count = 1};
}

static void enter_day(Walk *walk, Day day) {
    if (!walk->selection->table->dated) return;
    memcpy(walk->dt_text, day_text(day).text, sizeof(DayText));
    walk->dt_value = text_value(str_of(walk->dt_text));
    walk->data[walk->stored_count] = &walk->dt;
}

/* Moves `count` groups on, from one partition to the next. `*opened` counts the partitions. */
static bool pass_groups(Walk *walk, TableReader *reader, size_t *opened, int count, Error *err) {
    const Buf *entries = &walk->selection->entries;
    while (count) {
        if (*opened && !table_reader_next(reader, err)) return false;
        if (reader->rows) {
            count--;
            continue;
        }
        if (*opened == BUF_COUNT(entries, Entry)) break;
        const Entry *entry = &BUF_ITEMS(entries, Entry)[(*opened)++];
        table_reader_close(reader);
        if (!table_reader_open(reader, walk->warehouse, entry, err)) return false;
        enter_day(walk, entry->day);
    }
    return true;
}

static bool read_columns(Walk *walk, TableReader *reader, Error *err) {
    const Column *columns = BUF_ITEMS(&walk->selection->columns, Column);
    for (size_t c = 0; reader->rows && c < walk->stored_count; c++) {
        int stored = schema_find(&reader->partition.schema, columns[c].name);
        walk->data[c] = &walk->absent;
        if (stored != NO_COLUMN &&
            !table_reader_column(reader, (size_t)stored, &walk->data[c], err))
            return false;
    }
    return true;
}

static bool walk_stored(Walk *walk, Error *err) {
    bool ok = false;
    TableReader reader = {0};
    size_t opened = 0;
    for (int step = comm_rank() + 1;; step = comm_size()) {
        bool read =
            pass_groups(walk, &reader, &opened, step, err) && read_columns(walk, &reader, err);
        profile_phase_done("read", 0);
        TRY(comm_agree(read, err));
        uint64_t most_rows = reader.rows;
        comm_max(&most_rows, 1);
        if (!most_rows) break;
        TRY(walk->visit(walk->context, walk->data, reader.rows, err));
    }
    ok = true;
done:
    table_reader_close(&reader);
    return ok;
}

/* Parsed lines are encoded as if they were to be stored, and decoded again, so that formats see
 * only one kind of group. */
typedef struct {
    Walk *walk;
    Group group;
    Buf streams[APP_COLUMN_COUNT][STREAM_COUNT];
    ColumnData columns[APP_COLUMN_COUNT];
} RawGroup;

static bool visit_raw_group(RawGroup *raw, Error *err) {
    Walk *walk = raw->walk;
    const size_t rows = raw->group.rows;
    if (!rows) return true;
    for (size_t c = 0; c < APP_COLUMN_COUNT; c++) {
        Str streams[STREAM_COUNT];
        for (size_t s = 0; s < STREAM_COUNT; s++) raw->streams[c][s].len = 0;
        group_encode(&raw->group, c, raw->streams[c]);
        for (size_t s = 0; s < STREAM_COUNT; s++) streams[s] = buf_str(&raw->streams[c][s]);
        if (!column_decode(&raw->columns[c], app_log_table.columns[c].type, rows, streams))
            return FAIL_MEMORY(err);
        walk->data[c] = &raw->columns[c];
    }
    group_restart(&raw->group);
    profile_phase_done("read", 0);
    return walk->visit(walk->context, walk->data, rows, err);
}

static bool add_raw_row(void *context, const Value *row, Error *err) {
    RawGroup *raw = context;
    for (size_t c = 0; c < APP_COLUMN_COUNT; c++) group_set(&raw->group, c, &row[c]);
    return !group_end_row(&raw->group) || visit_raw_group(raw, err);
}

static bool walk_raw(Walk *walk, Error *err) {
    RawGroup raw = {.walk = walk};
    const Buf *entries = &walk->selection->entries;
    bool ok = group_create(&raw.group, &app_log_table, err);
    for (size_t i = 0; ok && i < BUF_COUNT(entries, Entry); i++) {
        Day day = BUF_ITEMS(entries, Entry)[i].day;
        enter_day(walk, day);
        ok = app_log_each_row(walk->warehouse, day, add_raw_row, &raw, err) &&
             visit_raw_group(&raw, err);
    }
    for (size_t c = 0; c < APP_COLUMN_COUNT; c++) {
        for (size_t s = 0; s < STREAM_COUNT; s++) buf_free(&raw.streams[c][s]);
        column_data_free(&raw.columns[c]);
    }
    group_free(&raw.group);
    return ok;
}

bool selection_each_group(const Selection *selection, const Warehouse *warehouse,
                          GroupVisitor *visit, void *context, Error *err) {
    const size_t column_count = BUF_COUNT(&selection->columns, Column);
    Walk walk = {
        .selection = selection,
        .warehouse = warehouse,
        .visit = visit,
        .context = context,
        .data = (const ColumnData **)memory_new(column_count, sizeof(ColumnData *)),
        .stored_count = column_count - selection->table->dated,
        .absent = constant_column(&walk.no_value),
        .dt = constant_column(&walk.dt_value),
    };
    bool ok = comm_agree(memory_check(err), err) && walk.data &&
              (table_is_raw(selection->table) ? walk_raw(&walk, err) : walk_stored(&walk, err));
    free((void *)walk.data);
    return ok;
}
