"""`export --format parquet` and `tables --ddl hive`, read back by DuckDB, pyarrow and Spark."""

import errno
import itertools
import os
import random
import resource
import shutil
from decimal import Decimal
from pathlib import Path

import pytest
from export_tools import DAY, NEXT_DAY, days_of, is_mirrored, plain, put_awkward_day
from harness import BUILD, Daybook
from parquet_tools import read
from stored_rows import DETAIL, event, put

USERS = "dwd.user_reg_info"
BOTH_DAYS = ("--dt", DAY, "--to", NEXT_DAY)
SMALL_FILES = ("--file-size", "1K")


def export(daybook, out, *options, table=DETAIL, **keywords):
    """Exports, and gives the job that reads the result."""
    days = () if "--dt" in options or table == USERS else ("--dt", DAY)
    daybook.run("export", table, *days, "--format=parquet", "--out", out, *options, **keywords)
    return {"folder": str(out), "dated": any(out.glob("dt=*"))}


def assert_read_as(expected, *jobs):
    for reader in "duckdb", "pyarrow":
        for rows in read(reader, *jobs):
            assert plain(rows) == expected
            assert not rows or list(rows[0]) == list(expected[0])


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def put_groups(daybook, dt, count, mark="a"):
    """Stores a day of so many groups, of a row each. Gives the rows."""
    noise = random.Random(mark).randbytes(1000).hex()
    rows = [event(account=f"{mark}{n}", ip="x" * 2**22 + noise) for n in range(count)]
    put(daybook, DETAIL, dt, rows)
    return [row | {"dt": dt} for row in rows]


def export_every_table(every_table, folder):
    daybook, tables = every_table
    daybook.run("export", "--all", "--out", folder)
    jobs = []
    for table in tables:
        out = folder.joinpath(*table["table"].split("."))
        assert out.exists() == is_mirrored(table), table["table"]
        if not out.exists():
            export(daybook, out, *days_of(table), table=table["table"])
        jobs.append({"folder": str(out), "dated": table["dated"]})
    return jobs


@pytest.mark.slow
def test_every_table_reads_as_its_json_lines(every_table, tmp_path):
    jobs = export_every_table(every_table, tmp_path)
    for reader in "duckdb", "pyarrow":
        for table, rows in zip(every_table[1], read(reader, *jobs), strict=True):
            assert plain(rows) == table["rows"], (reader, table["table"])


@pytest.mark.unsanitized
def test_spark_reads_every_table_from_its_folder_and_through_the_ddl(every_table, tmp_path):
    daybook, tables = every_table
    jobs = export_every_table(every_table, tmp_path / "all")
    statements = daybook.run("tables", "--ddl=hive", "--location", tmp_path / "all").stdout
    for number, (job, table) in enumerate(zip(jobs, tables)):
        job.update(table=table["table"], ddl="" if number else statements)
    expected = [table["rows"] for table in tables]

    awkward = Daybook(tmp_path / "awkward")
    rows = put_awkward_day(awkward, 2000)
    put(awkward, DETAIL, NEXT_DAY, [])
    for codec in "snappy", "zstd", "gzip":
        job = export(awkward, tmp_path / f"{codec}'s;$", *BOTH_DAYS, "--compression", codec)
        ddl = awkward.run("tables", DETAIL, "--ddl=hive", "--location", job["folder"]).stdout
        jobs.append(job | {"table": DETAIL, "ddl": f"DROP TABLE {DETAIL};{ddl}"})
        expected.append(rows)

    def in_order(rows):
        return sorted(plain(rows), key=lambda row: row.get("dt", ""))

    for job, rows, ways in zip(jobs, expected, read("spark", *jobs, cwd=tmp_path), strict=True):
        assert [in_order(way) for way in ways] == [rows, rows], job["table"]


def test_every_type_and_kind_of_value_in_each_compression(daybook, tmp_path):
    rows = put_awkward_day(daybook, 1500)
    put(daybook, DETAIL, NEXT_DAY, [], ["price:decimal"])
    codecs = ["SNAPPY", "ZSTD", "GZIP"]
    jobs = [export(daybook, tmp_path / name, "--compression", name) for name in codecs]
    jobs[0]["dictionaries"] = ["district"]  # Two of its broken texts are the same as UTF-8.
    assert_read_as(rows, *jobs, export(daybook, tmp_path / "with an empty day", *BOTH_DAYS))
    assert files_in(tmp_path / "SNAPPY").items() < files_in(tmp_path / "with an empty day").items()
    footers = read("footers", *jobs)
    assert [footer["groups"][0]["columns"][0]["compression"] for footer in footers] == codecs
    assert footers[0]["types"].items() >= {
        ("properties", "map<string, string ('properties')>"),
        ("price", "decimal128(19, 2)"),
        ("day", "date32[day]"),
        ("moment", "string"),
        ("timestamp", "int64"),
    }


def test_an_empty_partition_keeps_its_columns(daybook, tmp_path):
    put(daybook, USERS, None, [])
    job = export(daybook, tmp_path / "out", table=USERS, ranks=2)
    assert_read_as([], job)
    assert read("footers", job) == [
        {"types": {"user_id": "int64", "account": "string"}, "groups": []}
    ]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Two groups, with runs of all lengths, and texts that repeat only after many that do not."""
    daybook = Daybook(tmp_path_factory.mktemp("large") / "warehouse")
    rng = random.Random(8)
    maps = [None, {}, {"a": None}, {"a": "1"}, {"b": "1", "a": "2", "c": "北"}]
    rows = []
    while len(rows) < 64_000:
        pairs, late = rng.choice(maps), rng.choice([None, "北京", "é", "z"])
        for _ in range(rng.choice([1, 1, 1, 2, 7, 8, 9, 31, 32, 33, 600])):
            number = len(rows)
            text = f"{number:x}" if number < 3000 else late
            price = rng.randrange(-999, 999)
            rows.append(dict(user_id=-number, account="", text=text, properties=pairs, price=price))
    put(daybook, USERS, None, rows, ["text:text", "properties:map", "price:decimal"])
    return daybook, [row | {"price": str(Decimal(row["price"]).scaleb(-2))} for row in rows]


def test_many_rows_and_the_same_bytes_at_any_rank_count(large, tmp_path):
    daybook, rows = large
    job = export(daybook, tmp_path / "1", table=USERS)
    assert_read_as(rows, job)
    export(daybook, tmp_path / "3", "--profile", table=USERS, ranks=3)
    assert files_in(tmp_path / "3") == files_in(tmp_path / "1")
    assert os.listdir(tmp_path / "1") == ["part-0.parquet"]


def test_statistics_and_dictionaries(large, tmp_path):
    daybook, rows = large
    (footer,) = read("footers", export(daybook, tmp_path / "out", table=USERS))
    assert len(footer["groups"]) > 1
    rest = iter(rows)
    for group in footer["groups"]:
        own = list(itertools.islice(rest, group["num_rows"]))
        chunks = {chunk["path_in_schema"]: chunk for chunk in group["columns"]}
        for name, kind in ("user_id", int), ("account", str), ("text", str), ("price", Decimal):
            values = [kind(row[name]) for row in own if row[name] is not None]
            found = chunks[name]["statistics"]
            assert (found["min"], found["max"]) == (min(values), max(values))
            assert found["null_count"] == len(own) - len(values)
        assert chunks["price"]["has_dictionary_page"] and chunks["text"]["has_dictionary_page"]
        assert not chunks["user_id"]["has_dictionary_page"]
    assert next(rest, None) is None


def test_filters_lose_no_row_to_the_statistics(daybook, tmp_path):
    long = "z" * 300
    put(daybook, DETAIL, DAY, [event(ip="a", latitude=-0.0), event(ip=long + "1", latitude=-0.0)])
    job = export(daybook, tmp_path / "out")
    tests = f"ip > '{long}'", "latitude >= 0", "city IS NULL", "ip < 'b'"
    found = read("duckdb", *(job | {"where": f"WHERE {test}"} for test in tests))
    assert [len(rows) for rows in found] == [1, 2, 2, 1]


def test_days_that_differ_in_their_columns(daybook, tmp_path):
    put(daybook, DETAIL, DAY, [event(plan=5)], ["plan:int"])
    put(daybook, DETAIL, NEXT_DAY, [event(plan=1.5, more={"a": "b"})], ["plan:double", "more:map"])
    expected = [
        event(plan="5", more=None, dt=DAY),
        event(plan="1.5", more={"a": "b"}, dt=NEXT_DAY),
    ]
    assert_read_as(expected, export(daybook, tmp_path / "both", *BOTH_DAYS))
    said = daybook.run("export", DETAIL, "--dt", DAY, "--out", tmp_path / "one.parquet").stderr
    assert f"plan is exported as text, not int, since {DETAIL} for {NEXT_DAY} has it as" in said
    assert "`plan` STRING" in daybook.run("tables", DETAIL, "--ddl", "hive").stdout
    put(daybook, DETAIL, DAY, [event(more="text")], ["more:text"])
    said = daybook.error("export", DETAIL, *BOTH_DAYS, "--out", tmp_path / "a.parquet")
    assert "has it as map" in said and not (tmp_path / "a.parquet").exists()


@pytest.mark.slow
def test_a_large_day_is_several_files_in_the_order_of_its_rows(daybook, tmp_path):
    rows = put_groups(daybook, DAY, 11)
    out = tmp_path / "out"
    job = export(daybook, out, *SMALL_FILES)
    assert sorted(files_in(out)) == [f"dt={DAY}/part-{n:02}.parquet" for n in range(11)]
    assert_read_as(rows, job, export(daybook, tmp_path / "ranks", *SMALL_FILES, ranks=3))
    export(daybook, out)
    assert list(files_in(out)) == [f"dt={DAY}/part-0.parquet"]


@pytest.mark.parametrize("options", [(), SMALL_FILES])
def test_only_the_days_own_files_are_replaced(daybook, tmp_path, options):
    out = tmp_path / "out"
    put_groups(daybook, DAY, 3)
    put_groups(daybook, NEXT_DAY, 1)
    export(daybook, out, *BOTH_DAYS, *options)
    for name in "notes.txt", "dt=2000-01-01/a.parquet", f"dt={DAY}/_SUCCESS", f"dt={DAY}/a/b":
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_text(name)
    others = {name: data for name, data in files_in(out).items() if f"{DAY}/part-" not in name}
    put_groups(daybook, DAY, 2, "b")
    export(daybook, out, *options)
    export(daybook, tmp_path / "fresh", *options)
    assert files_in(out) == others | files_in(tmp_path / "fresh")
    assert not list(out.rglob(".*"))


@pytest.mark.parametrize("name", ["part-0.parquet", "part-00000-c000.snappy.parquet"])
def test_another_programs_parquet_stops_the_export(daybook, tmp_path, name):
    put(daybook, DETAIL, DAY, [event()])
    put(daybook, DETAIL, NEXT_DAY, [event()])
    put(daybook, USERS, None, [])
    out = tmp_path / "out.parquet"
    theirs = out / f"dt={NEXT_DAY}" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_bytes(b"PAR1 by someone else PAR1")
    assert f'"{theirs}" is in the way' in daybook.error("export", DETAIL, *BOTH_DAYS, "--out", out)
    said = daybook.error("export", USERS, "--format=parquet", "--out", theirs.parent)
    assert f'"{theirs}" is in the way' in said
    assert list(out.rglob("*")) == [theirs.parent, theirs]


def test_a_days_folder_that_is_a_link_stays_one(daybook, tmp_path):
    put_groups(daybook, DAY, 2)
    for name in "out", "elsewhere":
        (tmp_path / name).mkdir()
    (tmp_path / f"out/dt={DAY}").symlink_to(tmp_path / "elsewhere")
    export(daybook, tmp_path / "out", *SMALL_FILES)
    assert sorted(os.listdir(tmp_path / "elsewhere")) == ["part-0.parquet", "part-1.parquet"]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.unsanitized
def test_where_folders_cannot_be_exchanged(daybook, tmp_path):
    put_groups(daybook, DAY, 3)
    export(daybook, tmp_path / "out", *SMALL_FILES)
    put_groups(daybook, DAY, 2, "b")
    as_on_nfs = ["strace", "-o", tmp_path / "log", "-einject=renameat2:error=EINVAL:when=1"]
    export(daybook, tmp_path / "out", *SMALL_FILES, launcher=as_on_nfs)
    assert "RENAME_EXCHANGE) = -1 EINVAL" in (tmp_path / "log").read_text()
    export(daybook, tmp_path / "fresh", *SMALL_FILES)
    assert files_in(tmp_path / "out") == files_in(tmp_path / "fresh")


@pytest.mark.unsanitized
@pytest.mark.parametrize("code", [errno.ENOSPC, 0], ids=["fails", "is killed"])
@pytest.mark.slow
def test_at_whichever_step_an_export_breaks(daybook, tmp_path, code):
    """One day is two files, one is a single file, and one is new."""
    out, days = tmp_path / "out", [DAY, NEXT_DAY, "2022-11-10"]
    command = ["export", DETAIL, "--dt", DAY, "--to", days[2], "--format=parquet", *SMALL_FILES]

    def states():
        return [files_in(out / f"dt={day}") for day in days]

    for mark, name in ("a", "before"), ("b", "after"):
        put_groups(daybook, DAY, 2, mark)
        for day in days[1 : 2 if mark == "a" else 3]:
            put(daybook, DETAIL, day, [event(ip=mark)])
        daybook.run(*command, "--out", tmp_path / name)
    before, after = (
        [files_in(tmp_path / name / f"dt={day}") for day in days] for name in ("before", "after")
    )
    fault = {"LD_PRELOAD": str(BUILD / "tests/libfaults.so"), "FAULT_KIND": "change"}
    fault |= {"FAULT_ERRNO": str(code), "FAULT_TRACE": str(tmp_path / "trace")}
    for at in itertools.count(1):
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "before", out)
        (tmp_path / "trace").write_text("")
        result = daybook.run(*command, "--out", out, status=None, env=fault | {"FAULT_AT": str(at)})
        if "\tfault\n" not in (tmp_path / "trace").read_text():
            break
        if result.returncode == 1:
            assert files_in(out) == files_in(tmp_path / "before"), at
        assert result.returncode or states() == after, at
        assert all(now in either for now, *either in zip(states(), before, after)), at
        if result.returncode < 0:
            daybook.run(*command, "--out", out)
            assert files_in(out) == files_in(tmp_path / "after") and not list(out.glob(".*")), at
    assert at > 30 and states() == after


def test_a_failed_first_export_leaves_no_folder(large, tmp_path):
    daybook, _ = large
    (whole,) = files_in(Path(export(daybook, tmp_path / "whole", table=USERS)["folder"])).values()
    smaller = ["prlimit", f"--fsize={len(whole) - 3000}"]
    command = ["export", USERS, "--out", tmp_path / "a.parquet"]
    assert "File too large" in daybook.error(*command, launcher=smaller)
    assert os.listdir(tmp_path) == ["whole"]


@pytest.mark.unsanitized
def test_the_longest_line_fits_the_smallest_budget(daybook, tmp_path):
    put(daybook, DETAIL, DAY, [event(ip=random.Random(9).randbytes(2**24))])
    limit = resource.RLIMIT_DATA, (2**27, 2**27)
    export(daybook, tmp_path / "out", preexec_fn=lambda: resource.setrlimit(*limit))


def test_the_ddl(daybook):
    put(daybook, USERS, None, [], ["a`b:decimal", "day:date", "at:time", "m:map", "x:double"])
    lines = daybook.run("tables", USERS, "--ddl=hive", "--location", "s3a://it's;${a}\\").stdout
    assert [line.split(" COMMENT")[0] for line in lines.splitlines()] == [
        "CREATE DATABASE IF NOT EXISTS `dwd`;",
        "CREATE EXTERNAL TABLE IF NOT EXISTS `dwd`.`user_reg_info` (",
        *("  `user_id` BIGINT", "  `account` STRING", "  `a``b` DECIMAL(19,2)", "  `day` DATE"),
        *("  `at` STRING", "  `m` MAP<STRING,STRING>", "  `x` DOUBLE", ")"),
        "COMMENT 'The id of each account'",
        "STORED AS PARQUET",
        r"LOCATION 's3a://it\'s\073\044{a}\\';",
        "",
    ]
    everything, tables = daybook.run("tables", "--ddl", "hive").stdout, daybook.json("tables")
    assert everything.count("CREATE EXTERNAL") == len(tables)
    dated = sum(table["dated"] for table in tables)
    assert everything.count("PARTITIONED BY (`dt` STRING") == everything.count("MSCK") == dated
    assert "LOCATION '/warehouse/dwd/event_log_detail';" in everything
    assert 'cannot be "oracle"' in daybook.error("tables", "--ddl", "oracle", status=2)
