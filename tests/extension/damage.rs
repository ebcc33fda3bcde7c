//! A damaged page of the search index stops no store for good.

use rusqlite::config::DbConfig;
use rusqlite::ffi::SQLITE_CORRUPT_VTAB;

use crate::support::Folder;
use crate::support::host::{AS_RELEASED, Host, SEARCH_TABLES, damage_page, with_notes};

const USES: [&str; 7] = [
    "SELECT kv_set('note/1', 'new words')",
    "INSERT INTO kv VALUES ('new', 'words')",
    "UPDATE kv SET value = 'changed' WHERE key = 'note/2'",
    "SELECT count(*) FROM kv_search('note')",
    "SELECT kv_purge('note/3')",
    "SELECT kv_tidy()",
    "BEGIN; DELETE FROM kv WHERE key = 'note/4'; COMMIT",
];

#[test]
fn the_error_names_a_cure_that_works() {
    for (table, page) in SEARCH_TABLES.iter().flat_map(|table| ["min", "max"].map(|page| (table, page))) {
        let folder = Folder::new();
        let path = folder.join("a.db");
        Host::open(&path).run(&format!(
            "{} SELECT kv_config('vector_model', 'test'); SELECT kv_set('expired', 1, 1e-6)",
            with_notes(300)
        ));
        damage_page(&path, table, page);
        let (host, other) = (Host::open(&path), Host::open(&path));
        host.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true).unwrap();

        let mut cure = None;
        for sql in USES.iter().chain(&["INSERT INTO kv SELECT 'copy/' || key, value FROM kv"]) {
            if let Err(error) = host.attempt(sql) {
                assert_eq!(
                    error.sqlite_error().unwrap().extended_code.get(),
                    SQLITE_CORRUPT_VTAB,
                    "{table}: {sql}: {error}"
                );
                cure = Some(error.to_string().split_once("transaction: ").expect(sql).1.to_owned());
            }
            if !host.is_autocommit() {
                host.run("ROLLBACK");
            }
        }
        let entries = other.run("SELECT * FROM kv");
        host.run(&cure.unwrap_or_else(|| panic!("nothing met the damage to {table}")));
        assert_eq!(other.run("SELECT * FROM kv"), entries);
        assert_eq!(other.run("PRAGMA integrity_check; SELECT max(key) FROM kv_search('99')"), "ok; note/99");
        assert!(host.db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE).unwrap());
        assert_eq!(host.run("PRAGMA writable_schema; SELECT kv_set('a', 'b') > 0, kv_purge('a')"), "0; 1|1");
    }
}

#[test]
fn an_index_whose_rows_are_wrong_has_the_same_cure() {
    for harm in [
        "UPDATE kv_words_data SET block = x'ffffffffffffffff' WHERE id = 10",
        "DELETE FROM kv_words_docsize",
        "DELETE FROM kv_words_config",
        "DROP TABLE kv_words_content",
        "DROP TABLE kv_words",
    ] {
        let folder = Folder::new();
        Host::open(folder.join("a.db")).run(&format!("{} {harm}", with_notes(3)));
        let host = Host::open(folder.join("a.db"));
        let error = host.error("SELECT * FROM kv_search('note'); SELECT kv_set('note/1', 'note')");
        host.run(error.split_once("transaction: ").expect(&error).1);
        assert_eq!(
            host.run("SELECT count(*) FROM kv_search('note'); PRAGMA integrity_check"),
            "3; ok",
            "{harm}"
        );
    }
}

#[test]
fn so_has_an_index_that_was_damaged_while_search_was_off() {
    let folder = Folder::new();
    Host::open(folder.join("a.db")).run(&format!("{} SELECT kv_config('search', 0)", with_notes(3)));
    damage_page(&folder.join("a.db"), "kv_words_content", "min");
    let host = Host::open(folder.join("a.db"));
    let error = host.error("SELECT kv_config('search', 1)");
    host.run(error.split_once("transaction: ").expect(&error).1);
    assert_eq!(host.run("SELECT count(*) FROM kv_search('note'); PRAGMA integrity_check"), "3; ok");
}

#[test]
fn damage_to_the_entries_is_not_blamed_on_the_index() {
    let folder = Folder::new();
    Host::open(folder.join("a.db")).run(&with_notes(3));
    damage_page(&folder.join("a.db"), "kv_data", "min");
    let error = Host::open(folder.join("a.db")).error("SELECT * FROM kv_search('note')");
    assert_eq!(error, "kv_search: database disk image is malformed");
}

#[test]
fn a_damaged_index_of_format_1_stops_no_migration_for_good() {
    let writes = ["SELECT kv_set('new', 'note')", "INSERT INTO kv VALUES ('new', 'note')"];
    let tables = SEARCH_TABLES.iter().filter(|table| table.starts_with("kv_words"));
    for (table, write) in tables.flat_map(|table| writes.map(|write| (table, write))) {
        let folder = Folder::new();
        let path = folder.join("a.db");
        Host::open(&path).run(&format!("{} {AS_RELEASED}", with_notes(30)));
        damage_page(&path, table, "min");
        let host = Host::open(&path);
        if let Err(error) = host.attempt(write) {
            let error = error.to_string();
            host.run(
                error.split_once("transaction: ").unwrap_or_else(|| panic!("{table}: {write}: {error}")).1,
            );
            host.run(write);
        }
        let state = "SELECT kv_config('format'), count(*) FROM kv_search('note'); PRAGMA integrity_check";
        assert_eq!(host.run(state), "2|31; ok", "{table}: {write}");
    }
}
