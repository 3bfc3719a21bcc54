"""`ship` and `consume` through librdkafka's mock cluster, and a broker that misbehaves."""

import ctypes
import random
from collections import Counter

import pytest
from backfill import wait_until
from collect_tools import (
    Kafka,
    append,
    assert_stored,
    await_stored,
    completeness,
    numbered,
    stored_by_day,
    today,
    unfinished,
)
from harness import PRINT_PEAK
from kafka_broker import PASSWORD, Broker
from reference_check import DAY, day, noon

NOWHERE = "kafka://127.0.0.1:1/app"


@pytest.fixture
def kafka():
    with Kafka("app", "topic_start", "topic_event", brokers=1, partitions=2) as cluster:
        yield cluster


@pytest.fixture
def broker():
    with Broker() as server:
        yield server


def test_messages_are_lines_and_are_stored_once(rig, daybook, kafka):
    topic, log = kafka.url + "/app", rig.folder / f"{day(3)}.log"
    lines = append(log, *numbered(0, 50), b"crlf\r\n", b"x" * (2 << 20) + b"\n")
    rig.ship_once(topic, log)
    assert kafka.do("show", "app") == lines
    assert [daybook.json("consume", "app", topic, "--once")[0]["lines"] for _ in "12"] == [52, 0]
    assert stored_by_day(daybook) == {DAY: Counter(lines)}
    assert completeness(daybook)["servers"] == [
        {"server": "web1", "reported": 52, "stored": 52, "silent": False, "unfinished": False}]
    for command in (["verify"], ["gc"], ["tables"], ["status"]):
        daybook.run(*command)


def test_other_producers_lines_go_by_their_own_time_else_by_their_arrival(rig, daybook, kafka):
    lines = [b"oops\n"] + numbered(0, 1) + numbered(1, 1, number=1)
    consumer = rig.start("consume", "app", kafka.url + "/app")
    for line in lines:
        kafka.do("put", "app", line.decode().strip())
        await_stored(daybook, [line])
    consumer.stop()
    assert stored_by_day(daybook) == {
        dt: {line: 1} for dt, line in zip((today(), DAY, day(1)), lines)}


@pytest.mark.parametrize("topics", ["", "/topic_event,topic_start"])
def test_mall_lines_go_to_two_topics_by_what_they_are(rig, daybook, kafka, topics):
    time, log = noon(0), rig.folder / "mall.log"
    starts = [b'{"en" : "st\\u0061rt","mid":"7","t":"%d"}\n' % time,
              b'%d|{"log_type":"start","mid":"8"}\n' % time]
    others = [b'%d|{"cm":{"mid":"start"},"et":[{"en":"display","kv":{"en":"start"}}]}\n' % time,
              b'"en":"start"\n']
    append(log, others[0], *starts, others[1])
    rig.ship_once(kafka.url + topics, log, source="mall")
    assert (kafka.do("show", "topic_start"), kafka.do("show", "topic_event")) == (starts, others)
    daybook.run("consume", "mall", kafka.url + "/topic_start", kafka.url + "/topic_event", "--once")
    assert_stored(daybook, starts + others, "ods.mall_log")
    assert completeness(daybook, source="mall")["reported"] == 4


def test_a_running_shippers_count_of_today_is_partial(rig, daybook, kafka):
    topic, log = kafka.url + "/app", rig.folder / "app.log"
    append(log, *numbered(0, 5))
    rig.start("consume", "app", topic)
    shipper = rig.ship(topic, log, settings={"collect.report": "50ms"})
    await_stored(daybook, numbered(0, 5))
    wait_until(lambda: unfinished(daybook, today()) == ["web1"])
    shipper.stop()
    wait_until(lambda: unfinished(daybook, DAY) is not None)
    assert unfinished(daybook, today()) == ["web1"]


@pytest.mark.slow
def test_a_shipper_waits_for_the_brokers(rig, daybook, kafka):
    topic, log = kafka.url + "/app", rig.folder / "app.log"
    lines = append(log, *numbered(0, 5))
    kafka.do("down", 1)
    shipper = rig.ship(topic, log, "--once")
    wait_until(lambda: "trying again" in shipper.said())
    assert shipper.process.poll() is None
    kafka.do("up", 1)
    shipper.end()
    daybook.run("consume", "app", topic, "--once")
    assert_stored(daybook, lines)


def test_a_line_that_kafka_will_not_take_stops_the_shipper_and_is_not_lost(rig, daybook, kafka):
    topic, log = kafka.url + "/app", rig.folder / "app.log"
    lines = append(log, b"x" * 5000 + b"\n")
    said = rig.ship_once(topic, log, settings={"kafka.message.max.bytes": 1000}, status=1)
    assert "max.message.bytes" in said and str(log) in said
    rig.ship_once(topic, log)
    assert kafka.do("show", "app") == lines


@pytest.mark.unsanitized
def test_a_consumers_memory_does_not_follow_the_partitions(rig, daybook):
    """Each file is one batch of about 1 MB, in a partition of its own."""
    peaks = []
    with Kafka("few", "many", brokers=1, partitions=100) as kafka:
        for topic, files in ("few", 10), ("many", 100):
            for number in range(files):
                noise = random.Random(number).randbytes(500).hex()
                append(rig.folder / topic / f"{number}.log",
                       *[f"{topic} {number} {noise}{'x' * 3000}\n".encode()] * 240)
            rig.ship_once(f"{kafka.url}/{topic}", rig.folder / topic)
            said = daybook.run("consume", "app", f"{kafka.url}/{topic}", "--once", "--set",
                               "kafka.fetch.max.bytes=50000", launcher=PRINT_PEAK)
            assert f"{files * 240:,} lines" in said.stderr
            peaks.append(int(said.stdout.split()[-1]) >> 10)
    assert peaks[1] < peaks[0] + 40


def test_settings_pass_through_and_secrets_stay_out_of_sight(daybook):
    def refusal(status=2, url=NOWHERE, **options):
        said = daybook.error("consume", "app", url, status=status, **options)
        assert "hunter2" not in said
        return said

    assert "kafka.no.such" in refusal(settings={"kafka.no.such": 1})
    assert "ssl.ca.location" in refusal(1, settings={"kafka.security.protocol": "ssl",
                                                     "kafka.ssl.ca.location": "/no/such.pem"})
    assert "DAYBOOK_KAFKA_SASL_PASSWORD" in refusal(settings={"kafka.sasl.password": "hunter2"})
    assert "security.protocol" in refusal(env={"DAYBOOK_KAFKA_SECURITY_PROTOCOL": "hunter2"})
    assert "a user or a password" in refusal(url="kafka://me:hunter2@127.0.0.1:1/app")
    assert "not a topic's URL" in refusal(url="kafka://127.0.0.1:1")


def test_sasl_takes_its_password_from_the_environment(rig, daybook):
    settings = {"kafka.security.protocol": "sasl_plaintext", "kafka.sasl.mechanism": "PLAIN",
                "kafka.sasl.username": "me"}
    said = daybook.error("consume", "app", NOWHERE, settings=settings)
    assert "sasl.password must be set" in said
    consumer = rig.start("consume", "app", NOWHERE, settings=settings,
                         env={"DAYBOOK_KAFKA_SASL_PASSWORD": "hunter2"})
    wait_until(lambda: "sasl_plaintext://127.0.0.1:1" in consumer.said())
    consumer.stop()
    assert "hunter2" not in consumer.said()


def consume(daybook, broker, **options):
    """What it said."""
    return daybook.run("consume", "app", broker.url, "--once", timeout=60, **options).stderr


@pytest.mark.parametrize("count", [3, 9, 10, 15])
def test_a_topic_that_was_made_again_is_read_from_its_start(daybook, broker, count):
    old, new = numbered(0, 10), numbered(100, count)
    broker.put(old)
    consume(daybook, broker)
    broker.make_topic(new)
    assert "made again" in consume(daybook, broker)
    assert "warning" not in consume(daybook, broker)
    assert stored_by_day(daybook) == {DAY: Counter(old + new)}


def test_a_topic_that_is_made_again_under_a_consumer_loses_nothing(rig, daybook, broker):
    old, new = numbered(0, 10), numbered(100, 15)
    broker.put(old)
    consumer = rig.start("consume", "app", broker.url)
    await_stored(daybook, old)
    broker.make_topic(new)
    await_stored(daybook, new[10:])
    consumer.stop()
    consume(daybook, broker)
    assert set(stored_by_day(daybook)[DAY]) == set(old + new)


def test_messages_that_expire_after_they_were_read_are_no_loss(daybook, broker):
    broker.put(numbered(0, 10))
    consume(daybook, broker)
    broker.put(numbered(10, 5))
    broker.start = 10
    assert "warning" not in consume(daybook, broker, settings={"kafka.message.max.bytes": 17000000})
    assert stored_by_day(daybook) == {DAY: Counter(numbered(0, 15))}


@pytest.mark.parametrize("code, advice", [(29, "ACLs"), (76, "broker's log")])
def test_a_fetch_that_can_never_work_stops_the_consumer(daybook, broker, code, advice):
    broker.put(numbered(0, 3))
    broker.fetch_error = code
    assert advice in consume(daybook, broker, status=1)


@pytest.mark.parametrize("code, advice", [(32, "clock"), (87, "broker's log")])
def test_a_batch_that_can_never_be_taken_stops_the_shipper(rig, broker, code, advice):
    append(rig.folder / "app.log", *numbered(0, 3))
    broker.produce_error = code
    assert advice in rig.ship_once(broker.url, rig.folder / "app.log", status=1)


def test_batches_shrink_to_the_topics_limit_and_no_line_goes_twice(rig, daybook, broker):
    noise, log = random.Random(1), rig.folder / f"{DAY}.log"
    lines = append(log, *(noise.randbytes(200).hex().encode() + b"\n" for _ in range(2400)))
    broker.max_message_bytes = 262144
    rig.ship_once(broker.url, log)
    consume(daybook, broker)
    assert stored_by_day(daybook) == {DAY: Counter(lines)}
    append(log, noise.randbytes(300_000).hex().encode() + b"\n")
    assert "A line is longer" in rig.ship_once(broker.url, log, status=1)


@pytest.mark.slow
def test_scram_works_or_the_old_library_is_named(rig, daybook, broker):
    scram = {"settings": {"kafka.security.protocol": "sasl_plaintext", "kafka.sasl.username": "me",
                          "kafka.sasl.mechanism": "SCRAM-SHA-512"},
             "env": {"DAYBOOK_KAFKA_SASL_PASSWORD": PASSWORD}}
    lines = append(rig.folder / "app.log", *numbered(0, 3))
    if ctypes.CDLL("librdkafka.so.1").rd_kafka_version() < 0x02060100:
        assert "before 2.6.1" in consume(daybook, broker, status=1, **scram)
        said = rig.ship_once(broker.url, rig.folder / "app.log", status=1, **scram)
        assert "before 2.6.1" in said
        broker.is_kafka_4 = False
    rig.ship_once(broker.url, rig.folder / "app.log", **scram)
    consume(daybook, broker, **scram)
    assert_stored(daybook, lines)
