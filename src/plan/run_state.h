/* run_state.h: one run under way, as its parts share it. For plan/ only. */
#ifndef DAYBOOK_RUN_STATE_H
#define DAYBOOK_RUN_STATE_H
#include "business/day_sales.h"
#include "business/rules.h"
#include "plan/job_pass.h"
#include "plan/run.h"

/* What this run has done about one day of one source. Only `source`, `day`, `state` and `built`
 * are on every rank. */
typedef struct {
    const LogSource *source;
    Day day;
    DayState state;
    bool built, outgrown;            /* the latter: its logs have changed since this run built it */
    bool corrected, has_new_aliases; /* without being built: see app/earlier_days.h */
    double seconds;
    Error *failure;
    Hash128 fingerprint, logs; /* of the last attempt */
    cJSON *counts;
    Buf waiting; /* as in DayPlan */
} Outcome;

/* A day that had its sales figures before this run, and has others now. */
typedef struct {
    Day day;
    DaySales was, is;
} RestatedDay;

/* The corrections of days of logs that wait to be published together. */
typedef struct {
    bool is_begun;
    Build build;
    Warehouse view; /* the snapshot, with them */
    LIST(Outcome *) days;
} Corrections;

typedef struct {
    Warehouse *warehouse;
    const RunRequest *request;
    Planner planner;
    Buf outcomes; /* by day, then source */
    Outcome *current;
    bool builds_whole; /* the current day, since its correction has given way */
    Corrections corrections;
    bool has_lost_corrections; /* to a fault; so each day now publishes, or fails, by itself */
    ExcerptCache excerpts;
    JobPass jobs;
    Doubts left_out;  /* on rank 0: the days of logs that cannot take their new lines */
    Warehouse before; /* on rank 0: the snapshot before any job was built */
    Buf restated;     /* RestatedDay */
    Day last_told;
    bool is_first_pass, built_in_pass, gave_up;
} Run;

static inline bool run_wants_source(const RunRequest *request, const LogSource *source) {
    return request->sources >> source->id & 1;
}

static inline bool run_has_input(const Run *run, const LogSource *source, Day day) {
    return run_wants_source(run->request, source) && (run->request->each.inputs[source->id].count ||
                                                      log_day_exists(run->warehouse, source, day));
}

static inline bool run_has_business(const Run *run, Day first, Day last) {
    const Day day =
        warehouse_after(run->warehouse, ORDERS_TABLE, first == DAY_NONE ? first : first - 1).day;
    return day != DAY_NONE && day <= last;
}

/* What the user has asked for holds only on the days that were named. */
static inline DayRequest run_request_for(const Run *run, Day day) {
    return day < run->request->first ? (DayRequest){0} : run->request->each;
}

/* log_pass.c. Collective. Moves the lines that were stored by another zone or other settings to
 * their own days, before the days are listed. */
MUST_USE bool log_pass_refile(Run *run, Error *err);
/* Collective. A day that fails is among the outcomes. */
MUST_USE bool log_pass_build(Run *run, Error *err);

/* run_report.c, on rank 0. The first is false if anything has failed. */
MUST_USE bool run_report(Run *run, Error *err);
/* Tells of the days that were settled before a signal stopped the run, and where to resume. */
void run_report_stop(Run *run, Error *err);
/* run_restated.c, on rank 0. The first fills `restated`, and tells the user. */
void run_tell_restated(Run *run);
void restated_day_describe(const RestatedDay *day, cJSON *result);
/* run_results.c: the objects of --json, one for each day, whatever its sources. */
void run_print_results(Run *run);
/* run_preview.c: --dry-run. */
MUST_USE bool run_preview(Run *run, Error *err);
#endif
