/* Picking one row of a group: arg_max(value, key), arg_min(value, key) and sort_key(a, b, ...). */
#include "sql/functions.h"
#include "table/range.h"

typedef struct {
    sqlite3_value *value, *key;
} Best;

static void offer(sqlite3_context *result, sqlite3_value **arguments, int sign) {
    const SqlValue key = value_from_sqlite(arguments[1]);
    Best *best = key.kind == SQL_NULL ? NULL : sqlite3_aggregate_context(result, sizeof *best);
    if (!best) return;
    if (best->key) {
        const SqlValue known = value_from_sqlite(best->key);
        if (sign * sql_value_compare(&key, &known) <= 0) return;
    }
    sqlite3_value_free(best->value);
    sqlite3_value_free(best->key);
    *best = (Best){sqlite3_value_dup(arguments[0]), sqlite3_value_dup(arguments[1])};
    if (!best->value || !best->key) sqlite3_result_error_nomem(result);
}

static void offer_greater(sqlite3_context *result, int count, sqlite3_value **arguments) {
    (void)count, offer(result, arguments, 1);
}
static void offer_less(sqlite3_context *result, int count, sqlite3_value **arguments) {
    (void)count, offer(result, arguments, -1);
}

static void give_best(sqlite3_context *result) {
    Best *best = sqlite3_aggregate_context(result, 0);
    if (!best) return;
    if (best->value) sqlite3_result_value(result, best->value);
    sqlite3_value_free(best->value);
    sqlite3_value_free(best->key);
}

/* A zero byte is followed by a one, so that the two zeros which end a text sort before it. */
static void append_ordered_text(Buf *key, Str text) {
    for (Str piece; str_split(&text, '\0', &piece);) {
        buf_append_str(key, piece);
        buf_append(key, text.ptr ? "\0\1" : "\0\0", 2);
    }
}

/* A blob that sorts as its arguments do, one after another; NULL if the first is. */
static void sort_key(sqlite3_context *result, int count, sqlite3_value **arguments) {
    Buf *key = &((Sql *)sqlite3_user_data(result))->scratch;
    key->len = 0;
    if (!count || sqlite3_value_type(*arguments) == SQLITE_NULL) return;
    for (int i = 0; i < count; i++) {
        const SqlValue value = value_from_sqlite(arguments[i]);
        const uint64_t bits = (uint64_t)value.integer,
                       mark = __builtin_bswap64(value.kind == SQL_REAL ? double_mark(bits)
                                                                       : integer_mark(bits));
        buf_append_char(key, (char)value.kind);
        if (sql_is_number(value.kind)) buf_append(key, &mark, sizeof mark);
        if (value.kind >= SQL_TEXT) append_ordered_text(key, value.text);
    }
    sqlite3_result_blob64(result, buf_str(key).ptr, key->len, COPY_IT);
}

int extremes_create(Sql *sql) {
    int status =
        sqlite3_create_function(sql->db, "sort_key", -1, FUNCTION_FLAGS, sql, sort_key, NULL, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_create_function(sql->db, "arg_max", 2, FUNCTION_FLAGS, NULL, NULL,
                                         offer_greater, give_best);
    if (status == SQLITE_OK)
        status = sqlite3_create_function(sql->db, "arg_min", 2, FUNCTION_FLAGS, NULL, NULL,
                                         offer_less, give_best);
    return status;
}
