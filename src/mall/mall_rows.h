/* mall_rows.h: turns a rank's ordered mall lines into rows of the log tables. Not collective. */
#ifndef DAYBOOK_MALL_ROWS_H
#define DAYBOOK_MALL_ROWS_H
#include "mall/mall_tables.h"
#include "mall/mall_wash.h"

/* Nothing but counters, so that ranks can sum it as an array. */
typedef struct {
    uint64_t off_day, no_mid, no_events; /* lines that were kept */
    uint64_t rows[MALL_TABLE_COUNT], bad_values[MALL_TABLE_COUNT];
} MallCounts;

/* Opens, fills and flushes every writer, and completes the day's counts. The caller puts and closes
 * the writers, which start as zeros. */
MUST_USE bool mall_rows_write(Wash *day, const MallWashed *washed,
                              TableWriter writers[MALL_TABLE_COUNT], MallCounts *counts,
                              Error *err);
#endif
