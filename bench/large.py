"""The database tools on large files, within the default limits. It writes about 1.5 GB."""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from client import Server, numbers

TABLE = "CREATE TABLE {}(id INTEGER PRIMARY KEY, kind TEXT, amount INTEGER, day TEXT);"
ROWS = "{} INSERT INTO {} SELECT i, 'k' || (i % 9), i * 7919 % 1000003, date(2451545 + i % 9000) FROM n;"
FILES = {
    "wide": "".join(TABLE.format(f"t{n}") + ROWS.format(numbers(200), f"t{n}") for n in range(500)),
    "tall": TABLE.format("t") + ROWS.format(numbers(50_000_000), "t"),
    "five": TABLE.format("t") + ROWS.format(numbers(5_000_000), "t"),
}
QUERIES = {
    "sort": "SELECT * FROM t ORDER BY amount, day",
    "join": "SELECT count(*) FROM t a JOIN t b ON b.amount = a.id",
    "window": "SELECT max(s) FROM (SELECT sum(amount) OVER (PARTITION BY kind ORDER BY amount) s FROM t)",
}


def main(folder: Path) -> None:
    for name, script in FILES.items():
        with closing(sqlite3.connect(folder / name)) as connection:
            connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {script} COMMIT")
    calls = [
        ("get_schema, 500 tables", "get_schema", {"database": "wide"}),
        ("get_schema, 50 million rows", "get_schema", {"database": "tall"}),
        (
            "context, 50 million rows",
            "query_database",
            {"database": "tall", "question": "How many of kind k3?"},
        ),
        *(
            (f"{name}, 5 million rows", "query_database", {"database": "five", "sql": sql})
            for name, sql in QUERIES.items()
        ),
    ]
    for name, tool, arguments in calls:
        with Server(*(folder / name for name in FILES), "--db", ":memory:") as server:
            began = time.perf_counter()
            server.call(tool, **arguments)
            print(f"{name:<30}{time.perf_counter() - began:6.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
