/* discover.h: tables that only the warehouse knows of: users' own, and those of removed jobs. */
#ifndef DAYBOOK_DISCOVER_H
#define DAYBOOK_DISCOVER_H
#include "base/arena.h"
#include "store/warehouse.h"

/* Adds them to the catalog, each as its latest manifest describes it. Not collective. */
MUST_USE bool tables_discover(const Warehouse *warehouse, Arena *arena, Error *err);
/* Whether daybook keeps something of its own under this name, though the catalog lacks it. */
bool table_is_internal(const char *name);
/* Whether it has no dt, and its rows came from no job. */
bool table_was_loaded(const Warehouse *warehouse, const char *name);
#endif
