/* Rank 0 plans each day and tells the others. Building a day can make an earlier one stale, by
 * carrying late events to it, so the days are passed over until a pass builds nothing. That ends:
 * what a day carries depends only on its own lines, and those are taken in once. */
#include "plan/run.h"

#include "base/console.h"
#include "base/number.h"
#include "base/stop.h"
#include "catalog/catalog.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "events/app_build.h"

#include <math.h>
#include <stdlib.h>

/* What this run has done about one day. Only `day`, `state` and `built` are on every rank. */
typedef struct {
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
    Buf outcomes;
    Outcome *current;
    bool is_first_pass, built_in_pass, gave_up;
} Run;

static Day next_day(const Warehouse *warehouse, const RunRequest *request, Day day) {
    if (request->first == DAY_NONE)
        day = app_day_after(warehouse, day);
    else
        day = day == DAY_NONE ? request->first : day + 1;
    return day <= request->last ? day : DAY_NONE;
}

static bool fail_without_input(const DayPlan *plan, Error *err) {
    const DayText dt = day_text(plan->day);
    error_set(err, ERROR_FAILED, NULL, "%s", plan->reason);
    error_hint(err,
               "Load them with `daybook load app PATH --dt %s`, or add --input app=PATH. `daybook "
               "status` lists the days that have logs.",
               dt.text);
    return false;
}

/* Leaves the recipe in `message` if the day is to be built. */
static bool plan_on_root(Run *run, DayPlan *plan, Buf *message, Error *err) {
    Outcome *outcome = run->current;
    DayRequest request = run->request->each;
    /* A day that is as the user asked only follows its neighbours from then on. */
    if (!run->is_first_pass && (outcome->built || !outcome->failure))
        request.force = request.named = false;
    if (!planner_plan(&run->planner, outcome->day, &request, plan, err)) return false;
    const bool alone = run->request->first == run->request->last;
    if (alone && (plan->state == DAY_NO_INPUT || (plan->state == DAY_FROZEN && request.force)))
        return fail_without_input(plan, err);

    outcome->state = plan->state;
    cJSON_Delete(outcome->counts);
    outcome->counts = cJSON_Duplicate(plan->counts, true);
    if (!day_needs_building(plan)) {
        if (run->is_first_pass && (request.named || plan->state == DAY_FROZEN))
            console_note("%s: %s%s%s%s%s", day_text(plan->day).text,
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
    if (plan->state == DAY_STALE)
        console_note("%s: rebuilding, because %s%s%s", day_text(plan->day).text, plan->reason,
                     *plan->remark ? "; " : "", plan->remark);
    document_format(plan->recipe, message);
    return true;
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
            app_build(run->warehouse, outcome->day, recipe, &plan.input, outcome->built, err));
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
            error_context(outcome->failure, "could not build %s", day_text(outcome->day).text);
        }
        /* Wrong settings would fail every other day too. */
        run->gave_up |= err->kind == ERROR_USAGE;
        *err = (Error){0};
        if (!comm_agree(true, err)) return false;
    }
    return true;
}

static void print_outcome(const Run *run, const Outcome *outcome) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "dt", day_text(outcome->day).text);
    cJSON *built = cJSON_AddArrayToObject(result, "built");
    if (outcome->built) {
        for (size_t i = 0; i < APP_DAY_TABLE_COUNT; i++)
            document_put(built, NULL, cJSON_CreateString(app_day_tables[i]->name));
        document_put(built, NULL, cJSON_CreateString(user_table.name));
        document_put(built, NULL, cJSON_CreateString(tmpid_table.name));
    }
    cJSON_AddNumberToObject(result, "seconds", round(outcome->seconds * 1000) / 1000);
    if (outcome->failure)
        document_set_text(result, "error", str_of(outcome->failure->message));
    else
        document_put_copy(result, "app", outcome->counts);
    if (run->request->each.named || outcome->built || outcome->failure) document_print(result);
    cJSON_Delete(result);
}

/* Days outside the range can be left stale: earlier ones by late events, later ones by identity. */
static void mention_stale_neighbours(Run *run) {
    const RunRequest *request = run->request;
    const Day reach = (Day)settings_number(run->warehouse->settings, "wash.carry_days");
    Day day = request->first - reach - 1;
    for (bool past_range = false;
         !past_range && (day = app_day_after(run->warehouse, day)) != DAY_NONE;) {
        DayPlan plan = {0};
        past_range = day > request->last;
        if ((day < request->first || past_range) &&
            planner_plan(&run->planner, day, &(DayRequest){0}, &plan, &(Error){0}) &&
            plan.state == DAY_STALE) {
            console_note("%s is now stale: %s. `daybook run` repairs every stale day.",
                         day_text(day).text, plan.reason);
            past_range = true;
        }
        day_plan_free(&plan);
    }
}

static bool fail_with_no_day(const Warehouse *warehouse, const RunRequest *request, Error *err) {
    Day first = app_day_after(warehouse, DAY_NONE);
    if (request->first != DAY_NONE)
        return FAIL(err,
                    "Load them with `daybook load app PATH`. `daybook status` lists the days that "
                    "have logs.",
                    "no day from %s to %s has any logs", day_text(request->first).text,
                    day_text(request->last).text);
    if (first == DAY_NONE)
        return FAIL(err,
                    "Load some with `daybook load app PATH`, set app.path, or add --dt DAY --input "
                    "app=PATH.",
                    "warehouse \"%s\" has no logs", warehouse->path);
    console_note("Nothing to build: %s is not over yet. Name it with --dt to build it as it is.",
                 day_text(first).text);
    return true;
}

static bool report(Run *run, Error *err) {
    size_t with_input = 0, built = 0, failed = 0;
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        if (run->request->json && (outcome->state != DAY_NO_INPUT || outcome->failure))
            print_outcome(run, outcome);
        with_input += outcome->state != DAY_NO_INPUT;
        built += outcome->built;
        if (outcome->outgrown)
            console_warn("%s is stale again: its logs changed while it was being built",
                         day_text(outcome->day).text);
        if (!outcome->failure) continue;
        if (failed++) console_error(err); /* The last failure is the command's own. */
        *err = *outcome->failure;
    }
    if (built && run->request->first != DAY_NONE) mention_stale_neighbours(run);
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
        if (!run->request->json ||
            !(outcome->built || outcome->failure || outcome->state == DAY_FRESH))
            continue;
        /* A day's counts are otherwise read by the pass after the one that built it. */
        if (planner_plan(&run->planner, outcome->day, &run->request->each, &plan, &(Error){0})) {
            cJSON_Delete(outcome->counts);
            outcome->counts = cJSON_Duplicate(plan.counts, true);
        }
        print_outcome(run, outcome);
        day_plan_free(&plan);
    }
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
        cJSON_AddStringToObject(result, "state", day_state_name(plan->state));
        document_set_text(result, "reason", str_of(reason));
        cJSON_AddBoolToObject(result, "would_build", day_needs_building(plan));
        document_print(result);
        cJSON_Delete(result);
        return;
    }
    buf_printf(rows, "%s\t%s\t%s\t", day_text(plan->day).text,
               day_needs_building(plan) ? "build" : "skip", day_state_name(plan->state));
    console_escape(rows, str_of(reason));
    buf_append_char(rows, '\n');
}

static bool dry_run(Run *run, Error *err) {
    bool ok = true, any_build = false;
    Buf rows = {0};
    const RunRequest *request = run->request;
    for (Day day = DAY_NONE; ok && (day = next_day(run->warehouse, request, day)) != DAY_NONE;) {
        DayPlan plan;
        ok = planner_plan(&run->planner, day, &request->each, &plan, err);
        if (ok) print_plan(&plan, any_build, request->json, &rows);
        any_build |= day_needs_building(&plan);
        day_plan_free(&plan);
    }
    console_table(buf_str(&rows), 0);
    if (ok && !any_build) console_note("Nothing would be built.");
    buf_free(&rows);
    return ok;
}

static bool build_days(Run *run, Error *err) {
    for (Day day = DAY_NONE; (day = next_day(run->warehouse, run->request, day)) != DAY_NONE;)
        BUF_PUSH(&run->outcomes, Outcome, .day = day);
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
    bool ok = request->dry_run ? COMM_ON_ROOT(dry_run(&run, err), err) : build_days(&run, err);
    for (size_t i = 0; i < BUF_COUNT(&run.outcomes, Outcome); i++) {
        free(BUF_ITEMS(&run.outcomes, Outcome)[i].failure);
        cJSON_Delete(BUF_ITEMS(&run.outcomes, Outcome)[i].counts);
    }
    buf_free(&run.outcomes);
    planner_close(&run.planner);
    return ok;
}

uint64_t run_text_bytes(const Warehouse *warehouse, const RunRequest *request) {
    Planner planner = {.warehouse = warehouse};
    uint64_t bytes = 0;
    for (Day day = DAY_NONE; (day = next_day(warehouse, request, day)) != DAY_NONE;) {
        DayPlan plan;
        if (planner_plan(&planner, day, &request->each, &plan, &(Error){0}) &&
            day_needs_building(&plan))
            bytes += input_text_bytes(&plan.input);
        day_plan_free(&plan);
    }
    planner_close(&planner);
    return bytes;
}
