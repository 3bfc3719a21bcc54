/* log_source.h: the kinds of log that daybook loads and builds. Loading, planning, carrying and
 * retention are the same for each; a source adds its tables, and its rules for a line.
 * catalog/source_list.h lists them.
 *
 * A source that the user declares is a copy of `app` under another name. It is loaded by itself,
 * and then planned, built and retained as a part of app's days: see base/source_settings.h. */
#ifndef DAYBOOK_LOG_SOURCE_H
#define DAYBOOK_LOG_SOURCE_H
#include "base/source_settings.h"
#include "input/input.h"
#include "store/warehouse.h"
#include "table/schema.h"

typedef enum { SOURCE_APP, SOURCE_MALL, LOG_SOURCE_COUNT } LogSourceId;

/* One day to build. */
typedef struct {
    Warehouse *warehouse;
    Day day;
    /* Copied into the manifest, beside the "counts" and "carries" of the build. It has:
     *
     *   "settings"      the source's recorded ones
     *   "references"    for app logs, the reference data for regions
     *   "follows"       for app logs, what the day takes from earlier ones: see app/earlier_days.h
     *   "carried_from"  the partitions of rejects that carry lines to this day;
     *                   without this member, no line is carried in or out
     *   "is_fringe"     the day has only a few lines, of logs that are mostly of other days. It is
     *                   published however many are rejected; but then it is "provisional", and does
     *                   not keep its settings */
    const cJSON *recipe;
    const Input *input; /* only rank 0's counts */
    bool briefly;       /* print only the summary's first line */
    bool wrong_files;   /* set on rank 0 if it fails as if given another day's files, or no logs */
    SourceName blamed;  /* then the declared source whose lines could not be read, if any */
} LogBuild;

typedef struct {
    LogSourceId id;
    const char *name; /* as in `load NAME`, and in `run --json` */
    const char *path_setting, *encoding_setting;
    const char *recorded; /* how the keys of the settings that shape its days begin */
    /* Raise it when the same logs and settings would give other rows, so that days turn stale. */
    uint64_t job_version;

    const Schema *raw; /* its partitions are the loaded logs */
    const Schema *rejected;
    /* The other dated tables that a build writes; ends in NULL. The first one's partition marks a
     * built day, and its manifest holds the day's "counts". */
    const Schema *const *tables;
} LogSource;

/* The name under which its settings and logs are kept: that of `app` for the mall. */
static inline const char *log_source_owner(const LogSource *source) {
    return source->id == SOURCE_APP ? source->name : MAIN_SOURCE;
}
/* Advice names the settings of `app`. For a declared source, this adds how to write its own. */
void log_source_adapt_hint(const char *source, Error *err);
/* Whether it has a loaded log in the day. One whose manifest is damaged counts. */
bool log_source_has_logs(const Warehouse *warehouse, const LogSource *source, Day day);

static inline const Schema *log_source_marker(const LogSource *source) { return source->tables[0]; }
/* Each dated table that a build writes: the marker, the rejects, then the others. NULL past them.
 */
const Schema *log_source_table(const LogSource *source, size_t index);
bool log_day_exists(const Warehouse *warehouse, const LogSource *source, Day day);
/* The source's recorded settings, as an object for a manifest. */
cJSON *log_source_settings(const LogSource *source, const Settings *settings);
/* The recorded settings by which a day's logs are read, given its manifest or NULL: those that it
 * was built with, but the `current` ones for the sources of which it has had no line. */
cJSON *log_day_settings(const cJSON *built, const cJSON *current);
bool log_day_has_read(const cJSON *built, const char *source);

/* A hash of all that decides which day each of a file's lines is stored in. Never zero. */
Hash128 log_source_reading(const LogSource *source, const Settings *settings, const Zone *zone);

/* Whether servers have reported counts that the day's raw logs can be compared with. */
bool log_day_is_counted(const Warehouse *warehouse, const LogSource *source, Day day);

/* For messages: "2022-11-08" for app logs, "2022-11-08 (mall)" for others. */
typedef struct {
    char text[LONGEST_SOURCE_NAME + 16];
} LogDayName;
LogDayName log_day_name(const LogSource *source, Day day);
#endif
