/* map_key.h: one key of a decoded map column, as a text column. */
#ifndef DAYBOOK_MAP_KEY_H
#define DAYBOOK_MAP_KEY_H
#include "table/column_data.h"

/* Fills `out`, which starts as {0} and may be reused, with texts borrowed from `map`. A column that
 * is not a map gives NULLs. False if memory ran out. */
MUST_USE bool map_pick_key(const ColumnData *map, size_t rows, Str key, ColumnData *out);
#endif
