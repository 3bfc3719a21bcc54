/* daybook run: builds what is missing or stale. */
#include "plan/run.h"

#include "base/console.h"
#include "catalog/catalog.h"
#include "cli/command.h"
#include "comm/comm.h"
#include "plan/sources.h"
#include "store/shared_folder.h"

#include <strings.h>

#define BYTES_A_SECOND 8e8 /* on one core */

/* Every table that `run` makes today is built together, so a target only says whether to build. */
static bool check_targets(const Invocation *call, bool *wanted, Error *err) {
    *wanted = !call->argument_count;
    for (size_t i = 0; i < call->argument_count; i++) {
        const char *name = call->arguments[i];
        bool is_layer = false;
        for (size_t t = 0; t < catalog_count(); t++)
            is_layer |= strncasecmp(catalog_at(t)->name, name, strlen(name)) == 0 &&
                        catalog_at(t)->name[strlen(name)] == '.';
        const Schema *table = is_layer ? NULL : catalog_find(name, err);
        if (!is_layer && !table) return false;
        bool is_loaded = table ? table == &area_table || catalog_stored(table) == &app_log_table
                               : strcasecmp(name, "dim") == 0;
        if (is_loaded)
            console_note("%s comes from `daybook load`, so there is nothing to build for it.",
                         name);
        *wanted |= !is_loaded;
    }
    return true;
}

static bool read_request(Invocation *call, RunRequest *request, Error *err) {
    size_t count = 0;
    while (option_nth(call, "input", count)) count++;
    const char **paths = ARENA_NEW(&call->arena, const char *, count);
    if (!paths) return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        const char *input = option_nth(call, "input", i);
        if (!str_starts_with(str_of(input), STR("app=")) || !input[strlen("app=")])
            return FAIL_USAGE(err, "Name the source and then the file or folder: --input app=logs/",
                              "--input cannot be \"%s\"", input);
        paths[i] = input + strlen("app=");
    }
    *request = (RunRequest){
        .each = {call->dt != DAY_NONE || count, option_value(call, "force"), paths, count},
        .dry_run = option_value(call, "dry-run"),
        .json = call->json};
    option_days(call, &call->warehouse.zone, &request->first, &request->last);
    if (!request->each.named) request->first = DAY_NONE;
    return !count || request->first == request->last ||
           FAIL_USAGE(err, "Leave out --to, or load the logs first with `daybook load app`.",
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
    bool wanted = false;
    if (!warehouse_open(warehouse, WAREHOUSE_MAY_BE_NEW, err) ||
        !comm_agree(check_targets(call, &wanted, err) && read_request(call, &request, err), err))
        return false;
    if (!request.dry_run && !warehouse_check_shared(warehouse, err)) return false;
    /* Ranks that start either side of midnight must agree on yesterday. */
    comm_broadcast(&request.first, sizeof request.first);
    comm_broadcast(&request.last, sizeof request.last);

    Error load_failure = {0};
    bool loaded =
        request.each.named || sources_load(warehouse, request.last, request.dry_run, &load_failure);
    if (!loaded && load_failure.kind == ERROR_STOPPED) return *err = load_failure, false;
    bool can_build = wanted && (loaded || (load_failure.kind != ERROR_USAGE &&
                                           app_day_after(warehouse, DAY_NONE) != DAY_NONE));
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
    .options = OPTIONS(
        OPTION_DT("the day; without it, load app.path and build every day up to yesterday"),
        OPTION_TO,
        {"input", "app=PATH", "build one day from files where they lie; may be repeated", 0},
        {"force", NULL, "rebuild even what is fresh", 0},
        {"dry-run", NULL, "show what would be built, and why", 0}),
    .estimate_seconds = estimate_seconds,
    .run = run,
};
