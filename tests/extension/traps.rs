//! Ways in which a store on SQLite can lose or corrupt data, each of which a simpler design falls into.

use rusqlite::ErrorCode;

use crate::support::host::Host;
use crate::support::{Folder, assert_has};

#[test]
fn an_undone_creation_never_sends_writes_into_another_table() {
    let failing_first_writes = [
        "INSERT INTO kv VALUES ('a', 1), ('a', 2)",
        "INSERT INTO strict SELECT kv_set('a', 1) UNION ALL SELECT NULL",
        "SELECT kv_restore('a')",
    ];
    for first_write in failing_first_writes {
        // The trap springs when the rival makes exactly as many schema changes as were undone.
        for tables in 1..=6 {
            let folder = Folder::new();
            let path = folder.database("a.db", "CREATE TABLE strict(a NOT NULL)");
            let (host, rival) = (Host::open(&path), Host::plain(&path));
            host.run("BEGIN");
            host.error(first_write);
            host.run("COMMIT");
            for table in 0..tables {
                rival.run(&format!(
                    "CREATE TABLE t{table}(a, b, c, d); INSERT INTO t{table} VALUES (1, 0, 0, 0)"
                ));
            }
            host.run("SELECT kv_set('b', 2)");
            for table in 0..tables {
                assert_eq!(rival.run(&format!("SELECT * FROM t{table}")), "1|0|0|0");
            }
            assert_eq!(Host::open(&path).run("PRAGMA integrity_check; SELECT * FROM kv"), "ok; b|2");
        }
    }
}

#[test]
fn the_first_write_and_search_settings_work_under_a_running_statement() {
    let host = Host::memory();
    host.run("CREATE TABLE t(a); INSERT INTO t VALUES ('x'), ('y')");
    assert_eq!(host.run("SELECT kv_set(a, a) FROM t"), "1; 2");
    assert_eq!(host.run("SELECT kv_config('search', 1); SELECT kv_config('search', 0) FROM t"), "1; 0; 0");
}

#[test]
fn a_scan_that_writes_sees_each_key_once() {
    scan_and_write(&Host::memory());
    scan_and_write(&Host::remembering());
}

fn scan_and_write(host: &Host) {
    host.run("INSERT INTO kv VALUES ('a', 1), ('b', 1), ('c', 1)");
    for order in ["", "ORDER BY key DESC", "ORDER BY revision", "WHERE key > '' ORDER BY revision"] {
        assert_eq!(
            host.run(&format!("SELECT kv_set(key, value + 1) > 0 FROM kv {order} LIMIT 9")),
            "1; 1; 1"
        );
    }
    assert_eq!(host.run("SELECT * FROM kv"), "a|5; b|5; c|5");
    assert_eq!(
        host.run("SELECT key FROM kv WHERE kv_set(key || '+', 0) AND kv_set('c', 0) LIMIT 9"),
        "a; b; c"
    );
}

#[test]
fn a_scan_by_revision_misses_no_key_that_is_written_ahead_of_it() {
    for range in ["", "key > '' AND"] {
        for host in [Host::memory(), Host::remembering()] {
            host.run("INSERT INTO kv VALUES ('a', 1), ('b', 1), ('c', 1)");
            let sql = format!("SELECT key FROM kv WHERE {range} kv_set('b', key) ORDER BY revision");
            let mut keys: Vec<String> = host.run(&sql).split("; ").map(String::from).collect();
            keys.sort();
            assert_eq!(keys, ["a", "b", "c"], "{sql}");
        }
    }
}

#[test]
fn a_rename_onto_a_key_retires_the_displaced_row_everywhere() {
    let host = Host::remembering();
    host.run("INSERT INTO kv VALUES ('a', 'moved'), ('b', 'displaced'); UPDATE OR REPLACE kv SET key = 'b' WHERE key = 'a'");
    assert_eq!(host.run("SELECT * FROM kv; SELECT count(*) FROM kv_words"), "b|moved; 1");
    assert_eq!(
        host.run("SELECT key, value, ended_by FROM kv_history ORDER BY key"),
        "a|moved|rename; b|displaced|set"
    );
}

#[test]
fn a_write_of_several_steps_never_half_applies() {
    let host = Host::remembering();
    host.run(
        "SELECT kv_set('a', 'kept');
         CREATE TRIGGER sabotage BEFORE UPDATE ON kv_data BEGIN SELECT raise(ABORT, 'last step fails'); END;
         BEGIN",
    );
    for sql in [
        "REPLACE INTO kv VALUES ('a', 'lost')",
        "SELECT kv_set('a', 'lost')",
        "UPDATE OR IGNORE kv SET value = 'lost'",
    ] {
        assert_has(&host.error(sql), "last step fails");
        // As a constraint error, OR IGNORE would have swallowed it.
        assert_eq!(host.code(sql), ErrorCode::Unknown);
    }
    assert_eq!(
        host.run("COMMIT; SELECT value FROM kv_search('kept'); SELECT count(*) FROM kv_history"),
        "kept; 0"
    );
}

#[test]
fn other_collations_and_affinities_miss_no_row() {
    let host = Host::memory();
    host.run(
        "INSERT INTO kv VALUES ('A', 1), ('01', 2); CREATE TABLE t(n INTEGER); INSERT INTO t VALUES (1)",
    );
    assert_eq!(host.run("SELECT key FROM kv WHERE key = 'a' COLLATE NOCASE"), "A");
    assert_eq!(host.run("SELECT key FROM t CROSS JOIN kv ON key = n"), "01");
}

#[test]
fn update_or_replace_of_keys_loses_no_row() {
    let host = Host::memory();
    host.run("INSERT INTO kv VALUES ('a', 1), ('aa', 2); UPDATE OR REPLACE kv SET key = key || 'a'");
    assert_eq!(host.run("SELECT * FROM kv"), "aa|1");
}

#[test]
fn search_follows_writes_in_a_distrustful_host() {
    let host = Host::memory();
    host.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true).unwrap();
    host.run(
        "PRAGMA trusted_schema = OFF; SELECT kv_config('search', 1), kv_set('a', 'word'), kv_purge('b')",
    );
    assert_eq!(host.run("SELECT key FROM kv_search('word')"), "a");
}

#[test]
fn a_row_keeps_its_identity_when_it_is_written() {
    let host = Host::memory();
    host.run("INSERT INTO kv VALUES ('a/1', 0); CREATE TABLE t(n); INSERT INTO t VALUES (10), (30)");
    assert_eq!(host.run("SELECT kv_incr(key) FROM kv WHERE key GLOB 'a/*' OR key = 'a/1'"), "1");
    assert_eq!(host.run("UPDATE kv SET value = kv_incr(key) * 100; SELECT value FROM kv"), "200");
    assert_eq!(host.run("UPDATE kv SET value = n FROM t; SELECT value FROM kv"), "30");
    assert_eq!(host.run("DELETE FROM kv WHERE kv_append(key, 'x'); SELECT count(*) FROM kv"), "0");
}

#[test]
fn a_write_is_stepped_to_its_end_even_when_it_returns_a_row() {
    let host = Host::memory();
    assert_eq!(
        host.run("PRAGMA count_changes = 1; SELECT kv_set('a', 1), kv_cas('a', 0, 2), kv_get('a')"),
        "1|NULL|1"
    );
}
