"""One caller reads and writes over HTTP while another does its worst, at 100,000 notes of 100 words.

A second program writes to the same store throughout. It fails if any write does.
"""

from __future__ import annotations

import asyncio
import random
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import accumulate, count
from pathlib import Path

from client import connect, family, megabytes
from web import Connection, add_key, request, serving

NOTES, SECONDS = 100_000, 12
WORDS = [f"word{n}" for n in range(30_000)]

# Given its key, the requests that the other caller sends at once, each on a connection that it never reads.
Flood = Callable[[str], list[bytes]]
FLOODS: dict[str, Flood] = {
    "nothing": lambda key: [],
    "20 searches of 100 common words": lambda key: (
        [request(key, "kv_search", query=" ".join(WORDS[:100]))] * 20
    ),
    "12 purges": lambda key: [request(key, "kv_delete", key=f"note/{n}", purge=True) for n in range(12)],
    "512 unread replies of 1 MiB": lambda key: [request(key, "kv_get", key="large")] * 512,
}


def notes() -> Iterator[tuple[str, str]]:
    """Their words are as unevenly common as those of real text."""
    chance, weights = random.Random(1), list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
    for number in range(NOTES):
        yield f"note/{number}", " ".join(chance.choices(WORDS, cum_weights=weights, k=100))


def fill(store: Path) -> None:
    with closing(connect(store)) as connection:
        connection.execute("BEGIN")
        connection.executemany("INSERT INTO kv VALUES (?, ?)", notes())
        connection.execute("SELECT kv_set('large', ?)", [" " * 2**20])
        connection.execute("SELECT kv_config('history_days', 30), kv_config('search', 1)")
        connection.execute("COMMIT")


def send_and_never_read(port: int, requests: list[bytes]) -> list[socket.socket]:
    sockets = [socket.create_connection(("127.0.0.1", port)) for _ in requests]
    for connection, sent in zip(sockets, requests, strict=True):
        connection.sendall(sent)
    return sockets


def write_from_another_program(store: Path, end: float) -> None:
    with closing(connect(store)) as connection:
        while time.monotonic() < end:
            connection.execute("SELECT kv_incr('other program')").fetchone()
            time.sleep(0.1)


async def keep_calling(connection: Connection, end: float) -> tuple[list[float], list[float]]:
    """The milliseconds of each kv_get and of each kv_set."""
    gets: list[float] = []
    sets: list[float] = []
    for turn in count():
        began = time.monotonic()
        if began > end:
            break
        if turn % 10 == 0:
            await connection.call("kv_set", key="mine", value=f"turn {turn}")
        else:
            assert (await connection.call("kv_get", key=f"note/{1000 + turn * 7919 % 90_000}"))["found"]
        (gets if turn % 10 else sets).append((time.monotonic() - began) * 1000)
        await asyncio.sleep(0.005)
    connection.close()
    return gets, sets


async def measure(folder: Path, name: str, own_key: str, requests: list[bytes]) -> None:
    with serving(folder) as (pid, port):
        end = time.monotonic() + SECONDS
        (gets, sets), sockets, _ = await asyncio.gather(
            keep_calling(Connection(port, own_key), end),
            asyncio.to_thread(send_and_never_read, port, requests),
            asyncio.to_thread(write_from_another_program, folder / "store.db", end),
        )
        peak = sum(megabytes(process, "VmHWM") for process in family(pid))
        for unread in sockets:
            unread.close()
    p99 = statistics.quantiles(gets, n=100)[98]
    print(
        f"beside {name:<33} kv_get p99 {p99:5.1f} ms, slowest {max(gets):4.0f} ms; "
        f"slowest kv_set {max(sets):4.0f} ms; peak {peak:4.0f} MB"
    )


def main(folder: Path) -> None:
    fill(folder / "store.db")
    own_key, other_key = add_key(folder, "own"), add_key(folder, "other")
    for name, flood in FLOODS.items():
        asyncio.run(measure(folder, name, own_key, flood(other_key)))
    print("no write failed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
