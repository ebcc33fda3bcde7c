use rusqlite::ErrorCode;

use crate::support::host::Host;
use crate::support::{Folder, assert_has};

#[test]
fn the_public_functions_are_these() {
    let sql = "SELECT name || '/' || narg || iif(flags & 0x80000, ' direct', '') FROM pragma_function_list
               WHERE name GLOB 'kv_*' ORDER BY name, narg";
    assert_eq!(
        Host::memory().run(sql),
        "kv_append/2 direct; kv_append/3 direct; kv_author/1 direct; kv_body/1; kv_cas/3 direct; kv_cas/4 direct; kv_config/1; \
         kv_config/2 direct; kv_configured/1; kv_delete/1 direct; kv_delete/2 direct; kv_edit/3 direct; kv_embed/3 direct; \
         kv_erase/1 direct; kv_erase/2 direct; kv_expire/2 direct; kv_find_fingerprint/3; kv_fingerprint/2; \
         kv_get/1; kv_get/2; kv_incr/1 direct; kv_incr/2 direct; kv_incr/3 direct; kv_merge/3; kv_merge/4; kv_move/2 direct; \
         kv_pop/1 direct; kv_purge/1 direct; kv_purge_folder/1 direct; kv_readonly/0 direct; kv_release/1 direct; \
         kv_restore/1 direct; kv_restore/2 direct; \
         kv_revision/0; kv_revision/1; kv_rewind/2 direct; kv_rewind/3 direct; kv_scope/-1 direct; kv_set/2 direct; kv_set/3 direct; kv_sweep/0 direct; \
         kv_tidy/0 direct; kv_version/0; kv_withhold/-1 direct; kv_within/-1 direct"
    );
    assert_eq!(Host::memory().run("SELECT kv_version()"), env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_value_comes_back_with_its_type_and_bytes() {
    for encoding in ["UTF-8", "UTF-16be"] {
        let host = Host::memory();
        host.run(&format!(
            "PRAGMA encoding = '{encoding}'; SELECT kv_config('history_days', 1), kv_config('search', 1)"
        ));
        for value in [
            "'1.10'",
            "'null'",
            "'007'",
            "''",
            "'a' || char(0) || 'b'",
            "'🦀'",
            "CAST(x'61ff62d8' AS TEXT)",
            "x''",
            "x'00'",
            "zeroblob(3)",
            "2.0",
            "1e999",
            "-9223372036854775808",
        ] {
            let exactly =
                |expression: &str| host.run(&format!("SELECT typeof({expression}), hex({expression})"));
            host.run(&format!("SELECT kv_set('k', {value}), kv_delete('k'), kv_restore('k')"));
            assert_eq!(exactly("kv_get('k')"), exactly(value), "{encoding}");
            assert_eq!(exactly("(SELECT value FROM kv)"), exactly(value), "{encoding}");
        }
    }
}

#[test]
fn get_set_and_delete() {
    let host = Host::memory();
    assert_eq!(host.run("SELECT kv_get('a'), kv_get('a', 'default')"), "NULL|default");
    assert_eq!(host.run("SELECT kv_set(7, 'seven'), kv_get('7'), kv_get('7', 'default')"), "1|seven|seven");
    assert_eq!(host.run("SELECT kv_delete('7'), kv_delete('7'), kv_get(7)"), "1|0|NULL");
}

#[test]
fn a_committed_revision_is_never_reused() {
    let folder = Folder::new();
    Host::open(folder.join("a.db"))
        .run("SELECT kv_set('a', 1), kv_set('b', 1), kv_set('c', 1); DELETE FROM kv; VACUUM");
    assert_eq!(Host::open(folder.join("a.db")).run("SELECT kv_set('a', 1), kv_set('a', 2)"), "7|8");
    assert_eq!(Host::open(folder.join("a.db")).run("SELECT kv_set('b', 1)"), "9");
}

#[test]
fn compare_and_set() {
    let host = Host::memory();
    assert_eq!(
        host.run("SELECT kv_cas('a', 1, 'x'), kv_cas('a', 0, 'x'), kv_cas('a', 0, 'y')"),
        "NULL|1|NULL"
    );
    assert_eq!(host.run("SELECT kv_cas('a', 1.0, 'z', 60), kv_cas('a', 1, 'w'), kv_get('a')"), "2|NULL|z");
    assert_eq!(host.run("SELECT expires_at > unixepoch() FROM kv"), "1");
}

#[test]
fn increment_and_append_keep_the_expiry_and_set_drops_it() {
    let host = Host::memory();
    assert_eq!(
        host.run("SELECT kv_incr('n'), kv_incr('n', -3), kv_set('t', '41', 60), kv_incr('t')"),
        "1|-2|3|42"
    );
    assert_eq!(
        host.run("SELECT kv_append('t', '!'), kv_get('t'), kv_append('new', 5), typeof(kv_get('new'))"),
        "5|42!|6|text"
    );
    assert_eq!(host.run("SELECT key FROM kv WHERE expires_at IS NOT NULL"), "t");
    assert_eq!(host.run("SELECT kv_set('t', 1); SELECT count(expires_at) FROM kv"), "7; 0");
    assert_eq!(
        host.run("SELECT kv_append('b', x'00') > 0, kv_append('b', x'ff') > 0, kv_get('b')"),
        "1|1|x'00ff'"
    );
}

#[test]
fn bad_arguments_are_named_and_change_nothing() {
    let host = Host::memory();
    host.run("SELECT kv_set('text', 'abc'), kv_set('real', 1.5), kv_set('top', 9223372036854775807)");
    let before = host.run("SELECT *, revision FROM kv");
    for (call, message) in [
        ("kv_set('', 1)", "kv_set: key must not be empty"),
        ("kv_set(NULL, 1)", "kv_set: key must not be NULL"),
        ("kv_get(x'61')", "kv_get: key must be text"),
        ("kv_get(1.0)", "kv_get: key must not be a whole REAL"),
        ("kv_delete(CAST(x'ff' AS TEXT))", "kv_delete: key must be valid UTF-8"),
        ("kv_set(printf('%.4097c', 'k'), 1)", "key must be at most 4096 bytes, and this one has 4097"),
        ("kv_set('text', NULL)", "value must not be NULL"),
        ("kv_set('text', 1, 0)", "ttl must be a number of seconds above zero"),
        ("kv_set('text', 1, 'soon')", "ttl must be a number"),
        ("kv_set('text', 1, 1e999)", "beyond the year 9999"),
        ("kv_cas('text', 1.5, 1)", "kv_cas: revision must be an integer"),
        ("kv_incr('text')", "kv_incr: the value of \"text\" is not an integer"),
        ("kv_incr('real')", "is not an integer"),
        ("kv_incr('top')", "overflows"),
        ("kv_incr('n', 0.5)", "the increment must be an integer"),
        ("kv_append('text', x'00')", "is not a blob"),
        ("kv_config('serch', 1)", "the settings are history_days, search and vector_model"),
        ("kv_config('history_days', -1)", "history_days must be a number of days"),
    ] {
        assert_has(&host.error(&format!("SELECT {call}")), message);
        assert_eq!(host.code(&format!("SELECT {call}")), ErrorCode::ConstraintViolation, "{call}");
    }
    assert_eq!(host.run("SELECT *, revision FROM kv"), before);
    assert_eq!(host.run("SELECT kv_set(printf('%.4096c', 'k'), 1) > 0"), "1");
}

#[test]
fn calls_join_the_callers_transaction() {
    let host = Host::memory();
    host.run("BEGIN; SELECT kv_set('a', 1); SAVEPOINT s; SELECT kv_set('a', 2), kv_config('search', 1); ROLLBACK TO s");
    assert_eq!(host.run("SELECT kv_set('b', 1) > 0, kv_get('a'), kv_config('search')"), "1|1|0");
    assert_eq!(host.run("ROLLBACK; SELECT count(*) FROM kv"), "0");
}

#[test]
fn errors_keep_their_sqlite_code() {
    let folder = Folder::new();
    let (host, rival) = (Host::open(folder.join("a.db")), Host::open(folder.join("a.db")));
    host.run("SELECT kv_set('a', 1); PRAGMA busy_timeout = 0");
    rival.run("BEGIN IMMEDIATE");
    assert_eq!(host.code("SELECT kv_set('a', 2)"), ErrorCode::DatabaseBusy);

    // A reader lets the write begin, and stops its commit.
    rival.run("ROLLBACK; BEGIN; SELECT * FROM kv");
    assert_eq!(host.error("SELECT kv_incr('a')"), "kv_incr: database is locked");
    rival.run("COMMIT");

    host.run("PRAGMA max_page_count = 10");
    assert_eq!(host.code("SELECT kv_set('a', zeroblob(100000))"), ErrorCode::DiskFull);
    assert_eq!(host.code("INSERT INTO kv VALUES ('b', zeroblob(100000))"), ErrorCode::DiskFull);
    assert_eq!(rival.run("SELECT * FROM kv"), "a|1");
}

#[test]
fn the_last_insert_rowid_is_left_alone() {
    let host = Host::memory();
    host.run("CREATE TABLE t(a); INSERT INTO t(rowid) VALUES (777)");
    for sql in [
        "SELECT kv_set('a', 1)",
        "SELECT kv_config('history_days', 1), kv_config('search', 1)",
        "INSERT INTO kv VALUES ('b', 2), ('c', 3)",
        "BEGIN; UPDATE kv SET value = 4; REPLACE INTO kv VALUES ('a', 5); COMMIT",
        "DELETE FROM kv",
        "SELECT kv_restore('a'), kv_purge('b')",
    ] {
        host.run(sql);
        assert_eq!(host.last_insert_rowid(), 777, "{sql}");
    }
}

#[test]
fn appending_to_a_blob_keeps_every_byte_in_a_utf16_database() {
    let sql = "PRAGMA encoding = 'UTF-16le'; SELECT kv_append('b', x''), kv_append('b', x'01'), kv_append('b', x'0203'), kv_get('b')";
    assert_eq!(Host::memory().run(sql), "1|2|3|x'010203'");
}

#[test]
fn a_delete_with_a_revision_removes_only_that_revision() {
    let host = Host::memory();
    host.run("SELECT kv_set('lock', 'mine')");
    assert_eq!(
        host.run("SELECT kv_delete('lock', 0), kv_delete('lock', 7), kv_get('lock')"),
        "NULL|NULL|mine"
    );
    assert_eq!(
        host.run("SELECT kv_delete('lock', 1), kv_delete('lock', 1), kv_delete('lock', 0)"),
        "1|NULL|0"
    );
}

#[test]
fn an_append_keeps_the_expiry_unless_it_gives_a_ttl() {
    let host = Host::memory();
    let minutes_left = "SELECT value, round((expires_at - updated_at) / 60) FROM kv";
    host.run(
        "SELECT kv_set('bytes', x'00ff01'), kv_append('bytes', 'a', 600), kv_append('bytes', 'b', NULL)",
    );
    assert_eq!(host.run(minutes_left), "x'00ff016162'|10.0");
}

#[test]
fn a_merge_keeps_both_changes_unless_they_are_to_one_line() {
    let host = Host::remembering();
    // A space stands for a line end, and `_` for a blank line.
    for (base, ours, theirs, merged) in [
        ("a b c", "A b c", "a b C", "A b C"),
        ("a b", "A b", "a B", "A B"),
        ("a b", "A B", "A b", "A B"),
        ("a", "A", "a b", "A b"),
        ("a", "z a", "A", "z A"),
        ("a b", "b", "a b c", "b c"),
        ("a", "a x", "a y", "a x y"),
        ("a", "a x", "a x y", "a x y"),
        ("a", "a ``` x ```", "a ``` y ```", "a ``` x ``` ``` y ```"),
        ("a", "a _ x", "a _ y", "a _ x _ y"),
        ("a b", "x b", "y b", "NULL"),
        ("a b", "b", "A b", "NULL"),
        ("_", "x", "y", "NULL"),
    ] {
        let [base, ours, theirs, merged] =
            [base, ours, theirs, merged].map(|text| text.replace(' ', "\n").replace('_', ""));
        assert_eq!(host.run(&format!("SELECT kv_merge('{base}', '{ours}', '{theirs}')")), merged, "{ours:?}");
    }
}

#[test]
fn a_merge_with_a_marker_keeps_both_sides_of_a_clash_once() {
    let host = Host::remembering();
    let merge = |base: &str, ours: &str| {
        host.run(&format!("SELECT kv_merge({base}, '{ours}', 'top\ntheirs\nend', '=')"))
    };
    for base in ["'top\nold\nend'", "NULL"] {
        let merged = merge(base, "top\nours\nend");
        assert_eq!((&*merged, merge(base, &merged)), ("top\nours\n=\ntheirs\nend", merged.clone()));
    }
}

#[test]
fn a_fingerprint_finds_its_text_in_its_own_place_only() {
    let find =
        |place| format!("kv_find_fingerprint('{place}', 'é ba abé, ab', kv_fingerprint('here', 'abé'))");
    assert_eq!(Host::remembering().run(&format!("SELECT {}, {}", find("here"), find("there"))), "abé|NULL");
}
