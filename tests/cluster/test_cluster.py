"""Three hosts and a real SLURM, made of network namespaces: see tests/cluster/README.md."""

import configparser
import os
import shutil
import subprocess
import time
from pathlib import Path
from signal import SIGCONT, SIGSTOP

import pytest
from backfill import (
    assert_same_tables,
    built_days,
    copy_of,
    load_days,
    ranks_of,
    started,
    unpublished_files,
    wait_until,
)
from cluster_hosts import lacking
from harness import PROGRAM, ROOT, THOROUGH, Daybook, json_lines, other_mpi
from reference_check import DAY, DETAIL, assert_same_rows, day

pytestmark = [pytest.mark.unsanitized, pytest.mark.xdist_group("cluster")]

DAYS = 30
EVERY_DAY = [day(number) for number in range(DAYS)]
SCRIPTS = ROOT / "cluster"
SRUN = ["srun", "--mpi=pmix", "--nodes=3", "--ntasks=3"]
THREE_NODES = ["--nodes=3", "--ntasks-per-node=1"]


@pytest.fixture(scope="module")
def slurm(hosts):
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program):
            lacking(program)
    hosts.script("slurm.sh", "up")
    yield hosts
    hosts.script("slurm.sh", "down")


@pytest.fixture(scope="module")
def unbuilt(tmp_path_factory):
    return load_days(tmp_path_factory.mktemp("days"), DAYS)


@pytest.fixture(scope="module")
def alone(unbuilt):
    """The same days, built by one process."""
    daybook = copy_of(unbuilt, unbuilt.warehouse.with_name("alone"))
    daybook.run("run")
    return daybook


@pytest.fixture
def loaded(unbuilt, tmp_path):
    return copy_of(unbuilt, tmp_path / "warehouse")


def log_of(unbuilt, dt):
    return unbuilt.warehouse.parent / "logs" / f"{dt}.log"


def test_doctor_on_three_hosts(hosts, daybook):
    result = daybook.run("doctor", "--json", launcher=hosts.mpirun(6, tuned=True), ranks=None)
    ranks = json_lines(result.stdout)
    assert [rank["host"] for rank in ranks] == ["node1", "node2", "node3"] * 2
    assert all(rank["links_watched"] for rank in ranks) and "mpirun.conf" not in result.stderr
    for host, warns in (0, True), (2, False):
        untuned = daybook.run("doctor", launcher=hosts.mpirun(on_host=host), ranks=None)
        assert ("mpirun.conf" in untuned.stderr) == warns


@pytest.mark.slow
def test_mpirun_survives_a_short_cut_and_a_long_silence(hosts, daybook, unbuilt, alone):
    logs = log_of(unbuilt, DAY).parent
    daybook.run("load", "app", logs, launcher=hosts.mpirun(), ranks=None)
    with started(daybook, "run", launcher=hosts.mpirun()) as run:
        wait_until(lambda: built_days(daybook))
        silent = ranks_of(daybook)[2]
        hosts.link("cut", 2)
        os.kill(silent, SIGSTOP)
        try:
            time.sleep(6)
        finally:
            hosts.link("restore", 2)
        time.sleep(19)
        os.kill(silent, SIGCONT)
        assert len(built_days(daybook)) < DAYS
        assert run.wait(120) == 0, run.said()
    assert "on 3 ranks" in run.said()
    assert_same_tables(daybook, alone, DAYS)


def cut_during_run(cluster, daybook, launcher, host):
    """Returns what the job said."""
    with started(daybook, "run", launcher=launcher) as run:
        wait_until(lambda: built_days(daybook))
        cluster.link("cut", host)
        try:
            since = time.monotonic()
            assert run.wait(60) != 0
            print(f"ended {time.monotonic() - since:.1f} s after the cut, with {run.returncode}")
            wait_until(lambda: not ranks_of(daybook), 30)
        finally:
            cluster.link("restore", host)
    assert len(built_days(daybook)) < DAYS
    daybook.run("verify")
    return run.said()


# The version of Open MPI, mpirun's host, and the one that is lost. Each case waits half a minute.
CUTS = [(4, 1, 2), (5, 1, 3)] + [(4, 0, 1), (4, 2, 2), (5, 2, 2)] * THOROUGH


@pytest.mark.parametrize("version, on_host, lost", CUTS)
def test_a_cut_link_ends_mpirun_and_a_rerun_completes(hosts, loaded, alone, version, on_host, lost):
    env = other_mpi("DAYBOOK_OPENMPI5") if version == 5 else None
    launcher = hosts.mpirun(tuned=on_host == 0, on_host=on_host, env=env)
    said = cut_during_run(hosts, loaded, launcher, lost)
    assert "has had no answer from host" in said or on_host == 0
    loaded.run("run", launcher=launcher, ranks=None)
    assert built_days(loaded) == EVERY_DAY
    assert_same_tables(loaded, alone, DAYS)


def test_srun_without_pmix_is_refused(slurm, loaded):
    said = loaded.error("run", launcher=[*slurm.head, "srun", "--nodes=3"], ranks=None)
    assert said.count("srun started 3 tasks") == 1 and "--mpi=pmix" in said
    assert built_days(loaded) == []


@pytest.mark.slow
def test_a_backfill_requeues_itself(slurm, loaded, alone):
    job = slurm.submit(*THREE_NODES, SCRIPTS / "backfill.sbatch", loaded.warehouse, DAY,
                       EVERY_DAY[-1])
    wait_until(lambda: built_days(loaded))
    slurm.run("scancel", "--batch", "--signal=USR1", job)  # as near the time limit
    slurm.await_state(job, "PENDING")
    done = len(built_days(loaded))
    assert done < DAYS and unpublished_files(loaded) == []
    time.sleep(2)  # A node refuses a job that starts again in the second in which it ended.
    slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now")  # Not in two minutes.
    ended, restarts = slurm.end_of(job), "1"
    if "launch failed" in Path(ended["StdOut"]).read_text():
        # On a busy machine a node may still refuse it, before daybook has started.
        time.sleep(3)
        slurm.run("scontrol", "requeue", job)
        slurm.await_state(job, "PENDING")
        slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now")
        ended, restarts = slurm.end_of(job), "2"
    said = Path(ended["StdOut"]).read_text()
    assert (ended["JobState"], ended["Restarts"]) == ("COMPLETED", restarts), said
    assert f"resumes at {day(done)}" in said and "on 3 ranks" in said
    assert built_days(loaded) == EVERY_DAY
    assert_same_tables(loaded, alone, DAYS)


def test_a_backfill_that_fails_is_not_requeued(slurm, daybook):
    job = slurm.submit(SCRIPTS / "backfill.sbatch", daybook.warehouse, DAY, day(1))
    ended = slurm.end_of(job)
    assert (ended["JobState"], ended["Restarts"]) == ("FAILED", "0")
    assert "has any logs" in Path(ended["StdOut"]).read_text()


def test_one_day_and_then_scancel(slurm, loaded, alone):
    script = [*THREE_NODES, SCRIPTS / "day.sbatch", loaded.warehouse]
    assert slurm.end_of(slurm.submit(*script, DAY))["ExitCode"] == "0:0"
    assert built_days(loaded) == [DAY]
    assert_same_rows(loaded.rows(DETAIL, DAY), alone.rows(DETAIL, DAY))

    job = slurm.submit(*script)
    wait_until(lambda: len(built_days(loaded)) > 1)
    slurm.run("scancel", job)
    slurm.end_of(job)
    slurm.await_idle()
    assert len(built_days(loaded)) < DAYS and unpublished_files(loaded) == []


@pytest.mark.parametrize("name", ["INT", "USR1"])
def test_a_signal_under_srun(slurm, loaded, name):
    launcher = [*slurm.head, *SRUN, "--kill-on-bad-exit"]
    with started(loaded, "run", "--json", launcher=launcher) as run:
        wait_until(lambda: built_days(loaded))
        slurm.run("scancel", f"--signal={name}", "--partition=test")
        assert run.wait(30) == 1, run.said()
    assert run.said().count("daybook: stopped by a signal") == 1
    assert [result["dt"] for result in json_lines(run.printed())] == built_days(loaded)
    assert unpublished_files(loaded) == []


@pytest.mark.slow
def test_a_chain_of_load_run_and_export(slurm, tmp_path, unbuilt, alone):
    def states(logs, out):
        jobs = slurm.run(SCRIPTS / "chain.sh", tmp_path / "a warehouse", DAY, logs, out,
                         *THREE_NODES).split()
        return [slurm.end_of(job)["JobState"] for job in jobs]

    out = tmp_path / "the events.jsonl"
    assert states(tmp_path / "no logs", out) == ["FAILED", "CANCELLED", "CANCELLED"]
    assert states(log_of(unbuilt, DAY), out) == ["COMPLETED"] * 3
    assert_same_rows(json_lines(out.read_text()), alone.rows(DETAIL, DAY))


def test_the_scrontab_line_runs_a_night(slurm, daybook, unbuilt, tmp_path):
    # Debian 12 ships no scrontab, so the entry becomes the batch job that scrontab would make.
    daybook.run("config", "app.path", tmp_path / "{dt}.log")
    shutil.copy(log_of(unbuilt, DAY), tmp_path)
    *options, line = (SCRIPTS / "scrontab").read_text().replace("#SCRON", "#SBATCH").splitlines()
    command = line.split(maxsplit=5)[5].replace(" daybook ", f" {PROGRAM} ")
    script = tmp_path / "night.sbatch"
    script.write_text("\n".join(["#!/bin/sh", *options, command]).replace("/shared", str(tmp_path)))
    job = slurm.submit("--nodes=3", script)
    assert slurm.end_of(job)["ExitCode"] == "0:0" and built_days(daybook) == [DAY]
    assert "on 6 ranks" in (tmp_path / "daybook-nightly.log").read_text()


@pytest.mark.slow
def test_a_cut_link_ends_srun_and_a_rerun_completes(slurm, loaded, alone):
    said = cut_during_run(slurm, loaded, [*slurm.head, *SRUN], 2)
    assert "has had no answer from host 10.77.0.12" in said
    slurm.await_idle()
    loaded.run("run", launcher=[*slurm.head, *SRUN], ranks=None)
    assert built_days(loaded) == EVERY_DAY
    assert_same_tables(loaded, alone, DAYS)


def test_the_cron_line_and_the_service_run_a_night(tmp_path, unbuilt):
    unit = configparser.ConfigParser()
    unit.read(SCRIPTS / "daybook.service")
    cron = (SCRIPTS / "crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    for name, line in ("cron", cron), ("service", unit["Service"]["ExecStart"]):
        daybook = Daybook(tmp_path / name)
        daybook.run("config", "app.path", log_of(unbuilt, "{dt}"))
        words = line.replace("/srv/warehouse", str(daybook.warehouse)).split()
        subprocess.run(words, executable=PROGRAM, check=True, capture_output=True)
        assert built_days(daybook) == EVERY_DAY


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_units(tmp_path):
    units = [tmp_path / unit.name for unit in SCRIPTS.glob("daybook*")]
    for unit in units:
        text = (SCRIPTS / unit.name).read_text()
        unit.write_text(text.replace("ExecStart=daybook", f"ExecStart={PROGRAM}"))
    result = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert result.returncode == 0 and "daybook" not in result.stderr, result.stderr


def test_the_documented_backup_while_a_run_commits(tmp_path):
    recipe = (ROOT / "docs/operations.md").read_text().split("## Backup")[1].split("```")[1]
    daybook, backup = load_days(tmp_path, 300), Daybook(tmp_path / "backup")
    folders = {"WAREHOUSE": str(daybook.warehouse), "BACKUP": str(backup.warehouse)}
    with started(daybook, "run", "--ranks", 1):
        wait_until(lambda: built_days(daybook))
        subprocess.run(["sh"], input=recipe.removeprefix("sh"), text=True, env=os.environ | folders)
    copied = len(built_days(backup))
    assert copied and built_days(backup) == built_days(daybook)[:copied]
    assert_same_rows(*(each.rows(DETAIL, DAY, day(copied - 1)) for each in (backup, daybook)))
    backup.run("verify")
