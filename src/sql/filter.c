#include "sql/filter.h"

#include "table/bucket.h"

bool op_is_known(unsigned char op) {
    switch (op) {
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_ISNULL:
    case SQLITE_INDEX_CONSTRAINT_ISNOTNULL: return true;
    default: return op_is_equality(op);
    }
}

bool comparand(const SqlColumn *column, sqlite3_value *given, SqlValue *value) {
    *value = value_from_sqlite(given);
    if (!sql_type_is_number(column->type)) return value->kind != SQL_REAL;
    if (value->kind != SQL_TEXT) return true;
    sqlite3_value *copy = sqlite3_value_dup(given);
    if (copy && sqlite3_value_numeric_type(copy) != SQLITE_TEXT) *value = value_from_sqlite(copy);
    sqlite3_value_free(copy);
    return copy;
}

static void add_value(Filter *filter, const SqlColumn *column, sqlite3_value *given) {
    SqlValue value;
    filter->passes_all |= !comparand(column, given, &value);
    filter->as_number |= value.kind == SQL_INTEGER && !sql_type_is_number(column->type);
    if (value.kind != SQL_NULL || filter->condition.op == SQLITE_INDEX_CONSTRAINT_IS)
        sql_value_pack(&filter->values, &value);
}

Filter filter_make(const SqlTable *table, Condition condition, sqlite3_value *given) {
    Filter filter = {.condition = condition};
    const SqlColumn *column = table_column(table, condition.column);
    if (condition.is_list) {
        sqlite3_value *item;
        int status = sqlite3_vtab_in_first(given, &item);
        for (; status == SQLITE_OK && item; status = sqlite3_vtab_in_next(given, &item))
            add_value(&filter, column, item);
        filter.passes_all |= status != SQLITE_OK && status != SQLITE_DONE;
    } else if (given) {
        add_value(&filter, column, given);
    }
    filter.passes_all |= filter.as_number && !op_is_equality(condition.op);
    const Str values = buf_str(&filter.values);
    for (const char *at = values.ptr;
         op_is_equality(condition.op) && at < values.ptr + values.len;) {
        const SqlValue value = sql_value_unpack(&at);
        filter.key.len = 0;
        sql_value_key(&filter.key, &value, filter.as_number);
        dict_add(&filter.keys, buf_str(&filter.key));
    }
    return filter;
}

/* Whether some value from `low` to `high` stands so to the filter's value. Each is -1, 0 or 1. */
static bool op_can_hold(unsigned char op, int low, int high) {
    switch (op) {
    case SQLITE_INDEX_CONSTRAINT_GT: return high > 0;
    case SQLITE_INDEX_CONSTRAINT_GE: return high >= 0;
    case SQLITE_INDEX_CONSTRAINT_LT: return low < 0;
    case SQLITE_INDEX_CONSTRAINT_LE: return low <= 0;
    default: return low <= 0 && high >= 0;
    }
}

bool filter_passes(Filter *filter, const SqlValue *value) {
    const unsigned char op = filter->condition.op;
    if (op == SQLITE_INDEX_CONSTRAINT_ISNULL) return value->kind == SQL_NULL;
    if (value->kind == SQL_NULL && op != SQLITE_INDEX_CONSTRAINT_IS) return false;
    if (op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL) return true;
    if (op_is_equality(op)) {
        filter->key.len = 0;
        sql_value_key(&filter->key, value, filter->as_number);
        return dict_find(&filter->keys, buf_str(&filter->key)) != DICT_NONE;
    }
    if (!filter->values.len) return false;
    const char *at = filter->values.data;
    const SqlValue bound = sql_value_unpack(&at);
    const int order = sql_value_compare(value, &bound);
    return op_can_hold(op, order, order);
}

/* The mark that the value would have in a column of that type. */
static bool mark_of(const SqlValue *value, ColumnType type, uint64_t *mark) {
    Value stored = {0};
    if (type == TYPE_TEXT && value->kind == SQL_TEXT) return *mark = text_mark(value->text), true;
    if (type == TYPE_DOUBLE && sql_is_number(value->kind)) {
        stored.real = value->kind == SQL_REAL ? value->real : (double)value->integer;
        return *mark = double_mark((uint64_t)stored.integer), true;
    }
    if (sql_type_is_number(type)) {
        stored.present = value->kind == SQL_INTEGER;
        stored.integer = value->integer;
    } else if (value->kind == SQL_TEXT && type_is_integer(type) &&
               parse_value(value->text, type, &stored)) {
        /* Only the usual spelling, or the start of it, sorts as the value does. */
        char room[VALUE_TEXT_ROOM];
        stored.present = str_starts_with(sql_value_of(&stored, type, room).text, value->text);
    }
    *mark = integer_mark((uint64_t)stored.integer);
    return stored.present;
}

bool filter_passes_range(const Filter *filter, ColumnType type, ColumnRange range) {
    const unsigned char op = filter->condition.op;
    if (op == SQLITE_INDEX_CONSTRAINT_ISNULL || op == SQLITE_INDEX_CONSTRAINT_IS) return true;
    if (range.least > range.greatest) return false;
    if (op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL || filter->as_number) return true;
    const Str values = buf_str(&filter->values);
    for (const char *at = values.ptr; at < values.ptr + values.len;) {
        const SqlValue value = sql_value_unpack(&at);
        uint64_t mark;
        /* Equal marks leave the order open. */
        if (!mark_of(&value, type, &mark) ||
            op_can_hold(op, range.least > mark ? 1 : -1, range.greatest < mark ? -1 : 1))
            return true;
    }
    return false;
}

bool filter_buckets(const Filter *filter, ColumnType type, Buf *buckets) {
    enum { MOST_WORTH_SEEKING = 256 };
    if (filter->condition.op != SQLITE_INDEX_CONSTRAINT_EQ || filter->as_number ||
        filter->keys.count > MOST_WORTH_SEEKING)
        return false;
    const Str values = buf_str(&filter->values);
    buckets->len = 0;
    for (const char *at = values.ptr; at < values.ptr + values.len;) {
        const SqlValue value = sql_value_unpack(&at);
        if (!(type == TYPE_TEXT && value.kind == SQL_TEXT) &&
            !(type == TYPE_INTEGER && value.kind == SQL_INTEGER))
            return false;
        BUF_PUSH(buckets, unsigned,
                 bucket_at(place_of(type == TYPE_TEXT ? value.text : BYTES_OF(value.integer))));
    }
    return true;
}

void filter_free(Filter *filter) {
    buf_free(&filter->values);
    buf_free(&filter->key);
    dict_free(&filter->keys);
}

void filters_free(Buf *filters) {
    for (size_t i = 0; i < BUF_COUNT(filters, Filter); i++)
        filter_free(&BUF_ITEMS(filters, Filter)[i]);
    buf_free(filters);
}
