"""Store calls over MCP at 100,000 and at 1,000,000 keys, with history and search on."""

import random
import statistics
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from client import Server, connect, median_micros, numbers

SIZES = (100_000, 1_000_000)
CALLS: dict[str, Callable[[Server, int], object]] = {
    "kv_get": lambda server, n: server.call("kv_get", key=f"project{n % 100}/{n}"),
    "kv_set": lambda server, n: server.call(
        "kv_set", key=f"project{n % 100}/{n}", value=f"now about rare{n}"
    ),
    "kv_list by prefix": lambda server, n: server.call("kv_list", prefix=f"project{n % 100}/", limit=100),
    "kv_list by recency": lambda server, n: server.call("kv_list", recent=True, limit=100),
    "kv_search, rare word": lambda server, n: server.call("kv_search", query=f"rare{n}"),
}


def filled(path: Path, size: int) -> Path:
    with closing(connect(path)) as store:
        entries = "SELECT 'project' || (i % 100) || '/' || i, 'a common note about rare' || i FROM n"
        store.execute(f"{numbers(size)} INSERT INTO kv {entries}")
        store.execute("SELECT kv_config('history_days', 30), kv_config('search', 1)")
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        servers = {
            size: stack.enter_context(Server("--db", filled(Path(scratch, str(size)), size)))
            for size in SIZES
        }
        print(f"{'median us':<24}{SIZES[0]:>10,}{SIZES[1]:>11,}   ratio")
        for name, call in CALLS.items():
            # Short turns, so that the machine's drift falls on both sizes alike.
            turns = [
                [
                    median_micros(partial(call, server), random.sample(range(1, size), 50))
                    for size, server in servers.items()
                ]
                for _ in range(20)
            ]
            small, large = map(statistics.median, zip(*turns))
            print(f"{name:<24}{small:10.0f}{large:11.0f}{large / small:8.2f}")
        common = [
            median_micros(lambda s: s.call("kv_search", query="common"), [s] * 3) for s in servers.values()
        ]
        print(
            f"{'kv_search, in every key':<24}{common[0]:10.0f}{common[1]:11.0f}{common[1] / common[0]:8.2f}"
        )


if __name__ == "__main__":
    main()
