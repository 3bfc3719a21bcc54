"""`query`'s engine: what it reads, refuses and says. test_sql_*.py check the dialect."""

import json
import random
import signal
import sqlite3
import subprocess
import time
from collections import Counter

import pytest
from harness import PROGRAM, Daybook, json_lines
from sql_tools import add_job

DAYS = ["2022-11-07", "2022-11-08", "2022-11-10"]
DETAIL = "dwd.event_log_detail"


def build(folder, events, days):
    daybook = Daybook(folder / "warehouse")
    for day in days:
        daybook.run("generate", "app", "--dt", day, "--events", events, "--out", folder / day)
        daybook.run("load", "app", folder / day / "app", "--dt", day)
    daybook.run("load", "areas", next((folder / days[0]).glob("*.csv")))
    daybook.run("run", DETAIL)
    return daybook


def answer(daybook, sql, **options):
    lines = daybook.run("query", "--format=jsonl", input=sql, **options).stdout
    return [tuple(row.values()) for row in json_lines(lines)]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return build(tmp_path_factory.mktemp("small"), 500, DAYS)


@pytest.mark.parametrize(
    "expression, expected",
    [
        ("properties ->> 'url'", lambda p: p.get("url")),
        ("e.properties\n ->> '$.url'", lambda p: p.get("url")),
        ("properties ->> '$.\"url\"'", lambda p: p.get("url")),
        ("properties['url']", lambda p: p.get("url")),
        ("'<' || properties ->> 'url' || '>'", lambda p: p.get("url") and f"<{p['url']}>"),
        ("coalesce(properties ->> 'URL', properties ->> 'url')", lambda p: p.get("url")),
        ("properties ->> 'it''s'", lambda p: None),
        ("properties ->> ('u' || 'rl')", lambda p: p.get("url")),
        ("cardinality(properties) + (properties ->> 'no' IS NULL)::INT", lambda p: len(p) + 1),
        ("len(json_keys(to_json(e))) || properties ->> 'url'", "whole row"),
        ("(SELECT properties ->> 'a' FROM (SELECT '{\"a\":\"in\"}' properties))", lambda p: "in"),
        ("(SELECT properties ->> 'a' FROM (SELECT to_json({'a': 'b'}) properties))", lambda p: "b"),
        ("'properties ->> ''url'' :dt'", lambda p: "properties ->> 'url' :dt"),
    ],
)
def test_a_key_of_a_map_is_what_the_export_has(small, expression, expected):
    rows = small.rows(DETAIL, DAYS[0], DAYS[-1])
    if expected == "whole row":
        wanted = [row["properties"].get("url") for row in rows]
        wanted = [url and f"{len(rows[0])}{url}" for url in wanted]
    else:
        wanted = [expected(row["properties"]) for row in rows]
    assert [value for (value,) in answer(small, f"SELECT {expression} FROM {DETAIL} e")] == wanted


def test_a_star_shows_no_key_and_a_view_outlasts_its_statement(small):
    everything = small.rows(DETAIL, DAYS[0], DAYS[-1])
    rows = [row for row in everything if row["properties"].get("url") == "/home"]
    select = f"SELECT * FROM {DETAIL} WHERE properties ->> 'url' = '/home'"
    assert rows and small.json("query", select) == rows
    script = f"CREATE TEMP VIEW home AS {select}; SELECT properties ->> 'title' FROM home"
    assert answer(small, script) == [(row["properties"]["title"],) for row in rows]


def test_odd_keys_nested_values_and_broken_bytes(tmp_path):
    daybook = Daybook(tmp_path / "warehouse")
    daybook.run("generate", "app", "--dt", DAYS[0], "--events=1", "--dirt=0", "--out", tmp_path)
    (log,) = (tmp_path / "app").iterdir()
    event = json.loads(log.read_text().splitlines()[0])
    event["properties"] = {"$os": "iOS", "a.b": "dot", "a": {"b": [5, "x"]}, "text": "{not json"}
    log.write_bytes(json.dumps(event).encode() + b"\nbroken \xff line\n")
    daybook.run("run", DETAIL, "--dt", DAYS[0], f"--input=app={log}")
    keys = ["->> '$os'", "->> 'a.b'", "->> '$.a.b[1]'", "-> 'a' -> 'b' ->> 0", "->> '$.text.a'"]
    items = ", ".join(f"properties {key} AS c{number}" for number, key in enumerate(keys))
    assert answer(daybook, f"SELECT {items} FROM {DETAIL}") == [("iOS", "dot", "x", "5", None)]
    (line,) = [row["line"] for row in daybook.rows("ods.rejected", DAYS[0])]
    assert "\ufffd" in line
    assert answer(daybook, f"SELECT line FROM ods.rejected WHERE line = '{line}'") == [(line,)]


def test_raw_logs_are_read_beside_stored_tables(small):
    raw = Counter(row["dt"] for row in small.rows("ods.app_event_log", DAYS[0], DAYS[-1]))
    stored = Counter(row["dt"] for row in small.rows(DETAIL, DAYS[0], DAYS[-1]))
    tables = ["ods.app_event_log", DETAIL, "ods.app_event_log"]
    union = " UNION ALL ".join(f"SELECT dt FROM {table}" for table in tables)
    counts = answer(small, f"SELECT dt, count(*) FROM ({union}) GROUP BY 1")
    assert dict(counts) == raw + stored + raw
    assert len(answer(small, "SELECT eventid FROM ods.app_event_log LIMIT 3; SELECT 1")) == 4


def test_a_column_whose_type_has_changed(tmp_path):
    daybook = build(tmp_path, 20, DAYS[:2])

    def build_day(day, columns, values):
        header = "".join(f"--   {name} {type}\n" for name, type in zip("abc", columns))
        select = f"SELECT * FROM (VALUES {values}) t(a, b, c)"
        job = f"-- x\n--\n-- columns:\n{header}-- source: app\n{select}"
        add_job(daybook, "ads.changed", job)
        daybook.run("run", "ads.changed", "--dt", day)

    build_day(DAYS[0], ["int", "money", "text"], "(12, 1.50, 'x7')")
    build_day(DAYS[1], ["money", "text", "int"], "(0.25, 'b', 7)")
    assert answer(daybook, "SELECT a, b FROM ads.changed") == [(12, "1.50"), (0.25, "b")]
    assert answer(daybook, "SELECT b FROM ads.changed WHERE a = 12") == [("1.50",)]
    message = daybook.error("query", "SELECT sum(c) FROM ads.changed")
    assert f"ads.changed for {DAYS[0]}, column c" in message and '"x7"' in message


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A day of several groups of rows, and a day after it."""
    folder = tmp_path_factory.mktemp("large")
    daybook = build(folder, 200_000, DAYS[:1])
    daybook.run("generate", "app", "--dt", DAYS[2], "--events", 100, "--out", folder / "small")
    daybook.run("run", DETAIL, "--dt", DAYS[2], f"--input=app={folder / 'small/app'}")
    return daybook


def bytes_read(daybook, tmp_path, sql):
    """The rows, and the bytes read from table files."""
    trace = tmp_path / "trace"
    for old in tmp_path.glob("trace.*"):
        old.unlink()
    launcher = ["strace", "-ff", "-y", "-e", "trace=pread64,read", "-o", trace]
    rows = answer(daybook, sql, launcher=launcher)
    calls = "".join(thread.read_text(errors="replace") for thread in tmp_path.glob("trace.*"))
    reads = [line for line in calls.splitlines() if ".h5>" in line]
    return rows, sum(int(line.rsplit("= ", 1)[1]) for line in reads)


@pytest.mark.unsanitized
@pytest.mark.slow
def test_only_what_is_needed_is_read(large, tmp_path):
    def read(columns, condition):
        return bytes_read(large, tmp_path, f"SELECT {columns} FROM {DETAIL} WHERE {condition}")

    ((device, events),) = answer(
        large, f"SELECT deviceid, count(*) FROM {DETAIL} GROUP BY 1 ORDER BY 1 LIMIT 1 OFFSET 500"
    )
    _, everything = read("*", "length(eventid) > 0")
    assert read("count(province)", "true")[1] < everything / 20
    last = DAYS[2]
    for later in [
        f"dt > '{DAYS[0]}'",
        f"dt > '{DAYS[0]}' AND dt < '2023-01-01'",
        f"dt IN ('{last}', '2022-01-01')",
        f"dt = '{last}' OR (dt < '2022-01-01' AND eventid = 'x')",
        f"CAST(dt AS VARCHAR) = '{last}'",
        "CAST(dt AS VARCHAR) LIKE '2022-11-1%'",
        "strftime(dt, '%Y%m%d') >= '20221108'",
        f"dt + 1 > '{DAYS[1]}'",
        f"dt = (SELECT max(dt) FROM {DETAIL})",
        f"dt IN (SELECT DISTINCT dt FROM {DETAIL} ORDER BY 1 DESC LIMIT 1)",
    ]:
        rows, size = read("*", later)
        assert 50 < len(rows) <= 100 and size < everything / 20, later
    rows, size = bytes_read(large, tmp_path, f"SELECT * FROM {DETAIL} ORDER BY timestamp LIMIT 1")
    assert len(rows) == 1 and size < everything * 0.7
    rows, size = read("*", f"deviceid = '{device}'")
    assert len(rows) == events and size < everything * 0.7  # one group of four, in whole chunks
    for ruled_out in ["timestamp < 5", "eventid = 'zzz'", "latitude > 100.5", "guid IN (-1, -2)"]:
        rows, size = read("*", ruled_out)
        assert not rows and size < everything / 20


@pytest.mark.slow
def test_joins_are_not_quadratic(large):
    # Row by row, this would be 40,000 million comparisons.
    join = f"SELECT count(*) FROM {DETAIL} a JOIN {DETAIL} b USING (newsessionid, timestamp)"
    groups = f"SELECT count(*) n FROM {DETAIL} GROUP BY newsessionid, timestamp"
    assert answer(large, join) == answer(large, f"SELECT sum(n * n) FROM ({groups})")


@pytest.fixture(scope="module")
def large_rows(large):
    return [(r["timestamp"], r["deviceid"], r["dt"]) for r in large.rows(DETAIL, DAYS[0], DAYS[2])]


@pytest.mark.slow
def test_rows_come_in_their_stored_order(large, large_rows):
    select = f"SELECT timestamp, deviceid, dt FROM {DETAIL}"
    is_same = answer(large, select) == large_rows  # Too long for a diff.
    assert is_same
    assert answer(large, f"{select} LIMIT 3 OFFSET 150000") == large_rows[150000:150003]
    counts = answer(large, f"SELECT dt, count(*) FROM {DETAIL} GROUP BY 1")
    assert dict(counts) == Counter(day for _, _, day in large_rows)


@pytest.mark.parametrize("count", [1, 3, 5, 6])
@pytest.mark.slow
def test_the_first_and_last_rows(large, large_rows, count):
    def top(condition, order):
        select = f"SELECT timestamp, deviceid, dt FROM {DETAIL}"
        return answer(large, f"{select} {condition} ORDER BY {order} LIMIT {count}")

    rows = sorted(large_rows)
    first_day = [row for row in rows if row[2] == DAYS[0]]
    assert top("", "timestamp, 2") == rows[:count]
    assert top("", "1 DESC, 2 DESC") == rows[::-1][:count]
    assert top(f"WHERE dt = '{DAYS[0]}'", "1 DESC, 2 DESC") == first_day[::-1][:count]


def test_a_subquery_of_days_keeps_its_meaning(small):
    def days(condition, before=""):
        sql = f"{before} SELECT DISTINCT dt::VARCHAR FROM {DETAIL} a WHERE {condition} ORDER BY 1"
        return [day for (day,) in answer(small, sql)]

    assert days(f"dt < (SELECT max(dt) FROM {DETAIL})") == DAYS[:2]
    assert days(f"dt = (SELECT min(dt) FROM {DETAIL} WHERE dt >= a.dt)") == DAYS
    assert days(f"dt = (SELECT dt FROM {DETAIL} WHERE false)") == []
    assert days(f"""dt::JSON = '"{DAYS[1]}"'::JSON""") == [DAYS[1]]
    shadow = f"WITH event_log_detail AS (SELECT DATE '{DAYS[1]}' AS dt)"
    assert days("dt = (SELECT max(dt) FROM event_log_detail)", shadow) == [DAYS[1]]
    inlined = shadow.replace(" AS (", " AS NOT MATERIALIZED (")
    assert days("dt = (SELECT max(dt) FROM event_log_detail)", inlined) == [DAYS[1]]
    second = f"{inlined}, person AS (SELECT DATE '{DAYS[0]}' AS dt)"
    assert days("dt = (SELECT max(dt) FROM person)", second) == [DAYS[0]]
    inner = f"""dt IN (FROM (WITH event_log_detail AS (SELECT DATE '{DAYS[2]}' AS dt)
                SELECT dt FROM {DETAIL} WHERE dt = (SELECT max(dt) FROM event_log_detail)))"""
    assert days(inner, inlined) == [DAYS[2]]
    several = f"SELECT count(*) FROM {DETAIL} WHERE dt = (SELECT dt FROM {DETAIL})"
    assert "More than one row" in small.error("query", several)


@pytest.mark.slow
def test_past_its_memory_it_spills_and_clears_up(large, tmp_path):
    wide = "concat(repeat(deviceid, 10), timestamp, ip, n)"
    rows = f"SELECT {wide} AS wide FROM {DETAIL}, range(4) r(n)"
    sql = f"SELECT count(*), max(md5(wide)) FROM (SELECT DISTINCT wide FROM ({rows}))"
    tight = ["query", "--memory=128M", "--format=jsonl", sql]
    expected = large.run("query", "--format=jsonl", sql).stdout
    assert large.run(*tight, f"--set=warehouse.scratch={tmp_path}").stdout == expected
    assert not list(tmp_path.iterdir())
    assert "could not spill" in large.error(*tight, f"--set=warehouse.scratch={tmp_path}/none")


def test_ctrl_c_stops_it(small):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    command = [PROGRAM, "-w", small.warehouse, "query", "--format=csv", f"SELECT 1; {endless}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(8) == 1 and b"stopped" in process.stderr.read()


@pytest.mark.parametrize(
    "sql, words",
    [
        ("SELECT * FROM dwd.event_log_detial", "Did you mean dwd.event_log_detail?"),
        ("SELECT * FROM event_log_detial", "Did you mean dwd.event_log_detail?"),
        ("SELECT * FROM start_log", "ods.start_log or dwd.start_log"),
        (f"SELECT a.provence FROM {DETAIL} a", "Did you mean province?"),
        (f'SELECT 1 FROM {DETAIL} WHERE eventid = "login"', "'single quotes'"),
        (f"SELECT 1 FROM {DETAIL} WHERE dt = 2022-11-08", "'2022-11-08'"),
        ("SELECT 1;\nSELECT 2 +\n  FROM x", "line 3: syntax error"),
        (f"SELECT :dt, properties\n->> 'url',\n provence FROM {DETAIL}", "line 3: no such column"),
        ("SELECT 1\nFROM\n dwd.nothing", "line 3: no such table"),
        ("SELECT :day", "no parameter :day"),
        ("SELECT ?", "nothing gives its parameter a value"),
        ("SELECT 1\0", "NUL"),
    ],
)
def test_a_slip_is_named(small, sql, words):
    assert words in small.error("query", input=sql)


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH '{out}' AS x",
        "COPY (SELECT 1) TO '{out}'",
        "EXPORT DATABASE '{out}'",
        "CREATE TABLE x(a INT)",
        "CREATE TEMP MACRO m() AS 1",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{out}'",
        f"DELETE FROM {DETAIL}",
        f"WITH a AS (SELECT 1) DELETE FROM {DETAIL}",
        f"DROP TABLE {DETAIL}",
        "SET temp_directory = '{out}'",
        "SET TimeZone = 'UTC'",
        "BEGIN",
        "LOAD '{out}'",
        "SELECT * FROM read_text('{out}')",
        "SELECT * FROM glob('{out}')",
        "SELECT * FROM '{out}.csv'",
    ],
)
def test_it_can_only_read(small, tmp_path, sql):
    assert "can only read" in small.error("query", sql.format(out=tmp_path / "out"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "expression, words",
    [
        ("current_date", "the clock"),
        ("current_timestamp", "the clock"),
        ("localtimestamp", "the clock"),
        ('"NOW"()', "the clock"),
        ("main.now()", "the clock"),
        ("age(TIMESTAMP '2020-01-01')", "the clock"),
        ("ago(INTERVAL 1 DAY)", "the clock"),
        ("CASE WHEN false THEN random() END", "random numbers"),
        ("list_transform([1], lambda x: uuid())", "random numbers"),
        ("system.main.random()", "through system"),
        ("(FROM query('SELECT 1'))", "a job cannot use"),
        ("(SELECT count(*) FROM range(9) USING SAMPLE 50%)", "random sample"),
        ("(SELECT count(*) FROM query_table('dwd.event' || '_log_detail'))", "no such table"),
    ],
)
def test_a_job_must_give_the_same_rows_every_time(tmp_path, expression, words):
    daybook = Daybook(tmp_path)
    job = f"-- x\n--\n-- columns:\n--   x text\n-- dated: no\nSELECT ({expression})::VARCHAR AS x"
    add_job(daybook, "ads.changing", job)
    message = daybook.error("run", "ads.changing")
    assert words in message and "changing.sql, line 6" in message


def test_no_function_that_duckdb_calls_changeable_is_left_to_jobs(small, tmp_path):
    harmless = {"current_database", "current_schema"}
    changeable = "stability <> 'CONSISTENT' AND len(parameters) = 0"
    listed = answer(small, f"SELECT function_name FROM duckdb_functions() WHERE {changeable}")
    names = {name for (name,) in listed} - harmless
    daybook = Daybook(tmp_path)
    for name in names:
        job = f"-- x\n--\n-- columns:\n--   x text\n-- dated: no\nSELECT {name}()::VARCHAR AS x"
        add_job(daybook, f"ads.with_{name}", job)
    messages = daybook.run("run", "ads", status=1).stderr
    assert len(names) > 10
    assert not [name for name in names if f"with_{name}.sql, line 6: a job cannot" not in messages]


def test_duckdbs_own_syntax_is_left_alone(small):
    cases = {
        "[1, 2, 3][1:two]": [1, 2],
        "{'a':two}": {"a": 2},
        "two::VARCHAR": "2",
        "$$;:dt$$": ";:dt",
        r"E'\';:dt'": "';:dt",
        "/* a /* ; */ :b */ :dt + two": "2022-01-04",
        "TIMESTAMPTZ '2022-01-01 00:00:00+00'": "2022-01-01 08:00:00",
        "INTERVAL 3 DAY": "3 days",
        "DATE '9999-12-31' + 1": "10000-01-01",
        "TIMESTAMP '1969-12-31 23:59:59.5'": "1969-12-31 23:59:59.5",
        "-170141183460469231731687303715884105727": 1 - 2**127,
    }
    script = "".join(f"SELECT {case} AS x FROM (SELECT 2 AS two);" for case in cases)
    rows = small.json("query", script, "--dt=2022-01-02")
    assert dict(zip(cases, (row["x"] for row in rows))) == cases
    pivot = "PIVOT (VALUES ('a', 1), ('b', 2), ('a', 4)) t(k, v) ON k USING sum(v)"
    assert small.json("query", pivot) == [{"a": 5, "b": 2}]
    assert (DETAIL,) in answer(small, "SHOW TABLES")


def test_text_stays_text_in_every_format(small):
    sql = "SELECT '=1+1' AS \"a,b\", chr(27) || '[2J' AS c, '北京' AS d, NULL AS e, '' AS f, 1.5 g"
    run = small.run
    assert (
        run("query", sql, "--format=csv").stdout == '"a,b",c,d,e,f,g\n\'=1+1,\x1b[2J,北京,,"",1.5\n'
    )
    assert run("query", sql).stdout == (
        "a,b   c        d     e     f    g\n=1+1  \\x1b[2J  北京  NULL     1.5\n"
    )
    assert answer(small, sql) == [("=1+1", "\x1b[2J", "北京", None, "", 1.5)]
    assert run("query", "SELECT :dt AS day", "--dt=2022/1/2", "--json").stdout == (
        '{"day":"2022-01-02"}\n'
    )


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    """Tables of many keys, of many columns and of odd texts, in a warehouse and in plain SQLite."""
    folder, chance = tmp_path_factory.mktemp("made_up"), random.Random(1)
    daybook, plain = Daybook(folder / "warehouse"), sqlite3.connect(":memory:")
    texts = ["a", "A", "b", "a ", "+7", "7.", ".7e1", "7", "0x7", "1e400", "9007199254740993"]
    tables = {
        "big": (70_000, {"k int": range(40_000), "g int": range(3)}),
        "small": (200, {"k int": range(9), "t text": texts}),
        "wide": (100, {f"c{number} int": range(5) for number in range(70)}),
    }
    for name, (count, columns) in tables.items():
        rows = [
            [id, *(chance.choice(c) if chance.random() < 0.9 else None for c in columns.values())]
            for id in range(count)
        ]
        declared = ["id int", *columns]
        lines = [[column.split()[0] for column in declared], *rows]
        text = "".join(",".join("" if v is None else f'"{v}"' for v in row) + "\n" for row in lines)
        (folder / name).write_text(text)
        types = ",".join(declared).replace(" ", ":")
        daybook.run("load", "table", f"dim.{name}", folder / name, "--types", types)
        plain.execute(f"CREATE TABLE {name}({', '.join(declared)})")
        plain.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(declared))})", rows)
    return daybook, plain


SHAPES = """
SELECT k, count(*) FROM big GROUP BY k ORDER BY k NULLS LAST
SELECT k, count(*) FROM big GROUP BY k ORDER BY k DESC LIMIT 5
SELECT k, g, count(*) FROM big GROUP BY 1, 2 ORDER BY 1 NULLS LAST, 2 NULLS LAST LIMIT 5
SELECT k, count(DISTINCT g) FROM big GROUP BY k ORDER BY k NULLS LAST LIMIT 5
SELECT k, sum(count(*)) OVER (ORDER BY k NULLS LAST) FROM big GROUP BY k
SELECT DISTINCT k FROM big WHERE g IN (SELECT g FROM big GROUP BY 1) ORDER BY k NULLS LAST LIMIT 5
SELECT id FROM small WHERE t = 'A' COLLATE NOCASE OR t = 'B' COLLATE NOCASE
SELECT a.id x, b.id y FROM small a JOIN small b ON a.k = b.id OR a.id = b.k OR a.t = b.t
SELECT a.id, c1 FROM small a JOIN small b ON a.k = b.id LEFT JOIN wide ON c0 = b.k AND c1 IN (1, 2)
SELECT id, (SELECT max(n) FROM (SELECT count(*) n FROM small WHERE k = a.k GROUP BY t)) FROM small a
SELECT b.k, count(*) FROM small b RIGHT JOIN small a ON a.id = b.k + 195 GROUP BY b.k
WITH RECURSIVE r(n) AS (SELECT 150 UNION SELECT k FROM r JOIN small ON id = n) SELECT n FROM r
SELECT c69, c64, c61, count(*) FROM wide GROUP BY 1, 2, 3
SELECT a.c68, b.c63 FROM wide a JOIN wide b ON a.c65 = b.c66 WHERE b.c67 = 1
"""


@pytest.mark.parametrize("sql", SHAPES.strip().splitlines())
def test_further_shapes_give_what_ordinary_tables_give(made_up, sql):
    daybook, plain = made_up
    compared = list if " ORDER BY" in sql else Counter
    expected = plain.execute(sql).fetchall()
    is_same = compared(answer(daybook, sql)) == compared(expected)  # Too long for a diff.
    assert is_same and expected


@pytest.mark.parametrize("value", ["base table", "exists in the x", "failed to offload",
                                   'does not have a column named "x"'])
def test_a_value_that_an_error_quotes_does_not_change_the_error(daybook, value):
    daybook.run("load", "app", "-", "--dt", "2022-11-08", input="x\n")
    said = daybook.error("query", f"SELECT CAST('{value}' AS INTEGER)")
    assert "Could not convert" in said and value in said
