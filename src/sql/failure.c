/* SQLite's failures as errors that say where, and what to do. */
#include "sql/session.h"
#include "sql/tokens.h"

#include <errno.h>
#include <strings.h>

static const char *after_prefix(const char *message, const char *prefix) {
    return str_starts_with(str_of(message), str_of(prefix)) ? message + strlen(prefix) : NULL;
}

static void suggest_table(const char *name, Error *err) {
    Error lookup = {0};
    const Schema *table = catalog_find(name, &lookup);
    if (table)
        error_hint(err, "Name its layer too: %s.", table->name);
    else
        error_hint(err, "%s", lookup.hint);
}

static void suggest_column(const Sql *sql, const char *name, int offset, Error *err) {
    const char *dot = strrchr(name, '.'), *owner = NULL;
    Nearest nearest = {.typed = dot ? dot + 1 : name};
    for (size_t t = 0; t < BUF_COUNT(&sql->tables, SqlTable *); t++) {
        const SqlTable *table = BUF_ITEMS(&sql->tables, SqlTable *)[t];
        const char *best = nearest.best;
        for (int c = 0; c < table_width(table); c++)
            nearest_offer(&nearest, table_column(table, c)->name);
        if (nearest.best != best) owner = table->schema->name;
    }
    if (!owner) return;
    const bool is_near = nearest.distance && 2 * nearest.distance <= strlen(nearest.typed);
    error_hint(
        err, "%s%s%s`daybook tables %s` lists its columns.%s", is_near ? "Did you mean " : "",
        is_near ? nearest.best : "", is_near ? "? " : "", owner,
        offset >= 0 && sql->text.data[offset] == '"' ? " A text goes in 'single quotes'." : "");
}

/* Where the text first has the name that ends `message`, or -1. */
static int find_name(const Sql *sql, const char *message) {
    const char *name = message + strlen(message);
    while (name > message && name[-1] != '.' && name[-1] != ' ') name--;
    for (Str rest = buf_str(&sql->text); rest.len;) {
        const Token token = token_next(&rest);
        if (token.kind == TOKEN_NAME && token.inner.len == strlen(name) &&
            strncasecmp(token.inner.ptr, name, token.inner.len) == 0)
            return (int)(token.text.ptr - sql->text.data);
    }
    return -1;
}

static void describe(Sql *sql, int *offset, Error *err) {
    const int code = sqlite3_errcode(sql->db);
    const char *message = sqlite3_errmsg(sql->db), *name;
    *offset = sqlite3_error_offset(sql->db);
    if ((size_t)*offset >= sql->text.len) *offset = -1;
    if (*offset < 0 && after_prefix(message, "no such ")) *offset = find_name(sql, message);
    error_set(err, ERROR_FAILED, NULL, "%s", message);
    if (code == SQLITE_NOMEM)
        error_set(err, ERROR_FAILED, "Raise --memory, or have the statement hold less at once.",
                  "out of memory");
    else if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        error_set_system(err, code == SQLITE_FULL ? ENOSPC : EIO,
                         "could not sort in \"%s\" (warehouse.scratch)",
                         sql->request.warehouse->budget.scratch);
    else if ((name = after_prefix(message, "no such table: ")))
        suggest_table(name, err);
    else if ((name = after_prefix(message, "no such column: ")))
        suggest_column(sql, name, *offset, err);
}

bool sql_explain_failure(Sql *sql, Error *err) {
    const SqlRequest *request = &sql->request;
    int offset = -1;
    if (*sql->failure.message)
        *err = sql->failure;
    else
        describe(sql, &offset, err);
    sql->failure = (Error){0};
    if (err->kind == ERROR_STOPPED || err->agreed) return false;
    if (after_prefix(err->message, "not authorized") || strstr(err->message, "may not be modified"))
        error_set(err, ERROR_FAILED, "Write a SELECT. To keep its rows as a table, make it a job.",
                  "SQL can only read the warehouse's tables");
    const size_t line =
        request->line +
        (offset < 0 ? 0 : lines_before(buf_str(&sql->text), sql->text.data + offset));
    if (request->file)
        error_context(err, "%s, line %zu", request->file, line);
    else if (request->line)
        error_context(err, "line %zu", line);
    return false;
}
