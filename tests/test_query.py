"""`query`: against the same rows in ordinary SQLite tables, and what it reads, refuses and says."""

import json
import random
import signal
import sqlite3
import subprocess
import time
from collections import Counter

import pytest
from harness import PROGRAM, SANITIZED, THOROUGH, Daybook, json_lines

DAYS = ["2022-11-07", "2022-11-08", "2022-11-10"]
DETAIL, BINDINGS, NUMBERS = "dwd.event_log_detail", "dws.dev_acc_bind_w", "dim.numbers"
AFFINITY = {"int": "INTEGER", "decimal": "INTEGER", "double": "REAL"}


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


def numbers_file(path):
    """Texts that are numbers in several spellings, and every other type."""
    chance = random.Random(5)
    codes = ["7", "007", "7.0", "7e0", " 7", "x7", "X7", "", "1000000000001", "-3", "2.5", "é"]
    rows = ["code,n,x,price,day,at"]
    for _ in range(300):
        day = f"2022-11-{chance.randint(5, 11):02}"
        cells = [
            f'"{chance.choice(codes)}"',
            chance.choice([7, -3, 0, 2, 1000000000001, 2**63 - 1]),
            chance.choice([7.0, 2.5, -0.0, 0.0, 1e300]),
            chance.choice(["0.07", "-12.50", "3"]),
            day,
            f"{day} {chance.choice(['00:00:00', '09:30:00', '23:59:59'])}",
        ]
        rows.append(",".join("" if chance.random() < 0.15 else str(cell) for cell in cells))
    path.write_text("\n".join(rows) + "\n")
    return path


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """A warehouse; its rows in plain SQLite, by way of the export; and each table's columns."""
    folder = tmp_path_factory.mktemp("twins")
    daybook = build(folder, 500, DAYS)
    types = "code:text,n:int,x:double,price:money,day:date,at:time"
    daybook.run("load", "table", NUMBERS, numbers_file(folder / "numbers.csv"), "--types", types)
    plain, columns = sqlite3.connect(":memory:"), {}
    for layer in "dwd dws dim ods tmp".split():
        plain.execute(f"ATTACH ':memory:' AS {layer}")
    views = ["ods.app_event_log", "tmp.event_log_splited", "ods.rejected"]
    for name in [DETAIL, BINDINGS, NUMBERS, *views]:
        (table,) = daybook.json("tables", name)
        types = columns[name] = {column["name"]: column["type"] for column in table["columns"]}
        declared = ", ".join(f'"{c}" {AFFINITY.get(t, "TEXT")}' for c, t in types.items())
        plain.execute(f"CREATE TABLE {name}({declared})")
        for row in daybook.rows(name, DAYS[0], DAYS[-1]):
            values = [in_sql(row[column], type) for column, type in types.items()]
            plain.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(types))})", values)
    del columns["ods.rejected"]["line"]  # The export mends its broken UTF-8.
    return daybook, plain, columns


def in_sql(value, type):
    if value is not None and type == "map":
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return round(value * 100) if value is not None and type == "decimal" else value


class Statements:
    """Random statements whose literals mostly come from the data."""

    KEYS = ["'url'", "'$.pageId'", "'productId'", "'absent'", "'URL'"]
    JOINS = [
        (DETAIL, BINDINGS, ["deviceid"], ["deviceid", "dt"], ["account", "deviceid"]),
        (BINDINGS, DETAIL, ["deviceid", "dt"], ["account", "dt"], [("last_logtime", "timestamp")]),
        (DETAIL, DETAIL, ["newsessionid", "timestamp"], ["timestamp"]),
        (NUMBERS, NUMBERS, ["code"], [("code", "n")], [("n", "code")], [("n", "x")], ["at"]),
        (NUMBERS, NUMBERS, [("x", "code")], [("code", "x")], [("day", "at")], [("x", "n"), "day"]),
        (NUMBERS, BINDINGS, [("day", "dt"), ("n", "weight")], [("code", "weight")]),
        (DETAIL, NUMBERS, [("guid", "code")], [("guid", "n"), ("dt", "day")]),
    ]

    def __init__(self, seed, plain, columns):
        self.chance, self.plain, self.columns = random.Random(seed), plain, columns
        self.pick = self.chance.choice

    def column(self, table, alias):
        name = self.pick(list(self.columns[table]) + ["dt"] * ("dt" in self.columns[table]) * 2)
        if name == "properties" and self.chance.random() < 0.8:
            return f"{alias}.properties ->> {self.pick(self.KEYS)}"
        return f"{alias}.{name}"

    def literal(self, table, alias, column):
        query = f"SELECT quote({column}) FROM {table} AS {alias} ORDER BY 1"
        value = self.pick(self.plain.execute(query).fetchall())[0]
        odd = ["'2022-11'", "'2022-11-09'", "NULL", "''", "'2022-11-08 00'", "'2022/11/8'"]
        if not column.endswith(".dt"):
            odd += ["7", "'7'", "7.0", "2.5", "0", "'007'", "x'37'", f"trim({value})", f"+{value}"]
        return self.pick(odd) if self.chance.random() < 0.25 else value

    def condition(self, table, alias):
        column = self.column(table, alias)
        a, b, c = (self.literal(table, alias, column) for _ in range(3))
        return self.pick(
            [
                f"{column} {self.pick(['=', '=', '<', '<=', '>', '>=', '!=', 'IS', 'IS NOT'])} {a}",
                f"{a} {self.pick(['=', '<', '>='])} {column}",
                f"{column} {self.pick(['IN', 'IN', 'NOT IN'])} ({a}, {b}, {c})",
                f"{column} IN (SELECT {a} UNION ALL SELECT {b})",
                f"{column} BETWEEN {a} AND {b}",
                f"{column} = (SELECT {a})",
                f"{column} IS {self.pick(['', 'NOT'])} NULL",
                f"{column} = lower({a}) COLLATE NOCASE",
                f"{column} LIKE '%{self.pick('17aE')}%'",
            ]
        )

    def where(self, *tables):
        parts = [self.condition(*self.pick(tables)) for _ in range(self.chance.randint(0, 2))]
        return f" {self.pick(['AND', 'AND', 'OR'])} ".join(parts) or "1"

    def joined(self):
        left, right, *ways = self.pick(self.JOINS)
        pairs = [(pair, pair) if isinstance(pair, str) else pair for pair in self.pick(ways)]
        equal = "=" if "dt" in str(pairs) else self.pick(["=", "=", "=", "IS"])
        on = " AND ".join(f"a.{a} {equal} b.{b}" for a, b in pairs)
        tables = (left, "a"), (right, "b")
        x, y = (self.column(*table) for table in tables)
        if self.chance.random() < 0.25:
            inner = f"SELECT 1 FROM {right} b WHERE {on} AND ({self.where(tables[1])})"
            return f"SELECT {x} FROM {left} a WHERE {self.pick(['', 'NOT'])} EXISTS ({inner})"
        kind = self.pick(["", "", "LEFT", "LEFT", "RIGHT", "FULL"])
        source = f"{left} a {kind} JOIN {right} b ON {on} AND ({self.where(tables[1])})"
        return (
            f"SELECT {x} x, {y} y, count(*) FROM {source} WHERE {self.where(*tables)} GROUP BY 1, 2"
        )

    def statement(self):
        """The SQL, and whether it fixes the order of its rows."""
        if self.chance.random() < 0.3:
            return self.joined(), False
        table = self.pick([DETAIL, NUMBERS, *self.columns])
        x, y, z = (self.column(table, "a") for _ in range(3))
        source = f"FROM {table} a WHERE {self.where((table, 'a'))}"
        way = self.pick(["", "DESC", "DESC NULLS FIRST"])
        return self.pick(
            [
                (f"SELECT {x} x, {y} y {source}", False),
                (f"SELECT DISTINCT {x} x, {y} y {source}", False),
                (f"SELECT {x} x, {y} y {source} ORDER BY 1 {way}, 2 LIMIT 20 OFFSET 3", True),
                (f"SELECT count(*), count({x}), count(DISTINCT {y}), min({z}) {source}", True),
                (f"SELECT {x} x, count(*), max({y}) {source} GROUP BY 1", False),
                (f"SELECT {x} x, count(DISTINCT {y}) {source} GROUP BY 1 ORDER BY 1 {way}", True),
                (f"SELECT {x} x, {y} y, count(*) {source} GROUP BY 2, 1 ORDER BY 1 {way}, 2", True),
                (f"SELECT {x} x, count(*) n {source} GROUP BY 1 HAVING n > 1 ORDER BY 2, 1", True),
                (f"SELECT DISTINCT {x} x, count(*) {source} GROUP BY 1, {y}", False),
                (
                    f"SELECT {x} x, rank() OVER (PARTITION BY {y} ORDER BY {x} {way}) {source}",
                    False,
                ),
                (f"SELECT {x} x, lag({x}) OVER (PARTITION BY {y} ORDER BY {x}) {source}", False),
                (f"SELECT {x} x {source} EXCEPT SELECT {y} FROM {table} a", False),
                (f"SELECT {x} x, count(*) FROM (SELECT * {source}) a GROUP BY 1", False),
            ]
        )


@pytest.mark.parametrize("seed", range(40 if THOROUGH else 1 if SANITIZED else 3))
def test_random_statements_give_what_ordinary_tables_give(twins, seed):
    daybook, plain, columns = twins
    maker = Statements(seed, plain, columns)
    statements = [maker.statement() for _ in range(150)]
    script = "".join(f"{sql};\nSELECT 'end' AS marker;\n" for sql, _ in statements)
    rows = iter(answer(daybook, script))
    answered = 0
    for sql, is_ordered in statements:
        ours, theirs = list(iter(rows.__next__, ("end",))), plain.execute(sql).fetchall()
        assert ours == theirs if is_ordered else Counter(ours) == Counter(theirs), sql
        answered += len(theirs) > 1
    assert answered > 50


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT '' || properties ->> 'url' FROM {t}",
        "SELECT properties ->> 'url' || '!' FROM {t}",
        "SELECT properties ->> 'url' COLLATE NOCASE, properties ->> 'URL' FROM {t}",
        "SELECT properties ->> 'url', properties FROM {t}",
        "SELECT dwd.event_log_detail.properties\n ->> '$.url' FROM {t}",
        "SELECT 'properties ->> ''url''', json_extract(properties, '$.url') FROM {t}",
        "SELECT key, count(*) FROM {t}, json_each(properties) GROUP BY 1",
        """SELECT (SELECT properties ->> 'url' FROM (SELECT '{{"url":"inner"}}' AS properties))
           FROM {t}""",
    ],
)
def test_a_key_of_a_map_means_what_the_json_text_would(twins, sql):
    daybook, plain, _ = twins
    sql = sql.format(t=DETAIL)
    assert Counter(answer(daybook, sql)) == Counter(plain.execute(sql).fetchall())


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
    launcher = ["strace", "-y", "-e", "trace=pread64,read", "-o", trace]
    rows = answer(daybook, sql, launcher=launcher)
    reads = [line for line in trace.read_text(errors="replace").splitlines() if ".h5>" in line]
    return rows, sum(int(line.rsplit("= ", 1)[1]) for line in reads)


@pytest.mark.unsanitized
def test_only_what_is_needed_is_read(large, tmp_path):
    def read(columns, condition):
        return bytes_read(large, tmp_path, f"SELECT {columns} FROM {DETAIL} WHERE {condition}")

    ((device, events),) = answer(
        large, f"SELECT deviceid, count(*) FROM {DETAIL} GROUP BY 1 ORDER BY 1 LIMIT 1 OFFSET 500"
    )
    _, everything = read("*", "length(eventid) > 0")
    assert read("count(province)", "1")[1] < everything / 20
    assert read("*", f"dt > '{DAYS[0]}'")[1] < everything / 20
    rows, size = read("*", f"deviceid = '{device}'")
    assert len(rows) == events and size < everything * 0.7  # one group of four, in whole chunks
    for ruled_out in ["timestamp < 5", "eventid = 'zzz'", "latitude > 100.5", "guid IN (-1, -2)"]:
        rows, size = read("*", ruled_out)
        assert not rows and size < everything / 20


def test_joins_are_not_quadratic(large):
    # Row by row, this would be 40,000 million comparisons.
    join = f"SELECT count(*) FROM {DETAIL} a JOIN {DETAIL} b USING (newsessionid, timestamp)"
    groups = f"SELECT count(*) n FROM {DETAIL} GROUP BY newsessionid, timestamp"
    assert answer(large, join) == answer(large, f"SELECT sum(n * n) FROM ({groups})")


def test_past_its_memory_a_grouping_spills_and_a_join_is_refused(large):
    wide = "deviceid, properties, timestamp, sessionid, newsessionid, ip, devicetype, appid, osname"
    sql = f"SELECT count(*) FROM (SELECT {wide} FROM {DETAIL} GROUP BY {wide})"
    small = ["query", "--memory=128M", "--format=jsonl"]
    assert large.run(*small, sql).stdout == large.run("query", "--format=jsonl", sql).stdout
    columns = wide.replace(", ", " || b.")
    join = f"SELECT max(b.{columns}) FROM {DETAIL} a LEFT JOIN {DETAIL} b USING ({wide})"
    assert "needs more than" in large.error(*small, join)


def test_ctrl_c_stops_it(twins):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    command = [PROGRAM, "-w", twins[0].warehouse, "query", "--format=csv", f"SELECT 1; {endless}"]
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
        (f"SELECT 1 FROM {DETAIL} WHERE dt = 2022-11-08", "dt is compared with a number"),
        ("SELECT 1;\nSELECT 2,\n  FROM x", "line 3: near"),
        ("SELECT :day", "no parameter :day"),
        ("SELECT ?", "nothing gives its parameter a value"),
        ("SELECT percent(1.5, 2)", "not an integer"),
        ("SELECT percent(9223372036854775807, 1)", "overflow"),
        ("SELECT setting('sesion.gap')", "unknown setting"),
        ("SELECT 1\0", "NUL"),
    ],
)
def test_a_slip_is_named(twins, sql, words):
    assert words in twins[0].error("query", input=sql)


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH '{out}' AS x",
        "VACUUM INTO '{out}'",
        "CREATE TABLE x(a)",
        f"DELETE FROM {DETAIL}",
        f"DROP TABLE {DETAIL}",
        "PRAGMA temp_store_directory = '{out}'",
        "SELECT load_extension('{out}')",
        "SELECT * FROM pragma_database_list",
        "SELECT writefile('{out}', 'x')",
        "UPDATE sqlite_master SET name = 'x'",
    ],
)
def test_it_can_only_read(twins, tmp_path, sql):
    message = twins[0].error("query", sql.format(out=tmp_path / "out"))
    assert "can only read" in message or "no such function" in message
    assert not list(tmp_path.iterdir())


def test_functions_against_values_worked_out_by_hand(twins):
    cases = {
        "money(-5)": "-0.05",
        "money(123450)": "1234.50",
        "money(NULL)": None,
        "local_time(1667836800000)": "2022-11-08 00:00:00",
        "local_day(1667836799999)": "2022-11-07",
        "local_hour(1667836799999)": 23,
        "local_day(9e18)": None,
        "divide(5, 2)": 3,
        "divide(-5, 2)": -3,
        "ratio(2, 3)": 67,
        "percent(1, 20000)": 1,
        "percent(1, 0)": None,
        "percent(9223372036854775807, 9223372036854775807)": 10000,
        "fraction(1, 3) = fraction(-2, -6)": 1,
        "fraction(-1, 3) < fraction(0, 1)": 1,
        "fraction(9223372036854775805, 9223372036854775806)"
        " < fraction(9223372036854775806, 9223372036854775807)": 1,
        "sort_key('a', 'z') < sort_key('ab', 'a')": 1,
        "sort_key(1, NULL) < sort_key(1, '')": 1,
        "sort_key(-2) < sort_key(1)": 1,
        "mask_name('张三丰')": "张**",
        "mask_email('a@b@c.cn')": "a***@c.cn",
        "mask_email('@c.cn')": "***",
        "mask_phone('13812345678')": "138****5678",
        "mask_phone('138123456789')": "***",
        "recode('2', '1:1001, 2:1002')": "1002",
        "recode('3', NULL)": "3",
        "setting('session.gap')": 600000,
        "arg_max(column1, column2) FROM (VALUES ('a', 1), (NULL, 3), ('c', NULL))": None,
        "arg_min(column1, column2) FROM (VALUES ('a', 2), ('b', 1), ('c', NULL))": "b",
    }
    rows = answer(twins[0], "".join(f"SELECT {case};" for case in cases))
    assert dict(zip(cases, (value for (value,) in rows))) == cases


@pytest.mark.parametrize(
    "total, weights, shares",
    [
        (10000, {"10": 1, "9": 1, "11": 1}, {"9": 3334, "10": 3333, "11": 3333}),
        (-100, {"1": 0, "2": -4, "3": "NULL"}, {"1": -34, "2": -33, "3": -33}),
        (10, {"1": 1, "2": 2, "3": 4}, {"1": 1, "2": 3, "3": 6}),
        (2**62, {"1": 2**62, "2": 2**62}, {"1": 2**61, "2": 2**61}),
        ("NULL", {"1": 1}, {"1": None}),
    ],
)
def test_shares_add_up(twins, total, weights, shares):
    lines = ", ".join(f"({order}, '{id}', {w})" for order in (1, 2) for id, w in weights.items())
    frame = "PARTITION BY column1 ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"
    sql = f"SELECT column2, share({total}, column3, column2) OVER ({frame}) FROM (VALUES {lines})"
    assert Counter(answer(twins[0], sql)) == Counter(2 * list(shares.items()))


def test_text_stays_text_in_every_format(twins):
    sql = "SELECT '=1+1' AS \"a,b\", char(27) || '[2J' AS c, '北京' AS d, NULL AS e, '' AS f, 1.5 g"
    run = twins[0].run
    assert (
        run("query", sql, "--format=csv").stdout == '"a,b",c,d,e,f,g\n\'=1+1,\x1b[2J,北京,,"",1.5\n'
    )
    assert run("query", sql).stdout == (
        "a,b   c        d     e     f    g\n=1+1  \\x1b[2J  北京  NULL     1.5\n"
    )
    assert answer(twins[0], sql) == [("=1+1", "\x1b[2J", "北京", None, "", 1.5)]
    assert run("query", "SELECT 1e999 a, -1e999 b", "--format=csv").stdout == "a,b\nInf,-Inf\n"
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
SELECT k, count(*) FROM big GROUP BY k ORDER BY k
SELECT k, count(*) FROM big GROUP BY k ORDER BY k DESC LIMIT 5
SELECT k, g, count(*) FROM big GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 5
SELECT k, count(DISTINCT g) FROM big GROUP BY k ORDER BY k LIMIT 5
SELECT k, sum(count(*)) OVER (ORDER BY k) FROM big GROUP BY k
SELECT DISTINCT k FROM big WHERE g IN (SELECT g FROM big GROUP BY 1) ORDER BY k LIMIT 5
SELECT count(DISTINCT rowid) FROM big
SELECT max(id), t FROM small WHERE k IN (SELECT k FROM small GROUP BY 1)
SELECT k, max(id), t, group_concat(id) FROM small GROUP BY k
SELECT id FROM small WHERE t IN (SELECT 'A' COLLATE NOCASE)
SELECT id FROM small WHERE t = 'A' COLLATE NOCASE OR t = 'B' COLLATE NOCASE
SELECT a.id x, b.id y FROM small a CROSS JOIN small b ON a.k = b.t
SELECT id FROM small WHERE (k, t) IN (SELECT k, t FROM small WHERE id < 9)
SELECT id FROM small WHERE (k, id) > (3, 50)
SELECT a.id x, b.id y FROM small a JOIN small b ON a.k = b.id OR a.id = b.k OR a.t = b.t
SELECT a.id x, b.id y FROM small a FULL JOIN small b ON a.k = b.id OR a.id = b.k
SELECT a.id, c1 FROM small a JOIN small b ON a.k = b.id LEFT JOIN wide ON c0 = b.k AND c1 IN (1, 2)
SELECT id, (SELECT max(n) FROM (SELECT count(*) n FROM small WHERE k = a.k GROUP BY t)) FROM small a
SELECT b.k, count(*) FROM small b RIGHT JOIN small a ON a.id = b.k + 195 GROUP BY b.k
WITH r(n) AS (SELECT 150 UNION SELECT k FROM r JOIN small ON id = n) SELECT n FROM r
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
