#include "report/parts.h"

#include "business/rules.h"
#include "plan/day_counts.h"

enum { USUAL_DAYS = 30, MOST_DAYS = 3660 };

bool report_request(Day dt, Day to, const char *language, ReportRequest *request, Error *err) {
    const bool is_range = to != DAY_NONE;
    const bool is_chinese = language && str_same_name(str_of(language), STR("zh"));
    *request = (ReportRequest){is_range ? dt : DAY_NONE, is_range ? to : dt,
                               .language = is_chinese ? "zh" : "en"};
    if (language && !is_chinese && !str_same_name(str_of(language), STR("en")))
        return FAIL_USAGE(err, "Give en or zh.", "the language cannot be \"%s\"", language);
    return !is_range || (dt != DAY_NONE && dt <= to && to - dt < MOST_DAYS) ||
           FAIL_USAGE(err, "Give its first day and then its last.",
                      "a report's range must have from 1 to %d days", MOST_DAYS);
}

Day report_last_built(const Warehouse *warehouse, Day day) {
    const Entry *entries = BUF_ITEMS(&warehouse->entries, Entry);
    for (size_t i = warehouse_position(warehouse, day + 1); i--;)
        if (is_ads(entries[i].table) && !(entries[i].marks & MARK_EXPIRED)) return entries[i].day;
    return DAY_NONE;
}

/* The first day after `day` that any source has; DAY_NONE if there is none. */
static Day input_day_after(const Warehouse *warehouse, Day day) {
    const Day logs = counted_day_after(warehouse, NULL, day);
    const Day business = warehouse_after(warehouse, ORDERS_TABLE, day).day;
    return day_earlier(logs, business);
}

/* With nothing built, the latest day of any kind shows what there is to build. */
static void settle_days(const Warehouse *warehouse, ReportRequest *request) {
    const size_t count = BUF_COUNT(&warehouse->entries, Entry);
    if (request->day == DAY_NONE) request->day = report_last_built(warehouse, LAST_DAY);
    if (request->day == DAY_NONE && count)
        request->day = BUF_ITEMS(&warehouse->entries, Entry)[count - 1].day;
    if (request->day == DAY_NONE) return;
    if (request->first == DAY_NONE) request->first = request->day - USUAL_DAYS + 1;
    const Day start = input_day_after(warehouse, DAY_NONE);
    if (request->first < start) request->first = start;
    if (request->first > request->day || start == DAY_NONE) request->first = request->day;
}

static void add_heading(const Warehouse *warehouse, const ReportRequest *request, cJSON *data) {
    char made[VALUE_TEXT_ROOM];
    const int64_t now = zone_reading_at(&warehouse->zone, time_now());
    cJSON_AddStringToObject(data, "language", request->language);
    cJSON_AddStringToObject(data, "version", DAYBOOK_VERSION);
    cJSON_AddStringToObject(data, "zone", warehouse->zone.name);
    document_set_text(data, "made", str_between(made, format_reading(made, now)));
    cJSON_AddBoolToObject(data, "served", request->is_served);
    document_set_day(data, "day", request->day);
    const Day latest = report_last_built(warehouse, LAST_DAY);
    const Day next = latest == request->day ? input_day_after(warehouse, latest) : DAY_NONE;
    document_set_day(data, "latest", latest);
    document_set_day(data, "waiting", next < reading_day(now) ? next : DAY_NONE);
}

bool report_make(const Warehouse *warehouse, const JobList *jobs, ReportRequest *request, Buf *page,
                 Error *err) {
    cJSON *data = cJSON_CreateObject();
    settle_days(warehouse, request);
    add_heading(warehouse, request, data);
    const bool ok = report_add_days(warehouse, jobs, request, data, err) &&
                    report_add_tables(warehouse, request, data, err) && memory_check(err);
    if (ok) report_fill_page(data, page);
    cJSON_Delete(data);
    return ok && memory_check(err);
}
