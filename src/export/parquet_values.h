/* parquet_values.h: the values that a chunk's rows refer to, each spelt once in Parquet's plain
 * encoding. They are numbered from 0 as they are added, and may repeat. `{0}` is ready. */
#ifndef DAYBOOK_PARQUET_VALUES_H
#define DAYBOOK_PARQUET_VALUES_H
#include "export/parquet.h"

typedef struct {
    ColumnType type; /* a leaf's */
    uint32_t count;
    Buf plain;             /* end to end */
    Buf starts;            /* size_t: of each, then the end of the last */
    Value least, greatest; /* a text's is its number, in `integer` */
} ParquetValues;

void parquet_values_start(ParquetValues *values, ColumnType type);
/* Unless it is empty, the text must be padded. Invalid UTF-8 becomes U+FFFD. */
void parquet_values_add_text(ParquetValues *values, Str text);
/* A value that is not NULL, of the leaf's type unless that is text. */
void parquet_values_add(ParquetValues *values, ColumnType type, const Value *value);
/* Sets the chunk's bounds, unless one is too long. */
void parquet_values_bound(const ParquetValues *values, ParquetChunk *chunk);
void parquet_values_free(ParquetValues *values);

/* Padded. */
static inline Str parquet_value(const ParquetValues *values, size_t number) {
    const size_t *starts = BUF_ITEMS(&values->starts, size_t);
    return (Str){values->plain.data + starts[number], starts[number + 1] - starts[number]};
}
#endif
