/* forget_cells.h: the fate of each row of a stored table, a group at a time. Each distinct value is
 * judged once, and only in the columns that could hold a pending id. For erase/forget*.c only.
 */
#ifndef DAYBOOK_FORGET_CELLS_H
#define DAYBOOK_FORGET_CELLS_H
#include "erase/forget_others.h"
#include "erase/forget_parts.h"
#include "store/raw.h"
#include "store/table_reader.h"

typedef struct {
    TableReader reader;
    Buf fates; /* a byte for each row of the group */

    Erasure *erasure;
    Buf is_of_buyer; /* likewise a bool */
    Mentions mentions;
    const Placeholders *placeholders;
    LogScreen lines; /* for a table of rejected log lines */
    RawLogs raw;     /* their logs, if they are CSV */
    bool holds_rejects;
    OthersSearch others;
    Buf columns;
    Buf masked;
    Buf listed;  /* Str: a column's distinct texts */
    Arena texts; /* the group's masked ones */
} Cells;

/* Close it even after a failure. */
MUST_USE bool cells_open(Cells *cells, Erasure *erasure, const Entry *entry, Error *err);
/* False if no row of the table could hold a pending id. */
bool cells_are_at_stake(const Cells *cells);
/* Fills `fates` for the reader's group, and adds to `erased`. */
MUST_USE bool cells_judge(Cells *cells, Erased *erased, Error *err);
/* After that: a cell as it is to be stored. A map lasts until the next call. */
MUST_USE bool cells_value(Cells *cells, size_t column, size_t row, Value *value, Error *err);
void cells_close(Cells *cells);
#endif
