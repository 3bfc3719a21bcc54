"""Writes tables.md from the program's declarations: python3 docs/tables.py build/daybook"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Table = dict[str, Any]

PAGE = Path(__file__).with_name("tables.md")
INTRODUCTION = """\
# Tables

<!-- Written by tables.py from the declarations in src/ and jobs/. -->

This page lists every built-in table, [layer by layer](concepts.md#the-five-layers). In a command,
you can leave out a table's layer if no other layer has that name.

`daybook tables` lists the tables with their rows and days. `daybook tables TABLE` shows
one table's columns, including the [web columns](web.md) and any that `app.extra` or `business.keep`
add, and `--sql` prints its [job](jobs.md). These commands also work without a warehouse.

With `--json` each table is one object: `table`, `description`, `view_of`, `key`, `dated`, `exists`,
`snapshot`, `days`, `rows` and `columns`. For raw logs the count is of all loaded lines, whether or
not they parse, and is named `lines`.

A column is `text`, `int` (64 bits), `double`, `decimal` (money, or another exact number with two
decimals), `date`, `time` (on the warehouse's clock), or a `map` of text to text; any may be NULL.
Unless it says otherwise, a table has a partition for each day, and a last column `dt`. A table's
key [orders its rows](storage.md#buckets), and need not be unique. Each day of a
[snapshot table](sql.md#snapshot-tables) holds the whole state, so read one day of it, or its view
`TABLE_latest`.
"""
LAYERS = {
    "ods": "ODS: as delivered",
    "dim": "DIM: reference data",
    "dwd": "DWD: detail",
    "dws": "DWS: a day's summaries",
    "dwt": "DWT: totals so far",
    "ads": "ADS: reports",
}
FEWEST_SHARED = 10  # leading columns, for a table to refer to another for them


def own_columns(table: Table) -> list[Table]:
    return [column for column in table["columns"] if column["name"] != "dt"]


def shared_count(table: Table, other: Table) -> int:
    pairs = list(zip(own_columns(table), own_columns(other)))
    return next((i for i, (a, b) in enumerate(pairs) if a != b), len(pairs))


def section(table: Table, earlier: list[Table]) -> str:
    text = f"### {table['table']}\n\n{table['description']}."
    text += f" Key: `{table['key']}`." if table["key"] else ""
    text += "" if table["dated"] else " It has no `dt`."
    if table["snapshot"]:
        text += f" A snapshot table: `{table['table']}_latest` shows its last day."
    columns = own_columns(table)
    model = max(earlier, key=lambda other: shared_count(table, other), default=table)
    shared = shared_count(table, model) if earlier else 0
    if shared >= FEWEST_SHARED:
        last = columns[shared - 1]["name"]
        columns = columns[shared:]
        text += (
            f"\n\nThe columns of `{model['table']}` up to `{last}`{', then:' if columns else '.'}"
        )
    if columns:
        text += "\n\n| Column | Type | Description |\n| --- | --- | --- |"
    for column in columns:
        description = column["description"].replace("|", "\\|")
        text += f"\n| `{column['name']}` | {column['type']} | {description} |"
    return text + "\n"


def page(program: str) -> str:
    with tempfile.TemporaryDirectory() as empty:
        command = [program, "tables", "--json", "--quiet", "--warehouse", empty]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    tables = [json.loads(line) for line in lines.splitlines()]
    stored = [table for table in tables if not table["view_of"]]
    parts = [INTRODUCTION]
    for layer, title in LAYERS.items():
        parts.append(f"## {title}\n")
        parts += [
            section(table, stored[:number])
            for number, table in enumerate(stored)
            if table["table"].startswith(layer + ".")
        ]
    views = "## Views\n\n| View | Of | Columns up to | Description |\n| --- | --- | --- | --- |\n"
    for view in (table for table in tables if table["view_of"]):
        of = ", ".join(f"`{name.strip()}`" for name in view["view_of"].split(","))
        last = own_columns(view)[-1]["name"]
        views += f"| `{view['table']}` | {of} | `{last}` | {view['description']} |\n"
    return "\n".join([*parts, views])


if __name__ == "__main__":
    PAGE.write_text(page(sys.argv[1]))
