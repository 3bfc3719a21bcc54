#include "plan/job_plan.h"

#include "app/app_source.h"
#include "business/days.h"
#include "business/rules.h"
#include "job/record.h"
#include "mall/mall_source.h"

#include <stdio.h>

#define SAY(text, ...) snprintf(text, sizeof(text), __VA_ARGS__)

static bool span_has(DaySpan span, Day day) {
    return span.first != DAY_NONE && span.first <= day && day <= span.last;
}

static DaySpan span_of(const JobPlanner *planner, const char *table) {
    return (DaySpan){day_earlier(ledger_first_day(&planner->ledger, table),
                                 ledger_first_day(&planner->blocked, table)),
                     day_later(ledger_last_day(&planner->ledger, table),
                               ledger_last_day(&planner->blocked, table))};
}

/* The mall's quiet days go on while the business source does, and to the end of a range that is
 * named, unless it leaves a gap or has yet to come. */
static Day end_of_mall(const JobPlanner *planner) {
    Day end = day_later(planner->mall.last, planner->business.last);
    const DaySpan named = planner->named;
    if (named.first != DAY_NONE && named.first < named.last && named.first <= end + 1)
        end = day_later(
            end, day_earlier(named.last, zone_day_of(&planner->warehouse->zone, time_now()) - 1));
    return end;
}

static Day last_expired_day(const Warehouse *warehouse) {
    const Entry *entries = BUF_ITEMS(&warehouse->entries, Entry);
    for (size_t i = BUF_COUNT(&warehouse->entries, Entry); i--;)
        if (entries[i].marks & MARK_EXPIRED) return entries[i].day;
    return DAY_NONE;
}

void job_planner_sync(JobPlanner *planner) {
    if (planner->commit_count != planner->warehouse->commit_count + 1) {
        ledger_read(&planner->ledger, planner->warehouse);
        planner->last_expired = last_expired_day(planner->warehouse);
        planner->commit_count = planner->warehouse->commit_count + 1;
    }
    planner->app = span_of(planner, log_source_marker(&app_source)->name);
    planner->mall = span_of(planner, log_source_marker(&mall_source)->name);
    planner->business = span_of(planner, ORDERS_TABLE);
    if (planner->mall.first != DAY_NONE) planner->mall.last = end_of_mall(planner);
}

void job_planner_block(JobPlanner *planner, const char *table, Day day) {
    Entry entry = {.day = day, .id = {"0"}};
    SAY(entry.table, "%s", table);
    ledger_apply(&planner->blocked, &(Buf){(char *)&entry, sizeof entry, 0});
}

void job_planner_close(JobPlanner *planner) {
    ledger_free(&planner->ledger);
    ledger_free(&planner->blocked);
}

static bool has_partition(const Ledger *ledger, const char *table, Day day) {
    return ledger_sum(ledger, table, day, day).partitions;
}

/* These two count what this run has failed to build, as span_of does. */
static Day day_after(const JobPlanner *planner, const char *table, Day day) {
    return day_earlier(ledger_day_after(&planner->ledger, table, day),
                       ledger_day_after(&planner->blocked, table, day));
}

static Day day_before(const JobPlanner *planner, const char *table, Day day) {
    return day_later(ledger_day_before(&planner->ledger, table, day),
                     ledger_day_before(&planner->blocked, table, day));
}

/* One day alone is what remains of logs that were unloaded, and was never asked for. */
static bool was_asked_for(const JobPlanner *planner, Day day) {
    const DaySpan named = planner->named;
    if (named.first < named.last && span_has(named, day)) return true;
    return has_partition(&planner->ledger, MALL_WITNESS, day) &&
           ledger_sum(&planner->ledger, MALL_WITNESS, day - 1, day + 1).partitions > 1;
}

/* Whether the day lies in a long gap in the mall's input, which goes on at most to `last`. */
static bool is_skipped(const JobPlanner *planner, Day day, Day last) {
    const char *logs = log_source_marker(&mall_source)->name;
    const DaySpan business = planner->business;
    if (span_has(business, day)) return false;
    Day before = day_before(planner, logs, day + 1);
    Day after = day_earlier(day_after(planner, logs, day - 1), last + 1);
    if (business.last < day) before = day_later(before, business.last);
    if (business.first > day) after = day_earlier(after, business.first);
    return mall_gap_is_long(before, after) && !was_asked_for(planner, day);
}

static DaySpan span_of_shop(const JobPlanner *planner) {
    return (DaySpan){day_earlier(planner->mall.first, planner->business.first),
                     day_later(planner->mall.last, planner->business.last)};
}

Day job_day_after(const JobPlanner *planner, Day day) {
    const DaySpan shop = span_of_shop(planner);
    const Day next = day_after(planner, NULL, day);
    if (!span_has(shop, day + 1)) return next;
    if (!is_skipped(planner, day + 1, shop.last)) return day + 1;
    return planner->named.first > day ? day_earlier(next, planner->named.first) : next;
}

static Day first_day(const JobPlanner *planner, const Job *job) {
    return day_earlier(
        job->origins & FROM_APP ? planner->app.first : DAY_NONE,
        day_earlier(job->origins & FROM_MALL ? planner->mall.first : DAY_NONE,
                    job->origins & FROM_BUSINESS ? planner->business.first : DAY_NONE));
}

static bool runs_on(const JobPlanner *planner, const Job *job, Day day) {
    const char *app = log_source_marker(&app_source)->name;
    if (job->switch_table &&
        !ledger_sum(&planner->ledger, job->switch_table, FIRST_DAY, day).partitions)
        return false;
    if (job->origins & FROM_APP &&
        (has_partition(&planner->ledger, app, day) || has_partition(&planner->blocked, app, day)))
        return true;
    DaySpan span = job->origins & FROM_BUSINESS ? planner->business : (DaySpan){DAY_NONE, DAY_NONE};
    if (!(job->origins & FROM_MALL) || planner->mall.first == DAY_NONE) return span_has(span, day);
    span = (DaySpan){day_earlier(span.first, planner->mall.first), planner->mall.last};
    /* Quiet days that were once asked for are kept up to date. */
    if (!(job->origins & FROM_APP))
        span.last = day_later(span.last, ledger_last_day(&planner->ledger, job_name(job)));
    return span_has(span, day) && !is_skipped(planner, day, span.last);
}

/* DAY_NONE if the job has no day before this one. */
static Day previous_day(const JobPlanner *planner, const Job *job, Day first, Day day) {
    if (first == DAY_NONE) return day - 1;
    for (day--; day >= first && !runs_on(planner, job, day);) {
        /* A run of the job's days ends with a partition, or with the range that is named. */
        const Day named = planner->named.last < day ? planner->named.last : DAY_NONE;
        const Day mall = planner->mall.last < day ? planner->mall.last : DAY_NONE;
        day = day_later(day_before(planner, NULL, day), day_later(named, mall));
    }
    return day < first ? DAY_NONE : day;
}

/* Whether a later day of the job stands for this one, on which it does not run. */
static bool is_covered_later(const JobPlanner *planner, const Job *job, Day day) {
    if (day < first_day(planner, job)) return true;
    return job->origins & FROM_MALL && planner->mall.first != DAY_NONE &&
           span_has(span_of_shop(planner), day);
}

static void set_parameters(const JobPlanner *planner, const Job *job, Day day, Day *days) {
    const Day first = first_day(planner, job);
    const DaySpan business = planner->business;
    const bool looks_back = job_uses(job, PARAMETER_PREVIOUS_DT) || job_uses(job, PARAMETER_SINCE);
    const Day previous = looks_back ? previous_day(planner, job, first, day) : day - 1;
    const bool bridges = previous != DAY_NONE && is_covered_later(planner, job, day - 1);
    days[PARAMETER_DT] = day;
    days[PARAMETER_SINCE] = day == first ? FIRST_DAY : bridges ? previous + 1 : day;
    days[PARAMETER_FIRST_DT] = first == DAY_NONE ? day : first;
    days[PARAMETER_PREVIOUS_DT] = previous == DAY_NONE || previous < first ? FIRST_DAY : previous;
    days[PARAMETER_BUSINESS_DT] = business.first == DAY_NONE
                                      ? day
                                      : day_earlier(day_later(day, business.first), business.last);
}

/* Over all of its tables. */
static LedgerSum own_sum(const JobPlanner *planner, const Job *job, Day first, Day last) {
    LedgerSum all = {0};
    for (size_t t = 0; t < job_table_count(job); t++) {
        const LedgerSum sum = ledger_sum(&planner->ledger, job->tables[t]->name, first, last);
        all.partitions += sum.partitions;
        all.expired += sum.expired;
        all.damaged += sum.damaged;
        all.withdrawn += sum.withdrawn;
    }
    return all;
}

static void freeze(JobPlan *plan, const char *expired) {
    plan->state = DAY_FROZEN;
    SAY(plan->reason, "%.100s has expired", expired);
}

/* An input that has expired, or for want of which one could never be built; or NULL. */
static const char *expired_input(const JobPlanner *planner, const Job *job, Day day) {
    for (const char *const *input = job->inputs; *input && !job->reads_manifests; input++) {
        const LedgerSum sum = ledger_sum(&planner->ledger, *input, day, day);
        if (sum.expired) return *input;
        const Job *maker = sum.partitions ? NULL : job_of_table(planner->jobs, *input);
        /* Every cycle has a job with a fault. */
        const char *expired = maker && maker != job && !maker->fault && maker->tables[0]->dated
                                  ? expired_input(planner, maker, day)
                                  : NULL;
        if (expired) return expired;
    }
    return NULL;
}

/* Whether the job's day must follow what a business load corrects. */
static bool follows_shop(const JobPlanner *planner, const Job *job, Day day) {
    return job->deep_origins & FROM_BUSINESS && !job->reads_manifests &&
           span_has(planner->business, day) &&
           day > business_closed_day(planner->warehouse->settings);
}

static void plan_first_build(const JobPlanner *planner, const Job *job, Day day, JobPlan *plan) {
    if (job->switch_setting &&
        str_is_blank(str_of(settings_text(planner->warehouse->settings, job->switch_setting))))
        return;
    plan->state = DAY_MISSING;
    SAY(plan->reason, "it has not been built");
    const char *expired = day <= planner->last_expired ? expired_input(planner, job, day) : NULL;
    if (expired) freeze(plan, expired);
}

static bool judge_manifest(const JobPlanner *planner, const Job *job, const Entry *entry,
                           const DayRequest *request, JobPlan *plan, cJSON **settings, Error *err) {
    Partition built = {0};
    bool ok = partition_open(&built, planner->warehouse, entry, err);
    const cJSON *manifest = ok ? built.manifest : NULL,
                *recorded = document_get(manifest, "settings");
    if (!ok && is_damage(err)) {
        SAY(plan->reason, "its manifest is damaged");
        *err = (Error){0};
        ok = true;
    }
    const Verdict verdict = record_judge(job, plan->days, &planner->ledger, manifest);
    cJSON *current = record_settings(job, planner->warehouse->settings);
    const bool takes_new_settings = request->named && !cJSON_Compare(recorded, current, true);
    const bool is_correctable = verdict.is_correctable && !*plan->reason && !takes_new_settings &&
                                !own_sum(planner, job, entry->day, entry->day).expired;
    if (!*plan->reason) SAY(plan->reason, "%s", verdict.change);
    if (!*plan->reason && takes_new_settings) SAY(plan->reason, "the settings have changed");
    if (*plan->reason) plan->state = DAY_STALE;
    const char *expired = verdict.expired;
    /* A job that has changed may now read what could never be built. */
    if (!expired && verdict.job_has_changed && entry->day <= planner->last_expired)
        expired = expired_input(planner, job, entry->day);
    if (*plan->reason && expired) freeze(plan, expired);
    plan->is_outdated = expired && verdict.changed && !(entry->marks & MARK_EXPIRED);
    plan->misses_correction = expired && verdict.changed && follows_shop(planner, job, entry->day);
    if (entry->marks & MARK_EXPIRED && !verdict.changed && !request->force)
        freeze(plan, entry->table);
    plan->is_correctable = is_correctable && plan->state == DAY_STALE;
    if (settings && plan->state == DAY_STALE && recorded && !request->named)
        *settings = cJSON_Duplicate(recorded, true);
    cJSON_Delete(current);
    partition_close(&built);
    return ok;
}

static bool plan_rebuild(const JobPlanner *planner, const Job *job, Day day,
                         const DayRequest *request, JobPlan *plan, cJSON **settings, Error *err) {
    const size_t table_count = job_table_count(job);
    const Entry entry = warehouse_find(planner->warehouse, job_name(job), day);
    const LedgerSum own =
        own_sum(planner, job, job->has_history ? plan->days[PARAMETER_SINCE] : day, day);
    plan->state = DAY_FRESH;
    if (own.withdrawn) SAY(plan->reason, WITHDRAWN_REASON);
    if (own.damaged) SAY(plan->reason, "it is damaged");
    if (own.partitions < table_count) SAY(plan->reason, "some of its tables are missing");
    if (request->force) SAY(plan->reason, "--force was given");
    const bool has_expired =
        own_sum(planner, job, day, day).expired == table_count && !request->force;
    /* A correction brings an expired day back, if it must pass through it to other tables. */
    if (has_expired && !(job->is_input && follows_shop(planner, job, day))) {
        freeze(plan, entry.table);
        return true;
    }
    const bool has_settings = job->settings && *job->settings;
    if (!*plan->reason && !(request->named && has_settings) &&
        hash_equal(entry.basis, record_basis(job, plan->days, &planner->ledger))) {
        if (has_expired) freeze(plan, entry.table);
        return true;
    }
    return judge_manifest(planner, job, &entry, request, plan, settings, err);
}

bool job_plan(const JobPlanner *planner, const Job *job, Day day, const DayRequest *request,
              JobPlan *plan, cJSON **settings, Error *err) {
    plan->state = DAY_NO_INPUT;
    plan->drops = plan->is_correctable = plan->is_outdated = plan->misses_correction = false;
    *plan->reason = '\0';
    if (job->fault) return true;
    const bool exists = own_sum(planner, job, day, day).partitions;
    const Day first = first_day(planner, job);
    const bool is_due = job->tables[0]->dated ? day != DAY_NONE && runs_on(planner, job, day)
                                              : day == DAY_NONE && (first != DAY_NONE || exists ||
                                                                    job->origins == FROM_ANY);
    if (is_due || exists)
        set_parameters(planner, job, day == DAY_NONE ? LAST_DAY : day, plan->days);
    if (!is_due) {
        plan->drops =
            exists && !(job->has_history && day != DAY_NONE && is_covered_later(planner, job, day));
        if (plan->drops) plan->state = DAY_STALE;
        if (plan->drops) SAY(plan->reason, "its job no longer runs on the day");
        return true;
    }
    if (!exists) plan_first_build(planner, job, day, plan);
    if (exists && !plan_rebuild(planner, job, day, request, plan, settings, err)) return false;
    if (settings && !*settings && job_needs_building(plan))
        *settings = record_settings(job, planner->warehouse->settings);
    return true;
}
