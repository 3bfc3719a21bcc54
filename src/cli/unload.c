/* daybook unload: withdraws a mistaken load. */
#include "business/days.h"
#include "catalog/source_list.h"
#include "cli/load_table.h"
#include "load/load.h"
#include "plan/withdrawal.h"

#define EXAMPLE "daybook unload app --dt 2022-11-08 logs/wrong.log"

static bool unload_business(Invocation *call, Error *err) {
    if (call->dt == DAY_NONE || call->argument_count > 1)
        return FAIL_USAGE(err, "For example: daybook unload business --dt 2021-02-15",
                          "business data is withdrawn by the day, with --dt and no files");
    return warehouse_open(&call->warehouse, WAREHOUSE_MUST_EXIST, err) &&
           business_unload(&call->warehouse, call->dt, option_value(call, "force"), call->json,
                           err);
}

static bool unload_table(Invocation *call, Error *err) {
    if (call->argument_count != 2)
        return FAIL_USAGE(err, "For example: daybook unload table dim.target", "name one table");
    return warehouse_open(&call->warehouse, WAREHOUSE_MUST_EXIST, err) &&
           unload_own_table(call, call->arguments[1], err);
}

static bool run(Invocation *call, Error *err) {
    call->warehouse.frees_space = true;
    call->warehouse.complete_commit = withdraw_derived;
    if (strcmp(call->arguments[0], "business") == 0) return unload_business(call, err);
    if (strcmp(call->arguments[0], "table") == 0) return unload_table(call, err);
    const LogSource *source =
        log_source_declared(&call->settings, call->arguments[0], &call->arena);
    if (!source)
        return refuse_source(
            call,
            path_format("the source must be app, mall, business or table, not \"%s\"",
                        call->arguments[0])
                .text,
            call->arguments[0], err);
    if (call->dt == DAY_NONE && call->argument_count == 1)
        return FAIL_USAGE(err, "For example: " EXAMPLE, "unload needs the day, as --dt, or a file");
    const bool force = option_value(call, "force");
    if (force && call->argument_count > 1)
        return FAIL_USAGE(err, "Leave out --force, or the files.", "--force withdraws a whole day");
    LoadRequest request = {source,
                           .paths = call->arguments + 1,
                           .path_count = call->argument_count - 1,
                           .day = call->dt,
                           .force = force,
                           .json = call->json};
    return warehouse_open(&call->warehouse, WAREHOUSE_MUST_EXIST, err) &&
           unload_logs(&call->warehouse, &request, err);
}

const Command unload_command = {
    .name = "unload",
    .arguments = "SOURCE [FILE...]",
    .fewest_arguments = 1,
    .most_arguments = SIZE_MAX,
    .summary = "Withdraw a day's logs or business data, some logs, or a table of your own",
    .example = EXAMPLE,
    .options = OPTIONS(
        OPTION_DT("the day to withdraw; or, with files, a day that has them"),
        {"force", NULL, "also withdraw tables built from --input; or later business days", 0}),
    .run = run,
};
