"""64 clients on one HTTP server on loopback for 60 s: 60% reads, 30% writes, 10% queries.

It fails on any error or lost write. The clients share the machine with the server.
"""

from __future__ import annotations

import asyncio
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from client import SERVER, Json, connect, family, megabytes

CLIENTS, SECONDS = 64, 60


class Session:
    def __init__(self, port: int, key: str, name: str) -> None:
        self.port, self.key, self.name = port, key, name
        self.times: list[float] = []
        self.written: dict[str, str] = {}

    async def run(self) -> None:
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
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
        self.writer.close()

    async def call(self, tool: str, **arguments: object) -> Json:
        params = {"name": tool, "arguments": arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        began = time.perf_counter()
        headers = [
            "POST /mcp HTTP/1.1",
            "Host: localhost",
            f"X-API-Key: {self.key}",
            f"Content-Length: {len(body)}",
            "Content-Type: application/json",
            "Accept: application/json, text/event-stream",
        ]
        self.writer.write("\r\n".join([*headers, "", body]).encode())
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head)
        assert head.startswith(b"HTTP/1.1 200") and length, head
        result: Json = json.loads(await self.reader.readexactly(int(length[1])))["result"][
            "structuredContent"
        ]
        self.times.append(time.perf_counter() - began)
        return result


async def drive(sessions: list[Session], pid: int) -> None:
    running = asyncio.gather(*(session.run() for session in sessions))
    for elapsed in range(10, SECONDS + 1, 10):
        await asyncio.sleep(10)
        print(f"after {elapsed} s: {sum(megabytes(it, 'VmRSS') for it in family(pid)):.1f} MB with workers")
    await running


def main(folder: Path) -> None:
    files: list[str | Path] = ["--keys", folder / "keys.json"]
    add: list[str | Path] = [SERVER, "keys", *files, "add", "--rate", "100000000"]
    keys = [
        subprocess.run([*add, str(n)], capture_output=True, text=True, check=True).stdout.strip()
        for n in range(8)
    ]
    log = folder / "log"
    with log.open("w") as lines:
        server = subprocess.Popen(
            [SERVER, "--http", "127.0.0.1:0", "--db", folder / "store.db", *files], stderr=lines
        )
    try:
        while not (listening := re.search(r":(\d+)/mcp", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.01)
        sessions = [Session(int(listening[1]), keys[n % len(keys)], f"client{n}") for n in range(CLIENTS)]
        asyncio.run(drive(sessions, server.pid))
    finally:
        server.terminate()
        server.wait()
    with closing(connect(folder / "store.db")) as store:
        written = {key: value for session in sessions for key, value in session.written.items()}
        assert dict(store.execute("SELECT * FROM kv")) == written
    times = [seconds * 1000 for session in sessions for seconds in session.times]
    cuts = statistics.quantiles(times, n=100)
    print(f"{len(times) / SECONDS:.0f} calls a second, median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms")
    print(f"{len(times)} calls, no error, no lost write")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
