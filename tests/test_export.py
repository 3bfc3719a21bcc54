"""`export` and `tables`, checked against Python's json, csv and repr."""

import csv
import io
import json
import math
import random
import re
import struct

import pytest
from harness import Daybook
from stored_rows import DETAIL, awkward_events, event, put

DAY = "2022-11-08"
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_jsonl(rows):
    return "".join(compact(row) + "\n" for row in rows).encode()


def csv_text(value, guard):
    if not isinstance(value, str):
        return "" if value is None else compact(value)
    is_formula = value.startswith(tuple("=+-@\t\r")) and not NUMBER.fullmatch(value)
    return "'" + value if guard and is_formula else value


def dated(rows, dt=DAY):
    return [row | {"dt": dt} for row in rows]


def export(daybook, name, *options, table=DETAIL, **keywords):
    """The bytes of a day's export to a file beside the warehouse."""
    out = daybook.warehouse.parent / name
    daybook.run("export", table, "--dt", DAY, "--out", out, *options, **keywords)
    return out.read_bytes()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A day of several groups and files, and its rows."""
    daybook = Daybook(tmp_path_factory.mktemp("large") / "warehouse")
    rows = awkward_events(70_000, seed=1)
    put(daybook, DETAIL, DAY, rows)
    assert len(list(daybook.warehouse.rglob("*.h5"))) > 1
    return daybook, dated(rows)


def test_jsonl_is_what_python_writes(large):
    daybook, rows = large
    assert export(daybook, "rows.jsonl") == as_jsonl(rows)


@pytest.mark.parametrize("guard", [True, False])
def test_python_reads_the_csv(daybook, guard):
    rows = awkward_events(3000, seed=2)
    put(daybook, DETAIL, DAY, rows)
    text = export(daybook, "rows.csv", *([] if guard else ["--raw"])).decode()
    header, *cells = csv.reader(io.StringIO(text, newline=""), strict=True)
    assert header == [*rows[0], "dt"]
    assert cells == [[csv_text(value, guard) for value in row.values()] for row in dated(rows)]


@pytest.mark.parametrize("name", ["ranks.jsonl", "ranks.csv"])
def test_the_same_bytes_at_any_rank_count(large, name):
    daybook, _ = large
    alone = export(daybook, name)
    assert export(daybook, name, ranks=2) == alone
    assert export(daybook, name, ranks=5) == alone


def test_doubles_are_spelt_as_python_spells_them(daybook):
    rng = random.Random(3)
    edges = [2.0**n for n in range(-1074, 1024)] + [float(f"1e{n}") for n in range(-323, 309)]
    values = [math.nextafter(edge, to) for edge in edges for to in (0, edge, math.inf)]
    values += [n * 5e-324 for n in range(1000)] + [1.7976931348623157e308, -0.0]
    values += filter(math.isfinite, struct.unpack("<100000d", rng.randbytes(800_000)))
    values += [round(rng.uniform(-180, 180), rng.randrange(16)) for _ in range(50_000)]
    values += [rng.getrandbits(rng.randrange(1, 70)) / 2 ** rng.randrange(8) for _ in range(50_000)]
    rows = [{"user_id": 0, "account": "", "value": value} for value in values]
    put(daybook, "dwd.user_reg_info", None, rows, ["value:double"])
    lines = export(daybook, "doubles.csv", table="dwd.user_reg_info").decode().split()[1:]
    assert [line.split(",")[2] for line in lines] == [repr(value) for value in values]
