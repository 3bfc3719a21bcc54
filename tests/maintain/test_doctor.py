"""`doctor`, and the checks by which `load` and `run` refuse ranks that do not see the same."""

import os
import re
import shutil
import subprocess

import pytest
from backfill import built_days, copy_of, load_days, unpublished_files
from harness import PROGRAM, SANITIZER_REPORT, json_lines, mpirun
from reference_check import DAY, DETAIL, event, write_lines

CHECKS = ["shared", "fsync", "link", "scratch", "memory", "duckdb", "private"]
LINES = [event(deviceid=f"d{n:04}") for n in range(2000)]
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


def two_ranks(first, second, status=1):
    """Runs one job whose ranks have command lines of their own."""
    launcher = mpirun(1)
    result = subprocess.run(
        [str(word) for word in (*launcher, *first, ":", *launcher[-4:], *second)],
        capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, timeout=120,
    )
    assert result.returncode == status, result.stderr
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    assert len(re.findall("daybook: (?!warning)", result.stderr)) == status, result.stderr
    return result


def command(daybook, *arguments, program=PROGRAM):
    return [program, "-w", daybook.warehouse, *arguments]


def seeing(other, path):
    """The words that start a program which finds the folder `other` at `path`."""
    unshare = ["unshare", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("needs root, for a mount namespace")
    return [*unshare, "sh", "-ec", 'mount -n --bind "$0" "$1"; shift; exec "$@"', other, path]


def failed_checks(result):
    return [[name for name in CHECKS if not rank["checks"][name]]
            for rank in json_lines(result.stdout)]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_sound_host_passes_and_nothing_is_left(daybook, tmp_path, ranks):
    options = {"ranks": ranks, "settings": {"warehouse.scratch": tmp_path}}
    heading, *rows = daybook.run("doctor", **options).stdout.splitlines()
    assert heading.split()[:10] == ["rank", "host", "version", *CHECKS]
    assert [row.split()[3:9] for row in rows] == [["ok"] * 5 + ["v2.0.0"]] * ranks
    results = daybook.json("doctor", "--memory", "128M", **options)
    assert [result["rank"] for result in results] == list(range(ranks))
    for result in results:
        assert result["checks"] == dict.fromkeys(CHECKS, True) and "error" not in result
        assert result["memory"] == 128 << 20 and result["host"] == os.uname().nodename
        assert result["scratch_free"] == pytest.approx(shutil.disk_usage(tmp_path).free, rel=0.5)
    assert list(tmp_path.rglob("*")) == [daybook.warehouse]


@pytest.mark.parametrize("options, check, said", [
    (["--set", "warehouse.scratch=/no/such/folder"], "scratch", "Set warehouse.scratch"),
    (["--memory", "100000G"], "memory", "Lower --memory"),
])
def test_a_hosts_problem_is_told_once(daybook, options, check, said):
    result = daybook.run("doctor", "--json", *options, ranks=2, status=1)
    assert failed_checks(result) == [[check]] * 2 and result.stderr.count(said) == 1
    assert daybook.run("doctor", *options, status=1).stdout.count("FAILED") == 1


@pytest.mark.parametrize("library, said", [
    ("/no/such/libduckdb.so", "could not load DuckDB"), ("libm.so.6", "is not DuckDB 2.0"),
])
def test_a_rank_without_duckdb(daybook, library, said):
    doctor = command(daybook, "doctor", "--json")
    result = two_ranks(doctor, ["env", f"DAYBOOK_DUCKDB={library}", *doctor])
    assert failed_checks(result) == [[], ["duckdb"]]
    assert [rank["duckdb"] for rank in json_lines(result.stdout)] == ["v2.0.0", None]
    assert said in result.stderr and "rank 1 (host " in result.stderr


@needs_strace
@pytest.mark.parametrize("calls, fault, failed, said", [
    ("link,linkat", "error=EPERM", ["link"], "hard links"),
    ("link,linkat", "retval=0", ["link"], "replaces a name that is taken"),
    ("fsync", "error=EIO", ["fsync", "link"], "could not sync"),
])
def test_a_file_system_that_cannot_commit(daybook, tmp_path, calls, fault, failed, said):
    doctor = command(daybook, "doctor", "--json")
    faulty = ["strace", "-o", tmp_path / "trace", f"--trace={calls}", f"--inject={calls}:{fault}"]
    result = two_ranks(doctor, faulty + doctor)
    assert failed_checks(result) == [[], failed]
    assert said in result.stderr and "rank 1 (host " in result.stderr
    assert not list(daybook.warehouse.iterdir())


@pytest.mark.parametrize("words", [
    ["doctor"], ["run"], ["verify"], ["load", "app", "LOG", "--dt", DAY],
])
@pytest.mark.slow
def test_a_copy_of_the_warehouse_is_not_the_warehouse(tmp_path, words):
    daybook = load_days(tmp_path, 1)
    other = copy_of(daybook, tmp_path / "copy")
    before = set(tmp_path.rglob("*")) | {write_lines(tmp_path / "more.log", LINES)}
    words = [tmp_path / "more.log" if word == "LOG" else word for word in words]
    said = two_ranks(command(daybook, *words), command(other, *words)).stderr
    assert "is not the same folder on rank 1" in said and "every host mounts" in said
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_a_rank_without_the_zones_rules(daybook, tmp_path):
    log = write_lines(tmp_path / "app.log", LINES)
    job = command(daybook, "run", "--dt", DAY, "--input", f"app={log}")
    said = two_ranks(job, ["env", f"TZDIR={tmp_path}", *job]).stderr
    assert "on rank 1" in said and "Install tzdata" in said
    assert not daybook.warehouse.exists()


def test_a_relative_warehouse_in_two_working_folders(tmp_path):
    log = write_lines(tmp_path / "app.log", LINES)
    load = [PROGRAM, "load", "app", log, "--dt", DAY]
    (tmp_path / "elsewhere").mkdir()
    said = two_ranks(["-wdir", tmp_path, *load], ["-wdir", tmp_path / "elsewhere", *load]).stderr
    assert "absolute path" in said
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [log]


@pytest.mark.parametrize("layer, words", [
    ("dwd", ["run", "--dt", DAY, "--input"]), ("ods", ["load", "app", "--dt", DAY]),
])
def test_rank_0_must_see_every_file_before_it_publishes(daybook, tmp_path, layer, words):
    log = write_lines(tmp_path / "app.log", LINES * 20 if layer == "ods" else [
        event(deviceid=f"d{n}") for n in range(100_000)
    ])
    (daybook.warehouse / layer).mkdir(parents=True)
    (tmp_path / "local").mkdir()
    job = command(daybook, *words, log if layer == "ods" else f"app={log}")
    said = two_ranks(job, seeing(tmp_path / "local", daybook.warehouse / layer) + job).stderr
    assert re.search("rank 0 does not see .*, which rank 1 wrote", said)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [log]


def with_other_input(daybook, tmp_path, words, lines, status=1):
    """Rank 1 finds `lines` in the log, with the same time of change."""
    log = write_lines(tmp_path / "logs" / "app.log", LINES)
    (tmp_path / "other").mkdir()
    if lines is not None:
        shutil.copystat(log, write_lines(tmp_path / "other" / "app.log", lines))
    job = command(daybook, *[word.format(log) for word in words], "--dt", DAY)
    return two_ranks(job, seeing(tmp_path / "other", log.parent) + job, status).stderr


@pytest.mark.parametrize("words", [["run", "--input", "app={}"], ["load", "app", "{}"]])
@pytest.mark.parametrize("lines, said", [
    (None, "does not see the file"),
    (LINES[:-1], "bytes on rank 1"),
    (LINES + LINES[:1], "bytes on rank 1"),
    (LINES[:1500] + [event(deviceid="other")] + LINES[1501:], "has other content on rank 1"),
], ids=["missing", "shorter", "longer", "changed"])
def test_another_input_at_the_same_path(daybook, tmp_path, words, lines, said):
    assert said in with_other_input(daybook, tmp_path, words, lines)
    assert not [path for path in daybook.warehouse.rglob("*") if path.is_file()]


def test_a_true_copy_of_the_input_will_do(daybook, tmp_path):
    with_other_input(daybook, tmp_path, ["run", "--input", "app={}"], LINES, status=0)
    assert len(daybook.rows(DETAIL, DAY)) == len(LINES)


@pytest.mark.parametrize("second, said", [
    (["run", "--dt", DAY, "--set", "session.gap=1m"], "has the setting session.gap = 1m, unlike"),
    (["run", "--dt", "2022-11-09"], f"has --dt 2022-11-09, but rank 0 has --dt {DAY}"),
    (["run"], f"lacks --dt {DAY}"),
    (["status", "--dt", DAY], "has the command `status`"),
])
def test_ranks_must_be_given_the_same_work(tmp_path, second, said):
    daybook = load_days(tmp_path, 1)
    assert said in two_ranks(command(daybook, "run", "--dt", DAY), command(daybook, *second)).stderr
    assert built_days(daybook) == []


def test_ranks_may_differ_in_what_concerns_their_own_host(tmp_path):
    daybook = load_days(tmp_path, 1)
    (tmp_path / "mount").symlink_to(daybook.warehouse)
    own = ["--memory", "200M", "--set", f"warehouse.scratch={tmp_path}", "--set", "session.gap=10m"]
    two_ranks(command(daybook, "run"), [PROGRAM, "-w", tmp_path / "mount", "run", *own], status=0)
    assert built_days(daybook) == [DAY] and unpublished_files(daybook) == []


@pytest.mark.parametrize("word", ["doctor", "run"])
@pytest.mark.slow
def test_another_release_on_one_rank(daybook, tmp_path, word):
    version = daybook.run("--version").stdout.split()[1]
    later = "9" + version[1:]
    program = shutil.copy(PROGRAM, tmp_path / "later")
    old, new = (f"{text}\0".encode() for text in (version, later))
    program.write_bytes(PROGRAM.read_bytes().replace(old, new))
    said = two_ranks(command(daybook, word), command(daybook, word, program=program)).stderr
    assert f"runs daybook {later}, but rank 0 runs {version}" in said
    assert not daybook.warehouse.exists()
