"""Appends, folders and waiting, over MCP with history and search on."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from client import Server, connect, median_micros, numbers

STORES = (100_000, 1_000_000)
FOLDERS = (1_000, 10_000, 100_000)


def appends(scratch: Path) -> None:
    path = scratch / "appends.db"
    note = "".join(f"Line {number} of a long note, with word{number % 977}.\n" for number in range(30_000))
    with Server("--db", path) as server:
        server.call("kv_set", key="log", value=note[:1_000_000])
        micros = median_micros(
            lambda number: server.call("kv_set", key="log", value=f"\nEntry {number}.", append=True),
            range(1000),
        )
    print(
        f"1,000 appends to a 1 MB note: {micros / 1000:.1f} ms each, file {path.stat().st_size / 1e6:.1f} MB"
    )


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def folder_jobs(server: Server, folder: str) -> list[float]:
    """It leaves the folder as it was."""
    start = server.call("kv_set", key="mark", value=folder)["revision"]
    times = [
        milliseconds(lambda: server.call("kv_list", prefix=folder, limit=100)),
        milliseconds(lambda: server.call("kv_move", **{"from": folder, "to": f"moved/{folder}"})),
        milliseconds(lambda: server.call("kv_delete", prefix=f"moved/{folder}")),
    ]
    return [*times, milliseconds(lambda: server.call("kv_restore", prefix=folder, as_of=start))]


def folders(scratch: Path, size: int) -> None:
    path = scratch / f"{size}.db"
    sizes = [keys for keys in FOLDERS if keys * 10 <= size]
    with closing(connect(path)) as store:
        for name, count in [*((f"of{keys}", keys) for keys in sizes), ("rest", size - sum(sizes))]:
            entries = f"SELECT '{name}/' || (i % 20) || '/' || i, 'a common note about rare' || i FROM n"
            store.execute(f"{numbers(count)} INSERT INTO kv {entries}")
        store.execute("SELECT kv_config('history_days', 30), kv_config('search', 1)")
    with Server("--db", path) as server:
        for keys in sizes:
            print(
                f"{size:>10,}{keys:>10,}" + "".join(f"{ms:10.1f}" for ms in folder_jobs(server, f"of{keys}/"))
            )
        print(f"{size:>10,}{size:>10,}{milliseconds(lambda: server.call('kv_list')):10.1f}")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def waiting(scratch: Path) -> None:
    path = scratch / "waiting.db"
    with Server("--db", path) as server, closing(connect(path)) as other:
        before = cpu_seconds(server.process.pid)
        server.call("kv_changes", wait_seconds=20)
        print(f"A wait of 20 s: {(cpu_seconds(server.process.pid) - before) / 20:.2%} of a core")
        delays = []
        for number in range(50):
            server.send("tools/call", {"name": "kv_changes", "arguments": {"wait_seconds": 20}})
            time.sleep(0.05 + number / 1000)
            other.execute("SELECT kv_set('signal', ?)", [number]).fetchall()
            delays.append(milliseconds(server.receive))
        print(
            f"From another process's write: median {statistics.median(delays):.0f} ms, most {max(delays):.0f}"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        appends(Path(scratch))
        waiting(Path(scratch))
        print("".join(f"{title:>10}" for title in ("store", "folder", "list ms", "move", "delete", "rewind")))
        for size in STORES:
            folders(Path(scratch), size)


if __name__ == "__main__":
    main()
