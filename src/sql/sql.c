#include "base/number.h"
#include "comm/comm.h"
#include "sql/plan.h"
#include "sql/slices.h"

#include <stdlib.h>
#include <strings.h>

enum { STEPS_BETWEEN_CHECKS = 200000 };

int sql_fail(Sql *sql, const Error *err) {
    if (!*sql->failure.message) sql->failure = *err;
    return SQLITE_ERROR;
}

static int check_for_stop(void *sql) {
    Error err = {0};
    return comm_keep_going(&err) ? SQLITE_OK : sql_fail(sql, &err);
}

static bool is_map_or_key(const Sql *sql, const char *column) {
    for (size_t i = 0; i < BUF_COUNT(&sql->lookups, MapLookup); i++) {
        const MapLookup *lookup = &BUF_ITEMS(&sql->lookups, MapLookup)[i];
        if (str_same_name(lookup->column, str_of(column)) || strcmp(lookup->name, column) == 0)
            return true;
    }
    return false;
}

/* Only reading is allowed. Table-valued functions such as json_each declare themselves by what
 * looks like an update of the schema. */
static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *view) {
    (void)schema, (void)view;
    Sql *sql = context;
    switch (action) {
    case SQLITE_READ: sql->map_reads += is_map_or_key(sql, second); return SQLITE_OK;
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE: return SQLITE_OK;
    case SQLITE_UPDATE: return strcmp(first, "sqlite_master") == 0 ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_FUNCTION:
        return strcasecmp(second, "load_extension") != 0 &&
                       strcasecmp(second, "fts3_tokenizer") != 0
                   ? SQLITE_OK
                   : SQLITE_DENY;
    default: return SQLITE_DENY;
    }
}

static bool create_parts(Sql *sql) {
    const Sql *first = sql->request.parts_of;
    sqlite3_str *text = sqlite3_str_new(sql->db);
    for (size_t c = 0; c < sql_column_count(first); c++)
        sqlite3_str_appendf(text, "%s\"%w\"", c ? ", " : "CREATE TEMP TABLE parts(",
                            sql_column_name(first, c));
    sqlite3_str_appendall(text, "); BEGIN");
    char *create = sqlite3_str_finish(text);
    const bool ok = create && sqlite3_exec(sql->db, create, NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_free(create);
    return ok;
}

static bool connect_to_sqlite(Sql *sql, Error *err) {
    const Budget *budget = &sql->request.warehouse->budget;
    /* These fail harmlessly once SQLite has started. */
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_hard_heap_limit64((sqlite3_int64)budget->memory / 2);
    sqlite3_temp_directory = (char *)budget->scratch;
    if (sqlite3_open(":memory:", &sql->db) != SQLITE_OK) return FAIL_MEMORY(err);
    /* A mistyped "name" must not pass for a string. */
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    if (functions_create(sql) != SQLITE_OK || (sql->request.parts_of && !create_parts(sql)))
        return sql_explain_failure(sql, err);
    if (!tables_create(sql, err)) return false;
    sqlite3_progress_handler(sql->db, STEPS_BETWEEN_CHECKS, check_for_stop, sql);
    sqlite3_set_authorizer(sql->db, authorize, sql);
    return true;
}

static void forget_statement(Sql *sql) {
    sqlite3_finalize(sql->statement);
    sql->statement = NULL;
    plans_free(sql);
    sql->map_reads = 0;
    sql->failure = (Error){0};
}

static void disconnect(Sql *sql) {
    forget_statement(sql);
    sqlite3_close(sql->db);
    sql->db = NULL;
    tables_free(sql);
}

static bool compile(Sql *sql, bool with_lookups, Error *err) {
    forget_statement(sql);
    if (!rewrite_text(sql, with_lookups, &sql->failure) ||
        sqlite3_prepare_v2(sql->db, buf_text(&sql->text), -1, &sql->statement, NULL) != SQLITE_OK)
        return sql_explain_failure(sql, err);
    if (sql->statement && sqlite3_stmt_readonly(sql->statement) &&
        sqlite3_column_count(sql->statement) && !sqlite3_bind_parameter_count(sql->statement))
        return true;
    if (sqlite3_bind_parameter_count(sql->statement))
        error_set(&sql->failure, ERROR_FAILED, "Write the value itself, or :dt for the day.",
                  "nothing gives its parameter a value");
    else
        error_set(&sql->failure, ERROR_FAILED, NULL, "not authorized");
    return sql_explain_failure(sql, err);
}

/* A map's key is read as a column of its own only if every name then means what it meant before:
 * one that comes through a subquery would be missing, or would be taken for an outer table's. */
static bool prepare(Sql *sql, Error *err) {
    if (!compile(sql, false, err)) return false;
    const uint64_t reads = sql->map_reads;
    if (!sql->lookups.len || (compile(sql, true, &(Error){0}) && sql->map_reads == reads))
        return true;
    return compile(sql, false, err);
}

bool sql_open(Sql **out, const SqlRequest *request, Error *err) {
    Sql *sql = *out = memory_new(1, sizeof *sql);
    if (!sql) return FAIL_MEMORY(err);
    sql->request = *request;
    rewrite_find_tables(sql);
    rewrite_find_lookups(sql);
    if (!connect_to_sqlite(sql, err)) return false;
    if (!prepare(sql, err)) {
        /* Reading every day's manifest is slow, and needed only for a dropped column. */
        if (request->is_job || !strstr(err->message, "no such column")) return false;
        sql->all_days_columns = true;
        disconnect(sql);
        if (!connect_to_sqlite(sql, err) || !prepare(sql, err)) return false;
    }
    return buf_resize(&sql->row, sql_column_count(sql), sizeof(SqlValue)) || FAIL_MEMORY(err);
}

size_t sql_column_count(const Sql *sql) { return (size_t)sqlite3_column_count(sql->statement); }

const char *sql_column_name(const Sql *sql, size_t column) {
    const char *name = sqlite3_column_name(sql->statement, (int)column);
    if (!name) memory_note_failure();
    return name ? name : "";
}

bool sql_next(Sql *sql, const SqlValue **row, Error *err) {
    *row = NULL;
    int status = sqlite3_step(sql->statement);
    if (status == SQLITE_ERROR && sql->outgrew_memory && !sql->leaves_grouping &&
        !sql->has_given_row && !sql->slices) {
        /* SQLite groups more slowly, but on disk. */
        sql->leaves_grouping = true;
        if (!prepare(sql, err)) return false;
        status = sqlite3_step(sql->statement);
    }
    if (status != SQLITE_ROW)
        return (status == SQLITE_DONE || sql_explain_failure(sql, err)) && memory_check(err);
    SqlValue *values = BUF_ITEMS(&sql->row, SqlValue);
    for (size_t c = 0; c < BUF_COUNT(&sql->row, SqlValue); c++)
        value_from_sqlite_into(sqlite3_column_value(sql->statement, (int)c), &values[c]);
    sql->has_given_row = true;
    *row = values;
    return true;
}

static int bind_value(sqlite3_stmt *insert, int number, SqlValue value) {
    switch (value.kind) {
    case SQL_INTEGER: return sqlite3_bind_int64(insert, number, value.integer);
    case SQL_REAL: return sqlite3_bind_double(insert, number, value.real);
    case SQL_TEXT:
        return sqlite3_bind_text64(insert, number, value.text.ptr, value.text.len, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case SQL_BLOB:
        return sqlite3_bind_blob64(insert, number, value.text.ptr, value.text.len, SQLITE_STATIC);
    default: return sqlite3_bind_null(insert, number);
    }
}

bool sql_add_parts(Sql *sql, Str rows, Error *err) {
    const int width = (int)sql_column_count(sql->request.parts_of);
    Buf text = {0};
    sqlite3_stmt *insert = NULL;
    for (int c = 0; c < width; c++) buf_printf(&text, c ? ", ?" : "INSERT INTO parts VALUES (?");
    buf_append_char(&text, ')');
    sqlite3_set_authorizer(sql->db, NULL, NULL);
    bool ok = sqlite3_prepare_v2(sql->db, buf_text(&text), -1, &insert, NULL) == SQLITE_OK;
    for (const char *at = rows.ptr; ok && at < rows.ptr + rows.len;) {
        for (int c = 1; ok && c <= width; c++)
            ok = bind_value(insert, c, sql_value_unpack(&at)) == SQLITE_OK;
        ok = ok && sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
    }
    ok = ok || sql_explain_failure(sql, err);
    sqlite3_finalize(insert);
    buf_free(&text);
    return ok;
}

void sql_close(Sql *sql) {
    if (!sql) return;
    disconnect(sql);
    Buf *buffers[] = {&sql->text, &sql->named, &sql->lookups, &sql->row, &sql->scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    arena_free(&sql->arena);
    free(sql);
}
