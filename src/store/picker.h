/* picker.h: takes single values out of a partition's layers. For store/ only. Not collective. */
#ifndef DAYBOOK_PICKER_H
#define DAYBOOK_PICKER_H
#include "store/excerpt_cache.h"
#include "store/layer_reader.h"

typedef struct {
    Partition partition;
    const Schema *schema;
    ExcerptCache *cache; /* set this to have it keep the values */
    Buf row;             /* packed values, as row_content has them */
    Buf map_values;
} Picker;

/* Fails if the partition lacks any of the schema's columns. Close it even after a failure. */
MUST_USE bool picker_open(Picker *picker, const Warehouse *warehouse, const Schema *schema,
                          const Entry *entry, Error *err);
/* In these, `row` is in the current group of `layer`. The first appends to `picker->row`, and the
 * others overwrite it. */
MUST_USE bool pick_value(Picker *picker, LayerReader *layer, size_t column, size_t row, Error *err);
MUST_USE bool pick_row(Picker *picker, LayerReader *layer, size_t row, Error *err);
MUST_USE bool pick_place(Picker *picker, LayerReader *layer, size_t row, uint64_t *place,
                         Error *err);
/* Safe on `Picker picker = {0}`. */
void picker_close(Picker *picker);
#endif
