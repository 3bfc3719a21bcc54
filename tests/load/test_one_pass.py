"""A bare `run` parses its new lines once, and builds just what `load` and then `run` would."""

import gzip
import json
import random
import re

import pytest
from harness import THOROUGH, Daybook
from maintenance_tools import manifest_of, partitions
from reference_check import ABSENT, DAY, DETAIL, HOUR, NOON, day, event, write_lines

LATE, EARLY = NOON - 24 * HOUR, NOON + 24 * HOUR


class Twins:
    """Two warehouses that are given the same files, in one pass and in two."""

    def __init__(self, folder, ranks=1, settings=None):
        self.logs, self.ranks = folder / "logs", ranks
        self.once, self.twice = Daybook(folder / "once"), Daybook(folder / "twice")
        for key, value in ({"wash.max_rejected": 0.9} | (settings or {})).items():
            self.both("config", key, value)

    def both(self, *arguments):
        for daybook in self.once, self.twice:
            daybook.run(*arguments)

    def run(self):
        """Compares them, and gives what the first one's builds read from ODS, as it is printed."""
        said = self.once.run("run", DETAIL, "--profile", ranks=self.ranks,
                             settings={"app.path": self.logs}).stderr
        expected = self.twice.run("load", "app", self.logs).stderr
        expected += self.twice.run("run", DETAIL).stderr
        assert summaries(said) == summaries(expected) != []
        assert state(self.once) == state(self.twice)
        self.once.run("verify")
        return re.search(r"^scan +\S+ +\S+ +(\S+ \S+)", said, re.M)[1]


def summaries(said):
    return [line for line in said.splitlines() if line.startswith("  ")]


def state(daybook):
    """Each partition's content and counts, and the rows whose order matters."""
    found = {}
    for (table, dt), change in partitions(daybook).items():
        if table.endswith("_files"):
            continue
        manifest = json.loads(manifest_of(daybook, table, dt).read_bytes())
        found[table, dt] = change["content"], manifest.get("counts")
        if table == DETAIL:
            found["order", dt] = [row["properties"] for row in daybook.rows(DETAIL, dt)]
    return found


def untidy_lines(seed, count, other_days=()):
    """Many events share a time, so that their order shows that of the lines."""
    chance = random.Random(seed)

    def one(**fields):
        usual = {"deviceid": f"d{chance.randrange(9)}", "timestamp": NOON + chance.randrange(5),
                 "properties": {"n": f"{seed}-{chance.random()}" * 8}, "unused": {}}
        return event(**usual | fields)

    odd = [
        lambda: "", lambda: "{broken", lambda: one() + one(), lambda: f"[{one()},{one()}]",
        lambda: one() + "\r", lambda: "\ufeff" + one(), lambda: one(timestamp=ABSENT),
        lambda: one(timestamp=1000), lambda: one(eventid=""), lambda: b"\xff" + one().encode(),
        *(lambda time=time: one(timestamp=time, elsewhere=1) for time in other_days),
        *(lambda time=time: one() + one(timestamp=time) for time in other_days),
    ]
    return [chance.choice(odd)() if chance.random() < 0.1 else one() for _ in range(count)]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_day_is_built_without_reading_it_back(tmp_path, ranks):
    twins = Twins(tmp_path, ranks)
    write_lines(twins.logs / "app.log.1", untidy_lines(1, 3000))
    last = write_lines(twins.logs / "app.log", untidy_lines(2, 300) + [event()])
    last.write_bytes(last.read_bytes()[:-1])
    oldest = write_lines(twins.logs / "app.log.2.gz", untidy_lines(3, 300))
    oldest.write_bytes(gzip.compress(oldest.read_bytes()))
    assert twins.run() == "0 B"


@pytest.mark.parametrize("seed", range(40 if THOROUGH else 2))
@pytest.mark.slow
def test_other_days_lines_and_the_days_other_logs(tmp_path, seed):
    twins = Twins(tmp_path, ranks=1 + seed % 3)
    for name in "a.log", "c.log", "e.log":
        twins.both("load", "app", write_lines(tmp_path / name, [event(properties={"n": name})]))
    write_lines(twins.logs / "b.log", untidy_lines(seed, 4000, [LATE, EARLY]))
    write_lines(twins.logs / "c.log", [event(timestamp=LATE)] * 9 + [event(properties={"n": "c"})])
    write_lines(twins.logs / "d.log", untidy_lines(seed + 99, 3000, [LATE - 9 * 24 * HOUR]))
    size, unit = twins.run().split()
    assert unit.lower() == "kb" and float(size) < 200  # of over 2 MB


def test_lines_with_no_time_at_the_start_of_a_ranks_share(tmp_path):
    """They follow the line before them, which is of the day in one file and not in the other."""
    for name, time in ("own", NOON), ("other", LATE):
        twins = Twins(tmp_path / name, ranks=2)
        lines = [*untidy_lines(1, 100), event(timestamp=time), *["{" + "x" * 400] * 50]
        write_lines(twins.logs / "app.log", lines + untidy_lines(2, 100))
        assert (twins.run() == "0 B") == (name == "own")


def test_an_access_log(tmp_path):
    twins = Twins(tmp_path, ranks=2)
    lines = [f'10.0.0.{n % 7} - - [08/Nov/2022:12:00:0{n % 3} +0800] "GET /p{n} HTTP/1.1" 200 1 '
             '"-" "Mozilla/5.0"' if n % 50 != 49 else "junk" for n in range(500)]
    write_lines(twins.logs / "access.log", lines)
    assert twins.run() == "0 B"


def test_a_vendors_batches_and_retries(tmp_path):
    def message(n):
        return {"type": "track", "event": "Buy", "messageId": f"m{n % 250}", "anonymousId": "a",
                "timestamp": f"2022-11-{8 - (n % 31 == 30):02}T04:00:00Z", "properties": {"n": n}}

    twins = Twins(tmp_path, settings={"app.preset": "segment"})
    lines = [{"batch": [message(n + 1000 * i) for i in range(n % 3)], "context": {"ip": "10.0.0.1"},
              "extra": 1} if n % 5 == 4 else message(n) for n in range(300)]
    write_lines(twins.logs / "segment.log", map(json.dumps, lines))
    assert re.fullmatch(r"1\.\d kB", twins.run())  # the day before's few lines


@pytest.mark.parametrize("settings, surround", [
    ({"app.prefix": "true"}, lambda line: f"12:00:00 INFO {line}"),
    ({"app.wrapper": "log"}, lambda line: json.dumps({"log": line})),
], ids=["prefix", "wrapper"])
def test_a_stored_lines_hash_covers_what_surrounds_its_event(tmp_path, settings, surround):
    twins = Twins(tmp_path, settings=settings)
    write_lines(twins.logs / "app.log", [surround(event(properties={"n": n})) for n in range(20)])
    assert twins.run() == "0 B"


def test_a_file_that_has_grown(tmp_path):
    twins = Twins(tmp_path)
    lines = untidy_lines(1, 200)
    for count in 100, 200:
        write_lines(twins.logs / "app.log", lines[:count])
        assert twins.run() == "0 B"


def keep_other_settings(twins):
    twins.both("load", "app", write_lines(twins.logs.with_name("old.log"), [event()]))
    twins.both("run", DETAIL)
    twins.both("config", "wash.require", "deviceid")


def forget_a_device(twins):
    twins.both("load", "app", write_lines(twins.logs.with_name("old.log"), [event(deviceid="d1")]))
    twins.both("forget", "--device", "d1")


def carry_a_line_in(twins):
    log = write_lines(twins.logs.with_name("old.log"), [event(timestamp=LATE), event()])
    twins.both("load", "app", log, "--dt", day(-1))


def add_a_long_line(twins):
    write_lines(twins.logs / "long.log", [event(), event(properties={"n": "x" * 300_000})])


def add_a_copy(twins):
    write_lines(twins.logs / "copy.log", untidy_lines(1, 150))


@pytest.mark.parametrize("prepare", [keep_other_settings, forget_a_device, carry_a_line_in,
                                     add_a_long_line, add_a_copy])
def test_what_does_not_fit_the_days_plan_is_read_from_ods(tmp_path, prepare):
    twins = Twins(tmp_path)
    prepare(twins)
    write_lines(twins.logs / "app.log", untidy_lines(1, 200))
    assert twins.run() != "0 B"


def test_a_failed_build_leaves_its_logs_loaded(daybook, tmp_path):
    write_lines(tmp_path / "logs/app.log", [event(), *[event(eventid="")] * 9])
    daybook.run("config", "app.path", tmp_path / "logs")
    assert "9 of its 10 lines were rejected" in daybook.error("run")
    (tmp_path / "logs/app.log").unlink()
    daybook.run("run", settings={"wash.max_rejected": 1})
    assert len(daybook.rows(DETAIL, DAY)) == 1


def test_dates_both_ways_round_stop_the_load(daybook, tmp_path):
    times = ["2022-11-08 12:00:00"] * 2000 + ["11/08/2022 12:00:00", "13/11/2022 12:00:00"]
    write_lines(tmp_path / "logs/app.log", [event(timestamp=time) for time in times])
    assert "has its day first" in daybook.error("run", settings={"app.path": tmp_path / "logs"})
    assert not partitions(daybook)
