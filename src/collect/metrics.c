#include "collect/metrics.h"

#include "business/days.h"
#include "business/rules.h"
#include "catalog/source_list.h"
#include "plan/freshness.h"
#include "store/completeness.h"
#include "store/partition.h"

#include <inttypes.h>

typedef enum {
    BATCHES,
    TEXT_BYTES,
    LINES_STORED,
    LINES_REPEATED,
    REFUSALS,
    FAILED_ROLLS,
    HELD_BATCHES,
    DAY_COMPLETE,
    DAY_REPORTED,
    DAY_STORED,
    PROBLEM_DAYS,
    BUILD_SUCCESS,
    BUILD_AGE,
    BUILD_LINES,
    BUILD_REJECTED,
    JOB_SUCCESS,
    JOB_AGE,
    BUSINESS_SUCCESS,
    BUSINESS_AGE,
    BUSINESS_ROWS,
    BUSINESS_REJECTED,
    BUSINESS_CORRECTED,
    BUSINESS_RESTATED,
    METRIC_COUNT
} Metric;

static const struct {
    const char *name, *help;
} metrics[METRIC_COUNT] = {
    {"batches_total", "Batches and counts acknowledged."},
    {"text_bytes_total", "Bytes of lines acknowledged."},
    {"lines_stored_total", "Lines rolled into ODS."},
    {"lines_repeated_total", "Resent lines that ODS had already."},
    {"refusals_total", "Requests refused or failed."},
    {"failed_rolls_total", "Rolls that failed."},
    {"held_batches", "Batches that wait for a roll."},
    {"day_complete", "1 if no line or count is lacking."},
    {"day_lines_reported", "A server's own count."},
    {"day_lines_stored", "A server's lines in ODS."},
    {"problems", "Days for which `status --check` fails."},
    {"build_last_success_timestamp_seconds", "When a day of these logs was last built."},
    {"build_age_seconds", "Time since the end of the latest built day."},
    {"build_lines", "Lines of the latest built day."},
    {"build_rejected_lines", "Rejected lines of the latest built day."},
    {"job_last_success_timestamp_seconds", "When the job last built a day."},
    {"job_age_seconds", "Time since the end of the job's latest day."},
    {"business_last_success_timestamp_seconds", "When a business load last stored a day."},
    {"business_age_seconds", "Time since the end of the latest loaded day."},
    {"business_rows", "Rows kept for the latest loaded day."},
    {"business_rejected_rows", "Rejected rows of the latest loaded day."},
    {"business_corrected_rows", "Rows of earlier days that the latest day's loads found changed."},
    {"business_restatements", "Earlier days that the latest day's loads restated."},
};

/* Prometheus wants each metric's samples together. */
typedef struct {
    const Warehouse *warehouse;
    Buf samples[METRIC_COUNT];
} Scrape;

/* NAME="VALUE", after `others` if there are any. */
static Path label(const char *others, const char *name, const char *value) {
    Buf text = {0};
    for (const char *at = value; *at; at++)
        buf_printf(&text, "%s%c", strchr("\"\\\n", *at) ? "\\" : "", *at == '\n' ? 'n' : *at);
    const Path labels =
        path_format("%s%s%s=\"%s\"", others, *others ? "," : "", name, buf_text(&text));
    buf_free(&text);
    return labels;
}

static void add(Scrape *scrape, Metric metric, const char *labels, uint64_t value) {
    buf_printf(&scrape->samples[metric], "daybook_%s%s%s%s %" PRIu64 "\n", metrics[metric].name,
               *labels ? "{" : "", labels, *labels ? "}" : "", value);
}

static void add_counters(Scrape *scrape, const Collector *collector) {
    add(scrape, BATCHES, "", collector->batches);
    add(scrape, TEXT_BYTES, "", collector->text_bytes);
    add(scrape, LINES_STORED, "", collector->stored.lines);
    add(scrape, LINES_REPEATED, "", collector->stored.repeated_lines);
    add(scrape, REFUSALS, "", collector->refusals);
    add(scrape, FAILED_ROLLS, "", collector->failed_rolls);
    add(scrape, HELD_BATCHES, "", collector->pending_batches);
}

static bool add_counts(Scrape *scrape, const LogSource *source, Day day, Error *err) {
    Completeness all;
    const bool ok = completeness_of(scrape->warehouse, source->raw->name, day, &all, err);
    const Path labels = label(label("", "source", source->name).text, "dt", day_text(day).text);
    if (all.is_checked) add(scrape, DAY_COMPLETE, labels.text, all.is_complete);
    for (const ServerLines *at = all.servers; at < all.servers + all.server_count; at++) {
        const Path server = label(labels.text, "server", at->name);
        if (at->has_reported) add(scrape, DAY_REPORTED, server.text, at->reported);
        add(scrape, DAY_STORED, server.text, at->stored);
    }
    completeness_free(&all);
    return ok;
}

/* Adds `success` and the age that follows it in the list, and gives the table's latest partition.
 */
static Entry add_times(Scrape *scrape, Metric success, const char *labels, const char *table) {
    const Warehouse *warehouse = scrape->warehouse;
    const int64_t now = time_now();
    const Day today = zone_day_of(&warehouse->zone, now);
    Entry latest = {0};
    int64_t newest = 0;
    for (size_t i = 0, end = warehouse_position(warehouse, today + 1); i < end; i++) {
        const Entry *entry = &BUF_ITEMS(&warehouse->entries, Entry)[i];
        int64_t time;
        /* `forget` and `gc` write partitions too, but build none. */
        if (strcmp(entry->table, table) != 0 || entry->marks & (MARK_EXPIRED | MARK_WITHDRAWN))
            continue;
        latest = *entry;
        if (unique_name_time(*entry->first_id.text ? entry->first_id.text : entry->id.text,
                             &time) &&
            time > newest)
            newest = time;
    }
    if (!entry_exists(&latest)) return latest;
    add(scrape, success, labels, (uint64_t)newest / 1000);
    if (latest.day == DAY_NONE) return latest;
    const int64_t age = now - zone_day_start(&warehouse->zone, latest.day + 1);
    add(scrape, success + 1, labels, age > 0 ? (uint64_t)age / 1000 : 0);
    return latest;
}

/* A damaged manifest is among the problems, and must not cost the other metrics. */
static cJSON *counts_of(const Scrape *scrape, const Entry *entry) {
    Partition partition;
    cJSON *counts = NULL;
    if (entry_exists(entry) && partition_open(&partition, scrape->warehouse, entry, &(Error){0}))
        counts = cJSON_DetachItemFromObjectCaseSensitive(partition.manifest, "counts");
    if (entry_exists(entry)) partition_close(&partition);
    return counts;
}

static void add_build(Scrape *scrape, const LogSource *source) {
    const Path labels = label("", "source", source->name);
    const Entry latest =
        add_times(scrape, BUILD_SUCCESS, labels.text, log_source_marker(source)->name);
    cJSON *counts = counts_of(scrape, &latest);
    if (!counts) return;
    add(scrape, BUILD_LINES, labels.text, document_count(counts, "lines"));
    add(scrape, BUILD_REJECTED, labels.text, document_sum(counts, "rejected"));
    cJSON_Delete(counts);
}

static void add_business(Scrape *scrape) {
    static const char *const changes[] = {"late", "edited", "deleted", "archived"};
    const Entry latest = add_times(scrape, BUSINESS_SUCCESS, "", ORDERS_TABLE);
    cJSON *report = counts_of(scrape, &latest);
    if (!report) return;
    add(scrape, BUSINESS_ROWS, "", document_count(report, "kept"));
    add(scrape, BUSINESS_REJECTED, "", document_sum(report, "rejected"));
    add(scrape, BUSINESS_RESTATED, "", document_count(report, "restated_days"));
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        add(scrape, BUSINESS_CORRECTED, label("", "change", changes[i]).text,
            document_count(report, changes[i]));
    cJSON_Delete(report);
}

static bool add_problems(Scrape *scrape, const JobList *jobs, Error *err) {
    Doubts doubts = {0};
    const bool ok =
        freshness_of_warehouse(scrape->warehouse, jobs, DAY_NONE, DAY_NONE, &doubts, err);
    for (DoubtKind kind = 0; kind < DOUBT_OUTDATED; kind++) {
        const Path state = label("", "state", doubt_names[kind]);
        for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
            add(scrape, PROBLEM_DAYS, label(state.text, "subject", subject_name(subject)).text,
                doubts_count(&doubts, kind, subject));
    }
    doubts_free(&doubts);
    return ok;
}

static bool gather(Scrape *scrape, const JobList *jobs, Error *err) {
    const Day today = zone_day_of(&scrape->warehouse->zone, time_now());
    EACH_LOG_SOURCE (source) {
        add_build(scrape, source);
        if (!add_counts(scrape, source, today - 1, err) || !add_counts(scrape, source, today, err))
            return false;
    }
    for (size_t i = 0; i < job_count(jobs); i++) {
        const char *table = job_name(job_at(jobs, i));
        add_times(scrape, JOB_SUCCESS, label("", "table", table).text, table);
    }
    add_business(scrape);
    return add_problems(scrape, jobs, err);
}

static bool make_metrics(void *context, Buf *text, Error *err) {
    const Collector *collector = context;
    Scrape scrape = {.warehouse = collector->warehouse};
    JobList jobs = {0};
    add_counters(&scrape, collector);
    bool ok = warehouse_refresh(collector->warehouse, err);
    ok = ok && job_list_open(&jobs, collector->warehouse, err);
    ok = ok && gather(&scrape, &jobs, err);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const char *name = metrics[metric].name;
        buf_printf(text, "# HELP daybook_%s %s\n# TYPE daybook_%s %s\n", name, metrics[metric].help,
                   name, str_ends_with(str_of(name), STR("_total")) ? "counter" : "gauge");
        buf_append_str(text, buf_str(&scrape.samples[metric]));
        buf_free(&scrape.samples[metric]);
    }
    job_list_close(&jobs);
    return ok && memory_check(err);
}

/* Planning every day takes too long to hold up collection for. */
bool answer_metrics(HttpCall *http, Error *err) {
    if (subprocesses_are_busy())
        return http_refuse(http, 503, "other pages are being made; try again shortly");
    http->type = "text/plain; version=0.0.4; charset=utf-8";
    return subprocess_start(&http->subprocess, http->collector->warehouse->budget.scratch,
                            make_metrics, http->collector, err);
}
