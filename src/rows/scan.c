#include "rows/scan.h"

#include "catalog/catalog.h"
#include "comm/comm.h"
#include "rows/selection.h"
#include "table/group.h"

#include <pthread.h>
#include <stdlib.h>

enum { ALL_NULL, ALL_DT };

/* Parsed lines are encoded as if they were to be stored, and decoded again, so that readers see
 * only one kind of group. */
typedef struct {
    Buf streams[STREAM_COUNT];
    ColumnData data;
    bool encoded, decoded;
} RawColumn;

typedef struct RawScan {
    const RawReader *reader;
    void *source;
    const Schema *table;
    Group group;
    bool ended;
    RawColumn columns[];
} RawScan;

static bool open_raw(Scan *scan, const Warehouse *warehouse, const Schema *table, Day day,
                     Error *err) {
    RawScan *raw = scan->raw = memory_new(1, sizeof *raw + table->column_count * sizeof(RawColumn));
    if (!raw) return FAIL_MEMORY(err);
    raw->reader = table_raw_reader(table);
    raw->table = table;
    return COMM_ALONE(group_create(&raw->group, table, err) &&
                      raw->reader->open(&raw->source, warehouse, table, day, err));
}

static uint16_t zeros[GROUP_ROWS], ones[GROUP_ROWS];

static void fill_ones(void) {
    for (size_t row = 0; row < GROUP_ROWS; row++) ones[row] = 1;
}

bool scan_open(Scan *scan, const Warehouse *warehouse, const Schema *table, const Entry *entry,
               Error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_ones);
    *scan = (Scan){0};
    if (entry->day != DAY_NONE) memcpy(scan->dt, day_text(entry->day).text, sizeof(DayText));
    scan->constant_values[ALL_DT] = text_value(str_of(scan->dt));
    scan->constants[ALL_NULL] =
        (ColumnData){TYPE_TEXT, zeros, scan->constant_values, .entry_count = 1};
    scan->constants[ALL_DT] =
        (ColumnData){TYPE_TEXT, ones, scan->constant_values, .entry_count = 2};
    return table_is_raw(table) && entry_exists(entry)
               ? open_raw(scan, warehouse, table, entry->day, err)
               : table_reader_open(&scan->reader, warehouse, entry, err);
}

static bool fill_raw_group(RawScan *raw, Error *err) {
    /* Only an encoded column can start afresh. */
    for (size_t c = 0; c < raw->table->column_count; c++) {
        RawColumn *column = &raw->columns[c];
        if (raw->group.rows && !column->encoded && raw->table->columns[c].type == TYPE_MAP)
            group_encode(&raw->group, c, column->streams);
        for (size_t s = 0; s < STREAM_COUNT; s++) column->streams[s].len = 0;
        column->encoded = column->decoded = false;
    }
    if (raw->group.rows) group_restart(&raw->group);
    for (const Value *row; !raw->ended;) {
        if (!raw->reader->next(raw->source, &row, err)) return false;
        raw->ended = !row;
        for (size_t c = 0; row && c < raw->table->column_count; c++)
            group_set(&raw->group, c, &row[c]);
        if (row && group_end_row(&raw->group)) break;
    }
    return memory_check(err);
}

bool scan_next(Scan *scan, Error *err) {
    if (!scan->raw) {
        bool ok = table_reader_next(&scan->reader, err);
        scan->rows = scan->reader.rows;
        scan->first_row = scan->reader.first_row;
        return ok;
    }
    const bool ok = COMM_ALONE(fill_raw_group(scan->raw, err));
    scan->first_row += scan->rows;
    scan->rows = ok ? scan->raw->group.rows : 0;
    return ok;
}

static void raw_streams(RawScan *raw, size_t index, Str streams[STREAM_COUNT]) {
    RawColumn *column = &raw->columns[index];
    if (!column->encoded) group_encode(&raw->group, index, column->streams);
    column->encoded = true;
    for (size_t s = 0; s < STREAM_COUNT; s++) streams[s] = buf_str(&column->streams[s]);
}

static bool raw_column(RawScan *raw, size_t index, const ColumnData **data, Error *err) {
    RawColumn *column = &raw->columns[index];
    *data = &column->data;
    if (column->decoded) return true;
    Str streams[STREAM_COUNT];
    raw_streams(raw, index, streams);
    column->decoded = true;
    return column_decode(&column->data, raw->table->columns[index].type, raw->group.rows,
                         streams) ||
           FAIL_MEMORY(err);
}

static bool person_column(Scan *scan, const ColumnData **data, Error *err) {
    const ColumnData *guids;
    if (!table_reader_column(&scan->reader, DETAIL_GUID, &guids, err)) return false;
    ColumnData *people = &scan->people;
    Value *values = buf_zeroed(&people->memory[0], guids->entry_count, sizeof *values);
    if (!values) return FAIL_MEMORY(err);
    for (size_t entry = 1; entry < guids->entry_count; entry++)
        values[entry] = integer_value(person_of(scan->persons, guids->values[entry].integer));
    people->type = TYPE_INTEGER;
    people->entries = guids->entries;
    people->values = values;
    people->entry_count = guids->entry_count;
    *data = people;
    return true;
}

static bool row_column(Scan *scan, const ColumnData **data, Error *err) {
    ColumnData *numbers = &scan->row_numbers;
    uint16_t *entries = buf_resize(&numbers->memory[0], scan->rows, sizeof *entries);
    Value *values = buf_resize(&numbers->memory[1], scan->rows + 1, sizeof *values);
    if (!entries || !values) return FAIL_MEMORY(err);
    values[0] = (Value){0};
    for (size_t row = 0; row < scan->rows; row++) {
        entries[row] = (uint16_t)(row + 1);
        values[row + 1] = integer_value((int64_t)(scan->first_row + row));
    }
    numbers->type = TYPE_INTEGER;
    numbers->entries = entries;
    numbers->values = values;
    numbers->entry_count = scan->rows + 1;
    *data = numbers;
    return true;
}

bool scan_column(Scan *scan, const char *name, const ColumnData **data, Error *err) {
    if (scan->persons && strcmp(name, PERSON_COLUMN) == 0) return person_column(scan, data, err);
    if (strcmp(name, ROW_COLUMN) == 0) return row_column(scan, data, err);
    const int index =
        schema_find(scan->raw ? scan->raw->table : &scan->reader.partition.schema, name);
    *data = &scan->constants[*scan->dt && strcmp(name, "dt") == 0 ? ALL_DT : ALL_NULL];
    if (index == NO_COLUMN) return true;
    return scan->raw ? raw_column(scan->raw, (size_t)index, data, err)
                     : table_reader_column(&scan->reader, (size_t)index, data, err);
}

bool scan_key(Scan *scan, const char *name, Str key, ColumnData *room, const ColumnData **data,
              Error *err) {
    const Schema *stored = scan->raw ? scan->raw->table : &scan->reader.partition.schema;
    const int index = schema_find(stored, name);
    *data = &scan->constants[ALL_NULL];
    if (index == NO_COLUMN || stored->columns[index].type != TYPE_MAP) return true;
    *data = room;
    if (!scan->raw) return table_reader_key(&scan->reader, (size_t)index, key, room, err);
    Str streams[STREAM_COUNT];
    raw_streams(scan->raw, (size_t)index, streams);
    return column_decode_key(room, key, scan->rows, streams) || FAIL_MEMORY(err);
}

void scan_close(Scan *scan) {
    RawScan *raw = scan->raw;
    for (size_t c = 0; raw && c < raw->table->column_count; c++) {
        for (size_t s = 0; s < STREAM_COUNT; s++) buf_free(&raw->columns[c].streams[s]);
        column_data_free(&raw->columns[c].data);
    }
    if (raw) raw->reader->close(raw->source);
    if (raw) group_free(&raw->group);
    free(raw);
    column_data_free(&scan->people);
    column_data_free(&scan->row_numbers);
    table_reader_close(&scan->reader);
    *scan = (Scan){0};
}
