#include "plan/job_plan.h"

#include "app/app_source.h"
#include "base/list.h"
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

static void add_day(Ledger *ledger, const char *table, Day day) {
    Entry entry = {.day = day, .id = {"0"}};
    SAY(entry.table, "%s", table);
    ledger_apply(ledger, &(Buf){(char *)&entry, sizeof entry, 0});
}

void job_planner_block(JobPlanner *planner, const char *table, Day day) {
    add_day(&planner->blocked, table, day);
}

void job_planner_close(JobPlanner *planner) {
    ledger_free(&planner->ledger);
    ledger_free(&planner->blocked);
    ledger_free(&planner->revived);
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

static bool has_shop_figures(const JobPlanner *planner, const Job *job, Day day) {
    return job->deep_origins & FROM_BUSINESS && span_has(planner->business, day);
}

/* Whether the job's day must follow a change in what it read, even where rows have expired. */
static bool follows_changes(const JobPlanner *planner, const Job *job, Day day) {
    if (job->reads_manifests) return false;
    return !has_shop_figures(planner, job, day) ||
           day > business_closed_day(planner->warehouse->settings);
}

typedef struct {
    const Job *job;
    Day day;
} JobDay;

/* The search for the expired days that must be built again before some other day can be. */
typedef struct {
    const JobPlanner *planner;
    Ledger *found;        /* by the names of their jobs */
    LIST(JobDay) pending; /* those whose own reads are still to be looked at */
} Revival;

/* False if the table has expired on one of those days, and no job can build it again. */
static bool add_expired_days(Revival *revival, const TableRead *read) {
    const JobPlanner *planner = revival->planner;
    const Ledger *ledger = &planner->ledger;
    if (!ledger_sum(ledger, read->table, read->first, read->last).expired) return true;
    const Job *maker = job_of_table(planner->jobs, read->table);
    if (!maker || maker->fault || maker->keeps_past) return false;
    for (Day day = day_later(read->first, FIRST_DAY) - 1;
         (day = ledger_day_after(ledger, read->table, day)) != DAY_NONE && day <= read->last;) {
        if (!ledger_sum(ledger, read->table, day, day).expired) continue;
        if (!runs_on(planner, maker, day)) return false;
        if (has_partition(revival->found, job_name(maker), day)) continue;
        add_day(revival->found, job_name(maker), day);
        LIST_PUSH(&revival->pending, maker, day);
    }
    return true;
}

/* The table of which the job carries on the day before; or NULL. */
static const char *running_table(const Job *job) {
    if (!job_uses(job, PARAMETER_PREVIOUS_DT) || job->peeks_back) return NULL;
    for (const char *const *input = job->inputs; *input; input++)
        if (job_writes(job, *input)) return *input;
    return NULL;
}

/* A job that has changed may no longer read what its manifest lists. */
static bool add_expired_reads(Revival *revival, JobDay at) {
    const JobPlanner *planner = revival->planner;
    const Entry entry = warehouse_find(planner->warehouse, job_name(at.job), at.day);
    Day days[PARAMETER_COUNT];
    set_parameters(planner, at.job, at.day == DAY_NONE ? LAST_DAY : at.day, days);
    if (!entry_exists(&entry)) {
        if (!running_table(at.job)) return false;
        TableRead read = {.first = days[PARAMETER_PREVIOUS_DT],
                          .last = days[PARAMETER_PREVIOUS_DT]};
        SAY(read.table, "%s", running_table(at.job));
        return add_expired_days(revival, &read);
    }
    Partition built;
    Buf reads = {0};
    bool ok = partition_open(&built, planner->warehouse, &entry, &(Error){0}) &&
              !record_judge(at.job, days, &planner->ledger, built.manifest).job_has_changed;
    if (ok) record_list_reads(built.manifest, &reads);
    for (size_t i = 0; ok && i < BUF_COUNT(&reads, TableRead); i++)
        ok = add_expired_days(revival, &BUF_ITEMS(&reads, TableRead)[i]);
    buf_free(&reads);
    partition_close(&built);
    return ok;
}

/* Adds the expired days on which a day rests to `found`. False if some cannot be built again. */
static bool find_days_to_revive(const JobPlanner *planner, const Job *job, Day day, Ledger *found) {
    Revival revival = {planner, .found = found};
    bool ok = add_expired_reads(&revival, (JobDay){job, day});
    while (ok && revival.pending.count)
        ok = add_expired_reads(&revival, revival.pending.items[--revival.pending.count]);
    LIST_FREE(&revival.pending);
    return ok;
}

static bool can_revive(const JobPlanner *planner, const Job *job, Day day) {
    Ledger found = {0};
    const bool can = find_days_to_revive(planner, job, day, &found);
    ledger_free(&found);
    return can;
}

static uint32_t count_revived(const JobPlanner *planner) {
    uint32_t count = 0;
    for (size_t i = 0; i < job_count(planner->jobs); i++)
        count +=
            ledger_sum(&planner->revived, job_name(job_at(planner->jobs, i)), FIRST_DAY, LAST_DAY)
                .partitions;
    return count;
}

bool job_plan_revival(JobPlanner *planner, const Job *job, Day day) {
    const uint32_t known = count_revived(planner);
    return find_days_to_revive(planner, job, day, &planner->revived) &&
           count_revived(planner) > known;
}

/* For a day of which one input has changed, and another has expired. The shop's figures are not
 * revived unasked, since business.closed may be what the user wants instead. */
static void plan_past_expiry(const JobPlanner *planner, const Job *job, const Entry *entry,
                             const Verdict *verdict, JobPlan *plan) {
    const Day day = entry->day;
    const bool follows = follows_changes(planner, job, day);
    const bool is_shops = has_shop_figures(planner, job, day);
    plan->awaits_revival = follows && !is_shops && can_revive(planner, job, day);
    if (plan->awaits_revival) {
        plan->state = DAY_STALE;
        SAY(plan->reason, "%s", verdict->change);
        return;
    }
    plan->misses_correction = follows && is_shops;
    plan->is_outdated = !(entry->marks & MARK_EXPIRED) || (follows && job->is_input);
    if (!plan->is_outdated || !follows || is_shops) return;
    const Day last = day == DAY_NONE ? LAST_DAY : day - job_writes(job, verdict->changed);
    plan->changed_by = warehouse_before(planner->warehouse, verdict->changed, last + 1).id;
    SAY(plan->reason, "%.100s has changed, but %.100s has expired", verdict->changed,
        verdict->expired);
}

static void plan_first_build(const JobPlanner *planner, const Job *job, Day day, JobPlan *plan) {
    if (job->switch_setting &&
        str_is_blank(str_of(settings_text(planner->warehouse->settings, job->switch_setting))))
        return;
    plan->state = DAY_MISSING;
    SAY(plan->reason, "it has not been built");
    const char *expired = day <= planner->last_expired ? expired_input(planner, job, day) : NULL;
    if (expired) return freeze(plan, expired);
    const char *running = running_table(job);
    const Day previous = plan->days[PARAMETER_PREVIOUS_DT];
    if (running && ledger_sum(&planner->ledger, running, previous, previous).expired)
        plan->awaits_revival =
            !has_shop_figures(planner, job, day) && can_revive(planner, job, day);
}

/* Whether a day has come in between the manifest's own and the one that it carried on. */
static bool follows_a_new_day(const Job *job, const JobPlan *plan, const cJSON *manifest) {
    const char *running = running_table(job);
    const Day last_read = running ? record_last_read(manifest, running) : DAY_NONE;
    return last_read != DAY_NONE && last_read < plan->days[PARAMETER_PREVIOUS_DT];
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
    Verdict verdict = record_judge(job, plan->days, &planner->ledger, manifest);
    const bool has_moved = follows_a_new_day(job, plan, manifest);
    if (has_moved && !verdict.changed) verdict.changed = running_table(job);
    cJSON *current = record_settings(job, planner->warehouse->settings);
    const bool takes_new_settings = request->named && !cJSON_Compare(recorded, current, true);
    const bool is_correctable = verdict.is_correctable && !*plan->reason && !takes_new_settings &&
                                !own_sum(planner, job, entry->day, entry->day).expired;
    if (!*plan->reason) SAY(plan->reason, "%s", verdict.change);
    if (!*plan->reason && takes_new_settings) SAY(plan->reason, "the settings have changed");
    if (*plan->reason) plan->state = DAY_STALE;
    /* A job that has changed may now read what could never be built. */
    if (!verdict.expired && verdict.job_has_changed && !has_moved &&
        entry->day <= planner->last_expired)
        verdict.expired = expired_input(planner, job, entry->day);
    if (*plan->reason && verdict.expired) freeze(plan, verdict.expired);
    /* To a job that reads manifests, expiry itself is a change. */
    if (verdict.expired && verdict.changed && !job->reads_manifests)
        plan_past_expiry(planner, job, entry, &verdict, plan);
    if (entry->marks & MARK_EXPIRED && !verdict.changed && !request->force)
        freeze(plan, entry->table);
    plan->is_correctable = is_correctable && plan->state == DAY_STALE && !plan->awaits_revival;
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
    if (entry.marks & MARK_STALE) SAY(plan->reason, ERASURE_REASON);
    if (own.withdrawn) SAY(plan->reason, WITHDRAWN_REASON);
    if (own.damaged) SAY(plan->reason, "it is damaged");
    if (own.partitions < table_count) SAY(plan->reason, "some of its tables are missing");
    if (request->force) SAY(plan->reason, "--force was given");
    DayRequest forced = *request;
    if (own.expired && has_partition(&planner->revived, job_name(job), day)) {
        SAY(plan->reason, "it has expired, and a day that has changed needs it");
        forced.force = true;
        request = &forced;
    }
    const bool has_expired =
        own_sum(planner, job, day, day).expired == table_count && !request->force;
    /* A correction brings an expired day back, if it must pass through it to other tables. */
    if (has_expired && !(job->is_input && follows_changes(planner, job, day))) {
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
    plan->awaits_revival = false;
    plan->changed_by = (UniqueName){{0}};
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
