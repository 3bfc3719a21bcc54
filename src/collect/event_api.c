#include "collect/event_api.h"

#include "app/app_source.h"
#include "base/console.h"
#include "base/preset.h"
#include "collect/protocol.h"
#include "collect/proxies.h"
#include "formats/first_load.h"

#include <fnmatch.h>

#define PRESET "segment"
#define OWN_SOURCE "segment"
#define ORIGINS_SETTING "collect.origins"
#define SETTINGS_START "projects/"
#define SETTINGS_END "/settings"

/* The libraries for browsers and phones use only the first letter. */
static const char *const calls[] = {"track", "page",  "screen", "identify",
                                    "group", "alias", "batch"};

static bool has_preset(const Settings *settings, const char *source) {
    const Setting *given = settings_given(settings, source_key(source, PRESET_SETTING).text);
    return given && strcmp(given->value, PRESET) == 0;
}

/* Whether the source has no logs, and no setting that says how some will look. */
static bool is_free(const Warehouse *warehouse, const LogSource *source) {
    const Buf *given = &warehouse->settings->given;
    const Path start = source_key(source->name, "app.");
    for (size_t i = 0; i < BUF_COUNT(given, Setting); i++) {
        const Str key = str_of(BUF_ITEMS(given, Setting)[i].key);
        if (!str_starts_with(key, str_of(start.text))) continue;
        const char *name = key.ptr + strlen(start.text);
        if (!str_starts_with(str_of(name), STR("extra.")) && strcmp(name, "sites") != 0)
            return false;
    }
    return source_is_new(warehouse, source);
}

static bool save_preset(Warehouse *warehouse, const LogSource *source, Error *err) {
    Settings found = {0};
    const char *path = warehouse->settings_path;
    const Path key = source_key(source->name, PRESET_SETTING);
    bool ok = settings_set(&found, PRESET_SETTING, PRESET, path, err);
    ok = ok && source_save_settings(warehouse, source, &found, err);
    ok = ok && settings_set(warehouse->own_settings, key.text, PRESET, path, err);
    ok = ok && preset_apply(warehouse->own_settings, err);
    if (ok) console_note("Saved %s = " PRESET " in %s", key.text, path);
    settings_free(&found);
    return ok;
}

/* Posted events are those of `app` unless that has other logs, or shippers may bring it some. */
static bool choose_source(EventApi *api, Warehouse *warehouse, Error *err) {
    const Settings *settings = warehouse->settings;
    LogSource source = app_source;
    if (source_is_declared(settings, OWN_SOURCE) ||
        (!has_preset(settings, MAIN_SOURCE) &&
         (api->listener->token || !is_free(warehouse, &source))))
        source.name = OWN_SOURCE;
    api->posted.source = source.name;
    if (has_preset(settings, source.name)) return true;
    if (is_free(warehouse, &source)) return save_preset(warehouse, &source, err);
    return FAIL_USAGE(err, "If it reads Segment's format, give it `preset = " PRESET "`.",
                      "posted events go to [source." OWN_SOURCE
                      "], which is set up for other logs");
}

static bool check_origins(const char *origins, Error *err) {
    for (Str rest = str_of(origins), origin; rest.len && str_split(&rest, ',', &origin);) {
        const Path text = path_format("%.*s", STR_ARG(str_trim(origin)));
        const char *site = strstr(text.text, "://"), *slash = site ? strchr(site + 3, '/') : NULL;
        if (site ? slash && slash[1] : strcmp(text.text, "*") != 0)
            return FAIL_USAGE(err, "Give a scheme and a host, as in https://shop.example.com.",
                              ORIGINS_SETTING " cannot have \"%s\"", text.text);
    }
    return true;
}

bool event_api_open(EventApi *api, const Listener *listener, Warehouse *warehouse, Error *err) {
    *api = (EventApi){.listener = listener};
    if (!listener->write_keys) return true;
    if (!check_origins(settings_text(warehouse->settings, ORIGINS_SETTING), err)) return false;
    if (!proxies_check(settings_text(warehouse->settings, PROXIES_SETTING), err)) return false;
    if (!segment_body_open(&api->body, err)) return false;
    return choose_source(api, warehouse, err);
}

void event_api_close(EventApi *api) {
    segment_body_close(&api->body);
    posted_free(&api->posted);
}

static const char *setting(const HttpCall *http, const char *key) {
    return settings_text(http->collector->warehouse->settings, key);
}

/* NULL if the path is not that of a call. */
static const char *call_named(const char *name) {
    if (strcmp(name, "import") == 0) name = "batch";
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(name, calls[i]) == 0 || (name[0] == calls[i][0] && !name[1])) return calls[i];
    return NULL;
}

/* The KEY of projects/KEY/settings, or NULL for any other path. */
static Str key_in_path(Str path) {
    const Str start = STR(SETTINGS_START), end = STR(SETTINGS_END);
    return path.len > start.len + end.len && str_starts_with(path, start) &&
                   str_ends_with(path, end)
               ? (Str){path.ptr + start.len, path.len - start.len - end.len}
               : STR_NULL;
}

static bool allows_origin(const HttpCall *http, const char *origin) {
    for (Str rest = str_of(setting(http, ORIGINS_SETTING)), allowed;
         str_split(&rest, ',', &allowed);) {
        allowed = str_trim(allowed);
        allowed.len -= str_ends_with(allowed, STR("/"));
        if (fnmatch(path_format("%.*s", STR_ARG(allowed)).text, origin, FNM_CASEFOLD) == 0)
            return true;
    }
    return origin_is_own(origin, http_header(http, "Host"));
}

static bool is_preflight(const HttpCall *http) { return strcmp(http->method, "OPTIONS") == 0; }

void admit_events(HttpCall *http) {
    const char *origin = http_header(http, "Origin");
    const char *call = call_named(http->rest);
    if (!http->api->listener->write_keys) {
        http_refuse(http, 404, "no events are taken until " WRITE_KEY_VARIABLE " is set");
        return;
    }
    if (origin && !allows_origin(http, origin)) {
        http_refuse(http, 403, "the request's Origin is not in " ORIGINS_SETTING);
        return;
    }
    http->allowed_origin = origin;
    http->allowed_method = call ? "POST" : "GET";
    if (!call && !key_in_path(str_of(http->rest)).ptr)
        http_refuse(http, 404, "there is no such path");
    else if (!is_preflight(http) && strcmp(http->method, http->allowed_method) != 0)
        http_refuse(http, 405, "this path takes %s", http->allowed_method);
}

static bool check_key(HttpCall *http, Str key) {
    return listener_takes_write_key(http->api->listener, key) ||
           !http_refuse(http, 401, "send the write key, as writeKey or as the user's name");
}

/* The libraries for browsers and phones ask for these first, and then post to `apiHost`. */
static void answer_settings(HttpCall *http) {
    const Str key = key_in_path(str_of(http->rest));
    if (!check_key(http, key)) return;
    const char *host = http_header(http, "X-Forwarded-Host");
    const char *protocol = http_header(http, "X-Forwarded-Proto");
    if (!host) host = http_header(http, "Host");
    if (!protocol) protocol = listener_has_tls(http->api->listener) ? "https" : "http";
    cJSON *settings = cJSON_CreateObject();
    cJSON *own =
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(settings, "integrations"), "Segment.io");
    document_set_text(own, "apiKey", key);
    document_set_text(own, "apiHost", str_of(path_format("%s/v1", host ? host : "").text));
    document_set_text(own, "protocol", str_of(protocol));
    /* Otherwise the library reports on itself to Segment. */
    document_set_count(cJSON_AddObjectToObject(settings, "metrics"), "sampleRate", 0);
    document_format(settings, &http->reply);
    cJSON_Delete(settings);
}

static bool check_status(HttpCall *http, BodyStatus status) {
    return status == BODY_SOUND ||
           !http_refuse(http, status == BODY_TOO_LARGE ? 413 : 400, "%s", http->api->body.problem);
}

static bool answer_call(HttpCall *http, const char *call, Error *err) {
    EventApi *api = http->api;
    SegmentBody *body = &api->body;
    const Path user = http_user(http);
    if (*user.text && !check_key(http, str_of(user.text))) return true;
    if (!check_status(http, segment_body_read(body, buf_str(&http->body), http->is_gzip)))
        return true;
    if (!*user.text && !check_key(http, body->write_key)) return true;
    const UniqueName id = unique_name();
    const Path address = proxies_find_client(setting(http, PROXIES_SETTING), http_peer(http).text,
                                             http_header(http, "X-Forwarded-For"));
    const Receipt receipt = {strcmp(call, "batch") == 0 ? NULL : call, time_now(), address.text,
                             http->allowed_origin ? http_header(http, "User-Agent") : NULL,
                             id.text};
    const BodyStatus status = segment_body_split(body, &receipt);
    if (!memory_check(err)) return false;
    if (!check_status(http, status)) return true;
    if (!posted_add(&api->posted, body, &http->collector->warehouse->zone))
        return http_refuse(http, 413, "a batch may have events of %d days", MOST_PACKETS);
    http->awaits_sync = true;
    buf_append_str(&http->reply, STR("{\"success\":true}\n"));
    return true;
}

bool answer_events(HttpCall *http, Error *err) {
    if (is_preflight(http)) return true;
    const char *call = call_named(http->rest);
    http->type = "application/json";
    if (call) return answer_call(http, call, err);
    answer_settings(http);
    return true;
}
