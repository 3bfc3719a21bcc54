/* status_business.h: the business days in `status`. */
#ifndef DAYBOOK_STATUS_BUSINESS_H
#define DAYBOOK_STATUS_BUSINESS_H
#include "store/warehouse.h"

/* If the day is loaded, adds a line to `rows`, which start empty. Unless `details` is NULL, also
 * adds the day's report to it, and its tables to its "tables". */
MUST_USE bool status_of_business_day(const Warehouse *warehouse, Day day, Buf *rows, cJSON *details,
                                     Error *err);
void status_print_business(const Buf *rows);
#endif
