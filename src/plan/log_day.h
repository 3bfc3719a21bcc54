/* log_day.h: whether a day of one source's logs is up to date, and what building it takes. Not
 * collective.
 *
 * A day's manifest holds a fingerprint of each thing that shaped its rows. The day is stale when
 * one of them, worked out again from the warehouse as it is now, differs. */
#ifndef DAYBOOK_LOG_DAY_H
#define DAYBOOK_LOG_DAY_H
#include "logs/log_source.h"
#include "store/partition.h"

typedef enum {
    DAY_NO_INPUT,
    DAY_MISSING, /* it has input, but has not been built */
    DAY_STALE,
    DAY_FRESH,
    DAY_FROZEN, /* built, and its input is gone */
} DayState;

const char *day_state_name(DayState state);
#define WITHDRAWN_REASON "it had figures that were unloaded, and shows no rows until it is rebuilt"
#define ERASURE_REASON "rows that also counted for others have been erased"

typedef struct {
    const char *const *paths;
    size_t count;
    const char *const *sources; /* beside them */
} InputPaths;

typedef struct {
    bool named; /* by --dt, so that it takes today's settings and reference data */
    bool alone; /* and with no other day, so that it is built even from carried lines only */
    bool force;
    bool whole;                          /* a correction has been tried, and has given way */
    InputPaths inputs[LOG_SOURCE_COUNT]; /* of --input */
} DayRequest;

/* Lines that a built day has for one that does not exist. */
typedef struct {
    const LogSource *source;
    Day day;
    uint64_t lines;
    bool makes_day; /* a run builds that day unasked, since --dt did not put them elsewhere */
} WaitingLines;

typedef struct {
    const LogSource *source;
    Day day;
    DayState state;
    char reason[512];    /* why it is in that state; may be empty */
    char remark[512];    /* what else the user should know; may be empty */
    cJSON *counts;       /* of the build that stands, or NULL */
    cJSON *recipe;       /* for the source's build, if the day has input */
    Hash128 fingerprint; /* of the recipe */
    Hash128 logs;        /* the part of it that stands for the day's own lines */
    Input input;         /* listed if the day is to be built whole */
    bool drops;          /* it is stale because it was built from carried lines, and has none now */
    bool is_correctable; /* it is stale only for earlier days' identity: see app/earlier_days.h */
    bool is_outdated;    /* it is frozen, and a rebuild would give other rows */
    UniqueName changed_by; /* then the last commit that gave it lines */
    bool is_misfiled;      /* some of that input may be of other days: see refile_logs */
    Buf waiting;           /* WaitingLines */
} DayPlan;

static inline bool day_needs_building(const DayPlan *plan) {
    return plan->state == DAY_MISSING || plan->state == DAY_STALE;
}

/* Set `warehouse`. Planning a day reads its neighbours' manifests, so the last few are kept. */
typedef struct {
    const Warehouse *warehouse;
    Partition recent[LOG_SOURCE_COUNT][32], temporary_ids;
} Planner;

/* Free the plan even after a failure. */
MUST_USE bool planner_plan(Planner *planner, const LogSource *source, Day day,
                           const DayRequest *request, DayPlan *plan, Error *err);
void day_plan_free(DayPlan *plan);
void planner_close(Planner *planner);

#endif
