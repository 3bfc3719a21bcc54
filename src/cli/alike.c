#include "cli/alike.h"

#include "comm/alike.h"
#include "comm/comm.h"

static void describe_command(const Invocation *call, Buf *lines) {
    buf_printf(lines, "the command `%s`%c", call->command->name, 0);
    /* One line, since a shell pattern may give many thousands. */
    Hash128 arguments = {0, 0};
    for (size_t i = 0; i < call->argument_count; i++)
        arguments = hash_then(arguments, str_of(call->arguments[i]));
    if (call->argument_count == 1) buf_printf(lines, "the argument \"%s\"%c", *call->arguments, 0);
    if (call->argument_count > 1)
        buf_printf(lines, "%zu arguments (hash %.8s)%c", call->argument_count,
                   hash_text(arguments).text, 0);
    for (const Option *option = call->command->options; option && option->name; option++) {
        const char *value;
        for (size_t i = 0; (value = option_nth(call, option->name, i)); i++)
            buf_printf(lines, "--%s%s%s%c", option->name, *value ? " " : "", value, 0);
    }
    if (option_value(call, "profile")) buf_printf(lines, "--profile%c", 0);
}

static void describe_settings(const Settings *settings, Buf *lines) {
    static const Settings defaults;
    const Setting *given = BUF_ITEMS(&settings->given, Setting);
    for (size_t i = 0; i < BUF_COUNT(&settings->given, Setting); i++)
        if (strcmp(given[i].key, "warehouse.scratch") != 0 &&
            !str_equal(str_of(given[i].value), str_of(settings_text(&defaults, given[i].key))))
            buf_printf(lines, "the setting %s = %s%c", given[i].key, given[i].value, 0);
}

bool invocation_check_alike(const Invocation *call, Error *err) {
    if (comm_size() == 1) return true;
    Buf lines = {0};
    describe_command(call, &lines);
    describe_settings(&call->settings, &lines);
    bool ok = ranks_alike(buf_str(&lines),
                          "Give every rank the same command line, and check that every host sees "
                          "the same warehouse and --config file.",
                          err);
    buf_free(&lines);
    return ok;
}
