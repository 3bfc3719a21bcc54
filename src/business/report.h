/* report.h: a day's load report, for its manifest and for people. For business/ only. */
#ifndef DAYBOOK_BUSINESS_REPORT_H
#define DAYBOOK_BUSINESS_REPORT_H
#include "business/sync.h"

/* An array with {"dt", "business": the report} for each day of the load. */
cJSON *reports_make(BusinessSync *sync);
/* Takes what a day after the load has given up off its report, which may be NULL. */
void report_mend(const BusinessSync *sync, Day day, cJSON *report);
void reports_print(BusinessSync *sync, const cJSON *reports);
/* The texts of one kind of note on a table, in byte order. SIZE_MAX stands for any column. */
cJSON *report_notes(const BusinessSync *sync, NoteKind kind, size_t table, size_t column);
#endif
