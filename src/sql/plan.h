/* plan.h: one way for SQLite to read a table. For sql/ only. */
#ifndef DAYBOOK_SQL_PLAN_H
#define DAYBOOK_SQL_PLAN_H
#include "sql/filter.h"

typedef struct {
    Day first, last;
} Days;

typedef struct {
    int column;
    bool descending;
} OrderTerm;

typedef struct ReadPlan {
    SqlTable *table;
    Buf columns;   /* int: those that the statement uses */
    Days days;     /* as far as the text itself says */
    Buf filters;   /* Filter: likewise */
    Buf arguments; /* Condition: those whose values come with each reading */
    Buf order;     /* OrderTerm: rows that agree in these must come together */
    bool sorted;   /* and in that order */

    /* What has been read, for each range of days. */
    Dict ranges;
    Buf holdings; /* struct Holding * */
} ReadPlan;

/* SQLite's xBestIndex. The plan's number is its idxNum. */
int plan_reading(sqlite3_vtab *base, sqlite3_index_info *info);
void plans_free(Sql *sql);
/* Leaves in `days` only those whose dt stands so to the value. */
MUST_USE bool days_narrow(Days *days, unsigned char op, sqlite3_value *value, Error *err);
/* The rows of the table's partitions on those days. */
uint64_t table_rows(const SqlTable *table, Days days);

void cursor_add_methods(sqlite3_module *module);
#endif
