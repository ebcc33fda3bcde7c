use crate::support::host::{AS_RELEASED, Host};
use crate::support::{Folder, assert_has};

const CONFIGURED: &str = "SELECT kv_configured('history_days'), kv_configured('search')";

#[test]
fn a_setting_is_configured_once_anyone_has_set_it_even_to_off() {
    let folder = Folder::new();
    let (host, other) = (Host::open(folder.join("a.db")), Host::open(folder.join("a.db")));
    assert_eq!(host.run(&format!("{CONFIGURED}, kv_config('format')")), "0|0|0");
    other.run("SELECT kv_set('a', 1)");
    assert_eq!(host.run(&format!("BEGIN; SELECT kv_config('search', 0); ROLLBACK; {CONFIGURED}")), "0; 0|0");
    other.run("SELECT kv_config('search', 0)");
    assert_eq!(host.run(CONFIGURED), "0|1");
    other.run("SELECT kv_config('history_days', 1), kv_config('history_days', 0)");
    assert_eq!(host.run(CONFIGURED), "1|1");
    assert_has(
        &host.error("SELECT kv_configured('format')"),
        "the settings are history_days, search and vector_model",
    );
}

#[test]
fn in_a_released_store_a_setting_that_has_been_on_is_configured() {
    let host = Host::remembering();
    host.run(&format!("SELECT kv_config('history_days', 0); {AS_RELEASED}"));
    assert_eq!(host.run(CONFIGURED), "1|1");
    host.run("DROP TABLE kv_versions");
    assert_eq!(host.run(CONFIGURED), "0|1");
}

#[test]
fn the_first_write_to_a_released_store_may_fail_or_be_undone() {
    for first_write in [
        "INSERT INTO kv VALUES ('b', 1), ('a', 1)",
        "BEGIN; INSERT INTO kv VALUES ('b', 1), ('a', 1)",
        "BEGIN; INSERT OR IGNORE INTO kv VALUES ('a', 1), ('a', 2); SELECT kv_restore('none')",
        "BEGIN; SELECT kv_restore('none')",
        "SAVEPOINT s; SELECT kv_set(key, 'undone') FROM kv; ROLLBACK TO s; SELECT kv_restore('none')",
    ] {
        let host = Host::remembering();
        host.run(&format!("SELECT kv_set('a', 'one'); {AS_RELEASED}"));
        host.error(first_write);
        let afterwards =
            "UPDATE kv SET key = 'c'; SELECT * FROM kv; SELECT kv_purge('c'); PRAGMA integrity_check";
        assert_eq!(host.run(afterwards), "c|one; 1; ok", "{first_write}");
    }
}
