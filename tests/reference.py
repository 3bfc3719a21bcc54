"""The main job in plain Python, written from the specification and sharing nothing with src/.

It holds everything in memory and takes one step at a time, so that it can be checked by eye.
"""

import gzip
from collections import Counter, defaultdict, namedtuple
from datetime import date, datetime, time, timedelta
from pathlib import Path

import xxhash
from reference_geo import Areas, is_position, to_wgs84
from reference_line import (
    COLUMNS,
    SPACE,
    CsvFile,
    JsonFile,
    Mapping,
    Rejected,
    is_blank,
    milliseconds,
    zone_named,
)

DEFAULTS = {
    "warehouse.timezone": "Asia/Shanghai",
    "app.encoding": "utf-8",
    "app.format": "jsonl",
    "wash.require": "deviceid,eventid,sessionid,properties",
    "wash.dedup": "true",
    "wash.carry_days": 3,
    "session.gap": "10m",
    "geo.event_datum": "wgs84",
    "geo.areas_datum": "wgs84",
    "geo.max_km": 20,
}
BOM = b"\xef\xbb\xbf"
LONGEST_LINE = 16 << 20
KEPT_OF_A_LONG_LINE = 4 << 10
FIRST_TEMPORARY_ID = 1_000_000_000_001
REGION = ["province", "city", "district", "geo_source"]

# `row` is None if the line is blank or does not parse, and `reason` is None if it passed the wash.
Line = namedtuple("Line", "file number content row reason")
Binding = namedtuple("Binding", "weight last_logtime")
BuiltDay = namedtuple("BuiltDay", "events rejected bindings aliases counts")


def days_after(dt, count):
    return str(date.fromisoformat(dt) + timedelta(count))


def lines_in(path, encoding):
    data = Path(path).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    if encoding != "utf-8":
        data = data.decode(encoding).encode()
    lines = data.replace(b"\r\n", b"\n").split(b"\n")
    return [line.removeprefix(BOM) for line in (lines if lines[-1] else lines[:-1])]


def decoded(content):
    if len(content) > LONGEST_LINE:
        raise Rejected("too_long")
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise Rejected("bad_encoding") from None


def duration(text):
    return int(text[:-1]) * {"s": 1000, "m": 60_000, "h": 3_600_000}[text[-1]]


def name_sessions(events, gap):
    latest = {}
    for event in events:
        sessionid = event["deviceid"] if is_blank(event["sessionid"]) else event["sessionid"]
        key, now = (event["deviceid"], sessionid), event["timestamp"]
        number, before = latest.get(key, (0, now))
        number += now - before > gap
        latest[key] = number, now
        event["newsessionid"] = f"{sessionid}-{number}"


def add_bindings(earlier, events):
    seen = defaultdict(list)
    for event in events:
        if not is_blank(event["account"]):
            seen[event["deviceid"], event["account"]].append(event)
    bindings = dict(earlier)
    for pair, its_events in seen.items():
        times = [event["timestamp"] for event in its_events]
        old = earlier.get(pair, Binding(0, times[0]))
        sessions = len({event["sessionid"] for event in its_events})
        bindings[pair] = Binding(old.weight + sessions, max(old.last_logtime, *times))
    return bindings


def heaviest_accounts(bindings):
    owners = {}
    for device, account in sorted(bindings, key=lambda p: ([-n for n in bindings[p]], p[1])):
        owners.setdefault(device, account)
    return owners


def give_ids(ids, names, first):
    """Python orders text by code point, which is the byte order of UTF-8."""
    start = max(ids.values(), default=first - 1) + 1
    ids.update((name, start + i) for i, name in enumerate(sorted(names - ids.keys())))


class Warehouse:
    def __init__(self, settings=None):
        self.settings = DEFAULTS | (settings or {})
        self.zone = zone_named(self.settings["warehouse.timezone"])
        self.areas = None
        self.users, self.temporary_ids = {}, {}
        self.days = {}
        self.strays = {}  # the lines that each built day offers to the others

    def load_areas(self, path):
        self.areas = Areas(path, self.settings["geo.areas_datum"])

    def span(self, dt):
        days = (date.fromisoformat(days_after(dt, n)) for n in (0, 1))
        return range(*(milliseconds(datetime.combine(day, time(), self.zone)) for day in days))

    def fault_in(self, row, span):
        required = ["deviceid", *self.settings["wash.require"].split(",")]
        for column in "deviceid", "eventid", "sessionid":
            if column in required and is_blank(row[column]):
                return f"missing_{column}"
        if "properties" in required and not row["properties"]:
            return "missing_properties"
        if row["timestamp"] is None:
            return "bad_timestamp"
        return None if row["timestamp"] in span else "outside_day"

    def read(self, path, mapping, span):
        file = {"jsonl": JsonFile, "csv": CsvFile}[self.settings["app.format"]](mapping)
        for number, content in enumerate(lines_in(path, self.settings["app.encoding"]), 1):
            try:
                row = file.columns(decoded(content)) if content.strip(SPACE.encode()) else None
                reason = self.fault_in(row, span) if row else "blank"
            except Rejected as rejected:
                row, reason = None, str(rejected)
            yield Line(str(path), number, content, row, reason)

    def carried_to(self, dt):
        reach, span = int(self.settings["wash.carry_days"]), self.span(dt)
        near = (self.strays.get(days_after(dt, n), []) for n in range(-reach, reach + 1) if n)
        return [line for lines in near for line in lines if line.row["timestamp"] in span]

    def region(self, lat, lng):
        if self.areas and is_position(lat, lng):
            km, names = self.areas.nearest(*to_wgs84(lat, lng, self.settings["geo.event_datum"]))
            if km <= float(self.settings["geo.max_km"]):
                return dict(zip(REGION, [*names, "area"]))
        return dict.fromkeys(REGION)

    def identify(self, dt, events):
        """Gives each event its guid. Returns the day's bindings and aliases."""
        earlier = [day for day in self.days if day < dt]
        bindings = add_bindings(self.days[max(earlier)].bindings if earlier else {}, events)
        owners = heaviest_accounts(bindings)
        give_ids(self.users, {e["account"] for e in events if not is_blank(e["account"])}, 1)
        unowned = {event["deviceid"] for event in events} - owners.keys()
        give_ids(self.temporary_ids, unowned, FIRST_TEMPORARY_ID)
        for event in events:
            device, account = event["deviceid"], event["account"]
            person = owners.get(device) if is_blank(account) else account
            event["guid"] = self.users[person] if person else self.temporary_ids[device]
        owned = owners.keys() & self.temporary_ids.keys()
        return bindings, {self.temporary_ids[d]: self.users[owners[d]] for d in owned}

    def build(self, dt, paths, carrying=True):
        """Builds one day from its files, and from the strays of the days built so far."""
        mapping = Mapping(self.settings, self.zone)
        lines = [line for path in paths for line in self.read(path, mapping, self.span(dt))]
        rejected = [line for line in lines if line.reason not in (None, "blank")]
        carried = self.carried_to(dt) if carrying else []
        self.strays[dt] = [line for line in rejected if carrying and line.reason == "outside_day"]

        kept = passed = [line for line in lines if not line.reason] + carried
        if self.settings["wash.dedup"] == "true":
            kept = list({line.content: line for line in passed}.values())
        kept.sort(key=lambda line: (line.row["timestamp"], xxhash.xxh3_128_digest(line.content)))
        events = [line.row | self.region(line.row["latitude"], line.row["longitude"])
                  for line in kept]
        name_sessions(events, duration(self.settings["session.gap"]))
        bindings, aliases = self.identify(dt, events)

        counts = {
            "lines": len(lines),
            "carried_in": len(carried),
            "kept": len(kept),
            "duplicates": len(passed) - len(kept),
            "blank": sum(line.reason == "blank" for line in lines),
            "rejected": dict(Counter(line.reason for line in rejected)),
            "devices": len({event["deviceid"] for event in events}),
            "sessions": len({(event["deviceid"], event["newsessionid"]) for event in events}),
            "located": sum(event["geo_source"] is not None for event in events),
        }
        columns = [*COLUMNS, "newsessionid", *REGION, "guid", *mapping.extras]
        events = [{column: event[column] for column in columns} for event in events]
        self.days[dt] = BuiltDay(events, rejected, bindings, aliases, counts)
        return self.days[dt]

    def tables(self, dt):
        """Each dated table's rows as an export gives them, but for a reject's `detail`."""
        day = self.days[dt]
        tables = {
            "dwd.event_log_detail": day.events,
            "ods.rejected": [rejected_row(line) for line in day.rejected],
            "dws.dev_acc_bind_w": [
                {"deviceid": device, "account": account, **binding._asdict()}
                for (device, account), binding in day.bindings.items()
            ],
            "dws.guid_alias": [{"tmp_id": t, "user_id": u} for t, u in day.aliases.items()],
        }
        return {name: [row | {"dt": dt} for row in rows] for name, rows in tables.items()}

    def id_tables(self):
        return {
            "dwd.user_reg_info": [{"user_id": n, "account": a} for a, n in self.users.items()],
            "dws.app_device_tmpid": [
                {"deviceid": device, "user_id": n} for device, n in self.temporary_ids.items()
            ],
        }


def rejected_row(line):
    content = line.content[:KEPT_OF_A_LONG_LINE] if line.reason == "too_long" else line.content
    return {
        "source": "app",
        "file": line.file,
        "line_number": line.number,
        "reason": line.reason,
        "line": content.decode(errors="replace"),
    }
