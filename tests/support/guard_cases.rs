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
    CREATE VIEW past AS SELECT value FROM kv_timeline;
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
    "SELECT key FROM kv_search('river') JOIN kv USING (key) WHERE key GLOB 'a*'",
    "SELECT key, change, moved_to, kv_revision(), kv_revision(at) FROM kv_changes",
    "SELECT kv_configured('search'), kv_config('tidy_due'), format FROM kv_meta",
    "PRAGMA table_list",
    "SELECT * FROM pragma_quick_check",
];

/// Each ends in a comment that gives its error.
pub const REFUSED: &[&str] = &[
    "WITH one AS (SELECT 1) DELETE FROM notes --> not authorized",
    "INSERT INTO notes(id) VALUES (2) RETURNING id --> not authorized",
    "UPDATE notes SET id = 3 --> not authorized",
    "REPLACE INTO kv VALUES ('a', 'b') --> not authorized",
    "DELETE FROM kv_data --> not authorized",
    "INSERT INTO kv_atomic VALUES (1) --> not authorized",
    "SELECT kv_set('a', 'b') --> not authorized to use function: kv_set",
    "SELECT * FROM notes WHERE KV_DELETE('a') --> not authorized to use function: KV_DELETE",
    "SELECT kv_cas('b', 0, 1) --> not authorized to use function: kv_cas",
    "SELECT kv_incr('n') --> not authorized to use function: kv_incr",
    "SELECT kv_append('a', 'b') --> not authorized to use function: kv_append",
    "SELECT kv_restore('a') --> not authorized to use function: kv_restore",
    "SELECT kv_author('me') --> not authorized to use function: kv_author",
    "SELECT kv_pop('') --> not authorized to use function: kv_pop",
    "SELECT kv_rewind('', 0) --> not authorized to use function: kv_rewind",
    "SELECT kv_purge('a') --> not authorized to use function: kv_purge",
    "SELECT kv_tidy() --> not authorized to use function: kv_tidy",
    "SELECT kv_config('search', 0) --> kv_config: not authorized",
    "DROP TABLE notes --> not authorized",
    "ALTER TABLE notes ADD COLUMN more --> not authorized",
    "CREATE TEMP TABLE scratch(a) --> not authorized",
    "CREATE TEMP VIEW scratch AS SELECT 1 --> not authorized",
    "INSERT INTO text5(text5) VALUES ('rebuild') --> not authorized",
    "DELETE FROM boxes_node --> attempt to write a readonly database",
    "DELETE FROM boxes --> not authorized",
    "UPDATE sqlite_master SET sql = '' --> table sqlite_master may not be modified",
    "SELECT optimize(text4) FROM text4 --> not authorized to use function: optimize",
    "PRAGMA user_version(9) --> not authorized",
    "PRAGMA query_only = 0 --> not authorized",
    "PRAGMA main.Query_Only = off --> not authorized",
    "PRAGMA writable_schema = 1 --> not authorized",
    "PRAGMA journal_mode = WAL --> not authorized",
    "PRAGMA wal_checkpoint --> not authorized",
    "PRAGMA optimize --> not authorized",
    "SELECT * FROM pragma_optimize --> not authorized",
    "ATTACH 'other.db' AS other --> not authorized",
    "VACUUM INTO 'other.db' --> authorization denied",
    "VACUUM --> authorization denied",
    "ANALYZE --> not authorized",
    "REINDEX --> not authorized",
    "BEGIN IMMEDIATE --> not authorized",
    "SAVEPOINT held --> not authorized",
    "SELECT load_extension('anything') --> not authorized to use function: load_extension",
    "SELECT writefile('written.txt', 'x') --> not authorized to use function: writefile",
    "SELECT readfile('a.db') --> not authorized to use function: readfile",
    "SELECT edit('x', 'true') --> not authorized to use function: edit",
    "SELECT value FROM kv_data --> access to kv_data.value is prohibited",
    "SELECT count(*) FROM Main.KV_TIMELINE --> not authorized",
    "SELECT c1 FROM kv_words_content --> access to kv_words_content.c1 is prohibited",
    "SELECT value FROM past --> access to kv_timeline.value is prohibited",
    "SELECT 1 FROM (SELECT 'old' AS value) NATURAL JOIN kv_timeline --> interrupted",
];

/// Each refused statement, and its error.
pub fn refusals() -> impl Iterator<Item = (&'static str, &'static str)> {
    REFUSED.iter().map(|case| case.split_once(" --> ").unwrap())
}
