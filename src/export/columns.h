/* columns.h: one type for each column, for the formats that cannot change it from day to day. */
#ifndef DAYBOOK_EXPORT_COLUMNS_H
#define DAYBOOK_EXPORT_COLUMNS_H
#include "rows/selection.h"

/* Makes text of each of the selection's columns whose days differ in its type, with a warning.
 * Further columns are judged by all of the table's days, so that the exports of different days
 * agree. Not collective. */
MUST_USE bool selection_settle_types(Selection *selection, const Warehouse *warehouse, Error *err);

/* How many of the columns come before dt. */
static inline size_t selection_width(const Selection *selection) {
    return BUF_COUNT(&selection->columns, Column) - selection->table->dated;
}
#endif
