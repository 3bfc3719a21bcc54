"""Which anonymous events `forget --account` takes, and what collectors do with forgotten ids."""

import errno
import json
import shutil
import time

import pytest
from collect_tools import packet, post
from erasure_tools import holders, rows_of, stored_tables
from harness import THOROUGH
from maintenance_tools import copy_of
from raw_files import ZSTD_MAGIC, unzstd
from reference_check import DAY, DETAIL, HOUR, column, day, event, noon
from fault_trials import with_faults
from test_forget_cases import ANN, build, load, raw_lines

NO_DEVICE = "00000000-0000-0000-0000-000000000000"


def visit(name, number, account="", device="phone", session=None, hour=0):
    return event(eventid=name, account=account, deviceid=device, sessionid=session or name,
                 timestamp=noon(number) + hour * HOUR)


def names(lines):
    return [json.loads(line)["eventid"] for line in lines]


def load_days(daybook, days, **options):
    for number, lines in enumerate(days):
        load(daybook, lines, day(number), **options)


def check_left(daybook, days, expected):
    """Raw logs and events have just these, also after the lines come again and all is rebuilt."""
    for again in False, True:
        if again:
            load_days(daybook, [lines[::-1] for lines in days], name="resent.log")
            build(daybook, "--force")
        events = rows_of(stored_tables(daybook), DETAIL)
        assert sorted(column(events, "eventid")) == sorted(expected)
        assert {*names(raw_lines(daybook))} == {*expected}


def test_a_device_takes_its_provisional_account_unless_that_is_used_elsewhere(daybook):
    devices = "visitor-0001", "member-0002", "member-0003"
    lines = [visit("own", 0, device, device) for device in devices]
    lines += [visit("laptop", 0, devices[1], "laptop"), visit("server", 0, devices[2], NO_DEVICE)]
    load_days(daybook, [lines])
    build(daybook)
    daybook.run("forget", *(f"--device={device}" for device in devices))
    assert not holders(daybook, devices[0])
    assert len(daybook.rows("dwt.user", DAY)) == 2
    check_left(daybook, [lines], ["laptop", "server"])


def test_the_first_owner_of_a_shared_device_takes_its_provisional_account(daybook):
    bobs = [visit("b1", 2, "bob"), visit("b2", 2, "bob"), visit("his", 2, "phone")]
    days = [[visit("visitor", 0, "phone")], [visit("own", 1, ANN), visit("hers", 1, "phone")], bobs]
    load_days(daybook, days)
    build(daybook)
    daybook.run("forget", "--account", ANN)
    assert daybook.rows("dws.session", DAY) == []
    check_left(daybook, days, names(bobs))


@pytest.mark.parametrize("built_days", [0, 2, 3])
def test_the_visitor_from_before_the_first_sign_in_goes_too(daybook, built_days):
    days = [
        [visit("first", 0, device="her-phone"), visit("stranger", 0)],
        [visit("second", 1, device="her-phone")],
        [visit("own", 2, ANN, device="her-phone")],
    ]
    load_days(daybook, days)
    if built_days:
        build(daybook, "--dt", DAY, "--to", day(built_days - 1))
    daybook.run("forget", "--account", ANN, ranks=1 + (built_days == 2))
    assert not holders(daybook, ANN, "her-phone")
    build(daybook)
    assert [row["first_day"] for row in daybook.rows("dwt.user", day(2))] == [DAY]
    check_left(daybook, days, ["stranger"])
    load(daybook, [visit("new visitor", 3, device="her-phone")], day(3))
    build(daybook)
    assert column(daybook.rows(DETAIL, day(3)), "eventid") == ["new visitor"]


@pytest.mark.parametrize("is_built", [True, False])
def test_a_later_owner_of_the_device_does_not_take_the_visitor(daybook, is_built):
    days = [
        [visit("visitor", 0)],
        [visit("bob", 1, "bob")],
        [visit("a1", 2, ANN), visit("a2", 2, ANN)],
    ]
    load_days(daybook, days)
    if is_built:
        build(daybook)
    daybook.run("forget", "--account", ANN)
    build(daybook)
    check_left(daybook, days, ["visitor", "bob"])


def test_the_visitor_is_the_heavier_of_two_accounts_that_came_on_one_day(daybook, tmp_path):
    both = [visit("bob", 1, "bob"), visit("a1", 1, ANN), visit("a2", 1, ANN)]
    days = [[visit("visitor", 0)], both]
    load_days(daybook, days)
    build(daybook)
    other = copy_of(daybook, tmp_path / "other")
    daybook.run("forget", "--account", ANN)
    check_left(daybook, days, ["bob"])
    other.run("forget", "--account", "bob")
    check_left(other, days, ["visitor", "a1", "a2"])


def test_a_session_belongs_to_the_account_that_signed_in_during_it(daybook):
    def sign_in(account, device, hour):
        where = {"device": device, "session": "same", "hour": hour}
        return [visit(f"before {account} on {device}", 0, **where),
                visit(f"{account} on {device}", 0, account, **where)]

    hers = [visit(f"a{n}", 0, ANN, "hers") for n in range(3)] + [visit("idle", 0, device="hers")]
    hers += sign_in(ANN, "his", 0) + sign_in(ANN, NO_DEVICE, 0)
    bobs = [visit(f"b{n}", 0, "bob", "his") for n in range(3)] + sign_in("bob", "hers", 0)
    bobs += [visit("later", 0, device="his", session="same", hour=2)]
    strangers = [visit("passing", 0, device=NO_DEVICE), *sign_in("cat", NO_DEVICE, 2)]
    days = [hers + bobs + strangers]

    load_days(daybook, days)
    build(daybook)
    daybook.run("forget", "--account", ANN)
    daybook.run("verify")
    assert len(daybook.rows("dws.app_device_tmpid")) == 2
    check_left(daybook, days, names(bobs + strangers))
    daybook.run("forget", "--account", "bob")
    check_left(daybook, days, names(strangers))


def batch(file, *lines, **options):
    return packet("".join(line + "\n" for line in lines).encode(), file=file, **options)


def written_to_inbox(trace):
    """All the bytes that went there, with the zstd frames in them unpacked."""
    calls = [line.split("\t") for line in trace.read_text().splitlines()]
    data = b"".join(bytes.fromhex(c[-1]) for c in calls if c[1] == "write" and "/inbox/" in c[2])
    packets = (part for part in data.split(b"daybook1") if ZSTD_MAGIC in part)
    return data + b"".join(unzstd(part[part.index(ZSTD_MAGIC):]) for part in packets)


@pytest.mark.unsanitized
def test_a_forgotten_id_is_never_written_to_the_inbox(daybook, rig, tmp_path):
    load(daybook, [visit("own", 0, ANN, "her-phone")])
    trace = tmp_path / "trace"
    collector = rig.serve(env=with_faults(trace), settings={"collect.roll": "1h"})
    assert post(collector, batch(1, visit("waits", 0)))[0] == 200
    daybook.run("forget", "--account", ANN)
    for body in (
        batch(2, visit("own", 0, ANN), visit("beside", 0)),
        batch(3, visit("anonymous", 0, device="her-phone")),
        batch(4, event(eventid="mention", properties={"url": f"/u/{ANN}"})),
        batch(5, visit("named", 0), name=f"{ANN}.log"),
        batch(6, visit("clean", 0)),
    ):
        assert post(collector, body)[0] == 200
    collector.kill()
    written = written_to_inbox(trace)
    assert b"clean" in written and ANN.encode() not in written and b"her-phone" not in written
    build(daybook, "--dt", DAY)
    events = column(daybook.rows(DETAIL, DAY), "eventid")
    assert sorted(events) == ["beside", "clean", "mention", "named", "waits"]
    assert not holders(daybook, ANN, "her-phone")


@pytest.mark.unsanitized
@pytest.mark.parametrize("fault", [{"ERRNO": errno.ENOSPC, "LASTS": 1}, {"ERRNO": 0}])
def test_whichever_change_fails_a_batch_that_bypasses_the_inbox_is_stored_once(
    daybook, rig, tmp_path, fault
):
    def send(**plan):
        """The calls that start the collector, and whether it acknowledges."""
        trace.write_text("")
        collector = rig.serve(env=with_faults(trace, **plan), settings={"collect.roll": "1h"})
        ready = len(trace.read_text().splitlines())
        try:
            return ready, post(collector, batch(1, visit("own", 0, ANN), kept))[0] == 200
        except ConnectionError:
            return ready, False
        finally:
            collector.kill()

    trace, kept, first = tmp_path / "trace", visit("kept", 0), visit("first", 0)
    load(daybook, [first])
    daybook.run("forget", "--account", ANN)
    rig.serve().stop()
    saved = copy_of(daybook, tmp_path / "saved")
    ready, _ = send()
    outcomes = set()
    for at in range(ready + 1, len(trace.read_text().splitlines()) + 1, 1 if THOROUGH else 4):
        shutil.rmtree(daybook.warehouse)
        copy_of(saved, daybook.warehouse)
        _, acknowledged = send(AT=at, **fault)
        outcomes.add(acknowledged)
        assert acknowledged or send()[1]
        assert sorted(raw_lines(daybook)) == sorted([first, kept])
        assert not list(daybook.warehouse.glob("inbox/*"))
    assert False in outcomes


def test_logs_from_before_the_erasure_that_are_loaded_after_it(daybook):
    today = round((time.time() * 1000 - noon(0)) / (24 * HOUR))
    load(daybook, [visit("own", today - 2, ANN)], day(today - 2))
    build(daybook)
    daybook.run("forget", "--account", ANN)
    lines = [visit("secret", today - 1, session="s"), visit("own", today - 1, ANN, session="s")]
    load(daybook, [*lines, visit("stranger", today - 1, device="other")], day(today - 1))
    assert names(raw_lines(daybook)) == ["stranger"]


@pytest.mark.parametrize("account", ["ann@example.com", "ann+shop@example.com"])
def test_an_id_at_the_end_of_a_sentence_is_masked(daybook, account):
    notes = {"sent": f"Invited {account}.", "other": f"Invited {account}.au"}
    load(daybook, [event(account="bob", properties=notes)], DAY)
    daybook.run("forget", "--account", account)
    [line] = raw_lines(daybook)
    assert json.loads(line)["properties"] == notes | {"sent": f"Invited {'*' * len(account)}."}
