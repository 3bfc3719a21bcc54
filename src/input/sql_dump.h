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

typedef struct {
    /* The row, valid until the next one. */
    Str table;          /* without its database */
    const Str *columns; /* NULL if the dump does not name them */
    /* NULL at the end. A number is its text as written, and a string or a hex literal its bytes, in
     * whatever encoding the dump has. TRUE, FALSE and bit literals become decimal numbers. */
    const Str *values;
    size_t count; /* of both */
    uint64_t line;
    bool starts_statement; /* Otherwise `table` and `columns` are those of the row before. */

    SqlLexer lexer;
    const char *only_table;
    bool in_rows;
    Buf table_name;
    SqlList names, row;
    size_t column_count;
    Dict created;       /* the tables' names */
    Buf created_tables; /* SqlList: the columns of each */
} SqlDump;

/* With `only_table`, matched by str_same_name, the rows of other tables are passed over. */
void sql_dump_open(SqlDump *dump, TextFile *text, const char *only_table);
MUST_USE bool sql_dump_next(SqlDump *dump, Error *err);
void sql_dump_close(SqlDump *dump);
#endif
