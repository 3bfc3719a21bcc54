#include "business/total_row.h"

#include "business/values.h"
#include "input/columns.h"

#include <math.h>

bool has_total_label(const Str *cells, size_t count) {
    size_t first = 0;
    while (first < count && str_is_blank(cells[first])) first++;
    if (first == count || is_digit(*cells[first].ptr)) return false;
    Str label = str_trim(cells[first]);
    label.len -= str_ends_with(label, STR(":"));
    return name_is_among(label, "total,totals,grandtotal,sum,合计,总计,汇总");
}

void column_sum_add(ColumnSum *sum, Str cell) {
    Value value;
    const bool is_number = source_value(cell, TYPE_DOUBLE, NULL, NULL, &value) && value.present;
    sum->above += sum->last;
    sum->last = is_number ? value.real : 0;
    sum->numbers += is_number;
}

bool column_adds_up(const ColumnSum *sum) {
    const double half_a_cent = 0.005;
    return sum->last != 0 && sum->above != 0 &&
           fabs(sum->above - sum->last) <= half_a_cent * (double)sum->numbers;
}
