/* daybook status: each day's state and counts; with --dt, its tables and files too. */
#include "base/console.h"
#include "base/number.h"
#include "business/days.h"
#include "catalog/source_list.h"
#include "cli/command.h"
#include "cli/status_business.h"
#include "cli/status_parts.h"
#include "plan/day_counts.h"
#include "plan/freshness.h"
#include "plan/waiting.h"

#define HEADINGS "dt\tstate\tlines\tkept\tduplicates\trejected\tdevices\tsessions\t\n"
#define COUNT_COLUMNS 0xFCu

static void add_day_row(const DayPlan *plan, Buf *rows) {
    const uint64_t rejected = document_sum(plan->counts, "rejected");
    buf_printf(rows, "%s\t%s", log_day_name(plan->source, plan->day).text,
               day_state_name(plan->state));
    static const char *const keys[] = {"lines", "kept", "duplicates", NULL, "devices", "sessions"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        buf_printf(rows, "\t%s",
                   document_get(plan->counts, keys[i] ? keys[i] : "rejected")
                       ? count_text(keys[i] ? document_count(plan->counts, keys[i]) : rejected).text
                       : "-");
    buf_append_char(rows, '\t');
    console_escape(rows, str_of(plan->reason));
    buf_printf(rows, "%s", *plan->reason && *plan->remark ? "; " : "");
    console_escape(rows, str_of(plan->remark));
    buf_append_char(rows, '\n');
}

/* The shares of a day that declared sources have lines in. */
static void add_source_rows(const DayPlan *plan, Buf *rows) {
    const cJSON *counts;
    cJSON_ArrayForEach (counts, document_get(plan->counts, "sources")) {
        buf_printf(rows, "  ");
        console_escape(rows, str_of(counts->string));
        buf_printf(rows, "\t\t%s\t%s\t\t%s\t\t\t\n",
                   count_text(document_count(counts, "lines")).text,
                   count_text(document_count(counts, "kept")).text,
                   count_text(document_count(counts, "rejected")).text);
    }
}

/* Adds the table to the result's "tables", and the logs that it lists to "logs". */
static bool describe_table(const Warehouse *warehouse, const Schema *table, const DayPlan *plan,
                           cJSON *result, Error *err) {
    const Entry entry = warehouse_find(warehouse, table->name, plan->day);
    const bool is_raw = table == plan->source->raw;
    if (is_raw ? !entry_exists(&entry) : !log_day_has_table(warehouse, table, plan->day))
        return true;
    Partition partition = {0};
    bool ok = status_of_table(warehouse, &entry, is_raw ? "loaded" : day_state_name(plan->state),
                              result, &partition, err);
    const cJSON *manifest = partition.manifest;
    ListCursor logs;
    partition_list_logs(&partition, &logs);
    for (const cJSON *log; list_cursor_next(&logs, &log);) {
        cJSON *item = document_append_object(document_get(result, "logs"));
        const SourceName owner = source_of_log(str_of(document_text(log, "name")));
        cJSON_AddStringToObject(item, "source",
                                plan->source->id == SOURCE_APP ? owner.text : plan->source->name);
        document_set_text(item, "name", str_of(document_text(log, "name")));
        document_set_count(item, "lines", document_count(log, "lines"));
    }
    ok &= list_cursor_close(&logs, err);
    const cJSON *paths = table == log_source_marker(plan->source)
                             ? document_get(document_get(manifest, "input"), "paths")
                             : NULL,
                *path;
    if (paths && !document_get(result, "input")) cJSON_AddArrayToObject(result, "input");
    cJSON_ArrayForEach (path, paths) document_put_copy(document_get(result, "input"), NULL, path);
    partition_close(&partition);
    return ok;
}

static void describe_state(const DayPlan *plan, cJSON *result) {
    cJSON_AddStringToObject(result, "state", day_state_name(plan->state));
    if (*plan->reason) document_set_text(result, "reason", str_of(plan->reason));
    if (*plan->remark) document_set_text(result, "remark", str_of(plan->remark));
    cJSON *waiting = plan->waiting.len ? cJSON_AddObjectToObject(result, "waiting") : NULL;
    for (size_t i = 0; i < BUF_COUNT(&plan->waiting, WaitingLines); i++) {
        const WaitingLines *lines = &BUF_ITEMS(&plan->waiting, WaitingLines)[i];
        document_set_count(waiting, day_text(lines->day).text, lines->lines);
    }
}

static int urgency(const DayPlan *plan) {
    return day_needs_building(plan) ? 2 : plan->state != DAY_NO_INPUT;
}

/* The day's own state is that of the source that most needs attention. */
static bool describe_day(const Warehouse *warehouse, const DayPlan *plans, size_t count,
                         cJSON *result, Error *err) {
    const DayPlan *foremost = plans;
    for (const DayPlan *plan = plans; plan < plans + count; plan++)
        if (urgency(plan) > urgency(foremost)) foremost = plan;
    cJSON_AddStringToObject(result, "dt", day_text(plans->day).text);
    describe_state(foremost, result);
    cJSON *sources = cJSON_AddObjectToObject(result, "sources");
    cJSON_AddArrayToObject(result, "tables");
    cJSON_AddArrayToObject(result, "logs");
    for (const DayPlan *plan = plans; plan < plans + count; plan++) {
        describe_state(plan, cJSON_AddObjectToObject(sources, plan->source->name));
        document_put_copy(result, plan->source->name, plan->counts);
        day_counts_describe(warehouse, plan->source, plan->day, result);
        const Schema *table = plan->source->raw;
        for (size_t i = 0; table; table = log_source_table(plan->source, i++))
            if (!describe_table(warehouse, table, plan, result, err)) return false;
    }
    return true;
}

static void print_details(const cJSON *day) {
    Buf rows = {0};
    const cJSON *item;
    buf_printf(&rows, "\ntable\tstate\trows\tsize\tfiles\n");
    cJSON_ArrayForEach (item, document_get(day, "tables"))
        buf_printf(&rows, "%s\t%s\t%s\t%s\t%s\n", document_text(item, "table"),
                   document_text(item, "state"), count_text(document_count(item, "rows")).text,
                   size_text(document_count(item, "bytes")).text,
                   count_text(document_count(item, "files")).text);
    console_table(buf_str(&rows), 0x1C);
    buf_free(&rows);
    if (cJSON_GetArraySize(document_get(day, "logs")) || document_get(day, "input"))
        console_result("%s", "");
    cJSON_ArrayForEach (item, document_get(day, "logs"))
        console_result("loaded: %s (%s lines)", document_text(item, "name"),
                       count_text(document_count(item, "lines")).text);
    cJSON_ArrayForEach (item, document_get(day, "input"))
        if (cJSON_IsString(item)) console_result("built from: %s", item->valuestring);
}

/* The mall's totals take a day with no logs for a quiet one, so such a gap must show. */
static bool is_mall_gap(const Warehouse *warehouse, Day day) {
    const LogSource *mall = &mall_source;
    const Day after = log_day_after(warehouse, mall, day);
    if (after == DAY_NONE || log_day_after(warehouse, mall, DAY_NONE) >= day) return false;
    const Day before =
        day_later(warehouse_before(warehouse, mall->raw->name, day).day,
                  warehouse_before(warehouse, log_source_marker(mall)->name, day).day);
    const Entry totals = warehouse_find(warehouse, MALL_WITNESS, day);
    return !mall_gap_is_long(before, after) || entry_exists(&totals);
}

static Day next_day_with_input(const Warehouse *warehouse, Day day) {
    const Day logs =
        is_mall_gap(warehouse, day + 1) ? day + 1 : counted_day_after(warehouse, NULL, day);
    const Day first = business_first_day(warehouse), business = day < first ? first : day + 1;
    return business <= business_last_day(warehouse) ? day_earlier(logs, business) : logs;
}

static Day next_day(const Invocation *call, Day day) {
    if (call->dt == DAY_NONE) return next_day_with_input(&call->warehouse, day);
    if (day == DAY_NONE) return call->dt;
    return call->to != DAY_NONE && day < call->to ? day + 1 : DAY_NONE;
}

static bool is_shown(const Invocation *call, const LogSource *source, Day day) {
    const Warehouse *warehouse = &call->warehouse;
    if (call->dt == DAY_NONE)
        return counted_day_after(warehouse, source, day - 1) == day ||
               (source->id == SOURCE_MALL && is_mall_gap(warehouse, day));
    return counted_day_after(warehouse, source, DAY_NONE) != DAY_NONE ||
           (source->id == SOURCE_APP && log_day_after(warehouse, NULL, DAY_NONE) == DAY_NONE &&
            (day < business_first_day(warehouse) || day > business_last_day(warehouse)));
}

typedef struct {
    bool any_work;
    Waiting waiting;
} Backlog;

/* Adds a row for each of the day's sources, and describes it in `details` unless that is NULL. */
static bool look_at_day(const Invocation *call, Planner *planner, Day day, Buf *rows,
                        cJSON *details, Backlog *backlog, Error *err) {
    DayPlan plans[LOG_SOURCE_COUNT];
    size_t count = 0;
    bool ok = true;
    EACH_LOG_SOURCE (source)
        if (ok && is_shown(call, source, day))
            ok = planner_plan(planner, source, day, &(DayRequest){0}, &plans[count++], err);
    for (size_t i = 0; ok && i < count; i++) day_counts_remark(&call->warehouse, &plans[i]);
    ok = ok && (!details || !count || describe_day(&call->warehouse, plans, count, details, err));
    for (DayPlan *plan = plans; plan < plans + count; plan++) {
        add_day_row(plan, rows);
        add_source_rows(plan, rows);
        backlog->any_work |= day_needs_building(plan);
        waiting_add(&backlog->waiting, &call->warehouse, &plan->waiting);
        day_plan_free(plan);
    }
    return ok;
}

/* Nothing is built for these days, and there may be years of them, so they share a line. */
static void print_gaps(const Warehouse *warehouse, const LogSource *source) {
    Day latest = DAY_NONE, day = counted_day_after(warehouse, source, DAY_NONE);
    uint64_t count = 0;
    for (Day next;
         day != DAY_NONE && (next = counted_day_after(warehouse, source, day)) != DAY_NONE;
         day = next) {
        if (source->id == SOURCE_MALL && !mall_gap_is_long(day, next)) continue;
        count += (uint64_t)(next - day - 1);
        if (next > day + 1) latest = next - 1;
    }
    if (count)
        console_result("no %s logs for %s%s", source->name, day_text(latest).text,
                       count > 1 ? path_format(" and %s earlier day%s", count_text(count - 1).text,
                                               plural(count - 1))
                                       .text
                                 : "");
}

static bool check(const Invocation *call, Error *err) {
    Doubts doubts = {0};
    const bool ok = freshness_of_warehouse(&call->warehouse, &call->jobs, call->dt,
                                           day_later(call->dt, call->to), &doubts, err);
    const bool passes = !doubts_any(&doubts);
    if (ok && call->json) {
        cJSON *result = cJSON_CreateObject();
        cJSON_AddBoolToObject(result, "ok", passes);
        doubts_describe(&doubts, result);
        document_print(result);
        cJSON_Delete(result);
    }
    doubts_warn(&doubts, NULL);
    doubts_free(&doubts);
    if (ok && passes) console_note("Nothing is stale, missing, failed or incomplete.");
    return ok && (passes || FAIL(err, "`daybook status --dt DAY` shows a day in detail.",
                                 "the warehouse is not up to date"));
}

static bool run(Invocation *call, Error *err) {
    if (!open_with_tables(call, WAREHOUSE_MUST_EXIST, err)) return false;
    if (option_value(call, "check")) return check(call, err);
    const bool one_day = call->dt != DAY_NONE && (call->to == DAY_NONE || call->to == call->dt);
    Planner planner = {.warehouse = &call->warehouse};
    JobStatus jobs = {.planner = {&call->warehouse, .jobs = &call->jobs}};
    Buf rows = {0}, business_rows = {0};
    cJSON *details = NULL;
    bool ok = call->dt != DAY_NONE || status_of_jobs(&jobs, DAY_NONE, NULL, err), any_day = false;
    Backlog backlog = {0};
    buf_printf(&rows, HEADINGS);
    for (Day day = DAY_NONE; ok && (day = next_day(call, day)) != DAY_NONE; any_day = true) {
        cJSON_Delete(details);
        details = call->json || one_day ? cJSON_CreateObject() : NULL;
        ok = look_at_day(call, &planner, day, &rows, details, &backlog, err);
        ok = ok && status_of_business_day(&call->warehouse, day, &business_rows, details, err);
        ok = ok && status_of_jobs(&jobs, day, details, err);
        if (ok && call->json) document_print(details);
    }
    if (ok && !call->json) {
        const bool any_logs = rows.len > strlen(HEADINGS);
        if (any_logs) console_table(buf_str(&rows), COUNT_COLUMNS);
        if (any_logs && business_rows.len) console_result("%s", "");
        if (business_rows.len) status_print_business(&business_rows);
        if (one_day) print_details(details);
        EACH_LOG_SOURCE (source)
            if (call->dt == DAY_NONE) print_gaps(&call->warehouse, source);
        if (backlog.waiting.lines) console_result("%s", waiting_describe(&backlog.waiting).text);
        backlog.any_work |= status_print_jobs(&jobs);
        if (!any_day)
            console_note("No logs yet. Load some with `daybook load app PATH` or `load mall`.");
        if (backlog.any_work)
            console_note("`daybook run` builds what is missing or stale, up to yesterday.");
    }
    status_of_jobs_free(&jobs);
    cJSON_Delete(details);
    buf_free(&rows);
    buf_free(&business_rows);
    planner_close(&planner);
    return ok;
}

const Command status_command = {
    .name = "status",
    .arguments = "",
    .summary = "Show which days are fresh, stale or missing, with their counts",
    .example = "daybook status --dt 2022-11-08",
    .options = OPTIONS(
        OPTION_DT("one day, with its tables and files"), OPTION_TO,
        {"check", NULL,
         "name what is stale, missing, failed or incomplete, and exit 1 if there is any", 0}),
    .run = run,
};
