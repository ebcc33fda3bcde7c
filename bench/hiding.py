"""What `--hide` and naming a second database add to a query."""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from client import Server, median_micros, numbers

STAFF = "CREATE TABLE staff(id INTEGER PRIMARY KEY, name TEXT, dept INTEGER, salary INTEGER);"
ROWS = "{} INSERT INTO staff SELECT i, 'name ' || i, i % 50, i * 7919 % 1000003 FROM n;"
MILLION = STAFF + ROWS.format(numbers(1_000_000))
SMALL = STAFF + ROWS.format(numbers(100))
FILES = {
    "plain": MILLION + "CREATE INDEX by_salary ON staff(salary);",
    "mixed": MILLION + "CREATE INDEX by_both ON staff(dept, salary);",
    "keyed": MILLION.replace(" PRIMARY KEY", "").replace("salary INTEGER", "salary INTEGER PRIMARY KEY"),
    "wide": SMALL + "".join(f"CREATE TABLE t{n}(id INTEGER PRIMARY KEY, a, b UNIQUE);" for n in range(500)),
    "other": SMALL,
}
HIDE = ["--hide", "staff.salary"]
ONE_ROW = "SELECT name FROM staff LIMIT 1"
JOINED = "SELECT a.name FROM staff a JOIN other.staff b USING (id) WHERE a.id = 7"
CASES = [
    ("a million rows, nothing hidden", "plain", [], ONE_ROW),
    ("a second database", "plain", [], JOINED),
    ("hidden, with an index of its own", "plain", HIDE, ONE_ROW),
    ("hidden, in an index with others", "mixed", HIDE, ONE_ROW),
    ("hidden, the primary key", "keyed", HIDE, ONE_ROW),
    ("500 tables in WAL mode, nothing hidden", "wide", [], ONE_ROW),
    ("500 tables in WAL mode, hidden", "wide", HIDE, ONE_ROW),
]


def measure(folder: Path, database: str, options: list[str], sql: str) -> tuple[float, float]:
    """In milliseconds, the first call and the median of the later ones."""
    with Server(folder / database, folder / "other", "--db", ":memory:", *options) as server:
        began = time.perf_counter()
        server.call("query_database", sql=sql)
        first = time.perf_counter() - began
        later = median_micros(lambda _: server.call("query_database", sql=sql), range(200))
    return first * 1000, later / 1000


def main(folder: Path) -> None:
    for name, script in FILES.items():
        with closing(sqlite3.connect(folder / name)) as connection:
            journal = "WAL" if name == "wide" else "OFF"
            connection.executescript(f"PRAGMA journal_mode = {journal}; BEGIN; {script} COMMIT")
    print(f"{'ms':<40}{'first':>9}{'later':>9}")
    for name, database, options, sql in CASES:
        first, later = measure(folder, database, options, sql)
        print(f"{name:<40}{first:9.1f}{later:9.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
