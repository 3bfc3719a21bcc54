/* app_log.h: app log lines outside a build, for `load` and for ods.app_event_log. */
#ifndef DAYBOOK_APP_LOG_H
#define DAYBOOK_APP_LOG_H
#include "events/raw_rows.h"

/* The day of most of the first 1,000 lines of a file, or DAY_NONE if none has a readable time.
 * `start` is the beginning of the file in UTF-8, and may stop in mid-line. */
MUST_USE bool app_log_commonest_day(const Warehouse *warehouse, Str start, Day *day, Error *err);

/* The loaded lines that parse, as APP_COLUMN_COUNT values. A map's keys do not repeat. */
extern const RawReader app_log_reader;
#endif
