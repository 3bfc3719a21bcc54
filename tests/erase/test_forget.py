"""`forget` on a warehouse of every source, against docs/erasure-reference.md in plain Python."""

import json
import re
from collections import Counter

import pytest
from erasure_tools import (
    assert_erased,
    assert_settled,
    erased_by_table,
    holders,
    rows_of,
    stored_tables,
)
from harness import Daybook
from maintenance_tools import copy_of, files_in, partitions
from reference_check import DAY, DETAIL, HOUR, MIDNIGHT, day, frozen

DAYS = "--dt", DAY, "--to", day(1)
RAW = {"app": "ods.app_event_log", "mall": "ods.mall_log"}
NAMING = {"user_id", "out_trade_no", "alipay_trade_no", "subject"}
OWN_JOB = """-- Each account's events.
-- columns:
--   who     text
--   events  int
SELECT account AS who, count(*) AS events FROM dwd.event_log_detail WHERE dt = :dt GROUP BY 1
"""


def commonest(rows, name):
    return Counter(row[name] for row in rows if row[name]).most_common(1)[0][0]


def day_number(time):
    return (time - MIDNIGHT) // (24 * HOUR) if isinstance(time, int) else None


class Shop:
    """Two days and their late lines, built, and one person of each kind in them."""

    def __init__(self, folder):
        self.folder, self.daybook = folder, Daybook(folder / "warehouse")
        run = self.daybook.run
        run("generate", "app", *DAYS, "--events", 600, "--dirt", 0.05, "--out", folder)
        run("generate", "mall", *DAYS, "--events", 150, "--dialect=mix", "--out", folder)
        run("generate", "business", *DAYS, "--out", folder, "--set", "mock.user.count=40")
        self.load(self.daybook)
        (self.daybook.warehouse / "jobs/ads").mkdir(parents=True)
        (self.daybook.warehouse / "jobs/ads/own.sql").write_text(OWN_JOB)
        run("run")
        self.tables = tables = stored_tables(self.daybook)

        events, ids = rows_of(tables, DETAIL), rows_of(tables, "dwd.user_reg_info")
        anonymous = [row for row in events if not (row["account"] or "").strip()]
        guid = commonest([row for row in anonymous if row["guid"] < 10**12], "guid")
        self.account = next(row["account"] for row in ids if row["user_id"] == guid)
        aliases = {}
        for number in 1, 0:
            aliases |= {r["tmp_id"]: r["user_id"] for r in tables["dws.guid_alias", day(number)]}
        theirs = {guid} | {visitor for visitor, account in aliases.items() if account == guid}
        self.anonymous = {
            (row["deviceid"], day_number(row["timestamp"]))
            for row in anonymous
            if row["guid"] in theirs
        }
        visitor = commonest([row for row in anonymous if row["guid"] > 10**12], "guid")
        self.device = next(row["deviceid"] for row in anonymous if row["guid"] == visitor)
        self.guids = theirs | {visitor}
        orders = rows_of(tables, "ods.order_info")
        shoppers = {row["user_id"] for row in rows_of(tables, "dwd.base_event_log")}
        self.user = commonest([row for row in orders if row["user_id"] in shoppers], "user_id")
        self.orders = {row["id"] for row in orders if row["user_id"] == self.user}
        self.mid = commonest(rows_of(tables, "dwd.start_log"), "mid_id")
        self.command = ["forget", "--account", self.account, "--device", self.device]
        self.command += ["--user", self.user, "--mid", self.mid]

    def load(self, daybook):
        daybook.run("load", "app", self.folder / "app")
        daybook.run("load", "mall", self.folder / "mall")
        dumps = ((dt, self.folder / f"business/gmall_{dt}.sql") for dt in (DAY, day(1)))
        return [daybook.json("load", "business", dump, "--dt", dt)[0] for dt, dump in dumps]

    def has_line(self, table, line):
        if "mall" in table:
            return re.search(f'"uid":"{self.user}"|"mid":"{self.mid}"', line)
        if self.account in line or self.device in line:
            return True
        try:
            event = json.loads(line)
        except ValueError:
            return False
        when = event.get("deviceId"), day_number(event.get("timeStamp"))
        return when in self.anonymous and not (event.get("account") or "").strip()

    def stripped(self, table, row):
        order = row.get("id" if re.search(r"order_info$|fact_order$", table) else "order_id")
        if order not in self.orders and (row.get("user_id") != self.user or "order_id" not in row):
            return row
        return row | dict.fromkeys(NAMING & {*row})

    def is_theirs(self, table, row):
        if "raw" in row:
            return self.has_line(table, row["raw"].decode(errors="replace"))
        if table.endswith("_rejected"):
            return self.has_line(table, row["line"])
        ids = {
            "id": {self.user} if "user_info" in table else (),
            "mid_id": {self.mid}, "deviceid": {self.device},
            "account": {self.account}, "who": {self.account}, "user_id": {self.user, *self.guids},
        } | dict.fromkeys(("guid", "tmp_id", "person"), self.guids)
        return any(row[name] in values for name, values in ids.items() if name in row)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def erased(shop):
    """The warehouse afterwards, what the command said, and the tables."""
    daybook = copy_of(shop.daybook, shop.folder / "erased")
    said = daybook.run(*shop.command, "--json")
    return daybook, said, stored_tables(daybook)


@pytest.mark.slow
def test_the_people_are_in_no_file_and_everyone_else_is_unchanged(shop, erased):
    daybook, said, tables = erased
    assert holders(shop.daybook, shop.account) and not holders(daybook, shop.account, shop.device)
    assert shop.account not in said.stdout + said.stderr
    lost = assert_erased(shop.tables, tables, shop.is_theirs, shop.stripped)
    assert lost == erased_by_table(json.loads(said.stdout))
    assert lost.keys() >= {
        *("ods.app_event_log", "ods.mall_log", "ods.user_info", "ods.cart_info", DETAIL),
        *("dwd.start_log", "dws.session", "dwt.user", "dwt.user_topic", "ads.own"),
    }
    listed = [table for table in daybook.json("tables") if table["exists"]]
    assert {t["table"] for t in listed if not t["view_of"]} == {table for table, _ in tables}
    daybook.run("verify")


def test_three_ranks_and_a_dry_run_agree_with_one_rank(shop, erased, tmp_path):
    daybook = copy_of(shop.daybook, tmp_path / "copy")
    expected = json.loads(erased[1].stdout)["tables"]
    assert daybook.json(*shop.command, "--dry-run")[0]["tables"] == expected
    assert files_in(daybook) == files_in(shop.daybook)
    assert [result["tables"] for result in daybook.json(*shop.command, ranks=3)] == [expected]
    assert stored_tables(daybook) == erased[2]
    assert daybook.json(*shop.command)[0]["partitions"] == 0
    daybook.run("run")
    assert_settled(daybook)


@pytest.mark.slow
def test_loading_again_and_rebuilding_bring_nobody_back(shop, erased, tmp_path):
    daybook = copy_of(erased[0], tmp_path / "copy")
    raw = {key: entry for key, entry in partitions(daybook).items() if key[0] in RAW.values()}
    assert all(report["business"]["forgotten"] for report in shop.load(daybook))
    assert raw.items() <= partitions(daybook).items()
    for source in RAW:
        daybook.run("unload", source, "--dt", day(1))
        daybook.run("load", source, shop.folder / source, ranks=3 if source == "app" else 1)
    results = daybook.json("run", "--dt", day(-3), "--to", day(4), "--force")
    for source, table in RAW.items():
        lines = json.loads(erased[1].stdout)["tables"][table]["erased"]
        assert sum(result.get(source, {}).get("forgotten", 0) for result in results) == lines
    assert not holders(daybook, shop.account, shop.device)
    daybook.run("verify")
    for (table, dt), rows in stored_tables(daybook).items():
        assert not any(shop.is_theirs(table, row) for row in rows), table
        if table.startswith(("ods.", "dwd.")):
            assert Counter(map(frozen, rows)) == Counter(map(frozen, erased[2][table, dt])), table
