"""Replays a command's changes on a model of a disk, and cuts the power after each of them.

The model promises only what POSIX does: a file's bytes last once the file is synced, and a name
once its folder is. Of the rest, any part may have reached the disk.
"""

import errno
from pathlib import Path

import fault_trials as scenarios
import pytest
from disk_model import Disk, check_result_lasts, images, restart_with
from fault_trials import Trial
from harness import THOROUGH

pytestmark = pytest.mark.unsanitized

COMMANDS = [
    scenarios.first_load,
    scenarios.load_of_a_grown_file,
    scenarios.load_with_a_checkpoint,
    scenarios.load_of_areas,
    scenarios.load_that_restates,
    scenarios.run_of_a_day,
    scenarios.unload,
    scenarios.unload_of_a_file,
    scenarios.gc,
]


def check_every_cut(trial, calls, subsets):
    disk, seen = Disk(trial), set()
    for step, call in enumerate(calls):
        disk.apply(*call)
        for image in set(images(disk, step, subsets)) - seen:
            seen.add(image)
            restart_with(trial, image)
            trial.check_recovers()
    check_result_lasts(trial, calls, subsets)
    print(f"{len(seen)} different disks from {len(calls)} steps")


@pytest.mark.parametrize("scenario", COMMANDS + [scenarios.run_of_two_days] * THOROUGH)
def test_a_cut_after_every_step(daybook, scenario):
    trial = Trial(daybook, scenario)
    check_every_cut(trial, trial.clean_calls("change"), subsets=10 if THOROUGH else 1)


@pytest.mark.parametrize("scenario", [scenarios.first_load, scenarios.run_of_a_day])
def test_every_rank_has_synced_before_the_commit(daybook, scenario):
    trial = Trial(daybook, scenario, ranks=3)
    calls = trial.clean_calls("change")
    assert {rank for rank, call, *_ in calls if call == "write"} > {"0"}
    commit = [call[1] for call in calls].index("link")
    folder_sync = ["0", "sync", str(trial.warehouse / "commits")]
    check_result_lasts(trial, [*calls[: commit + 1], folder_sync], subsets=3)


@pytest.mark.parametrize("scenario", [scenarios.first_load, scenarios.run_of_a_day])
@pytest.mark.slow
def test_a_rerun_makes_good_the_syncs_that_a_failed_command_missed(daybook, scenario):
    trial = Trial(daybook, scenario)
    for at, call in enumerate(trial.clean_calls("change"), 1):
        if call[1] == "sync":
            trial.restore()
            trial.run(kind="change", at=at, errno=errno.EIO, lasts=1)
            first = trial.calls()
            trial.run(status=0, kind="change")
            check_result_lasts(trial, first + trial.calls())


@pytest.mark.parametrize("scenario", [scenarios.first_load, scenarios.run_of_a_day])
def test_the_check_fails_when_a_sync_is_taken_out(daybook, scenario):
    trial = Trial(daybook, scenario)
    calls = trial.clean_calls("change")
    check_result_lasts(trial, calls)
    # Some folders are synced in case another writer has changed them, so try only the changed.
    changed = {call[2] for call in calls if call[1] == "write"}
    changed |= {str(Path(call[2]).parent) for call in calls if call[1] in ("create", "mkdir")}
    assert len(changed) > 8
    for path in changed:
        with pytest.raises((AssertionError, OSError, ValueError)):
            check_result_lasts(trial, [call for call in calls if call[1:] != ["sync", path]])
