/* How far each day can be trusted: the state of each source, and of the reports built from them. */
#include "business/days.h"
#include "base/stop.h"
#include "business/rules.h"
#include "catalog/source_list.h"
#include "plan/day_counts.h"
#include "plan/job_plan.h"
#include "plan/source_gaps.h"
#include "plan/waiting.h"
#include "report/parts.h"
#include "store/completeness.h"

Day report_last_built(const Warehouse *warehouse, Day day) {
    const Entry *entries = BUF_ITEMS(&warehouse->entries, Entry);
    for (size_t i = warehouse_position(warehouse, day + 1); i--;)
        if (is_ads(entries[i].table) && !(entries[i].marks & MARK_EXPIRED)) return entries[i].day;
    return DAY_NONE;
}

typedef struct {
    Planner logs;
    JobPlanner jobs;
    bool counts_every_day;
    Waiting waiting;
    bool is_behind; /* some source of the day at hand has yet to be built */
} Judge;

static const char *const state_names[] = {[DAY_NO_INPUT] = "absent",
                                          [DAY_MISSING] = "missing",
                                          [DAY_STALE] = "stale",
                                          [DAY_FRESH] = "fresh",
                                          [DAY_FROZEN] = "fresh"};

static void add_track(cJSON *tracks, const char *name, const char *kind, Day start) {
    cJSON *track = document_append_object(tracks);
    cJSON_AddStringToObject(track, "name", name);
    cJSON_AddStringToObject(track, "kind", kind);
    document_set_day(track, "start", start);
}

static bool has_begun(const cJSON *track, Day day) {
    const Day start = document_day(track, "start");
    return start != DAY_NONE && start <= day;
}

static void set_state(cJSON *item, const char *state, const char *reason) {
    cJSON_AddStringToObject(item, "state", state);
    if (*reason) document_set_text(item, "reason", str_of(reason));
}

/* A damaged manifest is for the day's plan to report. */
static void add_lines(const Judge *judge, const LogSource *source, Day day, cJSON *item) {
    const Warehouse *warehouse = judge->logs.warehouse;
    if (!judge->counts_every_day && !log_day_is_counted(warehouse, source, day)) return;
    Completeness completeness;
    if (completeness_of(warehouse, source->raw->name, day, &completeness, &(Error){0})) {
        cJSON *lines = completeness_to_document(&completeness);
        cJSON_AddBoolToObject(lines, "checked", completeness.is_checked);
        document_set_count(lines, "unattributed", completeness.unattributed);
        document_put(item, "lines", lines);
    }
    completeness_free(&completeness);
}

static void add_source_gaps(const Warehouse *warehouse, const LogSource *source, Day day,
                            cJSON *item) {
    Dict names = {0};
    source_gaps_find(warehouse, source, day, &names);
    cJSON *list = names.count ? cJSON_AddArrayToObject(item, "lacking") : NULL;
    for (uint32_t i = 0; i < names.count; i++) document_set_text(list, NULL, dict_get(&names, i));
    dict_free(&names);
}

static void add_logs(Judge *judge, const LogSource *source, Day day, cJSON *item) {
    DayPlan plan;
    Error failure = {0};
    if (planner_plan(&judge->logs, source, day, &(DayRequest){0}, &plan, &failure))
        set_state(item, state_names[plan.state], day_needs_building(&plan) ? plan.reason : "");
    else
        set_state(item, "failed", failure.message);
    add_lines(judge, source, day, item);
    add_source_gaps(judge->logs.warehouse, source, day, item);
    judge->is_behind |= day_needs_building(&plan);
    waiting_add(&judge->waiting, judge->logs.warehouse, &plan.waiting);
    day_plan_free(&plan);
}

static void add_business(const Warehouse *warehouse, Day day, cJSON *item) {
    const Entry loaded = warehouse_find(warehouse, ORDERS_TABLE, day);
    const DayState state = entry_exists(&loaded) ? DAY_FRESH : DAY_NO_INPUT;
    const bool is_unfinished =
        day == business_last_day(warehouse) && business_is_unfinished(warehouse, day);
    set_state(item, is_unfinished ? "incomplete" : state_names[state], "");
}

static bool feeds_reports(const Job *job) { return is_ads(job_name(job)) || job->is_input; }

/* Reports are as far behind as the tables that they are built from. */
static bool add_reports(const Judge *judge, Day day, cJSON *item, Error *err) {
    const JobPlanner *planner = &judge->jobs;
    bool is_behind = judge->is_behind;
    Path reason = {""};
    for (size_t i = 0; i < job_count(planner->jobs) && !is_behind; i++) {
        const Job *job = job_at(planner->jobs, i);
        JobPlan plan;
        if (!feeds_reports(job)) continue;
        if (!job_plan(planner, job, day, &(DayRequest){0}, &plan, NULL, err)) return false;
        is_behind = job_needs_building(&plan) || plan.misses_correction;
        if (is_behind && *plan.reason) reason = path_format("%s: %s", job_name(job), plan.reason);
    }
    const DayState state = report_last_built(planner->warehouse, day) == day
                               ? (is_behind ? DAY_STALE : DAY_FRESH)
                               : (is_behind ? DAY_MISSING : DAY_NO_INPUT);
    set_state(item, state_names[state], reason.text);
    return true;
}

/* The day's states are in the order of `tracks`. */
static bool add_day(Judge *judge, const cJSON *tracks, Day day, cJSON *item, Error *err) {
    document_set_day(item, "dt", day);
    cJSON *states = cJSON_AddArrayToObject(item, "states");
    int track = 0;
    judge->is_behind = false;
    EACH_LOG_SOURCE (source) {
        cJSON *state = document_append_object(states);
        if (has_begun(cJSON_GetArrayItem(tracks, track++), day))
            add_logs(judge, source, day, state);
    }
    cJSON *business = document_append_object(states);
    if (has_begun(cJSON_GetArrayItem(tracks, track), day))
        add_business(judge->logs.warehouse, day, business);
    return add_reports(judge, day, document_append_object(states), err);
}

static void add_faults(const JobList *jobs, cJSON *data) {
    cJSON *faults = cJSON_AddObjectToObject(data, "faults");
    for (size_t i = 0; i < job_count(jobs); i++) {
        const Job *job = job_at(jobs, i);
        if (job->fault && feeds_reports(job))
            document_set_text(faults, job_name(job), str_of(job->fault->message));
    }
}

bool report_add_days(const Warehouse *warehouse, const JobList *jobs, const Buf *days,
                     bool counts_every_day, cJSON *data, Error *err) {
    cJSON *tracks = cJSON_AddArrayToObject(data, "tracks");
    EACH_LOG_SOURCE (source)
        add_track(tracks, source->name, source->id == SOURCE_MALL ? "mall" : "app",
                  counted_day_after(warehouse, source, DAY_NONE));
    add_track(tracks, "business", "business", business_first_day(warehouse));
    add_track(tracks, "reports", "reports", DAY_NONE);
    add_faults(jobs, data);

    Judge judge = {.logs = {.warehouse = warehouse},
                   .jobs = {warehouse, jobs, .named = {DAY_NONE, DAY_NONE}},
                   .counts_every_day = counts_every_day};
    job_planner_sync(&judge.jobs);
    cJSON *list = cJSON_AddArrayToObject(data, "days");
    bool ok = true;
    for (size_t i = 0; ok && i < BUF_COUNT(days, Day); i++)
        ok = add_day(&judge, tracks, BUF_ITEMS(days, Day)[i], document_append_object(list), err) &&
             stop_check(err);
    if (judge.waiting.lines) {
        cJSON *item = cJSON_AddObjectToObject(data, "unbuilt");
        document_set_count(item, "lines", judge.waiting.lines);
        cJSON_AddStringToObject(item, "command", waiting_command(&judge.waiting).text);
    }
    planner_close(&judge.logs);
    job_planner_close(&judge.jobs);
    return ok;
}
