"""What a scope costs: the same folders in stores of two sizes, and the same calls with no scope.

Times are medians, through the server on stdio. SERVER and LIBRARY name another build.
"""

import random
import tempfile
from contextlib import closing
from pathlib import Path

from client import Server, connect, median_micros

SIZES = (100_000, 1_000_000)
FOLDERS = {"small/": 100, "medium/": 1_000, "large/": 10_000}
RANDOM = random.Random(0)


def note() -> str:
    return "a common note " + " ".join(f"word{RANDOM.randrange(20_000)}" for _ in range(12))


def fill(path: Path, size: int) -> None:
    """Each folder's notes lie scattered among the others."""
    folders = [folder for folder, count in FOLDERS.items() for _ in range(count)]
    folders += ["rest/"] * (size - len(folders))
    RANDOM.shuffle(folders)
    with closing(connect(path)) as store:
        store.execute("BEGIN")
        store.executemany(
            "INSERT INTO kv VALUES (?, ?)", ((f"{f}{n}", note()) for n, f in enumerate(folders))
        )
        store.execute("COMMIT")
        store.execute("SELECT kv_config('search', 1), kv_config('history_days', 30)")


def measure(path: Path, folder: str | None) -> list[float]:
    key = f"{folder or 'rest/'}new"
    with Server("--db", path, *(["--prefix", folder] if folder else [])) as server:

        def millis(tool: str, times: int, **arguments: object) -> float:
            return median_micros(lambda _: server.call(tool, **arguments), range(times)) / 1000

        return [
            millis("kv_search", 9, query="word777"),
            millis("kv_search", 9, query="common"),
            millis("kv_search", 9, query="commmon"),
            millis("kv_list", 9, recent=True, limit=20),
            millis("kv_set", 99, key=key, value="x"),
            millis("kv_get", 999, key=key),
        ]


def main() -> None:
    columns = ("rare word", "common word", "typo", "newest 20", "set", "get")
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            path = Path(scratch, str(size))
            fill(path, size)
            print(f"{f'{size:,} notes, ms':<24}" + "".join(f"{column:>13}" for column in columns))
            for folder in [None, *FOLDERS]:
                name = f"a scope of {FOLDERS[folder]:,}" if folder else "no scope"
                print(f"  {name:<22}" + "".join(f"{time:13.2f}" for time in measure(path, folder)))


if __name__ == "__main__":
    main()
