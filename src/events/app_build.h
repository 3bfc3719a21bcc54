/* app_build.h: the main job. One day of app logs becomes its detail, rejects and identity tables.
 */
#ifndef DAYBOOK_APP_BUILD_H
#define DAYBOOK_APP_BUILD_H
#include "input/input.h"
#include "store/warehouse.h"
#include "table/schema.h"

/* Raise it when the same logs and settings would give other rows, so that built days turn stale. */
enum { APP_JOB_VERSION = 1 };

/* The dated tables that the build writes. The first one's manifest describes the whole day. */
enum { APP_DAY_TABLE_COUNT = 4 };
extern const Schema *const app_day_tables[APP_DAY_TABLE_COUNT];

/* Collective; only rank 0's `input` counts. Publishes the tables together, and prints the summary,
 * or `briefly` its first line. `recipe` is copied into the manifest, beside the "counts" and
 * "carries" of the build. It has:
 *
 *   "settings"      the recorded ones
 *   "references"    the reference data for regions
 *   "carried_from"  the partitions of ods.rejected that carry lines to this day;
 *                   without this member, no line is carried in or out */
MUST_USE bool app_build(Warehouse *warehouse, Day day, const cJSON *recipe, const Input *input,
                        bool briefly, Error *err);
#endif
