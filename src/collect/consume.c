#include "collect/consume.h"

#include "base/console.h"
#include "base/stop.h"
#include "collect/compactor.h"
#include "collect/fingerprint.h"
#include "collect/inbox.h"
#include "collect/messages.h"
#include "collect/service.h"
#include "store/partition.h"

#include <inttypes.h>
#include <math.h>

#define DISCOVER_SECONDS 60
#define RETRY_SECONDS 1
#define BURST_BYTES MIB
enum { WAIT_MS = 100, MESSAGES_AT_ONCE = 1024 };
enum { MESSAGE_OVERHEAD = 256 }; /* about what librdkafka holds for one, beside its text */
#define BY_OWN_OFFSETS                                                                             \
    "enable.partition.eof", "true", "auto.offset.reset", "earliest", "auto.commit.enable", "false"

/* One partition of a topic. */
typedef struct {
    rd_kafka_topic_t *topic;
    int32_t number;
    const char *key;       /* among the offsets */
    uint64_t stored, next; /* the offset after what is in ODS, and after what is held */
    bool is_at_end;
    size_t topic_index;
    Fingerprint fingerprint,
        latest; /* `latest` takes the other's place once that is found to hold */
} PartitionReader;

typedef struct {
    Warehouse *warehouse;
    const ConsumeRequest *request;
    Kafka kafka;
    rd_kafka_queue_t *queue;
    Buf readers;
    Messages messages;
    Compactor *compactor;
    bool knows_all_topics, is_overtaken, is_rezoned, is_rewound;
    double next_discovery, pending_since;
    uint64_t taken_bytes; /* since the queue was last empty */
    uint64_t lines;
} Consumer;

#define EACH_READER(reader, consumer)                                                              \
    for (size_t reader##_at = 0;                                                                   \
         reader##_at < BUF_COUNT(&(consumer)->readers, PartitionReader) &&                         \
         ((reader) = &BUF_ITEMS(&(consumer)->readers, PartitionReader)[reader##_at]);              \
         reader##_at++)

static Path offsets_table(const Consumer *consumer) {
    const LogSource *source = consumer->request->source;
    if (source_is_main(log_source_owner(source)))
        return path_format("%s_offsets", source->raw->name);
    return path_format("%s_%s_offsets", source->raw->name, source->name);
}

/* A new manifest, with a copy of the latest offsets and fingerprints. */
static bool read_positions(Consumer *consumer, cJSON **positions, Error *err) {
    static const char *const parts[] = {"offsets", "landmarks"};
    if (!warehouse_refresh(consumer->warehouse, err)) return false;
    const Entry entry = warehouse_find(consumer->warehouse, offsets_table(consumer).text, DAY_NONE);
    Partition partition;
    const bool ok = partition_open(&partition, consumer->warehouse, &entry, err);
    *positions = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const cJSON *stored = document_get(partition.manifest, parts[i]);
        document_put(*positions, parts[i],
                     stored ? cJSON_Duplicate(stored, true) : cJSON_CreateObject());
    }
    cJSON_AddArrayToObject(*positions, "files");
    partition_close(&partition);
    return ok && memory_check(err);
}

/* `defaults` and `fixed` are as for kafka_connect. */
static bool connect_to_topics(const Consumer *consumer, Kafka *kafka, const char *const *defaults,
                              const char *const *fixed, Error *err) {
    const ConsumeRequest *request = consumer->request;
    for (size_t i = 0; i < request->url_count; i++)
        if (!kafka_add_urls(kafka, request->source, request->urls[i], err)) return false;
    return kafka_connect(kafka, RD_KAFKA_CONSUMER, rd_kafka_conf_new(), defaults,
                         consumer->warehouse->settings, fixed, err);
}

/* All partitions share one queue, and nothing is fetched while that is at either of its limits. */
static bool connect_to_read(Consumer *consumer, Error *err) {
    static const char *const defaults[] = {"queued.min.messages",
                                           "20000",
                                           "queued.max.messages.kbytes",
                                           "4000",
                                           "fetch.max.bytes",
                                           "1000000",
                                           "fetch.wait.max.ms",
                                           "100",
                                           NULL};
    static const char *const fixed[] = {BY_OWN_OFFSETS, NULL};
    return connect_to_topics(consumer, &consumer->kafka, defaults, fixed, err);
}

/* Each partition has its own queue, and only its first message is wanted. A broker sends the batch
 * with that message even if it is over the limit. librdkafka's own markers count as queued
 * messages, so room for only one would stall it. */
static bool connect_to_check(const Consumer *consumer, Kafka *kafka, Error *err) {
    static const char *const defaults[] = {NULL};
    static const char *const fixed[] = {
        BY_OWN_OFFSETS, "queued.min.messages", "10", "fetch.max.bytes",
        "100000",       "fetch.wait.max.ms",   "1",  NULL};
    return connect_to_topics(consumer, kafka, defaults, fixed, err);
}

static PartitionReader *find_reader(const Consumer *consumer, const rd_kafka_topic_t *topic,
                                    int32_t number) {
    PartitionReader *reader;
    EACH_READER (reader, consumer)
        if (reader->topic == topic && reader->number == number) return reader;
    return NULL;
}

static bool start_reader(Consumer *consumer, const Topic *topic, int32_t number,
                         const char *cluster, const cJSON *positions, Error *err) {
    if (find_reader(consumer, topic->handle, number)) return true;
    const char *key =
        arena_printf(&consumer->kafka.arena, "%s/%s/%" PRId32, cluster, topic->name, number);
    if (!key || !buf_reserve(&consumer->readers, sizeof(PartitionReader))) return FAIL_MEMORY(err);
    const uint64_t offset = document_count(document_get(positions, "offsets"), key);
    if (rd_kafka_consume_start_queue(topic->handle, number,
                                     offset ? (int64_t)offset : RD_KAFKA_OFFSET_BEGINNING,
                                     consumer->queue) != 0)
        return FAIL(err, "Check the kafka.* settings.", "could not read topic %s: %s", topic->name,
                    rd_kafka_err2str(rd_kafka_last_error()));
    BUF_PUSH(&consumer->readers, PartitionReader, topic->handle, number, key, offset, offset,
             .topic_index = (size_t)(topic - kafka_topic(&consumer->kafka, 0)),
             .fingerprint = fingerprint_read(document_get(positions, "landmarks"), key));
    return true;
}

static bool discover_topic(Consumer *consumer, const Topic *topic, const cJSON *positions,
                           Error *err) {
    const rd_kafka_metadata_t *metadata = NULL;
    Path cluster; /* Another may have a topic of the same name. */
    rd_kafka_resp_err_t failure = kafka_describe(&consumer->kafka, topic, &metadata, &cluster);
    if (!failure)
        failure = metadata->topic_cnt ? metadata->topics->err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    bool ok = true;
    for (int i = 0; ok && !failure && i < metadata->topics->partition_cnt; i++)
        ok = start_reader(consumer, topic, metadata->topics->partitions[i].id, cluster.text,
                          positions, err);
    if (metadata) rd_kafka_metadata_destroy(metadata);
    if (!failure) return ok;
    if (!kafka_check_access(&consumer->kafka, err)) return false;
    const Path problem = path_format("topic %s: %s", topic->name, rd_kafka_err2str(failure));
    if (failure == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
        failure == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION ||
        (failure == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && consumer->request->once))
        return FAIL(err, "Check its name, and that this user may read it.", "could not read %s",
                    problem.text);
    kafka_warn(&consumer->kafka, problem.text);
    consumer->knows_all_topics = false;
    return true;
}

static void apply_check(Consumer *consumer, PartitionReader *reader, FingerprintState state) {
    if (state == FINGERPRINT_NO_ANSWER) {
        kafka_warn(&consumer->kafka, path_format("no answer for partition %s", reader->key).text);
        consumer->knows_all_topics = false;
    } else if (state == FINGERPRINT_LOST) {
        console_warn(
            "Kafka's partition %s no longer has the message that was read at offset %" PRIu64
            ", as when a topic is made again. It is read from its start.",
            reader->key, reader->fingerprint.next - 1);
        reader->next = 0;
        reader->fingerprint = (Fingerprint){0};
        consumer->is_rewound = true;
    } else if (reader->latest.next) {
        reader->fingerprint = reader->latest;
    }
}

static bool check_fingerprints(Consumer *consumer, Error *err) {
    Buf checks = {0};
    Kafka kafka = {.is_quiet = true};
    PartitionReader *reader;
    EACH_READER (reader, consumer)
        if (reader->fingerprint.next)
            BUF_PUSH(&checks, FingerprintCheck, reader->topic_index, reader->number,
                     reader->fingerprint, FINGERPRINT_NO_ANSWER);
    const bool ok = memory_check(err) && (!checks.len || connect_to_check(consumer, &kafka, err));
    if (ok && checks.len) {
        FingerprintCheck *check = BUF_ITEMS(&checks, FingerprintCheck);
        fingerprints_check(&kafka, check, BUF_COUNT(&checks, FingerprintCheck));
        EACH_READER (reader, consumer)
            if (reader->fingerprint.next) apply_check(consumer, reader, check++->state);
    }
    kafka_close(&kafka);
    buf_free(&checks);
    return ok;
}

/* Topics may be made, made again, and gain partitions, at any time. */
static bool discover_if_due(Consumer *consumer, Error *err) {
    if (clock_seconds() < consumer->next_discovery) return true;
    cJSON *positions = NULL;
    bool ok = read_positions(consumer, &positions, err);
    consumer->knows_all_topics = true;
    for (size_t i = 0; ok && i < kafka_topic_count(&consumer->kafka); i++)
        ok = discover_topic(consumer, kafka_topic(&consumer->kafka, i), positions, err);
    cJSON_Delete(positions);
    if (ok && consumer->knows_all_topics) ok = check_fingerprints(consumer, err);
    consumer->next_discovery =
        clock_seconds() + (consumer->knows_all_topics ? DISCOVER_SECONDS : RETRY_SECONDS);
    return ok;
}

/* Compaction and transactions leave gaps too, but do not move a partition's start. */
static void mention_gap(const Consumer *consumer, const PartitionReader *reader, uint64_t offset) {
    int64_t first = 0, end;
    rd_kafka_get_watermark_offsets(consumer->kafka.client, rd_kafka_topic_name(reader->topic),
                                   reader->number, &first, &end);
    if (offset < reader->next)
        console_warn("Kafka's partition %s has gone back from offset %" PRIu64 " to %" PRIu64
                     ", and is read from there",
                     reader->key, reader->next, offset);
    else if (reader->next && first > (int64_t)reader->next)
        console_warn("Kafka deleted offsets %" PRIu64 " to %" PRIu64 " of partition %s before they "
                     "were read. Raise the topic's retention.",
                     reader->next, offset - 1, reader->key);
}

/* A topic that has gone may come back, which only --once does not wait for. */
static bool note_trouble(Consumer *consumer, const PartitionReader *reader,
                         const rd_kafka_message_t *message, Error *err) {
    const char *remedy = kafka_remedy(message->err);
    if (remedy && message->err != RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC)
        return FAIL(err, remedy, "could not read Kafka's partition %s: %s", reader->key,
                    rd_kafka_message_errstr(message));
    kafka_warn(&consumer->kafka, rd_kafka_message_errstr(message));
    consumer->next_discovery = fmin(consumer->next_discovery, clock_seconds() + RETRY_SECONDS);
    return true;
}

static bool take_message(Consumer *consumer, PartitionReader *reader,
                         const rd_kafka_message_t *message, bool is_last, Error *err) {
    reader->is_at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (reader->is_at_end) return true;
    if (message->err) return note_trouble(consumer, reader, message, err);
    if ((uint64_t)message->offset != reader->next)
        mention_gap(consumer, reader, (uint64_t)message->offset);
    /* Hashing every message would be wasted. */
    const bool starts_anew = !reader->fingerprint.next || (uint64_t)message->offset < reader->next;
    if (starts_anew || is_last) reader->latest = fingerprint_of(message);
    if (starts_anew) reader->fingerprint = reader->latest;
    reader->next = (uint64_t)message->offset + 1;
    if (consumer->pending_since == 0) consumer->pending_since = clock_seconds();
    return messages_add(&consumer->messages, message, err);
}

/* Once its queue has been full, librdkafka 2.0 fetches no more for a second, unless it has some
 * other request for the same broker. */
static void wake_fetchers(const Consumer *consumer) {
    rd_kafka_topic_partition_list_t *behind = rd_kafka_topic_partition_list_new(1);
    const PartitionReader *reader;
    EACH_READER (reader, consumer)
        if (!reader->is_at_end)
            rd_kafka_topic_partition_list_add(behind, rd_kafka_topic_name(reader->topic),
                                              reader->number)
                ->offset = RD_KAFKA_OFFSET_END;
    if (behind->cnt) rd_kafka_offsets_for_times(consumer->kafka.client, behind, WAIT_MS);
    rd_kafka_topic_partition_list_destroy(behind);
}

static bool take_messages(Consumer *consumer, Error *err) {
    rd_kafka_message_t *messages[MESSAGES_AT_ONCE];
    rd_kafka_poll(consumer->kafka.client, 0);
    /* A larger call would wait until it was full. */
    ssize_t count = rd_kafka_consume_batch_queue(consumer->queue, 0, messages, COUNT_OF(messages));
    if (count <= 0 && consumer->taken_bytes >= BURST_BYTES) wake_fetchers(consumer);
    if (count <= 0) consumer->taken_bytes = 0;
    if (count <= 0) count = rd_kafka_consume_batch_queue(consumer->queue, WAIT_MS, messages, 1);
    bool ok = true;
    PartitionReader *reader = NULL;
    for (ssize_t i = 0; i < count; i++) {
        const rd_kafka_message_t *message = messages[i];
        if (!reader || reader->topic != message->rkt || reader->number != message->partition)
            reader = find_reader(consumer, message->rkt, message->partition);
        const bool is_last = i + 1 == count || messages[i + 1]->err ||
                             messages[i + 1]->rkt != message->rkt ||
                             messages[i + 1]->partition != message->partition;
        ok = ok && (!reader || take_message(consumer, reader, message, is_last, err));
        consumer->taken_bytes += message->len + MESSAGE_OVERHEAD;
        rd_kafka_message_destroy(messages[i]);
    }
    return ok && kafka_check_access(&consumer->kafka, err) && memory_check(err);
}

static bool attempt_commit(void *context, Error *err) {
    bool ok = false;
    Consumer *consumer = context;
    Commit commit = {0};
    Collected tally = {0};
    cJSON *manifest = NULL;
    PartitionReader *reader;
    TRY(read_positions(consumer, &manifest, err));
    cJSON *offsets = cJSON_GetObjectItem(manifest, "offsets");
    EACH_READER (reader, consumer) {
        consumer->is_overtaken |= document_count(offsets, reader->key) != reader->stored;
        document_set_count(offsets, reader->key, reader->next);
        fingerprint_write(cJSON_GetObjectItem(manifest, "landmarks"), reader->key,
                          reader->fingerprint);
    }
    consumer->is_rezoned =
        strcmp(consumer->messages.days.zone.name, consumer->warehouse->zone.name) != 0;
    ok = consumer->is_overtaken || consumer->is_rezoned;
    if (ok) goto done;
    commit_begin(&commit, consumer->warehouse);
    TRY(collected_put(&commit, buf_str(&consumer->messages.packets), NULL, &tally, err));
    TRY(commit_put(&commit, offsets_table(consumer).text, DAY_NONE, manifest, (Hash128){0, 0},
                   err));
    TRY(commit_publish(&commit, err));
    EACH_READER (reader, consumer) reader->stored = reader->next;
    compactor_note(consumer->compactor, &commit.changes);
    consumer->lines += tally.lines;
    ok = true;
done:
    commit_end(&commit);
    cJSON_Delete(manifest);
    return ok;
}

/* Nothing more is read until this is done, however long a disk stays full. */
static bool roll(Consumer *consumer, Error *err) {
    messages_pack(&consumer->messages);
    for (bool has_warned = false;
         !commit_with_retries(consumer->warehouse, attempt_commit, consumer, err);
         has_warned = true) {
        if (stop_request() || is_damage(err) || !memory_check(&(Error){0})) return false;
        if (!has_warned) console_warn("%s; trying again until it works", err->message);
        *err = (Error){0};
        pause_for(RETRY_SECONDS);
    }
    messages_clear(&consumer->messages);
    consumer->pending_since = 0;
    return true;
}

static bool is_at_end(const Consumer *consumer) {
    const PartitionReader *reader;
    EACH_READER (reader, consumer)
        if (!reader->is_at_end) return false;
    return consumer->knows_all_topics;
}

static bool read_until_stopped(Consumer *consumer, Error *err) {
    const bool once = consumer->request->once;
    const double roll_seconds = settings_seconds(consumer->warehouse->settings, "collect.roll");
    for (bool is_over = false; !is_over;) {
        if (!take_messages(consumer, err)) return false;
        /* So that the next run's fingerprints are the last messages of this one. */
        if (once && consumer->pending_since > 0 && is_at_end(consumer))
            consumer->next_discovery = 0;
        if (!discover_if_due(consumer, err)) return false;
        if (consumer->is_rewound) return roll(consumer, err);
        const Messages *held = &consumer->messages;
        const bool is_due = stop_request() || (once && is_at_end(consumer)) ||
                            held->text_bytes >= ROLL_TEXT || held->packets.len >= ROLL_BYTES ||
                            clock_seconds() >= consumer->pending_since + roll_seconds;
        if (consumer->pending_since > 0 && is_due && !roll(consumer, err)) return false;
        if (consumer->is_overtaken || consumer->is_rezoned) return true;
        is_over = consumer->pending_since == 0 && (stop_request() || (once && is_at_end(consumer)));
        compactor_run(consumer->compactor, is_over);
    }
    return !once || is_at_end(consumer) || stop_check_between_days(err);
}

static bool connect_and_read(Consumer *consumer, Error *err) {
    bool ok = false;
    const Warehouse *warehouse = consumer->warehouse;
    const PartitionReader *reader;
    TRY(connect_to_read(consumer, err));
    TRY(line_days_open(&consumer->messages.days, consumer->request->source, warehouse->settings,
                       &warehouse->zone, err));
    consumer->queue = rd_kafka_queue_new(consumer->kafka.client);
    ok = read_until_stopped(consumer, err);
done:
    EACH_READER (reader, consumer) rd_kafka_consume_stop(reader->topic, reader->number);
    if (consumer->queue) rd_kafka_queue_destroy(consumer->queue);
    kafka_close(&consumer->kafka);
    messages_free(&consumer->messages);
    buf_free(&consumer->readers);
    return ok;
}

/* A consumer that is overtaken or rewound, or whose zone has changed, starts afresh from the stored
 * offsets, with a new client: one that is rewound may still act on answers to what it asked before.
 */
bool consume(Warehouse *warehouse, const ConsumeRequest *request, uint64_t *lines, Error *err) {
    Compactor compactor;
    bool ok = true;
    warehouse->follows_zone = true;
    service_start();
    compactor_start(&compactor, warehouse);
    for (bool again = true; ok && again;) {
        Consumer consumer = {warehouse, request, .messages.source = request->source,
                             .compactor = &compactor};
        ok = connect_and_read(&consumer, err);
        *lines += consumer.lines;
        again = consumer.is_overtaken || consumer.is_rezoned || consumer.is_rewound;
        if (consumer.is_rezoned) console_note("The time zone is now %s", warehouse->zone.name);
        if (consumer.is_overtaken)
            console_note(
                "Another consumer has stored some of the same messages; going on from there");
    }
    compactor_free(&compactor);
    return ok;
}
