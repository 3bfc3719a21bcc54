#include "sql/row_stream.h"

#include "base/console.h"
#include "comm/comm.h"
#include "rows/quoting.h"
#include "table/map_key.h"

#include <stdlib.h>

enum { ROW_ID_BITS = 40, WORK_OF_OPENING = 5000 };

typedef struct StreamColumn {
    const ColumnData *data; /* NULL until it is loaded */
    ColumnData of_key;
    bool has_other_type; /* on this day than in the table */
} StreamColumn;

bool row_stream_open(RowStream *stream, ReadPlan *plan, size_t first_entry, size_t end_entry,
                     Error *err) {
    *stream = (RowStream){.plan = plan, .next_entry = first_entry, .end_entry = end_entry};
    stream->columns = memory_new((size_t)table_width(plan->table), sizeof *stream->columns);
    return memory_check(err);
}

static bool pass_expired(Sql *sql, const Entry *entry, Error *err) {
    if (sql->request.is_job) return entry_refuse_expired(entry, err);
    if (!sql->warned_of_expiry)
        console_warn("%s has expired, so its rows are left out", entry_name(entry).text);
    return sql->warned_of_expiry = true;
}

bool row_stream_next_group(RowStream *stream, Error *err) {
    const SqlTable *table = stream->plan->table;
    for (int c = 0; c < table_width(table); c++) stream->columns[c].data = NULL;
    stream->row_count = 0;
    if (!comm_keep_going(err) || (stream->scan.rows && !scan_next(&stream->scan, err)))
        return false;
    while (!stream->scan.rows && stream->next_entry < stream->end_entry) {
        stream->first_id = (int64_t)stream->next_entry << ROW_ID_BITS;
        const Entry *entry = &BUF_ITEMS(&table->entries, Entry)[stream->next_entry++];
        if (entry->marks & MARK_EXPIRED) {
            if (!pass_expired(table->sql, entry, err)) return false;
            continue;
        }
        stream->work += WORK_OF_OPENING;
        scan_close(&stream->scan);
        if (!scan_open(&stream->scan, table->sql->request.warehouse, table->schema, entry, err) ||
            !scan_next(&stream->scan, err))
            return false;
    }
    return true;
}

bool row_stream_load_column(RowStream *stream, int index, Error *err) {
    StreamColumn *column = &stream->columns[index];
    if (LIKELY(column->data)) return true;
    const SqlColumn *declared = table_column(stream->plan->table, index);
    if (!scan_column(&stream->scan, declared->stored, &column->data, err)) return false;
    column->has_other_type = !declared->key.ptr && column->data->type != declared->type;
    if (!declared->key.ptr) return true;
    if (!map_pick_key(column->data, stream->scan.rows, declared->key, &column->of_key))
        return FAIL_MEMORY(err);
    column->data = &column->of_key;
    return true;
}

SqlValue row_stream_value(RowStream *stream, int column, size_t row) {
    const ColumnData *data = stream->columns[column].data;
    const Value *value = column_value(data, row);
    if (UNLIKELY(data->type == TYPE_MAP) && value->present)
        return (SqlValue){SQL_TEXT, .text = quote_map(data, row, &stream->text)};
    if (LIKELY(!stream->columns[column].has_other_type))
        return sql_value_of(value, data->type, stream->room);
    const SqlValue stored = sql_value_of(value, data->type, stream->room);
    return sql_value_for_column(&stored, table_column(stream->plan->table, column)->type,
                                stream->room);
}

bool row_stream_repeats(const RowStream *stream, size_t row) {
    const Buf *used = &stream->plan->columns;
    for (size_t i = 0; i < BUF_COUNT(used, int); i++) {
        const ColumnData *data = stream->columns[BUF_ITEMS(used, int)[i]].data;
        if (data->entries[row] != data->entries[row - 1] || data->type == TYPE_MAP) return false;
    }
    return true;
}

static Filter *filter_at(RowStream *stream, size_t index) {
    const size_t own = BUF_COUNT(&stream->filters, Filter);
    if (index < own) return &BUF_ITEMS(&stream->filters, Filter)[index];
    const Buf *fixed = &stream->plan->filters;
    return index - own < BUF_COUNT(fixed, Filter) ? &BUF_ITEMS(fixed, Filter)[index - own] : NULL;
}

/* Narrows the rows from `*from` up to `*to` by the group's statistics and buckets. */
static void narrow_unread(RowStream *stream, const Filter *filter, size_t *from, size_t *to) {
    const TableReader *reader = &stream->scan.reader;
    const Schema *stored = &reader->partition.schema;
    const SqlColumn *declared = table_column(stream->plan->table, filter->condition.column);
    const int column = schema_find(stored, declared->name);
    if (filter->passes_all || column == NO_COLUMN || stored->columns[column].type != declared->type)
        return;
    if (!filter_passes_range(filter, declared->type, table_reader_range(reader, (size_t)column)))
        *to = 0;
    if (column != stored->key || !filter_buckets(filter, declared->type, &stream->buckets)) return;
    size_t least = reader->rows, end = 0;
    for (size_t i = 0; i < BUF_COUNT(&stream->buckets, unsigned); i++) {
        const unsigned bucket = BUF_ITEMS(&stream->buckets, unsigned)[i];
        const size_t first = table_reader_rows_before(reader, bucket),
                     past = table_reader_rows_before(reader, bucket + 1);
        if (first == past) continue;
        least = min_size(least, first);
        end = max_size(end, past);
    }
    *from = max_size(*from, least);
    *to = min_size(*to, end);
}

/* Each distinct value is tested at most once. */
static bool apply_filter(RowStream *stream, Filter *filter, Error *err) {
    enum { UNTESTED, FAILS, PASSES };
    if (!row_stream_load_column(stream, filter->condition.column, err)) return false;
    const ColumnData *data = stream->columns[filter->condition.column].data;
    unsigned char *verdicts = buf_zeroed(&stream->verdicts, data->entry_count, 1);
    if (!verdicts) return FAIL_MEMORY(err);
    uint16_t *rows = BUF_ITEMS(&stream->selected, uint16_t);
    size_t kept = 0;
    for (size_t i = 0; i < stream->row_count; i++) {
        unsigned char *verdict = &verdicts[data->entries[rows[i]]];
        if (*verdict == UNTESTED) {
            const SqlValue value = row_stream_value(stream, filter->condition.column, rows[i]);
            *verdict = filter_passes(filter, &value) ? PASSES : FAILS;
        }
        rows[kept] = rows[i];
        kept += *verdict == PASSES;
    }
    stream->row_count = kept;
    return true;
}

bool row_stream_select(RowStream *stream, size_t from, size_t to, Error *err) {
    Filter *filter;
    stream->row_count = 0;
    for (size_t i = 0; from < to && (filter = filter_at(stream, i)); i++)
        narrow_unread(stream, filter, &from, &to);
    if (from >= to) return true;
    uint16_t *rows = buf_resize(&stream->selected, to - from, sizeof *rows);
    if (!rows) return FAIL_MEMORY(err);
    for (size_t row = from; row < to; row++) rows[row - from] = (uint16_t)row;
    stream->rows = rows;
    stream->row_count = to - from;
    stream->work += stream->scan.rows;
    for (size_t i = 0; stream->row_count && (filter = filter_at(stream, i)); i++)
        if (!filter->passes_all && !apply_filter(stream, filter, err)) return false;
    return true;
}

bool row_stream_next_rows(RowStream *stream, Error *err) {
    do {
        if (!row_stream_next_group(stream, err) ||
            !row_stream_select(stream, 0, stream->scan.rows, err))
            return false;
    } while (stream->scan.rows && !stream->row_count);
    return true;
}

void row_stream_close(RowStream *stream) {
    for (int c = 0; stream->columns && c < table_width(stream->plan->table); c++)
        column_data_free(&stream->columns[c].of_key);
    free(stream->columns);
    scan_close(&stream->scan);
    filters_free(&stream->filters);
    Buf *buffers[] = {&stream->selected, &stream->verdicts, &stream->buckets, &stream->text};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    *stream = (RowStream){0};
}
