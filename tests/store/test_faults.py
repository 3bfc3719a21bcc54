"""Fails each call that a command makes, in turn, and checks what is left behind."""

import resource
from bisect import bisect
from functools import partial

import fault_trials as scenarios
import pytest
from fault_sweeps import (
    DISK_ERROR,
    DISK_FULL,
    KILL,
    NO_MEMORY,
    NO_MEMORY_ONCE,
    check_truthful,
    sweep,
)
from fault_trials import Trial
from harness import THOROUGH, Daybook

pytestmark = pytest.mark.unsanitized


COMMANDS = [
    scenarios.first_load,
    scenarios.load_of_a_grown_file,
    scenarios.load_of_areas,
    scenarios.run_of_a_day,
    scenarios.run_that_spills,
    scenarios.unload,
    scenarios.gc,
]
ON_RANKS = [scenarios.first_load, scenarios.run_of_a_day]
OF_MANY_TABLES = [
    scenarios.run_of_jobs,
    scenarios.run_after_a_late_event,
    scenarios.load_of_business,
    scenarios.load_that_restates,
    scenarios.run_of_the_mall,
    scenarios.run_that_restates,
]


@pytest.mark.parametrize("scenario", [*COMMANDS, scenarios.load_with_a_checkpoint])
def test_every_change_to_a_file(daybook, scenario):
    sweep(Trial(daybook, scenario), "change", [KILL, DISK_FULL, DISK_ERROR])


@pytest.mark.slow
def test_every_change_in_a_run_of_several_days(daybook):
    sweep(Trial(daybook, scenarios.run_of_two_days), "change", [KILL, DISK_FULL])


class LoadingTrial(Trial):
    """A run goes on after a load or a day has failed, so its commits may come in another order."""

    def check_recovers(self):
        self.daybook.run("verify")
        finished = self.counts(scenarios.contents(self.warehouse)) == self.counts(self.stages[-1])
        self.run(status=0)
        self.daybook.run("verify")
        assert self.counts(scenarios.contents(self.warehouse)) == self.counts(self.stages[-1])
        return finished

    @staticmethod
    def counts(state):
        return {key: (entry["rows"], stored[0].get("counts"))
                for key, (entry, stored) in state.items() if key[0].startswith(("ods", "dwd"))}


@pytest.mark.slow
def test_a_run_that_loads_and_builds_in_one_pass(daybook, tmp_path):
    sweep(Trial(daybook, scenarios.run_that_loads), "change", [KILL, DISK_FULL], sample=4)
    (tmp_path / "other").mkdir()
    trial = LoadingTrial(Daybook(tmp_path / "other/warehouse"), scenarios.run_that_loads)
    sweep(trial, "read", [DISK_ERROR], sample=4)
    sweep(trial, "own", [NO_MEMORY_ONCE], sample=8)


@pytest.mark.parametrize("scenario", OF_MANY_TABLES)
@pytest.mark.slow
def test_commands_that_write_many_tables(daybook, scenario):
    trial = Trial(daybook, scenario)
    sweep(trial, "change", [KILL, DISK_FULL], sample=4)
    sweep(trial, "read", [DISK_ERROR], sample=3)
    sweep(trial, "own", [NO_MEMORY_ONCE], sample=8)


@pytest.mark.parametrize("scenario", [scenarios.unload_of_a_file, scenarios.unload_of_business])
def test_an_unload_takes_its_figures_with_it_or_does_nothing(daybook, scenario):
    trial = Trial(daybook, scenario)
    sweep(trial, "change", [KILL, DISK_FULL], sample=3)
    sweep(trial, "read", [DISK_ERROR], sample=8)
    sweep(trial, "own", [NO_MEMORY_ONCE], sample=6)


@pytest.mark.parametrize("scenario", COMMANDS)
def test_reads(daybook, scenario):
    sweep(Trial(daybook, scenario), "read", [DISK_ERROR], sample=10)


@pytest.mark.parametrize("scenario", COMMANDS)
@pytest.mark.parametrize("kind", ["own", "library"])
def test_allocations(daybook, scenario, kind):
    sweep(Trial(daybook, scenario), kind, [NO_MEMORY_ONCE, NO_MEMORY], sample=8)


def test_allocations_inside_hdf5_leave_the_old_state_even_if_it_crashes(daybook):
    sweep(Trial(daybook, scenarios.load_of_areas), "hdf5", [NO_MEMORY_ONCE], sample=20)


@pytest.mark.parametrize("scenario, span", [
    (scenarios.load_of_areas, 2**22), (scenarios.run_of_jobs, 2**25),
])
@pytest.mark.slow
def test_a_real_limit_on_memory_never_crashes_hdf5_duckdb_or_anything_else(daybook, scenario, span):
    """DuckDB has an allocator of its own, so only a real limit makes it fail."""
    trial = Trial(daybook, scenario)

    def run_within(limit):
        trial.restore()
        cap = partial(resource.setrlimit, resource.RLIMIT_AS, (limit, limit))
        return daybook.run(*trial.command, status=None, preexec_fn=cap)

    step = span // (128 if THOROUGH else 16)
    limits = range(2**24, 2**29, step)
    enough = limits[bisect(limits, False, key=lambda limit: run_within(limit).returncode == 0)]
    for limit in range(enough - span, enough, step):
        result = run_within(limit)
        check_truthful(trial, result, trial.check_recovers(), NO_MEMORY)


@pytest.mark.parametrize("scenario", ON_RANKS)
@pytest.mark.parametrize("rank", [0, 1])
def test_changes_on_one_of_two_ranks(daybook, scenario, rank):
    sweep(Trial(daybook, scenario, ranks=2), "change", [KILL, DISK_ERROR], rank, sample=2)


@pytest.mark.parametrize("scenario", [*ON_RANKS, scenarios.run_of_jobs])
@pytest.mark.parametrize("rank", [0, 1])
def test_allocations_on_one_of_two_ranks(daybook, scenario, rank):
    sweep(Trial(daybook, scenario, ranks=2), "own", [NO_MEMORY_ONCE], rank, sample=3)
