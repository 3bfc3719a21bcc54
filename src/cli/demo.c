/* daybook demo: invents a month of all three sources, and takes them through every step. */
#include "base/console.h"
#include "base/number.h"
#include "base/settings_file.h"
#include "business/load.h"
#include "catalog/source_list.h"
#include "cli/command.h"
#include "comm/comm.h"
#include "generate/app.h"
#include "generate/business.h"
#include "generate/mall.h"
#include "geo/area_file.h"
#include "load/load.h"
#include "plan/run.h"
#include "store/access.h"

#define NEW_FOLDER "Name a new folder: daybook demo DIR"
enum { DAYS = 30, APP_LINES_A_DAY = 5000, APP_USERS = 1200 };
enum { MALL_LINES_A_DAY = 1500, MALL_DEVICES = 4000, MALL_NEWCOMERS = 100 };

static bool read_days(const char *mark, BusinessRecipe *month, Error *err) {
    Buf text = {0};
    bool ok = io_read_file(mark, &text, err);
    Str last = buf_str(&text), first;
    ok = ok && ((str_split(&last, ' ', &first) && day_parse(first, &month->first) &&
                 day_parse(last, &month->last)) ||
                FAIL(err, NEW_FOLDER, "\"%s\" does not hold the demo's days", mark));
    buf_free(&text);
    return ok;
}

/* Invented rows must never end up among real ones, so the demo marks its warehouse. The mark holds
 * the days, so that a later demo there makes the same ones. */
static bool claim_warehouse(const Warehouse *warehouse, BusinessRecipe *month, Error *err) {
    Path mark = path_format("%s/.demo", warehouse->path);
    FileInfo info;
    if (!io_info(mark.text, &info, err)) return false;
    if (info.exists) return read_days(mark.text, month, err);
    if (warehouse->commit_count)
        return FAIL(err, NEW_FOLDER, "warehouse \"%s\" holds data that is not the demo's",
                    warehouse->path);
    Path days = path_format("%s %s", day_text(month->first).text, day_text(month->last).text);
    return warehouse_make_folder(warehouse, err) &&
           io_replace_file(mark.text, str_of(days.text), err);
}

static bool load_areas(Warehouse *warehouse, const char *path, Error *err) {
    AreaFile file = {0};
    Commit commit;
    bool changed = false;
    commit_begin(&commit, warehouse);
    bool ok = area_file_read(&file, path, datum_named("wgs84"), err);
    ok = ok && area_table_put(BUF_ITEMS(&file.areas, Area), BUF_COUNT(&file.areas, Area), &commit,
                              &changed, err);
    ok = ok && (!changed || commit_publish(&commit, err));
    if (ok) console_note("Loaded %s area points", count_text(BUF_COUNT(&file.areas, Area)).text);
    commit_end(&commit);
    area_file_free(&file);
    return ok;
}

/* Only the users who have registered by a day can be in its logs. */
static bool generate_mall_days(const Zone *zone, const BusinessRecipe *month, uint64_t *bytes,
                               Error *err) {
    MallRecipe mall = MALL_RECIPE_DEFAULT;
    mall.dialect = DIALECT_MIX;
    mall.lines = MALL_LINES_A_DAY;
    mall.devices = MALL_DEVICES;
    mall.newcomers = MALL_NEWCOMERS;
    mall.users = 0;
    for (Day day = month->first; day <= month->last; day++) {
        mall.users += (uint32_t)settings_number(month->settings, "mock.user.count");
        if (!generate_mall(&mall, zone, day, day, month->folder, bytes, err)) return false;
    }
    return true;
}

/* Few goods and slow buyers, so that rankings rest on many sales and conversions narrow. */
static bool set_up_trade(Settings *trade, Error *err) {
    static const char *const values[][2] = {
        {"mock.user.count", "100"},
        {"mock.user.update-rate", "1"},
        {"mock.cart.count", "200"},
        {"mock.cart.sku-count", "30"},
        {"mock.order.user-rate", "12"},
        {"mock.refund.rate", "6"},
        {"mock.comment.appraise-rate", "60:12:8:20"},
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!settings_set(trade, values[i][0], values[i][1], "the demo", err)) return false;
    return true;
}

static bool generate_sources(const Zone *zone, BusinessRecipe business, Error *err) {
    AppRecipe app = APP_RECIPE_DEFAULT;
    app.events = APP_LINES_A_DAY;
    app.users = APP_USERS;
    app.dirt = 0.01;
    app.keeps_to_days = true;
    Settings trade = {0};
    business.settings = &trade;
    BusinessMade made = {0};
    bool ok = set_up_trade(&trade, err);
    ok = ok && generate_business(&business, &made, err);
    ok = ok &&
         generate_app(&app, zone, business.first, business.last, business.folder, &made.bytes, err);
    ok = ok && generate_mall_days(zone, &business, &made.bytes, err);
    if (ok)
        console_note("Generated %d days of app logs, mall logs and business data (%s) in %s",
                     business.last - business.first + 1, size_text(made.bytes).text,
                     business.folder);
    settings_free(&trade);
    return ok;
}

/* A new warehouse also saves these, so that a later `run` keeps the table. */
static bool set_up_attribution(const Warehouse *warehouse, Settings *settings, bool saves,
                               Error *err) {
    static const char *const values[][2] = {{"attribution.conversion", "submitOrder"},
                                            {"attribution.value", "amount"}};
    const Path file = path_format("%s/daybook.ini", warehouse->path);
    if (settings_given(settings, values[0][0])) return true;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!settings_given(settings, values[i][0]) &&
            (!settings_set(settings, values[i][0], values[i][1], "the demo", err) ||
             (saves && !settings_save(file.text, values[i][0], values[i][1], err))))
            return false;
    return true;
}

static bool prepare_month(Warehouse *warehouse, BusinessRecipe *month, Error *err) {
    if (!claim_warehouse(warehouse, month, err)) return false;
    if (!generate_sources(&warehouse->zone, *month, err)) return false;
    return load_areas(warehouse, path_format("%s/areas.csv", month->folder).text, err);
}

static bool load_sources(Invocation *call, const BusinessRecipe *month, Error *err) {
    Warehouse *warehouse = &call->warehouse;
    for (size_t i = 0; i < LOG_SOURCE_COUNT; i++) {
        Path path = path_format("%s/%s", month->folder, log_sources[i]->name);
        const char *paths[] = {path.text};
        if (!load_logs(warehouse, &(LoadRequest){log_sources[i], paths, 1, .day = DAY_NONE}, err))
            return false;
    }
    for (Day day = month->first; day <= month->last; day++) {
        Path path = generated_business_path(month, day);
        const char *paths[] = {path.text};
        if (!business_load(warehouse, &(BusinessRequest){paths, 1, .first = day, .last = day}, err))
            return false;
    }
    return true;
}

static bool build_tables(Invocation *call, const BusinessRecipe *month, Error *err) {
    RunRequest request = {.first = DAY_NONE,
                          .last = month->last,
                          .sources = ALL_LOG_SOURCES,
                          .jobs = &call->jobs,
                          .json = call->json};
    return run_days(&call->warehouse, &request, err);
}

/* Says one line, in place of several for each day. */
static bool step(const char *done, bool (*work)(Invocation *, const BusinessRecipe *, Error *),
                 Invocation *call, const BusinessRecipe *month, Error *err) {
    double started = clock_seconds();
    ConsoleLevel level = console_set_level(comm_is_root() ? CONSOLE_QUIET : CONSOLE_SILENT);
    bool ok = work(call, month, err);
    console_set_level(level);
    if (ok) console_note("%s in %.1f s", done, clock_seconds() - started);
    return ok;
}

static void suggest(const Invocation *call, Day day) {
    Buf command = {0}, path = {0};
    console_shell_word(&command, str_of(call->program));
    console_shell_word(&path, str_of(call->warehouse.path));
    const char *program = buf_text(&command);
    const DayText dt = day_text(day);
    console_note("%s", "");
    console_note("The warehouse is ready, and `query` with no SQL starts a shell on it. Try:");
    console_note("  export DAYBOOK_WAREHOUSE=%s", buf_text(&path));
    console_note("  %s report --out report.html", program);
    console_note("  %s status", program);
    console_note("  %s tables", program);
    console_note("  %s query 'SELECT dt, gmv_count, gmv_amount FROM ads.gmv_sum_day ORDER BY dt'",
                 program);
    console_note("  %s query 'SELECT * FROM ads.user_retention_day_rate WHERE dt = :dt' --dt %s",
                 program, dt.text);
    console_note("  %s export %s --dt %s --format jsonl --out - | head -3", program,
                 detail_table.name, dt.text);
    console_note("  %s export %s --dt %s --format csv --out rejected.csv", program,
                 rejected_view.name, dt.text);
    buf_free(&command);
    buf_free(&path);
}

static bool run(Invocation *call, Error *err) {
    static Settings own; /* The user's settings are for the user's own logs. */
    Settings *settings = &call->settings;
    Warehouse *warehouse = &call->warehouse;
    const char *folder = call->argument_count ? call->arguments[0] : "daybook-demo";
    BusinessRecipe month = {.seed = 1,
                            .folder = arena_printf(&call->arena, "%s/generated", folder)};
    if (!option_value(call, "warehouse")) {
        warehouse->path = arena_printf(&call->arena, "%s/warehouse", folder);
        warehouse->settings = settings = &own;
    }
    int64_t days = DAYS;
    if (!comm_agree(option_integer(call, "days", 1, 366, &days, err), err) ||
        !open_with_tables(call, WAREHOUSE_MAY_BE_NEW, err))
        return false;
    month.last = zone_day_of(&warehouse->zone, time_now()) - 1;
    month.first = month.last - (Day)days + 1;
    const bool saves = comm_is_root() && !warehouse->commit_count;
    if (!COMM_ON_ROOT(COMM_ALONE(prepare_month(warehouse, &month, err)), err) ||
        !comm_agree(set_up_attribution(warehouse, settings, saves, err), err))
        return false;
    comm_broadcast(&month.first, sizeof month.first);
    comm_broadcast(&month.last, sizeof month.last);
    if (!warehouse_refresh(warehouse, err)) return false;
    if (!step("Loaded the three sources", load_sources, call, &month, err)) return false;
    if (!step("Built every table", build_tables, call, &month, err)) return false;
    suggest(call, month.last);
    return true;
}

/* Too little work to start ranks for, unless they are asked for. */
static double estimate_seconds(Invocation *call) {
    (void)call;
    return 0;
}

const Command demo_command = {
    .name = "demo",
    .arguments = "[DIR]",
    .most_arguments = 1,
    .summary = "Generate a month of data in DIR, build every table, and say what to try next",
    .example = "daybook demo --ranks 2",
    .options = OPTIONS({"days", "N", "how many days, up to yesterday; default 30", 0}),
    .estimate_seconds = estimate_seconds,
    .run = run,
};
