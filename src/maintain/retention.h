/* retention.h: takes the rows of partitions that the retain.* settings no longer keep.
 *
 * An expired partition keeps its content hash and its manifest's members, so no fingerprint
 * changes, but lists no files. Only ods.rejected keeps some rows: those that other days read. */
#ifndef DAYBOOK_RETENTION_H
#define DAYBOOK_RETENTION_H
#include "job/job_list.h"

/* For one process. Adds to the object `result` the arrays "expired", and "kept": partitions that
 * are due but cannot go yet, each with its "reason". */
MUST_USE bool retention_apply(Warehouse *warehouse, const JobList *jobs, bool dry_run,
                              cJSON *result, Error *err);
#endif
