#include "mall/mall_build.h"

#include "base/console.h"
#include "base/number.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "logs/wash_report.h"
#include "mall/mall_rows.h"
#include "mall/mall_source.h"
#include "mall/mall_wash.h"

/* About how much smaller a line is as a row in the engine. */
enum { TEXT_TO_ROWS = 2 };

typedef struct {
    Wash day;
    MallWashed washed;
    MallCounts counts;
    TableWriter writers[MALL_TABLE_COUNT];
} MallDay;

static uint64_t sum_of(const uint64_t by_table[MALL_TABLE_COUNT]) {
    uint64_t sum = 0;
    for (MallTable table = 0; table < MALL_TABLE_COUNT; table++) sum += by_table[table];
    return sum;
}

static cJSON *describe_counts(const MallDay *job) {
    const MallCounts *counts = &job->counts;
    cJSON *document = counts_to_document(&job->day.all);
    document_set_count(document, "bad_element", job->washed.bad_elements);
    document_set_count(document, "off_day", counts->off_day);
    document_set_count(document, "no_mid", counts->no_mid);
    document_set_count(document, "no_events", counts->no_events);
    document_set_count(document, "bad_value", sum_of(counts->bad_values));
    cJSON *tables = cJSON_AddObjectToObject(document, "tables");
    for (MallTable table = 0; table < MALL_TABLE_COUNT; table++) {
        cJSON *own = cJSON_AddObjectToObject(tables, mall_tables[table]->name);
        document_set_count(own, "rows", counts->rows[table]);
        document_set_count(own, "bad_value", counts->bad_values[table]);
    }
    return document;
}

static bool write_tables(MallDay *job, Error *err) {
    Wash *day = &job->day;
    if (!comm_agree(mall_rows_write(day, &job->washed, job->writers, &job->counts, err), err))
        return false;
    uint64_t bytes = 0, counters[sizeof job->counts / sizeof(uint64_t)];
    for (MallTable table = 0; table < MALL_TABLE_COUNT; table++) bytes += job->writers[table].bytes;
    profile_phase_done("write", bytes);
    memcpy(counters, &job->counts, sizeof counters);
    comm_sum(counters, COUNT_OF(counters));
    memcpy(&job->counts, counters, sizeof counters);
    comm_sum(&job->washed.bad_elements, 1);
    bool ok = wash_account(day, err);
    cJSON *details = wash_describe(day);
    document_put(details, "counts", describe_counts(job));
    for (MallTable table = 0; ok && table < MALL_TABLE_COUNT; table++)
        ok = table_writer_put(&job->writers[table], table == MALL_START_LOG ? details : NULL, err);
    cJSON_Delete(details);
    return ok;
}

static void note_count(Buf *text, uint64_t count, const char *name) {
    if (count) buf_printf(text, "%s%s %s", text->len ? ", " : "", name, count_text(count).text);
}

static void print_summary(const MallDay *job) {
    const MallCounts *counts = &job->counts;
    wash_print_counts(&job->day);
    console_note("  %s devices, %s starts, %s events, %s pages",
                 count_text(job->day.all.devices).text,
                 count_text(counts->rows[MALL_START_LOG]).text,
                 count_text(counts->rows[MALL_BASE_EVENT_LOG]).text,
                 count_text(counts->rows[MALL_PAGE_LOG]).text);
    Buf text = {0};
    note_count(&text, job->washed.bad_elements, "bad_element (in ods.rejected)");
    note_count(&text, counts->off_day, "off_day");
    note_count(&text, counts->no_mid, "no_mid");
    note_count(&text, counts->no_events, "no_events");
    note_count(&text, sum_of(counts->bad_values), "bad_value");
    if (text.len) console_note("  within the lines kept: %s", buf_text(&text));
    buf_free(&text);
    wash_warn_of_rejects(&job->day);
}

bool mall_build(LogBuild *request, Error *err) {
    MallDay job = {0};
    Wash *day = &job.day;
    bool ok = wash_begin(day, &mall_source, request,
                         input_text_bytes(request->input) / TEXT_TO_ROWS, err);
    ok = ok && mall_wash(day, &job.washed, err);
    ok = ok && wash_exchange(day, err);
    ok = ok && write_tables(&job, err);
    ok = ok && commit_publish(&day->build.commit, err);
    if (ok) wash_print_headline(day, "the log tables", sum_of(job.counts.rows), "rows");
    if (ok && !request->briefly) print_summary(&job);
    for (MallTable table = 0; table < MALL_TABLE_COUNT; table++)
        table_writer_close(&job.writers[table]);
    buf_free(&job.washed.patterns);
    wash_end(day);
    return ok;
}
