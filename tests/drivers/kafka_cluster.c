/* librdkafka's mock cluster, as a process of its own.
 *
 *   kafka_cluster BROKERS PARTITIONS TOPIC...
 *
 * It prints its brokers' addresses, then answers each line of its input with "done":
 *
 *   down BROKER | up BROKER    brokers are numbered from 1
 *   lead BROKER                makes it the leader of every partition
 *   put TOPIC TEXT             adds a message with no key, as another producer would
 *   show TOPIC                 first prints the messages that are not empty */
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATIENCE_MS = 30000 };

static int32_t number_in(const char *text) { return (int32_t)strtol(text, NULL, 10); }

static rd_kafka_t *open_client(rd_kafka_type_t type, const char *brokers) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "log_level", "0", NULL, 0);
    rd_kafka_conf_set(conf, "enable.partition.eof", "true", NULL, 0);
    rd_kafka_conf_set(conf, "fetch.wait.max.ms", "10", NULL, 0);
    if (brokers) rd_kafka_conf_set(conf, "bootstrap.servers", brokers, NULL, 0);
    char reason[256];
    return rd_kafka_new(type, conf, reason, sizeof reason);
}

static void show(const char *brokers, const char *name, int32_t partitions) {
    rd_kafka_t *client = open_client(RD_KAFKA_CONSUMER, brokers);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    for (int32_t i = 0; i < partitions; i++)
        rd_kafka_consume_start(topic, i, RD_KAFKA_OFFSET_BEGINNING);
    for (int32_t i = 0; i < partitions; i++) {
        for (int ended = 0; !ended;) {
            rd_kafka_message_t *message = rd_kafka_consume(topic, i, PATIENCE_MS);
            ended = !message || message->err;
            if (!ended && message->len)
                printf("%.*s\n", (int)message->len, (char *)message->payload);
            if (message) rd_kafka_message_destroy(message);
        }
        rd_kafka_consume_stop(topic, i);
    }
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(client);
}

static void put(const char *brokers, const char *name, char *text) {
    rd_kafka_t *client = open_client(RD_KAFKA_PRODUCER, brokers);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    rd_kafka_produce(topic, 0, 0, text, strlen(text), NULL, 0, NULL);
    rd_kafka_flush(client, PATIENCE_MS);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(client);
}

int main(int argc, char **argv) {
    if (argc < 4) return 2;
    const int32_t partitions = number_in(argv[2]);
    rd_kafka_t *owner = open_client(RD_KAFKA_PRODUCER, NULL);
    rd_kafka_mock_cluster_t *cluster = rd_kafka_mock_cluster_new(owner, number_in(argv[1]));
    const char *brokers = rd_kafka_mock_cluster_bootstraps(cluster);
    for (int i = 3; i < argc; i++) rd_kafka_mock_topic_create(cluster, argv[i], partitions, 1);
    setlinebuf(stdout);
    puts(brokers);
    for (char line[4096], *rest; fgets(line, sizeof line, stdin); puts("done")) {
        const char *verb = strtok_r(line, " \n", &rest), *what = strtok_r(NULL, " \n", &rest);
        if (!verb || !what) break;
        if (strcmp(verb, "down") == 0) rd_kafka_mock_broker_set_down(cluster, number_in(what));
        if (strcmp(verb, "up") == 0) rd_kafka_mock_broker_set_up(cluster, number_in(what));
        if (strcmp(verb, "put") == 0) put(brokers, what, strtok_r(NULL, "\n", &rest));
        if (strcmp(verb, "show") == 0) show(brokers, what, partitions);
        for (int i = 3; strcmp(verb, "lead") == 0 && i < argc; i++)
            for (int32_t partition = 0; partition < partitions; partition++)
                rd_kafka_mock_partition_set_leader(cluster, argv[i], partition, number_in(what));
    }
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(owner);
    return 0;
}
