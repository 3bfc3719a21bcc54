#include "events/app_build.h"

#include "base/console.h"
#include "base/number.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "events/detail.h"
#include "events/identity.h"

#include <stdio.h>

/* About how much smaller a line is as a row in the engine. */
enum { TEXT_TO_ROWS = 5 };

typedef struct {
    Build build;
    const cJSON *recipe;
    Settings settings;
    Feed *feed;
    Wash wash;
    WashReport report;
    Locator *locator;
    Shuffle answers;
    Counts counts;
} Job;

static bool wash_share(Job *job, Error *err) {
    const cJSON *sources = document_get(job->recipe, "carried_from"), *source;
    if (!wash_open(&job->wash, &job->build, &job->settings, sources, err) ||
        !wash_feed(&job->wash, job->feed, err))
        return false;
    cJSON_ArrayForEach (source, sources) {
        Entry entry;
        if (entry_from_document(source, &entry) &&
            !wash_carried(&job->wash, job->build.warehouse, &entry, err))
            return false;
    }
    return true;
}

static bool read_logs(Job *job, const Input *input, Error *err) {
    char label[32];
    snprintf(label, sizeof label, "%s: reading", day_text(job->build.day).text);
    if (!feed_open(&job->feed, input, settings_text(&job->settings, "app.encoding"), label, err) ||
        !comm_agree(wash_share(job, err), err))
        return false;
    feed_number_lines(job->feed);
    profile_phase_done("scan", comm_is_root() ? input_text_bytes(input) : 0);
    return wash_report_open(&job->report, &job->wash, job->feed, &job->settings, err);
}

/* Both the detail's manifest and the rejects' hold this, so that either can be rebuilt alike. */
static cJSON *describe_build(const Job *job) {
    cJSON *details = cJSON_Duplicate(job->recipe, true);
    document_put(details, "carries", wash_report_carries(&job->report));
    return details;
}

static bool write_rejects(Job *job, Error *err) {
    cJSON *details = describe_build(job);
    bool ok = rejects_write(&job->wash.rejects, &job->build, "app", job->feed, details, err);
    cJSON_Delete(details);
    return ok;
}

static bool write_detail(Job *job, Error *err) {
    bool ok = false;
    DetailSources sources = {&job->wash, &job->answers, job->locator, &job->report.watch,
                             &job->settings};
    TableWriter writer = {0};
    cJSON *details = describe_build(job);
    if (locator_wants_positions(job->locator))
        TRY(comm_agree(detail_note_positions(&sources, err), err) &&
            locator_ask_service(job->locator, err));
    TRY(build_rows(&job->build, &writer, &job->wash.parser.fields.schema, detail_fill, &sources,
                   err));
    profile_phase_done("write", writer.bytes);
    counts_sum(&job->wash.counts, &job->counts);
    document_put(details, "counts", counts_to_document(&job->counts));
    ok = counts_check(&job->counts, err) && locator_check(job->locator, err) &&
         table_writer_put(&writer, details, err);
done:
    table_writer_close(&writer);
    cJSON_Delete(details);
    return ok;
}

static bool run_job(Job *job, const Input *input, Error *err) {
    Build *build = &job->build;
    Shuffle *events = &job->wash.events;
    if (!comm_agree(settings_restore(build->warehouse->settings,
                                     document_get(job->recipe, "settings"), &job->settings, err),
                    err) ||
        !locator_open(&job->locator, build->warehouse, &job->settings,
                      document_get(job->recipe, "references"), err))
        return false;
    profile_phase_done("regions", 0);
    if (!read_logs(job, input, err) || !shuffle_deal(events, &build->owners, err) ||
        !shuffle_exchange(events, &build->owners, err))
        return false;
    profile_phase_done("exchange", shuffle_bytes(events));
    if (!write_rejects(job, err)) return false;
    profile_phase_done("rejects", job->wash.rejects.spill.size);
    rejects_close(&job->wash.rejects);
    if (!identity_build(build, events, &job->answers, err)) return false;
    profile_phase_done("identity", shuffle_bytes(&job->answers));
    return write_detail(job, err) && commit_publish(&build->commit, err);
}

bool app_build(LogBuild *request, Error *err) {
    Warehouse *warehouse = request->warehouse;
    const Day day = request->day;
    const cJSON *recipe = request->recipe;
    const Input *input = request->input;
    const double started = clock_seconds();
    Job job = {.recipe = recipe};
    build_begin(&job.build, warehouse, day, input_text_bytes(input) / TEXT_TO_ROWS);
    if (!document_get(recipe, "input")) commit_require(&job.build.commit, app_log_table.name, day);
    bool ok = run_job(&job, input, err);
    if (ok)
        console_note("%s: built %s in %.2f s on %d rank%s: %s events", day_text(day).text,
                     detail_table.name, clock_seconds() - started, comm_size(),
                     comm_size() == 1 ? "" : "s", count_text(job.counts.kept).text);
    if (ok && !request->briefly) {
        wash_report_print(&job.report, &job.counts);
        if (!cJSON_GetArraySize(document_get(recipe, "references")) && !job.counts.located)
            console_note("  no regions yet: `daybook load areas FILE` gives them");
    }
    request->wrong_files = job.report.wrong_files;
    commit_end(&job.build.commit);
    shuffle_free(&job.answers);
    locator_close(job.locator);
    wash_report_close(&job.report);
    wash_close(&job.wash);
    feed_close(job.feed);
    settings_free(&job.settings);
    profile_phase_done("commit", 0);
    return ok;
}
