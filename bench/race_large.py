"""Analytic queries on a large table beside DBHub, and then the same table saved and read as data files."""

import argparse
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from client import SERVER, Client, numbers

ROWS, BIKES, SAVED_ROWS = 3_000_000, 200_000, 1_000_000
DATA = f"""
    CREATE TABLE bikes(id INTEGER PRIMARY KEY, depot TEXT, frame TEXT);
    {numbers(BIKES)} INSERT INTO bikes SELECT i, 'Depot ' || (i * 31 % 47), hex(randomblob(12)) FROM n;
    CREATE TABLE rides(began TEXT, bike INTEGER REFERENCES bikes, rider INTEGER, km REAL);
    {numbers(ROWS)} INSERT INTO rides
    SELECT datetime(1700000000 + i * 20, 'unixepoch'), i * 7919 % {BIKES} + 1,
      i * i % 30011, i * 37 % 1999 / 100.0 FROM n;
"""
MONTHS = "SELECT substr(began, 1, 7) AS month, round(sum(km)) AS km FROM rides GROUP BY 1"
QUERIES = {
    "by month": MONTHS,
    "top ten": "SELECT rider, sum(km) FROM rides GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    "distinct": "SELECT substr(began, 1, 7), count(DISTINCT rider) FROM rides GROUP BY 1",
    "join": "SELECT depot, round(avg(km), 2) FROM rides JOIN bikes ON id = bike GROUP BY 1 ORDER BY 2",
    "lag": f"SELECT month, km - lag(km) OVER (ORDER BY month) FROM ({MONTHS})",
}


def seconds(client: Client, tool: str, **arguments: object) -> float:
    began = time.perf_counter()
    client.request("tools/call", {"name": tool, "arguments": arguments})
    return time.perf_counter() - began


def race(peers: Path, database: Path) -> None:
    dbhub = [peers / "node/bin/node", peers / "node_modules/.bin/dbhub"]
    peer = Client([*dbhub, "--transport=stdio", f"--dsn=sqlite://{database}"])
    ours = Client([SERVER, database, "--db", ":memory:"])
    for name, sql in QUERIES.items():
        pairs = [
            (seconds(peer, "execute_sql", sql=sql), seconds(ours, "query_database", sql=sql))
            for _ in range(3)
        ]
        theirs, mine = map(statistics.median, zip(*pairs))
        print(
            f"{name:<9} DBHub {theirs:.2f} s, ours {mine:.2f} (first {pairs[0][1]:.2f}): {theirs / mine:.2f}x"
        )
    print(f"our peak memory: {ours.peak_megabytes():.0f} MB")
    for client in (peer, ours):
        client.process.terminate()


def data_files(database: Path) -> None:
    folder = database.parent / "saved"
    folder.mkdir()
    variables = {"XDG_CACHE_HOME": str(database.parent / "cache")}
    for name, table in {"rides.csv": "rides", "rides.jsonl": "rides", "rides.xlsx": "Sheet1"}.items():
        sql = MONTHS.replace("rides", table)
        saver = Client([SERVER, database, "--db", ":memory:", "--save-to", folder])
        saving = seconds(saver, "save_result", sql=f"SELECT * FROM rides LIMIT {SAVED_ROWS}", file=name)
        figures = [f"saved in {saving:.2f} s ({saver.peak_megabytes():.0f} MB)"]
        saver.process.communicate()
        for turn in ("first answer", "a later server's"):
            reader = Client([SERVER, folder / name, "--db", ":memory:"], variables)
            figures.append(f"{turn} {seconds(reader, 'query_database', sql=sql):.2f} s")
            reader.process.communicate()
        print(f"{name:<12}" + ", ".join(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the folder that install_peers.sh filled")
    peers = parser.parse_args().peers.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch) / "rides.db"
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(f"BEGIN; {DATA} COMMIT")
        race(peers, database)
        data_files(database)


if __name__ == "__main__":
    main()
