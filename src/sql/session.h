/* session.h: the state of one statement, which the files of sql/ share. For sql/ only.
 *
 *   rewrite.c    finds the tables that the text names, and writes its parameters in
 *   table.c      a virtual table: its columns and partitions
 *   plan.c       tells SQLite what each way to read a table would cost
 *   cursor.c     reads a table by the plan that SQLite chose, from a stream or from held rows
 *   row_stream.c rows from the files, less those that a filter rules out
 *   held.c       rows in memory, with hash indexes, for joins and for grouping
 *   slices.c     a job's tables, a few buckets at a time on every rank */
#ifndef DAYBOOK_SQL_SESSION_H
#define DAYBOOK_SQL_SESSION_H
#include "base/dict.h"
#include "sql/sql.h"

#include <sqlite3.h>

#define COPY_IT SQLITE_TRANSIENT // NOLINT(performance-no-int-to-ptr)

typedef struct {
    const char *name;
    const char *stored; /* the name of the column that it comes from */
    Str key;            /* if it is one key of a map */
    ColumnType type;
    bool hidden;
} SqlColumn;

typedef struct {
    sqlite3_vtab base;
    Sql *sql;
    const Schema *schema;
    Day horizon;
    Buf entries;   /* Entry, by day */
    Buf columns;   /* SqlColumn */
    int dt, split; /* columns, or NO_COLUMN */
} SqlTable;

/* `column ->> 'key'` in the text, which becomes a hidden column of that name. */
typedef struct {
    const char *name;
    Str column, key;
} MapLookup;

struct Sql {
    SqlRequest request;
    sqlite3 *db;
    sqlite3_stmt *statement;
    Buf text;    /* as SQLite has it */
    Buf named;   /* const Schema *: the tables that the text may mean */
    Buf lookups; /* MapLookup */
    Buf tables;  /* SqlTable * */
    Buf plans;   /* struct ReadPlan * */
    Buf row;     /* SqlValue */
    Buf scratch; /* for a function's result */
    Arena arena;
    Error failure; /* what a callback could not tell SQLite; empty if none */
    struct Slices *slices;
    size_t held_bytes;
    uint64_t map_reads;   /* how often the text names a map or one of its keys */
    uint64_t whole_rows;  /* read from tables that are not split */
    bool mentions_groups; /* the text has GROUP BY or PARTITION BY */
    bool mentions_order;  /* ORDER BY, or a window */
    bool mentions_collation;
    bool all_days_columns, leaves_grouping, outgrew_memory, has_given_row, warned_of_expiry;
};

/* Keeps the first failure, and gives SQLite's code for it. */
int sql_fail(Sql *sql, const Error *err);
/* Fills `err` for the failure that SQLite has just reported, and is false. */
bool sql_explain_failure(Sql *sql, Error *err);

/* Fills `named`, and notes what else the text mentions. */
void rewrite_find_tables(Sql *sql);
/* Fills `lookups`. */
void rewrite_find_lookups(Sql *sql);
/* Fills `text`, with or without hidden columns for the lookups. Its lines stay as they were. */
MUST_USE bool rewrite_text(Sql *sql, bool with_lookups, Error *err);

/* Makes a virtual table for each of `named`. */
MUST_USE bool tables_create(Sql *sql, Error *err);
void tables_free(Sql *sql);
static inline const SqlColumn *table_column(const SqlTable *table, int column) {
    return &BUF_ITEMS(&table->columns, SqlColumn)[column];
}
static inline int table_width(const SqlTable *table) {
    return (int)BUF_COUNT(&table->columns, SqlColumn);
}
/* The position in `entries` of the first partition that is not before `day`. */
size_t table_position(const SqlTable *table, Day day);

int functions_create(Sql *sql);

/* Its text lasts until SQLite next touches the value. Filled in place, as sql_value_unpack_into. */
static inline void value_from_sqlite_into(sqlite3_value *given, SqlValue *value) {
    const int type = sqlite3_value_type(given);
    if (type == SQLITE_INTEGER) {
        value->kind = SQL_INTEGER;
        value->integer = sqlite3_value_int64(given);
    } else if (type == SQLITE_FLOAT) {
        value->kind = SQL_REAL;
        value->real = sqlite3_value_double(given);
    } else if (type == SQLITE_NULL) {
        value->kind = SQL_NULL;
        value->integer = 0;
    } else {
        /* Asking for a text as text would copy it, to end it with a NUL. */
        const char *bytes = sqlite3_value_blob(given);
        const size_t len = (size_t)sqlite3_value_bytes(given);
        if (len && !bytes) memory_note_failure();
        value->kind = type == SQLITE_TEXT ? SQL_TEXT : SQL_BLOB;
        value->text.ptr = bytes ? bytes : "";
        value->text.len = bytes ? len : 0;
    }
}

/* `lifetime` is COPY_IT or SQLITE_STATIC. */
static inline void value_give(sqlite3_context *result, const SqlValue *value,
                              sqlite3_destructor_type lifetime) {
    if (value->kind == SQL_INTEGER)
        sqlite3_result_int64(result, value->integer);
    else if (value->kind == SQL_TEXT)
        sqlite3_result_text(result, value->text.ptr, (int)value->text.len, lifetime);
    else if (value->kind == SQL_REAL)
        sqlite3_result_double(result, value->real);
    else if (value->kind == SQL_BLOB)
        sqlite3_result_blob(result, value->text.ptr, (int)value->text.len, lifetime);
}

static inline SqlValue value_from_sqlite(sqlite3_value *given) {
    SqlValue value = {0};
    value_from_sqlite_into(given, &value);
    return value;
}
#endif
