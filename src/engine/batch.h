/* batch.h: orders the rows of some segments in memory. For engine/ only.
 * Only small keys move: prefixes are sorted, and each row's key is then put straight into the
 * stretch that belongs to its prefix's group. */
#ifndef DAYBOOK_BATCH_H
#define DAYBOOK_BATCH_H
#include "base/dict.h"
#include "engine/row.h"
#include "engine/segment.h"
#include "table/place_sort.h"

typedef struct {
    RowLayout layout;
    bool prefixes_only;
    Row row;

    Buf loaded; /* the spilled segments */
    Buf prefixes, prefix_order;
    PlaceSorter sorter;
    Buf keys, spare_keys; /* one for each row, in order */

    /* Symbols keep their numbers from one batch to the next. */
    Dict symbols;
    uint64_t forgotten_symbols;
    Buf symbol_fields;  /* Str: those of each of `symbols` */
    Buf symbol_numbers; /* for each segment: from its numbers to those in `symbols` */

    size_t next_key;
    const struct Prefix *prefix; /* whose fields the last row had */
    Str prefix_fields[MOST_SHARED_FIELDS];
    uint32_t differs;        /* where the last row was not as its prefix */
    const char *differences; /* and where those fields are stored */
} Batch;

/* The memory that ordering the segment takes. */
size_t batch_cost(const Batch *batch, const Segment *segment);
MUST_USE bool batch_load(Batch *batch, SegmentStore *store, const Segment *segments, size_t count,
                         Error *err);
/* NULL at the end. Sets all of the row but `same`. */
Row *batch_next(Batch *batch);
/* See ordered_peek. */
Str batch_peek(const Batch *batch, size_t rows_on, size_t field);
void batch_free(Batch *batch);
#endif
