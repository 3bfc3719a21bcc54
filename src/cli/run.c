/* daybook run: builds what is missing or stale. */
#include "plan/run.h"

#include "base/console.h"
#include "catalog/catalog.h"
#include "cli/command.h"
#include "comm/comm.h"
#include "plan/day_counts.h"
#include "plan/sources.h"
#include "rows/selection.h"
#include "store/shared_folder.h"

#include <strings.h>

#define BYTES_A_SECOND 8e8 /* on one core */

/* A source's tables are built together, so a target only says which sources to build. */
static bool choose_sources(const Invocation *call, unsigned *sources, Error *err) {
    *sources = call->argument_count ? 0 : ALL_LOG_SOURCES;
    for (size_t i = 0; i < call->argument_count; i++) {
        const char *name = call->arguments[i];
        const bool is_layer = !strchr(name, '.') && catalog_layer(str_of(name)) != NO_LAYER;
        const Schema *table = is_layer ? NULL : catalog_find(name, err);
        if (!is_layer && !table) return false;
        if (table ? table == &area_table || table_is_raw(table) : strcasecmp(name, "dim") == 0) {
            console_note("%s comes from `daybook load`, so there is nothing to build for it.",
                         name);
            continue;
        }
        const LogSource *source = table && table != &rejected_view
                                      ? log_source_of_table(catalog_stored(table)->name)
                                      : NULL;
        *sources |= source ? 1u << source->id : ALL_LOG_SOURCES;
    }
    return true;
}

static bool read_inputs(Invocation *call, const LogSource *source, InputPaths *inputs, Error *err) {
    size_t count = 0;
    while (option_nth(call, "input", count)) count++;
    const char **paths = ARENA_NEW(&call->arena, const char *, count);
    if (!paths) return FAIL_MEMORY(err);
    *inputs = (InputPaths){paths, 0};
    for (size_t i = 0; i < count; i++) {
        const char *input = option_nth(call, "input", i), *equals = strchrnul(input, '=');
        const LogSource *named = log_source_named(str_between(input, equals));
        if (!named || !*equals || !equals[1])
            return FAIL_USAGE(
                err, "Name the source, app or mall, and then the file or folder: --input app=logs/",
                "--input cannot be \"%s\"", input);
        if (named == source) paths[inputs->count++] = equals + 1;
    }
    return true;
}

static bool read_request(Invocation *call, RunRequest *request, Error *err) {
    const bool has_input = option_value(call, "input");
    *request = (RunRequest){
        .each = {.named = call->dt != DAY_NONE || has_input, .force = option_value(call, "force")},
        .sources = ALL_LOG_SOURCES,
        .dry_run = option_value(call, "dry-run"),
        .json = call->json};
    EACH_LOG_SOURCE (source)
        if (!read_inputs(call, source, &request->each.inputs[source->id], err)) return false;
    option_days(call, &call->warehouse.zone, &request->first, &request->last);
    if (!request->each.named) request->first = DAY_NONE;
    return !has_input || request->first == request->last ||
           FAIL_USAGE(err, "Leave out --to, or load the logs first with `daybook load`.",
                      "--input builds one day");
}

static double estimate_seconds(Invocation *call) {
    RunRequest request;
    Error ignored;
    if (!warehouse_open(&call->warehouse, WAREHOUSE_MAY_BE_NEW, &ignored) ||
        !read_request(call, &request, &ignored) || request.dry_run)
        return 0;
    uint64_t to_load = request.each.named ? 0 : sources_text_bytes(&call->warehouse, request.last);
    return (double)(run_text_bytes(&call->warehouse, &request) + 2 * to_load) / BYTES_A_SECOND;
}

static bool run(Invocation *call, Error *err) {
    Warehouse *warehouse = &call->warehouse;
    RunRequest request = {0};
    if (!warehouse_open(warehouse, WAREHOUSE_MAY_BE_NEW, err) ||
        !comm_agree(
            read_request(call, &request, err) && choose_sources(call, &request.sources, err), err))
        return false;
    if (!request.dry_run &&
        !(warehouse_check_shared(warehouse, err) && take_in_acknowledged(warehouse, err)))
        return false;
    /* Ranks that start either side of midnight must agree on yesterday. */
    comm_broadcast(&request.first, sizeof request.first);
    comm_broadcast(&request.last, sizeof request.last);

    Error load_failure = {0};
    bool loaded =
        request.each.named || sources_load(warehouse, request.last, request.dry_run, &load_failure);
    if (!loaded && load_failure.kind == ERROR_STOPPED) return *err = load_failure, false;
    bool can_build =
        request.sources && (loaded || (load_failure.kind != ERROR_USAGE &&
                                       log_day_after(warehouse, NULL, DAY_NONE) != DAY_NONE));
    bool built = !can_build || run_days(warehouse, &request, err);
    if (!loaded && !built) console_error(&load_failure);
    if (!loaded && built) *err = load_failure;
    return loaded && built;
}

const Command run_command = {
    .name = "run",
    .arguments = "[TABLE|LAYER...]",
    .most_arguments = SIZE_MAX,
    .summary = "Build the days that are missing or stale",
    .example = "daybook run --dt 2022-11-08 --input app=logs/",
    .options = OPTIONS(OPTION_DT("the day; without it, load app.path and mall.path, and build "
                                 "every day up to yesterday"),
                       OPTION_TO,
                       {"input", "SOURCE=PATH",
                        "build one day from app or mall files where they lie; may be repeated", 0},
                       {"force", NULL, "rebuild even what is fresh", 0},
                       {"dry-run", NULL, "show what would be built, and why", 0}),
    .estimate_seconds = estimate_seconds,
    .run = run,
};
