/* mysql_table.h: the table in MySQL that takes an export. */
#ifndef DAYBOOK_MYSQL_TABLE_H
#define DAYBOOK_MYSQL_TABLE_H
#include "input/mysql.h"
#include "rows/selection.h"

/* Makes the table, or adds the columns that a table of daybook's making lacks. Refuses one that
 * could not take every value as it is, or could not undo a failed export. Call it outside any
 * transaction, which MySQL would commit. */
MUST_USE bool mysql_table_prepare(Database *db, const char *name, const Selection *selection,
                                  Error *err);
#endif
