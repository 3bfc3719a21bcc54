/* The temporary table that holds the rows of a split job's first SELECT, for its second. */
#include "base/quoted.h"
#include "sql/statement.h"
#include "sql/tokens.h"

static void add_column(Buf *text, const char *name, SqlType type) {
    static const char *const names[] = {[SQL_INTEGER] = "BIGINT",      [SQL_REAL] = "DOUBLE",
                                        [SQL_BOOLEAN] = "BOOLEAN",     [SQL_DATE] = "DATE",
                                        [SQL_TIMESTAMP] = "TIMESTAMP", [SQL_TEXT] = "VARCHAR",
                                        [SQL_BLOB] = "BLOB",           [SQL_MAP] = "JSON",
                                        [SQL_JSON] = "JSON",           [SQL_DECIMAL] = "HUGEINT"};
    append_quoted(text, str_of(name), '"');
    if (type.scale)
        buf_printf(text, " DECIMAL(38, %d)", type.scale);
    else
        buf_printf(text, " %s", names[type.kind]);
}

bool parts_create(Sql *sql, Error *err) {
    const Sql *first = sql->request.parts_of;
    Buf text = {0};
    for (size_t c = 0; c < sql_column_count(first); c++) {
        buf_append_str(&text, c ? STR(", ") : STR("CREATE OR REPLACE TEMP TABLE parts("));
        add_column(&text, sql_column_name(first, c), sql_column_type(first, c));
    }
    buf_append_char(&text, ')');
    sql->has_parts = memory_check(err) && session_run(sql->connection, buf_text(&text), err);
    buf_free(&text);
    return sql->has_parts || failure_locate(first, STR_NULL, NULL, err);
}

static int append_value(DuckAppender *appender, SqlValue value) {
    if (value.kind == SQL_NULL) return duck.append_null(appender);
    if (value.kind == SQL_INTEGER) return duck.append_int64(appender, value.integer);
    if (value.kind == SQL_REAL) return duck.append_double(appender, value.real);
    if (value.kind == SQL_BLOB) return duck.append_blob(appender, value.text.ptr, value.text.len);
    if (value.kind == SQL_DECIMAL && !value.scale && (int64_t)value.units == value.units)
        return duck.append_int64(appender, (int64_t)value.units);
    char room[SQL_TEXT_ROOM];
    const Str text = sql_value_text(&value, room);
    return duck.append_varchar_length(appender, text.ptr, text.len);
}

bool parts_append(Sql *sql, Str rows, Error *err) {
    const size_t width = sql_column_count(sql->request.parts_of);
    DuckAppender *appender = NULL;
    int status = duck.appender_create_ext(sql->connection, "temp", "main", "parts", &appender);
    for (const char *at = rows.ptr; !status && at < rows.ptr + rows.len;) {
        for (size_t c = 0; !status && c < width; c++)
            status = append_value(appender,
                                  sql_value_unpack(&at, sql_column_type(sql->request.parts_of, c)));
        if (!status) status = duck.appender_end_row(appender);
    }
    if (!status) status = duck.appender_close(appender);
    if (status) failure_explain(sql, duck.appender_error(appender), err);
    duck.appender_destroy(&appender);
    return !status;
}

void parts_drop(Sql *sql) {
    if (sql->has_parts) (void)!session_run(sql->connection, "DROP TABLE parts", &(Error){0});
}
