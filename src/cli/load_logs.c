/* daybook load app, daybook load mall, and the same for a declared source: keep raw logs in ODS. */
#include "catalog/source_list.h"
#include "cli/command.h"
#include "load/load.h"
#include "store/shared_folder.h"

static LoadRequest request_of(Invocation *call) {
    const char *name = call->source ? call->source : call->command->name + strlen("load ");
    return (LoadRequest){log_source_declared(&call->settings, name, &call->arena),
                         .paths = call->arguments,
                         .path_count = call->argument_count,
                         .day = call->dt,
                         .salvage = option_value(call, "salvage"),
                         .json = call->json};
}

static double estimate_seconds(Invocation *call) {
    LoadRequest request = request_of(call);
    return request.source ? load_estimate_seconds(&call->warehouse, &request) : 0;
}

static bool run(Invocation *call, Error *err) {
    LoadRequest request = request_of(call);
    if (!request.source)
        return refuse_source(call,
                             path_format("there is no command \"load %s\"", call->source).text,
                             call->source, err);
    if (!warehouse_open(&call->warehouse, WAREHOUSE_MAY_BE_NEW, err)) return false;
    if (!warehouse_check_shared(&call->warehouse, err)) return false;
    return load_logs(&call->warehouse, &request, err);
}

static const Option options[] = {
    OPTION_DT("keep all the lines for this day; by default each goes to the day of its own time"),
    {"salvage", NULL, "take the whole lines before the damage in a compressed file", 0},
    {0},
};

#define LOAD_COMMAND(source)                                                                       \
    {                                                                                              \
        .name = "load " source, .arguments = "PATH...", .fewest_arguments = 1,                     \
        .most_arguments = SIZE_MAX,                                                                \
        .summary = "Keep raw " source " logs in ODS: files, folders, or - for standard input",     \
        .example = "daybook load " source " logs/", .options = options,                            \
        .estimate_seconds = estimate_seconds, .run = run,                                          \
    }

const Command load_app_command = LOAD_COMMAND("app");
const Command load_mall_command = LOAD_COMMAND("mall");
