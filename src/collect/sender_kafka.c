/* librdkafka tries each message again for as long as it takes. Those that still fail are sent
 * again, without the rest. A topic limits the size of a compressed batch, and tells a producer only
 * that one was too large; so batches are then halved, until they fit or hold a single line. */
#include "base/number.h"
#include "collect/kafka.h"
#include "collect/protocol.h"
#include "collect/sender.h"
#include "collect/service.h"

#include <stdlib.h>

#define PAUSE_SECONDS 1
enum { MESSAGES_AT_ONCE = 256 };

typedef struct {
    Kafka kafka; /* first, since it is what librdkafka's callbacks are given */
    Sender sender;
    const SenderOptions *to;
    size_t start_topic, other_topic;
    _Atomic uint32_t turn; /* chooses the partition; librdkafka's threads read it */
    uint32_t next_turn;
    size_t batch_bytes; /* 0 until a batch has been too large */

    const LogChunk *next_chunk;

    /* The delivery under way. */
    bool is_asking;
    Buf rules;
    const LogChunk *chunk; /* NULL for a count */
    Packet count;
    Buf is_delivered; /* bool, for each message in the order of `produce` */
    size_t next_message, outstanding;
    size_t longest_too_large; /* of the messages whose batch was refused for its size */
    rd_kafka_resp_err_t failure;
    double not_before;
    Buf key;

    /* Messages that librdkafka has yet to be given. */
    Buf gathered;      /* rd_kafka_message_t */
    Buf gathered_keys; /* end to end */
    size_t gathered_topic;
} Producer;

static Producer *producer_of(Sender *sender) {
    return (Producer *)(void *)((char *)sender - offsetof(Producer, sender));
}

/* A chunk stays together and in order, which also compresses best. */
static int32_t choose_partition(const rd_kafka_topic_t *topic, const void *key, size_t key_len,
                                int32_t count, void *producer, void *message_index) {
    (void)key, (void)key_len, (void)message_index;
    const uint32_t turn = ((Producer *)producer)->turn;
    for (uint32_t step = 0; step < (uint32_t)count; step++) {
        const int32_t partition = (int32_t)((turn + step) % (uint32_t)count);
        if (rd_kafka_topic_partition_available(topic, partition)) return partition;
    }
    return count > 0 ? (int32_t)(turn % (uint32_t)count) : RD_KAFKA_PARTITION_UA;
}

static bool is_too_large(rd_kafka_resp_err_t failure) {
    return failure == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           failure == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *context) {
    (void)client;
    Producer *producer = context;
    producer->outstanding--;
    if (is_too_large(message->err))
        producer->longest_too_large =
            max_size(producer->longest_too_large, message->key_len + message->len);
    if (message->err) {
        producer->failure = message->err;
        return;
    }
    BUF_ITEMS(&producer->is_delivered, bool)[(uintptr_t)message->_private] = true;
    kafka_note_answer(&producer->kafka);
}

/* One call for many messages takes librdkafka's locks, and reads its clocks, once. */
static void hand_over(Producer *producer) {
    rd_kafka_message_t *messages = BUF_ITEMS(&producer->gathered, rd_kafka_message_t);
    const size_t count = BUF_COUNT(&producer->gathered, rd_kafka_message_t);
    char *key = producer->gathered_keys.data;
    producer->gathered.len = producer->gathered_keys.len = 0;
    if (!count || !memory_check(&(Error){0})) return;
    for (size_t i = 0; i < count; i++) {
        messages[i].key = key;
        key += messages[i].key_len;
    }
    rd_kafka_topic_t *topic = kafka_topic(&producer->kafka, producer->gathered_topic)->handle;
    producer->outstanding +=
        (size_t)rd_kafka_produce_batch(topic, RD_KAFKA_PARTITION_UA, 0, messages, (int)count);
    for (size_t i = 0; i < count && !producer->failure; i++) producer->failure = messages[i].err;
}

/* The key ends in `number`. The line is not copied. Follow the last with hand_over. */
static void produce(Producer *producer, size_t topic, uint64_t number, Str line) {
    Buf *key = &producer->key, *is_delivered = &producer->is_delivered;
    if (topic != producer->gathered_topic ||
        BUF_COUNT(&producer->gathered, rd_kafka_message_t) == MESSAGES_AT_ONCE)
        hand_over(producer);
    const uintptr_t index = producer->next_message++;
    if (index == BUF_COUNT(is_delivered, bool)) BUF_PUSH(is_delivered, bool, false);
    char *end = buf_reserve(key, sizeof(NumberText));
    if (!end || producer->failure || index >= BUF_COUNT(is_delivered, bool) ||
        BUF_ITEMS(is_delivered, bool)[index])
        return;
    const Str whole_key = str_between(key->data, format_integer(end, (int64_t)number));
    producer->gathered_topic = topic;
    buf_append_str(&producer->gathered_keys, whole_key);
    BUF_PUSH(&producer->gathered, rd_kafka_message_t, .payload = (void *)line.ptr, .len = line.len,
             .key_len = whole_key.len,
             ._private = (void *)index); /* NOLINT(performance-no-int-to-ptr) */
}

static void start_key(Producer *producer, Packet packet) {
    packet.server = str_of(producer->sender.server);
    producer->key.len = 0;
    kafka_key_start(&producer->key, producer->sender.source, &packet);
}

static void start_key_of_lines(Producer *producer, Day day) {
    const Followed *log = producer->chunk->log;
    start_key(producer, (Packet){.day = day, .name = str_of(log->name), .file = log->id});
}

static Str without_line_end(Str text) { return (Str){text.ptr, text.len - 1}; }

static void produce_headers(Producer *producer) {
    const LogChunk *chunk = producer->chunk;
    for (size_t i = 0; i < BUF_COUNT(&chunk->days, ChunkDay); i++) {
        const ChunkDay *day = &BUF_ITEMS(&chunk->days, ChunkDay)[i];
        if (!day->needs_header) continue;
        start_key_of_lines(producer, day->day);
        produce(producer, producer->other_topic, KAFKA_REPEATED_HEADER,
                without_line_end(buf_str(&chunk->header)));
    }
}

static void produce_run(Producer *producer, const LineRun *run) {
    const size_t topic = run->is_start ? producer->start_topic : producer->other_topic;
    if (run->is_single) {
        produce(producer, topic, run->offset, without_line_end(run->text));
        return;
    }
    for (Str rest = run->text, line; rest.len && str_split(&rest, '\n', &line);)
        produce(producer, topic, run->offset + (uint64_t)(line.ptr - run->text.ptr), line);
}

static void produce_lines(Producer *producer) {
    const Buf *runs = &producer->chunk->runs;
    const LineRun *first = BUF_ITEMS(runs, LineRun);
    for (const LineRun *at = first; at < first + BUF_COUNT(runs, LineRun); at++) {
        if (at == first || at->day != at[-1].day) start_key_of_lines(producer, at->day);
        produce_run(producer, at);
    }
}

static void start_delivery(Producer *producer) {
    producer->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
    producer->not_before = 0;
    producer->next_message = producer->longest_too_large = 0;
    producer->turn = producer->next_turn++;
    if (producer->chunk) {
        produce_headers(producer);
        produce_lines(producer);
    } else {
        start_key(producer, producer->count);
        produce(producer, producer->other_topic, producer->count.count, STR(""));
    }
    hand_over(producer);
}

static bool add_chunk(Sender *sender, const LogChunk *chunk) {
    producer_of(sender)->next_chunk = chunk;
    return false;
}

static void send_lines(Sender *sender) {
    Producer *producer = producer_of(sender);
    producer->chunk = producer->next_chunk;
    producer->is_delivered.len = 0;
    start_delivery(producer);
}

static void send_count(Sender *sender, const DayCount *count, bool at_once) {
    (void)at_once;
    Producer *producer = producer_of(sender);
    producer->chunk = NULL;
    producer->is_delivered.len = 0;
    producer->count =
        (Packet){.day = count->day, .count = count->lines, .is_partial = count->is_partial};
    start_delivery(producer);
}

static void send_question(Sender *sender, const char *path) {
    (void)path;
    producer_of(sender)->is_asking = true;
}

static Str answer(Sender *sender) { return buf_str(&producer_of(sender)->rules); }

/* Kafka says only which cluster it is. The rules are this server's own. */
static bool try_asking(Producer *producer) {
    Kafka *kafka = &producer->kafka;
    const rd_kafka_metadata_t *metadata;
    Path cluster;
    const rd_kafka_resp_err_t failure =
        kafka_describe(kafka, kafka_topic(kafka, 0), &metadata, &cluster);
    if (failure && !kafka->refusal_count) kafka_warn(kafka, rd_kafka_err2str(failure));
    if (failure) return false;
    rd_kafka_metadata_destroy(metadata);
    Hash128 destination = hash128(str_of(cluster.text));
    for (size_t i = 0; i < kafka_topic_count(kafka); i++)
        hash_add(&destination, hash128(str_of(kafka_topic(kafka, i)->name)));
    rules_format(destination, producer->to->zone, producer->to->settings, &producer->rules);
    producer->is_asking = false;
    return true;
}

static bool connect_producer(Producer *producer, Error *err) {
    static const char *const defaults[] = {
        "compression.codec", "lz4", "message.timeout.ms", "0", "message.max.bytes",
        "17000000",          NULL};
    const Path batch_bytes = path_format("%zu", producer->batch_bytes);
    const char *const fixed[] = {"acks",
                                 "all",
                                 "delivery.report.only.error",
                                 "false",
                                 "sticky.partitioning.linger.ms",
                                 "0",
                                 producer->batch_bytes ? "batch.size" : NULL,
                                 batch_bytes.text,
                                 NULL};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_topic_conf_t *topics = rd_kafka_topic_conf_new();
    rd_kafka_topic_conf_set_partitioner_cb(topics, choose_partition);
    rd_kafka_topic_conf_set_opaque(topics, producer);
    rd_kafka_conf_set_default_topic_conf(conf, topics);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    return kafka_connect(&producer->kafka, RD_KAFKA_PRODUCER, conf, defaults,
                         producer->to->settings, fixed, err);
}

static size_t batch_size(const Producer *producer) {
    return kafka_setting(rd_kafka_conf(producer->kafka.client), "batch.size");
}

static bool send_in_smaller_batches(Producer *producer, Error *err) {
    producer->batch_bytes = batch_size(producer) / 2;
    kafka_disconnect(&producer->kafka);
    if (!connect_producer(producer, err)) return false;
    start_delivery(producer);
    return true;
}

static bool wait_for_brokers(Sender *sender, double seconds, bool *is_acknowledged, Error *err) {
    Producer *producer = producer_of(sender);
    if (producer->is_asking) {
        *is_acknowledged = try_asking(producer);
        if (!*is_acknowledged) pause_for(seconds);
        return kafka_check_access(&producer->kafka, err);
    }
    if (producer->not_before > 0 && clock_seconds() >= producer->not_before)
        start_delivery(producer);
    /* Flushing sends without lingering, and returns as soon as all is delivered. */
    rd_kafka_flush(producer->kafka.client, (int)(seconds * 1000));
    *is_acknowledged = !producer->outstanding && !producer->failure;
    if (producer->outstanding || !producer->failure)
        return kafka_check_access(&producer->kafka, err) && memory_check(err);
    /* A message as long as a batch has gone alone. */
    if (producer->longest_too_large && producer->longest_too_large < batch_size(producer))
        return send_in_smaller_batches(producer, err);
    const char *reason = rd_kafka_err2str(producer->failure),
               *remedy = kafka_remedy(producer->failure);
    if (remedy)
        return FAIL(err, remedy, "Kafka refuses %s%s: %s",
                    producer->chunk ? "lines of " : "a count",
                    producer->chunk ? producer->chunk->log->path : "", reason);
    kafka_warn(&producer->kafka, reason);
    if (producer->not_before == 0) producer->not_before = clock_seconds() + PAUSE_SECONDS;
    pause_for(seconds);
    return true;
}

static void close_producer(Sender *sender) {
    Producer *producer = producer_of(sender);
    if (producer->kafka.client)
        rd_kafka_purge(producer->kafka.client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    kafka_close(&producer->kafka);
    buf_free(&producer->key);
    buf_free(&producer->gathered);
    buf_free(&producer->gathered_keys);
    buf_free(&producer->is_delivered);
    buf_free(&producer->rules);
    free(producer);
}

/* Of two topics, start lines go to the one that is named for them, or else to the first. */
static bool choose_topics(Producer *producer, Error *err) {
    const Kafka *kafka = &producer->kafka;
    const size_t count = kafka_topic_count(kafka);
    if (count > (producer->sender.source->id == SOURCE_MALL ? 2 : 1))
        return FAIL_USAGE(err, "App lines go to one topic, and mall lines to one or two.",
                          "--to names %zu topics", count);
    if (count < 2) return true;
    producer->sender.tells_starts = true;
    producer->start_topic = strcasestr(kafka_topic(kafka, 1)->name, "start") &&
                            !strcasestr(kafka_topic(kafka, 0)->name, "start");
    producer->other_topic = !producer->start_topic;
    return true;
}

bool sender_open_kafka(Sender **out, const SenderOptions *to, Error *err) {
    Producer *producer = memory_new(1, sizeof *producer);
    if (!producer) return FAIL_MEMORY(err);
    *out = &producer->sender;
    producer->sender = (Sender){to->source,
                                to->server,
                                .send_question = send_question,
                                .answer = answer,
                                .add_chunk = add_chunk,
                                .send_lines = send_lines,
                                .send_count = send_count,
                                .wait = wait_for_brokers,
                                .close = close_producer};
    producer->to = to;
    producer->next_turn = (uint32_t)hash64(str_of(unique_name().text));
    if (!kafka_add_urls(&producer->kafka, to->source, to->urls, err)) return false;
    if (!choose_topics(producer, err)) return false;
    return connect_producer(producer, err);
}
