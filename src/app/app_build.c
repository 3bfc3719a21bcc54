#include "app/app_build.h"

#include "app/app_source.h"
#include "app/detail.h"
#include "app/identity.h"
#include "base/console.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "logs/wash_report.h"

#include <stdlib.h>

/* About how much smaller a line is as a row in the engine. */
enum { TEXT_TO_ROWS = 5 };

struct AppBuild {
    Wash day;
    AppWash wash;
    AppReport report;
    Locator *locator;
    Shuffle answers;
};

/* A day that is built without it must lose the one that it had. */
static bool open_traits(AppBuild *app, TableWriter *writer, DetailSources *sources, Error *err) {
    Build *build = &app->day.build;
    if (!app->wash.readers.fields->record_field) {
        const Entry earlier = warehouse_find(build->warehouse, trait_change_table.name, build->day);
        if (entry_exists(&earlier))
            commit_drop(&build->commit, trait_change_table.name, build->day);
        return true;
    }
    sources->traits = writer;
    const bool ok = table_writer_open(writer, &build->commit, &trait_change_table, build->day,
                                      &build->owners, err);
    writer->memory /= 4;
    return comm_agree(ok, err);
}

static bool write_detail(AppBuild *app, Error *err) {
    bool ok = false;
    const Counts *all = &app->day.all;
    DetailSources sources = {&app->wash, &app->answers, app->locator, .watch = &app->report.watch};
    TableWriter writer = {0}, traits = {0};
    cJSON *details = wash_describe(&app->day);
    if (locator_wants_positions(app->locator))
        TRY(comm_agree(detail_note_positions(&sources, err), err) &&
            locator_ask_service(app->locator, err));
    TRY(open_traits(app, &traits, &sources, err));
    TRY(build_rows(&app->day.build, &writer, &app->wash.readers.fields->schema, detail_fill,
                   &sources, err));
    profile_phase_done("write", writer.bytes);
    TRY(wash_account(&app->day, err));
    TRY(locator_check(app->locator, err));
    TRY(app_readers_describe_gaps(&app->wash.readers, details, err));
    cJSON *counts = counts_to_document(all);
    document_set_count(counts, "sessions", all->sessions);
    document_set_count(counts, "located", all->located);
    if (all->placeholder_accounts)
        document_set_count(counts, "placeholder_accounts", all->placeholder_accounts);
    if (all->placeholder_devices)
        document_set_count(counts, "placeholder_devices", all->placeholder_devices);
    app_report_count_sources(&app->report, counts);
    document_put(details, "counts", counts);
    cJSON *located = cJSON_AddObjectToObject(details, "located");
    for (size_t i = 0; i < GEO_SOURCE_COUNT; i++)
        if (all->located_by[i])
            document_set_count(located, geo_source_names[i], all->located_by[i]);
    ok = table_writer_put(&writer, details, err) &&
         (!sources.traits || table_writer_put(&traits, NULL, err));
done:
    table_writer_close(&traits);
    table_writer_close(&writer);
    cJSON_Delete(details);
    return ok;
}

static bool run_steps(AppBuild *app, const cJSON *references, Error *err) {
    Wash *day = &app->day;
    if (!locator_open(&app->locator, day->build.warehouse, &day->settings, references, err))
        return false;
    profile_phase_done("regions", 0);
    if (!app_wash_read(&app->wash, err)) return false;
    if (!app_report_open(&app->report, &app->wash, err)) return false;
    if (!retries_drop(&app->wash.retries, err)) return false;
    if (!wash_exchange(day, err)) return false;
    if (!identity_build(&day->build, &day->settings, app_wash_sessions(&app->wash), &day->rows,
                        &app->answers, err))
        return false;
    profile_phase_done("identity", shuffle_bytes(&app->answers));
    return write_detail(app, err) && commit_publish(&day->build.commit, err);
}

bool app_build_begin(AppBuild **out, LogBuild *request, Error *err) {
    AppBuild *app = memory_new(1, sizeof *app);
    if (!comm_agree(true, err) || !app) {
        free(app);
        return false;
    }
    *out = app;
    const uint64_t row_bytes = input_text_bytes(request->input) / TEXT_TO_ROWS;
    return wash_begin(&app->day, &app_source, request, row_bytes, err) &&
           app_wash_open(&app->wash, &app->day, err);
}

AppWash *app_build_wash(AppBuild *app) { return &app->wash; }

bool app_build_finish(AppBuild *app, Error *err) {
    const LogBuild *request = app->day.request;
    const cJSON *references = document_get(request->recipe, "references");
    if (!run_steps(app, references, err)) return false;
    wash_print_headline(&app->day, detail_table.name, app->day.all.kept, "events");
    if (request->briefly) return true;
    app_report_print(&app->report);
    if (!cJSON_GetArraySize(references) && !app->day.all.located)
        console_note("  no regions yet: `daybook load areas FILE` gives them");
    return true;
}

void app_build_free(AppBuild *app) {
    if (!app) return;
    shuffle_free(&app->answers);
    locator_close(app->locator);
    app_report_close(&app->report);
    app_wash_close(&app->wash);
    wash_end(&app->day);
    free(app);
}

bool app_build(LogBuild *request, Error *err) {
    AppBuild *app = NULL;
    const bool ok = app_build_begin(&app, request, err) && app_build_finish(app, err);
    app_build_free(app);
    return ok;
}
