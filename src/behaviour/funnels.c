/* ads.funnel: the people who enter each funnel on the day, followed for as long as its window. */
#include "analytics/funnel.h"
#include "base/console.h"
#include "behaviour/native.h"
#include "catalog/behaviour_tables.h"
#include "comm/comm.h"
#include "job/correction.h"
#include "job/record.h"
#include "rows/persons.h"
#include "store/key_search.h"

#include <stdlib.h>

#define DEFAULT_NAME "purchase"
#define FUNNEL_SETTINGS "funnel."
enum { MOST_DAYS_AHEAD = 92 };

typedef struct {
    const char *name;
    FunnelRule rule;
    Funnel counts;
} NamedFunnel;

typedef struct {
    NamedFunnel *list;
    size_t count;
} Funnels;

static void add_funnel(Funnels *funnels, const char *name, const char *value) {
    NamedFunnel *funnel = &funnels->list[funnels->count];
    funnel->name = name;
    funnels->count += funnel_rule_parse(str_of(value), &funnel->rule) && funnel->rule.step_count;
}

static bool read_settings(Funnels *funnels, const Settings *settings, Error *err) {
    const Setting *given = BUF_ITEMS(&settings->given, Setting);
    funnels->list = memory_new(BUF_COUNT(&settings->given, Setting) + 1, sizeof *funnels->list);
    if (!funnels->list) return FAIL_MEMORY(err);
    bool any = false;
    for (size_t i = 0; i < BUF_COUNT(&settings->given, Setting); i++) {
        if (!str_starts_with(str_of(given[i].key), STR(FUNNEL_SETTINGS))) continue;
        add_funnel(funnels, given[i].key + strlen(FUNNEL_SETTINGS), given[i].value);
        any = true;
    }
    if (!any) add_funnel(funnels, DEFAULT_NAME, settings_text(settings, FUNNEL_SETTINGS));
    return true;
}

static Day last_day_of(const JobRun *run, const NamedFunnel *funnel) {
    const Day day = run->days[PARAMETER_DT];
    const Day reach = window_reach(&run->warehouse->zone, day, funnel->rule.window);
    if (reach <= day + MOST_DAYS_AHEAD) return reach;
    console_warn("%s: " FUNNEL_SETTINGS "%s is followed for only %d days; `daybook funnel` takes "
                 "a longer window",
                 day_text(day).text, funnel->name, MOST_DAYS_AHEAD);
    return day + MOST_DAYS_AHEAD;
}

static bool list_days(JobRun *run, Question *question, Error *err) {
    const Day horizon = question->sql.horizon;
    job_note_read(run, alias_table.name, persons_source(run->warehouse, horizon).day, horizon);
    for (Day day = question->first; day <= horizon; day++) {
        Entry entry;
        if (!job_input(run, detail_table.name, day, &entry, err)) return false;
        if (entry_exists(&entry)) buf_append(&question->days, &entry, sizeof entry);
    }
    return true;
}

static bool count_funnel(JobRun *run, NamedFunnel *funnel, Error *err) {
    const SqlParameter dt = {parameter_names[PARAMETER_DT], run->days[PARAMETER_DT]};
    Question question = {.sql = {run->warehouse, run->settings, .parameters = &dt,
                                 .parameter_count = 1, .is_job = true,
                                 .horizon = last_day_of(run, funnel), .reads = &run->reads},
                         .build = run->build,
                         .steps = funnel->rule.steps,
                         .step_count = funnel->rule.step_count,
                         .first = dt.day,
                         .last = dt.day,
                         .precision = ORDER_BY_SESSION};
    Timelines timelines = {0};
    bool ok = comm_agree(list_days(run, &question, err), err);
    ok = ok && timelines_open(&timelines, &question, err);
    ok = ok && funnel_count(&funnel->counts, &timelines, funnel->rule.window, err);
    if (!ok && err->kind == ERROR_FAILED) error_context(err, FUNNEL_SETTINGS "%s", funnel->name);
    timelines_close(&timelines);
    buf_free(&question.days);
    return ok;
}

static bool fill_steps(void *context, TableWriter *writer, Error *err) {
    const Funnels *funnels = context;
    for (size_t f = 0; comm_is_root() && f < funnels->count; f++) {
        const NamedFunnel *funnel = &funnels->list[f];
        for (size_t step = 0; step < funnel->rule.step_count; step++) {
            const Value row[] = {text_value(str_of(funnel->name)), integer_value((int64_t)step + 1),
                                 text_value(funnel->rule.steps[step].text),
                                 integer_value((int64_t)funnel_people(&funnel->counts, step)),
                                 funnel_median(&funnel->counts, step, step)};
            if (!table_writer_add(writer, row, err)) return false;
        }
    }
    return true;
}

static bool build(JobRun *run, Error *err) {
    Funnels funnels = {0};
    Entry events;
    bool ok = comm_agree(job_input(run, detail_table.name, run->days[PARAMETER_DT], &events, err) &&
                             read_settings(&funnels, run->settings, err),
                         err);
    for (size_t f = 0; ok && f < funnels.count; f++) ok = count_funnel(run, &funnels.list[f], err);
    if (ok) build_assign_evenly(run->build, 0);
    ok = ok && native_table(run, &funnel_table, fill_steps, &funnels, err);
    for (size_t f = 0; f < funnels.count; f++) funnel_free(&funnels.list[f].counts);
    free(funnels.list);
    return ok;
}

static bool has_condition_on_aliases(const Settings *settings) {
    for (size_t i = 0; i < BUF_COUNT(&settings->given, Setting); i++)
        if (strcasestr(BUF_ITEMS(&settings->given, Setting)[i].value, "guid_alias")) return true;
    return false;
}

/* Fails unless the aliases that have changed are of visitors whom the funnels have not seen. */
static bool check_visitors_are_absent(JobRun *run, Error *err) {
    bool ok = false;
    Places visitors = {0}, devices = {0};
    Entry old;
    TRY(!has_condition_on_aliases(run->settings) || FAIL(err, NULL, "a step reads the aliases"));
    TRY(job_find_changes(run, &alias_table, &old, &visitors, err));
    record_list_reads(run->built, &run->reads);
    for (size_t i = 0; i < BUF_COUNT(&run->reads, TableRead); i++) {
        const TableRead *read = &BUF_ITEMS(&run->reads, TableRead)[i];
        if (strcmp(read->table, detail_table.name) != 0) continue;
        Entry events = warehouse_before(run->warehouse, read->table, read->last + 1);
        while (entry_exists(&events) && events.day >= read->first) {
            TRY(table_search(run->build->excerpts, &detail_table, &events, DETAIL_GUID, &visitors,
                             &devices, err));
            TRY(!devices.count || FAIL(err, NULL, "a visitor in it has become someone else"));
            events = warehouse_before(run->warehouse, read->table, events.day);
        }
    }
    ok = true;
done:
    LIST_FREE(&visitors);
    LIST_FREE(&devices);
    return ok;
}

static bool correct(JobRun *run, Error *err) {
    return COMM_ON_ROOT(check_visitors_are_absent(run, err), err) &&
           job_keep(run, &funnel_table, err);
}

const Job funnels_job = {
    .tables = {&funnel_table},
    .inputs = (const char *const[]){"dwd.event_log_detail", "dws.guid_alias", NULL},
    .settings = (const char *const[]){FUNNEL_SETTINGS, NULL},
    .version = {.low = 2},
    .days_ahead = MOST_DAYS_AHEAD,
    .build = build,
    .correct = correct,
    .corrects_for = (const char *const[]){"dws.guid_alias", NULL},
};
