"""A bare MCP client on a server's pipes, for the measuring scripts."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RELEASE = Path(__file__).resolve().parent.parent / "target" / "release"
SERVER = Path(os.environ.get("SERVER", RELEASE / "sqlite-kv-mcp"))
LIBRARY = RELEASE / "libkv"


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
