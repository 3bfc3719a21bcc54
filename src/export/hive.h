/* hive.h: the statements that give Hive or Spark a table over a Parquet export. */
#ifndef DAYBOOK_HIVE_H
#define DAYBOOK_HIVE_H
#include "rows/selection.h"

/* Prints them as a result. `location` is the export's folder, or NULL for LAYER/TABLE in `root`,
 * which may be NULL too. */
MUST_USE bool hive_print(Selection *selection, const Warehouse *warehouse, const char *location,
                         const char *root, Error *err);
#endif
