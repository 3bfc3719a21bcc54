#include "maintain/line_totals.h"

#include "base/console.h"
#include "base/number.h"
#include "catalog/source_list.h"
#include "plan/log_day.h"

typedef enum {
    KEPT,
    NON_EVENTS,
    DUPLICATES,
    BLANK,
    FORGOTTEN,
    REJECTED,
    UNBUILT,
    FATE_COUNT
} LineFate;
static const char *const fate_names[FATE_COUNT] = {"kept",      "non_events", "duplicates", "blank",
                                                   "forgotten", "rejected",   "unbuilt"};

/* An app event is a row of one table, so those that `forget` has taken can be counted. */
static uint64_t erased_since_build(const Warehouse *warehouse, const DayPlan *plan) {
    const Entry events =
        warehouse_find(warehouse, log_source_marker(plan->source)->name, plan->day);
    const uint64_t kept = document_count(plan->counts, "kept");
    const bool counts_events = plan->source->id == SOURCE_APP && !(events.marks & MARK_EXPIRED);
    return counts_events && events.rows < kept ? kept - events.rows : 0;
}

static void add_day(const Warehouse *warehouse, const DayPlan *plan, uint64_t *fates,
                    uint64_t *carried) {
    const Entry raw = warehouse_find(warehouse, plan->source->raw->name, plan->day);
    const bool is_loaded = entry_exists(&raw) && !(raw.marks & MARK_EXPIRED);
    if (day_needs_building(plan) || !plan->counts) {
        fates[UNBUILT] += is_loaded ? raw.rows : 0;
        return;
    }
    if (plan->state == DAY_FROZEN && is_loaded) fates[UNBUILT] += raw.rows;
    for (LineFate fate = KEPT; fate < REJECTED; fate++)
        fates[fate] += document_count(plan->counts, fate_names[fate]);
    const uint64_t erased = erased_since_build(warehouse, plan);
    fates[KEPT] -= erased;
    fates[FORGOTTEN] += erased;
    fates[REJECTED] += document_sum(plan->counts, "rejected");
    *carried += document_count(plan->counts, "carried_in");
}

cJSON *line_totals(const Warehouse *warehouse, const LogSource *source, Day first, Day last) {
    Planner planner = {.warehouse = warehouse};
    uint64_t fates[FATE_COUNT] = {0}, carried = 0, lines = 0;
    for (Day day = first == DAY_NONE ? first : first - 1;
         (day = log_day_after(warehouse, source, day)) != DAY_NONE && day <= last;) {
        DayPlan plan;
        /* A day that cannot be read is among the findings. */
        if (planner_plan(&planner, source, day, &(DayRequest){0}, &plan, &(Error){0}))
            add_day(warehouse, &plan, fates, &carried);
        day_plan_free(&plan);
    }
    planner_close(&planner);
    fates[REJECTED] -= min_size(carried, fates[REJECTED]);
    for (LineFate fate = KEPT; fate < FATE_COUNT; fate++) lines += fates[fate];
    if (!lines) return NULL;
    cJSON *totals = cJSON_CreateObject();
    document_set_count(totals, "lines", lines);
    for (LineFate fate = KEPT; fate < FATE_COUNT; fate++)
        if (fates[fate] || fate != NON_EVENTS)
            document_set_count(totals, fate_names[fate], fates[fate]);
    return totals;
}

static const char *fate_words(LineFate fate, uint64_t count) {
    if (fate == UNBUILT) return "in days that are not up to date";
    if (fate == NON_EVENTS) return count == 1 ? "other record" : "other records";
    if (fate == DUPLICATES && count == 1) return "duplicate";
    return fate_names[fate];
}

void line_totals_print(const LogSource *source, const cJSON *totals) {
    Buf text = {0};
    for (LineFate fate = KEPT; fate < FATE_COUNT; fate++) {
        const uint64_t count = document_count(totals, fate_names[fate]);
        if (count || fate == KEPT)
            buf_printf(&text, "%s%s %s", text.len ? ", " : "", count_text(count).text,
                       fate_words(fate, count));
    }
    const uint64_t lines = document_count(totals, "lines");
    console_note("%s %s log line%s: %s", count_text(lines).text, source->name, plural(lines),
                 buf_text(&text));
    buf_free(&text);
}
