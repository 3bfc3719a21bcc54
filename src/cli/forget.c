/* daybook forget: erases people from every layer. No message repeats a value. */
#include "erase/forget.h"

#include "app/placeholders.h"
#include "base/console.h"
#include "base/number.h"
#include "cli/command.h"
#include "collect/inbox.h"
#include "comm/comm.h"
#include "maintain/verify.h"

/* On one core. The bytes are as stored. */
#define BYTES_A_SECOND 2e8
#define PARTITIONS_A_SECOND 2e4
enum { NAMED_KINDS = 4 };

static bool read_ids(const Invocation *call, Buf *ids, Error *err) {
    Placeholders placeholders;
    placeholders_open(&placeholders, settings_text(&call->settings, PLACEHOLDERS_SETTING));
    for (unsigned kind = 0; kind < NAMED_KINDS; kind++) {
        const char *value;
        for (size_t i = 0; (value = option_nth(call, id_kind_names[kind], i)); i++) {
            if (!id_shape(str_of(value)).word_length)
                return FAIL_USAGE(err, "Give the id as the logs have it.",
                                  "--%s needs a value with a letter or a digit in it",
                                  id_kind_names[kind]);
            if (1u << kind & IDS_OF_APP && is_placeholder(&placeholders, str_of(value)))
                return FAIL_USAGE(
                    err,
                    "Give the person's own account or device. To erase every event that has this "
                    "one, whoever sent it, add --set " PLACEHOLDERS_SETTING "=\"\".",
                    "--%s was given a placeholder, which many people may share",
                    id_kind_names[kind]);
            BUF_PUSH(ids, NamedId, (IdBits)(1u << kind), str_of(value));
        }
    }
    return memory_check(err) &&
           (ids->len || FAIL_USAGE(err, "Give --account, --device, --user or --mid.",
                                   "forget needs to know whom to erase"));
}

static void report(const cJSON *result, bool dry_run) {
    const uint64_t erased = document_count(result, "erased"),
                   masked = document_count(result, "masked"),
                   partitions = document_count(result, "partitions");
    if (partitions)
        console_note("%s %s row%s or line%s, and %s %s, in %s partition%s",
                     dry_run ? "Would erase" : "Erased", count_text(erased).text, plural(erased),
                     plural(erased), dry_run ? "mask" : "masked", count_text(masked).text,
                     count_text(partitions).text, plural(partitions));
    else
        console_note("No row or line has that id. Ids must match exactly, in case too.");
    const cJSON *table;
    cJSON_ArrayForEach (table, document_get(result, "tables"))
        console_note("  %s: %s erased, %s masked", table->string,
                     count_text(document_count(table, "erased")).text,
                     count_text(document_count(table, "masked")).text);
    if (document_count(result, "stale"))
        console_note("Some of these rows also counted for other people or devices. The next "
                     "`daybook run` %s their figures.",
                     dry_run ? "would correct" : "corrects");
    if (!dry_run)
        console_note("Later loads and builds leave it out. Exports, backups and the files that "
                     "were loaded are yours to erase.");
}

static double estimate_seconds(Invocation *call) {
    if (!warehouse_open(&call->warehouse, WAREHOUSE_MUST_EXIST, &(Error){0})) return 0;
    const VerifyRequest everything = {DAY_NONE, INT32_MAX, false};
    const WorkSize size = verify_size(&call->warehouse, &everything);
    return size.bytes / BYTES_A_SECOND + size.partitions / PARTITIONS_A_SECOND;
}

static bool run(Invocation *call, Error *err) {
    bool ok = false;
    Buf ids = {0};
    cJSON *result = cJSON_CreateObject();
    TRY(comm_agree(read_ids(call, &ids, err), err));
    TRY(open_with_tables(call, WAREHOUSE_MUST_EXIST, err));
    const ForgetRequest request = {BUF_ITEMS(&ids, NamedId), BUF_COUNT(&ids, NamedId), &call->jobs,
                                   option_value(call, "dry-run"), inbox_empty};
    cJSON_AddBoolToObject(result, "dry_run", request.dry_run);
    TRY(forget_people(&call->warehouse, &request, result, err));
    report(result, request.dry_run);
    if (call->json && comm_is_root()) document_print(result);
    ok = true;
done:
    cJSON_Delete(result);
    buf_free(&ids);
    return ok;
}

const Command forget_command = {
    .name = "forget",
    .arguments = "",
    .summary = "Erase a person from every layer, and keep them out of later loads",
    .example = "daybook forget --account u1001 --user 1001 --dry-run",
    .options = OPTIONS({"account", "ID", "an account of the app; each option may repeat", 0},
                       {"device", "ID", "a device of the app", 0},
                       {"user", "ID", "a user of the mall; their orders keep only the amounts", 0},
                       {"mid", "ID", "a device of the mall", 0},
                       {"dry-run", NULL, "only count what would be erased", 0}),
    .estimate_seconds = estimate_seconds,
    .run = run,
};
