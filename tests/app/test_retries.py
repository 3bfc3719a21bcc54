"""Lines with one message id are one event."""

import json
import random

import pytest
from erasure_tools import assert_settled
from event_tools import named, names, select
from harness import ROOT, Daybook
from maintenance_tools import flip, listed_in, manifest_of, partitions
from reference_check import (ABSENT, DAY, DETAIL, HOUR, MIDNIGHT, MINUTE, NOON, Checked, column,
                             day, event, noon, write_lines)

END = MIDNIGHT + 24 * HOUR


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_retry_counts_once_whatever_else_differs(daybook, ranks):
    built = Checked(daybook).run_lines([
        named("late", messageId="m1", timestamp=NOON + 40 * MINUTE, account="ann"),
        named("a", messageId="m1", account="ann", sentAt=1),
        named("a", messageId="m1", account="ann", sentAt=2),
        named("other session", message_id="m1", timestamp=NOON + 1, sessionid="t", account="ann"),
        named("other person", messageid="m1", timestamp=NOON + 2, deviceid="e", account="bob"),
        named("other visitor", messageid="m1", timestamp=NOON + 3, deviceid="f"),
        named("b", messageId="M1", timestamp=NOON + 4),
    ], ranks=ranks)
    assert names(daybook) == ["a", "b"]
    assert [built.counts[name] for name in ("duplicates", "devices", "sessions")] == [5, 1, 1]
    assert select(daybook, "SELECT * FROM dws.dev_acc_bind_w") == [("d", "ann", 1, NOON, DAY)]
    assert select(daybook, "SELECT account FROM dwd.user_reg_info") == [("ann",)]
    assert daybook.rows("dws.app_device_tmpid") == []


def test_an_id_that_names_nothing_identifies_nothing(daybook):
    ids = [ABSENT, None, "", " ", "null", "UNDEFINED", 0, "00000000-0000-0000-0000-000000000000"]
    lines = [named(f"{n}{copy}", messageId=value) for n, value in enumerate(ids) for copy in "ab"]
    counts = Checked(daybook).run_lines(lines + lines[:4]).counts
    assert (counts["kept"], counts["duplicates"]) == (16, 4)


def test_the_copy_that_stays_does_not_depend_on_the_order_and_takes_the_first_place(tmp_path):
    first = [named(f"{n}", messageId=f"m{n}", ip="10.0.0.1") for n in range(20)]
    again = [named(f"{n}", messageId=f"m{n}", ip="10.0.0.2") for n in range(20)]
    addresses = []
    for number, lines in enumerate([first + again[::-1], again + first[::-1]]):
        daybook = Daybook(tmp_path / str(number) / "warehouse")
        Checked(daybook).run_lines(lines, ranks=1 + 2 * number)
        assert names(daybook) == [str(n) for n in range(20)]
        addresses.append(column(daybook.rows(DETAIL, DAY), "ip"))
    assert addresses[0] == addresses[1] and len(set(addresses[0])) == 2


def test_events_keep_the_address_that_they_share_with_a_dropped_copy(daybook):
    """The engine stores a session's change of address once, with the first event that has it."""
    def at(name, ip, seconds, **fields):
        return named(name, ip=ip, timestamp=NOON + 1000 * seconds, **fields)

    Checked(daybook).run_lines([
        at("a", "10.0.0.1", 0, messageId="m1"), at("b", "10.0.0.2", 1, messageId="m2"),
        at("copy", "10.0.0.3", 2, messageId="m1"), at("c", "10.0.0.3", 4), at("d", "10.0.0.3", 3),
        at("copy", "10.0.0.4", 5, messageId="m2"), at("e", "10.0.0.1", 6), at("f", "10.0.0.4", 7),
    ])
    assert names(daybook) == ["a", "b", "d", "c", "e", "f"]
    assert column(daybook.rows(DETAIL, DAY), "ip") == [f"10.0.0.{n}" for n in (1, 2, 3, 3, 1, 4)]


@pytest.mark.parametrize("settings, kept", [
    ({}, ["a", "c"]),
    ({"app.field.messageid": "properties.none, insert_id"}, ["a", "b"]),
    ({"app.extra.messageid": "messageId:text"}, ["a", "c"]),
    ({"app.field.messageid": "off"}, ["a", "b", "c"]),
    ({"wash.dedup": "false"}, ["a", "b", "c", "c"]),
])
def test_the_settings_of_message_ids(daybook, settings, kept):
    lines = [named("a", messageId="m1", insert_id=1),
             named("b", messageId="m1", insert_id=2, timestamp=NOON + 1),
             *[named("c", messageId="m2", insert_id=1, timestamp=NOON + 2)] * 2]
    events = Checked(daybook, settings).run_lines(lines).events
    assert names(daybook) == kept
    assert events[0].get("messageid") == ("m1" if "app.extra.messageid" in settings else None)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.slow
def test_a_retry_after_midnight_counts_on_the_day_before(daybook, tmp_path, order, ranks):
    logs = [
        [named("sent", messageId="m1", timestamp=END - 1), named("noon", messageId="m2")],
        [named("again", messageId="m1", timestamp=END + 500),
         named("new", messageId="m3", timestamp=noon(1))],
    ]
    for number in order:
        log = write_lines(tmp_path / f"{number}.log", logs[number])
        daybook.run("load", "app", log, "--dt", day(number))
        daybook.run("run", ranks=ranks)
    assert (names(daybook), names(daybook, day(1))) == (["noon", "sent"], ["new"])
    sql = "SELECT value FROM ads.data_quality WHERE measure = 'duplicates' ORDER BY dt"
    assert select(daybook, sql) == [(0,), (1,)]
    assert_settled(daybook)
    assert "late_messages" not in daybook.run("tables").stdout

    daybook.run("run", "--dt", DAY, settings={"app.field.messageid": "off"})
    daybook.run("run")
    assert names(daybook, day(1)) == ["again", "new"]
    daybook.run("run", "--dt", DAY, "--to", day(1))
    assert names(daybook, day(1)) == ["new"]
    daybook.run("unload", "app", "--dt", DAY)
    daybook.run("run")
    assert names(daybook, day(1)) == ["again", "new"]
    daybook.run("gc", settings={"gc.grace": "0s"})
    assert_settled(daybook)


def test_damaged_ids_of_the_last_hour_are_built_again(daybook):
    checked = Checked(daybook)
    checked.load_lines(DAY, [named("sent", messageId="m", timestamp=END - 1)])
    daybook.run("run")
    [stored] = listed_in(manifest_of(daybook, "meta.late_messages", DAY))
    flip(stored)
    assert "daybook run" in daybook.error("verify")
    checked.load_lines(day(1), [named(name, messageId=name, timestamp=END) for name in "mn"])
    daybook.run("run")
    assert names(daybook, day(1)) == ["n"]
    assert_settled(daybook)


def test_a_day_of_nothing_but_a_retry_is_empty(daybook):
    checked = Checked(daybook)
    checked.run_lines([event(messageId="m", timestamp=END - HOUR)])
    built = checked.run_lines([event(messageId="m", timestamp=END + HOUR)], day(1))
    assert (built.counts["kept"], built.counts["duplicates"]) == (0, 1)


@pytest.mark.unsanitized
def test_retries_are_the_same_in_the_least_memory(daybook, tmp_path):
    """The events and their ids both spill, and one id is sent 100,000 times."""
    rng, count = random.Random(1), 400_000
    line = ('{"deviceid":"d%d","sessionid":"s","eventid":"e","messageId":"m%d","timestamp":%d,'
            f'"properties":{{"pad":"{"x" * 80}"}}}}')
    lines = [line % (n % 5000, n, NOON + n) for n in range(count)]
    again = [*rng.sample(range(count), 50_000), *[7] * 100_000]
    lines += [line % (rng.randrange(9000), n, NOON + n + rng.randrange(1, 99)) for n in again]
    rng.shuffle(lines)
    log = write_lines(tmp_path / "a.log", lines)
    contents = set()
    for ranks, memory in (1, "128M"), (3, "128M"), (2, "4G"):
        [result] = daybook.json("run", DETAIL, "--dt", DAY, f"--input=app={log}", "--force",
                                f"--memory={memory}", ranks=ranks)
        counts = result["app"]
        assert (counts["kept"], counts["duplicates"], counts["devices"]) == (count, 150_000, 5000)
        contents.add(partitions(daybook)[DETAIL, DAY]["content"])
    assert len(contents) == 1
    sql = f"SELECT sum(timestamp - {NOON}) FROM {DETAIL}"
    assert select(daybook, sql) == [(sum(range(count)),)]


def test_a_segment_log_with_its_settings(daybook, tmp_path):
    def call(kind, minute, message, device="a1", user="u1", **rest):
        return json.dumps({"type": kind, "anonymousId": device, "userId": user, **rest,
                           "messageId": message, "timestamp": f"{DAY}T04:{minute:02}:00.000Z"})

    order = {"event": "Order Completed", "properties": {"total": 20}}
    log = write_lines(tmp_path / "segment.log", [
        call("page", 0, "m1", user=None, properties={"url": "/"}),
        call("identify", 1, "m2", traits={"plan": "pro"}),
        call("track", 15, "m3", receivedAt=1, **order),
        call("track", 16, "m3", receivedAt=2, **order),
        call("track", 59, "m4", None, "u2", event="Renewed", properties={"total": 99}),
    ])
    said = daybook.run("--config", ROOT / "jobs/settings/segment.ini", "run", "--dt", DAY,
                       f"--input=app={log}").stderr
    assert "1 of the duplicates had the messageid" in said
    total = "CAST(properties ->> 'total' AS INT)"
    assert select(daybook, f"SELECT count({total}), sum({total}) FROM {DETAIL}") == [(2, 119)]
    sql = "SELECT deviceid, guid, events, page_views FROM dws.session ORDER BY 2"
    assert select(daybook, sql) == [("a1", 1, 3, 1), (None, 2, 1, 0)]
