"""Typical queries, beside DuckDB on daybook's own Parquet export."""

import json

from engines import CORES, PEER_JOBS, RANKS, Daybook, Peers
from inputs import DAY, Input
from measure import BenchError, Job, execute, race, run_untimed
from report import Figure, Outcome

EVENTS, USERS = "dwd.event_log_detail", "dwd.user_reg_info"
QUERIES = {
    "one device's events": "SELECT timestamp, eventid, {url}, city FROM {events}"
    " WHERE deviceid = '{device}' ORDER BY 1, 2, 3",
    "count by province": "SELECT province, count(*) FROM {events} GROUP BY 1 ORDER BY 2, 1",
    "top pages": "SELECT {url}, count(*) FROM {events} WHERE eventid = 'pageView'"
    " GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    "people by event": "SELECT eventid, count(DISTINCT guid) FROM {events} GROUP BY 1 ORDER BY 1",
    "events by hour": "SELECT {hour}, count(*) FROM {events} GROUP BY 1 ORDER BY 1",
    "join to accounts": "SELECT count(*), max(user_id) FROM {events} JOIN {users} USING (account)",
    "latest events": "SELECT timestamp, deviceid, eventid FROM {events}"
    " ORDER BY 1 DESC, 2, 3 LIMIT 10",
    "window over devices": "SELECT max(gap) FROM (SELECT timestamp - lag(timestamp)"
    " OVER (PARTITION BY deviceid ORDER BY timestamp) AS gap FROM {events})",
}
TARGETS = {"one device's events": 0.1, "count by province": 1.0}


def outcome(daybook: Daybook, peers: Peers, data: Input, repeats: int) -> Outcome:
    """daybook's time is its whole process; DuckDB's is the statement alone."""
    peers.install()
    warehouse = run_untimed(daybook.main_job(data, *RANKS)).job.folder
    ours, parquet = [daybook.program, "-w", warehouse], warehouse.with_name("parquet")
    exports = [
        [*ours, "export", table, "--dt", DAY, "--format=parquet", "--out", table]
        for table in (EVENTS, USERS)
    ]
    run_untimed(Job("export", parquet, list(exports)))
    pick = f"SELECT deviceid FROM {EVENTS} LIMIT 1 OFFSET (SELECT count(*) / 2 FROM {EVENTS})"
    device = json.loads(execute([*ours, "query", "--json", pick]))["deviceid"]
    in_sqlite = {"events": EVENTS, "users": USERS, "device": device}
    in_sqlite |= {"url": "properties ->> 'url'", "hour": "local_hour(timestamp)"}
    in_duckdb = {"events": f"'{parquet}/{EVENTS}/*/*.parquet'", "device": device}
    in_duckdb |= {"users": f"'{parquet}/{USERS}/*.parquet'", "url": "properties['url']"}
    in_duckdb |= {"hour": "(timestamp // 3600000 + 8) % 24"}

    figures, folder = [], warehouse.with_name("query")
    for name, sql in QUERIES.items():
        timed = [peers.query("")[0], PEER_JOBS / "duckdb_timed.py", CORES, sql.format(**in_duckdb)]
        job = Job(f"daybook, {name}", folder, [[*ours, "query", "--json", sql.format(**in_sqlite)]])
        result, peer = race([job, Job("DuckDB, with Python's start", folder, [timed])], repeats)
        answers = [json.loads(printed) for printed in peer.printed]
        rows = [list(json.loads(line).values()) for line in result.printed[0].splitlines()]
        if not rows or rows != answers[0]["rows"]:
            raise BenchError(f"{name}: DuckDB has {answers[0]['rows']}, but daybook has {rows}")
        target = TARGETS.get(name)
        figures += [
            Figure(name, result.seconds, "under", target, "s")
            if target
            else Figure(name, result.seconds, unit="s"),
            Figure(f"{name}, DuckDB", min(answer["seconds"] for answer in answers), unit="s"),
        ]
    return Outcome(figures=figures)
