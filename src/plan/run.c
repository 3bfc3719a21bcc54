/* Rank 0 plans each day and tells the others. Building a day can make an earlier one stale, by
 * carrying late events to it, so the days are passed over until a pass builds nothing. That ends:
 * what a day carries depends only on its own lines, and those are taken in once. */
#include "plan/run.h"

#include "base/console.h"
#include "base/number.h"
#include "base/stop.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "plan/day_counts.h"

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
    bool is_first_pass, built_in_pass, gave_up;
} Run;

static bool is_wanted(const RunRequest *request, const LogSource *source) {
    return request->sources >> source->id & 1;
}

static bool has_input(const Run *run, const LogSource *source, Day day) {
    return is_wanted(run->request, source) && (run->request->each.inputs[source->id].count ||
                                               log_day_exists(run->warehouse, source, day));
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
    if (!in_use) in_use = request->sources & -request->sources;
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
    return false;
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
    DayRequest request = run->request->each;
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

/* One object for each day, whatever its sources. */
static void print_outcomes(const Run *run) {
    const Outcome *outcomes = BUF_ITEMS(&run->outcomes, Outcome);
    const size_t count = BUF_COUNT(&run->outcomes, Outcome);
    for (size_t first = 0, end = 0; first < count; first = end) {
        double seconds = 0;
        bool is_news = false;
        for (; end < count && outcomes[end].day == outcomes[first].day; end++) {
            seconds += outcomes[end].seconds;
            is_news |= outcomes[end].built || outcomes[end].failure ||
                       (run->request->each.named && outcomes[end].state != DAY_NO_INPUT);
        }
        if (!is_news) continue;
        cJSON *result = cJSON_CreateObject();
        cJSON_AddStringToObject(result, "dt", day_text(outcomes[first].day).text);
        cJSON_AddArrayToObject(result, "built");
        cJSON_AddNumberToObject(result, "seconds", round(seconds * 1000) / 1000);
        for (size_t i = first; i < end; i++) {
            add_to_result(&outcomes[i], result);
            day_counts_describe(run->warehouse, outcomes[i].source, outcomes[i].day, result);
        }
        document_print(result);
        cJSON_Delete(result);
    }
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

static bool report(Run *run, Error *err) {
    size_t with_input = 0, built = 0, failed = 0;
    if (run->request->json) print_outcomes(run);
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        with_input += outcome->state != DAY_NO_INPUT;
        built += outcome->built;
        if (run->request->each.named || (outcome->built && outcome->day != run->request->last))
            day_counts_tell(run->warehouse, outcome->source, outcome->day);
        if (outcome->outgrown)
            console_warn("%s is stale again: its logs changed while it was being built",
                         log_day_name(outcome->source, outcome->day).text);
        if (!outcome->failure) continue;
        if (failed++) console_error(err); /* The last failure is the command's own. */
        *err = *outcome->failure;
    }
    EACH_LOG_SOURCE (source)
        if (built && run->request->first != DAY_NONE) mention_stale_neighbours(run, source);
    /* A nightly run speaks of yesterday even if none of its lines has come. */
    EACH_LOG_SOURCE (source)
        if (!run->request->each.named && is_wanted(run->request, source))
            day_counts_tell(run->warehouse, source, run->request->last);
    if (failed) return false;
    if (!with_input) return fail_with_no_day(run->warehouse, run->request, err);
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
    const DayText dt = day_text(run->current->day);
    error_set(err, ERROR_STOPPED, NULL, "stopped by a signal before %s was built, after %zu day%s",
              dt.text, built, plural(built));
    if (run->request->each.force && run->is_first_pass)
        error_hint(err, "To resume, run it again from --dt %s.", dt.text);
    else
        error_hint(err, "The same command resumes at %s.", dt.text);
}

static void print_plan(const DayPlan *plan, bool follows_a_build, bool json, Buf *rows) {
    const bool may_follow = follows_a_build && plan->state == DAY_FRESH;
    const char *reason =
        may_follow ? "rebuilt if an earlier day changes what it reads" : plan->reason;
    if (json) {
        cJSON *result = cJSON_CreateObject();
        cJSON_AddStringToObject(result, "dt", day_text(plan->day).text);
        cJSON_AddStringToObject(result, "source", plan->source->name);
        cJSON_AddStringToObject(result, "state", day_state_name(plan->state));
        document_set_text(result, "reason", str_of(reason));
        cJSON_AddBoolToObject(result, "would_build", day_needs_building(plan));
        document_print(result);
        cJSON_Delete(result);
        return;
    }
    buf_printf(rows, "%s\t%s\t%s\t", log_day_name(plan->source, plan->day).text,
               day_needs_building(plan) ? "build" : "skip", day_state_name(plan->state));
    console_escape(rows, str_of(reason));
    buf_append_char(rows, '\n');
}

static bool dry_run(Run *run, Error *err) {
    bool ok = true, any_build = false, builds[LOG_SOURCE_COUNT] = {0};
    Buf rows = {0};
    const RunRequest *request = run->request;
    for (size_t i = 0; ok && i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        DayPlan plan;
        ok = planner_plan(&run->planner, outcome->source, outcome->day, &request->each, &plan, err);
        if (ok) print_plan(&plan, builds[outcome->source->id], request->json, &rows);
        any_build |= builds[outcome->source->id] |= day_needs_building(&plan);
        day_plan_free(&plan);
    }
    console_table(buf_str(&rows), 0);
    if (ok && !any_build) console_note("Nothing would be built.");
    buf_free(&rows);
    return ok;
}

static bool build_days(Run *run, Error *err) {
    if (!comm_agree(true, err)) return false;
    for (run->is_first_pass = true; run->is_first_pass || run->built_in_pass;
         run->is_first_pass = false) {
        if (pass_over_days(run, err)) continue;
        if (err->kind == ERROR_STOPPED && comm_is_root()) report_stop(run, err);
        return false;
    }
    return COMM_ON_ROOT(report(run, err), err);
}

bool run_days(Warehouse *warehouse, const RunRequest *request, Error *err) {
    Run run = {warehouse, request, .planner.warehouse = warehouse};
    list_outcomes(&run);
    bool ok = request->dry_run ? COMM_ON_ROOT(dry_run(&run, err), err) : build_days(&run, err);
    for (size_t i = 0; i < BUF_COUNT(&run.outcomes, Outcome); i++) {
        free(BUF_ITEMS(&run.outcomes, Outcome)[i].failure);
        cJSON_Delete(BUF_ITEMS(&run.outcomes, Outcome)[i].counts);
    }
    buf_free(&run.outcomes);
    planner_close(&run.planner);
    return ok;
}

uint64_t run_text_bytes(Warehouse *warehouse, const RunRequest *request) {
    Run run = {warehouse, request, .planner.warehouse = warehouse};
    uint64_t bytes = 0;
    list_outcomes(&run);
    for (size_t i = 0; i < BUF_COUNT(&run.outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run.outcomes, Outcome)[i];
        DayPlan plan;
        if (planner_plan(&run.planner, outcome->source, outcome->day, &request->each, &plan,
                         &(Error){0}) &&
            day_needs_building(&plan))
            bytes += input_text_bytes(&plan.input);
        day_plan_free(&plan);
    }
    buf_free(&run.outcomes);
    planner_close(&run.planner);
    return bytes;
}
