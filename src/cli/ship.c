/* daybook ship: follows log files, and sends their lines to collectors or to Kafka. */
#include "collect/ship.h"

#include "cli/collecting.h"
#include "collect/packet.h"

#include <stdlib.h>
#include <unistd.h>

static const char *set_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* systemd sets STATE_DIRECTORY for a unit that has a StateDirectory. */
static const char *state_folder(Invocation *call) {
    const char *folder = option_value(call, "state");
    if (!folder) folder = set_variable("STATE_DIRECTORY");
    if (folder) return folder;
    folder = set_variable("XDG_STATE_HOME");
    if (folder) return arena_printf(&call->arena, "%s/daybook", folder);
    folder = set_variable("HOME");
    return folder ? arena_printf(&call->arena, "%s/.local/state/daybook", folder)
                  : "/var/lib/daybook";
}

static bool run(Invocation *call, Error *err) {
    char host[SERVER_NAME_LIMIT + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *name = option_value(call, "name");
    ShipRequest request = {.to = {.server = name ? name : host,
                                  .urls = option_value(call, "to"),
                                  .ca_file = option_value(call, "ca-file"),
                                  .settings = &call->settings,
                                  .zone = &call->warehouse.zone},
                           .patterns = call->arguments + 1,
                           .pattern_count = call->argument_count - 1,
                           .once = option_value(call, "once")};
    const bool has_collectors = str_starts_with(str_of(request.to.urls), STR("http"));
    if (!collecting_source(call, !has_collectors, &request.to.source, err)) return false;
    if (!request.to.urls)
        return FAIL_USAGE(err, "For example: --to https://c1:8470,https://c2:8470",
                          "ship needs --to, with its collectors or a Kafka topic");
    const Path server = source_log_name(log_source_owner(request.to.source), request.to.server);
    if (!*request.to.server || !server_name_is_sound(str_of(server.text)))
        return FAIL_USAGE(err, "Give --name " SERVER_NAME_RULE ".",
                          "a server cannot be named \"%s\"", request.to.server);
    const char *folder = state_folder(call);
    if (!memory_check(err)) return false;
    const Path state =
        path_format("%s/ship-%s-%s.json", folder, request.to.source->name, request.to.server);
    request.state_path = state.text;
    request.to.server = server.text;
    uint64_t lines = 0;
    if (!warehouse_open(&call->warehouse, WAREHOUSE_MAY_BE_NEW, err) ||
        !ship(&request, &lines, err))
        return false;
    collecting_report(call, request.to.source, "Shipped", lines);
    return true;
}

const Command ship_command = {
    .name = "ship",
    .arguments = "SOURCE GLOB...",
    .fewest_arguments = 2,
    .most_arguments = SIZE_MAX,
    .summary = "Follow log files, and send their lines to collectors or to Kafka",
    .example = "daybook ship app '/var/log/app/*.log*' --to https://c1:8470,https://c2:8470",
    .options =
        OPTIONS({"to", "URL,...", "collectors, tried in order; or kafka://BROKER/TOPIC", 0},
                {"once", NULL, "stop at the end of the files", 0},
                {"name", "NAME", "this server's name in the counts; default its host name", 0},
                {"state", "DIR", "where positions are saved; default ~/.local/state/daybook", 0},
                {"ca-file", "FILE", "the certificates, in PEM, that vouch for the collectors", 0}),
    .run = run,
};
