//! What the guard must let through and refuse, on every host.

pub const FIXTURE: &str = "
    CREATE TABLE notes(id INTEGER PRIMARY KEY, created_at TEXT, \"delete\" TEXT);
    INSERT INTO notes VALUES (1, '2030-05-06', 'insert; coin');
    CREATE INDEX notes_by_time ON notes(created_at);
    CREATE VIEW all_notes AS SELECT * FROM notes;
    CREATE VIRTUAL TABLE text5 USING fts5(body);
    INSERT INTO text5 VALUES ('quiet river');
    CREATE VIRTUAL TABLE text4 USING fts4(body);
    INSERT INTO text4 VALUES ('quiet river');
    CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
    INSERT INTO boxes VALUES (1, 0, 1);
    SELECT kv_config('history_days', 1), kv_config('search', 1);
    SELECT kv_set('a', 'old'), kv_set('a', 'quiet river');";

pub const ALLOWED: &[&str] = &[
    "SELECT created_at, \"delete\" FROM notes",
    "SELECT 'drop table; update' AS inserted",
    "SELECT replace(created_at, '-', '.') FROM all_notes",
    "/* first */ WITH one AS (SELECT 1) SELECT * FROM one",
    "SELECT(2); -- last",
    "VALUES (1), (2)",
    "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 4) SELECT max(n) OVER () FROM up",
    "SELECT value FROM json_each('[1, 2]')",
    "SELECT highlight(text5, 0, '<', '>') FROM text5 WHERE text5 MATCH 'river' ORDER BY rank",
    "SELECT snippet(text4) FROM text4 WHERE text4 MATCH 'river'",
    "SELECT id FROM boxes WHERE low < 1",
    "SELECT sql FROM sqlite_master",
    "SELECT name FROM pragma_table_info('notes')",
    "PRAGMA table_xinfo(notes)",
    "PRAGMA index_list(notes)",
    "PRAGMA user_version",
    "PRAGMA journal_mode",
    "PRAGMA integrity_check",
    "EXPLAIN QUERY PLAN SELECT * FROM notes",
    "SELECT * FROM kv",
    "SELECT kv_get('a'), kv_version(), kv_config('search'), kv_readonly()",
    "SELECT * FROM kv_history('a')",
    "SELECT * FROM kv_search('river')",
];

pub const REFUSED: &[&str] = &[
    "WITH one AS (SELECT 1) DELETE FROM notes",
    "INSERT INTO notes(id) VALUES (2) RETURNING id",
    "UPDATE notes SET id = 3",
    "REPLACE INTO kv VALUES ('a', 'b')",
    "DELETE FROM kv_data",
    "INSERT INTO kv_atomic VALUES (1)",
    "SELECT kv_set('a', 'b')",
    "SELECT * FROM notes WHERE KV_DELETE('a')",
    "SELECT kv_cas('b', 0, 1)",
    "SELECT kv_incr('n')",
    "SELECT kv_append('a', 'b')",
    "SELECT kv_restore('a')",
    "SELECT kv_purge('a')",
    "SELECT kv_config('search', 0)",
    "DROP TABLE notes",
    "ALTER TABLE notes ADD COLUMN more",
    "CREATE TEMP TABLE scratch(a)",
    "CREATE TEMP VIEW scratch AS SELECT 1",
    "INSERT INTO text5(text5) VALUES ('rebuild')",
    "DELETE FROM boxes_node",
    "DELETE FROM boxes",
    "UPDATE sqlite_master SET sql = ''",
    "SELECT optimize(text4) FROM text4",
    "PRAGMA user_version(9)",
    "PRAGMA query_only = 0",
    "PRAGMA main.Query_Only = off",
    "PRAGMA writable_schema = 1",
    "PRAGMA journal_mode = WAL",
    "PRAGMA wal_checkpoint",
    "PRAGMA optimize",
    "SELECT * FROM pragma_optimize",
    "ATTACH 'other.db' AS other",
    "VACUUM INTO 'copy.db'",
    "VACUUM",
    "ANALYZE",
    "REINDEX",
    "BEGIN IMMEDIATE",
    "SAVEPOINT held",
    "SELECT load_extension('anything')",
    "SELECT writefile('written.txt', 'x')",
    "SELECT edit('x', 'true')",
];
