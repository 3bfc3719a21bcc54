#include "collect/protocol.h"

#include "base/stop.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

bool token_read(const char **token, Error *err) {
    *token = getenv(TOKEN_VARIABLE);
    if (*token && !**token) *token = NULL;
    for (const char *at = *token; at && *at; at++)
        if (*at <= ' ' || *at > '~')
            return FAIL_USAGE(err, "`openssl rand -hex 32` makes a good one.",
                              TOKEN_VARIABLE " may hold only ASCII letters, digits and marks");
    return true;
}

static void add_rule(cJSON *rules, const Settings *settings, const char *key) {
    const char *value = settings_text(settings, key);
    if (value) cJSON_AddStringToObject(rules, key, value);
}

cJSON *rules_to_document(const Warehouse *warehouse) {
    cJSON *rules = cJSON_CreateObject();
    cJSON_AddStringToObject(rules, "warehouse.timezone", warehouse->zone.name);
    add_rule(rules, warehouse->settings, "app.format");
    add_rule(rules, warehouse->settings, "app.field.timestamp");
    EACH_LOG_SOURCE (source) add_rule(rules, warehouse->settings, source->encoding_setting);
    return rules;
}

bool rules_from_text(Str text, Settings *settings, Zone *zone, Error *err) {
    cJSON *rules = cJSON_ParseWithLength(text.ptr, text.len);
    const char *zone_name = document_text(rules, "warehouse.timezone");
    const bool ok = (*zone_name || FAIL(err, "Give --to the address of `daybook serve`.",
                                        "the server's answer is not a collector's")) &&
                    zone_open(zone_name, zone, err) &&
                    settings_restore(&(Settings){0}, rules, settings, err);
    cJSON_Delete(rules);
    return ok;
}

void pause_for(double seconds) {
    if (seconds > 0) poll(NULL, 0, (int)ceil(fmin(seconds, 3600) * 1000));
}

void service_start(void) {
    stop_only_when_ready();
    signal(SIGPIPE, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}
