"""Checks `Store`, in a folder where the package is installed."""

import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from sqlite_kv import Store


def raises(kind, work):
    try:
        work()
    except kind:
        return True
    return False


def behaves_as_a_dict():
    with Store(Path("mapping.db"), author="script") as store:
        expected = {"a": 1, "b": b"\0\xff", "c": "é\0", "d": 1.5, "e": "", "f": 0}
        store.update(expected)
        assert store == expected and list(store) == sorted(expected) and len(store) == 6
        assert "e" in store and "" not in store and store.get("none", 7) == 7
        assert (store.pop("f"), store.pop("f", None), store.setdefault("a", 2)) == (0, None, 1)
        assert store.popitem() == ("a", 1)
        for missing in (lambda: store["none"], lambda: store.pop("none"), lambda: store.__delitem__("none")):
            assert raises(KeyError, missing)
        assert raises(sqlite3.IntegrityError, lambda: store.set("none", None))
        assert store.connection.execute("SELECT DISTINCT updated_by FROM kv").fetchall() == [("script",)]

        assert (store.incr("n", ttl=60), store.incr("n", 4)) == (1, 5)
        store.set("brief", "x", ttl=0.001)
        time.sleep(0.01)
        assert "brief" not in store
        store.clear()
    assert len(Store("mapping.db")) == 0


def rolls_back(store, other):
    def fail(key):
        with store.transaction():
            store[key] = "undone"
            store.incr("count")
            raise KeyboardInterrupt

    assert raises(KeyboardInterrupt, lambda: fail("outer"))
    with store.transaction():
        store["kept"] = 1
        assert raises(KeyboardInterrupt, lambda: fail("inner"))
        assert "kept" not in other
    assert other == {"kept": 1}
    store.clear()
    assert other == {} and not store.connection.in_transaction


def drain(path):
    with Store(path) as store:
        return list(iter(lambda: store.pop("queue/", None), None))


def four_processes_pop_each_item_once(journal_mode):
    path = f"{journal_mode}.db"
    with Store(path) as store:
        store.connection.execute(f"PRAGMA journal_mode = {journal_mode}")
        store.connection.execute("SELECT kv_config('history_days', 1), kv_config('search', 1)").fetchall()
        with store.transaction():
            store.update({f"queue/{number:04}": number for number in range(600)})
    with ProcessPoolExecutor(4) as pool:
        shares = list(pool.map(drain, [path] * 4))
    assert sorted(sum(shares, [])) == list(range(600)) and all(share == sorted(share) for share in shares)


if __name__ == "__main__":
    behaves_as_a_dict()
    rolls_back(Store("own.db"), Store("own.db"))
    lent = sqlite3.connect("lent.db")
    lent.row_factory = lambda _, row: {"row": row}
    with Store(lent) as borrower:
        rolls_back(borrower, Store("lent.db"))
    lent.execute("SELECT 'still open'")
    for mode in ("delete", "wal"):
        four_processes_pop_each_item_once(mode)
