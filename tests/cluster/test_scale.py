"""Days that do not fit in memory, and many ranks: the same rows, within the budget."""

import random
import re
import shutil
import subprocess
from collections import namedtuple

import h5py
import pytest
import xxhash
from harness import PROGRAM, Daybook
from reference_check import DAY, DETAIL, NOON, event, generate, write_lines

MIB = 2**20
BUDGET = 128 * MIB
BOUNDED = f"--memory={BUDGET // MIB}M"
DATED = [DETAIL, "ods.rejected", "dws.dev_acc_bind_w", "dws.guid_alias"]
UNDATED = ["dwd.user_reg_info", "dws.app_device_tmpid"]

Day = namedtuple("Day", "log areas tables peak")


def build(daybook, log, *options, **more):
    """Builds the day, and gives the most memory that any rank held."""
    said = daybook.run("run", "--dt", DAY, f"--input=app={log}", "--profile", *options, **more)
    number, unit = re.search(r"^commit .* ([\d.]+) ([MG])B$", said.stderr, re.M).groups()
    return float(number) * {"M": 1e6, "G": 1e9}[unit]


def idle_peak(tmp_path, ranks=1):
    log = write_lines(tmp_path / "one.log", [event()])
    return build(Daybook(tmp_path / "idle"), log, ranks=ranks)


def digest(daybook, table):
    """How many rows a table has, and their hash. Only rejects may come in any order."""
    days = ["--dt", DAY] if table in DATED else []
    command = [PROGRAM, "-w", daybook.warehouse, "-q", "--ranks=1", "export", table, *days]
    command += ["--format=jsonl", "--out=-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as export:
        hashes = [xxhash.xxh3_64_digest(line) for line in export.stdout]
    assert export.returncode == 0
    if table == "ods.rejected":
        hashes.sort()
    return len(hashes), xxhash.xxh3_128_hexdigest(b"".join(hashes))


def tables(daybook):
    return {table: digest(daybook, table) for table in DATED + UNDATED}


def built_unbounded(folder, *options):
    daybook = Daybook(folder / "warehouse")
    [log], areas = generate(daybook, folder, DAY, *options)
    daybook.run("load", "areas", areas)
    peak = build(daybook, log, "--memory=8G")
    return Day(log, areas, tables(daybook), peak)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """At 128M each of three ranks spills, and the heavy device is merged from several runs."""
    folder = tmp_path_factory.mktemp("large")
    yield built_unbounded(folder, "--events", 800_000, "--heavy", 0.4, "--unique")
    shutil.rmtree(folder)


@pytest.mark.unsanitized
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_day_that_does_not_fit_gives_the_same_rows(large, daybook, tmp_path, ranks):
    daybook.run("load", "areas", large.areas)
    peak = build(daybook, large.log, BOUNDED, ranks=ranks)
    assert peak <= BUDGET + idle_peak(tmp_path, ranks)
    assert peak < large.peak
    assert tables(daybook) == large.tables
    assert large.tables[DETAIL][0] > 780_000


@pytest.mark.unsanitized
@pytest.mark.slow
def test_64_ranks_give_the_same_rows_as_one(daybook, tmp_path):
    alone = built_unbounded(tmp_path / "alone", "--events", 100_000, "--heavy", 0.05)
    daybook.run("load", "areas", alone.areas)
    build(daybook, alone.log, ranks=64)
    assert tables(daybook) == alone.tables
    writers = {path.name.split("-")[-2] for path in daybook.warehouse.glob("dwd/event*/*/*.h5")}
    assert len(writers) > 50


def refusal(daybook, log, **options):
    """What a build says when it fails. It must leave nothing behind."""
    said = daybook.error("run", "--dt", DAY, f"--input=app={log}", BOUNDED, **options)
    assert said.count("daybook:") == said.count("hint:") == 1
    assert not [*daybook.warehouse.glob("commits/*"), *daybook.warehouse.rglob("*.h5")]
    return said


@pytest.mark.unsanitized
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_missing_scratch_folder_is_named(large, daybook, tmp_path, ranks):
    scratch = tmp_path / "missing"
    said = refusal(daybook, large.log, settings={"warehouse.scratch": scratch}, ranks=ranks)
    assert f'"{scratch}"' in said and "No such file" in said and "warehouse.scratch" in said


@pytest.mark.unsanitized
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_full_scratch_folder_is_named(large, daybook, tmp_path, ranks):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    strace = "strace -f --seccomp-bpf -o /dev/null -e trace=pwrite64".split()
    strace += ["-e", "inject=pwrite64:error=ENOSPC:when=20+"]
    options = {"launcher": strace, "settings": {"warehouse.scratch": scratch}}
    said = refusal(daybook, large.log, ranks=ranks, **options)
    assert str(scratch) in said and "No space left" in said and "warehouse.scratch" in said
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_accounts_of_one_device_must_fit(daybook, tmp_path, ranks):
    lines = (event(deviceid="kiosk", account=f"{n:01000}") for n in range(12_000))
    log = write_lines(tmp_path / "kiosk.log", lines)
    said = refusal(daybook, log, ranks=ranks)
    assert 'the accounts of the device "kiosk"' in said and "Raise --memory" in said
    build(daybook, log, "--memory=256M", ranks=ranks)
    assert digest(daybook, "dws.dev_acc_bind_w")[0] == 12_000


def test_one_account_fits_however_long(daybook, tmp_path):
    account = "a" * 12 * MIB
    build(daybook, write_lines(tmp_path / "long.log", [event(account=account)]), BOUNDED)
    assert daybook.rows("dwd.user_reg_info") == [{"user_id": 1, "account": account}]


@pytest.mark.unsanitized
def test_the_profile_leaves_out_the_memory_of_its_launcher(tmp_path):
    ballast = b"x" * 2 * BUDGET
    assert idle_peak(tmp_path) < len(ballast) / 2


@pytest.mark.unsanitized
def test_a_hundred_extra_columns_stay_within_the_budget(daybook, tmp_path):
    rng = random.Random(1)
    numbers = [rng.getrandbits(40) for _ in range(70_000)]
    lines = (event(n=number, timestamp=NOON + at) for at, number in enumerate(numbers))
    extras = {f"app.extra.x{n}": "n:int" for n in range(100)}
    peak = build(daybook, write_lines(tmp_path / "wide.log", lines), BOUNDED, settings=extras)
    assert peak <= BUDGET + idle_peak(tmp_path)
    arguments = "export", DETAIL, "--dt", DAY, "--format=csv", "--out=-"
    rows = daybook.run(*arguments).stdout.splitlines()[1:]
    assert [int(row.rsplit(",", 2)[1]) for row in rows] == numbers


@pytest.mark.unsanitized
@pytest.mark.slow
def test_the_longest_lines_stay_within_the_budget(daybook, tmp_path):
    rng = random.Random(2)
    values = [rng.randbytes(8 * MIB - 100).hex() for _ in range(5)]
    lines = [event(properties={"k": value}, timestamp=NOON + n) for n, value in enumerate(values)]
    log = write_lines(tmp_path / "long.log", [*lines, "x" + lines[0]])
    assert build(daybook, log, BOUNDED) <= BUDGET + idle_peak(tmp_path)
    same = [row["properties"]["k"] for row in daybook.rows(DETAIL, DAY)] == values
    assert same
    log.unlink()


def test_h5py_reads_large_noisy_constant_and_hex_columns(daybook, tmp_path):
    rng = random.Random(3)
    count = 70_000
    ids = [rng.randbytes(16).hex() for _ in range(count)]
    noise = [rng.uniform(-90, 90) for _ in range(count)]
    lines = (event(ip=ids[n], latitude=noise[n], timestamp=NOON + n) for n in range(count))
    build(daybook, write_lines(tmp_path / "columns.log", lines))
    [path] = daybook.warehouse.glob("dwd/event_log_detail/*/*.h5")
    with h5py.File(path) as file:
        columns = file["columns"]
        assert columns["ip/data"][:].tobytes() == "".join(ids).encode()
        assert columns["ip/lengths"][:].tolist() == [32] * count
        assert columns["ip/codes"][:].tolist() == [1] * count
        assert columns["latitude/data"][:].tolist() == noise
