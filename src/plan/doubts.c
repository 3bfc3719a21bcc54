#include "plan/doubts.h"

#include "base/console.h"
#include "catalog/source_list.h"
#include "rows/selection.h"

#include <stdio.h>
#include <stdlib.h>

const char *const doubt_names[DOUBT_KIND_COUNT] = {"failed",  "stale",      "unbuilt",
                                                   "missing", "incomplete", "outdated"};

static const struct {
    const char *label, *predicate, *advice;
} wordings[DOUBT_KIND_COUNT] = {
    {"failed", "has failed", ""},
    {"stale", "is stale", " `daybook run` rebuilds it."},
    {"not built", "is not built", " `daybook run` builds it."},
    {"missing", "is missing", ""},
    {"incomplete", "is incomplete", ""},
    {"outdated", "is stale and cannot be rebuilt",
     " What is built from it, such as later days' running totals, lacks the change too."},
};

void doubts_add(Doubts *doubts, DoubtKind kind, Subject subject, Day day, const char *reason) {
    DoubtGroup *group = &doubts->groups[kind][subject];
    if (!group->days.len) snprintf(group->reason, sizeof group->reason, "%s", reason);
    buf_append(&group->days, &day, sizeof day);
}

void doubts_add_table(Doubts *doubts, DoubtKind kind, const char *table, Day day,
                      const char *reason) {
    dict_add(&doubts->groups[kind][SUBJECT_TABLES].tables, str_of(table));
    doubts_add(doubts, kind, SUBJECT_TABLES, day, reason);
}

bool doubts_any(const Doubts *doubts) {
    for (DoubtKind kind = 0; kind < DOUBT_KIND_COUNT; kind++)
        for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
            if (doubts->groups[kind][subject].days.len) return true;
    return false;
}

static int compare_days(const void *left, const void *right) {
    const Day a = *(const Day *)left, b = *(const Day *)right;
    return (a > b) - (a < b);
}

/* Also leaves the group's days in order, each once. */
size_t doubts_count(Doubts *doubts, DoubtKind kind, Subject subject) {
    Buf *list = &doubts->groups[kind][subject].days;
    Day *days = BUF_ITEMS(list, Day);
    size_t kept = 0;
    if (list->len) qsort(days, BUF_COUNT(list, Day), sizeof *days, compare_days);
    for (size_t i = 0; i < BUF_COUNT(list, Day); i++)
        if (!kept || days[i] != days[kept - 1]) days[kept++] = days[i];
    list->len = kept * sizeof *days;
    return kept;
}

const char *subject_name(Subject subject) {
    if (subject == SUBJECT_TABLES) return "tables";
    return subject == SUBJECT_BUSINESS ? "business" : log_sources[subject]->name;
}

static void describe_group(const DoubtGroup *group, Subject subject, Buf *text) {
    if (subject != SUBJECT_TABLES)
        buf_printf(text, "%s %s", subject_name(subject),
                   subject == SUBJECT_BUSINESS ? "data" : "logs");
    if (group->tables.count) buf_append_str(text, dict_get(&group->tables, 0));
    if (group->tables.count > 1) buf_printf(text, " and %u more", group->tables.count - 1);
    Arena arena = {0};
    DayList list = {0};
    for (size_t i = 0; i < BUF_COUNT(&group->days, Day); i++) {
        const Day day = BUF_ITEMS(&group->days, Day)[i];
        if (day != DAY_NONE) day_list_add(&list, day, day);
    }
    const char *days = day_list_finish(&list, &arena);
    if (*days) buf_printf(text, " for %s", days);
    if (*group->reason) buf_printf(text, " (%s)", group->reason);
    arena_free(&arena);
}

void doubts_warn(Doubts *doubts, const char *what) {
    for (DoubtKind kind = 0; kind < DOUBT_KIND_COUNT; kind++)
        for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
            if (!doubts_count(doubts, kind, subject)) continue;
            Buf text = {0};
            if (what)
                buf_printf(&text, "%s rests on data that %s: ", what, wordings[kind].predicate);
            else
                buf_printf(&text, "%s: ", wordings[kind].label);
            describe_group(&doubts->groups[kind][subject], subject, &text);
            console_warn("%s.%s", buf_text(&text), wordings[kind].advice);
            buf_free(&text);
        }
}

void doubts_describe(Doubts *doubts, cJSON *result) {
    cJSON *list = doubts_any(doubts) ? cJSON_AddArrayToObject(result, "doubts") : NULL;
    for (DoubtKind kind = 0; kind < DOUBT_KIND_COUNT; kind++)
        for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
            if (!doubts_count(doubts, kind, subject)) continue;
            const DoubtGroup *group = &doubts->groups[kind][subject];
            cJSON *item = document_append_object(list);
            cJSON_AddStringToObject(item, "state", doubt_names[kind]);
            cJSON_AddStringToObject(item, "subject", subject_name(subject));
            cJSON *tables = cJSON_AddArrayToObject(item, "tables");
            for (uint32_t i = 0; i < group->tables.count; i++)
                document_set_text(tables, NULL, dict_get(&group->tables, i));
            cJSON *days = cJSON_AddArrayToObject(item, "days");
            for (size_t i = 0; i < BUF_COUNT(&group->days, Day); i++)
                document_set_day(days, NULL, BUF_ITEMS(&group->days, Day)[i]);
            document_set_text(item, "reason", str_of(group->reason));
        }
}

void doubts_free(Doubts *doubts) {
    for (DoubtKind kind = 0; kind < DOUBT_KIND_COUNT; kind++)
        for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
            dict_free(&doubts->groups[kind][subject].tables);
            buf_free(&doubts->groups[kind][subject].days);
        }
}
