"""Stopping on a signal: alone, with --ranks and under mpirun. test_cluster.py has srun."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGSTOP, SIGTERM, SIGUSR1

import pytest
from backfill import (
    EVENTS_A_DAY,
    assert_same_tables,
    built_days,
    copy_of,
    load_days,
    ranks_of,
    started,
    unpublished_files,
    wait_until,
)
from harness import PROGRAM, json_lines, mpirun
from reference_check import DAY, DETAIL, day, event

DAYS = 300  # More than can be built before a signal arrives.
# At the first such call, a commit has written a file but has not published it.
WRITTEN = "sync_file_range"
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


@pytest.fixture(scope="module")
def many_days(tmp_path_factory):
    return load_days(tmp_path_factory.mktemp("days"), DAYS)


@pytest.fixture
def loaded(many_days, tmp_path):
    return copy_of(many_days, tmp_path / "warehouse")


def signal_at(call, number, tmp_path):
    """The words that start a program, and signal it at a system call."""
    return ["env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-o", tmp_path / "trace",
            f"--trace={call}", f"--inject={call}:signal={int(number)}:when=1"]


def assert_stopped_cleanly(daybook, printed, said):
    built = built_days(daybook)
    assert built == [day(n) for n in range(len(built))] and len(built) < DAYS
    assert said.count("daybook: ") == 1 and "stopped by a signal" in said, said
    assert f"resumes at {day(len(built))}" in said
    results = json_lines(printed)
    assert [result["dt"] for result in results] == built
    assert all(result["app"]["kept"] == EVENTS_A_DAY for result in results)
    assert unpublished_files(daybook) == []


@pytest.mark.parametrize("number", [SIGINT, SIGTERM, SIGUSR1])
@pytest.mark.parametrize("ranks, send", [(1, os.kill), (2, os.kill), (2, os.killpg)])
def test_a_signal_ends_the_whole_run(loaded, number, ranks, send):
    with started(loaded, "run", "--json", "--ranks", ranks) as run:
        wait_until(lambda: built_days(loaded))
        send(run.pid, number)  # To the group is how a terminal sends it.
        assert run.wait(30) == 1, run.said()
    assert_stopped_cleanly(loaded, run.printed(), run.said())


@pytest.mark.parametrize("number, rank", [(SIGINT, 0), (SIGTERM, 2), (SIGUSR1, 1), (SIGUSR1, None)])
def test_a_signal_to_one_rank_or_to_mpirun(loaded, number, rank):
    with started(loaded, "run", "--json", launcher=mpirun(3)) as run:
        wait_until(lambda: built_days(loaded))
        os.kill(run.pid if rank is None else ranks_of(loaded)[rank], number)
        assert run.wait(30) == 1, run.said()
    assert_stopped_cleanly(loaded, run.printed(), run.said())


def test_mpirun_ending_its_ranks_leaves_no_files(loaded):
    with started(loaded, "run", launcher=mpirun(2)) as run:
        wait_until(lambda: built_days(loaded))
        run.terminate()
        assert run.wait(30) == 1
    wait_until(lambda: not ranks_of(loaded))
    assert unpublished_files(loaded) == []


@needs_strace
@pytest.mark.parametrize("number, built", [(SIGINT, []), (SIGTERM, []), (SIGUSR1, [DAY])])
def test_only_sigusr1_finishes_the_day_under_way(tmp_path, number, built):
    daybook = load_days(tmp_path, 3)
    unbroken = copy_of(daybook, tmp_path / "unbroken")
    result = daybook.run("run", "--json", launcher=signal_at(WRITTEN, number, tmp_path), status=1)
    assert built_days(daybook) == built
    assert_stopped_cleanly(daybook, result.stdout, result.stderr)
    daybook.run("run")
    unbroken.run("run")
    assert built_days(daybook) == built_days(unbroken)
    assert_same_tables(daybook, unbroken, 3)


@needs_strace
@pytest.mark.parametrize("call, number", [(WRITTEN, SIGUSR1), ("link,linkat", SIGTERM)])
def test_a_signal_that_stops_nothing_is_no_failure(tmp_path, call, number):
    daybook = load_days(tmp_path, 1)
    daybook.run("run", DETAIL, launcher=signal_at(call, number, tmp_path))
    assert built_days(daybook) == [DAY] and "SIG" in (tmp_path / "trace").read_text()


@needs_strace
def test_a_forced_run_says_where_to_resume(tmp_path):
    daybook = load_days(tmp_path, 2)
    said = daybook.error("run", "--force", launcher=signal_at(WRITTEN, SIGUSR1, tmp_path))
    assert f"from --dt {day(1)}" in said and "same command" not in said


@needs_strace
def test_a_stop_while_loading_app_path_builds_nothing(daybook, many_days, tmp_path):
    pattern = {"app.path": many_days.warehouse.parent / "logs" / "{dt}.log"}
    said = daybook.error("run", settings=pattern, launcher=signal_at(WRITTEN, SIGUSR1, tmp_path))
    assert said.count("daybook: stopped by a signal") == 1
    assert [(row["dt"], row["state"]) for row in daybook.json("status")] == [(DAY, "missing")]


@needs_strace
def test_a_stopped_export_keeps_the_earlier_file(tmp_path):
    daybook = load_days(tmp_path, 1)
    daybook.run("run")
    out = tmp_path / "out" / "events.csv"
    out.parent.mkdir()
    out.write_text("earlier")
    said = daybook.error("export", DETAIL, "--dt", DAY, "--out", out,
                         launcher=signal_at("pwrite64", SIGTERM, tmp_path))
    assert "stopped by a signal" in said
    assert list(out.parent.iterdir()) == [out] and out.read_text() == "earlier"


def waiting_load(daybook, *options, **more):
    return started(daybook, "load", "app", "-", "--dt", DAY, *options, stdin=subprocess.PIPE,
                   **more)


def feed(load):
    """Returns once the load is reading, as this is more than the pipes hold."""
    load.stdin.write(f"{event()}\n".encode() * 100_000)
    load.stdin.flush()


@pytest.mark.parametrize("ranks, number", [(1, SIGINT), (1, SIGTERM), (2, SIGINT)])
def test_a_load_that_waits_for_input_stops(daybook, ranks, number):
    with waiting_load(daybook, "--ranks", ranks) as load:
        feed(load)
        load.send_signal(number)
        assert load.wait(8) == 1
    assert load.said().count("daybook: ") == 1 and "stopped by a signal\n" in load.said()
    assert not [path for path in daybook.warehouse.rglob("*") if path.is_file()]


def test_sigusr1_lets_a_load_finish(daybook):
    with waiting_load(daybook) as load:
        feed(load)
        load.send_signal(SIGUSR1)
        load.stdin.close()
        assert load.wait(30) == 0
    assert daybook.json("status")[0]["logs"][0]["lines"] == 100_000


@pytest.mark.unsanitized
@pytest.mark.slow
def test_a_stop_that_cannot_be_agreed_still_ends_the_job(daybook):
    # Rank 0 waits for input, and so never hears of rank 1's signal.
    with waiting_load(daybook, launcher=mpirun(2)) as load:
        feed(load)
        os.kill(ranks_of(daybook)[1], SIGTERM)
        assert load.wait(30) == 1
    assert "stopped by a signal" in load.said() and not (daybook.warehouse / "commits").exists()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[-1][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("signals", [[SIGINT, SIGINT], [SIGKILL]])
def test_a_second_sigint_kills_and_no_rank_outlives_it(loaded, signals):
    with started(loaded, "run", "--ranks", 2) as run:
        wait_until(lambda: built_days(loaded))
        ranks = ranks_of(loaded)
        os.kill(ranks[1], SIGSTOP)  # So that the first cannot be obeyed.
        for number in signals:
            time.sleep(0.5)
            run.send_signal(number)
        assert run.wait(5) == -signals[-1]
    wait_until(lambda: not any(map(is_running, ranks.values())), 8)


def catches(pid, number):
    mask = Path(f"/proc/{pid}/status").read_text().split("SigCgt:")[1].split()[0]
    return int(mask, 16) >> (number - 1) & 1


@pytest.mark.parametrize("delay", [0, 0.05, 0.1, 0.2])
def test_a_signal_while_the_ranks_start_is_not_lost(loaded, delay):
    with started(loaded, "run", "--ranks", 2) as run:
        wait_until(lambda: Path(f"/proc/{run.pid}/exe").resolve() == PROGRAM)
        wait_until(lambda: catches(run.pid, SIGTERM))
        time.sleep(delay)
        run.terminate()
        assert run.wait(30) == 1, run.said()
    assert "stopped by a signal" in run.said() and len(built_days(loaded)) < DAYS
