#include "catalog/source_list.h"
#include "report/parts.h"

#include "analytics/question.h"
#include "business/rules.h"
#include "catalog/behaviour_tables.h"
#include "plan/day_counts.h"
#include "plan/freshness.h"
#include "store/raw.h"

enum { USUAL_DAYS = 30, TAIL_ONE_IN = 100, MOST_DAYS = 3660 };

bool report_request(Day dt, Day to, const char *language, ReportRequest *request, Error *err) {
    const bool is_range = to != DAY_NONE;
    *request = (ReportRequest){.first = is_range ? dt : DAY_NONE, .day = is_range ? to : dt};
    if (!page_language(language, &request->language, err)) return false;
    return !is_range || (dt != DAY_NONE && dt <= to && to - dt < MOST_DAYS) ||
           FAIL_USAGE(err, "Give its first day and then its last.",
                      "a report's range must have from 1 to %d days", MOST_DAYS);
}

/* The first day after `day` that any source has; DAY_NONE if there is none. */
static Day input_day_after(const Warehouse *warehouse, Day day) {
    const Day logs = counted_day_after(warehouse, NULL, day);
    const Day business = warehouse_after(warehouse, ORDERS_TABLE, day).day;
    return day_earlier(logs, business);
}

/* Whether all that the day has is the last few lines of the day before's files. */
static bool is_tail_of_day_before(const Warehouse *warehouse, Day day) {
    bool is_tail = warehouse_after(warehouse, ORDERS_TABLE, day - 1).day != day;
    uint64_t lines = 0;
    EACH_LOG_SOURCE (source) {
        RawLogs raw = {0};
        is_tail = is_tail && raw_read(warehouse, source->raw->name, day, &raw, &(Error){0});
        for (size_t i = 0; i < raw_count(&raw); i++)
            is_tail &= raw_log(&raw, i)->origin.first < day;
        const uint64_t own = raw_total(&raw).lines;
        is_tail &= own * TAIL_ONE_IN <= warehouse_find(warehouse, source->raw->name, day - 1).rows;
        lines += own;
        raw_free(&raw);
    }
    return is_tail && lines;
}

static Day latest_day(const Warehouse *warehouse) {
    const Day last = report_last_built(warehouse, LAST_DAY);
    const bool has_day_before =
        last != DAY_NONE && report_last_built(warehouse, last - 1) == last - 1;
    return has_day_before && is_tail_of_day_before(warehouse, last) ? last - 1 : last;
}

/* With nothing built, the latest day of any kind shows what there is to build. */
static void settle_days(const Warehouse *warehouse, ReportRequest *request) {
    const size_t count = BUF_COUNT(&warehouse->entries, Entry);
    if (request->day == DAY_NONE) request->day = latest_day(warehouse);
    if (request->day == DAY_NONE && count)
        request->day = BUF_ITEMS(&warehouse->entries, Entry)[count - 1].day;
    if (request->day == DAY_NONE) return;
    if (request->first == DAY_NONE) request->first = request->day - USUAL_DAYS + 1;
    const Day start = input_day_after(warehouse, DAY_NONE);
    if (request->first < start) request->first = start;
    if (request->first > request->day || start == DAY_NONE) request->first = request->day;
}

static void add_heading(const Warehouse *warehouse, const ReportRequest *request, cJSON *data) {
    const Day latest = report_last_built(warehouse, LAST_DAY);
    const Day next = latest == request->day ? input_day_after(warehouse, latest) : DAY_NONE;
    cJSON_AddBoolToObject(data, "served", request->is_served);
    document_set_day(data, "first", request->first);
    document_set_day(data, "day", request->day);
    document_set_day(data, "earliest", input_day_after(warehouse, DAY_NONE));
    document_set_day(data, "latest", latest);
    document_set_day(data, "waiting", next < document_day(data, "today") ? next : DAY_NONE);
}

/* The day's funnels whose window runs past the last day that is built. */
static void add_open_funnels(const Warehouse *warehouse, Day day, cJSON *data) {
    const Entry entry = warehouse_find(warehouse, funnel_table.name, day);
    const Day latest = warehouse_before(warehouse, detail_table.name, LAST_DAY + 1).day;
    cJSON *names = cJSON_AddArrayToObject(data, "open_funnels");
    Partition partition = {0};
    const bool is_read =
        entry_exists(&entry) && partition_open(&partition, warehouse, &entry, &(Error){0});
    const cJSON *settings = is_read ? document_get(partition.manifest, "settings") : NULL, *setting;
    cJSON_ArrayForEach (setting, settings) {
        FunnelRule rule;
        Str name = str_of(setting->string), family;
        if (cJSON_IsString(setting) && str_split(&name, '.', &family) &&
            funnel_rule_parse(str_of(setting->valuestring), &rule) &&
            window_reach(&warehouse->zone, day, rule.window) > latest)
            document_set_text(names, NULL, name);
    }
    partition_close(&partition);
}

bool report_find_doubts(const Warehouse *warehouse, const JobList *jobs, Day first, Day last,
                        Doubts *doubts, Error *err) {
    Buf reads = {0};
    for (size_t i = 0; i < catalog_count(); i++)
        if (is_ads(catalog_at(i)->name)) reads_add_table(&reads, catalog_at(i), first, last);
    const bool ok = freshness_of_reads(warehouse, jobs, &reads, doubts, err);
    buf_free(&reads);
    return ok;
}

/* A change is given against the week before, however short the range. */
static bool add_states(const Warehouse *warehouse, const JobList *jobs,
                       const ReportRequest *request, cJSON *data, Error *err) {
    Buf days = {0};
    Doubts doubts = {0};
    bool ok = true;
    if (request->day != DAY_NONE) {
        const Day first = day_later(day_earlier(request->first, request->day - WEEK), FIRST_DAY);
        for (Day day = first; day <= request->day; day++) buf_append(&days, &day, sizeof day);
        ok = report_find_doubts(warehouse, jobs, request->day, request->day, &doubts, err);
    }
    ok = ok && report_add_days(warehouse, jobs, &days, false, data, err);
    doubts_describe(&doubts, data);
    doubts_free(&doubts);
    buf_free(&days);
    return ok;
}

bool report_make(const Warehouse *warehouse, const JobList *jobs, ReportRequest *request, Buf *page,
                 Error *err) {
    cJSON *data = page_data(warehouse, request->language);
    Warehouse copy = {0};
    if (request->first != DAY_NONE)
        document_set_count(data, "span", (uint64_t)(request->day - request->first) + 1);
    settle_days(warehouse, request);
    add_heading(warehouse, request, data);
    add_open_funnels(warehouse, request->day, data);
    bool ok = add_states(warehouse, jobs, request, data, err);
    ok = ok && report_add_tables(warehouse_visible(warehouse, &copy), request, data, err);
    ok = ok && memory_check(err);
    if (ok) page_fill("report.html", data, page);
    cJSON_Delete(data);
    warehouse_close(&copy);
    return ok && memory_check(err);
}
