/* Picking one row of a group: arg_max(value, key), arg_min(value, key) and sort_key(a, b, ...). */
#include "sql/functions.h"
#include "table/range.h"

/* A group's state is a Buf that holds its best key and then that row's value, packed. */
static void offer(sqlite3_context *result, sqlite3_value **arguments, int sign) {
    SqlValue key, other;
    value_from_sqlite_into(arguments[1], &key);
    Buf *best = key.kind == SQL_NULL ? NULL : sqlite3_aggregate_context(result, sizeof *best);
    if (!best) return;
    if (best->len) {
        sql_value_unpack_into(&(const char *){best->data}, &other);
        if (sign * sql_value_compare(&key, &other) <= 0) return;
    }
    value_from_sqlite_into(arguments[0], &other);
    best->len = 0;
    sql_value_pack(best, &key);
    const size_t key_len = best->len;
    sql_value_pack(best, &other);
    if (key_len && best->len > key_len) return;
    best->len = 0;
    sqlite3_result_error_nomem(result);
}

static void offer_greater(sqlite3_context *result, int count, sqlite3_value **arguments) {
    (void)count, offer(result, arguments, 1);
}
static void offer_less(sqlite3_context *result, int count, sqlite3_value **arguments) {
    (void)count, offer(result, arguments, -1);
}

static void give_best(sqlite3_context *result) {
    Buf *best = sqlite3_aggregate_context(result, 0);
    if (!best) return;
    const char *at = best->data;
    SqlValue value = {SQL_NULL, .integer = 0};
    for (int field = 0; best->len && field < 2; field++) sql_value_unpack_into(&at, &value);
    value_give(result, &value, COPY_IT);
    buf_free(best);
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
