#include "geo/amap_client.h"

#include "base/date.h"
#include "base/number.h"
#include "base/utf8.h"
#include "geo/datum.h"

#include <curl/curl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEY_VARIABLE "DAYBOOK_AMAP_KEY"
#define FIRST_PAUSE_SECONDS 0.25 /* when told to slow down; it then doubles */
enum { MOST_TRIES = 4, MOST_FAILURES_IN_A_ROW = 5, TIMEOUT_SECONDS = 10 };

typedef enum {
    REPLY_PLACE,
    REPLY_NOT_HERE, /* The service works, but not for this position. */
    REPLY_BROKEN,
    REPLY_BUSY,
    REPLY_REFUSED,
} ReplyKind;

static struct {
    uint64_t requests;
    double not_before; /* by clock_seconds */
    char stopped[sizeof((AmapClient){0}).problem];
} process;

PRINTF_LIKE(3)
static ReplyKind explain(AmapClient *client, ReplyKind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(client->problem, sizeof client->problem, format, args);
    va_end(args);
    return kind;
}

static size_t keep_body(char *bytes, size_t size, size_t count, void *context) {
    Buf *body = context;
    buf_append(body, bytes, size * count);
    return body->len > MIB ? 0 : size * count;
}

void amap_client_open(AmapClient *client, const Settings *settings) {
    *client = (AmapClient){.settings = settings, .curl = curl_easy_init()};
    if (!client->curl) return;
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, &client->body);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(client->curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(client->curl, CURLOPT_USERAGENT, "daybook/" DAYBOOK_VERSION);
}

static ReplyKind read_refusal(AmapClient *client) {
    int64_t number = 0;
    bool has_code = parse_integer(str_of(document_text(client->reply, "infocode")), &number);
    int code = has_code && number > 0 && number < 100000 ? (int)number : 0;
    switch (code) {
    case 0: return explain(client, REPLY_BROKEN, "the reply is not AMap's; check geo.amap_url");
    case 10003:
    case 10010:
    case 10044:
    case 40000: return explain(client, REPLY_REFUSED, "the key's quota is used up (code %d)", code);
    case 10001:
    case 10009:
        return explain(client, REPLY_REFUSED,
                       "AMap refuses the key (code %d); " KEY_VARIABLE " must be a web service key",
                       code);
    case 10004:
    case 10014:
    case 10015:
    case 10016:
    case 10019:
    case 10020:
    case 10021:
        return explain(client, REPLY_BUSY, "AMap is busy (code %d); lower geo.amap_qps", code);
    case 20011: return explain(client, REPLY_NOT_HERE, "the key is for China only (code %d)", code);
    default: return explain(client, REPLY_BROKEN, "AMap gives the error code %d", code);
    }
}

/* A field with no value is `[]`, which reads as "". */
static Str name_in(const cJSON *address, const char *field) {
    Str name = str_of(document_text(address, field));
    return utf8_valid_length(name) == name.len ? name : STR_NULL;
}

static ReplyKind read_reply(AmapClient *client, Place *place) {
    cJSON_Delete(client->reply);
    client->reply = cJSON_Parse(buf_text(&client->body));
    const cJSON *address =
        document_get(document_get(client->reply, "regeocode"), "addressComponent");
    if (strcmp(document_text(client->reply, "status"), "1") != 0) return read_refusal(client);
    if (!address) return explain(client, REPLY_BROKEN, "the reply has no address");
    *place = (Place){name_in(address, "province"), name_in(address, "city"),
                     name_in(address, "district")};
    return REPLY_PLACE;
}

static ReplyKind request(AmapClient *client, Position at, Place *place) {
    const char *base = settings_text(client->settings, "geo.amap_url");
    char *key = curl_easy_escape(client->curl, getenv(KEY_VARIABLE), 0);
    client->url.len = client->body.len = 0;
    buf_printf(&client->url, "%s%ckey=%s&location=%.6f,%.6f", base, strchr(base, '?') ? '&' : '?',
               key ? key : "", at.longitude, at.latitude);
    curl_free(key);
    curl_easy_setopt(client->curl, CURLOPT_URL, buf_text(&client->url));
    CURLcode result = curl_easy_perform(client->curl);
    if (result != CURLE_OK)
        return explain(client, REPLY_BROKEN, "the request failed (%s)", curl_easy_strerror(result));
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status == 200) return read_reply(client, place);
    return explain(client, status == 429 || status == 503 ? REPLY_BUSY : REPLY_BROKEN,
                   "the server gives HTTP status %ld", status);
}

static void wait_for_turn(double per_second) {
    for (double left; (left = process.not_before - clock_seconds()) > 0;)
        nanosleep(&(struct timespec){(time_t)fmin(left, 60), (long)(fmod(left, 1) * 1e9)}, NULL);
    process.not_before = clock_seconds() + 1 / per_second;
    process.requests++;
}

/* NULL if a request may be made. */
static const char *reason_not_to_ask(const AmapClient *client) {
    if (*process.stopped) return process.stopped;
    if ((double)process.requests >= settings_number(client->settings, "geo.amap_budget"))
        return "geo.amap_budget is used up";
    if (settings_number(client->settings, "geo.amap_qps") == 0) return "geo.amap_qps is 0";
    if (str_is_blank(str_of(getenv(KEY_VARIABLE)))) return KEY_VARIABLE " is not set";
    return client->curl ? NULL : "libcurl could not start";
}

AmapOutcome amap_client_ask(AmapClient *client, Position at, Place *place) {
    ReplyKind kind = REPLY_BUSY;
    for (int tries = 0; kind == REPLY_BUSY && tries < MOST_TRIES; tries++) {
        const char *reason = reason_not_to_ask(client);
        if (reason) return explain(client, REPLY_REFUSED, "%s", reason), AMAP_STOPPED;
        if (tries)
            process.not_before =
                fmax(process.not_before, clock_seconds() + ldexp(FIRST_PAUSE_SECONDS, tries - 1));
        wait_for_turn(settings_number(client->settings, "geo.amap_qps"));
        kind = request(client, wgs84_to_gcj02(at), place);
    }
    bool works = kind == REPLY_PLACE || kind == REPLY_NOT_HERE;
    client->failures_in_a_row = works ? 0 : client->failures_in_a_row + 1;
    if (kind == REPLY_PLACE) return AMAP_ANSWERED;
    if (kind != REPLY_REFUSED && client->failures_in_a_row < MOST_FAILURES_IN_A_ROW)
        return AMAP_FAILED;
    memcpy(process.stopped, client->problem, sizeof process.stopped);
    return AMAP_STOPPED;
}

void amap_client_close(AmapClient *client) {
    curl_easy_cleanup(client->curl);
    cJSON_Delete(client->reply);
    buf_free(&client->url);
    buf_free(&client->body);
}
