"""A late event costs its own day and what it changes, and the tables equal a fresh build's."""

import json
import random

import pytest
from erasure_tools import STORAGE, holders
from harness import THOROUGH, Daybook
from maintenance_tools import BIND, NO_GRACE, copy_of, listed_in, manifest_of, partitions
from reference_check import DETAIL, assert_same_rows, day, noon, write_lines

ALIASES, TOTALS, USERS = "dws.guid_alias", "dwt.guid_total", "dwt.user"
PROFILES, RECENT, CHANGES = "dwt.user_profile", "dwt.recent_people", "dwd.trait_change"
RUNNING = BIND, ALIASES, TOTALS, USERS, PROFILES
REPORTS = "ads.active_people", "ads.user_retention", "ads.channel_retention"
TABLES = (*RUNNING, *REPORTS, DETAIL, CHANGES, RECENT, "dws.session", "dws.user_day",
          "ads.traffic", "ads.funnel")  # fmt: skip
SETTINGS = {"app.preset": "sensors", "funnel.buy": "view, pay within 1d"}


def visit(number, second, device, account=None, event="view", **traits):
    """With traits, it is a change to the person's profile."""
    record = {"type": "profile_set" if traits else "track", "event": None if traits else event,
              "time": noon(number) + 1000 * second, "distinct_id": account or device,
              "anonymous_id": device, "login_id": account, "properties": traits or {"page": "/"}}
    return json.dumps({key: value for key, value in record.items() if value})


class History:
    """A warehouse that is given its lines piece by piece."""

    def __init__(self, folder, lines, settings=None):
        self.folder, self.settings, self.lines = folder, SETTINGS | (settings or {}), []
        self.daybook = Daybook(folder / "warehouse")
        for key, value in self.settings.items():
            self.daybook.run("config", key, value)
        self.load(lines)
        self.daybook.run("run")

    def load(self, lines):
        self.lines += lines
        self.daybook.run("load", "app", write_lines(self.folder / f"{len(self.lines)}.log", lines))

    def add(self, *lines, **options):
        self.load(list(lines))
        return written(self.daybook, **options)

    def assert_equals_fresh_build(self):
        fresh = History(self.folder / f"fresh{len(self.lines)}", self.lines, self.settings)
        known = set(names_of(fresh.daybook).values())
        ours, theirs = tables_by_name(self.daybook), tables_by_name(fresh.daybook)
        # An id is never taken back, so one that a fresh build has no use for is still an alias.
        ours[ALIASES] = [row for row in ours[ALIASES] if row["tmp_id"] in known]
        for table in TABLES:
            assert_same_rows(ours[table], theirs[table], table)
        assert self.daybook.json("run") == []


def written(daybook, *arguments, **options):
    """Runs, and gives the numbers of the days on which each table was written."""
    numbers, tables = {day(number): number for number in range(99)}, {}
    for result in daybook.json("run", *arguments, **options):
        for table in result["built"]:
            tables.setdefault(table, []).append(numbers[result["dt"]])
    return tables


def stored(daybook, tables):
    """By the reader that the manual gives."""
    rows = {table: [] for table in tables}
    for (table, dt), change in partitions(daybook).items():
        if table in tables:
            columns = STORAGE["read_partition"](daybook.warehouse / change["manifest"])
            rows[table] += [dict(zip(columns, row), dt=dt) for row in zip(*columns.values())]
    return rows


def names_of(daybook):
    accounts, devices = stored(daybook, ["dwd.user_reg_info", "dws.app_device_tmpid"]).values()
    names = {row["user_id"]: "account " + row["account"] for row in accounts}
    return names | {row["user_id"]: "device " + row["deviceid"] for row in devices}


def tables_by_name(daybook):
    """The numbers of ids depend on the order in which days were built, so this has their names."""
    names = names_of(daybook)
    tables = stored(daybook, TABLES)
    for rows in tables.values():
        for row in rows:
            row |= {key: names[row[key]] for key in ("guid", "tmp_id", "user_id") if key in row}
    return tables


def patches(daybook, table, number):
    manifest = json.loads(manifest_of(daybook, table, day(number)).read_text())
    return len(manifest.get("layers", {}).get("patches", []))


# Ann comes each day. The tablet is Bob's from day 1, and someone uses it on day 3 without signing
# in. The phone first comes on day 2, signed in. Day 40 is beyond what the reports look back on.
DAYS = [0, 1, 2, 3, 4, 40]
SMALL = [
    *(visit(number, 1, "laptop", "ann") for number in DAYS),
    *(visit(number, 2, "laptop", "ann", city=f"city{number}") for number in (0, 3)),
    visit(0, 5, "tablet"),
    visit(0, 6, "tablet", colour="red"),
    visit(1, 5, "tablet", "bob"),
    visit(3, 5, "tablet"),
    visit(2, 7, "phone", "cy"),
]


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    return History(tmp_path_factory.mktemp("late"), SMALL)


@pytest.fixture
def small(first_build, tmp_path):
    history = History.__new__(History)
    history.folder, history.settings, history.lines = tmp_path, SETTINGS, list(SMALL)
    history.daybook = copy_of(first_build.daybook, tmp_path / "warehouse")
    return history


def test_a_known_visitors_event_touches_only_the_running_tables(small):
    tables = small.add(visit(0, 9000, "laptop", "ann"))
    assert tables[DETAIL] == tables["dws.user_day"] == tables["ads.traffic"] == [0]
    assert tables[TOTALS] == tables[USERS] == DAYS
    assert tables[ALIASES] == tables[RECENT] == [0]
    assert not set(REPORTS) & set(tables)
    assert [patches(small.daybook, USERS, number) for number in DAYS] == [0, 1, 1, 1, 1, 1]
    small.assert_equals_fresh_build()


@pytest.mark.parametrize("account", [None, "dan"])
def test_a_new_person_changes_the_reports_of_a_month(small, account):
    tables = small.add(visit(0, 9, "watch", account), visit(0, 10, "watch", account, age="3"))
    assert tables[DETAIL] == tables["ads.traffic"] == [0]
    assert tables[USERS] == tables[PROFILES] == DAYS
    assert tables["ads.active_people"] == DAYS[:-1]
    first, last = (listed_in(manifest_of(small.daybook, USERS, day(n)))[-1] for n in (1, 40))
    assert first == last  # The days share one patch, as that person never comes again.
    small.assert_equals_fresh_build()


def test_a_visitor_whose_device_signs_in_later_becomes_an_alias(small):
    tables = small.add(visit(0, 9, "phone"), ranks=2)
    assert tables[DETAIL] == [0] and tables[ALIASES] == [0, 2, 3, 4, 40]
    assert tables["ads.traffic"] == [0, 2]  # Cy is no longer new.
    small.assert_equals_fresh_build()


def test_a_sign_in_writes_again_just_the_days_whose_guids_it_changes(small):
    """Eve's two sessions outweigh Bob's one, so the tablet's anonymous events are hers."""
    lines = [json.loads(visit(1, 9 + n, "tablet", "eve")) for n in range(2)]
    for number, line in enumerate(lines):
        line["properties"]["$event_session_id"] = f"s{number}"
    tables = small.add(*map(json.dumps, lines))
    assert tables[DETAIL] == [1, 3] and tables[ALIASES] == DAYS[1:]
    small.assert_equals_fresh_build()


def test_a_sign_in_leaves_alone_what_goes_on_as_before(tmp_path):
    """Ann comes each day, and her first visit turns out to be Bob's."""
    lines = [visit(0, 1, "laptop"), visit(0, 2, "phone", "bob")]
    history = History(tmp_path, lines + [visit(n, 1, "laptop", "ann") for n in (1, 2, 3, 40)])
    tables = history.add(visit(0, 9, "laptop", "bob"))
    assert tables[USERS] == [0, 1, 2, 3, 40] and tables[RECENT] == [0, 1, 2, 3]
    for table in BIND, TOTALS:
        tops = {listed_in(manifest_of(history.daybook, table, day(n)))[-1] for n in (2, 3, 40)}
        assert len(tops) == 1  # One patch serves them all, as her own rows stay as they were.
    history.assert_equals_fresh_build()


def test_a_later_run_goes_on_from_a_day_that_was_named(small):
    for second in 8000, 16000:
        small.load([visit(0, second, f"watch{second}", "ann")])
        assert written(small.daybook, "--dt", day(0))[DETAIL] == [0]
    assert DETAIL not in written(small.daybook)
    assert patches(small.daybook, USERS, 1) == 1
    small.assert_equals_fresh_build()


def test_a_day_is_built_whole_once_gc_has_taken_what_it_started_from(small):
    small.load([visit(0, 9, "watch", "dan")])
    small.daybook.run("run", "--dt", day(0))
    small.daybook.run("gc", settings=NO_GRACE)
    assert written(small.daybook)[DETAIL] == [1]
    small.daybook.run("gc", settings=NO_GRACE)
    small.daybook.run("verify")
    small.assert_equals_fresh_build()


def test_unloading_a_late_event_takes_its_bindings_back(small):
    before = tables_by_name(small.daybook)
    small.add(visit(1, 9, "watch", "dan"))
    small.daybook.run("unload", "app", small.folder / f"{len(small.lines)}.log")
    assert written(small.daybook)[DETAIL] == [1]
    after = tables_by_name(small.daybook)
    for table in TABLES:
        assert_same_rows(after[table], before[table], table)


def test_a_correction_brings_back_nobody_who_is_forgotten(small):
    small.add(visit(0, 9, "watch", "secret.dan"), visit(0, 10, "watch", "secret.dan", age="3"))
    small.load([visit(0, 9000, "watch", "secret.dan"), visit(0, 9, "radio", "eve")])
    small.daybook.run("run", "--dt", day(0))
    small.daybook.run("forget", "--account", "secret.dan")
    small.daybook.run("run")
    assert small.add(visit(0, 9, "clock", "fay"))[DETAIL] == [0]
    assert holders(small.daybook, "secret.dan") == []
    accounts = {row["account"] for row in small.daybook.rows(BIND, day(40))}
    assert accounts == {"ann", "bob", "cy", "eve", "fay"}


def test_corrected_days_stay_fresh_when_forget_rewrites_them(small):
    small.add(visit(0, 9, "watch", "dan"))
    small.daybook.run("forget", "--account", "ann")
    assert small.daybook.json("run") == []


def test_corrected_days_stay_fresh_when_they_expire(small):
    small.add(visit(0, 9, "watch", "dan"))
    small.daybook.run("gc", settings={f"retain.{table}": "1" for table in (BIND, DETAIL)})
    assert {each["state"] for each in small.daybook.json("status")} == {"fresh"}


def expire(history, *tables):
    """Every day but those that gc keeps past their time."""
    policies = {f"retain.{table}": "1" for table in tables}
    history.daybook.run("gc", settings=NO_GRACE | policies)


def assert_last_day_equals_fresh_build(history):
    fresh = History(history.folder / "fresh", history.lines, history.settings)
    ours, theirs = tables_by_name(history.daybook), tables_by_name(fresh.daybook)
    for table in TOTALS, USERS, PROFILES:
        last = [[row for row in each[table] if row["dt"] == day(40)] for each in (ours, theirs)]
        assert_same_rows(*last, table)
    assert_same_rows(ours["ads.traffic"], theirs["ads.traffic"], "ads.traffic")


@pytest.mark.parametrize("more, ranks", [((), 1), (("dws.session", "ads.page_flow"), 2)])
def test_a_late_event_passes_through_running_tables_that_have_expired(small, more, ranks):
    small.daybook.run("config", "wash.carry_days", "0")
    expire(small, TOTALS, USERS, PROFILES, *more)
    small.load([visit(2, 9, "watch", "dan"), visit(2, 10, "watch", "dan", age="3")])
    small.daybook.run("run", DETAIL, "dws.session")
    small.daybook.run("status", "--check", status=1)
    assert "outdated" not in small.daybook.run("run", "-q", ranks=ranks).stderr
    assert_last_day_equals_fresh_build(small)
    expire(small, TOTALS, USERS, PROFILES, *more)
    assert small.daybook.json("run") == []
    small.daybook.run("verify")


def test_a_late_event_for_a_day_that_had_none_passes_through_them_too(small):
    small.add(*(visit(number, 1, "laptop", "ann") for number in (38, 39)))
    small.daybook.run("config", "wash.carry_days", "0")
    expire(small, TOTALS, USERS, PROFILES)
    small.add(visit(9, 9, "watch", "dan"), visit(9, 10, "watch", "dan", age="3"))
    assert_last_day_equals_fresh_build(small)


def test_gc_keeps_the_totals_that_carried_lines_can_still_reach(small):
    small.add(*(visit(number, 1, "laptop", "ann") for number in range(41, 46)))
    expire(small, TOTALS)
    assert small.add(visit(42, 9, "watch", "dan"))[TOTALS] == [42, 43, 44, 45]


@pytest.mark.parametrize("tables, subject, reason", [
    ((TOTALS, "dws.session", DETAIL), "dws.", "has changed, but"),
    (("ods",), "app logs", "its raw logs have expired"),
    ((BIND,), "app logs", f"`daybook run --dt {day(0)} --to {day(2)} --force` rebuilds it"),
])  # fmt: skip
def test_a_late_event_that_is_left_out_gets_a_warning(small, tables, subject, reason):
    expire(small, *tables)
    small.load([visit(2, 9, "watch", "dan"), visit(41, 1, "laptop", "ann")])
    warnings = small.daybook.run("run", "-q").stderr
    assert f"warning: outdated: {subject}" in warnings
    assert day(2) in warnings and reason in warnings
    assert "outdated" not in small.daybook.run("run", "-q").stderr  # Not each night.
    assert reason in small.daybook.run("status").stdout
    assert reason in json.dumps(small.daybook.json("status", "--dt", day(2)))


def test_with_a_base_each_day_nothing_is_patched(small):
    small.daybook.run("config", "warehouse.base_days", "1")
    assert small.add(visit(0, 9, "watch", "dan"))[DETAIL] == [0]
    assert not any(patches(small.daybook, table, n) for table in RUNNING for n in DAYS)
    small.assert_equals_fresh_build()


def any_visit(rng, number):
    """Few ids, so that devices change hands. Some accounts are provisional, or placeholders."""
    device = rng.choice([f"d{rng.randrange(14)}"] * 9 + ["null"])
    account = rng.choice([None, None, device, "undefined", *[f"a{rng.randrange(8)}"] * 2])
    second = rng.randrange(-43000, 43000)
    if rng.random() < 0.2:
        return visit(number, second, device, account, **{f"trait{rng.randrange(3)}": str(second)})
    return visit(number, second, device, account, rng.choice(["view", "pay"]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40 if THOROUGH else 2))
def test_any_late_events_give_the_tables_of_a_fresh_build(tmp_path, seed):
    rng = random.Random(seed)
    history = History(tmp_path, [any_visit(rng, n) for n in (0, 1, 2, 4, 5, 6) for _ in range(6)])

    def guids():
        rows = stored(history.daybook, [DETAIL, CHANGES])
        return {(row["dt"], table, row["timestamp"], row["guid"])
                for table in rows for row in rows[table]}

    for step in range(5):
        before = guids()
        numbers = [rng.randrange(4) for _ in range(rng.choice([1, 1, 3]))]
        tables = history.add(*(any_visit(rng, n) for n in numbers), ranks=2 if step == 2 else 1)
        changed = {key[0] for key in guids() ^ before}
        assert set(map(day, tables[DETAIL])) == changed | set(map(day, numbers))
    history.assert_equals_fresh_build()


@pytest.mark.slow
def test_patches_lie_over_layers_and_many_changes_are_written_whole(tmp_path):
    """Half of the people come daily, so that some columns are stored for every row."""
    people = range(2100)
    lines = [visit(0, n, f"d{n}") for n in people]
    lines += [visit(0, 3000 + n, f"e{n}", f"a{n}") for n in people]
    lines += [visit(1, n, f"d{n}", f"a{n}") for n in people]
    lines += [visit(number, n, f"d{n}", f"a{n}") for number in (2, 3, 4) for n in people[:1400]]
    history = History(tmp_path, lines)
    daybook = history.daybook
    for late in visit(0, 9000, "d7", "a9"), visit(0, 9000, "e2000", "a2000"):
        assert history.add(late)[DETAIL] == [0]
    layers = [json.loads(manifest_of(daybook, USERS, day(n)).read_text())["layers"] for n in (3, 4)]
    assert any(each.get("daily_columns") and len(each["patches"]) == 2 for each in layers)
    history.add(visit(5, 0, "d7", "a7"))
    daybook.run("verify")

    forced = copy_of(daybook, tmp_path / "forced")
    forced.run("run", "--force")
    ours, theirs = partitions(daybook), partitions(forced)
    assert {key: (c["content"], c["rows"]) for key, c in ours.items()} == {
        key: (c["content"], c["rows"]) for key, c in theirs.items()
    }
    expected = forced.rows(USERS, day(3), day(5))
    assert daybook.rows(USERS, day(3), day(5)) == expected
    by_manual = STORAGE["read_partition"](manifest_of(daybook, USERS, day(4)))
    assert by_manual["events"] == [row["events"] for row in expected if row["dt"] == day(4)]

    crowd = [visit(3, n, f"new{n}", "a1") for n in range(5000)]
    assert history.add(*crowd, ranks=2)[DETAIL] == [3]
    assert patches(daybook, BIND, 4) == 0
    forced = copy_of(daybook, tmp_path / "forced")
    forced.run("run", "--force", "--dt", day(4), "--to", day(5))
    for table in BIND, ALIASES, USERS:
        assert daybook.rows(table, day(5)) == forced.rows(table, day(5))
