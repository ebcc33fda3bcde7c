"""Sync on many notes, while a server is writing to the same store. usage: sync.py [NOTES]"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from client import SERVER, Server
from owner import measure, write_notes


@contextmanager
def writes_meanwhile(store: Path) -> Iterator[None]:
    """A write that fails stops the benchmark. The entries expire, so that sync does not carry them."""
    done, waits = threading.Event(), list[float]()

    def write(server: Server) -> None:
        while not done.wait(0.02):
            began = time.perf_counter()
            server.call("kv_set", key="heartbeat", value=str(len(waits)), ttl_seconds=600)
            waits.append(time.perf_counter() - began)

    with Server("--db", store) as server, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write, server)
        try:
            yield
        finally:
            done.set()
        writing.result()
    print(f"  {len(waits)} writes meanwhile, none failed, the slowest took {max(waits) * 1000:.0f} ms")


def run(*arguments: str | Path) -> None:
    subprocess.run(arguments, check=True, capture_output=True)


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["HOME"] = name
        (scratch / ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n"
        )
        write_notes(scratch / "notes", count)
        run(SERVER, "import", scratch / "notes", "--db", scratch / "a.db")
        run("git", "init", "--bare", scratch / "hub")
        for machine in "ab":
            run("git", "clone", scratch / "hub", scratch / machine)

        def sync(title: str, machine: str, *options: str) -> None:
            with writes_meanwhile(scratch / f"{machine}.db"):
                measure(title, "sync", scratch / machine, "--db", scratch / f"{machine}.db", *options)

        sync("first, to an empty folder", "a")
        run(SERVER, "set", "flat/note-1", "changed", "--db", scratch / "a.db")
        sync("one changed entry", "a")
        (scratch / "a/flat/note-3.md").write_text("edited\n")
        sync("one edited file", "a")
        sync("first commit and push", "a", "--git")
        sync("first pull, to an empty store", "b", "--git")
        run(SERVER, "set", "flat/note-5", "changed", "--db", scratch / "a.db")
        sync("one change, pushed", "a", "--git")
        sync("one change, pulled", "b", "--git")
        run(SERVER, "rm", "flat/note-7", "--purge", "--db", scratch / "a.db")
        sync("one purge, pushed", "a", "--git")
        sync("one purge, pulled", "b", "--git")


if __name__ == "__main__":
    main()
