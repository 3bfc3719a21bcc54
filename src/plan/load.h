/* load.h: brings log files into ODS, and takes them out again. All collective. */
#ifndef DAYBOOK_LOAD_H
#define DAYBOOK_LOAD_H
#include "events/log_source.h"

typedef struct {
    const LogSource *source;
    const char *const *paths;
    size_t path_count;
    Day day; /* DAY_NONE gives each file its own */
    bool salvage;
    bool force; /* unload: also the tables that no loaded log could rebuild */
    bool json;  /* print the result for each day */
} LoadRequest;

/* Says on the console what it did. Every day is published in one commit. */
MUST_USE bool load_logs(Warehouse *warehouse, const LoadRequest *request, Error *err);
/* Not collective. Roughly the seconds that one core would take; 0 if more ranks would not help. */
double load_estimate_seconds(const Warehouse *warehouse, const LoadRequest *request);

/* Withdraws the request's day: the logs that its paths name, or all if there are none. */
MUST_USE bool unload_logs(Warehouse *warehouse, const LoadRequest *request, Error *err);
#endif
