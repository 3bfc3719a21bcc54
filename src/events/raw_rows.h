/* raw_rows.h: the tables whose rows are parsed from raw logs whenever they are read. */
#ifndef DAYBOOK_RAW_ROWS_H
#define DAYBOOK_RAW_ROWS_H
#include "store/warehouse.h"
#include "table/schema.h"

/* Reads one day of one table or view. Call these only from a rank that works alone. */
typedef struct {
    /* Close `*rows` even after a failure. */
    bool (*open)(void **rows, const Warehouse *warehouse, const Schema *table, Day day, Error *err);
    /* `*row` has the table's columns and lasts until the next call; NULL at the end. */
    bool (*next)(void *rows, const Value **row, Error *err);
    /* Takes NULL too. */
    void (*close)(void *rows);
} RawReader;

/* NULL for a table whose rows are stored. */
const RawReader *raw_reader_of(const Schema *table);
#endif
