/* daybook run: builds what is missing or stale. */
#include "plan/run.h"
#include "catalog/source_list.h"

#include "analytics/spelling.h"
#include "base/console.h"
#include "cli/command.h"
#include "collect/inbox.h"
#include "comm/comm.h"
#include "formats/first_load.h"
#include "load/prescan.h"
#include "plan/day_counts.h"
#include "plan/sources.h"
#include "rows/selection.h"
#include "store/shared_folder.h"

/* On one core. */
#define BYTES_A_SECOND 8e8
#define JOB_ROWS_A_SECOND 1e6

typedef struct {
    const JobList *jobs;
    unsigned sources;
    bool *wanted;
} Targets;

/* A source's tables are built together, so one of them stands for all. False if the table is only
 * ever loaded. */
static bool want_table(Targets *targets, const char *table) {
    const Job *job = job_of_table(targets->jobs, table);
    if (!job) {
        const Schema *stored = catalog_get(str_of(table));
        const unsigned sources =
            stored && !table_is_raw(stored) ? origin_of_table(stored) & ALL_LOG_SOURCES : 0;
        targets->sources |= sources;
        return sources;
    }
    bool *wanted = &targets->wanted[job - job_at(targets->jobs, 0)];
    if (*wanted) return true;
    *wanted = true;
    for (const char *const *input = job->inputs; *input; input++) want_table(targets, *input);
    return true;
}

static bool want_parts(Targets *targets, const Schema *table) {
    const Schema *parts[MOST_PARTS];
    bool is_built = false;
    for (size_t i = 0, count = catalog_parts(table, parts); i < count; i++)
        is_built |= want_table(targets, parts[i]->name);
    return is_built;
}

static bool want_layer(Targets *targets, int layer) {
    bool is_built = false;
    for (size_t i = 0; i < catalog_count(); i++)
        if (catalog_layer(str_of(catalog_at(i)->name)) == layer)
            is_built |= want_parts(targets, catalog_at(i));
    for (size_t i = 0; i < job_count(targets->jobs); i++)
        if (catalog_layer(str_of(job_name(job_at(targets->jobs, i)))) == layer)
            is_built |= want_table(targets, job_name(job_at(targets->jobs, i)));
    return is_built;
}

/* `*any` says whether there is anything to build. */
static bool choose_targets(Invocation *call, RunRequest *request, bool quietly, bool *any,
                           Error *err) {
    *any = !call->argument_count;
    if (*any) return true;
    Targets targets = {&call->jobs, 0, ARENA_NEW(&call->arena, bool, job_count(&call->jobs) + 1)};
    if (!targets.wanted) return FAIL_MEMORY(err);
    for (size_t i = 0; i < call->argument_count; i++) {
        const char *name = call->arguments[i];
        const int layer = strchr(name, '.') ? NO_LAYER : catalog_layer(str_of(name));
        const bool is_job = job_of_table(&call->jobs, name);
        const Schema *table = layer != NO_LAYER || is_job ? NULL : catalog_find(name, err);
        if (layer == NO_LAYER && !is_job && !table) return false;
        const bool is_built = is_job  ? want_table(&targets, name)
                              : table ? want_parts(&targets, table)
                                      : want_layer(&targets, layer);
        if (!is_built && !quietly)
            console_note("%s comes from `daybook load`, so there is nothing to build for it.",
                         name);
        *any |= is_built;
    }
    request->sources = targets.sources;
    request->wanted_jobs = targets.wanted;
    return true;
}

static bool read_inputs(Invocation *call, const LogSource *source, InputPaths *inputs, Error *err) {
    size_t count = 0;
    while (option_nth(call, "input", count)) count++;
    const char **paths = ARENA_NEW(&call->arena, const char *, count);
    const char **sources = ARENA_NEW(&call->arena, const char *, count);
    if (!paths || !sources) return FAIL_MEMORY(err);
    *inputs = (InputPaths){paths, 0, sources};
    for (size_t i = 0; i < count; i++) {
        const char *input = option_nth(call, "input", i), *equals = strchrnul(input, '=');
        const LogSource *named = log_source_declared(
            &call->settings, path_format("%.*s", STR_ARG(str_between(input, equals))).text,
            &call->arena);
        if (!named || !*equals || !equals[1])
            return FAIL_USAGE(err,
                              "Name a source, such as app or mall, and then the file or folder: "
                              "--input app=logs/",
                              "--input cannot be \"%s\"", input);
        if (named->id != source->id) continue;
        sources[inputs->count] = log_source_owner(named);
        paths[inputs->count++] = equals + 1;
    }
    return true;
}

static bool read_request(Invocation *call, RunRequest *request, Error *err) {
    const bool has_input = option_value(call, "input");
    *request = (RunRequest){
        .each = {.named = call->dt != DAY_NONE || has_input, .force = option_value(call, "force")},
        .sources = ALL_LOG_SOURCES,
        .jobs = &call->jobs,
        .dry_run = option_value(call, "dry-run"),
        .json = call->json};
    EACH_LOG_SOURCE (source)
        if (!read_inputs(call, source, &request->each.inputs[source->id], err)) return false;
    option_days(call, &call->warehouse.zone, &request->first, &request->last);
    if (!request->each.named) request->first = DAY_NONE;
    request->each.alone = request->first == request->last;
    return !has_input || request->first == request->last ||
           FAIL_USAGE(err, "Leave out --to, or load the logs first with `daybook load`.",
                      "--input builds one day");
}

static double estimate_seconds(Invocation *call) {
    RunRequest request;
    Error ignored;
    bool any;
    uint64_t job_rows;
    if (!open_with_tables(call, WAREHOUSE_MAY_BE_NEW, &ignored) ||
        !read_request(call, &request, &ignored) ||
        !choose_targets(call, &request, true, &any, &ignored) || request.dry_run)
        return 0;
    uint64_t to_load = request.each.named ? 0 : sources_text_bytes(&call->warehouse, request.last);
    const uint64_t bytes = run_text_bytes(&call->warehouse, &request, &job_rows) + 2 * to_load;
    return (double)bytes / BYTES_A_SECOND + (double)job_rows / JOB_ROWS_A_SECOND;
}

/* A path that cannot be listed is left for its day to report. */
static bool meet_inputs(Warehouse *warehouse, const RunRequest *request, Error *err) {
    const InputPaths given = request->each.inputs[SOURCE_APP];
    bool ok = true;
    for (size_t i = 0; ok && i < given.count; i++) {
        Input input = {0};
        input_leave_out(&input, warehouse->path);
        const LogSource *source =
            log_source_declared(warehouse->settings, given.sources[i], &input.arena);
        if (comm_is_root() && !input_add_path(&input, given.paths[i], &(Error){0}))
            input.files.len = 0;
        ok = comm_agree(true, err) && source_meet_files(warehouse, source, &input, err);
        input_free(&input);
    }
    return ok;
}

/* What was loaded is built, though other files failed. */
static bool load_and_build(Warehouse *warehouse, RunRequest *request, bool any_target, Error *err) {
    Error load_failure = {0};
    const bool loaded = request->each.named || sources_load(warehouse, request, &load_failure);
    if (!loaded && load_failure.kind == ERROR_STOPPED) {
        *err = load_failure;
        return false;
    }
    const bool can_build =
        any_target && (loaded || (load_failure.kind != ERROR_USAGE &&
                                  log_day_after(warehouse, NULL, DAY_NONE) != DAY_NONE));
    const bool built = !can_build || run_days(warehouse, request, err);
    if (built && comm_is_root()) spelling_check_settings(warehouse);
    if (!loaded && !built) console_error(&load_failure);
    if (!loaded && built) *err = load_failure;
    return loaded && built;
}

static bool run(Invocation *call, Error *err) {
    Warehouse *warehouse = &call->warehouse;
    RunRequest request = {0};
    bool any_target = false;
    if (!open_with_tables(call, WAREHOUSE_MAY_BE_NEW, err) ||
        !comm_agree(read_request(call, &request, err) &&
                        choose_targets(call, &request, false, &any_target, err),
                    err))
        return false;
    if (!request.dry_run &&
        !(warehouse_check_shared(warehouse, err) && inbox_take_in(warehouse, err) &&
          meet_inputs(warehouse, &request, err)))
        return false;
    /* Ranks that start either side of midnight must agree on yesterday. */
    comm_broadcast(&request.first, sizeof request.first);
    comm_broadcast(&request.last, sizeof request.last);

    Prescan prescan = {.last = request.last};
    if (any_target && request.sources >> SOURCE_APP & 1) request.prescan = &prescan;
    const bool ok = load_and_build(warehouse, &request, any_target, err);
    prescan_drop(&prescan);
    return ok;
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
