"""Questions on a table as an import leaves it: all text, with no index. Then again while its owner writes."""

import sqlite3
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

from client import Server, numbers

ROWS = 340_000
NUMBERS = [f"n{column}" for column in range(16)]
VALUES = [f"iif(i % 40 = 0, 'NA', i * {7919 + 2 * column} % {100 * (column + 1)})" for column in range(16)]
SCRIPT = f"""
CREATE TABLE trips(carrier TEXT, plane TEXT, hour TEXT, {" TEXT, ".join(NUMBERS)} TEXT);
{numbers(ROWS)} INSERT INTO trips
SELECT 'C' || (i % 16), 'P' || (i * 31 % 4000), datetime(1356998400 + i / 50 * 3600, 'unixepoch'),
    {", ".join(VALUES)} FROM n;
CREATE TABLE carriers(carrier TEXT, name TEXT);
INSERT INTO carriers SELECT DISTINCT carrier, 'Line ' || carrier FROM trips;
"""
CALLS = {
    "a question": {"question": "How late is plane P123?"},
    "right SQL": {"sql": "SELECT carrier, avg(n3) FROM trips WHERE n3 <> 'NA' GROUP BY carrier"},
    "wrong SQL, mended": {"sql": "SELECT carrier, avg(n3) FROM trips GROUP BY carrier"},
}


def write_each_second(path: Path, stop: threading.Event) -> None:
    with closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as owner:
        while not stop.wait(1):
            owner.execute("INSERT INTO trips SELECT * FROM trips LIMIT 1")


def measure(path: Path, state: str) -> None:
    for name, arguments in CALLS.items():
        seconds = []
        with Server(path, "--db", ":memory:") as server:
            for _ in range(8):
                began = time.perf_counter()
                server.call("query_database", **arguments)
                seconds.append(time.perf_counter() - began)
                time.sleep(0 if state == "at rest" else 1)
        first, *later = seconds
        print(f"{state:<24}{name:<20}first {first:5.2f} s, later {statistics.median(later):5.2f} s")


def main(path: Path) -> None:
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SCRIPT)
    measure(path, "at rest")
    for journal in ["DELETE", "WAL"]:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(f"PRAGMA journal_mode = {journal}")
        stop = threading.Event()
        owner = threading.Thread(target=write_each_second, args=(path, stop))
        owner.start()
        try:
            measure(path, f"written, {journal}")
        finally:
            stop.set()
            owner.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch) / "trips.db")
