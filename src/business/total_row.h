/* total_row.h: tells the row of totals below a spreadsheet's data from a row of data. */
#ifndef DAYBOOK_BUSINESS_TOTAL_ROW_H
#define DAYBOOK_BUSINESS_TOTAL_ROW_H
#include "base/str.h"

/* Whether the first cell that is not blank says "Total", or the like. */
bool has_total_label(const Str *cells, size_t count);

/* Of one column. `{0}` has seen no cell. */
typedef struct {
    double above; /* the sum of all cells but the last */
    double last;
    size_t numbers;
} ColumnSum;

void column_sum_add(ColumnSum *sum, Str cell);
/* Whether the last cell is the sum of the others, as far as their rounding allows. */
bool column_adds_up(const ColumnSum *sum);
#endif
