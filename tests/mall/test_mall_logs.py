"""Mall lines to the 17 log tables: every column against the reference, and cases by hand."""

import json
import resource

import pytest
from harness import THOROUGH, shared
from mall_lines import Writer
from reference_check import DAY, LENIENT, NOON, assert_same_rows, column, day, noon, write_lines
from reference_mall_log import TABLES, BuiltDay, lines_of

START, EVENTS = "dwd.start_log", "dwd.base_event_log"
RUN = "run", START  # builds the log tables, and none of the jobs above them


def check(daybook, result, expected):
    assert result["mall"] == expected.counts
    assert sorted(result["built"]) == sorted([*TABLES, "ods.mall_rejected"])
    for table, rows in expected.tables.items():
        assert_same_rows(daybook.rows(table, expected.dt), rows, table)
    rejected = daybook.rows("ods.rejected", expected.dt)
    assert all([row.pop("detail") for row in rejected])
    assert_same_rows(rejected, expected.rejected, "ods.rejected")


def build(daybook, lines, *options, settings=LENIENT, **keywords):
    log = write_lines(daybook.warehouse.with_name("mall.log"), lines)
    words = *RUN, "--dt", DAY, f"--input=mall={log}", *options
    [result] = daybook.json(*words, settings=settings, **keywords)
    return result["mall"]


def events_line(*events, time=NOON, **common):
    return f"{time}|" + json.dumps({"cm": {"mid": "m"} | common, "et": events})


def start_line(time=NOON, **fields):
    return json.dumps({"en": "start", "mid": "m", "t": str(time)} | fields)


@pytest.mark.parametrize("seed", range(20 if THOROUGH else 1))
@pytest.mark.parametrize("ranks, memory, dedup", [
    (1, "128M", True), (3, "4G", True), (1, "4G", False),
])
def test_dirty_lines_of_every_dialect(daybook, tmp_path, seed, ranks, memory, dedup):
    lines = Writer(f"{seed} {ranks} {memory}").lines(1500)
    logs = [write_lines(tmp_path / f"{n}.log", lines[n::2]) for n in range(2)]
    settings = {"wash.dedup": str(dedup).lower()}
    inputs = [f"--input=mall={log}" for log in logs]
    words = *RUN, "--dt", DAY, "--memory", memory, *inputs
    [result] = daybook.json(*words, ranks=ranks, settings=settings)
    expected = BuiltDay(DAY, lines_of(*logs), dedup=dedup)
    check(daybook, result, expected)
    counts = expected.counts
    assert all(expected.tables.values()) and len(counts["rejected"]) == 7
    assert all(map(counts.get, "blank off_day no_mid no_events bad_element bad_value".split()))
    assert bool(counts["duplicates"]) == dedup
    daybook.run("verify")


@pytest.mark.unsanitized
@pytest.mark.slow
def test_rows_do_not_depend_on_ranks_or_memory(daybook, tmp_path):
    """Large enough for several groups, for spilling, and for each rank to write."""
    options = "--events", 150_000, "--dialect", "mix", "--devices", 3000
    daybook.run("generate", "mall", "--dt", DAY, "--out", tmp_path, *options)
    words = *RUN, "--dt", DAY, "--force", f"--input=mall={tmp_path / 'mall'}"

    def outcome(*more, ranks):
        [result] = daybook.json(*words, *more, ranks=ranks)
        exports = (
            daybook.run("export", table, "--dt", DAY, "--format=csv", "--out=-").stdout
            for table in TABLES
        )
        return result["mall"], [hash(text) for text in exports]

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

    roomy = outcome(ranks=3)
    assert all(table["rows"] for table in roomy[0]["tables"].values())
    assert outcome("--memory=128M", ranks=1) == roomy
    daybook.run(*words, "--memory=128M", preexec_fn=cap)


REAL = {
    "v1-app-2020-03-20.log": (
        "2020-03-20", {"start": 1021, "base_event": 5402, "display": 492, "error": 478},
    ),
    "v1-no-common-output.log": ("2020-09-01", {"start": 150, "base_event": 0}),
    "v2-pageLog.txt": ("2021-12-25", {"page": 86, "page_error": 2}),
    "v2-startlog.txt": ("2020-12-20", {"start": 6}),
    "v2-applogs.txt": ("2020-12-18", {"start": 1, "page": 2}),
}


@pytest.mark.parametrize("name", REAL)
def test_real_logs(daybook, name):
    log, (dt, rows) = shared(f"real/mall/{name}"), REAL[name]
    assert daybook.json("load", "mall", log)[0]["dt"] == dt
    [result] = daybook.json(*RUN)
    check(daybook, result, BuiltDay(dt, lines_of(log)))
    assert {name: result["mall"]["tables"][f"dwd.{name}_log"]["rows"] for name in rows} == rows
    assert result["mall"]["rejected"] == ({"unknown_kind": 480} if "no-common" in name else {})
    if name.startswith("v1-app"):
        assert len({*column(daybook.rows(START, dt), "mid_id")}) == 760


def test_a_line_worked_out_by_hand(daybook):
    event = '{"ett":"5", "en":"ad","kv":{"source":"s","displayMills":"x","itemId":7,"detail":""}}'
    common = '{"mid":7,"language":"pt","la":"-1.50","mail":"小明@a@b.cn",'
    common += '"t":9,"ar":"","address":"CN"}'
    counts = build(daybook, [f'{NOON}|{{"AS":{common},"ap":"app","action":[1,{event}]}}'])
    [row] = daybook.rows("dwd.ad_log", DAY)
    assert {name: value for name, value in row.items() if value is not None} == {
        "mid_id": "7", "lang": "pt", "area": "CN", "gmail": "小***@b.cn", "app_time": 9,
        "lat": "-1.50", "app": "app", "server_time": NOON, "line_time": NOON, "off_day": 0,
        "event_seq": 1, "event_time": 5, "ad_source": "s", "item_id": "7", "dt": DAY,
    }
    assert column(daybook.rows(EVENTS, DAY), "event_json") == [event]
    assert counts["tables"]["dwd.ad_log"] == {"rows": 1, "bad_value": 1}


def test_containing_the_word_start_does_not_make_a_start_line(daybook):
    lines = [
        events_line({"en": "comment", "kv": {"content": '"en":"start"'}}, md="start"),
        start_line(en="restart"),
        start_line(mid="real"),
    ]
    assert build(daybook, lines)["rejected"] == {"unknown_kind": 1}
    assert column(daybook.rows(START, DAY), "mid_id") == ["real"]


def test_bars_and_tabs_stay_in_their_field(daybook):
    text = f"a|b\tc|{NOON}|{{"
    event = {"en": "comment", "kv": {"content": text, "other_id": 3}}
    build(daybook, [events_line(event, md=text)])
    [row] = daybook.rows("dwd.comment_log", DAY)
    assert (row["model"], row["brand"], row["content"], row["other_id"]) == (text, None, text, "3")


def test_a_bad_event_is_rejected_alone_and_a_bad_line_with_its_reason(daybook):
    counts = build(daybook, [events_line({"en": "a"}, "b", {"en": ""}, {"en": "c"}), "oops", "{"])
    events = sorted((row["event_seq"], row["event_name"]) for row in daybook.rows(EVENTS, DAY))
    assert events == [(0, "a"), (3, "c")] and (counts["kept"], counts["bad_element"]) == (1, 2)
    rejected = daybook.rows("ods.rejected", DAY)
    assert [(row["line_number"], row["reason"], row["line"]) for row in rejected] == [
        (1, "bad_element", '"b"'), (1, "bad_element", '{"en": ""}'), (2, "bad_prefix", "oops"),
        (3, "bad_json", "{"),
    ]


def test_columns_are_filled_by_name_and_from_within_kv(daybook):
    event = {"kv": {"category": "c", "goodsid": "g"}, "place": 4, "action": "1", "en": "display"}
    build(daybook, [events_line(event)])
    [row] = daybook.rows("dwd.display_log", DAY)
    assert (row["action"], row["goodsid"], row["place"], row["category"]) == (None, "g", None, "c")


def test_a_devices_clock_may_stray_a_little_but_is_never_carried(daybook, tmp_path):
    log = write_lines(tmp_path / "a.log", [start_line(noon(n), mid=str(n)) for n in range(-3, 3)])
    daybook.run("load", "mall", log, "--dt", DAY)
    daybook.run("load", "mall", "-", "--dt", day(2), input=start_line(noon(2)))
    first, second = (result["mall"] for result in daybook.json(*RUN))
    assert (first["off_day"], first["rejected"], second["carried_in"]) == (3, {"outside_day": 2}, 0)
    off_day = {row["mid_id"]: row["off_day"] for row in daybook.rows(START, DAY)}
    assert off_day == {"-2": 1, "-1": 1, "0": 0, "1": 1}


def test_the_raw_table_and_its_views(daybook):
    starts = [start_line(), json.dumps({"common": {}, "start": {}, "ts": NOON})]
    others = [events_line({"en": "start"}), json.dumps({"common": {}, "page": {}, "ts": NOON})]
    lines = [starts[0], " oops", *others, "", starts[1]]
    daybook.run("load", "mall", "-", input="\r\n".join(lines))
    for name, expected in ("mall", lines), ("start", starts), ("event", others):
        rows = daybook.rows(f"ods.{name}_log", DAY)
        assert rows == [{"line": line, "dt": DAY} for line in expected]


@pytest.mark.parametrize("line, advice", [
    (events_line(time=noon(9)), f"use --dt {day(9)}"),
    ('{"deviceid":"d"}', "daybook load app"),
    ('{"cm":{}}', "1583812801000|{"),
    (start_line(NOON // 1000), "milliseconds"),
    ("INFO " + start_line(), "13 digits"),
    ('[{\n"en":"start"\n}]', "daybook load mall -"),
    (start_line().encode("utf-16"), "mall.encoding=utf-16"),
])
def test_a_day_of_wrong_lines_is_refused_with_its_cause(daybook, tmp_path, line, advice):
    log = write_lines(tmp_path / "a.log", [line])
    assert advice in daybook.error("run", "--dt", DAY, f"--input=mall={log}")


@pytest.mark.unsanitized
def test_the_longest_lines_fit_the_smallest_memory(daybook):
    size = 15 << 20
    lines = [
        events_line(*({"en": table[4:-4]} for table in TABLES), md="x" * size),
        f'{NOON}|{{"cm":{{}},"et":[' + '{"en":"ad"},' * (size // 120) + "1]}",
        events_line(md="x" * (size + (1 << 20))),
    ]

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (768 << 20, 768 << 20))

    counts = build(daybook, lines, "--memory=128M", preexec_fn=cap)
    assert (counts["kept"], counts["rejected"]) == (2, {"too_long": 1})
    assert counts["tables"]["dwd.ad_log"]["rows"] == 1 + size // 120
    assert column(daybook.rows("dwd.praise_log", DAY), "model") == ["x" * size]
