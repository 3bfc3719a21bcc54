#include "collect/routes.h"

#include "base/number.h"
#include "catalog/source_list.h"
#include "collect/event_api.h"
#include "collect/metrics.h"
#include "collect/packet.h"
#include "collect/pages.h"
#include "collect/protocol.h"
#include "store/reported.h"

#include <inttypes.h>

#define LOG_TYPES "applog or malllog, or a declared source's name and log"

static bool answer_health(HttpCall *http, Error *err) {
    (void)err;
    buf_append_str(&http->reply, STR("ok\n"));
    return true;
}

static bool answer_rules(HttpCall *http, Error *err) {
    Warehouse *warehouse = http->collector->warehouse;
    Hash128 identity;
    if (!warehouse_refresh(warehouse, err) || !collected_store_identity(warehouse, &identity, err))
        return false;
    rules_format(identity, &warehouse->zone, warehouse->settings, &http->reply);
    http->type = "application/json";
    return true;
}

static bool is_raw_table(Str name) {
    EACH_LOG_SOURCE (source)
        if (str_equal(name, str_of(source->raw->name))) return true;
    return false;
}

/* Whatever is acknowledged must be sure to roll, so all of it is decoded here. */
static bool check_batch(HttpCall *http, Str batch, uint64_t *text_bytes) {
    Collector *collector = http->collector;
    Error fault = {0};
    for (size_t count = 0; batch.len || !count; count++) {
        Packet packet;
        if (!packet_take(&batch, &packet, &fault))
            return !http_refuse(http, 400, "%s", fault.message);
        if (!is_raw_table(packet.table) || !packet.spans.len || !packet.server.len)
            return !http_refuse(http, 400, "a packet needs a raw table, a server and spans");
        *text_bytes += packet.text_bytes;
        if (*text_bytes > BATCH_LIMIT || count == MOST_PACKETS)
            return !http_refuse(http, 413, "a batch may hold 64 MiB of lines, in %d packets",
                                MOST_PACKETS);
        if (!packet_lines(&packet, &collector->lines, &fault))
            return !http_refuse(http, 400, "%s", fault.message);
        packet_sums_note(&collector->pending_sums, &packet, buf_str(&collector->lines));
    }
    return true;
}

static bool answer_lines(HttpCall *http, Error *err) {
    Collector *collector = http->collector;
    uint64_t text_bytes = 0;
    const bool ok = file_read_range(&http->spool, 0, http->body_bytes, &collector->batch, err);
    if (!ok || !check_batch(http, buf_str(&collector->batch), &text_bytes)) return ok;
    buf_append_str(&http->reply, STR(ACKNOWLEDGED));
    return collector_accept(collector, text_bytes, err);
}

/* For a declared source it gives `app`, whose table has its logs, and its name as the `owner`. */
static const LogSource *source_of_type(const HttpCall *http, Str type, Path *owner) {
    const Str ending = STR(LOG_TYPE_ENDING);
    if (!str_ends_with(type, ending)) return NULL;
    *owner = path_format("%.*s", (int)(type.len - ending.len), type.ptr);
    const LogSource *source = log_source_named(str_of(owner->text));
    if (source) *owner = path_format(MAIN_SOURCE);
    return source || !source_is_declared(http->collector->warehouse->settings, owner->text)
               ? source
               : &app_source;
}

/* A shell script may well put the output of `wc -l` in quotes. */
static bool read_line_count(const cJSON *item, uint64_t *count) {
    double number = cJSON_GetNumberValue(item);
    if (cJSON_IsString(item) && !parse_double(str_trim(str_of(item->valuestring)), &number))
        return false;
    if (!(number >= 0 && number <= (double)LARGEST_COUNT)) return false;
    *count = (uint64_t)number;
    return (double)*count == number;
}

/* NULL if the report is sound. */
static const char *read_report(const HttpCall *http, const cJSON *report, Path *server,
                               Packet *packet) {
    Path owner;
    const LogSource *source =
        source_of_type(http, str_of(document_text(report, "logType")), &owner);
    const char *name = document_text(report, "logServerName");
    *server = source && *name ? source_log_name(owner.text, name) : path_format("%s", name);
    *packet = (Packet){.server = str_of(server->text),
                       .time = time_now(),
                       .is_partial = cJSON_IsTrue(document_get(report, "partial"))};
    if (!cJSON_IsObject(report))
        return "the body must be a JSON object with logServerName, logType, logDate and lineCnt";
    if (!server_name_is_sound(packet->server)) return "logServerName must be " SERVER_NAME_RULE;
    if (!source) return "logType must be " LOG_TYPES;
    packet->table = str_of(source->raw->name);
    if (!day_parse(str_of(document_text(report, "logDate")), &packet->day))
        return "logDate must be a day, as in 2022-11-08";
    return read_line_count(document_get(report, "lineCnt"), &packet->count)
               ? NULL
               : "lineCnt must be a whole number, from 0";
}

static bool store_report(HttpCall *http, const Packet *packet, bool at_once, Error *err) {
    Collector *collector = http->collector;
    collector->batch.len = 0;
    packet_append(&collector->batch, packet, STR(""));
    if (!memory_check(err) || !collector_accept(collector, 0, err)) return false;
    if (at_once) collector_try_roll(collector, true);
    buf_append_str(&http->reply, STR(ACKNOWLEDGED));
    return true;
}

static bool answer_commit(HttpCall *http, Error *err) {
    const char *text = buf_text(&http->body);
    /* cJSON would end a string at a NUL, and a server would get another's name. */
    cJSON *report = strlen(text) == http->body.len && !strstr(text, "\\u0000")
                        ? cJSON_ParseWithOpts(text, NULL, true)
                        : NULL;
    Packet packet;
    Path server;
    const char *fault = read_report(http, report, &server, &packet);
    const bool ok =
        fault ? http_refuse(http, 400, "%s", fault)
              : store_report(http, &packet, !cJSON_IsFalse(document_get(report, "publish")), err);
    cJSON_Delete(report);
    return ok;
}

static bool answer_sum(HttpCall *http, Error *err) {
    Warehouse *warehouse = http->collector->warehouse;
    Path owner;
    const LogSource *source = source_of_type(http, str_of(http->rest), &owner);
    Day day;
    if (!source) return http_refuse(http, 404, "the type of log must be " LOG_TYPES);
    if (!http_day(http, "date", &day)) return true;
    if (day == DAY_NONE) return http_refuse(http, 400, "add the day, as in ?date=2022-11-08");
    Reports reports = {0};
    const bool ok = warehouse_refresh(warehouse, err) &&
                    reports_read(warehouse, source->raw->name, day, &reports, err);
    uint64_t sum = 0, servers = 0;
    for (uint32_t i = 0; i < reports_count(&reports); i++) {
        if (strcmp(source_of_log(dict_get(&reports.servers, i)).text, owner.text) != 0) continue;
        sum += report_at(&reports, i)->lines;
        servers++;
    }
    buf_printf(&http->reply, "%" PRIu64, sum);
    if (!servers) http_refuse(http, 404, "no server has reported for %s", day_text(day).text);
    reports_free(&reports);
    return ok;
}

static bool answer_progress(HttpCall *http, Error *err) {
    Collector *collector = http->collector;
    Path owner;
    const LogSource *source = source_of_type(http, str_of(http->rest), &owner);
    Hash128 file;
    uint64_t offset = 0;
    if (!source) return http_refuse(http, 404, "the type of log must be " LOG_TYPES);
    if (!hash_parse(str_of(http_parameter(http, "file")), &file))
        return http_refuse(http, 400, "file must be a shipped file's identity");
    if (!collector_roll(collector, true, err)) return false;
    if (!warehouse_refresh(collector->warehouse, err)) return false;
    if (!collected_progress(collector->warehouse, source->raw->name, file, &offset, err))
        return false;
    buf_printf(&http->reply, "%" PRIu64, offset);
    return true;
}

static const Route routes[] = {
    {"GET", "/", .answer = answer_status_page},
    {"GET", "/report", .answer = answer_report},
    {"GET", "/healthz", answer_health, .is_public = true},
    {"GET", "/metrics", .answer = answer_metrics},
    {"GET", "/api/get/", .answer = answer_sum},
    {"GET", PATH_OF_RULES, .answer = answer_rules},
    {"GET", PATH_OF_PROGRESS, .answer = answer_progress},
    {"POST", PATH_OF_COUNTS, answer_commit, .body_limit = 8 * KIB},
    {"POST", PATH_OF_LINES, answer_lines, BATCH_LIMIT, .spools = true},
    {"POST", PATH_OF_EVENTS, answer_events, SEGMENT_SENT_LIMIT, .is_public = true,
     .admit = admit_events},
};

const Route *route_for(const char *path) {
    for (const Route *route = routes; route < routes + COUNT_OF(routes); route++) {
        const Str own = str_of(route->path);
        const bool has_rest = own.len > 1 && str_ends_with(own, STR("/"));
        if (has_rest ? str_starts_with(str_of(path), own) : str_equal(str_of(path), own))
            return route;
    }
    return NULL;
}
