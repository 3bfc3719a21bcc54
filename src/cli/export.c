/* daybook export: a table's rows as JSON lines, CSV or Parquet, or into MySQL. */
#include "export/export.h"
#include "catalog/source_list.h"

#include "base/console.h"
#include "base/number.h"
#include "cli/export_all.h"
#include "cli/export_options.h"
#include "comm/comm.h"
#include "geo/area_table.h"
#include "plan/freshness.h"

/* With --dt, the state is the one that held on that day. */
static void choose_latest_day(Invocation *call, const Warehouse *warehouse, const Schema *view) {
    const Day limit = option_value(call, "dt") ? call->to : LAST_DAY;
    const Day day = selection_last_day(warehouse, view, limit);
    if (day != DAY_NONE) call->dt = call->to = day;
}

/* `copy` is for warehouse_visible. */
static bool plan(Invocation *call, Export *export, Warehouse *copy, Error *err) {
    *export = (Export){.warehouse = &call->warehouse};
    if (option_value(call, "force"))
        return FAIL_USAGE(err, "Leave it out.", "--force is only for --all");
    if (call->argument_count != 1)
        return FAIL_USAGE(err, "For example: " EXPORT_EXAMPLE, "export needs one TABLE, or --all");
    /* A slip in the command is told before the lack of a warehouse. */
    if (!open_with_tables(call, WAREHOUSE_MAY_BE_NEW, err)) return false;
    const Schema *table = catalog_find(call->arguments[0], err);
    if (!table || !export_read_options(call, table, export, err) ||
        !warehouse_open(&call->warehouse, WAREHOUSE_MUST_EXIST, err))
        return false;
    /* Ranks that started on either side of midnight must still agree on yesterday. */
    option_days(call, &call->warehouse.zone, &call->dt, &call->to);
    const Warehouse *visible = warehouse_visible(&call->warehouse, copy);
    if (table->latest) choose_latest_day(call, visible, table);
    comm_broadcast(&call->dt, sizeof call->dt);
    comm_broadcast(&call->to, sizeof call->to);
    return comm_agree(selection_make(&export->selection, visible, table, call->dt, call->to, err),
                      err);
}

static bool refuse_missing(Invocation *call, const Schema *table, const char *days, Error *err) {
    const Schema *stored = catalog_stored(table);
    if (!table->dated)
        return FAIL(err,
                    stored == &area_table ? "Load it with `daybook load areas PATH`."
                                          : "It is made by the first `daybook run`.",
                    "%s does not exist yet", table->name);
    DayList list = {0};
    for (size_t i = 0; i < BUF_COUNT(&call->warehouse.entries, Entry); i++) {
        const Entry *entry = &BUF_ITEMS(&call->warehouse.entries, Entry)[i];
        if (catalog_has_part(table, entry->table) &&
            !(entry->marks & (MARK_EXPIRED | MARK_WITHDRAWN)))
            day_list_add(&list, entry->day, entry->day);
    }
    const char *existing = day_list_finish(&list, &call->arena);
    error_set(err, ERROR_FAILED, NULL, "%s has nothing for %s%s; it has %s", table->name, days,
              option_value(call, "dt") ? "" : " (yesterday)", *existing ? existing : "no days yet");
    error_hint(err, "%s `daybook %s --dt %s`.",
               *existing ? "Name one of those with --dt, or add the day with" : "Add the day with",
               table_is_raw(table)
                   ? path_format("load %s PATH", log_source_of_table(stored->name)->name).text
                   : "run",
               day_text(call->dt).text);
    return false;
}

/* Lines that were loaded after a day's logs expired must not pass for the whole day. */
static void warn_of_partial_logs(const Warehouse *warehouse, const Selection *selection) {
    for (size_t i = 0; i < BUF_COUNT(&selection->entries, Entry); i++) {
        const Entry *raw = &BUF_ITEMS(&selection->entries, Entry)[i];
        const Day day = raw->day;
        if (warehouse_find(warehouse, log_source_marker(log_source_of_table(raw->table))->name, day)
                .marks &
            MARK_FROZEN)
            console_warn("the logs of %s have expired: these are only the lines loaded since",
                         day_text(day).text);
    }
}

static bool check_days(Invocation *call, Selection *selection, Error *err) {
    const Entry *entries = BUF_ITEMS(&selection->entries, Entry);
    const size_t count = BUF_COUNT(&selection->entries, Entry);
    DayList missing = {0};
    Day next = call->dt;
    for (size_t i = 0; selection->table->dated && i < count; next = entries[i++].day + 1)
        day_list_add(&missing, next, entries[i].day - 1);
    if (selection->table->dated) day_list_add(&missing, next, call->to);
    const char *days = day_list_finish(&missing, &call->arena);
    const char *expired = selection_expired_text(selection);
    if (!count && *expired)
        return FAIL(err, "gc dropped the rows, as the retain.* settings asked.",
                    "%s has expired for %s", selection->table->name, expired);
    if (!count) return refuse_missing(call, selection->table, days, err);
    if (*days) console_warn("skipped days that %s lacks: %s", selection->table->name, days);
    if (*expired) console_warn("of those, these have expired: %s", expired);
    if (table_is_raw(selection->table)) warn_of_partial_logs(&call->warehouse, selection);
    if (!selection->table->dated && option_value(call, "dt"))
        console_note("%s has no dt, so all of it is exported", selection->table->name);
    return true;
}

static bool find_doubts(const Invocation *call, const Schema *table, Doubts *doubts, Error *err) {
    Buf reads = {0};
    /* Any later day would take the place of a `_latest` view's. */
    const bool is_open = table->latest && !option_value(call, "dt");
    reads_add_table(&reads, table, call->dt, is_open ? LAST_DAY : call->to);
    const bool ok = freshness_of_reads(&call->warehouse, &call->jobs, &reads, doubts, err);
    doubts_warn(doubts, "the export");
    buf_free(&reads);
    return ok;
}

static void report(const Invocation *call, Export *export, Doubts *doubts, double seconds) {
    Selection *selection = &export->selection;
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "table", selection->table->name);
    document_put(result, "days", selection_days(selection));
    cJSON_AddStringToObject(result, "format", export_format_name(export->format));
    document_set_text(result, "out", str_of(export->out));
    if (*export->target.text) document_set_text(result, "target", str_of(export->target.text));
    export_print_result(call, export, doubts, seconds, result);

    const char *exported = selection_days_text(selection);
    console_note("Exported %s row%s of %s%s%s to %s%s%s (%s in %.1f s)",
                 count_text(export->rows).text, plural(export->rows), selection->table->name,
                 *exported ? " for " : "", exported, export->target.text,
                 *export->target.text ? " in " : "",
                 strcmp(export->out, "-") == 0 ? "standard output" : export->out,
                 size_text(export->bytes).text, seconds);
}

static uint64_t cell_count(const Selection *selection) {
    return selection->rows * BUF_COUNT(&selection->columns, Column);
}

static double estimate_seconds(Invocation *call) {
    if (option_value(call, "all")) return export_all_seconds(call);
    Export export;
    Warehouse copy = {0};
    double seconds = 0;
    /* mpirun would hide a failed write to standard output. */
    if (plan(call, &export, &copy, &(Error){0}))
        seconds = export_is_shared(&export)
                      ? (double)cell_count(&export.selection) / CELLS_PER_SECOND
                      : ONE_PROCESS;
    selection_free(&export.selection);
    warehouse_close(&copy);
    return seconds;
}

static bool run(Invocation *call, Error *err) {
    if (option_value(call, "all")) return export_all(call, err);
    Export export;
    Warehouse copy = {0};
    Doubts doubts = {0};
    double started = clock_seconds();
    bool ok = plan(call, &export, &copy, err);
    ok = ok && COMM_ON_ROOT(find_doubts(call, export.selection.table, &doubts, err), err);
    ok = ok && check_days(call, &export.selection, err);
    ok = ok && export_run(&export, err);
    if (ok && comm_is_root()) report(call, &export, &doubts, clock_seconds() - started);
    doubts_free(&doubts);
    warehouse_close(&copy);
    selection_free(&export.selection);
    return ok;
}

const Command export_command = {
    .name = "export",
    .arguments = "TABLE",
    .most_arguments = SIZE_MAX,
    .summary = "Write a table's rows as CSV, JSON lines or Parquet, or into MySQL",
    .example = EXPORT_EXAMPLE,
    .options =
        OPTIONS(OPTION_DT("the day to export; default yesterday"), OPTION_TO,
                {"out", "PATH",
                 "a file, - for standard output, a folder for Parquet, or mysql://user@host/db", 0},
                {"format", "FORMAT", EXPORT_FILE_FORMATS "; default by the ending of PATH", 0},
                {"raw", NULL, "in CSV, put no ' before text that a spreadsheet would run", 0},
                {"excel", NULL, "start CSV with a byte-order mark, as Excel needs", 0},
                {"compression", "NAME", "of Parquet: snappy (the default), zstd or gzip", 0},
                {"file-size", "SIZE",
                 "start another Parquet file after this much; default " DEFAULT_FILE_SIZE, 0},
                {"table", "NAME", "the table in MySQL; default LAYER_TABLE", 0},
                {"all", NULL,
                 "keep a Parquet folder or a MySQL database current with every table, or with the "
                 "layers and tables named",
                 0},
                {"force", NULL, "with --all, write even what has not changed", 0}),
    .estimate_seconds = estimate_seconds,
    .run = run,
};
