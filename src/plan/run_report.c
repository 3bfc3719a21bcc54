/* What a run says when it ends. */
#include "base/console.h"
#include "base/number.h"
#include "catalog/source_list.h"
#include "plan/day_counts.h"
#include "plan/run_state.h"
#include "plan/waiting.h"

/* Days outside the range can be left stale: earlier ones by late events, later ones by identity. */
static void mention_stale_neighbours(Run *run, const LogSource *source) {
    const RunRequest *request = run->request;
    const Day reach = (Day)settings_number(run->warehouse->settings, "wash.carry_days");
    Day day = request->first - reach - 1;
    for (bool past_range = false;
         !past_range && (day = log_day_after(run->warehouse, source, day)) != DAY_NONE;) {
        DayPlan plan = {0};
        past_range = day > request->last;
        if ((day < request->first || past_range) &&
            planner_plan(&run->planner, source, day, &(DayRequest){0}, &plan, &(Error){0}) &&
            plan.state == DAY_STALE) {
            console_note("%s is now stale: %s. `daybook run` repairs every stale day.",
                         log_day_name(source, day).text, plan.reason);
            past_range = true;
        }
        day_plan_free(&plan);
    }
}

static bool fail_with_no_day(const Warehouse *warehouse, const RunRequest *request, Error *err) {
    Day first = log_day_after(warehouse, NULL, DAY_NONE);
    if (first == DAY_NONE) first = warehouse_after(warehouse, ORDERS_TABLE, DAY_NONE).day;
    if (request->first != DAY_NONE)
        return FAIL(
            err, "Load them with `daybook load`. `daybook status` lists the days that have input.",
            "no day from %s to %s has any logs", day_text(request->first).text,
            day_text(request->last).text);
    if (first == DAY_NONE)
        return FAIL(err,
                    "Load some with `daybook load app PATH`, `load mall` or `load business`; set "
                    "app.path; or add --dt DAY --input app=PATH.",
                    "warehouse \"%s\" has no logs", warehouse->path);
    console_note("Nothing to build: %s is not over yet. Name it with --dt to build it as it is.",
                 day_text(first).text);
    return true;
}

/* The last failure is the command's own. */
static void add_failure(const Error *failure, size_t *failed, Error *err) {
    if ((*failed)++) console_error(err);
    *err = *failure;
}

/* A job that fails on many days is told of once. */
static void report_jobs(const Run *run, size_t *built, size_t *failed, Error *err) {
    const JobOutcome *outcomes = BUF_ITEMS(&run->jobs.outcomes, JobOutcome),
                     *end = outcomes + BUF_COUNT(&run->jobs.outcomes, JobOutcome);
    Dict told = {0};
    for (const JobOutcome *outcome = outcomes; outcome < end; outcome++) {
        const uint32_t known = told.count;
        *built += !outcome->failure;
        if (!outcome->failure || dict_add(&told, str_of(job_name(outcome->job))) < known) continue;
        size_t others = 0;
        for (const JobOutcome *other = outcome + 1; other < end; other++)
            others += other->job == outcome->job && other->failure;
        add_failure(outcome->failure, failed, err);
        if (outcome->job->fault) continue;
        error_context(err, "could not build %s%s%s%s", job_name(outcome->job),
                      outcome->day == DAY_NONE ? "" : " for ",
                      outcome->day == DAY_NONE ? "" : day_text(outcome->day).text,
                      others ? path_format(" and %zu other day%s", others, plural(others)).text
                             : "");
    }
    dict_free(&told);
}

/* Days that are named have been told of already. */
static void mention_quiet_days(const Run *run) {
    const LogSource *mall = &mall_source;
    const Day first = log_day_after(run->warehouse, mall, DAY_NONE);
    Day told = first;
    for (size_t i = 0; first != DAY_NONE && i < BUF_COUNT(&run->jobs.outcomes, JobOutcome); i++) {
        const JobOutcome *outcome = &BUF_ITEMS(&run->jobs.outcomes, JobOutcome)[i];
        if (outcome->day <= told || outcome->failure || outcome->dropped ||
            !(outcome->job->deep_origins & FROM_MALL) || outcome->job->origins & FROM_APP ||
            run_request_for(run, outcome->day).named ||
            log_day_exists(run->warehouse, mall, outcome->day))
            continue;
        told = outcome->day;
        console_warn("%s: no logs are loaded, so it counts as a quiet day",
                     log_day_name(mall, told).text);
    }
}

static void mention_waiting_lines(const Run *run) {
    Waiting waiting = {0};
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++)
        waiting_add(&waiting, run->warehouse, &BUF_ITEMS(&run->outcomes, Outcome)[i].waiting);
    if (waiting.lines) console_warn("%s", waiting_describe(&waiting).text);
}

bool run_report(Run *run, Error *err) {
    size_t with_input = run_has_business(run, run->request->first, run->request->last), built = 0,
           failed = 0;
    run_tell_restated(run);
    if (run->request->json) run_print_results(run);
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        with_input += outcome->state != DAY_NO_INPUT && outcome->day >= run->request->first;
        built += outcome->built || outcome->corrected;
        if (run_request_for(run, outcome->day).named ||
            (outcome->built && outcome->day != run->request->last))
            day_counts_tell(run->warehouse, outcome->source, outcome->day);
        if (outcome->outgrown)
            console_warn("%s is stale again: its logs changed while it was being built",
                         log_day_name(outcome->source, outcome->day).text);
        if (outcome->failure) add_failure(outcome->failure, &failed, err);
    }
    EACH_LOG_SOURCE (source)
        if (built && run->request->first != DAY_NONE) mention_stale_neighbours(run, source);
    /* A nightly run speaks of yesterday even if none of its lines has come. */
    EACH_LOG_SOURCE (source)
        if (!run->request->each.named && run_wants_source(run->request, source))
            day_counts_tell(run->warehouse, source, run->request->last);
    mention_quiet_days(run);
    mention_waiting_lines(run);
    doubts_warn(&run->left_out, NULL);
    doubts_warn(&run->jobs.left_out, NULL);
    report_jobs(run, &built, &failed, err);
    if (failed) return false;
    if (!with_input && !run->jobs.outcomes.len)
        return fail_with_no_day(run->warehouse, run->request, err);
    const bool has_warned = doubts_any(&run->left_out) || doubts_any(&run->jobs.left_out);
    if (!built && run->request->first == DAY_NONE && !has_warned)
        console_note("Nothing to build: every day is up to date.");
    return true;
}

void run_report_stop(Run *run, Error *err) {
    size_t built = 0;
    run_tell_restated(run);
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        DayPlan plan = {0};
        built += outcome->built;
        if (outcome->failure) console_error(outcome->failure);
        if (!outcome->built && !outcome->failure && outcome->state != DAY_FRESH)
            outcome->state = DAY_NO_INPUT; /* so that it is not reported */
        if (!run->request->json || !outcome->built) continue;
        /* A day's counts are otherwise read by the pass after the one that built it. */
        if (planner_plan(&run->planner, outcome->source, outcome->day, &run->request->each, &plan,
                         &(Error){0})) {
            cJSON_Delete(outcome->counts);
            outcome->counts = cJSON_Duplicate(plan.counts, true);
        }
        day_plan_free(&plan);
    }
    if (run->request->json) run_print_results(run);
    const DayText dt = day_text(run->current                ? run->current->day
                                : run->jobs.day == DAY_NONE ? run->request->last
                                                            : run->jobs.day);
    error_set(err, ERROR_STOPPED, NULL, "stopped by a signal before %s was built, after %zu day%s",
              dt.text, built, plural(built));
    if (run->request->each.force && run->is_first_pass)
        error_hint(err, "To resume, run it again from --dt %s.", dt.text);
    else
        error_hint(err, "The same command resumes at %s.", dt.text);
}
