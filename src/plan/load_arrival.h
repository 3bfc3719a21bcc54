/* load_arrival.h: what a load knows about each of its files. For plan/load*.c only. */
#ifndef DAYBOOK_LOAD_ARRIVAL_H
#define DAYBOOK_LOAD_ARRIVAL_H
#include "plan/load.h"
#include "store/raw.h"

typedef enum { DAY_GIVEN, DAY_FROM_NAME, DAY_FROM_LINES, DAY_ORIGIN_COUNT } DayOrigin;

typedef enum {
    OUTCOME_ADDED,
    OUTCOME_EXTENDS, /* and replaces a loaded log */
    OUTCOME_EQUALS,  /* a loaded log, or another file of this load */
    OUTCOME_BEGINS,  /* likewise */
    OUTCOME_EMPTY,
    OUTCOME_COUNT
} Outcome;

typedef struct {
    size_t file; /* in the load's Input */
    Day day;     /* DAY_NONE for a file that has no text to tell it by */
    DayOrigin origin;
    bool wanted; /* in the next pass over the files */

    /* On rank 0. */
    const RawLog *stored; /* NULL if the file was only measured */
    LogSums sums;
    Outcome outcome;
    const char *other; /* the name of the log that the outcome speaks of */
    uint64_t lines_replaced;
} Arrival;

/* Collective. Fills `arrivals`, which lie beside the files, alike on every rank. A pipe that had to
 * be looked into is left `opened`, for the caller to close. */
MUST_USE bool load_tell_days(const Warehouse *warehouse, const LoadRequest *request, Input *input,
                             Arrival *arrivals, Error *err);

/* On rank 0. Reports the arrivals of one day, which now has `total` lines and bytes. */
void load_report_day(const LoadRequest *request, const Input *input, const Arrival *arrivals,
                     size_t count, LogSums total);
#endif
