/* ads.data_quality: the counts in each source's manifests, as rows. */
#include "behaviour/native.h"
#include "business/rules.h"
#include "catalog/behaviour_tables.h"
#include "catalog/source_list.h"
#include "comm/comm.h"
#include "store/completeness.h"
#include "store/partition.h"

typedef struct {
    JobRun *run;
    Day day;
    TableWriter *writer;
    const char *source;
    Error *err;
    bool ok; /* no row is added after a failure */
} Quality;

/* With a `whole` of 0 the row has no share. */
static void add_row(Quality *quality, const char *measure, const char *detail, uint64_t value,
                    uint64_t whole) {
    const Value row[] = {text_value(str_of(quality->source)), text_value(str_of(measure)),
                         text_value(str_of(detail)), integer_value((int64_t)value),
                         percent_value(value, whole)};
    quality->ok = quality->ok && table_writer_add(quality->writer, row, quality->err);
}

/* A row for each member of `counts`, with its name as the detail. */
static void add_details(Quality *quality, const char *measure, const cJSON *counts,
                        uint64_t whole) {
    const cJSON *item;
    cJSON_ArrayForEach (item, counts)
        add_row(quality, measure, item->string, document_count(counts, item->string), whole);
}

/* A row for each of the measures, separated by spaces, that `counts` has. */
static void add_measures(Quality *quality, const char *measures, const char *detail,
                         const cJSON *counts, uint64_t whole) {
    for (Str rest = str_of(measures), name; str_split(&rest, ' ', &name);) {
        const Path measure = path_format("%.*s", STR_ARG(name));
        if (document_get(counts, measure.text))
            add_row(quality, measure.text, detail, document_count(counts, measure.text), whole);
    }
}

static void add_log_counts(Quality *quality, const cJSON *manifest) {
    const cJSON *counts = document_get(manifest, "counts"), *table;
    const uint64_t lines = document_count(counts, "lines") + document_count(counts, "carried_in");
    add_measures(quality, "lines", NULL, counts, 0);
    add_measures(quality, "carried_in kept non_events duplicates blank", NULL, counts, lines);
    if (document_get(counts, "forgotten")) add_measures(quality, "forgotten", NULL, counts, lines);
    add_details(quality, "rejected", document_get(counts, "rejected"), lines);
    add_details(quality, "located", document_get(manifest, "located"),
                document_count(counts, "kept"));
    add_measures(quality, "placeholder_accounts placeholder_devices", NULL, counts,
                 document_count(counts, "kept"));
    add_measures(quality, "bad_element off_day no_mid no_events", NULL, counts, 0);
    cJSON_ArrayForEach (table, document_get(counts, "tables"))
        add_measures(quality, "rows bad_value", table->string, table, 0);
    cJSON_ArrayForEach (table, document_get(counts, "sources"))
        add_row(quality, "source_lines", table->string, document_count(table, "lines"), lines);
}

static void add_business_counts(Quality *quality, const cJSON *manifest) {
    const cJSON *report = document_get(manifest, "counts"), *table;
    add_row(quality, "backdated", NULL, cJSON_IsTrue(document_get(report, "backdated")) != 0, 0);
    add_measures(quality, "restated_days", NULL, report, 0);
    add_details(quality, "rejected", document_get(report, "rejected"), 0);
    cJSON_ArrayForEach (table, document_get(report, "tables"))
        add_measures(quality,
                     "read kept late edited deleted archived orphan bad_value unknown_code undated",
                     table->string, table, 0);
    cJSON_ArrayForEach (table, document_get(report, "missing_tables"))
        add_row(quality, "missing_table", cJSON_GetStringValue(table), 1, 0);
}

/* A source is in use from its first day on. */
static void add_source(Quality *quality, const char *source, const char *marker,
                       void (*add_counts)(Quality *, const cJSON *manifest)) {
    const Entry latest = warehouse_before(quality->run->warehouse, marker, quality->day + 1);
    job_note_read(quality->run, marker, entry_exists(&latest) ? latest.day : FIRST_DAY,
                  quality->day);
    quality->source = source;
    if (!entry_exists(&latest)) return;
    if (latest.day != quality->day) return add_row(quality, "missing", NULL, 1, 0);
    Partition partition = {0};
    quality->ok =
        quality->ok && partition_open(&partition, quality->run->warehouse, &latest, quality->err);
    add_counts(quality, partition.manifest);
    partition_close(&partition);
}

static void add_completeness(Quality *quality, const LogSource *source) {
    const Warehouse *warehouse = quality->run->warehouse;
    const Day day = quality->day;
    job_note_read(quality->run, reported_table(source->raw->name).text, day - EXPECTED_FOR_DAYS,
                  day);
    if (!quality->ok || !completeness_has_reports(warehouse, source->raw->name, day)) return;
    job_note_read(quality->run, source->raw->name, day, day);
    if (!log_day_is_counted(warehouse, source, day)) return;
    Completeness all;
    quality->ok = completeness_of(warehouse, source->raw->name, day, &all, quality->err);
    if (all.is_checked) {
        add_row(quality, "reported", NULL, all.reported, 0);
        add_row(quality, "shortfall", NULL, all.shortfall, all.reported);
        add_row(quality, "incomplete", NULL, !all.is_complete, 0);
    }
    for (size_t i = 0; i < all.server_count; i++) {
        if (all.servers[i].is_silent) add_row(quality, "silent", all.servers[i].name, 1, 0);
        if (all.servers[i].is_unfinished) add_row(quality, "unfinished", all.servers[i].name, 1, 0);
    }
    completeness_free(&all);
}

static bool fill(void *run, TableWriter *writer, Error *err) {
    if (!comm_is_root()) return true;
    Quality quality = {run, writer->day, writer, .err = err, .ok = true};
    EACH_LOG_SOURCE (source) {
        add_source(&quality, source->name, log_source_marker(source)->name, add_log_counts);
        add_completeness(&quality, source);
    }
    add_source(&quality, "business", ORDERS_TABLE, add_business_counts);
    return quality.ok;
}

static bool build(JobRun *run, Error *err) {
    build_assign_evenly(run->build, 0);
    return native_table(run, &data_quality_table, fill, run, err);
}

const Job data_quality_job = {
    .tables = {&data_quality_table},
    .inputs = (const char *const[]){"dwd.event_log_detail", "ods.app_event_log",
                                    "ods.app_event_log_counts", "dwd.start_log", "ods.mall_log",
                                    "ods.mall_log_counts", ORDERS_TABLE, NULL},
    .version = {.low = 1},
    .origins = FROM_ANY,
    .reads_manifests = true,
    .build = build,
};
