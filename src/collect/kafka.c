#include "collect/kafka.h"

#include "base/console.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#define SCHEME "kafka://"
#define SETTING_PREFIX "kafka."
#define VARIABLE_PREFIX "DAYBOOK_KAFKA_"
#define URL_HINT "Write it as in kafka://broker1:9092,broker2:9092/topic."
#define WARNING_SECONDS 10
/* Earlier releases repeat their own nonce, which RFC 5802 does not allow. */
#define FIRST_WITH_SOUND_SCRAM 0x02060100
/* One broker that is being restarted may refuse a client that the others know. */
enum { METADATA_MS = 2000, MOST_REFUSALS = 3 };
enum { LEAST_MESSAGE_LIMIT = 1000, USUAL_MESSAGE_LIMIT = 1000000 }; /* librdkafka's */

static void add_topic(Kafka *kafka, Str name) {
    for (size_t i = 0; i < kafka_topic_count(kafka); i++)
        if (str_equal(str_of(kafka_topic(kafka, i)->name), name)) return;
    const char *copy = arena_copy(&kafka->arena, name).ptr;
    if (copy) BUF_PUSH(&kafka->topics, Topic, .name = copy);
}

static bool is_topic_name(Str name) {
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((unsigned char)name.ptr[i]) && !strchr("._-", name.ptr[i])) return false;
    return name.len && name.len < 250;
}

static bool add_url(Kafka *kafka, const LogSource *source, Str url, Error *err) {
    Str brokers = STR(""), topics = url, topic;
    if (str_starts_with(url, STR(SCHEME))) {
        topics = str_between(url.ptr + strlen(SCHEME), url.ptr + url.len);
        str_split(&topics, '/', &brokers);
    }
    if (!topics.len && source->id == SOURCE_MALL) topics = STR("topic_start,topic_event");
    bool ok = brokers.len && topics.len;
    while (ok && str_split(&topics, ',', &topic)) {
        ok = is_topic_name(topic);
        if (ok) add_topic(kafka, topic);
    }
    if (!ok) return FAIL_USAGE(err, URL_HINT, "\"%.*s\" is not a topic's URL", STR_ARG(url));
    if (!kafka->brokers.len) buf_append_str(&kafka->brokers, brokers);
    return str_equal(brokers, buf_str(&kafka->brokers)) ||
           FAIL_USAGE(err, URL_HINT, "every Kafka URL must name the same brokers");
}

bool kafka_add_urls(Kafka *kafka, const LogSource *source, const char *urls, Error *err) {
    if (strchr(urls, '@'))
        return FAIL_USAGE(err, "Use kafka.sasl.username and " VARIABLE_PREFIX "SASL_PASSWORD.",
                          "a Kafka URL cannot hold a user or a password");
    for (const char *next; (next = strstr(urls, "," SCHEME)); urls = next + 1)
        if (!add_url(kafka, source, str_between(urls, next), err)) return false;
    return add_url(kafka, source, str_of(urls), err) && memory_check(err);
}

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, bool may_be_secret,
                Error *err) {
    char reason[512];
    const rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
    return result == RD_KAFKA_CONF_OK ||
           FAIL_USAGE(err, "CONFIGURATION.md, of librdkafka, lists its settings.",
                      SETTING_PREFIX "%s: %s", name,
                      may_be_secret && result == RD_KAFKA_CONF_INVALID ? "its value is not valid"
                                                                       : reason);
}

static bool set_all(rd_kafka_conf_t *conf, const char *const *pairs, Error *err) {
    for (; *pairs; pairs += 2)
        if (!set(conf, pairs[0], pairs[1], false, err)) return false;
    return true;
}

static bool set_users_own(rd_kafka_conf_t *conf, const Settings *settings, Error *err) {
    for (size_t i = 0; i < BUF_COUNT(&settings->given, Setting); i++) {
        const Setting *given = &BUF_ITEMS(&settings->given, Setting)[i];
        if (str_starts_with(str_of(given->key), STR(SETTING_PREFIX)) &&
            !set(conf, given->key + strlen(SETTING_PREFIX), given->value, false, err))
            return false;
    }
    for (char **variable = environ; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (!equals || !str_starts_with(str_of(*variable), STR(VARIABLE_PREFIX))) continue;
        Path name =
            path_format("%.*s", STR_ARG(str_between(*variable + strlen(VARIABLE_PREFIX), equals)));
        for (char *at = name.text; *at; at++)
            *at = *at == '_' ? '.' : (char)tolower((unsigned char)*at);
        if (!set(conf, name.text, equals + 1, true, err)) return false;
    }
    return true;
}

void kafka_warn(Kafka *kafka, const char *problem) {
    if (kafka->is_quiet || clock_seconds() < kafka->next_warning) return;
    kafka->next_warning = clock_seconds() + WARNING_SECONDS;
    console_warn("Kafka: %s; trying again until it works", problem);
}

static bool has_unsound_scram(rd_kafka_t *client) {
    char mechanism[64] = "";
    rd_kafka_conf_get(rd_kafka_conf(client), "sasl.mechanisms", mechanism,
                      &(size_t){sizeof mechanism});
    return str_starts_with(str_of(mechanism), STR("SCRAM")) &&
           rd_kafka_version() < FIRST_WITH_SOUND_SCRAM;
}

static void on_error(rd_kafka_t *client, int code, const char *reason, void *context) {
    Kafka *kafka = context;
    if (code != RD_KAFKA_RESP_ERR__AUTHENTICATION && code != RD_KAFKA_RESP_ERR__SSL) {
        if (!kafka->refusal_count) kafka_warn(kafka, reason);
        return;
    }
    kafka->refusal_count++;
    error_set(&kafka->refusal, ERROR_FAILED,
              "Check kafka.security.protocol, and the kafka.ssl.* settings.", "Kafka: %s", reason);
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION)
        error_hint(&kafka->refusal,
                   "Check the kafka.sasl.* settings and " VARIABLE_PREFIX "SASL_PASSWORD.");
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && has_unsound_scram(client))
        error_hint(&kafka->refusal,
                   "%s If they are right, the cause is librdkafka %s: before 2.6.1 it cannot use "
                   "SCRAM with Kafka 4. Install a newer one, or use PLAIN over sasl_ssl.",
                   kafka->refusal.hint, rd_kafka_version_str());
    if (kafka->has_answered) kafka_warn(kafka, reason);
}

void kafka_note_answer(Kafka *kafka) {
    kafka->has_answered = true;
    kafka->refusal_count = 0;
}

bool kafka_check_access(const Kafka *kafka, Error *err) {
    if (kafka->refusal_count < (kafka->has_answered ? MOST_REFUSALS : 1)) return true;
    *err = kafka->refusal;
    return false;
}

const char *kafka_remedy(rd_kafka_resp_err_t failure) {
    switch (failure) {
    /* What Kafka's protocol calls retriable, and the client's own passing troubles. */
    case RD_KAFKA_RESP_ERR_UNKNOWN:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
    case RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_THROTTLING_QUOTA_EXCEEDED:
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION: return NULL;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
        return "A line is longer than the topic takes. Raise its max.message.bytes, and "
               "kafka.message.max.bytes if you have set that.";
    case RD_KAFKA_RESP_ERR__QUEUE_FULL: return "Leave kafka.queue.buffering.max.* unset.";
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC: return "Create the topic, or check its name.";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        return "Check the topic's name and its ACLs: `ship` needs Write, and `consume` needs Read.";
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
        return "Check this machine's clock, and the topic's message.timestamp.* settings.";
    case RD_KAFKA_RESP_ERR__FATAL: return "Run the same command again.";
    default: return "Check the broker's log, the topic's settings and the kafka.* settings.";
    }
}

size_t kafka_setting(const rd_kafka_conf_t *conf, const char *name) {
    char text[32] = "";
    rd_kafka_conf_get(conf, name, text, &(size_t){sizeof text});
    return strtoul(text, NULL, 10);
}

/* message.max.bytes is for producers, but librdkafka refuses a consumer's if it is above
 * fetch.max.bytes. It also starts no larger a buffer for a batch's text, so a small one is slow. */
static bool fit_messages_to_fetches(rd_kafka_conf_t *conf, Error *err) {
    const size_t bytes = min_size(kafka_setting(conf, "fetch.max.bytes"), USUAL_MESSAGE_LIMIT);
    return set(conf, "message.max.bytes",
               path_format("%zu", max_size(bytes, LEAST_MESSAGE_LIMIT)).text, false, err);
}

bool kafka_connect(Kafka *kafka, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                   const char *const *defaults, const Settings *settings, const char *const *fixed,
                   Error *err) {
    const char *const common[] = {"bootstrap.servers",
                                  buf_text(&kafka->brokers),
                                  "client.id",
                                  "daybook",
                                  "log_level",
                                  "0",
                                  "socket.keepalive.enable",
                                  "true",
                                  "socket.nagle.disable",
                                  "true",
                                  NULL};
    char reason[512];
    rd_kafka_conf_set_opaque(conf, kafka);
    rd_kafka_conf_set_error_cb(conf, on_error);
    bool is_set = set_all(conf, common, err) && set_all(conf, defaults, err) &&
                  set_users_own(conf, settings, err) && set_all(conf, fixed, err);
    if (is_set && type == RD_KAFKA_CONSUMER) is_set = fit_messages_to_fetches(conf, err);
    if (is_set) kafka->client = rd_kafka_new(type, conf, reason, sizeof reason);
    if (is_set && !kafka->client)
        error_set(err, ERROR_FAILED, "Check the kafka.* settings.", "Kafka: %s", reason);
    if (!kafka->client) {
        rd_kafka_conf_destroy(conf);
        return false;
    }
    for (size_t i = 0; i < kafka_topic_count(kafka); i++) {
        Topic *topic = kafka_topic(kafka, i);
        topic->handle = rd_kafka_topic_new(kafka->client, topic->name, NULL);
        if (!topic->handle)
            return FAIL(err, "Check the kafka.* settings.", "Kafka topic %s: %s", topic->name,
                        rd_kafka_err2str(rd_kafka_last_error()));
    }
    return true;
}

rd_kafka_resp_err_t kafka_describe(Kafka *kafka, const Topic *topic,
                                   const rd_kafka_metadata_t **metadata, Path *cluster) {
    const rd_kafka_resp_err_t failure =
        rd_kafka_metadata(kafka->client, 0, topic->handle, metadata, METADATA_MS);
    char *id = failure ? NULL : rd_kafka_clusterid(kafka->client, METADATA_MS);
    *cluster = path_format("%s", id ? id : "");
    rd_kafka_mem_free(kafka->client, id);
    rd_kafka_poll(kafka->client, 0); /* The client's own errors say more than a failure here. */
    if (!failure) kafka_note_answer(kafka);
    return failure;
}

void kafka_disconnect(Kafka *kafka) {
    for (size_t i = 0; i < kafka_topic_count(kafka); i++) {
        Topic *topic = kafka_topic(kafka, i);
        if (topic->handle) rd_kafka_topic_destroy(topic->handle);
        topic->handle = NULL;
    }
    if (kafka->client) rd_kafka_destroy(kafka->client);
    kafka->client = NULL;
}

void kafka_close(Kafka *kafka) {
    kafka_disconnect(kafka);
    buf_free(&kafka->brokers);
    buf_free(&kafka->topics);
    arena_free(&kafka->arena);
}

void kafka_key_start(Buf *key, const LogSource *source, const Packet *packet) {
    const char *kind_of_count = packet->is_partial ? "partial" : "count";
    buf_printf(key, "daybook/%s/%s/%.*s/%s%.*s/", source->name, day_text(packet->day).text,
               STR_ARG(packet->server),
               packet->name.len ? hash_text(packet->file).text : kind_of_count,
               STR_ARG(packet->name));
}

bool kafka_key_parse(Str start, Str *source, Packet *packet) {
    Str mark, day, file;
    if (!str_ends_with(start, STR("/"))) return false;
    start.len--;
    *packet = (Packet){0};
    if (!(str_split(&start, '/', &mark) && str_equal(mark, STR("daybook")) &&
          str_split(&start, '/', source) && str_split(&start, '/', &day) &&
          day_parse(day, &packet->day) && str_split(&start, '/', &packet->server) &&
          server_name_is_sound(packet->server) && str_split(&start, '/', &file)))
        return false;
    packet->is_partial = str_equal(file, STR("partial"));
    if (!start.len) return packet->is_partial || str_equal(file, STR("count"));
    packet->name = (Str){start.ptr - 1, start.len + 1};
    return hash_parse(file, &packet->file) && file_name_is_sound(packet->name);
}
