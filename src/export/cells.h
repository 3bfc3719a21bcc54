/* cells.h: what every format makes of a stored value. */
#ifndef DAYBOOK_CELLS_H
#define DAYBOOK_CELLS_H
#include "export/double_text.h"
#include "table/value_text.h"

#include <math.h>

/* Otherwise it goes out as NULL. Neither JSON nor MySQL has an infinity. */
static inline bool is_exported(ColumnType type, const Value *value) {
    return value->present && (type != TYPE_DOUBLE || isfinite(value->real));
}

/* Spells such a value of any type but text and map. Needs DOUBLE_ROOM bytes; returns the end. */
static inline char *format_number(char *to, ColumnType type, const Value *value) {
    return type == TYPE_DOUBLE ? format_double(to, value->real)
                               : format_value(to, type, value->integer);
}
#endif
