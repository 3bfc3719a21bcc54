"""After `forget` and an ordinary `run`, other people's rows are those of a forced rebuild."""

import json
import random

import pytest
from erasure_tools import assert_settled, holders, stored_tables
from harness import THOROUGH
from maintenance_tools import copy_of, manifest_of
from reference_check import (
    DAY,
    DETAIL,
    HOUR,
    NOON,
    assert_same_rows,
    column,
    day,
    event,
    noon,
    write_lines,
)
from test_forget_cases import ANN, build, load
from test_forget_visitors import NO_DEVICE, load_days, visit

ALIASES, USERS = "dws.guid_alias", "dwt.user"
IDS = "dwd.user_reg_info", "dws.app_device_tmpid"
GROUP_ROWS = 61_440


def rows_of_people(daybook):
    """Without the totals, which name nobody. Ids are given as their names, since their numbers
    depend on the order in which days were built."""
    tables = stored_tables(daybook)
    names = {row["user_id"]: "account " + row["account"] for row in tables.pop((IDS[0], None), [])}
    names |= {row["user_id"]: "device " + row["deviceid"] for row in tables.pop((IDS[1], None), [])}

    def named(row):
        ids = (key for key in ("guid", "tmp_id", "user_id") if isinstance(row.get(key), int))
        return row | {key: names.get(row[key], "nobody") for key in ids}

    return {
        (table, dt): list(map(named, rows))
        for (table, dt), rows in tables.items()
        if not table.startswith("ads.") and table != "dwt.recent_people"
    }


def assert_equals_rebuild(daybook, folder):
    assert_settled(daybook)
    rebuilt = copy_of(daybook, folder / "rebuilt")
    build(rebuilt, "--force")
    ours, theirs = rows_of_people(daybook), rows_of_people(rebuilt)
    for key in ours.keys() | theirs.keys():
        assert_same_rows(ours.get(key, []), theirs.get(key, []), str(key))


def days_built(results, table):
    return [result["dt"] for result in results if table in result["built"]]


def events_by_account(daybook, dt):
    names = {row["user_id"]: row["account"] for row in daybook.rows(IDS[0])}
    return {names.get(row["guid"]): row["events"] for row in daybook.rows(USERS, dt)}


def test_the_first_owners_visitor_is_theirs_again_and_no_log_is_read(daybook, tmp_path):
    takeover = [visit("a1", 2, ANN), visit("a2", 2, ANN)]
    later = [visit("cat", 3, "cat", "other")]
    load_days(daybook, [[visit("visitor", 0)], [visit("bob", 1, "bob")], takeover, later])
    build(daybook)
    assert events_by_account(daybook, day(3)) == {"bob": 1, ANN: 3, "cat": 1}
    assert daybook.json("forget", "--account", ANN, "--dry-run")[0]["stale"] == 2
    assert "`daybook run` corrects" in daybook.run("forget", "--account", ANN).stderr
    assert column(daybook.json("status"), "state") == ["fresh", "fresh", "stale", "stale"]
    results = build(daybook)
    assert days_built(results, ALIASES) == [day(2), day(3)] and not days_built(results, DETAIL)
    assert events_by_account(daybook, day(3)) == {"bob": 2, "cat": 1}
    assert_equals_rebuild(daybook, tmp_path)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_an_erased_device_leaves_its_accounts_totals(daybook, is_frozen):
    first = [visit("sold", 0, "bob", "old"), visit("kept", 0, "bob")]
    load_days(daybook, [first, [visit("next", 1, "bob")]])
    build(daybook)
    if is_frozen:
        daybook.run("gc", settings={"retain.ods": 1})
    daybook.run("forget", "--device", "old")
    assert days_built(build(daybook), DETAIL) == ([] if is_frozen else [DAY])
    assert [events_by_account(daybook, day(n)) for n in (0, 1)] == [{"bob": 1}, {"bob": 2}]
    assert_settled(daybook)


@pytest.mark.parametrize("first, second", [(ANN, "bob"), ("bob", ANN)])
def test_a_session_that_two_accounts_shared_over_midnight(daybook, tmp_path, first, second):
    def at(number, minutes, account):
        return event(account=account, timestamp=NOON + 12 * HOUR + minutes * 60_000, eventid=number)

    load_days(daybook, [[at(0, -9, first), at(1, -5, first)], [at(2, 5, second)]])
    build(daybook)
    daybook.run("forget", "--account", ANN)
    build(daybook)
    assert_equals_rebuild(daybook, tmp_path)


def test_a_shared_session_that_parts_where_a_group_of_rows_ends(daybook):
    lines = [event(account=ANN, timestamp=NOON + n) for n in range(GROUP_ROWS)]
    load(daybook, [*lines, event(account="bob", timestamp=NOON + HOUR)])
    build(daybook, DETAIL)
    daybook.run("forget", "--account", ANN)
    assert column(daybook.rows(DETAIL, DAY), "newsessionid") == ["s-1"]
    build(daybook, DETAIL)
    assert column(daybook.rows(DETAIL, DAY), "newsessionid") == ["s-0"]


@pytest.mark.slow
def test_aliases_that_are_stored_as_layers(daybook, tmp_path):
    crowd = range(2100)
    days = [
        [visit("visitor", 0), *(visit("v", 0, device=f"d{n}") for n in crowd)],
        [visit("bob", 1, "bob"), *(visit("a", 1, f"a{n}", f"d{n}") for n in crowd)],
        [visit("a1", 2, ANN), visit("a2", 2, ANN)],
        [visit("a", 3, "a1", "d1")],
    ]
    load_days(daybook, days)
    build(daybook)
    assert len(json.loads(manifest_of(daybook, ALIASES, day(3)).read_text())["layers"]["rows"]) > 1
    daybook.run("forget", "--account", ANN)
    assert not days_built(build(daybook, ranks=2), DETAIL)
    assert events_by_account(daybook, day(3))["bob"] == 2
    assert_equals_rebuild(daybook, tmp_path)


def test_someone_who_shared_nothing_makes_nothing_stale(daybook):
    hers = [visit("own", 1, ANN), visit("hers", 1), visit("guest", 1, ANN, "his")]
    hers += [visit("no device", 1, ANN, NO_DEVICE)]
    bobs = [visit(f"b{n}", 1, "bob", device) for n, device in enumerate(["his", "his", NO_DEVICE])]
    load_days(daybook, [[visit("visitor", 0)], hers + bobs])
    build(daybook)
    assert daybook.json("forget", "--account", ANN)[0]["stale"] == 0
    assert_settled(daybook)


@pytest.mark.parametrize("option, value", [("--user", "7"), ("--mid", "tablet")])
def test_the_malls_devices_and_users(daybook, tmp_path, option, value):
    def start(number, hour, mid, uid):
        return json.dumps({"en": "start", "mid": mid, "uid": uid, "t": noon(number) + hour * HOUR})

    load(daybook, [start(0, 0, "tablet", "8"), start(0, 1, "tablet", "7")], source="mall")
    load(daybook, [start(0, 2, "phone", "8")], source="mall", name="b.log")
    load(daybook, [start(1, 0, "phone", "8")], day(1), source="mall")
    build(daybook)
    daybook.run("forget", option, value)
    assert days_built(build(daybook), "dwd.start_log") == [DAY]
    counts = {row["mid_id"]: row["login_count"] for row in daybook.rows("dwt.uv_topic", day(1))}
    assert counts == {"phone": 2} | ({"tablet": 1} if option == "--user" else {})
    assert_equals_rebuild(daybook, tmp_path)


ACCOUNTS = ANN, "bob.ray2022", "cat.fox2022"
DEVICES = "tablet-2022a", "laptop-2022b", "phone-2022c"


def any_lines(rng, number):
    """Few ids, so that devices change hands and sessions are shared, some of them over midnight."""
    for _ in range(rng.randrange(2, 7)):
        device = rng.choice([*DEVICES, *DEVICES, NO_DEVICE])
        session = rng.choice(["s", "t", f"{number}.{rng.randrange(9)}", None])
        time = noon(number) + rng.choice([-5 * HOUR, 0, HOUR, 12 * HOUR - 600_000])
        choices = [None, None, *rng.sample(ACCOUNTS, rng.choice([0, 1, 1, 2]) if number else 0)]
        if rng.random() < 0.15:
            choices = [device]  # a provisional account
        for _ in range(rng.randrange(1, 5)):
            time += rng.randrange(1, 1_200_000)
            account = rng.choice(choices)
            line = {"type": "track", "event": "view", "time": time, "anonymous_id": device,
                    "distinct_id": account or device, "login_id": account,
                    "properties": {"page": "/", "$event_session_id": session}}  # fmt: skip
            if rng.random() < 0.15:
                line |= {"type": "profile_set", "event": None, "properties": {"at": str(time)}}
            yield json.dumps({key: value for key, value in line.items() if value})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100) if THOROUGH else [3, 19, 22])
def test_any_erasure_gives_the_rows_of_a_rebuild(daybook, tmp_path, seed):
    rng = random.Random(seed)
    daybook.run("config", "app.preset", "sensors")
    lines = [line for number in range(5) for line in any_lines(rng, number)]
    unbuilt = rng.choice([0, 0, 6])
    daybook.run("load", "app", write_lines(tmp_path / "a.log", lines[: len(lines) - unbuilt]))
    build(daybook)
    if unbuilt:
        daybook.run("load", "app", write_lines(tmp_path / "b.log", lines[-unbuilt:]))
    choices = [("--account", account) for account in ACCOUNTS] + [("--device", DEVICES[0])]
    erased = rng.sample(choices, rng.choice([1, 1, 2]))
    for option in erased:
        daybook.run("forget", *option, ranks=2 if seed % 8 == 3 else 1)
        if rng.random() < 0.3:
            build(daybook, "--dt", day(rng.randrange(5)))
    assert daybook.json("forget", *erased[-1])[0]["partitions"] == 0
    build(daybook)
    assert not holders(daybook, *(value for _, value in erased))
    assert_equals_rebuild(daybook, tmp_path)
