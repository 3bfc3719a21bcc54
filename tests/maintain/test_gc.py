"""`gc`: which files go and which stay, and what retention does to days."""

import os
import time
from datetime import datetime, timedelta, timezone

import pytest
from maintenance_tools import (
    BIND,
    DAY_TABLES,
    NO_GRACE,
    RAW,
    REJECTED,
    built,
    built_days,
    files_in,
    flip,
    lines_of,
    listed_in,
    manifest_of,
    needed_files,
    partition_files,
    states,
)
from reference_check import DAY, DETAIL, Checked, column, day, event, noon
from region_tools import area_csv, load

HOUR = 3600


def gc(daybook, *arguments, **settings):
    settings = NO_GRACE | {key.replace("__", "."): value for key, value in settings.items()}
    [result] = daybook.json("gc", *arguments, settings=settings)
    return result


def expire(daybook, table, last):
    """Applies a retention that ends with day number `last`."""
    today = datetime.now(timezone(timedelta(hours=8))).date()
    days = (today - datetime.fromisoformat(day(last)).date()).days
    result = gc(daybook, **{f"retain.{table}": days})
    daybook.run("verify")
    assert partition_files(daybook) == needed_files(daybook)
    return column(result["expired"], "dt"), column(result["kept"], "dt")


def leave_behind(daybook, pattern, begun, modified=None):
    """A file as a killed command leaves it, begun and last written so many seconds ago."""
    now = time.time()
    path = daybook.warehouse / pattern.replace("ID", f"{int((now - begun) * 1000):011x}{0:012}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"half")
    os.utime(path, (now, now - (begun if modified is None else modified)))
    return path


def test_replaced_files_go_once_the_grace_has_passed(daybook):
    checked = built_days(daybook, 3)
    daybook.run("unload", "app", "--dt", day(2))
    del checked.loaded[day(2)]
    daybook.run("run")
    before = files_in(daybook)
    unneeded = partition_files(daybook) - needed_files(daybook)
    [waiting] = daybook.json("gc")
    assert (waiting["deleted"], waiting["spared_files"]) == ([], len(unneeded))
    planned = gc(daybook, "--dry-run")
    assert files_in(daybook) == before and set(planned["deleted"]) == unneeded
    assert gc(daybook) == planned | {"dry_run": False}
    assert before - files_in(daybook) == unneeded
    assert not list(daybook.warehouse.glob(f"*/*/dt={day(2)}"))
    after = files_in(daybook)
    assert gc(daybook)["deleted"] == [] and files_in(daybook) == after
    daybook.run("verify")
    checked.check_settled()


def test_an_unpublished_commit_is_spared_while_any_of_its_files_is_active(daybook):
    built_days(daybook, 1)
    places = "dwd/event_log_detail/dt=2001-01-01/ID-0-0.h5", "dim/ipv6/ID-0.bin"
    dead = [leave_behind(daybook, p, 5 * HOUR) for p in (*places, "commits/.daybook-ID.tmp")]
    idle = leave_behind(daybook, f"ods/app_event_log/dt={DAY}/ID-0000-0000.zst", 3 * HOUR)
    busy = idle.with_name(idle.name.replace("0000.zst", "0001.zst"))
    busy.write_bytes(b"half")
    [result] = daybook.json("gc")
    assert {daybook.warehouse / path for path in result["deleted"]} == set(dead)
    assert idle.exists() and busy.exists() and not dead[0].parent.exists()


def test_files_that_are_not_daybooks_stay(daybook, tmp_path):
    built_days(daybook, 1)
    folder = f"dwd/event_log_detail/dt={DAY}"
    names = "notes.txt", "ID.json", "backup/ID-0-0.h5", f"{folder}/ID-0-0.h5.bak"
    names += f"{folder}/export.h5", f"{folder}.old/ID.json", "dwd/copy/ID.json", "commits/ID.json"
    paths = [leave_behind(daybook, name, HOUR) for name in names]
    (tmp_path / "empty").mkdir()
    link = daybook.warehouse / "dwd/event_log_detail/dt=2001-01-01"
    link.symlink_to(tmp_path / "empty")
    assert gc(daybook)["deleted"] == []
    assert all(path.exists() for path in paths) and link.is_symlink()


def test_reference_data_stays_while_a_day_keeps_it(daybook):
    for name in "unused", "kept":
        load(daybook, "areas", area_csv([("P", "C", name, 30, 110)]))
    built_days(daybook, 1)
    load(daybook, "areas", area_csv([("P", "C", "newer", 30, 110)]))
    assert len(gc(daybook)["deleted"]) == 2
    daybook.run("run", "--force")
    assert "kept" in column(daybook.rows(DETAIL, DAY), "district")
    daybook.run("run", "--dt", DAY)
    assert sum(path.startswith("dim/") for path in gc(daybook)["deleted"]) == 2


def test_damage_never_makes_files_look_unneeded(daybook):
    built_days(daybook, 3)
    needed = needed_files(daybook)
    flip(manifest_of(daybook, RAW, DAY))
    gc(daybook)
    assert needed <= files_in(daybook)
    before = partition_files(daybook)
    records = sorted(daybook.warehouse.glob("commits/*.json"))
    for path in records[1:-1]:
        path.unlink()
    assert "commit record" in daybook.error("gc", settings=NO_GRACE)
    for path in records[0], records[-1]:
        path.unlink()
    gc(daybook)
    assert partition_files(daybook) == before


def test_raw_logs_go_only_for_fresh_days_with_sound_tables(daybook):
    checked = built_days(daybook, 6)
    checked.load_lines(day(1), [event(timestamp=noon(1))])
    flip(listed_in(manifest_of(daybook, DETAIL, day(2)))[0])
    checked.load_lines(day(-9), lines_of(-9))
    daybook.run("run", "--dt", day(-8), "--input", f"app={checked.write(lines_of(-8)[1:2])}")
    checked.load_lines(day(-8), lines_of(-8))
    daybook.run("run", "--dt", DAY)
    before = files_in(daybook)
    planned = gc(daybook, "--dry-run", retain__ods=1)
    assert files_in(daybook) == before
    result = gc(daybook, retain__ods=1)
    assert column(result["expired"], "dt") == [DAY, day(3), day(4), day(5)]
    assert (planned["expired"], planned["kept"]) == (result["expired"], result["kept"])
    reasons = column(result["kept"], "reason")
    assert all(w in r for w, r in zip(["missing", "--input", "stale", "damaged"], reasons))


def test_a_frozen_day_stays_as_it_is_and_feeds_the_others(daybook):
    checked = built_days(daybook, 3)
    pattern = daybook.warehouse.parent / "{dt}.log"
    for number in range(3):
        pattern.with_name(f"{day(number)}.log").write_bytes(b"not to be loaded\n")
    daybook.run("config", "app.path", pattern)
    checked.load_lines(DAY, [event(account="cy")])
    assert expire(daybook, "ods", 1) == ([day(1)], [DAY])
    assert states(daybook) == ["stale", "frozen", "fresh"]
    assert "expired" in daybook.error("export", RAW, "--dt", day(1), "--out=-", "--format=csv")
    rows = {table: daybook.rows(table, day(1)) for table in DAY_TABLES}
    last = daybook.rows(BIND, day(2))

    assert built(daybook, "--force") == [DAY, day(2)]
    assert daybook.json("status")[0]["app"]["carried_in"] == 1
    assert daybook.rows(BIND, day(2)) == last
    late = checked.write([event(eventid="late", timestamp=noon(1))])
    daybook.run("load", "app", late, "--dt", day(1))
    assert "expired" in daybook.error("run", "--dt", day(1), "--force")
    assert "kept in ODS" in daybook.run("run").stderr
    assert expire(daybook, "ods", 1) == ([DAY], [day(1)])
    assert column(daybook.rows(RAW, day(1)), "eventid") == ["late"]
    daybook.run("unload", "app", "--dt", day(1))
    assert states(daybook) == ["frozen", "frozen", "fresh"]
    assert {table: daybook.rows(table, day(1)) for table in DAY_TABLES} == rows


def test_loading_the_very_same_lines_thaws_a_day(daybook):
    checked = built_days(daybook, 1)
    expire(daybook, "ods", 0)
    checked.load(DAY, *checked.loaded[DAY])
    assert built(daybook, "--force") == [DAY]
    checked.check_settled()


def test_an_expired_table_says_so_and_makes_nothing_stale(daybook):
    built_days(daybook, 3)
    assert expire(daybook, DETAIL, 1) == ([DAY, day(1)], [])
    assert expire(daybook, "event_log_detail", 1) == ([], [])
    assert built(daybook) == [] and states(daybook) == ["fresh"] * 3
    export = "export", "tmp.event_log_washed", "--out=-", "--format=jsonl", "--dt", DAY
    assert f"has expired for {DAY}" in daybook.error(*export)
    assert f"expired: {DAY} to {day(1)}" in daybook.run(*export, "--to", day(2)).stderr
    [table] = daybook.json("tables", DETAIL)
    assert (table["days"], table["expired"]) == ([day(2)], [DAY, day(1)])
    [status] = daybook.json("status", "--dt", DAY)
    assert {t["table"]: t["state"] for t in status["tables"]}[DETAIL] == "expired"
    assert expire(daybook, "ods", 0) == ([DAY], [])
    assert states(daybook) == ["frozen", "fresh", "fresh"]


def test_expired_rejects_still_carry_their_lines(daybook):
    built_days(daybook, 2)
    rows = daybook.rows(DETAIL, DAY)
    assert expire(daybook, REJECTED, 1) == ([DAY, day(1)], [])
    assert built(daybook) == []
    assert built(daybook, "--dt", DAY, "--force") == [DAY]
    assert daybook.rows(DETAIL, DAY) == rows and "late" in column(rows, "sessionid")


@pytest.mark.slow
def test_expired_weights_never_give_wrong_ones(daybook):
    checked = built_days(daybook, 5, {"wash.carry_days": 0})
    assert expire(daybook, BIND, 4) == ([DAY, day(1), day(2)], [day(3), day(4)])
    checked.load_lines(day(5), lines_of(5))
    assert built(daybook) == [day(5)]
    checked.load_lines(day(2), [event(account="cy", timestamp=noon(2))])
    assert built(daybook) == []
    status = daybook.json("status")[2]
    assert status["state"] == "frozen" and f"{BIND} for {day(1)}" in status["reason"]
    daybook.run("unload", "app", "--dt", day(1))
    checked.load(day(1), *checked.loaded[day(1)])
    assert f"{BIND} for {DAY} has expired" in daybook.error("run")
    daybook.run("run", "--dt", DAY, "--to", day(5), "--force")
    checked.check_settled()


@pytest.mark.parametrize("count", [1, 3])
def test_a_running_total_keeps_what_its_next_day_reads(daybook, count):
    checked = built_days(daybook, count, {"wash.carry_days": 0})
    days = [day(number) for number in range(count)]
    assert expire(daybook, "dwt.guid_total", count) == (days[:-2], days[-2:])
    assert expire(daybook, "dws.session", count) == (days[:-2], days[-2:])
    assert expire(daybook, "dws.user_day", count) == (days, [])
    checked.load_lines(day(count), lines_of(count))
    daybook.run("run")
    assert DAY in column(daybook.rows("dwt.user", day(count)), "first_day")


def test_today_never_expires(daybook):
    today = datetime.now(timezone(timedelta(hours=8))) + timedelta(minutes=1)
    dt = today.date().isoformat()
    Checked(daybook).load_lines(dt, [event(timestamp=int(today.timestamp()) * 1000)])
    daybook.run("run", "--dt", dt)
    assert gc(daybook, retain__ods=0)["expired"] == []


@pytest.mark.parametrize(
    "key, value, said",
    [
        ("retain.dwd.event_log_detial", 1, DETAIL),
        ("retain.tmp.event_log_washed", 1, "view"),
        ("retain.dwd.user_reg_info", 1, "no days"),
        ("retain.ods", -1, "whole number"),
        ("gc.grace", 5, "unit"),
    ],
)
def test_a_mistaken_setting_is_refused(daybook, key, value, said):
    daybook.run("config", "retain.dws.guid_alias", 30)
    assert said in daybook.error("gc", settings={key: value}, status=2)


def test_only_the_manifests_of_tables_with_other_files_are_read(daybook):
    built_days(daybook, 2)
    gc(daybook)
    manifest = manifest_of(daybook, DETAIL, DAY)
    aside = manifest.rename(daybook.warehouse.parent / "aside")
    manifest.mkdir()
    assert gc(daybook)["deleted"] == []
    stray = leave_behind(daybook, f"{DETAIL.replace('.', '/')}/dt={day(1)}/ID-0-0.h5", 2 * HOUR)
    assert str(manifest) in daybook.error("gc")
    manifest.rmdir()
    aside.rename(manifest)
    assert gc(daybook)["deleted"] == [str(stray.relative_to(daybook.warehouse))]

    # An erasure takes no file on the word of its name.
    unlisted = manifest.with_name(f"{manifest.stem}-9-9.h5")
    unlisted.write_text("rows")
    daybook.run("forget", "--account", "nobody")
    assert not unlisted.exists()
