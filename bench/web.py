"""What the HTTP benchmarks share: a server on loopback, its keys, and a bare client."""

from __future__ import annotations

import asyncio
import json
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from client import SERVER, Json


def add_key(folder: Path, name: str) -> str:
    """With a rate that no benchmark reaches."""
    command: list[str | Path] = [SERVER, "keys", "--keys", folder / "keys.json", "add", name]
    made = subprocess.run([*command, "--rate", "100000000"], capture_output=True, text=True, check=True)
    return made.stdout.strip()


@contextmanager
def serving(folder: Path) -> Iterator[tuple[int, int]]:
    """Serves the folder's store.db, and gives the process id and the port."""
    log = folder / "log"
    files: list[str | Path] = ["--db", folder / "store.db", "--keys", folder / "keys.json"]
    with log.open("w") as lines:
        server = subprocess.Popen([SERVER, "--http", "127.0.0.1:0", *files], stderr=lines)
    try:
        while not (listening := re.search(r":(\d+)/mcp", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.01)
        yield server.pid, int(listening[1])
    finally:
        server.terminate()
        server.wait()


def request(api_key: str, tool: str, /, **arguments: object) -> bytes:
    params = {"name": tool, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = [
        "POST /mcp HTTP/1.1",
        "Host: localhost",
        f"X-API-Key: {api_key}",
        f"Content-Length: {len(body)}",
        "Content-Type: application/json",
        "Accept: application/json, text/event-stream",
    ]
    return "\r\n".join([*headers, "", body]).encode()


class Connection:
    """It connects when it is first used, and again after the server has closed it."""

    def __init__(self, port: int, key: str) -> None:
        self.port, self.key = port, key
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def call(self, tool: str, **arguments: object) -> Json:
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self.streams
        writer.write(request(self.key, tool, **arguments))
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head)
        assert head.startswith(b"HTTP/1.1 200") and length, head
        result = json.loads(await reader.readexactly(int(length[1])))["result"]
        if b"connection: close" in head:
            self.close()
        assert not result["isError"], result
        content: Json = result["structuredContent"]
        return content

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()
            self.streams = None
