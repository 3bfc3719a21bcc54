/* status_parts.h: what `status` says of a table, and of the jobs. */
#ifndef DAYBOOK_STATUS_PARTS_H
#define DAYBOOK_STATUS_PARTS_H
#include "plan/job_plan.h"
#include "rows/selection.h"

/* Adds the partition to the day's "tables", in `state` unless it is damaged or has expired.
 * `opened` gets it too, if that is not NULL; close it even after a failure. */
MUST_USE bool status_of_table(const Warehouse *warehouse, const Entry *entry, const char *state,
                              cJSON *day, Partition *opened, Error *err);

typedef enum { JOB_MISSING, JOB_STALE, JOB_OUTDATED, JOB_TROUBLE_COUNT } JobTrouble;

/* The days on which jobs are not up to date. Set the planner's `warehouse` and `jobs`. */
typedef struct {
    JobPlanner planner;
    DayList days[JOB_TROUBLE_COUNT];
    Dict tables[JOB_TROUBLE_COUNT];
    char reasons[JOB_TROUBLE_COUNT][384]; /* of the first */
} JobStatus;

/* Adds "jobs" and their tables to `details`, unless that is NULL. */
MUST_USE bool status_of_jobs(JobStatus *status, Day day, cJSON *details, Error *err);
/* Prints a line for each kind of work and each faulty job, and says whether there is any work. */
bool status_print_jobs(JobStatus *status);
void status_of_jobs_free(JobStatus *status);
#endif
