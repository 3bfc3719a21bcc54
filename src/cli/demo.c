/* daybook demo: invents a few days of logs, and takes them through every step. */
#include "base/console.h"
#include "base/number.h"
#include "catalog/catalog.h"
#include "cli/command.h"
#include "comm/comm.h"
#include "generate/app.h"
#include "geo/area_file.h"
#include "plan/load.h"
#include "plan/run.h"

enum { DAYS = 3, EVENTS_A_DAY = 50000 };

/* Invented rows must never end up among real ones, so the demo marks its warehouse. */
static bool claim_warehouse(const Warehouse *warehouse, Error *err) {
    Path mark = path_format("%s/.demo", warehouse->path);
    FileInfo info;
    if (!io_info(mark.text, &info, err)) return false;
    if (info.exists) return true;
    if (warehouse->commit_count)
        return FAIL(err, "Name a new folder: daybook demo DIR",
                    "warehouse \"%s\" holds data that is not the demo's", warehouse->path);
    return io_make_folders(warehouse->path, err) && io_replace_file(mark.text, STR(""), err);
}

static bool load_areas(Warehouse *warehouse, const char *path, Error *err) {
    AreaFile file = {0};
    Commit commit;
    bool changed = false;
    commit_begin(&commit, warehouse);
    bool ok = area_file_read(&file, path, datum_named("wgs84"), err) &&
              area_table_put(BUF_ITEMS(&file.areas, Area), BUF_COUNT(&file.areas, Area), &commit,
                             &changed, err) &&
              (!changed || commit_publish(&commit, err));
    if (ok) console_note("Loaded %s area points", count_text(BUF_COUNT(&file.areas, Area)).text);
    commit_end(&commit);
    area_file_free(&file);
    return ok;
}

static bool prepare_alone(Warehouse *warehouse, const char *data, Day first, Day last, Error *err) {
    AppRecipe recipe = APP_RECIPE_DEFAULT;
    recipe.events = EVENTS_A_DAY;
    recipe.dirt = 0.01;
    uint64_t bytes = 0;
    comm_work_alone(true);
    bool ok = claim_warehouse(warehouse, err) &&
              generate_app(&recipe, &warehouse->zone, first, last, data, &bytes, err);
    if (ok)
        console_note("Generated %d days of app logs (%s) in %s", DAYS, size_text(bytes).text, data);
    ok = ok && load_areas(warehouse, path_format("%s/areas.csv", data).text, err);
    comm_work_alone(false);
    return ok;
}

static void suggest(const Invocation *call, Day day) {
    Buf command = {0}, path = {0};
    console_shell_word(&command, str_of(call->program));
    console_shell_word(&path, str_of(call->warehouse.path));
    const char *program = buf_text(&command);
    const DayText dt = day_text(day);
    console_note("%s", "");
    console_note("The warehouse is ready. Try:");
    console_note("  export DAYBOOK_WAREHOUSE=%s", buf_text(&path));
    console_note("  %s status", program);
    console_note("  %s tables %s", program, detail_table.name);
    console_note("  %s export %s --dt %s --format jsonl --out - | head -3", program,
                 detail_table.name, dt.text);
    console_note("  %s export %s --dt %s --format csv --out rejected.csv", program,
                 rejected_view.name, dt.text);
    buf_free(&command);
    buf_free(&path);
}

static bool run(Invocation *call, Error *err) {
    static const Settings defaults; /* The user's own settings are for the user's own logs. */
    Warehouse *warehouse = &call->warehouse;
    const char *folder = call->argument_count ? call->arguments[0] : "daybook-demo";
    const char *data = arena_printf(&call->arena, "%s/generated", folder);
    const char *logs = arena_printf(&call->arena, "%s/generated/app", folder);
    if (!option_value(call, "warehouse")) {
        warehouse->path = arena_printf(&call->arena, "%s/warehouse", folder);
        warehouse->settings = &defaults;
    }
    if (!comm_agree(true, err) || !open_with_tables(call, WAREHOUSE_MAY_BE_NEW, err)) return false;
    RunRequest request = {.first = DAY_NONE,
                          .sources = ALL_LOG_SOURCES,
                          .jobs = &call->jobs,
                          .last = zone_day_of(&warehouse->zone, time_now()) - 1,
                          .json = call->json};
    comm_broadcast(&request.last, sizeof request.last);
    if (!COMM_ON_ROOT(prepare_alone(warehouse, data, request.last - DAYS + 1, request.last, err),
                      err) ||
        !warehouse_refresh(warehouse, err) ||
        !load_logs(warehouse,
                   &(LoadRequest){&log_sources[SOURCE_APP], .paths = &logs, .path_count = 1,
                                  .day = DAY_NONE},
                   err) ||
        !run_days(warehouse, &request, err))
        return false;
    suggest(call, request.last);
    return true;
}

/* Too little work to start ranks for, unless they are asked for. */
static double estimate_seconds(Invocation *call) { return (void)call, 0; }

const Command demo_command = {
    .name = "demo",
    .arguments = "[DIR]",
    .most_arguments = 1,
    .summary = "Generate some days of logs in DIR, build every table, and say what to try next",
    .example = "daybook demo --ranks 2",
    .estimate_seconds = estimate_seconds,
    .run = run,
};
