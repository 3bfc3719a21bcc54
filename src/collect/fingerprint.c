#include "collect/fingerprint.h"

enum { PATIENCE_MS = 5000, AT_ONCE = 4 };

Fingerprint fingerprint_of(const rd_kafka_message_t *message) {
    const int64_t time = rd_kafka_message_timestamp(message, NULL);
    const Hash128 hash = hash_then(hash128((Str){message->payload, message->len}),
                                   (Str){message->key, message->key_len});
    return (Fingerprint){(uint64_t)message->offset + 1, HASH_THEN_VALUE(hash, time)};
}

Fingerprint fingerprint_read(const cJSON *fingerprints, const char *key) {
    const cJSON *stored = document_get(fingerprints, key);
    Fingerprint fingerprint = {.next = document_count(stored, "next")};
    const bool is_whole = hash_parse(str_of(document_text(stored, "hash")), &fingerprint.hash);
    return is_whole ? fingerprint : (Fingerprint){0};
}

void fingerprint_write(cJSON *fingerprints, const char *key, Fingerprint fingerprint) {
    cJSON_DeleteItemFromObjectCaseSensitive(fingerprints, key);
    if (!fingerprint.next) return;
    cJSON *stored = cJSON_AddObjectToObject(fingerprints, key);
    document_set_count(stored, "next", fingerprint.next);
    document_set_hash(stored, "hash", fingerprint.hash);
}

/* `first` is what a fetch from the fingerprint's offset gave first. */
static FingerprintState judge(Kafka *kafka, const FingerprintCheck *check,
                              const rd_kafka_message_t *first) {
    const int64_t offset = (int64_t)check->fingerprint.next - 1;
    if (first->err == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION) return FINGERPRINT_LOST;
    if (first->err && first->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) return FINGERPRINT_NO_ANSWER;
    if (!first->err && first->offset == offset)
        return hash_equal(fingerprint_of(first).hash, check->fingerprint.hash) ? FINGERPRINT_MATCHES
                                                                               : FINGERPRINT_LOST;
    int64_t start, end;
    if (rd_kafka_query_watermark_offsets(kafka->client, kafka_topic(kafka, check->topic)->name,
                                         check->partition, &start, &end, PATIENCE_MS))
        return FINGERPRINT_NO_ANSWER;
    return start > offset ? FINGERPRINT_MATCHES : FINGERPRINT_LOST;
}

static bool knows_topics(Kafka *kafka) {
    for (size_t i = 0; i < kafka_topic_count(kafka); i++) {
        const rd_kafka_metadata_t *metadata;
        if (kafka_describe(kafka, kafka_topic(kafka, i), &metadata, &(Path){0})) return false;
        const bool exists = metadata->topic_cnt && !metadata->topics->err;
        rd_kafka_metadata_destroy(metadata);
        if (!exists) return false;
    }
    return true;
}

/* A few partitions at a time, as each fetches far more than its one message. The rest goes with the
 * queue: a partition's own queue would keep it for as long as the client lives. */
static bool check_some(Kafka *kafka, FingerprintCheck *checks, size_t count) {
    rd_kafka_queue_t *queues[AT_ONCE];
    bool has_answers = true;
    for (size_t i = 0; i < count; i++) {
        queues[i] = rd_kafka_queue_new(kafka->client);
        rd_kafka_consume_start_queue(kafka_topic(kafka, checks[i].topic)->handle,
                                     checks[i].partition, (int64_t)checks[i].fingerprint.next - 1,
                                     queues[i]);
    }
    for (size_t i = 0; i < count; i++) {
        FingerprintCheck *check = &checks[i];
        rd_kafka_message_t *first =
            has_answers ? rd_kafka_consume_queue(queues[i], PATIENCE_MS) : NULL;
        rd_kafka_consume_stop(kafka_topic(kafka, check->topic)->handle, check->partition);
        if (first) {
            check->state = judge(kafka, check, first);
            rd_kafka_message_destroy(first);
        }
        rd_kafka_queue_destroy(queues[i]);
        has_answers = check->state != FINGERPRINT_NO_ANSWER;
    }
    return has_answers;
}

void fingerprints_check(Kafka *kafka, FingerprintCheck *checks, size_t count) {
    bool has_answers = knows_topics(kafka);
    for (size_t at = 0; has_answers && at < count; at += AT_ONCE)
        has_answers = check_some(kafka, checks + at, min_size(count - at, AT_ONCE));
}
