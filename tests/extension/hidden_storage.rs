//! Guarded SQL reaches the store only through `kv`, its history, its search and its functions.

use crate::support::host::Host;
use crate::support::{Folder, assert_has};

const STORE: &str =
    "SELECT kv_config('history_days', 1), kv_config('search', 1), kv_set('a', 'one'), kv_set('a', 'two');
                     INSERT INTO kv(key, value, expires_at) VALUES ('expired', 'secret', 1);";

const PUBLIC_READS: &str = "SELECT * FROM kv; SELECT kv_get('a'); SELECT value FROM kv_history;
                            SELECT key FROM kv_search('two secret'); PRAGMA integrity_check";

#[track_caller]
fn assert_refused(host: &Host, sql: &str) {
    let error = host.message(sql);
    let reasons = ["is prohibited", "not authorized", "authorization denied", "interrupted"];
    assert!(reasons.iter().any(|reason| error.contains(reason)), "{sql}: {error}");
}

#[test]
fn no_table_of_the_store_can_be_read() {
    let host = Host::memory();
    host.run(&format!("{STORE} ANALYZE; SELECT kv_readonly()"));
    let tables = host.run(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('kv_meta', 'sqlite_stat1')",
    );
    assert_has(&tables, "sqlite_stat4");
    for table in tables.split("; ") {
        assert_eq!(host.run(PUBLIC_READS), "a|two; two; one; a; ok");
        let column =
            host.run(&format!("SELECT name FROM pragma_table_info('{table}') ORDER BY cid DESC LIMIT 1"));
        for sql in [
            format!("SELECT * FROM {table}"),
            format!("SELECT count(*) FROM \"MAIN\".'{}'", table.to_uppercase()),
            format!("SELECT * FROM kv WHERE EXISTS (SELECT 1 FROM {table})"),
            format!("SELECT 1 FROM (SELECT 'secret' AS {column}) NATURAL JOIN {table}"),
            format!("SELECT {column} FROM (SELECT NULL AS {column}) FULL JOIN main.{table} USING ({column})"),
        ] {
            assert_refused(&host, &sql);
        }
    }
    assert_refused(&host, "SELECT count(*) FROM kv_words('secret')");
    host.close();
}

#[test]
fn nor_can_they_through_views_and_virtual_tables() {
    let host = Host::memory();
    host.run(&format!(
        "{STORE}
         CREATE VIEW plain AS SELECT value FROM kv_data;
         CREATE VIEW joined AS SELECT value FROM (SELECT NULL AS value) FULL JOIN kv_data USING (value);
         CREATE TEMP VIEW nested AS SELECT * FROM joined;
         CREATE VIRTUAL TABLE terms USING fts5vocab(kv_words, row);
         CREATE VIRTUAL TABLE mirror USING fts5(value, content = kv_data);
         CREATE VIEW live AS SELECT *, kv_get(key) FROM kv;
         CREATE VIEW lookalike AS WITH kv_data AS (SELECT 'mine' AS a) SELECT a FROM kv_data;
         SELECT kv_readonly()"
    ));
    for table in ["plain", "joined", "nested", "terms", "mirror"] {
        assert_refused(&host, &format!("SELECT * FROM {table}"));
        assert_refused(&host, &format!("SELECT count(*) FROM {table}"));
    }
    assert_eq!(host.run("SELECT * FROM live NATURAL JOIN lookalike"), "a|two|two|mine");
}

#[test]
fn a_paused_statement_opens_no_door() {
    let host = Host::memory();
    host.run(&format!("{STORE} SELECT kv_readonly()"));
    for sql in ["PRAGMA integrity_check", "SELECT * FROM kv", "SELECT * FROM kv_search('two')"] {
        let mut paused = host.prepare(sql).unwrap();
        let mut rows = paused.query([]).unwrap();
        rows.next().unwrap().unwrap();
        assert_refused(&host, "SELECT * FROM kv_words_content");
    }
}

#[test]
fn a_store_that_is_attached_or_comes_later_is_hidden_too() {
    let folder = Folder::new();
    Host::open(folder.join("old.db")).run(STORE);
    let (host, owner) = (Host::open(folder.join("a.db")), Host::open(folder.join("a.db")));
    host.run(&format!("ATTACH '{}' AS old; SELECT kv_readonly()", folder.join("old.db").display()));
    assert_refused(&host, "SELECT * FROM old.kv_data");
    owner.run(STORE);
    assert_refused(&host, "SELECT * FROM main.kv_data");
    assert_eq!(host.run(PUBLIC_READS), "a|two; two; one; a; ok");

    // A change of schema makes SQLite start a statement twice, and connect the search index again.
    owner.run("CREATE TABLE first(a)");
    assert_refused(&host, "SELECT value FROM (SELECT NULL AS value) FULL JOIN kv_data USING (value)");
    owner.run("CREATE TABLE second(a)");
    assert_eq!(host.run("SELECT count(*) FROM first; PRAGMA integrity_check"), "0; ok");
}

#[test]
fn an_applications_own_tables_of_those_names_stay_readable() {
    let folder = Folder::new();
    Host::open(folder.join("old.db")).run(STORE);
    let host = Host::memory();
    host.run(&format!(
        "CREATE TABLE kv_meta(a); CREATE TABLE KV_DATA(a PRIMARY KEY); INSERT INTO kv_data VALUES ('mine');
         CREATE VIRTUAL TABLE kv_words USING fts5(a); INSERT INTO kv_words VALUES ('mine');
         CREATE VIEW kv_versions AS SELECT * FROM kv_data; ANALYZE;
         ATTACH '{}' AS old; SELECT kv_readonly()",
        folder.join("old.db").display()
    ));
    assert_eq!(host.run("SELECT * FROM kv_data NATURAL JOIN kv_versions, kv_words('mine')"), "mine|mine");
    assert_eq!(host.run("SELECT count(*) FROM kv_data; SELECT count(*) > 0 FROM sqlite_stat4"), "1; 1");
    assert_refused(&host, "SELECT count(*) FROM old.kv_data");
}
