#include "cli/status_parts.h"

#include "base/console.h"

#include <stdio.h>

bool status_of_table(const Warehouse *warehouse, const Entry *entry, const char *state, cJSON *day,
                     Partition *opened, Error *err) {
    Partition own = {0}, *partition = opened ? opened : &own;
    const bool is_sound = partition_open(partition, warehouse, entry, err);
    if (!is_sound) partition_close(partition);
    if (!document_get(day, "tables")) cJSON_AddArrayToObject(day, "tables");
    cJSON *item = document_append_object(document_get(day, "tables"));
    cJSON_AddStringToObject(item, "table", entry->table);
    cJSON_AddStringToObject(item, "state",
                            !is_sound || entry->marks & MARK_DAMAGED ? "damaged"
                            : entry->marks & MARK_EXPIRED            ? "expired"
                                                                     : state);
    document_set_count(item, "rows", entry->marks & MARK_EXPIRED ? 0 : entry->rows);
    document_set_count(item, "bytes", document_count(partition->manifest, "bytes"));
    document_set_count(item, "files",
                       (uint64_t)cJSON_GetArraySize(document_get(partition->manifest, "files")));
    partition_close(&own);
    return is_sound || is_damage(err);
}

static bool describe_job(const Warehouse *warehouse, const Job *job, Day day, const JobPlan *plan,
                         cJSON *details, Error *err) {
    if (!document_get(details, "jobs")) cJSON_AddObjectToObject(details, "jobs");
    cJSON *counts = document_get(details, "jobs");
    const char *state = day_state_name(plan->state);
    const uint64_t count = document_count(counts, state) + 1;
    cJSON_DeleteItemFromObject(counts, state);
    document_set_count(counts, state, count);
    for (size_t t = 0; t < job_table_count(job); t++) {
        const Entry entry = warehouse_find(warehouse, job->tables[t]->name, day);
        if (!status_of_table(warehouse, &entry, state, details, NULL, err)) return false;
    }
    if (!plan->is_outdated) return true;
    if (!document_get(details, "outdated")) cJSON_AddObjectToObject(details, "outdated");
    document_set_text(document_get(details, "outdated"), job_name(job), str_of(plan->reason));
    return true;
}

bool status_of_jobs(JobStatus *status, Day day, cJSON *details, Error *err) {
    const JobList *jobs = status->planner.jobs;
    bool has_trouble[JOB_TROUBLE_COUNT] = {0};
    job_planner_sync(&status->planner);
    for (size_t i = 0; i < job_count(jobs); i++) {
        const Job *job = job_at(jobs, i);
        JobPlan plan;
        if (!job_plan(&status->planner, job, day, &(DayRequest){0}, &plan, NULL, err) ||
            (details && plan.state != DAY_NO_INPUT &&
             !describe_job(status->planner.warehouse, job, day, &plan, details, err)))
            return false;
        if (!job_needs_building(&plan) && !plan.is_outdated) continue;
        JobTrouble kind = plan.state == DAY_STALE ? JOB_STALE : JOB_MISSING;
        if (plan.is_outdated) kind = JOB_OUTDATED;
        has_trouble[kind] = true;
        dict_add(&status->tables[kind], str_of(job_name(job)));
        if (kind != JOB_MISSING && !*status->reasons[kind])
            snprintf(status->reasons[kind], sizeof *status->reasons, " (at first because %s)",
                     plan.reason);
    }
    for (size_t kind = 0; kind < COUNT_OF(has_trouble); kind++)
        if (has_trouble[kind] && day != DAY_NONE) day_list_add(&status->days[kind], day, day);
    return true;
}

bool status_print_jobs(JobStatus *status) {
    static const char *const labels[JOB_TROUBLE_COUNT] = {"not built", "stale", "outdated"};
    Arena arena = {0};
    for (size_t kind = 0; kind < COUNT_OF(status->days); kind++) {
        const Dict *tables = &status->tables[kind];
        const char *days = day_list_finish(&status->days[kind], &arena);
        if (!tables->count) continue;
        const Str first = dict_get(tables, 0);
        console_result("%s: %.*s%s%s%s%s", labels[kind], STR_ARG(first),
                       tables->count > 1 ? path_format(" and %u more", tables->count - 1).text : "",
                       *days ? ", for " : "", days, status->reasons[kind]);
    }
    for (size_t i = 0; i < job_count(status->planner.jobs); i++)
        if (job_at(status->planner.jobs, i)->fault)
            console_warn("%s", job_at(status->planner.jobs, i)->fault->message);
    arena_free(&arena);
    return status->tables[JOB_MISSING].count || status->tables[JOB_STALE].count;
}

void status_of_jobs_free(JobStatus *status) {
    for (size_t kind = 0; kind < COUNT_OF(status->days); kind++) {
        buf_free(&status->days[kind].ranges);
        dict_free(&status->tables[kind]);
    }
    job_planner_close(&status->planner);
}
