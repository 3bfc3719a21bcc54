"""`--memory` holds for `forget` and what follows it, for a day of many files, and for `report`."""

import json

import pytest
from harness import PRINT_PEAK
from maintenance_tools import flip, listed_in, manifest_of
from reference_check import DAY, DETAIL, day, noon

pytestmark = pytest.mark.unsanitized

SMALL = "--memory", "128M"
# More than a set of ids keeps in memory under that budget.
DEVICES = 20_000


def peak_mib(daybook, *arguments, **options):
    printed = daybook.run(*arguments, *SMALL, launcher=PRINT_PEAK, **options).stdout
    return int(printed.split()[-1]) / 1024


def line(device, account="", number=0):
    return json.dumps({"deviceId": device, "account": account, "sessionId": f"s{number}{account}",
                       "eventId": "e", "properties": {"a": 1}, "timeStamp": noon(number)}) + "\n"


def devices_left(daybook):
    select = f"SELECT DISTINCT deviceid FROM {DETAIL}"
    return {row["deviceid"] for row in daybook.json("query", select)}


def test_an_account_on_very_many_devices(daybook, tmp_path):
    """Half of its devices are known from tables, and half from a day that is not built."""
    log = tmp_path / "app.log"
    for number in 0, 1:
        log.write_text("".join(line(f"d{number}x{n}", "kiosk", number) for n in range(DEVICES))
                       + line(f"other{number}", "bob", number))
        daybook.run("load", "app", log)
        if not number:
            daybook.run("run", DETAIL)
    idle = peak_mib(daybook, "forget", "--account", "nobody", "--dry-run")
    assert peak_mib(daybook, "forget", "--account", "kiosk") < idle + 40
    [record] = listed_in(manifest_of(daybook, "meta.forgotten"))
    assert record.stat().st_size > 64 * 2 * DEVICES

    # Their anonymous events go too, and those of devices that differ only a little stay.
    strangers = {f"d{number}y{n}" for number in (0, 1) for n in range(0, DEVICES, 50)}
    log.write_text("".join(line(device) + line(device.replace("y", "x")) for device in strangers))
    assert peak_mib(daybook, "load", "app", log) < idle + 20
    daybook.run("run", DETAIL, "--dt", DAY, "--to", day(1))
    assert devices_left(daybook) == strangers | {"other0", "other1"}

    daybook.run("forget", "--account", "bob", *SMALL, ranks=2)
    assert devices_left(daybook) == strangers
    daybook.run("verify")
    [record] = listed_in(manifest_of(daybook, "meta.forgotten"))
    flip(record)
    assert str(record) in daybook.error("load", "app", log)
    assert str(record) in daybook.error("verify")


@pytest.mark.slow
def test_a_file_costs_about_a_kilobyte(daybook, tmp_path):
    count, folder = 10_000, tmp_path / "logs"
    folder.mkdir()
    (folder / 'odd "logs":[{\\.log').write_text(line("odd"))
    commands = [("load", "app", folder), ("run", DETAIL), ("verify",), ("gc",)]
    few = [peak_mib(daybook, *command) for command in commands]
    for n in range(count):
        (folder / f"h{n}.log").write_text(line(f"d{n}"))
    many = [peak_mib(daybook, *command) for command in commands]
    assert max(after - before for before, after in zip(few, many)) < 20, (few, many)

    manifest = manifest_of(daybook, "ods.app_event_log", DAY)
    names = {str(path) for path in folder.iterdir()}
    assert {log["name"] for log in json.loads(manifest.read_bytes())["logs"]} == names
    assert {log["name"] for log in daybook.json("status", "--dt", DAY)[0]["logs"]} == names
    assert len(devices_left(daybook)) == count + 1
    flip(manifest)
    assert "checksum does not match" in daybook.error("verify")


def test_a_report_does_not_hold_a_large_table(daybook, tmp_path):
    log, page = tmp_path / "app.log", tmp_path / "report.html"
    view = line("DEVICE").replace('"e"', '"pageView"').replace('"a": 1', '"url": "PAGE"')
    pages = [f"{'/shop' * 20}/{n}" for n in range(200_000)] + ["/busiest"] * 8
    log.write_text("".join(view.replace("DEVICE", f"d{n // 2}").replace("PAGE", url)
                           for n, url in enumerate(pages)))
    daybook.run("run", "ads.page_flow", "--dt", DAY, f"--input=app={log}")
    idle = peak_mib(daybook, "query", "SELECT 1")
    assert peak_mib(daybook, "report", "--out", page) < idle + 50
    assert '"/busiest"' in page.read_text()
