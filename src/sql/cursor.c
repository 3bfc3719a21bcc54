/* A table is streamed from its files until that has cost as much as reading all of it. From then on
 * its rows are held, and found by hash. So a lone lookup reads one bucket, and a join is linear. */
#include "sql/held.h"
#include "sql/slices.h"

#include <stdlib.h>

/* Up to so many groups come in order even unasked, as SQLite's own would. */
enum { GROUPS_WORTH_SORTING = 1 << 14 };

typedef struct {
    sqlite3_vtab_cursor base;
    Sql *sql;
    Holding *holding;
    bool is_streaming, at_end;

    RowStream stream;
    size_t position; /* among its selected rows */

    const HeldIndex *index; /* with one, the rows of `keys` are read; without, all */
    Buf keys;               /* uint32_t */
    size_t next_key;
    uint32_t row;
    unsigned repeat;
    Buf parts, probe;
    SqlValue values[]; /* of the held row */
} Cursor;

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    const SqlTable *table = (const SqlTable *)base;
    Cursor *cursor = memory_new(1, sizeof *cursor + (size_t)table_width(table) * sizeof(SqlValue));
    if (!cursor) return SQLITE_NOMEM;
    cursor->sql = table->sql;
    *out = &cursor->base;
    return SQLITE_OK;
}

static void stop_streaming(Cursor *cursor) {
    if (!cursor->is_streaming) return;
    cursor->holding->work += cursor->stream.work;
    cursor->is_streaming = false;
    row_stream_close(&cursor->stream);
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    Cursor *cursor = (Cursor *)base;
    stop_streaming(cursor);
    buf_free(&cursor->keys);
    buf_free(&cursor->parts);
    buf_free(&cursor->probe);
    free(cursor);
    return SQLITE_OK;
}

static void stand_on(Cursor *cursor, uint32_t row) {
    const Holding *holding = cursor->holding;
    if (row == NO_ROW && cursor->index && cursor->next_key < BUF_COUNT(&cursor->keys, uint32_t))
        row = BUF_ITEMS(&cursor->index->first,
                        uint32_t)[BUF_ITEMS(&cursor->keys, uint32_t)[cursor->next_key++]];
    cursor->row = row;
    cursor->repeat = 0;
    cursor->at_end = row >= holding_rows(holding);
    if (!cursor->at_end) held_row_unpack(holding->plan, holding_row(holding, row), cursor->values);
}

static bool stream_on(Cursor *cursor, Error *err) {
    cursor->position = 0;
    const bool ok = row_stream_next_rows(&cursor->stream, err);
    cursor->at_end = !cursor->stream.row_count;
    cursor->sql->whole_rows += cursor->stream.row_count;
    return ok;
}

static bool start_stream(Cursor *cursor, sqlite3_value **arguments, Error *err) {
    Holding *holding = cursor->holding;
    ReadPlan *plan = holding->plan;
    cursor->is_streaming = true;
    if (!row_stream_open(&cursor->stream, plan, holding->first_entry, holding->end_entry, err))
        return false;
    for (size_t i = 0; i < BUF_COUNT(&plan->arguments, Condition); i++) {
        const Condition condition = BUF_ITEMS(&plan->arguments, Condition)[i];
        if (condition.column == plan->table->dt ||
            !buf_reserve(&cursor->stream.filters, sizeof(Filter)))
            continue;
        const Filter filter = filter_make(plan->table, condition, arguments[i]);
        buf_append(&cursor->stream.filters, &filter, sizeof filter);
    }
    return memory_check(err) && stream_on(cursor, err);
}

static int in_plan_order(const void *left, const void *right, void *context) {
    const Cursor *cursor = context;
    const Buf *order = &cursor->holding->plan->order;
    const char *a = dict_get(&cursor->index->keys, *(const uint32_t *)left).ptr;
    const char *b = dict_get(&cursor->index->keys, *(const uint32_t *)right).ptr;
    for (size_t i = 0; i < BUF_COUNT(order, OrderTerm); i++) {
        const SqlValue first = sql_value_unpack(&a), second = sql_value_unpack(&b);
        const int sign = sql_value_compare(&first, &second);
        if (sign) return BUF_ITEMS(order, OrderTerm)[i].descending ? -sign : sign;
    }
    return 0;
}

static bool choose_groups(Cursor *cursor, Error *err) {
    const ReadPlan *plan = cursor->holding->plan;
    for (size_t i = 0; i < BUF_COUNT(&plan->order, OrderTerm); i++)
        BUF_PUSH(&cursor->parts, KeyPart, BUF_ITEMS(&plan->order, OrderTerm)[i].column, false);
    if (!holding_index(cursor->holding, buf_str(&cursor->parts), &cursor->index, err)) return false;
    const uint32_t count = cursor->index->keys.count;
    uint32_t *keys = buf_resize(&cursor->keys, count, sizeof *keys);
    if (!keys) return FAIL_MEMORY(err);
    for (uint32_t i = 0; i < count; i++) keys[i] = count - 1 - i;
    if (plan->sorted || (count <= GROUPS_WORTH_SORTING && !cursor->sql->slices))
        qsort_r(keys, count, sizeof *keys, in_plan_order, cursor);
    return true;
}

static void choose_key(Cursor *cursor, Str key) {
    const uint32_t number = dict_find(&cursor->index->keys, key);
    if (number != DICT_NONE) BUF_PUSH(&cursor->keys, uint32_t, number);
}

static bool choose_listed(Cursor *cursor, Condition condition, sqlite3_value *list, Error *err) {
    Filter filter = filter_make(cursor->holding->plan->table, condition, list);
    const KeyPart part = {condition.column, filter.as_number};
    const bool ok =
        filter.passes_all || holding_index(cursor->holding, BYTES_OF(part), &cursor->index, err);
    for (uint32_t i = 0; ok && cursor->index && i < filter.keys.count; i++)
        choose_key(cursor, dict_get(&filter.keys, i));
    filter_free(&filter);
    return ok;
}

/* By all of the equalities if there are any, or else by a list. */
static bool choose_matches(Cursor *cursor, sqlite3_value **arguments, Error *err) {
    const ReadPlan *plan = cursor->holding->plan;
    const Condition *conditions = BUF_ITEMS(&plan->arguments, Condition), *listed = NULL;
    cursor->probe.len = 0;
    for (size_t i = 0; i < BUF_COUNT(&plan->arguments, Condition); i++) {
        const SqlColumn *column = table_column(plan->table, conditions[i].column);
        SqlValue value;
        if (conditions[i].is_list) listed = &conditions[i];
        if (conditions[i].is_list || conditions[i].column == plan->table->dt ||
            !op_is_equality(conditions[i].op) || !comparand(column, arguments[i], &value))
            continue;
        if (value.kind == SQL_NULL && conditions[i].op == SQLITE_INDEX_CONSTRAINT_EQ)
            return cursor->at_end = true;
        const bool as_number = value.kind == SQL_INTEGER && !sql_type_is_number(column->type);
        BUF_PUSH(&cursor->parts, KeyPart, conditions[i].column, as_number);
        sql_value_key(&cursor->probe, &value, as_number);
    }
    if (!cursor->parts.len)
        return !listed || choose_listed(cursor, *listed, arguments[listed - conditions], err);
    if (!holding_index(cursor->holding, buf_str(&cursor->parts), &cursor->index, err)) return false;
    choose_key(cursor, buf_str(&cursor->probe));
    return true;
}

static bool looks_up(const ReadPlan *plan) {
    for (size_t i = 0; i < BUF_COUNT(&plan->arguments, Condition); i++) {
        const Condition *condition = &BUF_ITEMS(&plan->arguments, Condition)[i];
        if (condition->column != plan->table->dt && op_is_equality(condition->op)) return true;
    }
    return false;
}

static bool hold_if_worthwhile(Holding *holding, Error *err) {
    const ReadPlan *plan = holding->plan;
    if (holding->is_held) return true;
    if (plan->table->split != NO_COLUMN) return slice_load(holding, err);
    if (!plan->order.len && (holding->work < holding->total_rows || holding->is_too_large))
        return true;
    /* Rows that are only read again and again can still be streamed. */
    return holding_fill(holding, err) ||
           (holding->is_too_large && !plan->order.len && !looks_up(plan));
}

static bool start_reading(Cursor *cursor, ReadPlan *plan, sqlite3_value **arguments, Error *err) {
    Days days = plan->days;
    for (size_t i = 0; i < BUF_COUNT(&plan->arguments, Condition); i++) {
        const Condition *condition = &BUF_ITEMS(&plan->arguments, Condition)[i];
        if (condition->column == plan->table->dt && !condition->is_fixed &&
            !days_narrow(&days, condition->op, arguments[i], err))
            return false;
    }
    stop_streaming(cursor);
    Holding *holding = cursor->holding = holding_for(plan, days);
    if (!holding) return FAIL_MEMORY(err);
    if (!hold_if_worthwhile(holding, err)) return false;
    if (!holding->is_held) return start_stream(cursor, arguments, err);
    cursor->index = NULL;
    cursor->at_end = false;
    cursor->keys.len = cursor->parts.len = cursor->next_key = 0;
    if (!(plan->order.len ? choose_groups(cursor, err) : choose_matches(cursor, arguments, err)))
        return false;
    if (cursor->at_end) return true;
    if (plan->table->split == NO_COLUMN && !cursor->probe.len)
        cursor->sql->whole_rows += holding_rows(holding);
    stand_on(cursor, cursor->index ? NO_ROW : 0);
    return true;
}

/* Setting up an Error would cost more than the rest of a lookup. */
static int outcome(Cursor *cursor, bool ok) {
    if (ok) *cursor->sql->failure.message = '\0';
    return ok ? SQLITE_OK : SQLITE_ERROR;
}

static int start(sqlite3_vtab_cursor *base, int number, const char *unused, int count,
                 sqlite3_value **arguments) {
    (void)unused, (void)count;
    Cursor *cursor = (Cursor *)base;
    ReadPlan *plan = BUF_ITEMS(&cursor->sql->plans, ReadPlan *)[number];
    return outcome(cursor, start_reading(cursor, plan, arguments, &cursor->sql->failure));
}

static int advance(sqlite3_vtab_cursor *base) {
    Cursor *cursor = (Cursor *)base;
    if (cursor->is_streaming)
        return ++cursor->position < cursor->stream.row_count
                   ? SQLITE_OK
                   : outcome(cursor, stream_on(cursor, &cursor->sql->failure));
    if (cursor->repeat++ == holding_row(cursor->holding, cursor->row)->repeats)
        stand_on(cursor, cursor->index ? BUF_ITEMS(&cursor->index->next, uint32_t)[cursor->row]
                                       : cursor->row + 1);
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base) { return ((const Cursor *)base)->at_end; }

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column) {
    Cursor *cursor = (Cursor *)base;
    if (!cursor->is_streaming) {
        /* Held rows outlast the statement's run. */
        value_give(result, &cursor->values[column], SQLITE_STATIC);
        return SQLITE_OK;
    }
    if (!row_stream_load_column(&cursor->stream, column, &cursor->sql->failure))
        return SQLITE_ERROR;
    const SqlValue value =
        row_stream_value(&cursor->stream, column, cursor->stream.rows[cursor->position]);
    value_give(result, &value, COPY_IT);
    return SQLITE_OK;
}

static int give_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *id) {
    const Cursor *cursor = (const Cursor *)base;
    *id = cursor->is_streaming
              ? row_stream_id(&cursor->stream, cursor->stream.rows[cursor->position])
              : holding_row(cursor->holding, cursor->row)->id + cursor->repeat;
    return SQLITE_OK;
}

void cursor_add_methods(sqlite3_module *module) {
    module->xOpen = open_cursor;
    module->xClose = close_cursor;
    module->xFilter = start;
    module->xNext = advance;
    module->xEof = is_at_end;
    module->xColumn = give_column;
    module->xRowid = give_row_id;
}
