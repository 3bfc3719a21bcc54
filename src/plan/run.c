/* Rank 0 plans each day and tells the others. Building a day can make an earlier one stale, by
 * carrying late events to it, so the days are passed over until a pass builds nothing. That ends:
 * what a day carries depends only on its own lines, and those are taken in once. The jobs follow,
 * once the days of logs have settled. */
#include "plan/run.h"

#include "base/console.h"
#include "base/number.h"
#include "base/stop.h"
#include "business/rules.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "plan/day_counts.h"
#include "plan/job_pass.h"

#include <math.h>
#include <stdlib.h>

/* What this run has done about one day of one source. Only `source`, `day`, `state` and `built`
 * are on every rank. */
typedef struct {
    const LogSource *source;
    Day day;
    DayState state;
    bool built, outgrown; /* the latter: its logs have changed since this run built it */
    double seconds;
    Error *failure;
    Hash128 fingerprint, logs; /* of the last attempt */
    cJSON *counts;
} Outcome;

typedef struct {
    Warehouse *warehouse;
    const RunRequest *request;
    Planner planner;
    Buf outcomes; /* by day, then source */
    Outcome *current;
    JobPass jobs;
    Day last_told;
    bool is_first_pass, built_in_pass, gave_up;
} Run;

static bool is_wanted(const RunRequest *request, const LogSource *source) {
    return request->sources >> source->id & 1;
}

static bool has_input(const Run *run, const LogSource *source, Day day) {
    return is_wanted(run->request, source) && (run->request->each.inputs[source->id].count ||
                                               log_day_exists(run->warehouse, source, day));
}

static bool has_business(const Run *run, Day first, Day last) {
    const Day day =
        warehouse_after(run->warehouse, ORDERS_TABLE, first == DAY_NONE ? first : first - 1).day;
    return day != DAY_NONE && day <= last;
}

/* The mall's running totals would take an earlier day that is not built for a quiet one. */
static void list_earlier_mall_days(Run *run) {
    const LogSource *mall = &log_sources[SOURCE_MALL];
    bool has_totals = false;
    for (size_t i = 0; i < job_count(run->request->jobs); i++)
        has_totals |= job_pass_wants(&run->jobs, i) &&
                      job_at(run->request->jobs, i)->deep_origins & FROM_MALL;
    for (Day day = DAY_NONE; has_totals &&
                             (day = log_day_after(run->warehouse, mall, day)) != DAY_NONE &&
                             day < run->request->first;)
        BUF_PUSH(&run->outcomes, Outcome, mall, .day = day);
}

/* What the user has asked for holds only on the days that were named. */
static DayRequest request_for(const Run *run, Day day) {
    return day < run->request->first ? (DayRequest){0} : run->request->each;
}

/* Days that are named are looked at even with no input, for each source that is in use; if none is,
 * for the first that is wanted. */
static void list_outcomes(Run *run) {
    const RunRequest *request = run->request;
    const bool named = request->first != DAY_NONE;
    unsigned in_use = 0;
    EACH_LOG_SOURCE (source)
        if (is_wanted(request, source) &&
            (request->each.inputs[source->id].count ||
             log_day_after(run->warehouse, source, DAY_NONE) != DAY_NONE))
            in_use |= 1u << source->id;
    if (!in_use && !has_business(run, DAY_NONE, LAST_DAY))
        in_use = request->sources & -request->sources;
    list_earlier_mall_days(run);
    for (Day day = named ? request->first : log_day_after(run->warehouse, NULL, DAY_NONE);
         day != DAY_NONE && day <= request->last;
         day = named ? day + 1 : log_day_after(run->warehouse, NULL, day))
        EACH_LOG_SOURCE (source)
            if (in_use >> source->id & 1 && (named || has_input(run, source, day)))
                BUF_PUSH(&run->outcomes, Outcome, source, .day = day);
}

static bool any_has_input(const Run *run, Day day) {
    EACH_LOG_SOURCE (source)
        if (has_input(run, source, day)) return true;
    return has_business(run, day, day);
}

static bool fail_without_input(const DayPlan *plan, Error *err) {
    const char *name = plan->source->name;
    error_set(err, ERROR_FAILED, NULL, "%s", plan->reason);
    error_hint(err,
               "Load them with `daybook load %s PATH --dt %s`, or add --input %s=PATH. `daybook "
               "status` lists the days that have logs.",
               name, day_text(plan->day).text, name);
    return false;
}

/* Leaves the recipe in `message` if the day is to be built. */
static bool plan_on_root(Run *run, DayPlan *plan, Buf *message, Error *err) {
    Outcome *outcome = run->current;
    DayRequest request = request_for(run, outcome->day);
    /* A day that is as the user asked only follows its neighbours from then on. */
    if (!run->is_first_pass && (outcome->built || !outcome->failure))
        request.force = request.named = false;
    if (!planner_plan(&run->planner, outcome->source, outcome->day, &request, plan, err))
        return false;
    const bool alone = run->request->first == run->request->last;
    if (alone && ((plan->state == DAY_NO_INPUT && !any_has_input(run, plan->day)) ||
                  (plan->state == DAY_FROZEN && request.force)))
        return fail_without_input(plan, err);

    outcome->state = plan->state;
    cJSON_Delete(outcome->counts);
    outcome->counts = cJSON_Duplicate(plan->counts, true);
    if (!day_needs_building(plan)) {
        if (run->is_first_pass && (request.named || plan->state == DAY_FROZEN))
            console_note("%s: %s%s%s%s%s", log_day_name(plan->source, plan->day).text,
                         plan->state == DAY_NO_INPUT ? "skipped" : day_state_name(plan->state),
                         *plan->reason ? ": " : "", plan->reason, *plan->remark ? "; " : "",
                         plan->remark);
        return true;
    }
    /* A day that has failed is tried again only if something has changed, or been mended. */
    if (!run->is_first_pass && outcome->failure && !is_damage(outcome->failure) &&
        hash_equal(plan->fingerprint, outcome->fingerprint))
        return true;
    /* Logs that are still being written would have the day built for ever. */
    outcome->outgrown = outcome->built && !hash_equal(plan->logs, outcome->logs);
    if (outcome->outgrown) return true;
    outcome->fingerprint = plan->fingerprint;
    outcome->logs = plan->logs;
    if (!day_counts_require(run->warehouse, plan, err)) return false;
    if (plan->state == DAY_STALE)
        console_note("%s: rebuilding, because %s%s%s", log_day_name(plan->source, plan->day).text,
                     plan->reason, *plan->remark ? "; " : "", plan->remark);
    document_format(plan->recipe, message);
    return true;
}

static bool build_day(Run *run, const cJSON *recipe, const Input *input, Error *err) {
    const Outcome *outcome = run->current;
    LogBuild build = {run->warehouse, outcome->day, recipe, input, .briefly = outcome->built};
    if (outcome->source->build(&build, err)) return true;
    if (build.wrong_files && !document_get(recipe, "input"))
        error_hint(
            err, "%s To load the files anew, first withdraw them: `daybook unload %s --dt %s`.",
            path_format("%s", err->hint).text, outcome->source->name, day_text(outcome->day).text);
    return false;
}

static bool try_day(void *context, Error *err) {
    bool ok = false;
    Run *run = context;
    Outcome *outcome = run->current;
    const double started = clock_seconds();
    DayPlan plan = {0};
    Buf message = {0};
    cJSON *recipe = NULL;
    TRY(COMM_ON_ROOT(plan_on_root(run, &plan, &message, err), err) &&
        comm_broadcast_buf(&message, err));
    comm_broadcast(&outcome->state, sizeof outcome->state);
    profile_phase_done("plan", 0);
    if (message.len) {
        recipe = cJSON_ParseWithLength(message.data, message.len);
        TRY(comm_agree(stop_check_between_days(err), err) &&
            build_day(run, recipe, &plan.input, err));
        outcome->built = run->built_in_pass = true;
        outcome->seconds = clock_seconds() - started;
    }
    if (message.len || outcome->state == DAY_FRESH) {
        free(outcome->failure);
        outcome->failure = NULL;
    }
    ok = true;
done:
    cJSON_Delete(recipe);
    buf_free(&message);
    day_plan_free(&plan);
    return ok;
}

static bool pass_over_days(Run *run, Error *err) {
    run->built_in_pass = false;
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        Outcome *outcome = run->current = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        if (run->gave_up && !outcome->built) continue;
        if (commit_with_retries(run->warehouse, try_day, run, err)) continue;
        if (err->kind == ERROR_STOPPED) return false;
        if (!outcome->failure) outcome->failure = memory_new(1, sizeof *err);
        if (outcome->failure) {
            *outcome->failure = *err;
            error_context(outcome->failure, "could not build %s",
                          log_day_name(outcome->source, outcome->day).text);
        }
        /* Wrong settings would fail every other day too. */
        run->gave_up |= err->kind == ERROR_USAGE;
        *err = (Error){0};
        if (!comm_agree(true, err)) return false;
    }
    return true;
}

static void add_to_result(const Outcome *outcome, cJSON *result) {
    const LogSource *source = outcome->source;
    cJSON *built = document_get(result, "built");
    for (size_t i = 0; outcome->built && log_source_table(source, i); i++)
        document_put(built, NULL, cJSON_CreateString(log_source_table(source, i)->name));
    if (outcome->built && source->id == SOURCE_APP) {
        document_put(built, NULL, cJSON_CreateString(user_table.name));
        document_put(built, NULL, cJSON_CreateString(tmpid_table.name));
    }
    if (!outcome->failure)
        document_put_copy(result, source->name, outcome->counts);
    else if (!document_get(result, "error"))
        document_set_text(result, "error", str_of(outcome->failure->message));
}

/* The first day after `day` that the run has had to do with. */
static Day day_to_tell_after(const Run *run, Day day) {
    const RunRequest *request = run->request;
    Day next = warehouse_after(run->warehouse, ORDERS_TABLE,
                               day < request->first ? request->first - 1 : day)
                   .day;
    if (request->first == DAY_NONE || next == DAY_NONE || next > request->last) next = INT32_MAX;
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Day other = BUF_ITEMS(&run->outcomes, Outcome)[i].day;
        if (other > day && other < next) next = other;
    }
    for (size_t i = 0; i < BUF_COUNT(&run->jobs.outcomes, JobOutcome); i++) {
        const Day other = BUF_ITEMS(&run->jobs.outcomes, JobOutcome)[i].day;
        if (other > day && other < next) next = other;
    }
    return next == INT32_MAX ? DAY_NONE : next;
}

static void add_business_counts(const Run *run, Day day, cJSON *result) {
    const Entry entry = warehouse_find(run->warehouse, ORDERS_TABLE, day);
    Partition loaded;
    if (partition_open(&loaded, run->warehouse, &entry, &(Error){0}))
        document_put_copy(result, "business", document_get(loaded.manifest, "counts"));
    partition_close(&loaded);
}

static void add_job_to_result(const JobOutcome *outcome, cJSON *result) {
    for (size_t t = 0;
         !outcome->failure && !outcome->dropped && t < MOST_JOB_TABLES && outcome->job->tables[t];
         t++)
        document_put(document_get(result, "built"), NULL,
                     cJSON_CreateString(outcome->job->tables[t]->name));
    if (outcome->failure && !document_get(result, "error"))
        document_set_text(result, "error", str_of(outcome->failure->message));
}

/* A table with no dt is told of with the last day. */
static Day day_to_tell(const Run *run, Day day) { return day == DAY_NONE ? run->last_told : day; }

static void print_day(const Run *run, Day day) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "dt", day_text(day).text);
    cJSON_AddArrayToObject(result, "built");
    cJSON *seconds = cJSON_AddNumberToObject(result, "seconds", 0);
    const bool is_named = request_for(run, day).named && day <= run->request->last;
    bool is_news = false;
    double total = 0;
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        if (outcome->day != day) continue;
        is_news |=
            outcome->built || outcome->failure || (is_named && outcome->state != DAY_NO_INPUT);
        total += outcome->seconds;
        add_to_result(outcome, result);
        day_counts_describe(run->warehouse, outcome->source, day, result);
    }
    for (size_t i = 0; i < BUF_COUNT(&run->jobs.outcomes, JobOutcome); i++) {
        const JobOutcome *outcome = &BUF_ITEMS(&run->jobs.outcomes, JobOutcome)[i];
        if (day_to_tell(run, outcome->day) != day) continue;
        is_news = true;
        total += outcome->seconds;
        add_job_to_result(outcome, result);
    }
    is_news |= is_named && has_business(run, day, day);
    if (seconds) cJSON_SetNumberValue(seconds, round(total * 1000) / 1000);
    if (is_news) add_business_counts(run, day, result);
    if (is_news) document_print(result);
    cJSON_Delete(result);
}

/* One object for each day, whatever its sources. */
static void print_outcomes(Run *run) {
    run->last_told = run->request->last;
    if (run->request->first == DAY_NONE)
        for (Day day = DAY_NONE; (day = day_to_tell_after(run, day)) != DAY_NONE;)
            run->last_told = day;
    bool has_told_last = false;
    for (Day day = DAY_NONE; (day = day_to_tell_after(run, day)) != DAY_NONE;
         has_told_last |= day == run->last_told)
        print_day(run, day);
    if (!has_told_last) print_day(run, run->last_told);
}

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
        return FAIL(err,
                    "Load them with `daybook load app PATH` or `load mall`. `daybook status` lists "
                    "the days that "
                    "have logs.",
                    "no day from %s to %s has any logs", day_text(request->first).text,
                    day_text(request->last).text);
    if (first == DAY_NONE)
        return FAIL(err,
                    "Load some with `daybook load app PATH` or `load mall`, set app.path, or add "
                    "--dt DAY --input "
                    "app=PATH.",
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

static bool report(Run *run, Error *err) {
    size_t with_input = has_business(run, run->request->first, run->request->last), built = 0,
           failed = 0;
    if (run->request->json) print_outcomes(run);
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        with_input += outcome->state != DAY_NO_INPUT && outcome->day >= run->request->first;
        built += outcome->built;
        if (request_for(run, outcome->day).named ||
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
        if (!run->request->each.named && is_wanted(run->request, source))
            day_counts_tell(run->warehouse, source, run->request->last);
    report_jobs(run, &built, &failed, err);
    if (failed) return false;
    if (!with_input && !run->jobs.outcomes.len)
        return fail_with_no_day(run->warehouse, run->request, err);
    if (!built && run->request->first == DAY_NONE)
        console_note("Nothing to build: every day is up to date.");
    return true;
}

/* Tells of the days that were settled before a signal stopped the run, and where to resume. */
static void report_stop(Run *run, Error *err) {
    size_t built = 0;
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
    if (run->request->json) print_outcomes(run);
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

static cJSON *plan_document(Day day, const char *kind, const char *name, DayState state,
                            const char *reason) {
    cJSON *result = cJSON_CreateObject();
    document_set_text(result, "dt", str_of(day == DAY_NONE ? NULL : day_text(day).text));
    cJSON_AddStringToObject(result, kind, name);
    cJSON_AddStringToObject(result, "state", day_state_name(state));
    document_set_text(result, "reason", str_of(reason));
    cJSON_AddBoolToObject(result, "would_build", state == DAY_MISSING || state == DAY_STALE);
    return result;
}

static void print_plan(const DayPlan *plan, bool follows_a_build, bool json, Buf *rows) {
    const bool may_follow = follows_a_build && plan->state == DAY_FRESH;
    const char *reason =
        may_follow ? "rebuilt if an earlier day changes what it reads" : plan->reason;
    if (json) {
        cJSON *result = plan_document(plan->day, "source", plan->source->name, plan->state, reason);
        document_print(result);
        cJSON_Delete(result);
        return;
    }
    buf_printf(rows, "%s\t%s\t%s\t", log_day_name(plan->source, plan->day).text,
               day_needs_building(plan) ? "build" : "skip", day_state_name(plan->state));
    console_escape(rows, str_of(reason));
    buf_append_char(rows, '\n');
}

/* A day's jobs share a row. */
typedef struct {
    bool json;
    Buf *rows;
    Day day;
    size_t count, all;
} JobPreview;

static void end_job_row(JobPreview *preview) {
    if (preview->count > 1) buf_printf(preview->rows, "; and %zu more", preview->count - 1);
    if (preview->count) buf_append_char(preview->rows, '\n');
    preview->count = 0;
}

static void print_job_plan(void *context, const Job *job, Day day, const JobPlan *plan) {
    JobPreview *preview = context;
    const char *action = plan->drops ? "drop" : "build";
    preview->all++;
    if (preview->json) {
        cJSON *result = plan_document(day, "table", job_name(job), plan->state, plan->reason);
        document_print(result);
        cJSON_Delete(result);
        return;
    }
    if (day != preview->day) end_job_row(preview);
    preview->day = day;
    if (!preview->count++)
        buf_printf(preview->rows, "%s%s(jobs)\t%s\t%s\t%s: %s",
                   day == DAY_NONE ? "" : day_text(day).text, day == DAY_NONE ? "" : " ", action,
                   day_state_name(plan->state), job_name(job), plan->reason);
}

static bool dry_run(Run *run, Error *err) {
    bool ok = true, any_build = false, builds[LOG_SOURCE_COUNT] = {0};
    Buf rows = {0};
    const RunRequest *request = run->request;
    for (size_t i = 0; ok && i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        DayPlan plan;
        const DayRequest each = request_for(run, outcome->day);
        ok = planner_plan(&run->planner, outcome->source, outcome->day, &each, &plan, err);
        if (ok && (outcome->day >= request->first || day_needs_building(&plan)))
            print_plan(&plan, builds[outcome->source->id], request->json, &rows);
        any_build |= builds[outcome->source->id] |= day_needs_building(&plan);
        day_plan_free(&plan);
    }
    JobPreview preview = {.json = request->json, &rows};
    ok = ok && job_pass_preview(&run->jobs, print_job_plan, &preview, err);
    end_job_row(&preview);
    console_table(buf_str(&rows), 0);
    if (ok)
        console_note(any_build || preview.all ? "Jobs that read what changes would be built too."
                                              : "Nothing would be built.");
    buf_free(&rows);
    return ok;
}

/* Collective. What a failed day would have given cannot be read. */
static bool build_jobs(Run *run, Error *err) {
    run->current = NULL;
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        if (!has_input(run, outcome->source, outcome->day)) continue;
        for (size_t t = 0; outcome->failure && log_source_table(outcome->source, t); t++)
            job_planner_block(&run->jobs.planner, log_source_table(outcome->source, t)->name,
                              outcome->day);
    }
    return comm_agree(true, err) && (run->gave_up || job_pass_build(&run->jobs, err));
}

static bool build_days(Run *run, Error *err) {
    bool ok = comm_agree(true, err);
    for (run->is_first_pass = true; ok && (run->is_first_pass || run->built_in_pass);
         run->is_first_pass &= !ok)
        ok = pass_over_days(run, err);
    ok = ok && build_jobs(run, err);
    if (!ok && err->kind == ERROR_STOPPED && comm_is_root()) report_stop(run, err);
    if (!ok && err->kind == ERROR_STOPPED) return false;
    /* What was built before the jobs broke off is told of all the same. */
    Error earlier = {0};
    const bool all_built = COMM_ON_ROOT(report(run, ok ? err : &earlier), ok ? err : &earlier);
    if (!ok && !all_built && comm_is_root()) console_error(&earlier);
    return ok && all_built;
}

static void run_open(Run *run, Warehouse *warehouse, const RunRequest *request) {
    *run = (Run){warehouse, request, .planner.warehouse = warehouse,
                 .jobs = {warehouse,
                          {warehouse, request->jobs, .named = {request->first, request->last}},
                          request->wanted_jobs,
                          request->first,
                          request->last,
                          .each = request->each}};
    list_outcomes(run);
}

static void run_close(Run *run) {
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        free(BUF_ITEMS(&run->outcomes, Outcome)[i].failure);
        cJSON_Delete(BUF_ITEMS(&run->outcomes, Outcome)[i].counts);
    }
    for (size_t i = 0; i < BUF_COUNT(&run->jobs.outcomes, JobOutcome); i++)
        free(BUF_ITEMS(&run->jobs.outcomes, JobOutcome)[i].failure);
    buf_free(&run->outcomes);
    buf_free(&run->jobs.outcomes);
    planner_close(&run->planner);
    job_planner_close(&run->jobs.planner);
}

bool run_days(Warehouse *warehouse, const RunRequest *request, Error *err) {
    Run run;
    run_open(&run, warehouse, request);
    const bool ok =
        request->dry_run ? COMM_ON_ROOT(dry_run(&run, err), err) : build_days(&run, err);
    run_close(&run);
    return ok;
}

typedef struct {
    const Warehouse *warehouse;
    uint64_t rows;
} RowCount;

static void count_job_rows(void *context, const Job *job, Day day, const JobPlan *plan) {
    RowCount *count = context;
    for (const char *const *input = job->inputs; !plan->drops && *input; input++)
        count->rows += warehouse_find(count->warehouse, *input, day).rows;
}

uint64_t run_text_bytes(Warehouse *warehouse, const RunRequest *request, uint64_t *job_rows) {
    Run run;
    uint64_t bytes = 0;
    RowCount count = {warehouse, 0};
    run_open(&run, warehouse, request);
    *job_rows = job_pass_preview(&run.jobs, count_job_rows, &count, &(Error){0}) ? count.rows : 0;
    for (size_t i = 0; i < BUF_COUNT(&run.outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run.outcomes, Outcome)[i];
        DayPlan plan;
        const DayRequest each = request_for(&run, outcome->day);
        if (planner_plan(&run.planner, outcome->source, outcome->day, &each, &plan, &(Error){0}) &&
            day_needs_building(&plan))
            bytes += input_text_bytes(&plan.input);
        day_plan_free(&plan);
    }
    run_close(&run);
    return bytes;
}
