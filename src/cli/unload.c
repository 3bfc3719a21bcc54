/* daybook unload: withdraws a mistaken load. */
#include "cli/command.h"
#include "plan/load.h"

#define EXAMPLE "daybook unload app --dt 2022-11-08 logs/wrong.log"

static bool run(Invocation *call, Error *err) {
    const LogSource *source = log_source_named(str_of(call->arguments[0]));
    if (!source)
        return FAIL_USAGE(err, "For example: " EXAMPLE,
                          "the source must be app or mall, not \"%s\"", call->arguments[0]);
    if (call->dt == DAY_NONE)
        return FAIL_USAGE(err, "For example: " EXAMPLE, "unload needs the day, as --dt");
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
    .summary = "Withdraw a day's loaded logs, or some of them",
    .example = EXAMPLE,
    .options = OPTIONS(
        OPTION_DT("the day that they were loaded for (required)"),
        {"force", NULL, "withdraw the day's tables even if they were built from --input", 0}),
    .run = run,
};
