/* own_table.h: a CSV file as a table of the user's own, with no dt. Runs on one rank. */
#ifndef DAYBOOK_OWN_TABLE_H
#define DAYBOOK_OWN_TABLE_H
#include "store/warehouse.h"
#include "table/schema.h"

typedef struct {
    const char *path, *encoding;
    const char *types; /* COLUMN:TYPE,... for some of the columns; or NULL */
    /* With columns, they are the table's, and the first must be there and unique. With none, they
     * are filled in from the file, and live as long as `arena`. */
    Schema schema;
    Arena *arena;

    uint64_t rows, forgotten; /* stored; left out, as docs/erasure.md says */
    bool changed;
} OwnTable;

/* Replaces the table, unless it has these rows and columns already. */
MUST_USE bool own_table_load(OwnTable *table, Warehouse *warehouse, Error *err);
#endif
