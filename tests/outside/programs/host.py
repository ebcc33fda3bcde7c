import sqlite3
import sys

store, library = sys.argv[1:]
connection = sqlite3.connect(store)
connection.enable_load_extension(True)
connection.load_extension(library)
print(connection.execute("SELECT kv_get(?)", ["question"]).fetchone()[0])

with connection:
    connection.executemany("INSERT INTO kv VALUES (?, ?)", [("answer", "Python"), ("bytes", b"\0\xff")])
assert connection.execute("SELECT kv_get('bytes')").fetchone() == (b"\0\xff",)

try:
    with connection:
        connection.execute("INSERT INTO kv VALUES ('answer', 'again')")
    sys.exit("a duplicate key was stored")
except sqlite3.IntegrityError:
    pass

connection.execute("SELECT kv_readonly()")
try:
    connection.execute("SELECT kv_delete('answer')")
    sys.exit("the guard let a write through")
except sqlite3.DatabaseError:
    connection.close()
