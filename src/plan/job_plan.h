/* job_plan.h: on which days a job runs, and whether a day of it is up to date. Not collective.
 *
 * A job runs on the days of its sources: for app logs, each built day; for the business source,
 * each loaded day; for mall logs, every day from the first to the last, since a day with no logs is
 * a quiet one. But a long gap in the mall's input is skipped, unless its days are asked for, and
 * the day after it covers it through :since. job/record.h says how a job is found stale. */
#ifndef DAYBOOK_JOB_PLAN_H
#define DAYBOOK_JOB_PLAN_H
#include "plan/job_list.h"
#include "plan/log_day.h"

typedef struct {
    Day first, last; /* DAY_NONE if there are none */
} DaySpan;

/* The mall's jobs have run on a day if this table has it. */
#define MALL_WITNESS "dwt.uv_topic"
enum { MOST_QUIET_DAYS = 31 };

/* For the days between two that have input. */
static inline bool mall_gap_is_long(Day before, Day after) {
    return (int64_t)after - before - 1 > MOST_QUIET_DAYS;
}

/* Set `warehouse` and `jobs`, then call job_planner_sync. */
typedef struct {
    const Warehouse *warehouse;
    const JobList *jobs;
    DaySpan named; /* by --dt and --to */
    Ledger ledger;
    Ledger blocked; /* what this run has failed to build, or has had to leave */
    Ledger revived; /* the expired days that it is to build again: see job_plan_revival */

    uint64_t commit_count; /* as of which the ledger stands, plus one */
    Day last_expired;
    DaySpan app, mall, business;
} JobPlanner;

typedef struct {
    DayState state;         /* DAY_NO_INPUT if the job does not run on the day */
    bool drops;             /* it is stale because it no longer runs on the day */
    bool is_correctable;    /* it is stale, and the job's `correct` may do */
    bool is_outdated;       /* it is frozen, and what it read has changed */
    bool misses_correction; /* and that change is one to the shop's figures, which it must follow */
    bool awaits_revival;    /* expired days that it reads must be built first */
    UniqueName changed_by;  /* if it is outdated: the last commit to change that table */
    Day days[PARAMETER_COUNT];
    char reason[256];
} JobPlan;

static inline bool job_needs_building(const JobPlan *plan) {
    return plan->state == DAY_MISSING || plan->state == DAY_STALE;
}

/* Catches up with the warehouse's snapshot. */
void job_planner_sync(JobPlanner *planner);
void job_planner_block(JobPlanner *planner, const char *table, Day day);
void job_planner_close(JobPlanner *planner);

/* The first day after `day` on which a job may run or have a partition; DAY_NONE at the end. */
Day job_day_after(const JobPlanner *planner, Day day);
/* `day` is DAY_NONE for a table with no dt. Unless `settings` is NULL, a day that is to be built
 * gets the settings to build it with there. */
MUST_USE bool job_plan(const JobPlanner *planner, const Job *job, Day day,
                       const DayRequest *request, JobPlan *plan, cJSON **settings, Error *err);
/* For a day that `awaits_revival`. Has the expired days that it reads planned as stale from now on,
 * with those that they read in turn. Says whether any of them was not so already. */
bool job_plan_revival(JobPlanner *planner, const Job *job, Day day);
#endif
