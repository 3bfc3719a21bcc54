/* catalog.h: the list of every table, from which SQL, exports and `tables` all follow. The tables
 * that C code writes are always here; jobs' and users' tables are added as they are found. */
#ifndef DAYBOOK_CATALOG_H
#define DAYBOOK_CATALOG_H
#include "app/app_tables.h"
#include "base/error.h"
#include "logs/rejected_tables.h"
#include "mall/mall_tables.h"

/* Tables and views, layer by layer. Adding one moves those of later layers. */
size_t catalog_count(void);
const Schema *catalog_at(size_t index);
/* `table` must last as long as the process uses the catalog. */
void catalog_add(const Schema *table);
/* Whether C code declares the table, so that it was not added. */
bool catalog_declares(const Schema *table);
void catalog_close(void);

/* The position of the name's layer among ods, dim, dwd, dws, dwt, ads and tmp; or NO_LAYER. */
enum { NO_LAYER = -1 };
int catalog_layer(Str name);

/* By its full name, in any case; or NULL. */
const Schema *catalog_get(Str name);
/* By its full name, or by the part after the layer. NULL, naming the nearest, if there is none. */
const Schema *catalog_find(const char *name, Error *err);

/* The tables whose partitions hold the rows: `table` itself unless it is a view. Gives the count.
 */
enum { MOST_PARTS = 4 };
size_t catalog_parts(const Schema *table, const Schema *parts[MOST_PARTS]);
bool catalog_has_part(const Schema *table, const char *name);
/* The first of them. */
const Schema *catalog_stored(const Schema *table);
#endif
