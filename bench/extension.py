"""CPU time of the extension on a bare store, against an ordinary table and diskcache, from Python.

All three use WAL with synchronous=NORMAL, as diskcache does. Each figure is the best of several rounds.
"""

import random
import sqlite3
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from client import connect, numbers
from diskcache import Cache  # type: ignore[import-untyped]

ROUNDS, CALLS, BULK_ROWS = 7, 5000, 200_000
KEYS = [f"user/{number}" for number in random.Random(0).sample(range(CALLS), CALLS)]
VALUE = "v" * 100


def cpu_micros(work: Callable[[], object], count: int) -> float:
    began = time.process_time()
    work()
    return (time.process_time() - began) / count * 1e6


def calls(get: Callable[[str], object], put: Callable[[str], object]) -> dict[str, float]:
    steps = {"set, new key": put, "set, existing key": put, "get": get}
    return {name: cpu_micros(lambda step=step: list(map(step, KEYS)), CALLS) for name, step in steps.items()}  # type: ignore[misc]


def in_sql(connection: sqlite3.Connection, table: str, get: str, put: str) -> dict[str, float]:
    connection.execute("PRAGMA synchronous = NORMAL")
    run = connection.execute
    figures = calls(lambda key: run(get, [key]).fetchall(), lambda key: run(put, [key, VALUE]).fetchall())
    bulk = f"{numbers(BULK_ROWS)} INSERT INTO {table} SELECT 'bulk/' || i, '{VALUE}' FROM n"
    figures["bulk INSERT, a row"] = cpu_micros(lambda: run(bulk), BULK_ROWS)
    connection.close()
    return figures


def one_round(folder: Path) -> dict[str, dict[str, float]]:
    plain = connect(folder / "plain.db")
    plain.execute("CREATE TABLE t(key TEXT PRIMARY KEY NOT NULL, value NOT NULL)")
    upsert = "INSERT INTO t VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
    with Cache(folder / "cache") as cache:
        return {
            "table": in_sql(plain, "t", "SELECT value FROM t WHERE key = ?", upsert),
            "kv": in_sql(connect(folder / "kv.db"), "kv", "SELECT kv_get(?)", "SELECT kv_set(?, ?)"),
            "diskcache": calls(cache.get, lambda key: cache.set(key, VALUE)),
        }


def main() -> None:
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as scratch:
            rounds.append(one_round(Path(scratch)))
    print(f"{'us of CPU':<20}{'table':>8}{'kv':>8}{'ratio':>8}{'diskcache':>11}")
    for figure in rounds[0]["kv"]:
        table, kv, cache = (min(one[name].get(figure, float("nan")) for one in rounds) for name in rounds[0])
        print(f"{figure:<20}{table:8.1f}{kv:8.1f}{kv / table:8.2f}{cache:11.1f}")


if __name__ == "__main__":
    main()
