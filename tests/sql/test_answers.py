"""How `query` prints and saves a result, and what it costs to start."""

import csv
import datetime
import io
import json
import os
import resource
import subprocess
from decimal import Decimal

import pytest
from export_tools import DAY, put_awkward_day
from harness import PRINT_PEAK, PROGRAM, Daybook, driver
from stored_rows import DETAIL
from parquet_tools import read

ENDLESS = "FROM range(1000000000000)"
# An expression, its JSON, and its cell in CSV.
VALUES = [
    ("NULL", "null", ""),
    ("true", "true", "true"),
    ("(-128)::TINYINT", "-128", "-128"),
    ("18446744073709551615::UBIGINT", "18446744073709551615", "18446744073709551615"),
    ("(SELECT sum(n) FROM (VALUES (9223372036854775807), (2)) t(n))", *["9223372036854775809"] * 2),
    ("12.5::DECIMAL(19, 2)", "12.50", "12.50"),
    ("-0.005", "-0.005", "-0.005"),
    ("7::DECIMAL(4, 0)", "7", "7"),
    ("-1234567890123456789012345678.0123456789", *["-1234567890123456789012345678.0123456789"] * 2),
    ("116::DOUBLE", "116.0", "116.0"),
    ("1e-5", "1e-05", "1e-05"),
    ("0.1::FLOAT", "0.1", "0.1"),
    ("'nan'::DOUBLE", "null", ""),
    ("DATE '2022-11-08'", '"2022-11-08"', "2022-11-08"),
    ("DATE 'infinity'", '"infinity"', "infinity"),
    ("TIMESTAMP '1969-12-31 23:59:59'", '"1969-12-31 23:59:59"', "1969-12-31 23:59:59"),
    ("TIMESTAMP '2022-11-08 09:30:00.25'", '"2022-11-08 09:30:00.25"', "2022-11-08 09:30:00.25"),
    ("TIME '09:30'", '"09:30:00"', "09:30:00"),
    ("INTERVAL 26 HOUR", '"26:00:00"', "26:00:00"),
    ("'b'::ENUM('a', 'b')", '"b"', "b"),
    ("''", '""', ""),
    ("'=1+1'", '"=1+1"', "'=1+1"),
    ("'a' || chr(0) || 'b'", '"a\\u0000b"', None),
    ("[1.5::DECIMAL(19, 2), NULL]", "[1.50,null]", "[1.50,null]"),
    ("[]::TEXT[]", "[]", "[]"),
    ("['a\"b', '=']", '["a\\"b","="]', '["a\\"b","="]'),
    ("MAP {'k': 'v', 'n': NULL}", '{"k":"v","n":null}', '{"k":"v","n":null}'),
    ("MAP {1: [DATE '2022-11-08']}", *['{"1":["2022-11-08"]}'] * 2),
    ("{'a': 116::DOUBLE, 'b': {'c': true}}", *['{"a":116.0,"b":{"c":true}}'] * 2),
    ("array_value(1, 2)", "[1,2]", "[1,2]"),
]


@pytest.fixture(scope="module")
def daybook(tmp_path_factory):
    """With a day of every stored type, and every kind of value."""
    made = Daybook(tmp_path_factory.mktemp("answers") / "warehouse")
    put_awkward_day(made, 3000)
    return made


def printed(daybook, *arguments):
    """As bytes, since CSV's line ends matter."""
    command = [PROGRAM, "-w", daybook.warehouse, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize("options", ["--format=jsonl", "--format=csv", "--format=csv --raw"])
def test_query_prints_a_table_as_export_does(daybook, options):
    exported = printed(daybook, "export", DETAIL, "--dt", DAY, "--out=-", *options.split())
    assert printed(daybook, "query", f"FROM {DETAIL}", *options.split()) == exported


def test_every_type(daybook):
    script = ";".join(f"SELECT {sql} AS v, 1 AS n" for sql, _, _ in VALUES)
    lines = daybook.run("query", "--json", script).stdout.splitlines()
    assert lines == [f'{{"v":{text},"n":1}}' for _, text, _ in VALUES]
    cells = {sql: cell for sql, _, cell in VALUES if cell is not None}
    text = daybook.run("query", "--format=csv", "SELECT " + ", ".join(cells)).stdout
    assert list(csv.reader(io.StringIO(text)))[1] == list(cells.values())


def test_nested_values_over_many_chunks_equal_stock_duckdbs(daybook):
    sql = """SELECT n, range(n % 4) AS l, if(n % 3 = 0, NULL, {'a': [n * 0.25], 'b': 'x' || n}) s,
             MAP {'k' || n: [{'d': DATE '2022-11-08' + n::INT}]} AS m FROM range(5000) t(n)"""
    stock = subprocess.run([driver("stock_duckdb"), sql], check=True, stdout=subprocess.PIPE).stdout
    assert daybook.json("query", sql) == [json.loads(line) for line in stock.splitlines()]


def test_a_table_is_aligned_and_whole(daybook):
    sql = """FROM (VALUES ('北京', 1234.50, true, [1]), ('x' || chr(9), -0.05, NULL, []))
             t(city, amount, paid, items)"""
    assert daybook.run("query", sql).stdout.splitlines() == [
        "city    amount  paid  items",
        "北京   1234.50  true  [1]",
        "x\\x09    -0.05  NULL  []",
    ]
    long = daybook.run("query", "SELECT repeat('é', 20000) AS a, 'end' AS b").stdout
    assert long.splitlines()[1] == "é" * 20000 + "  end"


def test_a_plan_is_drawn_on_its_own_lines(daybook):
    sql = f"EXPLAIN SELECT count(*) FROM {DETAIL}"
    [row] = daybook.json("query", sql)
    assert daybook.run("query", sql).stdout.splitlines() == row["explain_value"].splitlines()


def test_json_is_strict_and_on_one_line(daybook):
    sql = """SELECT '{"a" : [1,\n -Infinity, "x, ]",]}'::JSON AS j, ['nan'::DOUBLE, -1] AS l"""
    assert daybook.run("query", "--json", sql).stdout == (
        '{"j":{"a":[1,null,"x, ]"]},"l":[null,-1.0]}\n')


def test_json_lines_keep_columns_of_one_name_apart(daybook):
    assert daybook.json("query", "SELECT 1 AS a, 2 AS a, 3 AS a_1, 4 AS a") == [
        {"a": 1, "a_2": 2, "a_1": 3, "a_3": 4}]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_saved_result_is_what_is_printed(daybook, tmp_path, form):
    script = f"CREATE TEMP VIEW v AS FROM {DETAIL}; FROM v"
    result = daybook.run("query", script, "--out", tmp_path / f"a.{form}")
    assert not result.stdout and "3,000 rows" in result.stderr
    expected = printed(daybook, "query", script, "--format", form)
    assert (tmp_path / f"a.{form}").read_bytes() == expected


@pytest.mark.slow
def test_parquet_has_the_real_types(daybook, tmp_path):
    sql = """SELECT n, n * 0.25 AS price, sum(9223372036854775807) OVER () AS total,
             DATE '2022-11-08' AS day, TIMESTAMP '2022-11-08 09:30:00' AS time, n = 1 AS yes,
             MAP {'k': '=' || n} AS "the ""map\"\"", [{'sum': total}] AS list, NULL::TEXT AS n
             FROM range(130000) t(n) ORDER BY 1 DESC"""
    out = tmp_path / "it's" / "a*.parquet"
    out.parent.mkdir()
    daybook.run("query", sql, "--format=parquet", "--out", out)
    assert list(out.parent.iterdir()) == [out]
    [rows] = read("pyarrow", {"folder": str(out)})
    total = Decimal(130000 * (2**63 - 1))
    assert [row["n"] for row in rows] == list(reversed(range(130000)))
    assert rows[-2] == {
        "n": 1, "price": Decimal("0.25"), "total": total, "day": datetime.date(2022, 11, 8),
        "time": datetime.datetime(2022, 11, 8, 9, 30), "yes": True, 'the "map"': {"k": "=1"},
        "list": [{"sum": total}], "n_1": None,
    }


def test_an_empty_result_keeps_its_columns(daybook, tmp_path):
    daybook.run("query", f"SELECT dt, price FROM {DETAIL} LIMIT 0", "--out", tmp_path / "a.parquet")
    [footer] = read("footers", {"folder": str(tmp_path)})
    assert list(footer["types"]) == ["dt", "price"] and footer["types"]["dt"] == "date32[day]"


def small_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("sql, options, said", [
    ("SELECT if(n < 900000, n, error('late')) FROM range(1000000) t(n)", {}, "late"),
    ("SELECT hash(n) FROM range(1000000) t(n)", {"preexec_fn": small_files}, "too large"),
    ("SELECT 1; SELECT 2", {}, "only the last"),
    ("CREATE TEMP VIEW v AS SELECT 1", {}, "no result"),
    ("COPY (SELECT 1) TO 'other.csv'", {}, "daybook: "),
    ("FROM read_text('{}')", {}, "daybook: "),
    (ENDLESS, {"launcher": ["timeout", "--preserve-status", "-sINT", "1"]}, "stopped"),
])
def test_a_failure_leaves_the_earlier_file(daybook, tmp_path, name, sql, options, said):
    out = tmp_path / name
    out.write_text("earlier")
    assert said in daybook.error("query", sql.format(out), "--out", out, cwd=tmp_path, **options)
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "earlier"


@pytest.mark.parametrize("options, said", [
    ("--format=xml", "Give table, csv, jsonl or parquet"),
    ("--format=parquet", "Give --out"),
    ("--format=parquet --out=/dev/null", "Give --out"),
    ("--out=a.txt", "does not tell which format"),
    ("--out=a.csv --format=table", "only for standard output"),
    ("--out=mysql://u@host/db", "must name a file"),
])
def test_wrong_options(daybook, tmp_path, options, said):
    assert said in daybook.error("query", "SELECT 1", *options.split(), status=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.slow
def test_a_large_sort_spills_within_its_memory(daybook, tmp_path, name):
    count, scratch = 4_000_000, tmp_path / "scratch"  # Its rows take over 500 MB.
    scratch.mkdir()
    sql = f"SELECT n, repeat('x', 120) || n AS text FROM range({count}) t(n) ORDER BY -n"
    options = ["--memory=256M", f"--set=warehouse.scratch={scratch}", "--out", tmp_path / name]
    peak = daybook.run("query", sql, *options, launcher=PRINT_PEAK).stdout
    assert int(peak) < 256 << 10
    check = f"SELECT count(*) c, sum(n) s, first(n) f, last(n) l FROM '{tmp_path / name}'"
    found = subprocess.check_output([driver("stock_duckdb"), f"SET threads = 1; {check}"])
    assert list(json.loads(found).values()) == [count, count * (count - 1) // 2, count - 1, 0]
    assert not list(scratch.iterdir())
    (tmp_path / name).unlink()


def test_it_has_a_thread_for_every_core(daybook):
    [row] = daybook.json("query", "SELECT current_setting('threads') AS threads", ranks=None)
    assert row["threads"] == len(os.sched_getaffinity(0))


@pytest.mark.parametrize("command, loads", [
    ("--help", False), ("status", False), ("tables", False), ("query SELECT(1)", True),
    (f"export {DETAIL} --dt {DAY} --format=csv --out=/dev/null", False),
])
def test_only_sql_loads_duckdb(daybook, command, loads):
    said = daybook.run(*command.split(), env={"LD_DEBUG": "files"}).stderr
    assert ("libduckdb.so" in said) == loads
