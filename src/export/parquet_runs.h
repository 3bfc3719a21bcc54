/* parquet_runs.h: Parquet's mixture of repeated and bit-packed runs, for levels and indices. */
#ifndef DAYBOOK_PARQUET_RUNS_H
#define DAYBOOK_PARQUET_RUNS_H
#include "base/buf.h"

/* The bits needed for numbers up to `largest`; at least one. */
static inline unsigned bits_for(uint32_t largest) {
    return 32 - (unsigned)__builtin_clz(largest | 1);
}

/* Appends numbers of `width` bits. */
void parquet_append_runs(Buf *out, const uint32_t *numbers, size_t count, unsigned width);
#endif
