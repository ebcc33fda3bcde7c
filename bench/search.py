"""Search in SQL at 100,000 and at 1,000,000 notes, and what keeping the index costs a write.

Times are medians. The vectors are random, with 384 numbers as all-MiniLM-L6-v2 gives, so no model is needed.
With --words it leaves vectors out.
"""

import random
import sqlite3
import struct
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from client import connect, median_micros, numbers

SIZES = (100_000, 1_000_000)
DIMENSIONS = 384
RANDOM = random.Random(0)


def random_vector() -> bytes:
    return struct.pack(f"<{DIMENSIONS}f", *(RANDOM.gauss(0, 1) for _ in range(DIMENSIONS)))


def show(name: str, figure: float, unit: str) -> None:
    print(f"  {name:<48}{figure:12,.2f} {unit}")


def time_search(store: sqlite3.Connection, name: str, call: str, *arguments: object) -> None:
    sql = f"SELECT key, snippet FROM {call} LIMIT 10"
    show(name, median_micros(lambda _: store.execute(sql, arguments).fetchall(), range(9)) / 1000, "ms")


def by_words(store: sqlite3.Connection, size: int) -> None:
    entries = "SELECT 'project' || (i % 1000) || '/' || i, 'a common note about rare' || i FROM n"
    store.execute(f"{numbers(size)} INSERT INTO kv {entries}")
    began = time.perf_counter()
    store.execute("SELECT kv_config('search', 1)")
    show("indexing", size / (time.perf_counter() - began), "notes/s")
    time_search(store, "a rare word", "kv_search('rare77777')")
    time_search(store, "a word that no note has", "kv_search('elsewhere')")
    time_search(store, "a word in every note", "kv_search('common')")
    time_search(store, "the same, in a thousandth of them", "kv_search('common') WHERE key GLOB 'project7/*'")


def with_vectors(store: sqlite3.Connection, size: int) -> None:
    vectors = [random_vector() for _ in range(1000)]
    store.execute("SELECT kv_config('vector_model', 'random')")
    began = time.perf_counter()
    while batch := store.execute("SELECT passage, text FROM kv_unembedded LIMIT 1000").fetchall():
        store.execute("BEGIN")
        for (passage, text), vector in zip(batch, vectors):
            store.execute("SELECT kv_embed(?, ?, ?)", (passage, text, vector))
        store.execute("COMMIT")
    show("storing vectors", size / (time.perf_counter() - began), "notes/s")
    vector = vectors[0]
    time_search(store, "a rare word, with a vector", "kv_search('rare77777', ?)", vector)
    time_search(store, "a word in every note, with a vector", "kv_search('common', ?)", vector)
    in_folder = "kv_search('common', ?) WHERE key GLOB 'project7/*'"
    time_search(store, "the same, in a thousandth of them", in_folder, vector)


def writes(store: sqlite3.Connection) -> None:
    def sentence() -> str:
        return " ".join(f"word{RANDOM.randrange(20_000)}" for _ in range(12)) + ". "

    store.execute("PRAGMA wal_autocheckpoint = 0")
    store.execute("SELECT kv_config('search', 1)")
    for name in ("a new short note", "a short note, overwritten"):
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        notes = [(f"notes/{number}", sentence()) for number in range(2000)]
        show(name, median_micros(lambda note: store.execute("SELECT kv_set(?, ?)", note), notes), "us")
        pages = store.execute("PRAGMA wal_checkpoint").fetchone()[1]
        show("", pages / len(notes), "pages")
    store.execute("SELECT kv_set('log', ?)", ["".join(sentence() for _ in range(10_000))[:1_000_000]])
    lines = [[sentence()] for _ in range(21)]
    append = median_micros(lambda line: store.execute("SELECT kv_append('log', ?)", line), lines)
    show("an append to a 1 MB note", append / 1000, "ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print("writes, not synced")
        with closing(connect(Path(scratch, "writes"))) as store:
            store.execute("PRAGMA synchronous = OFF")
            writes(store)
        for size in SIZES:
            print(f"{size:,} notes")
            with closing(connect(Path(scratch, str(size)))) as store:
                store.execute("PRAGMA synchronous = OFF")
                by_words(store, size)
                if "--words" not in sys.argv:
                    with_vectors(store, size)


if __name__ == "__main__":
    main()
