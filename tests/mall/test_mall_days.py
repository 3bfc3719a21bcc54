"""Mall logs through load, run, status, verify and gc, alone and beside app logs."""

from maintenance_tools import NO_GRACE, flip, listed_in, manifest_of, partitions
from reference_check import DAY, LENIENT, column, day, event, noon, write_lines
from reference_mall_log import TABLES, BuiltDay, day_number, lines_of
from test_mall_logs import RUN, START, check, events_line, start_line


def load(daybook, number, *lines, source="mall", **options):
    daybook.run("load", source, "-", "--dt", day(number), input="\n".join(lines), **options)


def load_both(daybook):
    load(daybook, 0, event(), event(deviceid="e"), "app's fault", source="app")
    load(daybook, 0, start_line(), start_line(mid="n"), "mall's fault")


def states(daybook, source="mall"):
    days = daybook.json("status")
    return [day["sources"][source]["state"] for day in days if source in day["sources"]]


def sources_built(daybook, *arguments, **options):
    results = daybook.json("run", *arguments, **options)
    tables = [table for result in results for table in result["built"]]
    markers = {"app": "dwd.event_log_detail", "mall": START}
    return [source for source, marker in markers.items() if marker in tables]


def test_two_sources_share_a_day_and_ods_rejected(daybook):
    load_both(daybook)
    [result] = daybook.json("run")
    assert (result["app"]["kept"], result["mall"]["kept"]) == (2, 2)
    rejected = sorted((row["source"], row["line"]) for row in daybook.rows("ods.rejected", DAY))
    assert rejected == [("app", "app's fault"), ("mall", "mall's fault")]
    [listed] = [table for table in daybook.json("tables") if table["table"] == "ods.rejected"]
    assert (listed["days"], listed["rows"]) == ([DAY], 2)

    daybook.run("unload", "mall", "--dt", DAY)
    assert column(daybook.rows("ods.rejected", DAY), "source") == ["app"]
    assert not {table for table, _ in partitions(daybook)} & {*TABLES, "ods.mall_log"}
    assert states(daybook, "app") == ["fresh"]


def test_a_source_turns_stale_only_by_its_own_logs_and_settings(daybook):
    load_both(daybook)
    assert sources_built(daybook, START) == ["mall"]
    assert sources_built(daybook) == ["app"]
    settings = {}
    for change, stale in [
        ({"mall.encoding": "gb18030"}, ["mall"]),
        ({"session.gap": "1m"}, ["app"]),
        ({"wash.require": "deviceid"}, ["app"]),
        ({"wash.dedup": "false"}, ["app", "mall"]),
        ({}, []),
    ]:
        settings |= change
        assert sources_built(daybook, "--dt", DAY, settings=settings) == stale
    load(daybook, 0, start_line(mid="new"))
    [status] = daybook.json("status")
    assert (status["state"], status["sources"]["app"]["state"]) == ("stale", "fresh")
    assert sources_built(daybook) == ["mall"]


def test_one_sources_failure_leaves_the_other_built(daybook):
    load(daybook, 0, event(), source="app")
    load(daybook, 0, events_line(time=noon(9)))
    assert f"`daybook unload mall --dt {DAY}`" in daybook.error("run", "--dt", DAY)
    assert (states(daybook, "app"), states(daybook)) == (["fresh"], ["missing"])


def test_a_named_day_needs_only_one_source_and_a_gap_shows(daybook):
    load(daybook, 5, event(timestamp=noon(5)), source="app")
    for number in 0, 2:
        load(daybook, number, start_line(noon(number)))
    assert sources_built(daybook, "--dt", DAY) == ["mall"]
    assert "no logs are loaded" in daybook.error("run", "--dt", day(1))
    daybook.run("run")
    assert states(daybook) == ["fresh", "missing", "fresh"]
    assert f"{day(1)} (mall)" in daybook.run("status").stdout


def test_server_times_carry_lines_to_their_own_day(daybook, tmp_path):
    late = events_line({"en": "ad"}, 5, time=noon(0))
    logs = [
        write_lines(tmp_path / "0.log", [start_line(), late]),
        write_lines(tmp_path / "1.log", [start_line(noon(1)), late, events_line(mid="only late")]),
    ]
    daybook.run("load", "mall", logs[0], "--dt", DAY)
    daybook.run(*RUN)
    daybook.run("load", "mall", logs[1], "--dt", day(1))
    first, second = daybook.json(*RUN)
    later = BuiltDay(day(1), lines_of(logs[1]))
    carried = [line for to, line in later.strays if to == day_number(DAY)]
    check(daybook, second, later)
    check(daybook, first, BuiltDay(DAY, lines_of(logs[0]), carried))
    assert (first["mall"]["carried_in"], first["mall"]["duplicates"]) == (2, 1)


def test_a_bare_run_loads_mall_path_in_its_encoding(daybook, tmp_path):
    line = start_line().replace('"m"', '"设备"')
    write_lines(tmp_path / f"mall-{DAY}.log", [line.encode("gb18030")])
    settings = {"mall.path": tmp_path / "mall-{dt}.log", "mall.encoding": "gb18030"}
    assert sources_built(daybook, settings=settings) == ["mall"]
    assert column(daybook.rows(START, DAY), "mid_id") == ["设备"]
    assert column(daybook.rows("ods.start_log", DAY), "line") == [line]


def test_a_damaged_table_is_found_and_rebuilt(daybook):
    load_both(daybook)
    load(daybook, 0, events_line({"en": "ad"}, None))
    daybook.run("run")
    flip(listed_in(manifest_of(daybook, "dwd.ad_log", DAY))[0])
    assert "dwd/ad_log" in daybook.error("verify")
    assert sources_built(daybook) == ["mall"]
    daybook.run("verify")


def test_retention_freezes_the_day_and_keeps_what_it_carries(daybook):
    load(daybook, 0, start_line())
    load(daybook, 1, start_line(noon(1)), events_line({"en": "ad"}), "fault")
    daybook.run("run", settings=LENIENT)
    load(daybook, 0, start_line(mid="new"))
    retain = {"retain.ods": 1, "retain.ods.rejected": 1}
    [result] = daybook.json("gc", settings=NO_GRACE | retain)
    assert [(kept["table"], kept["dt"]) for kept in result["kept"]] == [("ods.mall_log", DAY)]
    assert states(daybook) == ["stale", "frozen"]
    [result] = daybook.json(*RUN)
    assert (result["mall"]["kept"], result["mall"]["carried_in"]) == (3, 1)
    load(daybook, 1, start_line(noon(1), mid="too late"))
    assert sources_built(daybook) == []
    assert column(daybook.rows(START, day(1)), "mid_id") == ["m"]
    daybook.run("verify")


def test_gaps_are_named_and_frozen_days_are_not_repeated(daybook):
    for number in 0, 3:
        load(daybook, number, event(timestamp=noon(number)), source="app")
    load(daybook, 0, start_line())
    load(daybook, 2, start_line(mid="n"))
    said = daybook.run("run", "-q").stderr
    assert f"{day(1)} (mall): no logs are loaded" in said and said.count("quiet day") == 1
    assert f"no app logs for {day(2)} and 1 earlier day\n" in daybook.run("status").stdout
    daybook.run("gc", settings={"retain.ods": 1})
    assert states(daybook, "app") == ["frozen"] * 2
    assert daybook.run("run").stderr == "Nothing to build: every day is up to date.\n"


def test_a_late_line_passes_through_totals_that_have_expired(daybook):
    daybook.run("config", "wash.carry_days", 0)
    for number in range(5):
        load(daybook, number, start_line(noon(number), mid=f"m{number}"))
    daybook.run("run", "dwt.uv_topic")
    [result] = daybook.json("gc", settings=NO_GRACE | {"retain.dwt.uv_topic": 1})
    assert [each["dt"] for each in result["expired"]] == [day(0), day(1), day(2)]
    load(daybook, 1, start_line(noon(1), mid="late"))
    assert daybook.run("run", "dwt.uv_topic", "-q").stderr == ""
    devices = column(daybook.rows("dwt.uv_topic", day(4)), "mid_id")
    assert sorted(devices) == ["late", "m0", "m1", "m2", "m3", "m4"]
