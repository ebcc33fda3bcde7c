//! Statements that SQLite lets a virtual table get wrong in silence.

use crate::support::host::Host;
use crate::support::{Folder, assert_has};

/// A store, with another attached as `backup`. Each has the key `a`.
fn with_backup(folder: &Folder, backup_schema: &str) -> Host {
    Host::open(folder.join("old.db")).run(&format!("SELECT kv_set('a', 'backup'); {backup_schema}"));
    let host = Host::remembering();
    host.run(&format!(
        "SELECT kv_set('a', 'older'), kv_set('a', 'main'); ATTACH '{}' AS backup;
         CREATE TABLE t(kv); INSERT INTO t VALUES ('a')",
        folder.join("old.db").display()
    ));
    host
}

#[test]
fn another_schemas_name_never_reaches_the_main_store() {
    let folder = Folder::new();
    let host = with_backup(&folder, "");
    let names = [
        "backup.kv",
        "nosuch.kv",
        "temp.kv",
        "BACKUP . KV",
        "\"backup\".[kv]",
        "`backup`.'kv'",
        "'no''such'/* . */.-- kv\n\"kv\"",
        "\u{feff}backup.\u{feff}kv",
        "ñ$1.kv",
        "\"main \".kv",
    ];
    let statements = [
        "DELETE FROM $",
        "UPDATE OR REPLACE $ SET value = 1",
        "INSERT INTO $ VALUES ('b', 1)",
        "INSERT OR IGNORE INTO $ VALUES ('a', 1)",
        "WITH x AS (SELECT 'b', 1) REPLACE INTO $ SELECT * FROM x",
        "REPLACE INTO kv SELECT * FROM $",
        "UPDATE t SET kv = value FROM $",
        "SELECT ?1FROM $",
        "SELECT :a(it's), * FROM $",
        "SELECT * FROM t window, $",
        "SELECT * FROM t JOIN t AS u ON (1) IN (1, 2), (($))",
        "SELECT * FROM (SELECT 1 WHERE 1), t LEFT JOIN $ ON 1",
        "SELECT ('a', 'main') IN $",
        "SELECT (SELECT count(*) FROM $) FROM main.kv",
    ];
    for transaction in ["", "BEGIN; INSERT INTO kv VALUES ('z', 0); DELETE FROM kv WHERE key = 'z'"] {
        host.run(transaction);
        for (name, statement) in names.iter().flat_map(|name| statements.map(|statement| (name, statement))) {
            assert_has(&host.error(&statement.replace('$', name)), "only the store of main");
        }
        for table in ["backup.kv_history", "backup.kv_history('a')", "nosuch.KV_SEARCH('main')"] {
            assert_has(&host.error(&format!("SELECT * FROM {table}")), "only the store of main");
        }
        assert_eq!(host.run("SELECT * FROM kv; SELECT value FROM backup.kv_data"), "a|main; backup");
    }
    host.close();
}

#[test]
fn what_only_looks_like_another_schema_is_served() {
    let folder = Folder::new();
    let host = with_backup(&folder, "");
    for sql in [
        "SELECT value FROM main.kv",
        "SELECT main.kv.value FROM \"MAIN\" . [kv]",
        "SELECT backup.value FROM kv AS backup",
        "SELECT value FROM kv WHERE key <> 'it''s FROM backup.kv' /* FROM backup.kv */ -- FROM backup.kv",
        "SELECT value AS \"FROM backup.kv\" FROM kv",
        "SELECT value FROM t AS backup, kv WHERE key IN ('b', backup.kv) ORDER BY 1, backup.kv",
        "SELECT value FROM t JOIN kv ON key IS NOT DISTINCT FROM t.kv GROUP BY 1, t.kv",
        "SELECT kv.value FROM t, kv_history(t.kv), kv",
        "SELECT kv.value FROM kv JOIN backup.kv_data USING (key)",
    ] {
        assert_eq!(host.run(sql), "main", "{sql}");
    }
}

#[test]
fn another_files_view_may_call_a_common_table_kv() {
    let folder = Folder::new();
    let host = with_backup(&folder, "CREATE VIEW pairs AS WITH kv(name) AS (SELECT 'a') SELECT * FROM kv");
    assert_eq!(host.run("SELECT value FROM pairs JOIN kv ON key = name"), "main");
}

#[test]
fn a_file_that_a_statement_does_not_use_is_not_locked() {
    let folder = Folder::new();
    let host = with_backup(&folder, "");
    let owner = Host::plain(folder.join("old.db"));
    owner.run("BEGIN EXCLUSIVE");
    for sql in [
        "SELECT kv.value FROM kv, json_each('[1]')",
        "WITH a AS (SELECT 1), b(n) AS NOT MATERIALIZED (SELECT 2) SELECT value FROM a, b, kv",
        "SELECT value FROM (WITH RECURSIVE a AS (SELECT 1), b AS (SELECT 2) SELECT * FROM a, b), kv",
    ] {
        assert_eq!(host.run(sql), "main", "{sql}");
    }
}

#[test]
fn a_real_table_named_kv_in_another_file_is_read_until_it_is_gone() {
    let (folder, host) = (Folder::new(), Host::memory());
    let old = folder.database("old.db", "CREATE TABLE kv(key, value); INSERT INTO kv VALUES ('a', 'old')");
    host.run(&format!("ATTACH '{}' AS old", old.display()));
    let mut copy = host.prepare("REPLACE INTO main.kv SELECT * FROM old.kv").unwrap();
    assert_eq!(copy.execute([]).unwrap(), 1);
    assert_eq!(host.run("INSERT INTO old.kv SELECT * FROM main.kv RETURNING rowid, value"), "2|old");
    host.run("DETACH old");
    assert_has(&copy.execute([]).unwrap_err().to_string(), "cannot use old.kv");
}

#[test]
fn views_and_triggers_never_take_the_main_store_for_another() {
    let folder = Folder::new();
    let host = with_backup(
        &folder,
        "CREATE VIEW entries AS SELECT * FROM kv;
         CREATE VIEW nested AS SELECT * FROM entries;
         CREATE TABLE orders(item);
         CREATE TRIGGER remember AFTER INSERT ON orders BEGIN REPLACE INTO kv VALUES ('a', new.item); END",
    );
    host.run(
        "CREATE TEMP VIEW theirs AS SELECT * FROM backup.kv;
         CREATE TEMP VIEW ours AS SELECT * FROM kv;
         CREATE TEMP TRIGGER peek AFTER DELETE ON main.t BEGIN SELECT * FROM backup.kv; END",
    );
    for sql in [
        "SELECT * FROM backup.entries",
        "SELECT * FROM nested",
        "SELECT * FROM theirs",
        "INSERT INTO orders VALUES ('tea')",
        "WITH orders AS (SELECT 'tea') INSERT INTO orders SELECT * FROM orders",
        "WITH entries AS (SELECT * FROM backup.entries) SELECT * FROM entries",
        "DELETE FROM main.t",
    ] {
        assert_has(&host.error(sql), "cannot use backup.kv");
    }
    assert_eq!(host.run("SELECT * FROM ours LEFT JOIN orders"), "a|main|NULL");
    host.run("CREATE TEMP VIEW kv AS SELECT * FROM backup.kv");
    assert_has(&host.error("SELECT * FROM kv"), "cannot use backup.kv");
}

#[test]
fn nor_does_a_trigger_that_a_foreign_key_fires() {
    let folder = Folder::new();
    let host = with_backup(
        &folder,
        "CREATE TABLE users(id INTEGER PRIMARY KEY);
         CREATE TABLE shops(id INTEGER PRIMARY KEY);
         CREATE TABLE orders(id INTEGER PRIMARY KEY, user REFERENCES Users ON DELETE CASCADE, shop REFERENCES shops);
         CREATE TABLE items(key, in_order REFERENCES orders ON DELETE SET NULL);
         CREATE TRIGGER forget AFTER UPDATE ON items BEGIN DELETE FROM kv WHERE key = old.key; END;
         INSERT INTO users VALUES (1); INSERT INTO orders VALUES (1, 1, NULL); INSERT INTO items VALUES ('a', 1)",
    );
    host.run("PRAGMA foreign_keys = ON");
    assert_has(&host.error("DELETE FROM backup.users"), "cannot use backup.kv");
    host.run("INSERT INTO backup.shops SELECT revision FROM kv");
    host.run("PRAGMA foreign_keys = OFF; DELETE FROM backup.users WHERE id < (SELECT revision FROM kv)");
    assert_eq!(host.run("SELECT * FROM kv; SELECT count(*) FROM users"), "a|main; 0");
    host.close();
}

#[test]
fn a_statement_is_not_mistaken_for_the_one_before_it() {
    let host = Host::memory();
    host.run("BEGIN");
    for earlier in ["REPLACE INTO main.kv VALUES ('a', 1)", "INSERT OR IGNORE INTO main.kv VALUES ('a', 1)"] {
        for _ in 0..3 {
            host.run(earlier);
            host.run(earlier);
            assert_has(&host.error(&earlier.replace("main", "niam")), "cannot use niam.kv");
        }
    }
}

#[test]
fn returning_never_gives_a_row_that_was_not_stored() {
    for host in [Host::memory(), Host::remembering()] {
        assert_eq!(host.run("INSERT OR IGNORE INTO kv VALUES ('lock', 'alice') RETURNING *"), "lock|alice");
        for transaction in ["", "BEGIN"] {
            host.run(transaction);
            for rows in ["('lock', 'bob')", "('new', 1), ('lock', 'bob')", "('new', NULL)", "('', 1)"] {
                let error = host.error(&format!("INSERT OR IGNORE INTO kv VALUES {rows} RETURNING *"));
                assert_has(&error, "cannot skip a row when it has RETURNING");
            }
            for column in ["revision", "1 + \"updated_at\"", "kv.rowid"] {
                let error = host.error(&format!("INSERT INTO kv VALUES ('new', 1) RETURNING {column}"));
                assert_has(&error, "RETURNING cannot give");
            }
            assert_eq!(host.run("SELECT * FROM kv"), "lock|alice");
        }
        let sql =
            "REPLACE INTO kv VALUES (7, 1) RETURNING 'revision' AS revision, (SELECT min(revision) FROM kv)";
        assert_eq!(host.run(sql), "revision|1");
    }
}

#[test]
fn another_statements_returning_does_not_stop_or_ignore() {
    let host = Host::memory();
    host.run(
        "CREATE TABLE t(a);
         CREATE TRIGGER first AFTER INSERT ON t BEGIN INSERT OR IGNORE INTO kv VALUES ('first', new.a); END",
    );
    assert_eq!(host.run("INSERT INTO t VALUES (1), (2) RETURNING rowid; SELECT * FROM kv"), "1; 2; first|1");

    let mut insert = host.prepare("INSERT INTO kv VALUES ('a', 1), ('b', 1) RETURNING key").unwrap();
    let mut rows = insert.query([]).unwrap();
    rows.next().unwrap();
    assert_eq!(host.run("INSERT OR IGNORE INTO kv VALUES ('a', 2); SELECT kv_get('a')"), "1");
}

const FAILS_AT_B: &str = "UPDATE kv SET value = new FROM changes WHERE key = name";
const CHANGES: &str = "INSERT INTO kv VALUES ('a', 1), ('b', 1), ('c', 1);
                       CREATE TABLE changes(name, new); INSERT INTO changes VALUES ('a', 2), ('b', NULL), ('c', 2)";

#[test]
fn half_of_a_failed_update_from_is_never_committed() {
    for host in [Host::memory(), Host::remembering()] {
        host.run(CHANGES);
        for afterwards in [
            "",
            "SELECT kv_set('d', 1); UPDATE kv SET value = 3",
            "SAVEPOINT later; ROLLBACK TO later",
            "RELEASE earlier; SAVEPOINT later; ROLLBACK TO later",
        ] {
            host.run("BEGIN; SAVEPOINT earlier");
            assert_has(&host.error(FAILS_AT_B), "NOT NULL");
            host.run(afterwards);
            assert_has(&host.error("COMMIT"), "an UPDATE ... FROM in it failed");
            assert!(host.is_autocommit());
            assert_eq!(host.run("SELECT * FROM kv"), "a|1; b|1; c|1", "{afterwards}");
        }
    }
}

#[test]
fn a_transaction_commits_after_a_failure_that_left_nothing_half_done() {
    let or_fail = FAILS_AT_B.replace("UPDATE", "UPDATE OR FAIL");
    for (before, failing, afterwards, value_of_a) in [
        ("BEGIN; SAVEPOINT s", FAILS_AT_B, "ROLLBACK TO s; COMMIT", "1"),
        ("SAVEPOINT s", FAILS_AT_B, "ROLLBACK TO s; RELEASE s", "1"),
        ("", FAILS_AT_B, "SELECT kv_set('d', 1)", "1"),
        ("BEGIN", &or_fail, "COMMIT", "2"),
        ("BEGIN", "UPDATE kv SET value = iif(key = 'b', NULL, 2)", "COMMIT", "1"),
        ("BEGIN; UPDATE kv SET value = 5; UPDATE changes SET new = NULL", FAILS_AT_B, "COMMIT", "5"),
    ] {
        let host = Host::memory();
        host.run(&format!("{CHANGES}; {before}"));
        assert_has(&host.error(failing), "NOT NULL");
        host.run(afterwards);
        assert_eq!(host.run("SELECT kv_get('a')"), value_of_a, "{before}; {failing}");
    }
}
