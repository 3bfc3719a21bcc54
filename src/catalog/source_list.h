/* source_list.h: every kind of log, and the questions that are asked of them all. */
#ifndef DAYBOOK_SOURCE_LIST_H
#define DAYBOOK_SOURCE_LIST_H
#include "app/app_source.h"
#include "catalog/catalog.h"
#include "mall/mall_source.h"

extern const LogSource *const log_sources[LOG_SOURCE_COUNT + 1]; /* by id; ends in NULL */
#define EACH_LOG_SOURCE(source)                                                                    \
    for (const LogSource *(source) = log_sources[0]; (source);                                     \
         (source) = log_sources[(source)->id + 1])

/* NULL if there is none. */
const LogSource *log_source_named(Str name);
/* The same, but it also knows the declared ones, which it makes in `arena`. */
const LogSource *log_source_declared(const Settings *settings, const char *name, Arena *arena);
/* The source whose raw table this is, or whose days are built with it; else NULL. */
const LogSource *log_source_of_table(const char *table);

/* The first day after `day` that has logs or tables of the source, or with NULL of any source;
 * DAY_NONE if there is none. */
Day log_day_after(const Warehouse *warehouse, const LogSource *source, Day day);
/* False for one of those that only some builds write, if the day's has not. */
bool log_day_has_table(const Warehouse *warehouse, const Schema *table, Day day);
#endif
