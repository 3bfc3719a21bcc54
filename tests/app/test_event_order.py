"""Events of equal time: their order, their repeats, and what funnels make of them."""

import json
import re

import pytest
from event_tools import check_behaviour, named, names, select
from maintenance_tools import partitions
from reference_check import (ABSENT, DAY, DETAIL, HOUR, MIDNIGHT, NOON, Checked, day, event, noon,
                             write_lines)

SEQUENCE = {"app.field.sequence": "context.seq"}


@pytest.mark.parametrize("ranks", [1, 3])
def test_ties_keep_the_order_of_files_and_lines(daybook, tmp_path, ranks):
    checked = Checked(daybook)
    logs = [write_lines(tmp_path / f"part{part}.log", [named(f"{part}/{n}") for n in range(400)])
            for part in (2, 9, 10)]
    again = write_lines(tmp_path / "part11.log", [named("9/7"), named("last"), named("2/0")])
    for log in again, *logs[::-1]:
        checked.load(DAY, log)
    assert checked.run(DAY, ranks=ranks).counts["duplicates"] == 2
    assert names(daybook) == [f"{part}/{n}" for part in (2, 9, 10) for n in range(400)] + ["last"]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.slow
def test_carried_ties_come_in_the_order_of_their_days_and_files(daybook, tmp_path, ranks):
    def load(number, name):
        own = [event(timestamp=noon(number) + n, deviceid=name) for n in range(1, 600)]
        ties = [named(f"{name}{n}", timestamp=noon(1)) for n in range(3)]
        log = write_lines(tmp_path / f"{name}.log", own + ties)
        daybook.run("load", "app", log, "--dt", day(number))

    for number, name in (2, "a"), (1, "m"), (0, "z10"), (0, "z9"):
        load(number, name)
    daybook.run("run", ranks=ranks)
    found = select(daybook, f"SELECT properties ->> 'url' FROM {DETAIL} WHERE deviceid = 'd'")
    assert found == [(f"{name}{n}",) for name in ("z9", "z10", "m", "a") for n in range(3)]


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_objects_of_one_line_keep_their_order(daybook, tmp_path, ranks):
    """The second array is carried to the next day."""
    arrays = ["[%s]" % ",".join(named(str(n), timestamp=noon(number)) for n in range(9))
              for number in (0, 1)]
    for number, lines in enumerate([arrays, []]):
        own = [event(deviceid="e", timestamp=noon(number) + n) for n in range(2000)]
        log = write_lines(tmp_path / f"{number}.log", own + lines)
        daybook.run("load", "app", log, "--dt", day(number))
    daybook.run("run", ranks=ranks)
    found = select(daybook, f"SELECT properties ->> 'url' FROM {DETAIL} WHERE deviceid = 'd'")
    assert found == [(str(n),) for n in range(9)] * 2


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_sequence_orders_ties_before_the_log_does(daybook, ranks):
    big = 10**30
    order = [ABSENT, -big - 1, -big, -2, -0.5, 0, "2", 9, 9.5, " 10 ", 2**53, 2**53 + 1, big - 1,
             big, "01HX0000000000A", "01HX0000000000B", "a"]
    lines = [named(str(n), context={} if seq is ABSENT else {"seq": seq}, osname=f"os{n % 3}")
             for n, seq in enumerate(order)][::-1]
    lines += [named("equal", context={"seq": 9.0}), lines[3],
              named("earlier", context={"seq": 99}, timestamp=NOON - 1)]
    Checked(daybook, SEQUENCE).run_lines(lines, ranks=ranks)
    numbers = [str(n) for n in range(len(order))]
    assert names(daybook) == ["earlier", *numbers[:8], "equal", *numbers[8:]]


def test_a_sequence_is_not_matched_by_its_name(daybook):
    Checked(daybook).run_lines([named("a", sequence=2), named("b", sequence=1)])
    assert names(daybook) == ["a", "b"]


def test_another_order_makes_the_jobs_stale(daybook, tmp_path):
    lines = [named("/first", eventid="pageView"), named("/second", eventid="pageView")]
    for number, page in enumerate(["/first", "/second"]):
        log = write_lines(tmp_path / f"{number}.log", lines[::-1] if number else lines)
        daybook.run("run", "--dt", DAY, f"--input=app={log}")
        assert select(daybook, "SELECT entry_page FROM dws.session") == [(page,)]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.slow
def test_ties_fill_funnel_steps_in_their_order(daybook, ranks):
    people = {
        "in order": "a0 b0 c0",
        "then together": "a0 b60 c60",
        "backwards": "c0 b0 a0",
        "the last too early": "a0 c5 b5",
        "with others between": "b0 a0 x0 a0 c0 b0 c9",
    }
    checked = Checked(daybook, {"funnel.abc": "a, b, c", "funnel.twice": "a, a, a"})
    checked.run_lines([
        named(str(n), deviceid=name, eventid=step[0], timestamp=NOON + int(step[1:]))
        for name, steps in people.items() for n, step in enumerate(steps.split())
    ], ranks=ranks)
    assert select(daybook, "SELECT funnel, people, median_time FROM ads.funnel") == [
        ("abc", 5, None), ("abc", 4, 3), ("abc", 3, 0),
        ("twice", 5, None), ("twice", 1, 0), ("twice", 0, None),
    ]
    check_behaviour(checked, {"abc": ("abc", 24 * HOUR), "twice": ("aaa", 24 * HOUR)})


@pytest.mark.unsanitized
@pytest.mark.parametrize("settings", [{}, SEQUENCE], ids=["log", "sequence"])
@pytest.mark.slow
def test_a_million_events_in_one_second_fit_the_least_memory(daybook, tmp_path, settings):
    """Every fifth line repeats one from long before, and one session follows the bot's."""
    count = 1_000_000
    line = ('{"deviceid":"bot","sessionid":"%s","eventid":"e","properties":{},"osname":"%d",'
            f'"n":%d,"context":{{"seq":1}},"timestamp":{MIDNIGHT // 1000}}}')
    numbers = [m for n in range(count) for m in ([n, n * 2 // 3] if n % 4 == 0 else [n])]
    lines = [*(line % ("s", n % 3, n) for n in numbers), line % ("t", count % 3, count)]
    log = write_lines(tmp_path / "a.log", lines)
    run = "run", DETAIL, "--dt", DAY, f"--input=app={log}", "--force", "--json"
    settings = settings | {"app.extra.n": "n:int"}
    contents = set()
    for ranks, memory in (1, "128M"), (3, "128M"), (1, "4G"):
        result = daybook.run(*run, "--profile", f"--memory={memory}", ranks=ranks,
                             settings=settings)
        counts = json.loads(result.stdout)["app"]
        assert (counts["kept"], counts["duplicates"]) == (count + 1, count // 4)
        contents.add(partitions(daybook)[DETAIL, DAY]["content"])
        if (ranks, memory) == (1, "128M"):
            sizes = re.findall(r" ([\d.]+) MB$", result.stderr, re.M)
            peaks = [float(size) * 1e6 for size in sizes]
            assert max(peaks) - min(peaks) <= 128 << 20
            stored = daybook.run("query", f"SELECT osname, n FROM {DETAIL}", "--format=csv").stdout
            assert stored.split()[1:] == [f"{n % 3},{n}" for n in range(count + 1)]
    assert len(contents) == 1
