/* A run builds the days of logs, and once those have settled, the jobs. */
#include "base/console.h"
#include "catalog/source_list.h"
#include "comm/comm.h"
#include "load/prescan.h"
#include "plan/run_state.h"
#include "store/chunk_cache.h"

#include <stdlib.h>

/* The mall's running totals would take an earlier day that is not built for a quiet one. */
static void list_earlier_mall_days(Run *run) {
    const LogSource *mall = &mall_source;
    bool has_totals = false;
    for (size_t i = 0; i < job_count(run->request->jobs); i++)
        has_totals |= job_pass_wants(&run->jobs, i) &&
                      job_at(run->request->jobs, i)->deep_origins & FROM_MALL;
    for (Day day = DAY_NONE; has_totals &&
                             (day = log_day_after(run->warehouse, mall, day)) != DAY_NONE &&
                             day < run->request->first;)
        BUF_PUSH(&run->outcomes, Outcome, mall, .day = day);
}

/* Days that are named are looked at even with no input, for each source that is in use; if none is,
 * for the first that is wanted. */
static void list_outcomes(Run *run) {
    const RunRequest *request = run->request;
    const bool named = request->first != DAY_NONE;
    unsigned in_use = 0;
    EACH_LOG_SOURCE (source)
        if (run_wants_source(request, source) &&
            (request->each.inputs[source->id].count ||
             log_day_after(run->warehouse, source, DAY_NONE) != DAY_NONE))
            in_use |= 1u << source->id;
    if (!in_use && !run_has_business(run, DAY_NONE, LAST_DAY))
        in_use = request->sources & -request->sources;
    list_earlier_mall_days(run);
    for (Day day = named ? request->first : log_day_after(run->warehouse, NULL, DAY_NONE);
         day != DAY_NONE && day <= request->last;
         day = named ? day + 1 : log_day_after(run->warehouse, NULL, day))
        EACH_LOG_SOURCE (source)
            if (in_use >> source->id & 1 && (named || run_has_input(run, source, day)))
                BUF_PUSH(&run->outcomes, Outcome, source, .day = day);
}

/* Collective. What a failed day would have given cannot be read. */
static bool build_jobs(Run *run, Error *err) {
    prescan_drop(run->request->prescan);
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        if (!run_has_input(run, outcome->source, outcome->day)) continue;
        for (size_t t = 0; outcome->failure && log_source_table(outcome->source, t); t++)
            job_planner_block(&run->jobs.planner, log_source_table(outcome->source, t)->name,
                              outcome->day);
    }
    if (comm_is_root()) warehouse_copy(&run->before, run->warehouse);
    return comm_agree(true, err) && (run->gave_up || job_pass_build(&run->jobs, err));
}

static bool build_days(Run *run, Error *err) {
    bool ok = comm_agree(true, err);
    ok = ok && log_pass_build(run, err);
    ok = ok && build_jobs(run, err);
    if (!ok && err->kind == ERROR_STOPPED && comm_is_root()) run_report_stop(run, err);
    if (!ok && err->kind == ERROR_STOPPED) return false;
    /* What was built before the jobs broke off is told of all the same. */
    Error earlier = {0};
    const bool all_built = COMM_ON_ROOT(run_report(run, ok ? err : &earlier), ok ? err : &earlier);
    if (!ok && !all_built && comm_is_root()) console_error(&earlier);
    return ok && all_built;
}

/* The commit with which the last whole run ended, since that builds the latest day last. */
static UniqueName last_commit_of_latest_day(const Warehouse *warehouse, const JobList *jobs) {
    UniqueName last = {{0}};
    Day latest = DAY_NONE;
    for (size_t i = 0; i < job_count(jobs); i++) {
        const Entry entry = warehouse_before(warehouse, job_name(job_at(jobs, i)), INT32_MAX);
        if (!entry_exists(&entry) || entry.day < latest || entry.marks & MARK_EXPIRED) continue;
        const UniqueName id = *entry.first_id.text ? entry.first_id : entry.id;
        if (entry.day > latest || strcmp(id.text, last.text) > 0) last = id;
        latest = entry.day;
    }
    return last;
}

static void run_open(Run *run, Warehouse *warehouse, const RunRequest *request) {
    const size_t cache_bytes = warehouse->budget.memory / 64;
    chunk_cache_open(cache_bytes);
    *run = (Run){warehouse, request, .planner.warehouse = warehouse,
                 .excerpts = {warehouse, {cache_bytes}},
                 .jobs = {warehouse,
                          {warehouse, request->jobs, .named = {request->first, request->last}},
                          request->wanted_jobs,
                          request->first,
                          request->last,
                          .each = request->each,
                          .excerpts = &run->excerpts}};
    run->jobs.news_after = last_commit_of_latest_day(warehouse, request->jobs);
}

static void run_close(Run *run) {
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        free(BUF_ITEMS(&run->outcomes, Outcome)[i].failure);
        cJSON_Delete(BUF_ITEMS(&run->outcomes, Outcome)[i].counts);
        buf_free(&BUF_ITEMS(&run->outcomes, Outcome)[i].waiting);
    }
    for (size_t i = 0; i < BUF_COUNT(&run->jobs.outcomes, JobOutcome); i++)
        free(BUF_ITEMS(&run->jobs.outcomes, JobOutcome)[i].failure);
    warehouse_close(&run->before);
    buf_free(&run->restated);
    buf_free(&run->outcomes);
    buf_free(&run->jobs.outcomes);
    cache_free(&run->excerpts.known);
    chunk_cache_close();
    doubts_free(&run->left_out);
    doubts_free(&run->jobs.left_out);
    planner_close(&run->planner);
    job_planner_close(&run->jobs.planner);
}

bool run_days(Warehouse *warehouse, const RunRequest *request, Error *err) {
    Run run;
    run_open(&run, warehouse, request);
    bool ok = request->dry_run || log_pass_refile(&run, err);
    list_outcomes(&run);
    ok = ok &&
         (request->dry_run ? COMM_ON_ROOT(run_preview(&run, err), err) : build_days(&run, err));
    run_close(&run);
    return ok;
}

typedef struct {
    const Warehouse *warehouse;
    uint64_t rows;
} RowCount;

static void count_job_rows(void *context, const Job *job, Day day, const JobPlan *plan) {
    RowCount *count = context;
    for (const char *const *input = job->inputs; !plan->drops && !plan->is_correctable && *input;
         input++)
        count->rows += warehouse_find(count->warehouse, *input, day).rows;
}

uint64_t run_text_bytes(Warehouse *warehouse, const RunRequest *request, uint64_t *job_rows) {
    Run run;
    uint64_t bytes = 0;
    RowCount count = {warehouse, 0};
    run_open(&run, warehouse, request);
    list_outcomes(&run);
    *job_rows = job_pass_preview(&run.jobs, count_job_rows, &count, &(Error){0}) ? count.rows : 0;
    for (size_t i = 0; i < BUF_COUNT(&run.outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run.outcomes, Outcome)[i];
        DayPlan plan;
        const DayRequest each = run_request_for(&run, outcome->day);
        if (planner_plan(&run.planner, outcome->source, outcome->day, &each, &plan, &(Error){0}) &&
            day_needs_building(&plan) && !plan.is_correctable)
            bytes += input_text_bytes(&plan.input);
        day_plan_free(&plan);
    }
    run_close(&run);
    return bytes;
}
