"""`forget` under faults and kills, and beside commands that began before it."""

import json

import pytest
from erasure_tools import holders, stored_tables
from fault_trials import Trial, contents, remains_in, states, stored_files
from maintenance_tools import RAW, lines_of, manifest_of, partitions
from reference_check import DETAIL, LENIENT, Checked, column, day, event, noon
from interleaving import USERS, suspended
from fault_sweeps import DISK_ERROR, DISK_FULL, KILL, NO_MEMORY_ONCE, sweep

ANN = "ann.lee2022"
RECORD = "meta.forgotten", None


def hers(number):
    return [event(account=name, deviceid="hers", timestamp=noon(number)) for name in (ANN, "")]


def two_days(daybook):
    checked = Checked(daybook, LENIENT)
    for number in range(2):
        shared = event(account=ANN, timestamp=noon(number))  # in someone else's session
        lines = [*lines_of(number), *hers(number), shared, f'{{"account":"{ANN}']
        checked.load_lines(day(number), lines)
    daybook.run("run", DETAIL)
    return checked


def erasure(daybook):
    two_days(daybook)
    daybook.run("forget", "--mid", "nobody")  # so that every trial has the same salt
    return ["forget", "--account", ANN]


class ErasureTrial(Trial):
    """Ranks publish their days in any order, and a repeated command stops the writers again. So
    each partition is held to its old or its new state, and the record to its last."""

    LASTING = slice(-1, None)

    def record(self):
        manifest = self.warehouse / states(self.warehouse)[-1][RECORD]["manifest"]
        return json.loads(manifest.read_bytes())["ids"]

    def check_sound(self):
        now, old, new = contents(self.warehouse), self.stages[0], self.stages[-1]
        del now[RECORD]
        assert all(partition in (old[key], new[key]) for key, partition in now.items())
        assert now.keys() | {RECORD} == new.keys()
        self.daybook.run("verify")
        is_recorded = not any("pending" in id for id in self.record())
        return is_recorded and all(partition == new[key] for key, partition in now.items())

    def check_recovers(self):
        remains = remains_in(self.warehouse)
        if remains not in self.recovered:
            self.recovered[remains] = self.check_sound()
            self.run(status=0)
            assert self.check_sound() and not holders(self.daybook, ANN)
            kinds = sorted(id["kind"] for id in self.record())
            assert kinds == ["account", "anonymous", "guid", "mid"]
            data = [path for path in stored_files(self.warehouse) if "/checkpoints/" not in path]
            assert len(data) - len(states(self.warehouse)) + 1 == len(self.files_left)
        return self.recovered[remains]


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "kind, faults, sample",
    [
        ("change", [KILL, DISK_FULL, DISK_ERROR], 5),
        ("read", [DISK_ERROR], 3),
        ("own", [NO_MEMORY_ONCE], 3),
    ],
)
def test_faults(daybook, kind, faults, sample):
    sweep(ErasureTrial(daybook, erasure), kind, faults, sample=sample)


@pytest.mark.unsanitized
def test_faults_on_the_second_of_two_ranks(daybook):
    sweep(ErasureTrial(daybook, erasure, ranks=2), "change", [KILL, DISK_ERROR], 1, sample=1)


def assert_gone(daybook):
    assert not holders(daybook, ANN, "hers")
    daybook.run("verify")


def test_a_run_from_before_is_done_again(daybook):
    two_days(daybook).load_lines(day(2), [*lines_of(2), hers(2)[0]])
    command = "run", DETAIL, "--dt", day(2)
    with suspended(daybook, manifest_of(daybook, USERS), *command) as run:
        daybook.run("forget", "--account", ANN)
    assert "again" in run.said and "ann" in column(daybook.rows(DETAIL, day(2)), "account")
    assert_gone(daybook)


def test_a_load_from_before_is_done_again(daybook):
    log = two_days(daybook).write([*hers(1), event(deviceid="kept", timestamp=noon(1))])
    daybook.run("load", "app", log, "--dt", day(5))
    log = log.rename(log.with_name("other.log"))
    log.write_text(hers(1)[0] + "\n" + event(deviceid="more") + "\n")
    with suspended(daybook, manifest_of(daybook, RAW, day(5)), "load", "app", log, "--dt", day(5)):
        daybook.run("forget", "--account", ANN)
    assert len(stored_tables(daybook)[RAW, day(5)]) == 2
    assert_gone(daybook)


def test_what_a_run_builds_from_rows_that_await_their_turn_is_erased_too(daybook):
    two_days(daybook).load_lines(day(2), [*lines_of(2), *hers(2)])
    waiting = manifest_of(daybook, "dws.guid_alias", day(1))
    with suspended(daybook, waiting, "forget", "--account", ANN):
        daybook.run("run", DETAIL, "--dt", day(2))
        assert ANN in column(daybook.rows("dws.dev_acc_bind_w", day(2)), "account")
    assert (DETAIL, day(2)) in partitions(daybook)
    assert_gone(daybook)
