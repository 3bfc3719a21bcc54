/* app_wash.h: the rules that sort app log lines into events and rejects.
 * An event's tag has its position in the logs as its high half, and its line's hash as its low. */
#ifndef DAYBOOK_APP_WASH_H
#define DAYBOOK_APP_WASH_H
#include "app/app_readers.h"
#include "app/log_order.h"
#include "app/own_sites.h"
#include "app/retries.h"
#include "app/session_split.h"
#include "input/hashed_line.h"

typedef struct {
    Wash *day;
    AppReaders readers;
    AppReader *reader; /* of the lines at hand */
    Tally event_types; /* for each type that lost lines: how many, by reason */
    LogOrder order;
    Retries retries;
    OwnSites sites;
    Buf session; /* for an event with no device */
    char roles[1 + PADDING];
    const char *ordinary_end; /* NULL, but within app_wash_ordinary_lines */
    HashedLines *hashed;      /* the same; also NULL if the parser hashes only part of a line */
} AppWash;

/* The column whose absence gives this reason, from missing_deviceid to bad_timestamp. */
static inline size_t reason_column(Reason reason) {
    static const size_t columns[] = {APP_DEVICEID, APP_EVENTID, APP_SESSIONID, APP_PROPERTIES,
                                     APP_TIMESTAMP};
    return columns[reason - REASON_MISSING_DEVICEID];
}

/* Collective. Close it even after a failure. */
MUST_USE bool app_wash_open(AppWash *wash, Wash *day, Error *err);
/* Collective. Does wash_read. */
MUST_USE bool app_wash_read(AppWash *wash, Error *err);
/* For lines that the feed does not read. The second stops before the first line that is not just
 * one record with a time in the day, and sets `*len` to the bytes before that. It adds
 * to `hashed` what it has hashed of them. */
MUST_USE bool app_wash_block(AppWash *wash, const LineBlock *block, Error *err);
MUST_USE bool app_wash_ordinary_lines(AppWash *wash, const LineBlock *block, size_t *len,
                                      HashedLines *hashed, Error *err);
/* One that splits each source's events by its own session.gap. */
SessionSplitter app_wash_sessions(const AppWash *wash);
void app_wash_close(AppWash *wash);
#endif
