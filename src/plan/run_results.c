/* What `run --json` prints. */
#include "catalog/source_list.h"
#include "plan/day_counts.h"
#include "plan/run_state.h"

#include <math.h>

static void add_to_result(const Run *run, const Outcome *outcome, cJSON *result) {
    const LogSource *source = outcome->source;
    cJSON *built = document_get(result, "built");
    for (size_t i = 0; outcome->built && log_source_table(source, i); i++)
        if (log_day_has_table(run->warehouse, log_source_table(source, i), outcome->day))
            document_put(built, NULL, cJSON_CreateString(log_source_table(source, i)->name));
    if (outcome->built && source->id == SOURCE_APP) {
        document_put(built, NULL, cJSON_CreateString(user_table.name));
        document_put(built, NULL, cJSON_CreateString(tmpid_table.name));
    }
    if (outcome->corrected && !outcome->built)
        document_put(built, NULL, cJSON_CreateString(bind_table.name));
    if (outcome->has_new_aliases && !outcome->built)
        document_put(built, NULL, cJSON_CreateString(alias_table.name));
    if (!outcome->failure)
        document_put_copy(result, source->name, outcome->counts);
    else if (!document_get(result, "error"))
        document_set_text(result, "error", str_of(outcome->failure->message));
}

/* The first day after `day` that the run has had to do with. */
static Day day_to_tell_after(const Run *run, Day day) {
    const RunRequest *request = run->request;
    Day next = warehouse_after(run->warehouse, ORDERS_TABLE,
                               day < request->first ? request->first - 1 : day)
                   .day;
    if (request->first == DAY_NONE || next == DAY_NONE || next > request->last) next = INT32_MAX;
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Day other = BUF_ITEMS(&run->outcomes, Outcome)[i].day;
        if (other > day && other < next) next = other;
    }
    for (size_t i = 0; i < BUF_COUNT(&run->jobs.outcomes, JobOutcome); i++) {
        const Day other = BUF_ITEMS(&run->jobs.outcomes, JobOutcome)[i].day;
        if (other > day && other < next) next = other;
    }
    for (size_t i = 0; i < BUF_COUNT(&run->restated, RestatedDay); i++) {
        const Day other = BUF_ITEMS(&run->restated, RestatedDay)[i].day;
        if (other > day && other < next) next = other;
    }
    return next == INT32_MAX ? DAY_NONE : next;
}

static void add_business_counts(const Run *run, Day day, cJSON *result) {
    const Entry entry = warehouse_find(run->warehouse, ORDERS_TABLE, day);
    Partition loaded;
    if (partition_open(&loaded, run->warehouse, &entry, &(Error){0}))
        document_put_copy(result, "business", document_get(loaded.manifest, "counts"));
    partition_close(&loaded);
}

static void add_job_to_result(const JobOutcome *outcome, cJSON *result) {
    for (size_t t = 0; t < job_table_count(outcome->job); t++)
        if (outcome->written >> t & 1)
            document_put(document_get(result, "built"), NULL,
                         cJSON_CreateString(outcome->job->tables[t]->name));
    if (outcome->failure && !document_get(result, "error"))
        document_set_text(result, "error", str_of(outcome->failure->message));
}

/* A table with no dt is told of with the last day. */
static Day day_to_tell(const Run *run, Day day) { return day == DAY_NONE ? run->last_told : day; }

static void print_day(const Run *run, Day day) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "dt", day_text(day).text);
    cJSON_AddArrayToObject(result, "built");
    cJSON *seconds = cJSON_AddNumberToObject(result, "seconds", 0);
    const bool is_named = run_request_for(run, day).named && day <= run->request->last;
    bool is_news = false;
    double total = 0;
    for (size_t i = 0; i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        if (outcome->day != day) continue;
        is_news |= outcome->built || outcome->corrected || outcome->failure ||
                   (is_named && outcome->state != DAY_NO_INPUT);
        total += outcome->seconds;
        add_to_result(run, outcome, result);
        day_counts_describe(run->warehouse, outcome->source, day, result);
    }
    for (size_t i = 0; i < BUF_COUNT(&run->jobs.outcomes, JobOutcome); i++) {
        const JobOutcome *outcome = &BUF_ITEMS(&run->jobs.outcomes, JobOutcome)[i];
        if (day_to_tell(run, outcome->day) != day) continue;
        is_news = true;
        total += outcome->seconds;
        add_job_to_result(outcome, result);
    }
    for (size_t i = 0; i < BUF_COUNT(&run->restated, RestatedDay); i++) {
        const RestatedDay *restated = &BUF_ITEMS(&run->restated, RestatedDay)[i];
        if (restated->day != day) continue;
        is_news = true;
        restated_day_describe(restated, result);
    }
    is_news |= is_named && run_has_business(run, day, day);
    if (seconds) cJSON_SetNumberValue(seconds, round(total * 1000) / 1000);
    if (is_news) add_business_counts(run, day, result);
    if (is_news) document_print(result);
    cJSON_Delete(result);
}

void run_print_results(Run *run) {
    run->last_told = run->request->last;
    if (run->request->first == DAY_NONE)
        for (Day day = DAY_NONE; (day = day_to_tell_after(run, day)) != DAY_NONE;)
            run->last_told = day;
    bool has_told_last = false;
    for (Day day = DAY_NONE; (day = day_to_tell_after(run, day)) != DAY_NONE;
         has_told_last |= day == run->last_told)
        print_day(run, day);
    if (!has_told_last) print_day(run, run->last_told);
}
