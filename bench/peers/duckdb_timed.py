"""Runs one statement, and prints its rows and its own time as JSON: duckdb_timed.py THREADS SQL"""

import json
import sys
import time

import duckdb  # type: ignore[import]

db = duckdb.connect(config={"threads": int(sys.argv[1])})
db.execute("SET enable_progress_bar = false")
started = time.perf_counter()
rows = db.execute(sys.argv[2]).fetchall()
print(json.dumps({"seconds": time.perf_counter() - started, "rows": rows}))
