#include "collect/protocol.h"

#include <stdlib.h>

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

void rules_format(Hash128 destination, const Zone *zone, const Settings *settings, Buf *text) {
    cJSON *document = cJSON_CreateObject();
    document_set_hash(document, "destination", destination);
    cJSON_AddStringToObject(document, "timezone", zone->name);
    cJSON *rules = cJSON_AddObjectToObject(document, "settings");
    add_rule(rules, settings, "app.format");
    add_rule(rules, settings, "app.field.timestamp");
    EACH_LOG_SOURCE (source) add_rule(rules, settings, source->encoding_setting);
    document_format(document, text);
    cJSON_Delete(document);
}

bool rules_parse(Str text, Rules *rules, Error *err) {
    cJSON *document = cJSON_ParseWithLength(text.ptr, text.len);
    *rules = (Rules){.destination = document_hash(document, "destination")};
    const bool ok =
        (rules->destination.low || FAIL(err, "Give --to the address of `daybook serve`.",
                                        "the server's answer is not a collector's")) &&
        zone_open(document_text(document, "timezone"), &rules->zone, err) &&
        settings_restore(&(Settings){0}, document_get(document, "settings"), &rules->settings, err);
    cJSON_Delete(document);
    return ok;
}
