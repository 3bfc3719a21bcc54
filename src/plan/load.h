/* load.h: brings log files into ODS, and takes them out again. All collective. */
#ifndef DAYBOOK_LOAD_H
#define DAYBOOK_LOAD_H
#include "store/warehouse.h"

typedef struct {
    const char *const *paths;
    size_t path_count;
    Day day; /* DAY_NONE gives each file its own */
    bool salvage;
    bool json; /* print the result for each day */
} LoadRequest;

/* Says on the console what it did. */
MUST_USE bool load_app_logs(Warehouse *warehouse, const LoadRequest *request, Error *err);
#endif
