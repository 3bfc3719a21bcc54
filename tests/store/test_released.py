"""What a release stored must open, whole, in every later one. released/make.sh made each sample."""

import tarfile

import pytest
from harness import ROOT, Daybook, json_lines
from reference_mall import OF_BOTH, OF_BUSINESS

DAYS = "2022-11-08", "2022-11-09"
SAMPLES = sorted((ROOT / "tests/released").glob("*.tar.xz"))
FIRST_RELEASE = ROOT / "tests/released/0.1.0.tar.xz"
OF_BEHAVIOUR = """dws.session ads.page_flow dws.user_day dwt.guid_total dwt.user ads.traffic
    ads.app_traffic dwt.recent_people ads.active_people ads.user_retention ads.channel_retention
    ads.funnel""".split()


def unpacked(sample, folder):
    with tarfile.open(sample) as archive:
        archive.extractall(folder)
    return Daybook(folder / "warehouse")


def test_each_sample_has_its_manual():
    manuals = [manual.stem for manual in sorted((ROOT / "tests/released").glob("*.md"))]
    assert "0.1.0" in manuals
    assert [sample.name for sample in SAMPLES] == [f"{version}.tar.xz" for version in manuals]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_released_warehouse_gives_its_rows_and_goes_on(tmp_path, sample):
    daybook = unpacked(sample, tmp_path)
    daybook.run("verify")
    tables = sorted((tmp_path / "rows").iterdir())
    assert len(tables) > 100
    stored_tables = {t["table"] for t in daybook.json("tables") if t["exists"] and not t["view_of"]}
    assert stored_tables <= {table.name for table in tables}
    for table in tables:
        rows, stored = daybook.rows(table.name, *DAYS), json_lines(table.read_text())
        assert len(rows) == len(stored), table.name
        assert all(old.items() <= row.items() for old, row in zip(stored, rows)), table.name

    def events(day):
        return daybook.rows("dwd.event_log_detail", day)

    for job in daybook.warehouse.glob("jobs/*/*.sql"):
        job.write_text("-- sql: duckdb\n" + job.read_text())
    before = events(DAYS[1])
    daybook.run("generate", "app", "--dt", "2022-11-10", "--events", 50, "--out", tmp_path)
    daybook.run("load", "app", tmp_path / "app")
    daybook.run("run", "--force", "--dt", DAYS[1], "--to", "2022-11-10")
    assert events(DAYS[1]) == before and events("2022-11-10")
    assert all(row["user_id"] != "3" for row in daybook.rows("dwd.start_log", DAYS[1]))
    daybook.run("verify")


def test_the_first_releases_tables_stay_fresh_and_its_users_job_waits_for_review(tmp_path):
    daybook = unpacked(FIRST_RELEASE, tmp_path)
    job, stored = daybook.warehouse / "jobs/ads/team.sql", daybook.rows("ads.team", *DAYS)
    for ranks, options in (1, []), (2, ["ads.team"]):
        stopped = daybook.run("run", "--json", *options, status=1, ranks=ranks)
        assert str(job) in stopped.stderr and "Upgrading your SQL" in stopped.stderr
        assert not any("ads.team" in day["built"] for day in json_lines(stopped.stdout))
    assert "Upgrading your SQL" in daybook.run("status").stderr
    assert "## Upgrading your SQL" in (ROOT / "CHANGELOG.md").read_text()
    daybook.run("gc", settings={"gc.grace": "0s"})
    assert daybook.json("query", "SELECT * FROM ads.team") == stored and stored

    # An edit is not a review.
    job.write_text(job.read_text() + "ORDER BY team\n")
    assert "Upgrading your SQL" in daybook.error("run")
    job.write_text(job.read_text().replace("-- columns:", "-- sql: duckdb\n-- columns:"))
    built = {day["dt"]: day["built"] for day in daybook.json("run") if day["built"]}
    assert built == dict.fromkeys(DAYS, ["ads.team"])
    assert daybook.rows("ads.team", *DAYS) == stored


def test_only_the_tables_whose_rules_have_changed_are_built_again(tmp_path):
    """If this fails after an edit in jobs/, see the list in src/job/upgrade.c."""
    daybook = unpacked(FIRST_RELEASE, tmp_path)
    (daybook.warehouse / "jobs/ads/team.sql").unlink()
    sales = daybook.rows("ads.gmv_sum_day", *DAYS)
    built = {table for day in daybook.json("run") for table in day["built"]}
    assert "dwd.fact_order" in built
    helpers = "dwd.history_day", "dwd.oldest_order", "dwd.order_progress"
    assert built <= {*OF_BUSINESS, *OF_BOTH, *helpers, *OF_BEHAVIOUR, "ads.funnel"}
    assert daybook.rows("ads.gmv_sum_day", *DAYS) == sales


def test_sessions_whose_events_have_expired_still_count(tmp_path):
    """They keep the columns that the first release gave them."""
    daybook = unpacked(FIRST_RELEASE, tmp_path)
    (daybook.warehouse / "jobs/ads/team.sql").unlink()
    daybook.run("gc", settings={"retain.dwd.event_log_detail": 1, "retain.ods": 1})
    people = "SELECT guid, first_day, sessions FROM dwt.user_latest ORDER BY guid"
    before = daybook.json("query", people)
    daybook.run("run")
    assert daybook.json("query", people) == before
    apps = f"SELECT count(*) AS n, count(appid) AS named FROM dws.session WHERE dt = '{DAYS[0]}'"
    [old] = daybook.json("query", apps)
    assert old["n"] and not old["named"]
    known = "SELECT count(*) AS n FROM dwt.user_latest WHERE first_channel IS NULL"
    assert daybook.json("query", known) == [{"n": 0}]
