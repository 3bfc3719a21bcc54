/* layer_stack.h: the rows of a partition that is stored as a base and layers of changes, a group at
 * a time. For store/ only. Not collective. README.md has the algorithm. */
#ifndef DAYBOOK_LAYER_STACK_H
#define DAYBOOK_LAYER_STACK_H
#include "store/layer_reader.h"

typedef struct LayerStack LayerStack;

/* Reads the base and the `count` - 1 layers above it. Daily columns are filled in only if
 * `has_daily`, which needs all of the layers. Close it even after a failure. */
MUST_USE bool layer_stack_open(LayerStack **stack, const Partition *partition, size_t count,
                               bool has_daily, Error *err);
/* Moves to the next group, which has `*rows` rows; 0 at the end. Reads only the LayerColumns. */
MUST_USE bool layer_stack_next(LayerStack *stack, const Partition *partition, size_t *rows,
                               Error *err);

/* These are as in table_reader.h. */
MUST_USE bool layer_stack_column(LayerStack *stack, size_t column, const ColumnData **data,
                                 Error *err);
MUST_USE bool layer_stack_key(LayerStack *stack, size_t column, Str key, ColumnData *data,
                              Error *err);
size_t layer_stack_rows_before(const LayerStack *stack, unsigned bucket);
size_t layer_stack_bucket_end(const LayerStack *stack, size_t row, unsigned *bucket);
ColumnRange layer_stack_range(const LayerStack *stack, size_t column);
/* Takes NULL too. */
void layer_stack_close(LayerStack *stack);
#endif
