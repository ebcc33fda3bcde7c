"""64 clients on one HTTP server on loopback for 60 s: 60% reads, 30% writes, 10% queries.

It fails on any error or lost write. The clients share the machine with the server.
"""

from __future__ import annotations

import asyncio
import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from client import Json, connect, family, megabytes
from web import Connection, add_key, serving

CLIENTS, SECONDS = 64, 60
TOOLS = ("kv_get", "kv_set", "kv_query")


class Session:
    def __init__(self, port: int, key: str, name: str) -> None:
        self.connection, self.name = Connection(port, key), name
        self.times: dict[str, list[float]] = {tool: [] for tool in TOOLS}
        self.written: dict[str, str] = {}

    async def run(self) -> None:
        chance, end = random.Random(self.name), time.monotonic() + SECONDS
        while time.monotonic() < end:
            key, roll = f"{self.name}/{chance.randrange(500)}", chance.random()
            if roll < 0.3:
                self.written[key] = f"written at {time.time()}"
                await self.call("kv_set", key=key, value=self.written[key])
            elif roll < 0.9:
                assert (await self.call("kv_get", key=key))["value"] == self.written.get(key, "")
            else:
                page = await self.call(
                    "kv_query", sql="SELECT count(*) FROM kv WHERE key GLOB ?", params=[f"{self.name}/*"]
                )
                assert page["rows"] == [[len(self.written)]]
        self.connection.close()

    async def call(self, tool: str, **arguments: object) -> Json:
        began = time.perf_counter()
        result = await self.connection.call(tool, **arguments)
        self.times[tool].append(time.perf_counter() - began)
        return result


async def drive(sessions: list[Session], pid: int) -> None:
    running = asyncio.gather(*(session.run() for session in sessions))
    for elapsed in range(10, SECONDS + 1, 10):
        await asyncio.sleep(10)
        print(f"after {elapsed} s: {sum(megabytes(it, 'VmRSS') for it in family(pid)):.1f} MB with workers")
    await running


def main(folder: Path) -> None:
    keys = [add_key(folder, str(n)) for n in range(8)]
    with serving(folder) as (pid, port):
        sessions = [Session(port, keys[n % len(keys)], f"client{n}") for n in range(CLIENTS)]
        asyncio.run(drive(sessions, pid))
    with closing(connect(folder / "store.db")) as store:
        written = {key: value for session in sessions for key, value in session.written.items()}
        assert dict(store.execute("SELECT * FROM kv")) == written
    calls = 0
    for tool in TOOLS:
        times = [seconds * 1000 for session in sessions for seconds in session.times[tool]]
        cuts = statistics.quantiles(times, n=100)
        print(f"{tool}: median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms")
        calls += len(times)
    print(f"{calls / SECONDS:.0f} calls a second, no error, no lost write")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
