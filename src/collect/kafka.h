/* kafka.h: what `ship` and `consume` share for Kafka: addresses, settings, and messages' keys.
 *
 * A message is one line, so other consumers can read the topics, and other producers fill them. The
 * key of one from `ship` says where it came from. A count is a key with an empty message:
 *
 *   daybook/app/2022-11-08/web1/FILE-IDENTITY/var/log/app.log/OFFSET
 *   daybook/app/2022-11-08/web1/count/LINES, or partial/LINES
 *
 * A CSV record with line breaks is one message too. */
#ifndef DAYBOOK_KAFKA_H
#define DAYBOOK_KAFKA_H
#include "collect/packet.h"
#include "logs/log_source.h"

#include <librdkafka/rdkafka.h>

/* Stands as the OFFSET of a CSV header that is sent again, for a further day of its file. */
#define KAFKA_REPEATED_HEADER LARGEST_COUNT

typedef struct {
    const char *name;
    rd_kafka_topic_t *handle;
} Topic;

/* `Kafka kafka = {0}` is closed. An open one must not be moved. */
typedef struct {
    Arena arena;
    Buf brokers;
    Buf topics; /* Topic */
    rd_kafka_t *client;
    double next_warning;
    bool is_quiet, has_answered;
    int refusal_count; /* of sign-ins or TLS handshakes, since a broker last answered */
    Error refusal;
} Kafka;

static inline size_t kafka_topic_count(const Kafka *kafka) {
    return BUF_COUNT(&kafka->topics, Topic);
}
static inline Topic *kafka_topic(const Kafka *kafka, size_t index) {
    return &BUF_ITEMS(&kafka->topics, Topic)[index];
}

/* Takes kafka://BROKER,BROKER/TOPIC,TOPIC, or several such, separated by commas. */
MUST_USE bool kafka_add_urls(Kafka *kafka, const LogSource *source, const char *urls, Error *err);
/* Takes `conf`, and adds the user's settings between two lists of names and values that end in
 * NULL. */
MUST_USE bool kafka_connect(Kafka *kafka, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                            const char *const *defaults, const Settings *settings,
                            const char *const *fixed, Error *err);
/* The value of one of librdkafka's settings that is a number. */
size_t kafka_setting(const rd_kafka_conf_t *conf, const char *name);
/* Waits a few seconds at most. Unless it fails, destroy `*metadata`; `*cluster` is then the
 * cluster's id, or "". */
rd_kafka_resp_err_t kafka_describe(Kafka *kafka, const Topic *topic,
                                   const rd_kafka_metadata_t **metadata, Path *cluster);
void kafka_note_answer(Kafka *kafka);
/* Fails if the brokers will not let this client in. Call it after polling. */
MUST_USE bool kafka_check_access(const Kafka *kafka, Error *err);
/* What to do about a failure, or NULL if trying again may help. */
const char *kafka_remedy(rd_kafka_resp_err_t failure);
/* At most one every few seconds. */
void kafka_warn(Kafka *kafka, const char *problem);
/* It may then be connected again. */
void kafka_disconnect(Kafka *kafka);
void kafka_close(Kafka *kafka);

/* Appends a key up to its last number, for a packet's lines if it has a name, or else its count. */
void kafka_key_start(Buf *key, const LogSource *source, const Packet *packet);
/* Whether this is such a key. If so, sets the source's name, and what the key says of the packet.
 */
bool kafka_key_parse(Str start, Str *source, Packet *packet);
#endif
