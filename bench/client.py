"""What the measuring scripts share: a bare MCP client, the library, and a stopwatch."""

from __future__ import annotations

import json
import os
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

RELEASE = Path(__file__).resolve().parent.parent / "target" / "release"
SERVER = Path(os.environ.get("SERVER", RELEASE / "sqlite-kv-mcp"))
LIBRARY = Path(os.environ.get("LIBRARY", RELEASE / "libkv"))


class ToolError(Exception):
    """A call that came back with isError."""


class Server:
    def __init__(self, *arguments: str | Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [SERVER, *arguments], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        self.last_id = 0
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        }
        self.request("initialize", hello)

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def send(self, method: str, params: Json) -> None:
        assert self.process.stdin
        self.last_id += 1
        message = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self) -> Json:
        assert self.process.stdout
        result: Json = json.loads(self.process.stdout.readline())["result"]
        if result.get("isError"):
            raise ToolError(result["content"][0]["text"])
        return result

    def request(self, method: str, params: Json) -> Json:
        self.send(method, params)
        return self.receive()

    def call(self, tool: str, **arguments: object) -> Json:
        result: Json = self.request("tools/call", {"name": tool, "arguments": arguments})["structuredContent"]
        return result

    def peak_megabytes(self) -> float:
        """The most memory that the server and its living workers have each held, summed. Linux only."""
        return sum(megabytes(pid, "VmHWM") for pid in family(self.process.pid))


def family(pid: int) -> list[int]:
    children = (path.read_text().split() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(int(child) for listed in children for child in listed)]


def megabytes(pid: int, field: str) -> float:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def connect(path: Path) -> sqlite3.Connection:
    """In autocommit and WAL mode, with the library loaded."""
    connection = sqlite3.connect(path, isolation_level=None)
    connection.enable_load_extension(True)
    connection.load_extension(str(LIBRARY))
    connection.execute("PRAGMA journal_mode = WAL")
    return connection


def median_micros(work: Callable[[T], object], inputs: Iterable[T]) -> float:
    times = []
    for given in inputs:
        began = time.perf_counter()
        work(given)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1e6


def numbers(count: int) -> str:
    """A WITH clause for the table n(i) of 1 to `count`."""
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
