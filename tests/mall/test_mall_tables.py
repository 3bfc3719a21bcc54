"""Every mall table from the dimensions on, against the reference, over many days of dirty data."""

import datetime
import shutil

import pytest
from harness import ROOT, SANITIZED, THOROUGH, Daybook, shared
from mall_sources import read_tables, start_line, write_tables
from mall_warehouse import FIRST, Mall
from reference_mall import TABLES, Reference, bag, stored
from reference_mall_dwd import shift, span


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.slow
def test_every_table_equals_the_reference(tmp_path, ranks):
    mall = Mall(tmp_path, 45 if THOROUGH or (ranks == 1 and not SANITIZED) else 9)
    reference = mall.check(mall.build("warehouse", ranks))
    assert all(any(reference.table(table).values()) for table in TABLES)


@pytest.mark.unsanitized
@pytest.mark.parametrize("logs_from, business_from", [(0, 3), (1, 0), (0, None), (None, 0)])
def test_sources_that_start_apart_or_are_absent(tmp_path, logs_from, business_from):
    mall = Mall(tmp_path, 40 if THOROUGH else 5, logs_from, business_from)
    settings = {"report.top_n": 3, "report.retention_days": "1,4"}
    mall.check(mall.build("warehouse", settings=settings), top=3, retention_days=[1, 4])


@pytest.mark.unsanitized
@pytest.mark.slow
def test_running_each_night_and_twice_equals_one_backfill(tmp_path, daybook):
    mall = Mall(tmp_path, 12 if THOROUGH else 5)
    for day in span(FIRST, mall.last):
        mall.load(daybook, day)
        daybook.run("run", "--dt", FIRST, "--to", day)
    before = mall.content(daybook)
    assert before == mall.content(mall.build("backfilled"))
    mall.load(daybook, mall.last)
    for day in FIRST, shift(FIRST, 1), mall.last:
        daybook.run("run", "--dt", day, "--force")
    assert not any(day["built"] for day in daybook.json("run", "--dt", FIRST, "--to", mall.last))
    assert mall.content(daybook) == before


@pytest.mark.unsanitized
@pytest.mark.slow
def test_copies_of_the_built_in_jobs_pass_the_checks_of_a_users_own(tmp_path):
    mall = Mall(tmp_path, 5)
    shutil.copytree(ROOT / "jobs", tmp_path / "warehouse/jobs")
    daybook = mall.build("warehouse")
    mall.check(daybook)
    daybook.run("generate", "app", "--dt", FIRST, "--events", 50, "--out", tmp_path)
    daybook.run("load", "app", tmp_path / "app")
    assert "ads.user_retention" in str(daybook.json("run", "ads.user_retention"))


@pytest.mark.slow
def test_correcting_a_day_equals_a_fresh_build(tmp_path):
    mall, wrong = Mall(tmp_path, 45 if THOROUGH else 5), shift(FIRST, 9 if THOROUGH else 1)
    daybook = mall.build("corrected")
    before = mall.content(daybook)
    with mall.logs[wrong].open("a") as log:
        print(start_line(wrong, "overlooked", uid="3"), file=log)
    for day in filter(lambda day: day >= wrong, mall.business):
        tables = read_tables(mall.business[day])
        for table, time, column in (
            ("order_info", "create_time", "final_total_amount"),
            ("payment_info", "payment_time", "total_amount"),
        ):
            for row in tables[table][1]:
                row[column] = "9" if row[time].startswith(wrong) else row[column]
        write_tables(mall.business[day], tables)
    daybook.run("load", "mall", mall.logs[wrong], "--dt", wrong)
    daybook.run("load", "business", mall.business[mall.last], "--dt", wrong)
    daybook.run("run", "--dt", FIRST, "--to", mall.last)
    after = mall.content(daybook)
    assert after == mall.content(mall.build("fresh"))
    changed = {key for key in after if after[key] != before.get(key)}
    assert min(day for _, day in changed) == wrong
    assert {(table, mall.last) for table in ("dwt.uv_topic", "dwt.sku_topic")} <= changed


def test_every_date_and_the_calendar(tmp_path, daybook):
    def described(day):
        date = datetime.date.fromisoformat(day)
        _, week, week_day = date.isocalendar()
        parts = date.year, (date.month + 2) // 3, date.month, date.day, week, week_day
        return [day, *parts, *special.get(day, (int(week_day <= 5), None))]

    special = {"2021-02-12": (0, "spring"), "2021-02-20": (1, None)}
    calendar = "date_id,is_workday,holiday_id\n2021-02-12,0,spring\n2021-02-20,1,\n"
    (tmp_path / "calendar.csv").write_text(calendar)
    daybook.run("load", "table", "dim.calendar", tmp_path / "calendar.csv")
    daybook.run("load", "mall", "-", "--dt", FIRST, input=start_line(FIRST, "a"))
    daybook.run("run", "--dt", FIRST)
    dates = sorted(list(row.values()) for row in daybook.rows("dwd.dim_date_info"))
    assert dates == [described(day) for day in span("2000-01-01", "2099-12-31")]


@pytest.mark.unsanitized
def test_a_shops_own_codes_give_the_same_facts(tmp_path):
    def built(name, settings):
        daybook = Daybook(tmp_path / f"{name}-warehouse")
        write_tables(tmp_path / name, tables)
        daybook.run("load", "business", tmp_path / name, "--dt", FIRST, settings=settings)
        daybook.run("run", "--dt", FIRST, settings=settings)
        return {table: bag(days.get(FIRST, [])) for table, days in stored(daybook, TABLES).items()}

    recipe = ["--dt", FIRST, "--format=csv", "--events=2000", "--out", tmp_path]
    Daybook(tmp_path / "unused").run("generate", "business", *recipe)
    tables = read_tables(tmp_path / "business" / FIRST)
    usual, settings = built("usual", {}), {}
    for column in """order_status payment_type appraise refund_reason_type coupon_status
            refund_type""".split():
        rows = [row for _, rows in tables.values() for row in rows if column in row]
        pairs = {f"own{row[column]}:{row[column]}" for row in rows}
        settings[f"business.code.{column}"] = ",".join(sorted(pairs))
        for row in rows:
            row[column] = f"own{row[column]}"
    assert built("own", settings) == usual


def test_the_real_log(daybook):
    day = "2020-03-20"
    daybook.run("load", "mall", shared(f"real/mall/v1-app-{day}.log"), "--dt", day)
    daybook.run("run", "--dt", day)
    assert [row["day_count"] for row in daybook.rows("ads.uv_count", day)] == [760]
    Reference(daybook, day, None, day).check(daybook)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "dump, first, answers",
    [
        ("gmall2020-03-16.sql", "2020-03-15", {
            "2020-03-16": "45 772814.00 484982.00", "2020-03-20": "74 1256660.00 1085907.00",
        }),
        ("gmall-20240618.sql", "2024-06-11", {"2024-06-18": "131 2751469.27 1884280.55"}),
    ],
)
@pytest.mark.slow
def test_the_real_dumps(daybook, dump, first, answers):
    last = max(answers)
    for day in first, last:
        daybook.run("load", "business", shared(f"real/mysql/{dump}"), "--dt", day)
    daybook.run("run", "--dt", first, "--to", last)
    for day, answer in answers.items():
        gmv = daybook.run("export", "ads.gmv_sum_day", "--dt", day, "--format=csv", "--out=-")
        assert gmv.stdout.split()[1].split(",") == [*answer.split(), day]
    Reference(daybook, None, first, last).check(daybook)
