/* Rank 0 plans each day of logs and tells the others. Building a day can make an earlier one stale,
 * by carrying late events to it, so the days are passed over until a pass builds nothing. That
 * ends: what a day carries depends only on its own lines, and those are taken in once. */
#include "app/earlier_days.h"
#include "base/console.h"
#include "base/stop.h"
#include "catalog/source_list.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "load/day_drop.h"
#include "load/load.h"
#include "load/prescan.h"
#include "mall/mall_build.h"
#include "plan/day_counts.h"
#include "plan/run_state.h"
#include "store/patch.h"

#include <stdlib.h>

static bool any_has_input(const Run *run, Day day) {
    EACH_LOG_SOURCE (source)
        if (run_has_input(run, source, day)) return true;
    return run_has_business(run, day, day);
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

/* Under retention most days are frozen, so a run warns only of those that have missed lines since
 * the last one. */
static void note_left_out_lines(Run *run, const DayPlan *plan) {
    if (!plan->is_outdated || strcmp(plan->changed_by.text, run->jobs.news_after.text) <= 0) return;
    doubts_add(&run->left_out, DOUBT_OUTDATED, (Subject)plan->source->id, plan->day,
               path_format("%s; %s", plan->reason, plan->remark).text);
}

/* Leaves the recipe in `message` if the day is to be built. */
static bool plan_on_root(Run *run, DayPlan *plan, Buf *message, Error *err) {
    Outcome *outcome = run->current;
    DayRequest request = run_request_for(run, outcome->day);
    /* A day that is as the user asked only follows its neighbours from then on. */
    if (!run->is_first_pass && (outcome->built || !outcome->failure))
        request.force = request.named = false;
    request.whole = run->builds_whole;
    if (!planner_plan(&run->planner, outcome->source, outcome->day, &request, plan, err))
        return false;
    if (request.alone && run->is_first_pass &&
        ((plan->state == DAY_NO_INPUT && !any_has_input(run, plan->day)) ||
         (plan->state == DAY_FROZEN && request.force)))
        return fail_without_input(plan, err);

    outcome->state = plan->state;
    cJSON_Delete(outcome->counts);
    outcome->counts = cJSON_Duplicate(plan->counts, true);
    outcome->waiting.len = 0;
    buf_append_str(&outcome->waiting, buf_str(&plan->waiting));
    if (!day_needs_building(plan)) {
        note_left_out_lines(run, plan);
        if (run->is_first_pass && (request.named || (plan->state == DAY_FROZEN && *plan->remark)))
            console_note("%s: %s%s%s%s%s", log_day_name(plan->source, plan->day).text,
                         plan->state == DAY_NO_INPUT ? "skipped" : day_state_name(plan->state),
                         *plan->reason ? ": " : "", plan->reason, *plan->remark ? "; " : "",
                         plan->remark);
        return true;
    }
    /* A day that has failed is tried again only if something has changed, or been repaired. */
    if (!run->is_first_pass && outcome->failure && !is_damage(outcome->failure) &&
        hash_equal(plan->fingerprint, outcome->fingerprint))
        return true;
    /* Logs that are still being written would have the day built for ever. */
    outcome->outgrown = outcome->built && !hash_equal(plan->logs, outcome->logs);
    if (outcome->outgrown) return true;
    outcome->fingerprint = plan->fingerprint;
    outcome->logs = plan->logs;
    if (!day_counts_require(run->warehouse, plan, err)) return false;
    if (plan->drops) cJSON_AddTrueToObject(plan->recipe, "drops");
    if (plan->state == DAY_STALE && !plan->is_correctable)
        console_note("%s: %s, because %s%s%s", log_day_name(plan->source, plan->day).text,
                     plan->drops ? "withdrawing its tables" : "rebuilding", plan->reason,
                     *plan->remark ? "; " : "", plan->remark);
    document_format(plan->recipe, message);
    return true;
}

static bool drop_day(Run *run, Error *err) {
    const Outcome *outcome = run->current;
    const Entry raw = warehouse_find(run->warehouse, outcome->source->raw->name, outcome->day);
    bool dropped;
    Commit commit;
    commit_begin(&commit, run->warehouse);
    commit_depend(&commit, &raw);
    const bool ok =
        comm_agree(log_day_drop_tables(&commit, outcome->source, outcome->day, true, &dropped, err),
                   err) &&
        commit_publish(&commit, err);
    commit_end(&commit);
    return ok;
}

/* Publishes the day's tables together, and prints the summary. */
static bool build_tables(Run *run, LogBuild *build, Error *err) {
    Prescan *prescan = run->request->prescan;
    if (run->current->source->id == SOURCE_APP) return prescan_build(prescan, build, err);
    prescan_make_room(prescan);
    return mall_build(build, err);
}

/* Corrections are small, so those of many days share a commit. Until that is published, the days
 * are planned on a view of the warehouse that has them. */
static bool correct_day(Run *run, const cJSON *recipe, Error *err) {
    Corrections *batch = &run->corrections;
    Outcome *outcome = run->current;
    Build *build = &batch->build;
    if (!batch->is_begun) {
        batch->is_begun = true;
        build_begin(build, run->warehouse, outcome->day, 0);
        build->excerpts = &run->excerpts;
        build->warehouse = &batch->view;
        if (!commit_show(&build->commit, 0, &batch->view, err)) return false;
        run->planner.warehouse = &batch->view;
    }
    build->day = outcome->day;
    build_assign_evenly(build, 0);
    const CommitPoint start = commit_point(&build->commit);
    const size_t known = BUF_COUNT(&build->commit.changes, Entry);
    const bool is_made = earlier_days_follow(build, recipe, err);
    profile_phase_done("correct", 0);
    if (!is_made) {
        commit_roll_back(&build->commit, start);
        if (!correction_gives_way(err)) return false;
        run->builds_whole = true;
        *err = (Error){0};
        return comm_agree(true, err);
    }
    LIST_PUSH(&batch->days, outcome);
    return commit_show(&build->commit, known, &batch->view, err);
}

static bool has_put(const Corrections *batch, const Schema *table, Day day) {
    const Entry entry = warehouse_find(&batch->view, table->name, day);
    return strcmp(entry.id.text, batch->build.commit.id.text) == 0;
}

/* A commit can put a table of ids only once, and a day that was written whole took long enough. */
static bool is_batch_full(const Corrections *batch) {
    enum { MOST_DAYS = 64 };
    return batch->days.count == MOST_DAYS || has_put(batch, &user_table, DAY_NONE) ||
           has_put(batch, &tmpid_table, DAY_NONE) || batch->build.expected_bytes;
}

static void end_corrections(Run *run) {
    Corrections *batch = &run->corrections;
    commit_end(&batch->build.commit);
    warehouse_close(&batch->view);
    LIST_FREE(&batch->days);
    *batch = (Corrections){0};
    run->planner.warehouse = run->warehouse;
}

static void tell_of_corrections(const Corrections *batch) {
    for (size_t i = 0; i < batch->days.count; i++) {
        Outcome *outcome = batch->days.items[i];
        outcome->corrected = true;
        outcome->has_new_aliases |= has_put(batch, &alias_table, outcome->day);
    }
    const Day first = batch->days.items[0]->day,
              last = batch->days.items[batch->days.count - 1]->day;
    console_note("%s%s%s: brought the identity tables up to date; no guid changes",
                 day_text(first).text, first == last ? "" : " to ",
                 first == last ? "" : day_text(last).text);
}

/* Collective. If this fails, the days are still stale, and the next pass tries them again. */
static bool publish_corrections(Run *run, Error *err) {
    Corrections *batch = &run->corrections;
    if (!batch->is_begun) return true;
    const bool ok =
        comm_agree(true, err) && (!batch->days.count || commit_publish(&batch->build.commit, err));
    if (ok && batch->days.count) tell_of_corrections(batch);
    run->has_lost_corrections |= !ok && err->kind != ERROR_CONFLICT;
    end_corrections(run);
    profile_phase_done("commit", 0);
    return ok;
}

static bool build_day(Run *run, const cJSON *recipe, const Input *input, Error *err) {
    const Outcome *outcome = run->current;
    if (document_get(recipe, "drops")) return drop_day(run, err);
    LogBuild build = {run->warehouse, outcome->day, recipe, input, .briefly = outcome->built};
    if (build_tables(run, &build, err)) return true;
    log_source_adapt_hint(build.blamed.text, err);
    if (build.wrong_files && !document_get(recipe, "input"))
        error_hint(err,
                   "%s To load the files anew, first withdraw them: `daybook unload %s --dt %s`.",
                   path_format("%s", err->hint).text,
                   *build.blamed.text ? build.blamed.text : outcome->source->name,
                   day_text(outcome->day).text);
    return false;
}

static bool plan_and_build(Run *run, Error *err) {
    bool ok = false;
    Outcome *outcome = run->current;
    const double started = clock_seconds();
    DayPlan plan = {0};
    Buf message = {0};
    cJSON *recipe = NULL;
    TRY(COMM_ON_ROOT(plan_on_root(run, &plan, &message, err), err));
    TRY(comm_broadcast_buf(&message, err));
    comm_broadcast(&outcome->state, sizeof outcome->state);
    profile_phase_done("plan", 0);
    if (message.len) {
        recipe = cJSON_ParseWithLength(message.data, message.len);
        TRY(comm_agree(stop_check_between_days(err), err));
        if (document_get(recipe, "followed")) {
            TRY(correct_day(run, recipe, err));
            outcome->seconds += clock_seconds() - started;
            TRY(!(run->has_lost_corrections || is_batch_full(&run->corrections)) ||
                publish_corrections(run, err));
        } else {
            TRY(publish_corrections(run, err));
            TRY(build_day(run, recipe, &plan.input, err));
            outcome->built = !document_get(recipe, "drops");
            outcome->seconds = clock_seconds() - started;
        }
        run->built_in_pass = true;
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

/* The last day of a pass also publishes the corrections that wait. */
static bool try_day(void *context, Error *err) {
    Run *run = context;
    const Outcome *end = BUF_ITEMS(&run->outcomes, Outcome) + BUF_COUNT(&run->outcomes, Outcome);
    run->builds_whole = false;
    bool ok = plan_and_build(run, err);
    if (ok && run->builds_whole) ok = plan_and_build(run, err);
    if (ok && run->current + 1 == end) ok = publish_corrections(run, err);
    if (ok) return true;
    /* The days before this one stand, unless they fail too; then this is the failure to tell of. */
    (void)publish_corrections(run, &(Error){0});
    return false;
}

static bool pass_over_days(Run *run, Error *err) {
    run->built_in_pass = false;
    for (size_t i = 0; run->outcomes.data && i < BUF_COUNT(&run->outcomes, Outcome); i++) {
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
    /* Only a run that has given up can have any left. */
    end_corrections(run);
    return true;
}

/* Keeps the outcomes in order. Says whether it is new. */
static bool add_outcome(Buf *outcomes, const LogSource *source, Day day) {
    if (!buf_reserve(outcomes, sizeof(Outcome))) return false;
    Outcome *all = BUF_ITEMS(outcomes, Outcome);
    const size_t count = BUF_COUNT(outcomes, Outcome);
    size_t at = 0;
    while (at < count &&
           (all[at].day < day || (all[at].day == day && all[at].source->id < source->id)))
        at++;
    if (at < count && all[at].day == day && all[at].source == source) return false;
    memmove(all + at + 1, all + at, (count - at) * sizeof *all);
    all[at] = (Outcome){source, .day = day};
    outcomes->len += sizeof *all;
    return true;
}

/* Collective. Adds the days that have no logs, but lines of their own in other days' logs. */
static bool add_carried_days(Run *run, Error *err) {
    typedef struct {
        LogSourceId source;
        Day day;
    } SourceDay;
    Buf days = {0};
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Buf *waiting = &BUF_ITEMS(&run->outcomes, Outcome)[i].waiting;
        for (size_t w = 0; w < BUF_COUNT(waiting, WaitingLines); w++) {
            const WaitingLines *lines = &BUF_ITEMS(waiting, WaitingLines)[w];
            if (lines->makes_day && lines->day >= run->request->first &&
                lines->day <= run->request->last)
                BUF_PUSH(&days, SourceDay, lines->source->id, lines->day);
        }
    }
    const bool ok = comm_broadcast_buf(&days, err);
    for (size_t i = 0; ok && i < BUF_COUNT(&days, SourceDay); i++) {
        const SourceDay *day = &BUF_ITEMS(&days, SourceDay)[i];
        run->built_in_pass |= add_outcome(&run->outcomes, log_sources[day->source], day->day);
    }
    buf_free(&days);
    return ok && comm_agree(true, err);
}

bool log_pass_build(Run *run, Error *err) {
    for (run->is_first_pass = true; run->is_first_pass || run->built_in_pass;
         run->is_first_pass = false) {
        if (!pass_over_days(run, err)) return false;
        run->current = NULL;
        if (!add_carried_days(run, err)) return false;
    }
    return true;
}

/* Leaves the day's settings in `message` if it needs refiling. What cannot be planned is left for
 * the pass to report. */
static void plan_refiling(Run *run, const LogSource *source, Day day, Buf *message) {
    const bool is_in_range = day >= run->request->first && day <= run->request->last;
    const DayRequest request = is_in_range ? run->request->each : (DayRequest){0};
    DayPlan plan;
    if (planner_plan(&run->planner, source, day, &request, &plan, &(Error){0}) && plan.is_misfiled)
        document_format(document_get(plan.recipe, "settings"), message);
    day_plan_free(&plan);
}

static bool refile_day(Run *run, const LogSource *source, Day day, Error *err) {
    bool ok = false;
    Buf message = {0};
    cJSON *record = NULL;
    Settings settings = {0};
    Arena arena = {0};
    if (comm_is_root()) plan_refiling(run, source, day, &message);
    TRY(comm_broadcast_buf(&message, err));
    if (message.len) {
        record = cJSON_ParseWithLength(message.data, message.len);
        TRY(comm_agree(stop_check_between_days(err) &&
                           settings_restore(run->warehouse->settings, record, &settings, err),
                       err));
        EACH_SOURCE (name, &settings) {
            const LogSource *own = source->id == SOURCE_APP
                                       ? log_source_declared(&settings, name.text, &arena)
                                       : source;
            TRY(comm_agree(true, err));
            TRY(refile_logs(run->warehouse, own, day, &settings, err));
        }
    }
    ok = true;
done:
    arena_free(&arena);
    settings_free(&settings);
    cJSON_Delete(record);
    buf_free(&message);
    return ok;
}

bool log_pass_refile(Run *run, Error *err) {
    const RunRequest *request = run->request;
    EACH_LOG_SOURCE (source) {
        if (!run_wants_source(request, source) || request->each.inputs[source->id].count) continue;
        for (Day day = DAY_NONE;
             (day = warehouse_after(run->warehouse, source->raw->name, day).day) != DAY_NONE;) {
            if (refile_day(run, source, day, err)) continue;
            if (err->kind == ERROR_STOPPED) return false;
            /* The day's build says what is wrong with its logs, or carries their lines. */
            console_warn("could not move the lines of %s to their own days: %s",
                         log_day_name(source, day).text, err->message);
            *err = (Error){0};
            if (!comm_agree(true, err)) return false;
        }
    }
    return true;
}
