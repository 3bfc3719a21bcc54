"""The day that `ship` and `consume` give each line, and the counts that go with it."""

import csv
import io
import json
import random
import shutil
import time
from collections import Counter, defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import xxhash
from backfill import wait_until
from collect_tools import (
    Kafka,
    append,
    assert_stored,
    await_stored,
    completeness,
    manifests,
    leave_alone,
    numbered,
    relay,
    packet,
    post,
    report,
    stored_by_day,
    today,
)
from raw_files import raw_text
from reference_check import DAY, DETAIL, HOUR, MIDNIGHT, day, event, noon

CSV = {"app.format": "csv", "wash.require": "deviceid"}
RESETS = [5000, 946_684_900_000, 4_070_908_800_000]  # 1970, 2000 and 2099


def line_at(moment, **fields):
    return event(timestamp=moment, **fields).encode() + b"\n"


def own_day(moment):
    return str(datetime.fromtimestamp(moment / 1000, ZoneInfo("Asia/Shanghai")).date())


def by_own_day(lines):
    days = defaultdict(Counter)
    for line in lines:
        days[own_day(json.loads(line)["timestamp"])][line] += 1
    return days


def assert_counts_agree(daybook):
    for dt in manifests(daybook):
        found = completeness(daybook, dt)
        assert (found["complete"], found["surplus"]) == (True, 0), dt


def built(daybook, settings=None):
    """Each day's events."""
    daybook.run("run", settings=settings)
    rows = defaultdict(list)
    for row in daybook.rows(DETAIL, day(-400), day(400)):
        rows[row["dt"]].append(row)
    return rows


@pytest.fixture
def log(tmp_path):
    return tmp_path / "logs" / "app.log"


@pytest.fixture
def kafka():
    with Kafka("app", brokers=1, partitions=2) as cluster:
        yield cluster


@pytest.fixture(params=["http", "kafka"])
def ship(request, rig, daybook):
    """Takes a file all the way to ODS."""
    urls = []

    def over_http(path, settings=None):
        urls[:] = urls or [rig.serve(settings=settings).url]
        rig.ship_once(urls[0], path)

    def through_kafka(path, settings=None):
        topic = request.getfixturevalue("kafka").url + "/app"
        rig.ship_once(topic, path, settings=settings)
        daybook.run("consume", "app", topic, "--once", settings=settings)

    return over_http if request.param == "http" else through_kafka


@pytest.mark.parametrize("name", ["app.log", "app.log-20221115", f"{day(30)}/app.log"])
def test_a_line_goes_to_its_own_day_whatever_the_name(daybook, ship, log, name):
    lines = [line_at(MIDNIGHT + hours * HOUR) for hours in range(7 * 24)]
    append(log.parent / name, *lines)
    ship(log.parent)
    assert stored_by_day(daybook) == by_own_day(lines)
    assert_counts_agree(daybook)


def test_a_line_with_no_time_follows_the_one_before_else_the_name_else_today(daybook, ship, log):
    first, second = numbered(0, 2), numbered(2, 1, number=1)
    append(log, b"banner\n", *first, b"oops\r\n", *second)
    named = append(log.with_name(f"app-{day(5)}.log"), b"{\n")
    unnamed = append(log.with_name("web.log"), b"[x\n")
    ship(log.parent)
    second += append(log, b"later\n")
    ship(log.parent)
    expected = {DAY: [b"banner\n", b"oops\r\n", *first], day(1): second, day(5): named,
                today(): unnamed}
    assert stored_by_day(daybook) == {dt: Counter(lines) for dt, lines in expected.items()}


@pytest.mark.parametrize("place", [0, 500, 1000, "alone"])
def test_wrong_clocks_make_no_day(daybook, ship, log, place):
    lines, wrong = numbered(0, 1000), [line_at(moment) for moment in [*RESETS, noon(-200)]]
    late = numbered(0, 1, number=-2)
    if place == "alone":
        append(log, *late, *lines)
        ship(log)
        append(log, *wrong)
    else:
        append(log, *lines[:place], *wrong, *lines[place:], *late)
    ship(log)
    assert stored_by_day(daybook) == {DAY: Counter(lines + wrong), day(-2): Counter(late)}
    assert_counts_agree(daybook)


def test_a_log_that_moves_on_or_resumes_is_not_taken_for_wrong(daybook, ship, log):
    lines = append(log, *numbered(0, 3000), *numbered(0, 2, number=40))
    ship(log)
    now = line_at(int(time.time() * 1000))
    lines += append(log, *numbered(2, 1, number=40), now, *numbered(3000, 1))
    ship(log)
    assert stored_by_day(daybook) == by_own_day(lines)


@pytest.mark.parametrize("step", [30, -30])
def test_an_exports_next_day_may_begin_at_the_end_of_a_chunk(rig, daybook, log, step):
    fit = (4 << 20) // len(numbered(0, 1)[0])
    lines = append(log, *numbered(0, fit - 3), *numbered(0, 2000, number=step))
    rig.ship_once(rig.serve().url, log)
    assert stored_by_day(daybook) == by_own_day(lines)


def test_a_shuffled_export_of_more_days_than_a_batch_holds(rig, daybook, log):
    lines = [numbered(n, 1, number=-(n % 300))[0] for n in range(6000)]
    random.Random(1).shuffle(lines)
    append(log, *lines)
    rig.ship_once(rig.serve().url, log)
    assert stored_by_day(daybook) == by_own_day(lines)


def rewrite_state(rig, change):
    (path,) = rig.folder.glob("state/*.json")
    state = json.loads(path.read_bytes())
    del state["checksum"]
    change(state)
    rest = b'",' + json.dumps(state).encode()[1:]
    path.write_bytes(b'{"checksum":"' + xxhash.xxh3_128_hexdigest(rest).encode() + rest)


@pytest.mark.parametrize("seed", range(4))
def test_a_line_that_is_sent_again_keeps_its_day(rig, daybook, log, seed):
    chance, collector, lines = random.Random(seed), rig.serve(), []
    for _ in range(6):
        number = chance.choice([0, 0, 1, -50, 50])
        more = numbered(len(lines), chance.choice([1, 2, 400]), number=number)
        more += chance.sample([b"bad %d\n" % len(lines), line_at(noon(-99) + len(lines))], 1)
        chance.shuffle(more)
        lines += append(log, *more)
        if chance.random() < 0.3:
            rig.ship_once(collector.url, log)
        else:
            rig.ship_unheard(collector.url, log)
    rig.ship_once(collector.url, log)
    assert_stored(daybook, lines)
    assert_counts_agree(daybook)


def test_a_decision_is_added_to_the_journal_and_holds_after_a_kill(rig, daybook, log):
    """Among the lines that come after the kill, the far one would go to its own day."""
    collector, first = rig.serve(), append(log, *numbered(0, 400))
    with relay(collector.url, acknowledges=1, stores_all=True) as url:
        shipper = rig.ship(url, log)
        await_stored(daybook, first)
        second = numbered(400, 5) + numbered(405, 1, number=-50) + numbered(406, 5)
        append(log, b"".join(second))
        wait_until(lambda: "answers 503" in shipper.said())
        shipper.kill()
    [journal] = rig.folder.glob("state/*.journal")
    assert b'"until":%d,' % log.stat().st_size in journal.read_bytes()
    third = append(log, *numbered(500, 400, number=-50))
    rig.ship_once(collector.url, log)
    assert_stored(daybook, first + second + third)
    assert stored_by_day(daybook)[DAY] == Counter(first + second)


def test_the_state_of_the_first_release_stores_nothing_twice(rig, daybook, log):
    """That shipper put all in the name's day, and died with 20 lines sent but 10 saved."""
    collector, log = rig.serve(), log.with_name(f"app-{DAY}.log")
    saved = append(log, *numbered(0, 10))
    rig.ship_once(collector.url, log)

    def as_of_old(state):
        (item,) = state["logs"]
        for key in "previous_dt", "usual_dt", "header_dt", "rulings", "tally":
            item.pop(key, None)
        item |= {"untimed_dt": None, "untimed_until": 0}
        identities.append(item["id"])

    identities = []
    rewrite_state(rig, as_of_old)
    offset, sent = log.stat().st_size, append(log, *numbered(10, 10, number=-1))
    batch = packet(b"".join(sent), offset, name=str(log), file=int(identities[0], 16))
    assert post(collector, batch)[0] == 200
    new = append(log, *numbered(20, 10, number=-1))
    leave_alone(log)
    rig.ship_once(collector.url, log)
    assert stored_by_day(daybook) == {DAY: Counter(saved + sent), day(-1): Counter(new)}
    assert_counts_agree(daybook)


def csv_text(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def test_each_day_of_a_csv_log_gets_its_header(daybook, ship, log):
    rows = [[f"d{n}", noon(n % 3) + n, "two\nlines" if n % 2 else "one"] for n in range(12)]
    log = log.with_name(f"{day(1)}.csv")
    append(log, csv_text([["deviceid", "timestamp", "note"]]))
    ship(log, CSV)
    assert not manifests(daybook)
    for part in rows[:2], rows[2:8], rows[8:]:
        append(log, csv_text(part))
        ship(log, CSV)
    found = {dt: sorted((row["deviceid"], row["properties"]["note"]) for row in events)
             for dt, events in built(daybook, CSV).items()}
    assert found == {day(n): sorted((row[0], row[2]) for row in rows[n::3]) for n in range(3)}
    assert_counts_agree(daybook)
    for manifest in manifests(daybook).values():
        text = b"".join(raw_text(manifest["folder"] / file["path"])
                        for file in manifest["files"])
        assert text.count(b"deviceid") == 1


def test_a_csv_record_is_whole_across_chunks_and_writes(rig, daybook, log):
    url = rig.serve(settings=CSV).url
    rows = [[f"d{n}", noon(n % 2), "x\n" * 2000] for n in range(1500)]
    text = csv_text([["deviceid", "timestamp", "note"], *rows])
    for part in text[:-100], text[-100:]:
        append(log, part.removesuffix(b"\n") if part.endswith(b"x\n") else part)
        rig.ship_once(url, log)
    days = built(daybook, CSV)
    assert {dt: len(events) for dt, events in days.items()} == {DAY: 750, day(1): 750}


@pytest.mark.parametrize("form", ["{}", "[{}]", "[{}]\n"])
def test_each_event_of_one_line_goes_to_its_day(daybook, ship, log, form):
    lines = [numbered(n, 1, number=10 * (n % 3))[0] for n in range(30)]
    joiner = "," if "[" in form else ""
    append(log, form.format(joiner.join(line.decode().strip() for line in lines)).encode())
    ship(log)
    assert stored_by_day(daybook) == by_own_day(lines)
    assert_counts_agree(daybook)


@pytest.mark.parametrize("joiner", [b"", b","])
def test_a_file_with_no_line_ends_may_be_of_any_size(rig, daybook, log, joiner):
    url = rig.serve().url
    lines = [numbered(n, 1, number=n % 2, account="a" * 2000)[0] for n in range(9000)]
    text = joiner.join(line.strip() for line in lines)
    text = b"[%s]" % text if joiner else text
    assert len(text) > 16 << 20
    for part in text[:-5000], text[-5000:]:
        append(log, part)
        rig.ship_once(url, log)
    shutil.rmtree(rig.folder / "state")
    rig.ship_once(url, log)
    found = {dt: Counter(line.strip(b"]\n") + b"\n" for line in stored.elements())
             for dt, stored in stored_by_day(daybook).items()}
    assert found == by_own_day(lines)


def test_mall_lines_with_wrong_clocks(rig, daybook, log):
    def start(moment):
        return b'%013d|{"en":"start","mid":"7"}\n' % moment

    days = [[start(noon(number) + n) for n in range(200)] for number in (0, 1)]
    days[0][50:50] = [start(RESETS[1]), start(noon(-200))]
    days[0].append(start(noon(0) - 1))
    append(log.with_name("mall.log-20221110"), *days[0], *days[1])
    rig.ship_once(rig.serve().url, log.parent, source="mall")
    expected = {DAY: Counter(days[0]), day(1): Counter(days[1])}
    assert stored_by_day(daybook, "ods.mall_log") == expected


@pytest.mark.parametrize("name", ["mall.log", f"mall-{DAY}.log"])
def test_a_days_mall_log_keeps_the_lines_that_devices_timed_a_day_behind(rig, daybook, log, name):
    url, log, lines = rig.serve().url, log.with_name(name), []
    for n in range(0, 300, 100):
        lines += append(log, b'%d|{"cm":{"mid":"7"},"et":[]}\n' % (noon(0) + n), *(
            b'{"en":"start","mid":"7","t":%d}\n' % (noon(-1) + n + k) for k in range(99)))
        rig.ship_unheard(url, log, source="mall")
        rig.ship_once(url, log, source="mall")
    assert stored_by_day(daybook, "ods.mall_log") == {DAY: Counter(lines)}


@pytest.mark.parametrize("live", [True, False])
def test_other_producers_wrong_clocks_make_no_day(daybook, kafka, live):
    """Their events come twenty to a message."""
    start = int(time.time() * 1000) if live else noon(0)
    lines = [line_at(start, deviceid=f"d{n}") for n in range(500)]
    lines[7:7] = [line_at(moment) for moment in [*RESETS, noon(-200)]]
    for at in range(0, len(lines), 20):
        kafka.do("put", "app", "".join(line.decode().strip() for line in lines[at:at + 20]))
    daybook.run("consume", "app", kafka.url + "/app", "--once")
    assert stored_by_day(daybook) == {own_day(start): Counter(lines)}


def test_other_producers_csv(daybook, kafka):
    for line in "deviceid,timestamp", f"a,{noon(0)}", f"b,{noon(9)}":
        kafka.do("put", "app", line)
    daybook.run("consume", "app", kafka.url + "/app", "--once", settings=CSV)
    assert {dt: len(rows) for dt, rows in built(daybook, CSV).items()} == {DAY: 1, day(9): 1}


def test_a_consumer_follows_a_change_of_zone(rig, daybook, kafka):
    lines = [line_at(MIDNIGHT + n) for n in range(2)]
    rig.start("consume", "app", kafka.url + "/app")
    for line, zone in zip(lines, ["UTC", "Asia/Shanghai"]):
        kafka.do("put", "app", line.decode().strip())
        await_stored(daybook, [line])
        daybook.run("config", "warehouse.timezone", zone)
    assert stored_by_day(daybook) == {DAY: {lines[0]: 1}, day(-1): {lines[1]: 1}}


@pytest.mark.parametrize("way", ["ship", "load"])
@pytest.mark.parametrize("settings", [{}, CSV], ids=["json", "csv"])
def test_a_count_may_be_of_the_files_named_for_the_day(rig, daybook, log, way, settings):
    collector = rig.serve(settings=settings)
    moments = [MIDNIGHT + hours * HOUR for hours in range(-12 * 24, 30, 5)]
    text = (csv_text([["deviceid", "timestamp"], *(["d", moment] for moment in moments)])
            if settings else b"".join(map(line_at, moments)))
    path = log.with_name(f"app-{DAY}.log")
    append(path, text)
    if way == "ship":
        rig.ship_once(collector.url, path)
    else:
        daybook.run("load", "app", path, settings=settings)
    for missing in 0, 1:
        report(collector, "web1", text.count(b"\n") + missing)
        assert completeness(daybook)["complete"] == (not missing)
