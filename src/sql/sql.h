/* sql.h: one SELECT over the warehouse's tables, on SQLite. Not collective, but see slices.h.
 *
 *   sql_open; sql_next until the row is NULL; sql_close */
#ifndef DAYBOOK_SQL_H
#define DAYBOOK_SQL_H
#include "catalog/catalog.h"
#include "sql/value.h"
#include "store/warehouse.h"

/* A parameter such as :dt. Every one is a day. */
typedef struct {
    const char *name;
    Day day;
} SqlParameter;

/* Days of a table that a statement has asked for, whether or not they exist. */
typedef struct {
    char table[sizeof((Entry){0}).table];
    Day first, last;
} TableRead;

/* A table whose rows are to be read a slice of buckets at a time: see slices.h. */
typedef struct {
    const char *table, *column;
} SqlSplit;

/* Everything that it points to must outlive the statement. */
typedef struct {
    const Warehouse *warehouse;
    const Settings *settings; /* for setting() */
    Str text;
    const char *file; /* for messages; may be NULL */
    size_t line;      /* at which the text starts; 0 if lines are not worth naming */
    const SqlParameter *parameters;
    size_t parameter_count;

    /* A job sees nothing after `horizon`, and its own table only up to `own_horizon`. It must name
     * each table's layer, `*` gives only declared columns, and expired rows are an error. */
    bool is_job;
    Day horizon, own_horizon;
    const Schema *own_table;
    Buf *reads; /* gains a TableRead for each range that is asked for; may be NULL */
    const SqlSplit *splits;
    size_t split_count;
    const struct Sql *parts_of; /* the statement whose columns the table `parts` is to have */
} SqlRequest;

typedef struct Sql Sql;

/* Close it even after a failure. */
MUST_USE bool sql_open(Sql **sql, const SqlRequest *request, Error *err);
size_t sql_column_count(const Sql *sql);
const char *sql_column_name(const Sql *sql, size_t column);
/* `*row` lasts until the next call, and is NULL at the end. Its texts are not padded. */
MUST_USE bool sql_next(Sql *sql, const SqlValue **row, Error *err);
/* Adds packed rows to the table `parts`, before the first sql_next. */
MUST_USE bool sql_add_parts(Sql *sql, Str rows, Error *err);
/* Takes NULL too. */
void sql_close(Sql *sql);
#endif
