/* sql_dump.h: reads the rows of a MySQL dump, as mysqldump, Navicat or SQLyog writes it.
 *
 *   text_file_open; sql_dump_open; sql_dump_next until `values` is NULL; close both
 *
 * Rows come from INSERT and REPLACE statements, and their column names from the statement or from
 * the table's CREATE TABLE. Nothing is run: other statements, and the bodies of routines and
 * triggers, are passed over. To report a bad value, fill `err` and call text_file_blame. */
#ifndef DAYBOOK_SQL_DUMP_H
#define DAYBOOK_SQL_DUMP_H
#include "base/dict.h"
#include "input/sql_dump_lexer.h"

/* Whether the start of a file has a statement that makes or fills a table. */
bool is_sql_dump(Str start);

/* Strings end to end, with a Str for each. */
typedef struct {
    Buf bytes, items;
} SqlList;

typedef bool TableTest(const void *context, Str table);

typedef struct {
    /* The row, valid until the next one. */
    Str table;          /* without its database */
    const Str *columns; /* NULL if the dump does not name them */
    /* NULL at the end; padded. A number is its text as written, and a string or a hex literal its
     * bytes, in whatever encoding the dump has. TRUE, FALSE and bit literals become decimals. */
    const Str *values;
    size_t count; /* of both */
    uint64_t line;
    bool starts_statement; /* Otherwise `table` and `columns` are those of the row before. */
    Buf time_zone;         /* as the dump last set it, for its TIMESTAMP columns; or empty */
    Dict tables;           /* those that it has created or locked so far, with rows or not */

    SqlLexer lexer;
    TableTest *wants;
    const void *context;
    bool in_rows, is_wanted;
    Buf table_name;
    uint64_t database, table_database; /* hashes of the one in USE, and of the table's; or 0 */
    SqlList names, row;
    size_t column_count;
    Buf definitions; /* one for each of `tables` */
    Buf opening;     /* the last statement's text before its rows, if it had rows */
    uint64_t opening_lines;
} SqlDump;

/* The rows of tables that fail the test, if there is one, are passed over. */
void sql_dump_open(SqlDump *dump, TextFile *text, TableTest *wants, const void *context);
/* A test for one table, whose name is the context. */
bool is_table_named(const void *name, Str table);
MUST_USE bool sql_dump_next(SqlDump *dump, Error *err);
/* Passes over some of the rows that end within the next `len` bytes, unchecked. */
void sql_dump_pass(SqlDump *dump, size_t len);
/* The columns with which a table was created, or NULL. */
const Str *sql_dump_columns(SqlDump *dump, Str table, size_t *count);
/* Whether a column of the row's table was created as a TIMESTAMP. */
bool sql_dump_is_timestamp(SqlDump *dump, Str column);
void sql_dump_close(SqlDump *dump);
#endif
