use rusqlite::{ErrorCode, OpenFlags};

use crate::support::host::Host;
use crate::support::{Folder, assert_has, library, repository};

#[test]
fn loading_and_reading_write_nothing() {
    let folder = Folder::new();
    let path = folder.database("a.db", "CREATE TABLE t(a)");
    let before = folder.snapshot();
    let host = Host::open(path);
    assert_eq!(
        host.run("SELECT kv_get('a'), count(*), kv_config('format') FROM kv; PRAGMA query_only"),
        "NULL|0|0; 0"
    );
    host.close();
    assert_eq!(folder.snapshot(), before);
}

#[test]
fn loading_twice_is_harmless() {
    let host = Host::memory();
    host.run("BEGIN; SELECT kv_set('a', 1)");
    host.load();
    host.query_one("SELECT load_extension(?1) FROM kv", [library().to_str()], |_| Ok(())).unwrap();
    assert_eq!(host.run("SELECT kv_incr('a'); COMMIT; SELECT kv_readonly()"), "2; 1");
    host.load();
    assert_has(&host.error("SELECT kv_incr('a')"), "not authorized");
    host.close();
}

#[test]
fn loading_a_second_copy_keeps_the_first_and_its_guard() {
    let (folder, host) = (Folder::new(), Host::memory());
    let copy = folder.path().join(library().file_name().unwrap());
    std::fs::copy(library(), &copy).unwrap();
    host.run("SELECT kv_set('a', 1); SELECT kv_readonly()");
    host.load_from(&copy);
    assert_eq!(host.run("SELECT kv_get('a')"), "1");
    assert_eq!(host.message("DELETE FROM kv"), "not authorized");
    host.close();
}

#[test]
fn a_read_only_database_is_read_and_not_written() {
    let folder = Folder::new();
    Host::open(folder.join("a.db")).run("SELECT kv_set('a', 1)");
    let host = Host::with_flags(folder.join("a.db"), OpenFlags::SQLITE_OPEN_READ_ONLY);
    assert_eq!(host.code("SELECT kv_set('a', 2)"), ErrorCode::ReadOnly);
    assert_eq!(host.code("DELETE FROM kv"), ErrorCode::ReadOnly);
    assert_eq!(host.run("SELECT kv_get('a')"), "1");
}

#[test]
fn a_first_write_that_is_rolled_back_leaves_nothing() {
    let host = Host::memory();
    for undone in [
        "BEGIN; SELECT kv_set('a', 1); ROLLBACK",
        "SAVEPOINT s; INSERT INTO kv VALUES ('a', 1); ROLLBACK TO s",
    ] {
        host.run(undone);
        assert_eq!(host.run("SELECT kv_get('a'), count(*) FROM sqlite_master"), "NULL|0");
    }
    assert_eq!(host.run("SELECT kv_set('b', 2); RELEASE s; SELECT * FROM kv"), "1; b|2");
}

#[test]
fn a_store_that_another_connection_creates_is_seen() {
    let folder = Folder::new();
    let (reader, writer) = (Host::open(folder.join("a.db")), Host::open(folder.join("a.db")));
    assert_eq!(reader.run("SELECT kv_get('a')"), "NULL");
    writer.run("SELECT kv_set('a', 1), kv_config('history_days', 1)");
    assert_eq!(reader.run("SELECT kv_incr('a'); SELECT value FROM kv_history"), "2; 1");
}

#[test]
fn the_file_is_ordinary_without_the_extension() {
    let folder = Folder::new();
    Host::open(folder.join("a.db")).run(
        "SELECT kv_config('history_days', 1), kv_config('search', 1), kv_set('x', 0), kv_set('a', 'one'), kv_set('a', 'two');
         SELECT kv_delete('x')",
    );
    assert_eq!(Host::plain(folder.join("a.db")).run("VACUUM; PRAGMA integrity_check"), "ok");
    let after = Host::open(folder.join("a.db"));
    assert_eq!(after.run("SELECT key FROM kv_search('two'); SELECT value FROM kv_history('a')"), "a; one");
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let folder = Folder::new();
    let early = Host::open(folder.join("a.db"));
    early.run("SELECT kv_set('a', 1), kv_get('a'), kv_get('a')");
    Host::plain(folder.join("a.db"))
        .run("UPDATE kv_meta SET format = 3; ALTER TABLE kv_data ADD COLUMN more");
    let before = folder.snapshot();
    for host in [early, Host::open(folder.join("a.db"))] {
        for sql in ["SELECT kv_get('a')", "SELECT kv_get('a')", "SELECT * FROM kv", "SELECT kv_set('a', 2)"] {
            assert_has(&host.error(sql), "this store has format 3, and sqlite-kv");
            assert_has(&host.error(sql), "reads up to format 2; upgrade");
        }
    }
    assert_eq!(folder.snapshot(), before);
}

#[test]
fn the_functions_refuse_when_a_table_hides_ours() {
    for earlier in ["", "SELECT kv_set('a', 1), kv_get('a'), kv_get('a');"] {
        let host = Host::memory();
        host.run(&format!("{earlier} CREATE TABLE KV(key, value)"));
        for call in ["kv_get('a')", "kv_set('a', 2)"] {
            assert_has(&host.error(&format!("SELECT {call}")), "its own table or view named kv");
        }
        assert_eq!(host.run("SELECT count(*) FROM kv"), "0");
        host.close();
    }
}

#[test]
fn tables_that_only_share_our_names_are_never_written() {
    for name in ["kv_data", "kv_meta", "kv_meta_settings", "kv_provenance", "kv_atomic"] {
        let host = Host::memory();
        host.run(&format!("CREATE TABLE {name}(mine)"));
        assert_has(&host.error("SELECT kv_set('a', 1)"), "rename it");
        assert_eq!(
            host.run(&format!("SELECT count(*) FROM {name}; SELECT count(*) FROM sqlite_master")),
            "0; 1"
        );
        host.close();
    }
}

#[test]
fn nor_are_tables_that_share_the_names_of_optional_ones() {
    for name in [
        "kv_erasure",
        "kv_horizon",
        "kv_purges",
        "kv_search_passages",
        "kv_search_vectors",
        "kv_timeline",
        "kv_words",
    ] {
        let host = Host::memory();
        host.run(&format!("CREATE TABLE {name}(key, value); INSERT INTO {name} VALUES ('mine', 1)"));
        assert_has(&host.error("SELECT kv_config('history_days', 1), kv_config('search', 1)"), "rename it");
        host.run("SELECT kv_config('history_days', 0), kv_config('search', 0)");
        assert_eq!(host.run(&format!("SELECT * FROM {name}")), "mine|1");
    }
}

#[test]
fn closing_needs_no_clean_up_even_inside_a_transaction() {
    let host = Host::remembering();
    host.run(
        "BEGIN; SELECT kv_set('a', 'b'); UPDATE kv SET value = 'c'; SELECT * FROM kv_search('c'), kv_history",
    );
    host.close();
}

#[test]
fn the_header_matches_the_source() {
    let config = cbindgen::Config::from_file(repository().join("ext/cbindgen.toml")).unwrap();
    let bindings =
        cbindgen::Builder::new().with_config(config).with_src(repository().join("ext/src/ffi/entry.rs"));
    let mut generated = Vec::new();
    bindings.generate().unwrap().write(&mut generated);
    let path = repository().join("include/sqlite_kv.h");
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), String::from_utf8(generated).unwrap());
}
