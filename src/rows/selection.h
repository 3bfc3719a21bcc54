/* selection.h: the partitions and columns that a table's name and a range of days stand for. */
#ifndef DAYBOOK_SELECTION_H
#define DAYBOOK_SELECTION_H
#include "logs/raw_rows.h"
#include "store/partition.h"

typedef struct {
    const Schema *table; /* as named, which may be a view */
    Buf entries;         /* Entry: the partitions that exist, by day */
    Buf expired;         /* Entry: those whose rows retention has taken, likewise */
    Buf columns;         /* Column: the declared ones, the days' further ones, then dt */
    uint64_t rows;       /* of raw logs, the lines, whether or not they parse */
    Arena arena;
} Selection;

/* Reads the manifests. Finding no partition is no failure. The days do not matter to a table that
 * has no dt. Not collective. Free it even after a failure. */
MUST_USE bool selection_make(Selection *selection, const Warehouse *warehouse, const Schema *table,
                             Day first, Day last, Error *err);
/* Of all days, with only the declared columns, so that no manifest is read. */
MUST_USE bool selection_outline(Selection *selection, const Warehouse *warehouse,
                                const Schema *table, Error *err);
/* Appends just the partitions, expired ones too, to a list of Entry. */
void selection_list(const Warehouse *warehouse, const Schema *table, Day first, Day last,
                    Buf *entries);
/* The table's last day up to `limit`, or DAY_NONE. A `_latest` view selects only that day. */
Day selection_last_day(const Warehouse *warehouse, const Schema *table, Day limit);
void selection_free(Selection *selection);

/* The days that exist: as a JSON array, and as text that lives as long as the selection. */
cJSON *selection_days(const Selection *selection);
const char *selection_days_text(Selection *selection);
/* The same for the days that have expired. */
cJSON *selection_expired_days(const Selection *selection);
const char *selection_expired_text(Selection *selection);

/* What parses the table's rows from raw logs; NULL if they are stored. */
const RawReader *table_raw_reader(const Schema *table);
static inline bool table_is_raw(const Schema *table) { return table_raw_reader(table) != NULL; }

/* Collects days, in order, as "2022-11-01 to 2022-11-05, 2022-11-08". `{0}` is empty. */
typedef struct {
    Buf ranges;
} DayList;
void day_list_add(DayList *list, Day first, Day last);
/* Of a long list, gives only the latest ranges. Frees the list. */
const char *day_list_finish(DayList *list, Arena *arena);
#endif
