"""`forget` on lines and rows that were written by hand, with the outcome worked out likewise."""

import csv
import io
import json
import random
import re

import h5py
import pytest
from collect_tools import packet, post
from erasure_tools import assert_settled, holders, rows_of, stored_tables
from maintenance_tools import NO_GRACE, RAW, REJECTED, flip, listed_in, manifest_of
from reference_check import DAY, DETAIL, LENIENT, NOON, column, day, event, noon, write_lines
from shop_files import write_dump

ANN = "ann.lee2022"


def load(daybook, lines, dt=DAY, source="app", name="a.log", **options):
    path = write_lines(daybook.warehouse.parent / dt / name, lines)
    daybook.run("load", source, path, "--dt", dt, **options)
    return path


def build(daybook, *arguments, settings=None, **options):
    return daybook.json("run", *arguments, settings=LENIENT | (settings or {}), **options)


def raw_lines(daybook, table=RAW):
    return [row["raw"].decode() for row in rows_of(stored_tables(daybook), table)]


def others(daybook):
    return sorted(column(rows_of(stored_tables(daybook), DETAIL), "sessionid"))


def test_a_short_id_matches_only_as_that_id(daybook):
    theirs = [
        event(account="7"),
        event(account=7, deviceid="number"),
        event(raw=r'"account":"\u0037"', deviceid="escaped"),
        '{"account":"7","deviceid":"cut',
        '{"deviceid":"x","account":7,',
        'junk "7" junk',
    ]
    kept = [
        event(account="77", deviceid="7", sessionid="7", properties={"id": "7", "7": "a 7 b"}),
        event(account="7 a", deviceid="e", properties={"count": 7, "userid": "7"}),
        '{"account":"17","productId":"7","deviceid":"7",',
        "7 is not quoted here",
    ]
    mention = event(account="bob", deviceid="f", properties={"from_account": "7", "n": "7"})
    load(daybook, [*theirs, *kept, mention])
    build(daybook)
    daybook.run("forget", "--account", "7")
    assert raw_lines(daybook) == [*kept, mention.replace('"7"', '"*"', 1)]
    tables = stored_tables(daybook)
    events = {row["account"]: row["properties"] for row in rows_of(tables, DETAIL)}
    assert events == {
        "77": {"id": "7", "7": "a 7 b"},
        "7 a": {"count": "7", "userid": "7"},
        "bob": {"from_account": "*", "n": "7"},
    }
    assert column(rows_of(tables, REJECTED), "line") == kept[2:]
    assert_settled(daybook)
    assert build(daybook, "--dt", DAY, "--force")[0]["app"]["forgotten"] == len(theirs)
    rebuilt = stored_tables(daybook)
    assert all(rebuilt[table, DAY] == tables[table, DAY] for table in (DETAIL, REJECTED))


@pytest.mark.parametrize("value", [ANN, "13800138000", "02:42:ac:11:00:02", '张三 "Z" 😀/2022'])
def test_a_distinctive_id_is_masked_wherever_others_mention_it(daybook, value):
    stars = "*" * len(value.encode())
    properties = {"url": f"/u/{value}?a=1", value: "k", "longer": f"{value}9x"}
    properties["to_account"] = f"{value},bob"
    own = json.dumps(json.loads(event(account=value, deviceid="own")))  # with \u escapes
    bare = event(sessionid="bare", raw=f'"phone":{value}' if value.isdigit() else "")
    load(daybook, [own, event(properties=properties), bare, f"broken {value} line"])
    build(daybook)
    daybook.run("forget", "--account", value)
    for _ in "as rewritten", "as rebuilt":
        rows = rows_of(stored_tables(daybook), DETAIL)
        assert sorted(column(rows, "sessionid")) == ["bare", "s"]
        (found,) = (dict(row["properties"]) for row in rows if row["sessionid"] == "s")
        assert found.pop("longer") == f"{value}9x"
        unmasked = json.loads(json.dumps(found).replace("*", ""))
        assert unmasked == {"url": "/u/?a=1", "": "k", "to_account": ",bob"}
        assert stars in found["url"]
        assert "".join(raw_lines(daybook)).count(json.dumps(value, ensure_ascii=False)[1:-1]) == 1
        assert build(daybook, "--dt", DAY, "--force")[0]["app"]["rejected"] == {}


@pytest.mark.parametrize("length", [11, 63, 64, 256, 267])
def test_an_id_is_found_wherever_it_lies_in_a_block_of_text(daybook, length):
    """The search takes several lines, and 64 bytes of them, at a time. It passes over a column
    whose texts are all shorter than the id, so one column has the id alone."""
    value = "x" * (length - 1) + "1"
    notes = [f"{'w' * shift} {word}" for shift in range(66)
             for word in (value, value + ".", value + "2", "2" + value, "a\n" + value)]
    lines = [event(sessionid=f"s{n}", properties={"note": note}) for n, note in enumerate(notes)]
    filler = [event(sessionid=f"f{n}") for n in range(100)]
    lines = [*filler, event(osname=value), *filler, *lines, *filler, event(properties={value: "1"})]
    load(daybook, lines)
    build(daybook, DETAIL)
    daybook.run("forget", "--account", value)

    def masked(text):
        return re.sub(rf"(?:(?<=\\n)|\b){value}\b", "*" * length, text)

    assert raw_lines(daybook) == [masked(line) for line in lines]
    rows = rows_of(stored_tables(daybook), DETAIL)
    assert set(column(rows, "osname")) == {None, "*" * length}
    assert {"*" * length: "1"} in column(rows, "properties")
    found = [row["properties"]["note"] for row in rows if "note" in row["properties"]]
    assert sorted(found) == sorted(map(masked, notes))


def test_an_id_in_a_url_is_masked_if_it_is_encoded_or_a_parameter_names_it(daybook):
    urls = {
        "/to/ann%40example.com?a=1": "/to/*****************?a=1",
        "/r?next=%2Fu%2Fann%40example.com%2F": "/r?next=%2Fu%2F*****************%2F",
        "/p?account=7&page=7": "/p?account=*&page=7",
        "/to/joann%40example.com?off=5%": "/to/joann%40example.com?off=5%",
    }
    load(daybook, [event(sessionid=f"s{n}", properties={"url": u}) for n, u in enumerate(urls)])
    build(daybook)
    daybook.run("forget", "--account", "ann@example.com", "--account", "7")
    stored = [json.loads(line)["properties"]["url"] for line in raw_lines(daybook)]
    assert stored == [*urls.values()]
    assert {row["properties"]["url"] for row in daybook.rows(DETAIL, DAY)} == {*urls.values()}


@pytest.mark.slow
def test_anonymous_events_go_only_on_the_days_on_which_they_were_the_accounts(daybook):
    def visit(number, session, account=""):
        return event(account=account, sessionid=session, timestamp=noon(number))

    days = [
        [visit(0, "before")],
        [visit(1, "own", ANN), visit(1, "hers")],
        [visit(2, "hers too"), event(deviceid="other", sessionid="other", timestamp=noon(2))],
        [visit(3, "b1", "bob"), visit(3, "b2", "bob"), visit(3, "his")],
    ]
    for number, lines in enumerate(days):
        load(daybook, lines, day(number))
    build(daybook)
    daybook.run("forget", "--account", ANN)
    expected = ["b1", "b2", "his", "other"]
    assert others(daybook) == expected and len(raw_lines(daybook)) == len(expected)
    assert column(daybook.json("status"), "state") == ["fresh"] * 3 + ["stale"]  # Bob's totals
    for number, lines in enumerate(days):
        load(daybook, reversed(lines), day(number), name="resent.log")
    load(daybook, [visit(4, "new", "cat"), visit(4, "back", ANN)], day(4))
    build(daybook)
    assert others(daybook) == sorted([*expected, "new"]) and not holders(daybook, ANN)
    ids = {row["account"]: row["user_id"] for row in daybook.rows("dwd.user_reg_info")}
    assert ids == {"bob": 2, "cat": 3}


def test_frozen_days_expired_tables_carried_lines_and_file_names(daybook):
    for number in range(3):
        early = event(account=ANN, deviceid="late", timestamp=noon(number + 1))
        lines = [event(account=ANN, timestamp=noon(number)), event(timestamp=noon(number)), early]
        lines.append(event(deviceid="b", sessionid=f"b{number}", timestamp=noon(number)))
        load(daybook, lines, day(number), name=f"of_{ANN}.log")
        if number == 1:
            build(daybook)
            daybook.run("gc", settings={"retain.ods": 1, "retain.ods.rejected": 1})
    build(daybook)
    daybook.run("forget", "--account", ANN)
    assert not holders(daybook, ANN) and others(daybook) == ["b0", "b1", "b2"]
    assert [result["state"] for result in daybook.json("status")][:3] == ["frozen"] * 2 + ["fresh"]
    assert_settled(daybook)
    load(daybook, [event(deviceid="new")], day(5), name=f"{ANN}.log")
    assert not holders(daybook, ANN)


@pytest.mark.parametrize(
    "encoding, mapping", [("utf-8", {}), ("utf-16", {}), ("gb18030", {"app.field.account": "who"})]
)
def test_csv_and_other_encodings(daybook, tmp_path, encoding, mapping):
    settings = mapping | {"app.format": "csv", "app.encoding": encoding}
    rows = [f"{'who' if mapping else 'account'},deviceid,eventid,sessionid,timestamp,n"]
    rows += [f"张7,d,e,own,{NOON},1", f"李,d2,e,kept,{NOON},张7", f"张7,d,e,last,{NOON},2"]
    rows[2:2] = ["李,d2,e,untimed,never,张7", "张7,d,e,own,never,3"]
    log = tmp_path / "a.csv"
    log.write_bytes("\r\n".join(rows).encode(encoding))
    daybook.run("load", "app", log, "--dt", DAY, settings=settings)
    build(daybook, settings=settings)
    daybook.run("forget", "--account", "张7")
    assert others(daybook) == ["kept"]
    assert column(daybook.rows(REJECTED, DAY), "line") == [rows[2]]
    daybook.run("verify")
    for step in ["--force"], ["--input", f"app={log}"]:
        counts = build(daybook, "--dt", DAY, *step, settings=settings)[0]["app"]
        assert (counts["kept"], counts["forgotten"]) == (1, 3)
        assert counts["rejected"] == {"bad_timestamp": 1}
    daybook.run("unload", "app", "--dt", DAY, "--force")
    daybook.run("load", "app", log, "--dt", DAY, settings=settings)
    stored = holders(daybook, "own", "last", encoding=encoding.replace("16", "16-le"))
    assert not [path for path in stored if path.suffix == ".zst"]


@pytest.mark.parametrize("layout", ["jsonl", "csv"])
def test_backslashes_and_quotes_hide_no_id(daybook, layout):
    ids = ["tom.lee2022", r"CORP\nick2022", '"Al" Smith 2022']
    notes = [r"C:\Users\{}\a.txt", "ask {}", "{}"]
    rows = [dict(deviceid=f"own{n}", account=id, note="") for n, id in enumerate(ids)]
    rows += [dict(deviceid="d", account="bob", note=n.format(id)) for id in ids for n in notes]
    for n, row in enumerate(rows):
        row.update(sessionid="s", eventid="e", timestamp=NOON + n)
    if layout == "csv":
        text = io.StringIO()
        csv.writer(text).writerows([rows[0], *(row.values() for row in rows)])
        lines = text.getvalue().splitlines()
    else:
        lines = [json.dumps(row | {"properties": {"note": row["note"]}}) for row in rows]
    daybook.run("config", "app.format", layout)
    load(daybook, lines)
    build(daybook)
    daybook.run("forget", *(word for id in ids for word in ("--account", id)))
    for _ in ("as erased", "as rebuilt"):
        assert not holders(daybook, "lee2022", "ick2022", "Smith")
        events = rows_of(stored_tables(daybook), DETAIL)
        masked = [re.sub(r"\*+", "{}", row["properties"]["note"]) for row in events]
        assert masked == notes * len(ids)
        build(daybook, "--dt", DAY, "--force")


def test_long_lines_and_a_day_that_is_all_theirs(daybook):
    wide = {"pad": "x" * 5_000_000}
    lines = [event(properties=wide, raw=f'"account":"{ANN}"'), event(account=ANN)]
    path = load(daybook, lines)
    build(daybook)
    daybook.run("forget", "--account", ANN)
    daybook.run("load", "app", write_lines(path.with_name("b.log"), lines[::-1]), "--dt", DAY)
    counts = daybook.json("run", "--dt", DAY)[0]["app"]
    assert (counts["lines"], counts["forgotten"], counts["kept"]) == (4, 4, 0)
    assert not holders(daybook, ANN, "xxxx")
    assert_settled(daybook)


def test_a_file_that_has_grown_replaces_one_that_stopped_in_their_line(daybook, tmp_path):
    lines = [*(event(sessionid=f"s{n}") for n in range(20)), event(account=ANN), event()]
    text, log = "\n".join(lines), tmp_path / "a.log"
    log.write_text(text[: text.index(ANN) - 20])
    daybook.run("load", "app", log, "--dt", DAY)
    daybook.run("forget", "--account", ANN)
    log.write_text(text)
    daybook.run("load", "app", log, "--dt", DAY)
    assert raw_lines(daybook) == lines[:20] + lines[21:]


def test_only_the_files_that_hold_the_person_are_written_again(daybook):
    def by_device(where="1"):
        sql = f"SELECT deviceid, count(*) AS n, sum(timestamp) AS t FROM {DETAIL} WHERE {where}"
        return daybook.json("query", f"{sql} GROUP BY 1 ORDER BY 1")

    noise = random.Random(1).randbytes
    load(daybook, [event(deviceid=f"d{n % 300}", ip=noise(2000).hex()) for n in range(3000)])
    daybook.run("run", DETAIL, "--dt", DAY, "--memory=128M")
    files, before = listed_in(manifest_of(daybook, DETAIL, DAY)), by_device()
    gone = before.pop(len(before) // 2)
    daybook.run("forget", "--device", gone["deviceid"], "--memory=128M")
    assert len(files) > 1 and sum(not file.exists() for file in files) == 1
    assert sorted(map(str, by_device())) == sorted(map(str, before))
    assert by_device(f"deviceid = '{before[7]['deviceid']}'") == [before[7]]
    daybook.run("verify")


def test_the_groups_around_the_persons_are_copied_as_they_are(daybook):
    def by_device(where="1"):
        sql = f"""SELECT deviceid, count(*) AS n, sum(timestamp) AS t, max(properties['n']) AS most
                  FROM {DETAIL} WHERE {where} GROUP BY 1"""
        return {row["deviceid"]: row for row in daybook.json("query", sql)}

    line = event(deviceid="d%d", timestamp="%d", properties={"n": "%d"})
    load(daybook, [line % (n % 500, n, NOON + n) for n in range(140_000)])
    daybook.run("run", DETAIL, "--dt", DAY)
    assert len(listed_in(manifest_of(daybook, DETAIL, DAY))) == 1
    [middle] = daybook.json("query", f"SELECT deviceid FROM {DETAIL} LIMIT 1 OFFSET 90000")
    expected = by_device()
    del expected[middle["deviceid"]]
    daybook.run("forget", "--device", middle["deviceid"])
    with h5py.File(*listed_in(manifest_of(daybook, DETAIL, DAY))) as file:
        assert list(file["groups"]) == [61_440, 61_440 - 280, 140_000 - 2 * 61_440]
    assert by_device() == expected
    for device in list(expected)[::100]:
        assert by_device(f"deviceid = '{device}'") == {device: expected[device]}
    assert by_device(f"timestamp < {NOON + 500}").keys() == expected.keys()
    daybook.run("verify")


def test_a_mall_line_that_only_names_the_user_keeps_its_events(daybook):
    def line(uid, writer):
        events = [{"en": "comment", "kv": {"userid": writer, "other_id": "7"}}, {"en": "display"}]
        return f"{NOON}|" + json.dumps({"cm": {"mid": "7", "uid": uid}, "et": events})

    load(daybook, [line("7", "7"), line("8", "7"), line("17", "17")], source="mall")
    build(daybook, "dwd")
    daybook.run("forget", "--user", "7")
    assert column(daybook.rows("ods.mall_log", DAY), "line") == [line("8", "*"), line("17", "17")]
    tables = stored_tables(daybook)
    comments = {(row["user_id"], row["userid"]) for row in tables["dwd.comment_log", DAY]}
    assert comments == {("8", "*"), ("17", "17")} and len(tables["dwd.display_log", DAY]) == 2
    build(daybook, "dwd", "--dt", DAY, "--force")
    key = "dwd.base_event_log", DAY
    assert sorted(map(str, stored_tables(daybook)[key])) == sorted(map(str, tables[key]))


def test_business_rejects_keys_and_tables_of_ones_own(daybook, tmp_path):
    time = {"create_time": f"{DAY} 10:00:00"}
    orders = [("1", "7", "5"), ("7", "8", "5"), ("2", "7", "bad"), ("3", "8", "bad")]
    source = {
        "user_info": [{"id": id, "name": name} | time for id, name in [("7", ANN), ("8", "bob")]],
        "sku_info": [{"id": "7"}],
        "order_info": [
            {"id": id, "user_id": user, "final_total_amount": sum} | time
            for id, user, sum in orders
        ],
        "order_detail": [
            {"id": id, "order_id": order, "sku_id": "7", "order_price": "1", "sku_num": "7"}
            for id, order in [("7", "1"), ("1", "7")]
        ],
    }
    dump = write_dump(tmp_path / "shop.sql", source)
    own = tmp_path / "own.csv"
    own.write_text("user_id,shop_id,n,note\n7,1,1,a\n8,7,7,7\n9,1,1,zoe\n")
    for dt in DAY, day(7), day(8):
        daybook.run("load", "business", dump, "--dt", dt)
    daybook.run("load", "table", "dim.own", own)
    daybook.run("forget", "--user", "7", "--account", "zoe")
    for again in False, True:
        if again:
            daybook.run("load", "business", dump, "--dt", day(9))
            daybook.run("load", "table", "dim.own", own)
        tables = stored_tables(daybook)
        ids = {name: set(column(rows_of(tables, f"ods.{name}"), "id")) for name in source}
        assert list(ids.values()) == [{"8"}, {"7"}, {"1", "7"}, {"1", "7"}]
        assert {row["user_id"] for row in rows_of(tables, "ods.order_info")} == {None, "8"}
        rejects = [json.loads(row["line"]) for row in rows_of(tables, "ods.business_rejected")]
        owners = {row["order_info"]["id"]: row["order_info"].get("user_id") for row in rejects}
        assert owners == {"3": "8"} | ({"2": None} if again else {})
        keys = {(row["table_name"], row["key"]) for row in tables["ods.business_keys", None]}
        assert {key for key in keys if "detail" not in key[0]} == {
            ("ods.user_info", "8"), ("ods.order_info", "1"), ("ods.order_info", "7")
        }
        assert column(tables["dim.own", None], "user_id") == ["8"] and not holders(daybook, ANN)


def test_earlier_ids_are_loaded_without_the_account_but_its_id_is_not_reused(daybook, tmp_path):
    load(daybook, [event(account="new")])
    daybook.run("forget", "--account", ANN)
    (tmp_path / "ids.csv").write_text(f"user_id,account\n1,bob\n9,{ANN}\n")
    daybook.run("load", "users", tmp_path / "ids.csv")
    build(daybook)
    ids = {row["account"]: row["user_id"] for row in daybook.rows("dwd.user_reg_info")}
    assert ids == {"bob": 1, "new": 10}


def test_collected_lines_the_inbox_and_a_collector_from_before(daybook, rig):
    def send(collector, file, session):
        lines = [event(account=ANN), event(deviceid="b", sessionid=session)]
        text = "".join(line + "\n" for line in lines).encode()
        assert post(collector, packet(text, file=file))[0] == 200

    collector = rig.serve(settings={"collect.roll": "1h"})
    send(collector, 1, "stored")
    build(daybook, "--dt", DAY)
    send(collector, 2, "waiting")
    assert list(daybook.warehouse.glob("inbox/*.batch"))
    daybook.run("forget", "--account", ANN)
    assert not list(daybook.warehouse.glob("inbox/*")) and not holders(daybook, ANN)
    send(collector, 1, "stored")
    send(collector, 3, "later")
    collector.stop()
    assert build(daybook, "--dt", DAY)[0]["app"]["forgotten"] == 3
    assert others(daybook) == ["later", "stored", "waiting"] and not holders(daybook, ANN)


def test_collected_csv_in_another_encoding(daybook, rig):
    settings = {"app.format": "csv", "app.encoding": "gb18030"}
    daybook.run("config", "app.format", "csv")
    daybook.run("forget", "--account", "张7")
    header = "account,deviceid,eventid,sessionid,timestamp,n\n".encode()
    rows = f"张7,d,e,own,{NOON},1\n李,d2,e,kept,{NOON},张7\n".encode("gb18030")
    for text, offset in (header + rows, 0), (rows, len(header + rows)):
        collector = rig.serve(settings=settings)
        assert post(collector, packet(text, offset))[0] == 200
        collector.stop()
    counts = build(daybook, "--dt", DAY, settings=settings)[0]["app"]
    assert (counts["kept"], counts["duplicates"], counts["forgotten"]) == (1, 1, 2)
    assert not holders(daybook, ",own,")


def test_damage_holds_up_nothing_else_and_is_told(daybook):
    for number in range(2):
        lines = [event(account=who, deviceid=who, timestamp=noon(number)) for who in (ANN, "bob")]
        path = load(daybook, lines, day(number))
    (damaged,) = listed_in(manifest_of(daybook, RAW, day(1)))
    flip(damaged)
    said = daybook.error("forget", "--account", ANN)
    assert "not complete" in said and damaged.name in said and ANN not in said
    assert ANN not in daybook.run("export", RAW, "--dt", DAY, "--format=csv", "--out=-").stdout
    daybook.run("load", "app", path, "--dt", day(1))
    daybook.run("forget", "--account", "someone else")
    assert not holders(daybook, ANN)
    assert daybook.json("gc", settings=NO_GRACE)[0]["deleted"] == []


def test_wrong_usage(daybook):
    assert "--account, --device" in daybook.error("forget", status=2)
    assert "a letter or a digit" in daybook.error("forget", "--user", " ", status=2)
    assert "no warehouse" in daybook.error("forget", "--user", "7")
    assert not daybook.warehouse.exists()
