#include "plan/freshness.h"

#include "business/days.h"
#include "business/rules.h"
#include "catalog/source_list.h"
#include "job/record.h"
#include "plan/day_counts.h"
#include "plan/job_plan.h"
#include "plan/source_gaps.h"
#include "plan/sources.h"
#include "store/completeness.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const Warehouse *warehouse;
    const JobList *jobs;
    const Buf *reads; /* the user's own; NULL when monitoring */
    Doubts *doubts;
    Day today;
    Day last_due; /* later days may be unbuilt or missing */

    /* Lists of DaySpan: what is rested on. */
    Buf *of_jobs;
    Buf of_logs[LOG_SOURCE_COUNT], of_built_logs[LOG_SOURCE_COUNT], of_business;

    JobPlanner job_planner;
    Buf job_days; /* Day: all on which some job may run; empty until a job is looked at */
    Planner planner;
} Search;

void reads_add_table(Buf *reads, const Schema *table, Day first, Day last) {
    const Schema *parts[MOST_PARTS];
    for (size_t i = 0, count = catalog_parts(table, parts); i < count; i++) {
        TableRead read = {.first = table->dated ? first : DAY_NONE,
                          .last = table->dated ? last : LAST_DAY};
        snprintf(read.table, sizeof read.table, "%s", parts[i]->name);
        buf_append(reads, &read, sizeof read);
    }
}

static int by_first_day(const void *left, const void *right) {
    const Day a = ((const DaySpan *)left)->first, b = ((const DaySpan *)right)->first;
    return (a > b) - (a < b);
}

/* Sorts them, joins those that touch, and gives their number. */
static size_t merge_spans(Buf *list) {
    DaySpan *spans = BUF_ITEMS(list, DaySpan);
    size_t kept = 0;
    if (list->len) qsort(spans, BUF_COUNT(list, DaySpan), sizeof *spans, by_first_day);
    for (size_t i = 0; i < BUF_COUNT(list, DaySpan); i++)
        if (kept && spans[i].first <= spans[kept - 1].last + 1)
            spans[kept - 1].last = day_later(spans[kept - 1].last, spans[i].last);
        else
            spans[kept++] = spans[i];
    list->len = kept * sizeof *spans;
    return kept;
}

static Day last_of_spans(Buf *list) {
    const size_t count = merge_spans(list);
    return count ? BUF_ITEMS(list, DaySpan)[count - 1].last : DAY_NONE;
}

static void rest_on(Search *search, const char *table, DaySpan span) {
    span.first = day_later(span.first, FIRST_DAY);
    if (span.first > span.last) return;
    const Job *job = job_of_table(search->jobs, table);
    const Schema *schema = catalog_get(str_of(table));
    if (job) buf_append(&search->of_jobs[job - job_at(search->jobs, 0)], &span, sizeof span);
    const unsigned origin = job || !schema ? 0 : origin_of_table(schema);
    if (origin & FROM_BUSINESS) buf_append(&search->of_business, &span, sizeof span);
    EACH_LOG_SOURCE (source) {
        if (!(origin >> source->id & 1)) continue;
        buf_append(&search->of_logs[source->id], &span, sizeof span);
        if (schema != source->raw)
            buf_append(&search->of_built_logs[source->id], &span, sizeof span);
    }
}

/* A day that can never be rebuilt would taint every running total for good, so only those who read
 * that very day are told. */
static bool reads_day(const Search *search, Day day) {
    for (size_t i = 0; search->reads && i < BUF_COUNT(search->reads, TableRead); i++) {
        const TableRead *read = &BUF_ITEMS(search->reads, TableRead)[i];
        const Schema *table = catalog_get(str_of(read->table));
        if (table && table->dated == (day != DAY_NONE) && read->first <= day && day <= read->last)
            return true;
    }
    return false;
}

static const char *why_unbuilt(const Search *search, Day day) {
    return day >= search->today ? "the day is not over, so name it with --dt" : "";
}

static bool judge_job(Search *search, const Job *job, Day day, bool *is_behind, Error *err) {
    JobPlan plan;
    if (!job_plan(&search->job_planner, job, day, &(DayRequest){0}, &plan, NULL, err)) return false;
    const char *name = job_name(job);
    *is_behind |= job_needs_building(&plan);
    if (plan.state == DAY_STALE)
        doubts_add_table(search->doubts, DOUBT_STALE, name, day, plan.reason);
    if (plan.state == DAY_MISSING && day <= search->last_due)
        doubts_add_table(search->doubts, DOUBT_UNBUILT, name, day, why_unbuilt(search, day));
    if (plan.misses_correction)
        doubts_add_table(search->doubts, DOUBT_FAILED, name, day,
                         path_format("the day has been corrected, but %s", plan.reason).text);
    else if (plan.is_outdated && reads_day(search, day))
        doubts_add_table(search->doubts, DOUBT_OUTDATED, name, day, plan.reason);
    return true;
}

/* The first and last partitions of the job in the span; they may not exist. */
static void find_ends(const Search *search, const Job *job, DaySpan span, Entry ends[2]) {
    const Warehouse *warehouse = search->warehouse;
    if (!job->tables[0]->dated) {
        ends[0] = ends[1] = warehouse_find(warehouse, job_name(job), DAY_NONE);
        return;
    }
    ends[0] = warehouse_after(warehouse, job_name(job), span.first - 1);
    ends[1] = warehouse_before(warehouse, job_name(job), span.last + 1);
    if (ends[0].day > span.last || ends[1].day < span.first) ends[0] = ends[1] = (Entry){0};
}

/* Follows what two partitions read, and so what those between them did. If the job reads its own
 * earlier days, widens `*span` to take in all of them. */
static void follow_reads(Search *search, const Job *job, DaySpan *span) {
    Entry ends[2];
    Buf reads = {0};
    find_ends(search, job, *span, ends);
    for (size_t end = ends[0].day == ends[1].day; end < 2; end++) {
        Partition partition;
        /* Damage is reported when the day is planned, or its rows are read. */
        if (partition_open(&partition, search->warehouse, &ends[end], &(Error){0}))
            record_list_reads(partition.manifest, &reads);
        partition_close(&partition);
    }
    const Day first = span->first;
    const bool is_one = ends[0].day == ends[1].day;
    for (size_t i = 0; i < BUF_COUNT(&reads, TableRead); i++) {
        const TableRead *read = &BUF_ITEMS(&reads, TableRead)[i];
        if (job_only_peeks_at(job, read->table)) continue;
        if (job_writes(job, read->table)) {
            if (read->first < first) span->first = FIRST_DAY;
            continue;
        }
        const Day last = is_one ? read->last : day_later(read->last, ends[1].day);
        rest_on(search, read->table,
                (DaySpan){read->first, job_last_needed(job, ends[1].day, last)});
    }
    buf_free(&reads);
}

static void list_job_days(Search *search) {
    if (search->job_planner.commit_count) return;
    job_planner_sync(&search->job_planner);
    for (Day day = DAY_NONE; (day = job_day_after(&search->job_planner, day)) != DAY_NONE;)
        buf_append(&search->job_days, &day, sizeof day);
}

static bool search_job_span(Search *search, const Job *job, DaySpan span, Error *err) {
    bool is_behind = false;
    follow_reads(search, job, &span);
    const bool is_dated = job->tables[0]->dated;
    if (!is_dated && !judge_job(search, job, DAY_NONE, &is_behind, err)) return false;
    for (size_t i = 0; is_dated && i < BUF_COUNT(&search->job_days, Day); i++) {
        const Day day = BUF_ITEMS(&search->job_days, Day)[i];
        if (day >= span.first && day <= span.last && !judge_job(search, job, day, &is_behind, err))
            return false;
    }
    /* One partition that is fresh has named all that it rests on. */
    const Entry only =
        warehouse_find(search->warehouse, job_name(job), is_dated ? span.first : DAY_NONE);
    if (entry_exists(&only) && !is_behind && (!is_dated || span.first == span.last)) return true;
    for (const char *const *input = job->inputs; *input; input++)
        if (!job_writes(job, *input))
            rest_on(search, *input, is_dated ? span : (DaySpan){FIRST_DAY, LAST_DAY});
    return true;
}

static bool search_jobs(Search *search, Error *err) {
    for (size_t index = job_count(search->jobs); index--;) {
        const Job *job = job_at(search->jobs, index);
        const size_t count = merge_spans(&search->of_jobs[index]);
        if (count && job->fault) {
            doubts_add_table(search->doubts, DOUBT_FAILED, job_name(job), DAY_NONE,
                             job->fault->message);
            continue;
        }
        if (count) list_job_days(search);
        for (size_t i = 0; i < count; i++)
            if (!search_job_span(search, job, BUF_ITEMS(&search->of_jobs[index], DaySpan)[i], err))
                return false;
    }
    return true;
}

static bool judge_built_logs(Search *search, const LogSource *source, Day day, Error *err) {
    const Subject subject = (Subject)source->id;
    DayPlan plan;
    Error failure = {0};
    bool ok = planner_plan(&search->planner, source, day, &(DayRequest){0}, &plan, &failure);
    if (!ok) {
        doubts_add(search->doubts, DOUBT_FAILED, subject, day, failure.message);
        ok = memory_check(err);
    } else if (plan.state == DAY_STALE) {
        doubts_add(search->doubts, DOUBT_STALE, subject, day, plan.reason);
    } else if (plan.state == DAY_MISSING && day <= search->last_due) {
        doubts_add(search->doubts, DOUBT_UNBUILT, subject, day, why_unbuilt(search, day));
    } else if (plan.is_outdated && reads_day(search, day)) {
        doubts_add(search->doubts, DOUBT_OUTDATED, subject, day, plan.remark);
    }
    day_plan_free(&plan);
    return ok;
}

static bool search_built_logs(Search *search, const LogSource *source, Error *err) {
    Buf *spans = &search->of_built_logs[source->id];
    /* Who a visitor is depends on all the days before. */
    if (source->id == SOURCE_APP && spans->len)
        BUF_PUSH(spans, DaySpan, FIRST_DAY, last_of_spans(spans));
    for (size_t i = 0, count = merge_spans(spans); i < count; i++) {
        const DaySpan span = BUF_ITEMS(spans, DaySpan)[i];
        for (Day day = span.first - 1;
             (day = log_day_after(search->warehouse, source, day)) != DAY_NONE && day <= span.last;)
            if (!judge_built_logs(search, source, day, err)) return false;
    }
    return true;
}

static Day last_log_day(const Warehouse *warehouse, const LogSource *source, Day limit) {
    return day_later(warehouse_before(warehouse, source->raw->name, limit + 1).day,
                     warehouse_before(warehouse, log_source_marker(source)->name, limit + 1).day);
}

/* The days of the span on which a source's input is missed if it has none: only the last few, so
 * that an old gap is not told of for ever. `latest` is the last day that has any. */
static DaySpan expected_days(const Search *search, DaySpan span, Day latest) {
    const Day last = day_earlier(span.last == LAST_DAY ? day_later(latest, FIRST_DAY) : span.last,
                                 search->last_due);
    return (DaySpan){day_later(span.first, last - EXPECTED_FOR_DAYS + 1), last};
}

static void judge_arrival(Search *search, const LogSource *source, Day day, bool is_expected) {
    const Warehouse *warehouse = search->warehouse;
    const Subject subject = (Subject)source->id;
    Buf why = {0};
    const CountsState counts = day_counts_judge(warehouse, source, day, &why);
    const bool exists = log_day_exists(warehouse, source, day);
    const bool lacks_source = is_expected && source_gaps_describe(warehouse, source, day, &why);
    if (counts == COUNTS_UNMET || lacks_source)
        doubts_add(search->doubts, DOUBT_INCOMPLETE, subject, day, buf_text(&why));
    else if (exists && day >= search->today)
        doubts_add(search->doubts, DOUBT_INCOMPLETE, subject, day, "the day is not over");
    else if (!exists && counts == COUNTS_UNKNOWN && is_expected)
        doubts_add(search->doubts, DOUBT_MISSING, subject, day, "none are loaded");
    if (warehouse_find(warehouse, source->raw->name, day).marks & MARK_DAMAGED)
        doubts_add(search->doubts, DOUBT_FAILED, subject, day, "see `daybook verify`");
    buf_free(&why);
}

/* Whether a day that is not over is part of what was read. */
static bool shows_day(const Search *search, const LogSource *source, Day day) {
    if (day <= search->last_due) return true;
    const Entry built = warehouse_find(search->warehouse, log_source_marker(source)->name, day);
    for (size_t i = 0; search->reads && i < BUF_COUNT(search->reads, TableRead); i++)
        if (entry_exists(&built) ||
            strcmp(BUF_ITEMS(search->reads, TableRead)[i].table, source->raw->name) == 0)
            return day == search->today;
    return false;
}

static void search_arrivals(Search *search, const LogSource *source) {
    const Warehouse *warehouse = search->warehouse;
    Buf *spans = &search->of_logs[source->id];
    for (size_t i = 0, count = merge_spans(spans); i < count; i++) {
        const DaySpan span = BUF_ITEMS(spans, DaySpan)[i];
        const DaySpan expected =
            expected_days(search, span, last_log_day(warehouse, source, search->last_due));
        for (Day day = span.first - 1;;) {
            const Day next = day < expected.last ? day_later(day + 1, expected.first) : DAY_NONE;
            day = day_earlier(next, counted_day_after(warehouse, source, day));
            if (day == DAY_NONE || day > span.last) break;
            const bool is_expected =
                day == next && last_log_day(warehouse, source, day) >= day - EXPECTED_FOR_DAYS;
            if (shows_day(search, source, day)) judge_arrival(search, source, day, is_expected);
        }
    }
}

/* Loaded days have no gaps, and loading a day finishes those before it. */
static void search_business(Search *search) {
    const Day latest = business_last_day(search->warehouse);
    for (size_t i = 0, count = merge_spans(&search->of_business); latest != DAY_NONE && i < count;
         i++) {
        const DaySpan span = BUF_ITEMS(&search->of_business, DaySpan)[i];
        if (span.first <= latest && latest <= span.last &&
            (search->reads || latest <= search->last_due) &&
            business_is_unfinished(search->warehouse, latest))
            doubts_add(search->doubts, DOUBT_INCOMPLETE, SUBJECT_BUSINESS, latest,
                       "it was loaded before the day was over");
        const DaySpan expected = expected_days(search, span, latest);
        for (Day day = day_later(expected.first, latest + 1);
             day <= expected.last && day <= latest + EXPECTED_FOR_DAYS; day++)
            doubts_add(search->doubts, DOUBT_MISSING, SUBJECT_BUSINESS, day, "none is loaded");
    }
}

static bool search_open(Search *search, Error *err) {
    search->today = zone_day_of(&search->warehouse->zone, time_now());
    search->last_due = search->today - 1;
    search->job_planner =
        (JobPlanner){search->warehouse, search->jobs, .named = {DAY_NONE, DAY_NONE}};
    search->planner.warehouse = search->warehouse;
    search->of_jobs = memory_new(job_count(search->jobs) + 1, sizeof(Buf));
    return search->of_jobs || FAIL_MEMORY(err);
}

/* Also closes the search. */
static bool search_finish(Search *search, Error *err) {
    bool ok = search_jobs(search, err);
    EACH_LOG_SOURCE (source) {
        ok = ok && search_built_logs(search, source, err);
        if (ok) search_arrivals(search, source);
        buf_free(&search->of_logs[source->id]);
        buf_free(&search->of_built_logs[source->id]);
    }
    if (ok) search_business(search);
    buf_free(&search->of_business);
    for (size_t i = 0; i < job_count(search->jobs); i++) buf_free(&search->of_jobs[i]);
    free(search->of_jobs);
    buf_free(&search->job_days);
    job_planner_close(&search->job_planner);
    planner_close(&search->planner);
    return ok && memory_check(err);
}

bool freshness_of_reads(const Warehouse *warehouse, const JobList *jobs, const Buf *reads,
                        Doubts *doubts, Error *err) {
    Search search = {warehouse, jobs, reads, .doubts = doubts};
    if (!search_open(&search, err)) return false;
    for (size_t i = 0; i < BUF_COUNT(reads, TableRead); i++) {
        const TableRead *read = &BUF_ITEMS(reads, TableRead)[i];
        if (read->first <= search.today && read->last == search.today)
            search.last_due = search.today;
        rest_on(&search, read->table, (DaySpan){read->first, read->last});
    }
    return search_finish(&search, err);
}

void freshness_find_gaps(const Warehouse *warehouse, Day first, Day last, Doubts *doubts) {
    Search search = {warehouse, .doubts = doubts,
                     .today = zone_day_of(&warehouse->zone, time_now())};
    for (Day day = first; day <= last && day < search.today; day++)
        judge_arrival(&search, &app_source, day, true);
}

static void find_damage(const Warehouse *warehouse, DaySpan span, Doubts *doubts) {
    for (size_t i = 0; i < BUF_COUNT(&warehouse->entries, Entry); i++) {
        const Entry *entry = &BUF_ITEMS(&warehouse->entries, Entry)[i];
        if (entry->marks & MARK_DAMAGED &&
            (entry->day == DAY_NONE || (span.first <= entry->day && entry->day <= span.last)))
            doubts_add_table(doubts, DOUBT_FAILED, entry->table, entry->day,
                             "it is damaged: see `daybook verify`");
    }
}

/* A day that is named must have some input. */
static void find_empty_days(const Warehouse *warehouse, DaySpan span, Doubts *doubts) {
    for (Day day = span.first; day <= span.last; day++)
        if (warehouse_position(warehouse, day) == warehouse_position(warehouse, day + 1))
            doubts_add_table(doubts, DOUBT_MISSING, "every table", day, "nothing is loaded");
}

bool freshness_of_warehouse(const Warehouse *warehouse, const JobList *jobs, Day first, Day last,
                            Doubts *doubts, Error *err) {
    Search search = {warehouse, jobs, .doubts = doubts};
    if (!search_open(&search, err)) return false;
    const bool is_named = first != DAY_NONE;
    const DaySpan span = is_named ? (DaySpan){first, last} : (DaySpan){FIRST_DAY, LAST_DAY};
    if (is_named) search.last_due = last;
    for (size_t i = 0; i < job_count(jobs); i++) buf_append(&search.of_jobs[i], &span, sizeof span);
    EACH_LOG_SOURCE (source) rest_on(&search, log_source_marker(source)->name, span);
    rest_on(&search, ORDERS_TABLE, span);
    find_damage(warehouse, span, doubts);
    if (!search_finish(&search, err)) return false;
    if (is_named) find_empty_days(warehouse, span, doubts);
    return sources_find_overdue(warehouse, is_named ? last : search.today - 1, doubts, err);
}
