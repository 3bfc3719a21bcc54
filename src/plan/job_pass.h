/* job_pass.h: builds the jobs' days that are missing or stale, in order. A day's tables are
 * published together, less those that fail and those that read them. */
#ifndef DAYBOOK_JOB_PASS_H
#define DAYBOOK_JOB_PASS_H
#include "plan/doubts.h"
#include "plan/job_plan.h"
#include "store/excerpt_cache.h"

typedef struct {
    Warehouse *warehouse;
    JobPlanner planner;
    const bool *wanted; /* for each job; NULL for all */
    Day first, last; /* `first` is DAY_NONE for every day. Days before it are built as far as later
                        ones need them */
    DayRequest each;
    ExcerptCache *excerpts;
    UniqueName news_after; /* the user has been told of the changes up to this commit */

    Day day; /* under way */
    unsigned stage;
    bool has_built;
    bool goes_again; /* over all the days, since some that have expired are needed */
    Buf outcomes;    /* JobOutcome, on rank 0 */
    Doubts left_out; /* there too: the days that cannot follow a later change. Free it */
} JobPass;

static inline bool job_pass_wants(const JobPass *pass, size_t job) {
    return !pass->wanted || pass->wanted[job];
}

typedef struct {
    const Job *job;
    Day day;
    double seconds;
    Error *failure; /* NULL if it was built, or dropped. The caller frees it */
    bool dropped;
    unsigned written; /* a bit for each of its tables; a correction writes only those that change */
} JobOutcome;

/* Collective. A job that fails is among the outcomes; the pass itself fails only if it cannot go
 * on. */
MUST_USE bool job_pass_build(JobPass *pass, Error *err);

/* Not collective. Visits what the pass would build, were nothing else built first. */
typedef void JobVisitor(void *context, const Job *job, Day day, const JobPlan *plan);
MUST_USE bool job_pass_preview(JobPass *pass, JobVisitor *visit, void *context, Error *err);
#endif
