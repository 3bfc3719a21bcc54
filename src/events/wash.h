/* wash.h: sorts a day's app log lines into events and rejects. None of this is collective. */
#ifndef DAYBOOK_WASH_H
#define DAYBOOK_WASH_H
#include "engine/tally.h"
#include "events/app_parser.h"
#include "events/rejects.h"

/* The counters of `other_days`, whose names are Days. */
enum { DAY_LINES, DAY_CARRIED, DAY_HASH_LOW, DAY_HASH_HIGH, DAY_COUNTERS };

typedef struct {
    AppParser parser;
    Shuffle events;
    Rejects rejects;
    Counts counts;
    Tally other_days;        /* where the lines rejected as outside_day belong */
    Tally event_types;       /* for each type that lost lines: how many, by reason */
    size_t unreadable_split; /* one whose lines do not parse, or NO_SPLIT */

    const Zone *zone;
    Day day;
    int64_t start, end;
    int64_t carry_days;
    bool from_ods;
    bool needs_eventid, needs_sessionid, needs_properties;
    Buf carried_line;
} Wash;

/* The column whose absence gives this reason, from missing_deviceid to bad_timestamp. */
static inline size_t reason_column(Reason reason) {
    static const size_t columns[] = {APP_DEVICEID, APP_EVENTID, APP_SESSIONID, APP_PROPERTIES,
                                     APP_TIMESTAMP};
    return columns[reason - REASON_MISSING_DEVICEID];
}

/* Close it even after a failure. Only lines `from_ods` are marked for another day. */
MUST_USE bool wash_open(Wash *wash, const Build *build, const Settings *settings, bool from_ods,
                        Error *err);
MUST_USE bool wash_feed(Wash *wash, Feed *feed, Error *err);
/* Washes this rank's share of the lines that another day's ods.rejected carries to this one. */
MUST_USE bool wash_carried(Wash *wash, const Warehouse *warehouse, const Entry *rejected,
                           Error *err);
void wash_close(Wash *wash);
#endif
