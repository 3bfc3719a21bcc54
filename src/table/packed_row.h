/* packed_row.h: a row as one text, to be shuffled or spooled: the value_bytes of each column,
 * packed. It cannot hold a map. */
#ifndef DAYBOOK_PACKED_ROW_H
#define DAYBOOK_PACKED_ROW_H
#include "table/schema.h"

static inline void row_pack(const Schema *schema, const Value *values, Buf *row) {
    for (size_t i = 0; i < schema->column_count; i++)
        pack(row, value_bytes(&values[i], schema->columns[i].type));
}

static inline void row_unpack(Str row, size_t count, Str *bytes) {
    for (size_t i = 0; i < count; i++) bytes[i] = unpack(&row.ptr);
}

/* Texts borrow from `row`. */
static inline void row_unpack_values(const Schema *schema, Str row, Value *values) {
    for (size_t i = 0; i < schema->column_count; i++) {
        const Str bytes = unpack(&row.ptr);
        values[i].present = bytes.ptr;
        if (schema->columns[i].type == TYPE_TEXT || !bytes.ptr)
            values[i].text.ptr = bytes.ptr, values[i].text.len = bytes.len;
        else
            values[i].integer = integer_in(bytes);
    }
}
#endif
