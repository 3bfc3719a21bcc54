"""What every peer is told, as one JSON argument, and the SQL that their dialects share."""

import json
import sys
from typing import NamedTuple

GAP_MS = 600_000


class PeerJob(NamedTuple):
    logs: str  # a glob
    areas: str
    out: str  # a folder for Parquet
    start: int  # the day, in milliseconds
    end: int
    columns: dict[str, str]  # each key as the logs spell it: text, double, integer or map
    threads: int
    sort: bool  # order the rows by session: slower, but they compress better


def read_job() -> PeerJob:
    return PeerJob(**json.loads(sys.argv[1]))


# A five-character geohash as an integer: 13 bits of longitude, 12 of latitude.
CELL_SQL = (
    "CAST(floor((longitude + 180) / 360 * 8192) AS INT) * 4096"
    " + CAST(floor((latitude + 90) / 180 * 4096) AS INT)"
)
