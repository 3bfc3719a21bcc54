"""Runs one statement, and prints its first row as JSON: duckdb_query.py THREADS SQL"""

import json
import sys

import duckdb  # type: ignore[import]

db = duckdb.connect(config={"preserve_insertion_order": False, "threads": int(sys.argv[1])})
db.execute("SET enable_progress_bar = false")
print(json.dumps(db.execute(sys.argv[2]).fetchone()))
