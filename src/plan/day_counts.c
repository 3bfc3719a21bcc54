#include "plan/day_counts.h"

#include "base/console.h"
#include "catalog/source_list.h"
#include "plan/source_gaps.h"
#include "store/completeness.h"

#include <stdio.h>

typedef struct {
    bool is_incomplete;
    char text[KIB]; /* empty if there is nothing to say */
} CountsVerdict;

/* Whether the day is compared. Free `out` either way. */
static bool compare(const Warehouse *warehouse, const LogSource *source, Day day,
                    Completeness *out) {
    *out = (Completeness){0};
    return log_day_is_counted(warehouse, source, day) &&
           completeness_of(warehouse, source->raw->name, day, out, &(Error){0}) && out->is_checked;
}

CountsState day_counts_judge(const Warehouse *warehouse, const LogSource *source, Day day,
                             Buf *why) {
    CountsState state = COUNTS_UNKNOWN;
    Completeness completeness;
    if (compare(warehouse, source, day, &completeness)) {
        completeness_describe(&completeness, why);
        state = completeness.is_complete ? COUNTS_MET : COUNTS_UNMET;
    }
    completeness_free(&completeness);
    return state;
}

static CountsVerdict judge(const Warehouse *warehouse, const LogSource *source, Day day,
                           bool with_source_gaps) {
    Buf text = {0};
    CountsVerdict verdict = {day_counts_judge(warehouse, source, day, &text) == COUNTS_UNMET, ""};
    if (with_source_gaps)
        verdict.is_incomplete |= source_gaps_describe(warehouse, source, day, &text);
    snprintf(verdict.text, sizeof verdict.text, "%s", buf_text(&text));
    buf_free(&text);
    return verdict;
}

bool day_counts_require(const Warehouse *warehouse, const DayPlan *plan, Error *err) {
    if (!settings_flag(warehouse->settings, "collect.require_complete") ||
        document_get(plan->recipe, "input"))
        return true;
    const CountsVerdict verdict = judge(warehouse, plan->source, plan->day, false);
    return !verdict.is_incomplete || FAIL(err,
                                          "Run it again once the lines have arrived, or add --set "
                                          "collect.require_complete=false to build it as it is.",
                                          "it is incomplete: %s", verdict.text);
}

void day_counts_tell(const Warehouse *warehouse, const LogSource *source, Day day) {
    const CountsVerdict verdict = judge(warehouse, source, day, true);
    if (verdict.is_incomplete)
        console_warn("%s is incomplete: %s", log_day_name(source, day).text, verdict.text);
    else if (*verdict.text)
        console_note("%s: ODS has %s; %s", log_day_name(source, day).text, verdict.text,
                     settings_flag(warehouse->settings, "wash.dedup")
                         ? "dedup drops any that are repeats, except in an access log"
                         : "with wash.dedup off, repeats are kept");
}

void day_counts_remark(const Warehouse *warehouse, DayPlan *plan) {
    const CountsVerdict verdict = judge(warehouse, plan->source, plan->day, true);
    const size_t used = strlen(plan->remark);
    if (*verdict.text)
        snprintf(plan->remark + used, sizeof plan->remark - used, "%s%s%.400s", used ? "; " : "",
                 verdict.is_incomplete ? "incomplete: " : "", verdict.text);
}

void day_counts_describe(const Warehouse *warehouse, const LogSource *source, Day day,
                         cJSON *result) {
    Completeness completeness;
    if (compare(warehouse, source, day, &completeness)) {
        if (!document_get(result, "completeness")) cJSON_AddObjectToObject(result, "completeness");
        document_put(document_get(result, "completeness"), source->name,
                     completeness_to_document(&completeness));
    }
    completeness_free(&completeness);
}

Day counted_day_after(const Warehouse *warehouse, const LogSource *source, Day day) {
    Day first = log_day_after(warehouse, source, day);
    EACH_LOG_SOURCE (each) {
        if ((source && each != source) || first == day + 1) continue;
        const Day counted =
            warehouse_after(warehouse, reported_table(each->raw->name).text, day).day;
        first = day_earlier(first, counted);
    }
    return first;
}
