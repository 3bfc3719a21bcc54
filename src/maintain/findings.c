#include "maintain/findings.h"

#include "catalog/source_list.h"
#include "geo/reference.h"
#include "load/seen_files.h"
#include "plan/log_day.h"
#include "store/completeness.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define RESTORE "Restore it from a backup"

bool findings_add(Buf *findings, const Warehouse *warehouse, FileRole role, const Entry *entry,
                  const char *path, Error *err) {
    const int code = err->system_code;
    if (!is_damage(err) && code != EIO && code != EISDIR && code != ENOTDIR) return false;
    Finding finding = {role, .entry = entry ? *entry : (Entry){.day = DAY_NONE}};
    snprintf(finding.path, sizeof finding.path, "%s", path + strlen(warehouse->path) + 1);
    snprintf(finding.problem, sizeof finding.problem, "%s", err->message);
    if (code == ENOENT)
        snprintf(finding.problem, sizeof finding.problem, "\"%s\" is missing", path);
    buf_append(findings, &finding, sizeof finding);
    *err = (Error){0};
    return memory_check(err);
}

/* A shared file is listed for each day that it spoils. */
static int by_path(const void *left, const void *right) {
    const Finding *a = left, *b = right;
    const int order = strcmp(a->path, b->path);
    return order ? order : (a->entry.day > b->entry.day) - (a->entry.day < b->entry.day);
}

void findings_sort(Buf *findings) {
    Finding *all = BUF_ITEMS(findings, Finding);
    size_t count = BUF_COUNT(findings, Finding), kept = 0;
    if (count) qsort(all, count, sizeof *all, by_path);
    for (size_t i = 0; i < count; i++)
        if (!kept || by_path(&all[kept - 1], &all[i]) != 0) all[kept++] = all[i];
    findings->len = kept * sizeof *all;
}

static void advise_on_built_day(const Warehouse *warehouse, const LogSource *source, Day day,
                                bool marked, Buf *advice) {
    Planner planner = {.warehouse = warehouse};
    DayPlan plan = {0};
    if (source &&
        planner_plan(&planner, source, day, &(DayRequest){.force = true}, &plan, &(Error){0}) &&
        !day_needs_building(&plan))
        buf_printf(advice, RESTORE ". The day cannot be rebuilt: %s.", plan.reason);
    else if (marked)
        buf_printf(advice, "`daybook run` rebuilds the day.");
    else
        buf_printf(advice, RESTORE ", or rebuild the day with `daybook run --dt %s --force`.",
                   day_text(day).text);
    day_plan_free(&plan);
    planner_close(&planner);
}

static const char *advice_without_day(const Warehouse *warehouse, const Entry *entry) {
    if (strcmp(entry->table, user_table.name) == 0 || strcmp(entry->table, tmpid_table.name) == 0)
        return RESTORE ". Ids cannot be worked out again: without a backup, load the logs into a "
                       "new warehouse, which gives new ids.";
    if (strcmp(entry->table, FORGOTTEN_TABLE) == 0)
        return RESTORE ". It lists whom `daybook forget` has erased, so until then nothing can be "
                       "loaded or built.";
    if (strcmp(entry->table, AMAP_TABLE) == 0)
        return RESTORE ". Until then, days can be built only with geo.amap off.";
    if (strcmp(warehouse_find(warehouse, entry->table, DAY_NONE).id.text, entry->id.text) == 0)
        return RESTORE ", or load the same data again and then run `daybook verify` again.";
    return RESTORE ", or rebuild the days that were built with it, by `daybook run --dt A --to B "
                   "--force`. They then take today's settings and reference data.";
}

static bool is_beside_raw_logs(const Entry *entry, const char *ending) {
    EACH_LOG_SOURCE (source)
        if (str_starts_with(str_of(entry->table), str_of(source->raw->name)) &&
            str_ends_with(str_of(entry->table), str_of(ending)))
            return true;
    return false;
}

static bool is_business_data(const Entry *entry) {
    return !log_source_of_table(entry->table) && str_starts_with(str_of(entry->table), STR("ods."));
}

static void advise(const Finding *finding, const Warehouse *warehouse, bool marked, Buf *advice) {
    const Entry *entry = &finding->entry;
    const LogSource *source = log_source_of_table(entry->table);
    if (finding->role == FILE_RECORD)
        buf_printf(advice, RESTORE ": a commit record cannot be rebuilt.");
    else if (finding->role == FILE_CHECKPOINT)
        buf_printf(advice, "Delete it: a checkpoint is only a shortcut.");
    else if (is_beside_raw_logs(entry, "_counts"))
        buf_printf(advice, RESTORE ", or have each server report its count for the day again.");
    else if (is_beside_raw_logs(entry, SEEN_FILES_ENDING))
        buf_printf(advice, "It only lists the files that `daybook run` has loaded, and the next "
                           "run writes it again.");
    else if (is_beside_raw_logs(entry, "_offsets"))
        buf_printf(advice, RESTORE ": `daybook consume` cannot go on without it.");
    else if (entry->day == DAY_NONE)
        buf_printf(advice, "%s", advice_without_day(warehouse, entry));
    else if (is_business_data(entry))
        buf_printf(advice,
                   RESTORE ", or load the day again: `daybook load business SOURCE --dt %s`.",
                   day_text(entry->day).text);
    else if (!source || strcmp(entry->table, source->raw->name) != 0)
        advise_on_built_day(warehouse, source, entry->day, marked, advice);
    /* A load replaces no shipped lines. */
    else if (finding->role == FILE_DATA &&
             !completeness_has_reports(warehouse, entry->table, entry->day))
        buf_printf(advice,
                   RESTORE ", or load the day's files again: `daybook load %s PATH... --dt %s`.",
                   source->name, day_text(entry->day).text);
    else
        buf_printf(advice, RESTORE ", or `daybook unload %s --dt %s` and load the day again.",
                   source->name, day_text(entry->day).text);
}

cJSON *finding_to_document(const Finding *finding, const Warehouse *warehouse, bool marked) {
    const Entry *entry = &finding->entry;
    Buf advice = {0};
    advise(finding, warehouse, marked, &advice);
    cJSON *document = cJSON_CreateObject();
    document_set_text(document, "path", str_of(finding->path));
    document_set_text(document, "table", str_of(*entry->table ? entry->table : NULL));
    document_set_text(document, "dt",
                      str_of(entry->day == DAY_NONE ? NULL : day_text(entry->day).text));
    document_set_text(document, "problem", str_of(finding->problem));
    document_set_text(document, "advice", buf_str(&advice));
    buf_free(&advice);
    return document;
}
