/* daybook gc: applies retention, then deletes the files that nothing refers to. */
#include "base/console.h"
#include "base/number.h"
#include "cli/command.h"
#include "maintain/retention.h"
#include "maintain/sweep.h"

enum { MOST_NAMED = 10 };

static void report_partitions(const cJSON *list, const char *verb) {
    uint64_t count = 0, bytes = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, list) count++, bytes += document_count(item, "bytes");
    if (!count) return;
    console_note("%s %s partition%s past retention (%s)", verb, count_text(count).text,
                 plural(count), size_text(bytes).text);
    int named = 0;
    cJSON_ArrayForEach (item, list)
        if (named++ < MOST_NAMED)
            console_note("  %s for %s%s%s", document_text(item, "table"), document_text(item, "dt"),
                         document_get(item, "reason") ? ": " : "", document_text(item, "reason"));
    if (count > MOST_NAMED)
        console_note("  and %s more; --json lists them all", count_text(count - MOST_NAMED).text);
}

static void report(const Invocation *call, const cJSON *result, bool dry_run) {
    report_partitions(document_get(result, "expired"), dry_run ? "Would expire" : "Expired");
    report_partitions(document_get(result, "kept"), dry_run ? "Would keep" : "Kept");
    const uint64_t deleted = (uint64_t)cJSON_GetArraySize(document_get(result, "deleted"));
    const uint64_t spared = document_count(result, "spared_files");
    console_note("%s %s file%s that nothing refers to (%s)", dry_run ? "Would delete" : "Deleted",
                 count_text(deleted).text, plural(deleted),
                 size_text(document_count(result, "deleted_bytes")).text);
    if (spared)
        console_note("Left %s more (%s) for a later gc: in use within the last %s (gc.grace)",
                     count_text(spared).text,
                     size_text(document_count(result, "spared_bytes")).text,
                     settings_text(&call->settings, "gc.grace"));
    if (call->json) document_print(result);
}

static bool run(Invocation *call, Error *err) {
    const bool dry_run = option_value(call, "dry-run");
    cJSON *result = cJSON_CreateObject();
    cJSON_AddBoolToObject(result, "dry_run", dry_run);
    bool ok = open_with_tables(call, WAREHOUSE_MUST_EXIST, err) &&
              retention_apply(&call->warehouse, &call->jobs, dry_run, result, err) &&
              sweep_files(&call->warehouse, dry_run, result, err);
    if (ok) report(call, result, dry_run);
    cJSON_Delete(result);
    return ok;
}

const Command gc_command = {
    .name = "gc",
    .arguments = "",
    .summary = "Apply retention, and delete the files that nothing refers to",
    .example = "daybook gc --set retain.ods=30 --dry-run",
    .options = OPTIONS({"dry-run", NULL, "show what would expire and be deleted", 0}),
    .run = run,
};
