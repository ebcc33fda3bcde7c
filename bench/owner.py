"""Import, export, the commands and the memory page, on many notes. usage: owner.py [NOTES]"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

from client import SERVER

FOLDERS = 100

SCREENS = (
    *("", "folder=flat/", "folder=flat/&sort=newest&page=200", "folder=projects/", "folder=none/"),
    *("changes=", "changes=projects/7/", "changes=&by=nobody", "rewind=&to=1+second+ago"),
    *("key=flat/note-1", "key=flat/note-3&q=word1", "key=flat/none", "history=flat/note-1"),
    *("q=word1", "q=word1&page=10", "q=note+777", "brief=", "brief=flat/"),
)


def write_notes(root: Path, count: int) -> None:
    """Half are in one flat folder, and the rest are spread over many. Each has about 300 bytes."""
    chance = random.Random(1)
    for number in range(count):
        folder = root / ("flat" if number % 2 else f"projects/{number // 2 % FOLDERS}")
        folder.mkdir(parents=True, exist_ok=True)
        words = " ".join(f"word{int(chance.paretovariate(0.5)) % 50_000}" for _ in range(45))
        (folder / f"note-{number}.md").write_text(f"# Note {number}\n\n{words}\n")


def measure(title: str, *arguments: str | Path) -> None:
    began = time.perf_counter()
    process = subprocess.Popen([SERVER, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak_kb = 0
    # A child's rusage would count this script's own memory, from before the exec.
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peak_kb = int(line.split()[1])
        time.sleep(0.002)
    assert process.returncode == 0, title
    print(f"{title:<34}{time.perf_counter() - began:8.2f} s{peak_kb / 1000:6.0f} MB", flush=True)


def page_milliseconds(url: str) -> float:
    began = time.perf_counter()
    try:
        with urllib.request.urlopen(url) as response:
            response.read()
    except urllib.error.HTTPError as error:
        assert error.code == 404, url
    return (time.perf_counter() - began) * 1000


def pages(store: Path) -> None:
    server = subprocess.Popen(
        [SERVER, "open", "--no-browser", "--db", store], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    try:
        assert server.stdout
        url = server.stdout.readline().decode().strip()
        for query in SCREENS:
            median = statistics.median(page_milliseconds(f"{url}?{query}") for _ in range(9))
            print(f"{'memory?' + query:<44}{median:8.1f} ms")
        print(f"{'memory?review=projects/7/':<44}{page_milliseconds(f'{url}?review=projects/7/'):8.1f} ms")
    finally:
        server.terminate()
        server.wait()


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        store = scratch / "store.db"
        write_notes(scratch / "notes", count)
        measure("import a folder", "import", scratch / "notes", "--db", store)
        measure("export to a folder", "export", scratch / "out", "--db", store)
        measure("set", "set", "flat/note-1", "changed", "--db", store)
        measure("export again, after one change", "export", scratch / "out", "--db", store)
        measure("export to JSON Lines", "export", scratch / "all.jsonl", "--db", store)
        measure("import JSON Lines", "import", scratch / "all.jsonl", "--db", scratch / "copy.db")
        measure("ls", "ls", "--db", store)
        pages(store)


if __name__ == "__main__":
    main()
