#include "sql/held.h"

#include "base/number.h"
#include "sql/slices.h"

#include <stdio.h>
#include <stdlib.h>

static void note_read(const SqlTable *table, Days days) {
    const Schema *parts[MOST_PARTS];
    Buf *reads = table->sql->request.reads;
    for (size_t i = 0, count = catalog_parts(table->schema, parts); reads && i < count; i++) {
        TableRead read = {.first = days.first, .last = days.last};
        snprintf(read.table, sizeof read.table, "%s", parts[i]->name);
        if (days.first <= days.last) buf_append(reads, &read, sizeof read);
    }
}

Holding *holding_for(ReadPlan *plan, Days days) {
    if (days.first > days.last) days = (Days){1, 0};
    const size_t count = BUF_COUNT(&plan->holdings, Holding *);
    Holding *last = count ? BUF_ITEMS(&plan->holdings, Holding *)[count - 1] : NULL;
    if (last && last->days.first == days.first && last->days.last == days.last) return last;
    const uint32_t known = dict_find(&plan->ranges, BYTES_OF(days));
    if (known != DICT_NONE) return BUF_ITEMS(&plan->holdings, Holding *)[known];

    const SqlTable *table = plan->table;
    Holding *holding = ARENA_NEW(&table->sql->arena, Holding, 1);
    if (!holding || !buf_reserve(&plan->holdings, sizeof(Holding *)) ||
        dict_add(&plan->ranges, BYTES_OF(days)) == DICT_NONE)
        return NULL;
    *holding =
        (Holding){plan, days, table_position(table, days.first),
                  table_position(table, days.last + 1), .total_rows = table_rows(table, days)};
    BUF_PUSH(&plan->holdings, Holding *, holding);
    note_read(table, days);
    return holding;
}

static bool count_memory(Holding *holding, size_t more, Error *err) {
    Sql *sql = holding->plan->table->sql;
    const size_t limit = sql->request.warehouse->budget.memory / 3;
    holding->memory += more;
    sql->held_bytes += more;
    if (sql->held_bytes <= limit && holding_rows(holding) < NO_ROW) return memory_check(err);
    sql->outgrew_memory = holding->is_too_large = true;
    return FAIL(err,
                sql->request.is_job
                    ? "Raise --memory, or split the job by the key of its join."
                    : "Raise --memory, or name fewer of that table's days or columns.",
                "joining %s needs more than %s, which is a third of --memory",
                holding->plan->table->schema->name, size_text(limit).text);
}

bool held_columns_load(RowStream *stream, Error *err) {
    const Buf *columns = &stream->plan->columns;
    for (size_t i = 0; stream->row_count && i < BUF_COUNT(columns, int); i++)
        if (!row_stream_load_column(stream, BUF_ITEMS(columns, int)[i], err)) return false;
    return true;
}

void held_row_pack(RowStream *stream, size_t *next, Buf *out) {
    const size_t row = stream->rows[(*next)++];
    HeldRow head = {row_stream_id(stream, row), 0};
    for (; *next < stream->row_count && stream->rows[*next] == row + head.repeats + 1 &&
           row_stream_repeats(stream, stream->rows[*next]);
         ++*next)
        head.repeats++;
    buf_append(out, &head, sizeof head);
    const Buf *columns = &stream->plan->columns;
    for (size_t i = 0; i < BUF_COUNT(columns, int); i++) {
        const SqlValue value = row_stream_value(stream, BUF_ITEMS(columns, int)[i], row);
        sql_value_pack(out, &value);
    }
}

bool holding_add_selected(Holding *holding, RowStream *stream, Error *err) {
    if (!held_columns_load(stream, err)) return false;
    const size_t before = holding->bytes.len + holding->starts.len;
    for (size_t next = 0; next < stream->row_count;) {
        BUF_PUSH(&holding->starts, size_t, holding->bytes.len);
        held_row_pack(stream, &next, &holding->bytes);
    }
    return count_memory(holding, holding->bytes.len + holding->starts.len - before, err);
}

bool holding_add_row(Holding *holding, Str row, Error *err) {
    BUF_PUSH(&holding->starts, size_t, holding->bytes.len);
    buf_append_str(&holding->bytes, row);
    return count_memory(holding, row.len + sizeof(size_t), err);
}

bool holding_fill(Holding *holding, Error *err) {
    RowStream stream;
    bool ok =
        row_stream_open(&stream, holding->plan, holding->first_entry, holding->end_entry, err);
    do ok = ok && row_stream_next_rows(&stream, err) && holding_add_selected(holding, &stream, err);
    while (ok && stream.row_count);
    row_stream_close(&stream);
    if (!ok) holding_clear(holding);
    return holding->is_held = ok;
}

static bool fill_index(Holding *holding, HeldIndex *index, Error *err) {
    const size_t rows = holding_rows(holding);
    Buf key = {0};
    SqlValue *values = memory_new((size_t)table_width(holding->plan->table), sizeof *values);
    uint32_t *next = buf_resize(&index->next, rows, sizeof *next);
    uint32_t *first = buf_resize(&index->first, rows, sizeof *first);
    /* Backwards, so that each key's rows come in their own order. */
    for (size_t row = values && next && first ? rows : 0; row--;) {
        held_row_unpack(holding->plan, holding_row(holding, row), values);
        key.len = 0;
        for (size_t i = 0; i < BUF_COUNT(&index->parts, KeyPart); i++) {
            const KeyPart *part = &BUF_ITEMS(&index->parts, KeyPart)[i];
            sql_value_key(&key, &values[part->column], part->as_number);
        }
        const uint32_t known = index->keys.count, number = dict_add(&index->keys, buf_str(&key));
        if (number == DICT_NONE) break;
        next[row] = number == known ? NO_ROW : first[number];
        first[number] = (uint32_t)row;
    }
    free(values);
    buf_free(&key);
    return count_memory(holding, dict_memory(&index->keys) + 2 * index->next.len, err);
}

bool holding_index(Holding *holding, Str parts, const HeldIndex **out, Error *err) {
    for (size_t i = 0; i < BUF_COUNT(&holding->indexes, HeldIndex *); i++) {
        *out = BUF_ITEMS(&holding->indexes, HeldIndex *)[i];
        if (str_equal(buf_str(&(*out)->parts), parts)) return true;
    }
    HeldIndex *index =
        buf_reserve(&holding->indexes, sizeof(HeldIndex *)) ? memory_new(1, sizeof *index) : NULL;
    if (!index) return FAIL_MEMORY(err);
    BUF_PUSH(&holding->indexes, HeldIndex *, index);
    buf_append_str(&index->parts, parts);
    *out = index;
    return memory_check(err) && fill_index(holding, index, err);
}

void holding_clear(Holding *holding) {
    for (size_t i = 0; i < BUF_COUNT(&holding->indexes, HeldIndex *); i++) {
        HeldIndex *index = BUF_ITEMS(&holding->indexes, HeldIndex *)[i];
        buf_free(&index->parts);
        dict_free(&index->keys);
        buf_free(&index->first);
        buf_free(&index->next);
        free(index);
    }
    /* The next slice will need about as much. */
    if (!holding->source) buf_free(&holding->bytes), buf_free(&holding->starts);
    holding->indexes.len = holding->bytes.len = holding->starts.len = 0;
    holding->plan->table->sql->held_bytes -= holding->memory;
    holding->memory = 0;
    holding->is_held = false;
}

void holding_free(Holding *holding) {
    slice_source_free(holding->source);
    holding->source = NULL;
    holding_clear(holding);
    buf_free(&holding->indexes);
}
