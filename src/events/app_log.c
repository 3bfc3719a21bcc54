#include "events/app_log.h"

bool app_log_commonest_day(const Warehouse *warehouse, Str start, Day *day, Error *err) {
    (void)warehouse, (void)start, (void)day;
    return FAIL(err, NULL, "the scanner is not built yet");
}

bool app_log_each_row(const Warehouse *warehouse, Day day, RowVisitor *visit, void *context,
                      Error *err) {
    (void)warehouse, (void)day, (void)visit, (void)context;
    return FAIL(err, NULL, "the scanner is not built yet");
}
