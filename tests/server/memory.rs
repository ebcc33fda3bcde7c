use serde_json::json;

use crate::support::client::{Client, command, items};
use crate::support::host::Host;
use crate::support::{Folder, assert_has, eventually};

#[test]
fn a_change_is_undone_from_either_side_whoever_made_it() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    let host = Host::open(folder.join("store.db"));
    client.set("notes", "a day of work");
    assert_eq!(client.set("notes", "oops")["replaced"], true);
    assert_eq!(host.run("SELECT kv_restore('notes'), kv_get('notes')"), "3|a day of work");

    host.run("DELETE FROM kv");
    let history = client.call("kv_history", json!({"key": "notes", "limit": 2}));
    let newest = &history["versions"][0];
    assert_eq!((&newest["value"], &newest["ended_by"]), (&json!("a day of work"), &json!("delete")));
    let rest = client.call("kv_history", json!({"key": "notes", "cursor": history["next_cursor"]}));
    assert!(
        items(&rest["versions"]).len() == 1
            && rest["versions"][0]["revision"] == 1
            && rest["next_cursor"].is_null()
    );

    assert_eq!(client.call("kv_restore", json!({"key": "notes", "revision": 2}))["revision"], 5);
    assert_eq!(client.get("notes"), "oops");
    assert_has(&client.error("kv_restore", json!({"key": "never"})), "no earlier version");
}

#[test]
fn a_long_version_is_cut_to_fit_and_marked() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("k", &"\"".repeat(100_000));
    client.set("k", "short");
    let history = client.call("kv_history", json!({}));
    assert!(history.to_string().len() <= 32_000);
    assert_eq!(history["versions"][0]["value"]["bytes"], 100_000);
}

#[test]
fn a_lost_if_revision_changes_nothing_and_gives_the_current_one() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.call("kv_set", json!({"key": "k", "value": "a", "if_revision": 0}));
    client.call(
        "kv_set",
        json!({"key": "k", "value": "b", "if_revision": 1, "append": true, "ttl_seconds": 60}),
    );
    for (tool, arguments) in [
        ("kv_set", json!({"key": "k", "value": "x", "if_revision": 0})),
        ("kv_set", json!({"key": "k", "value": "x", "if_revision": 1, "append": true})),
        ("kv_delete", json!({"key": "k", "if_revision": 1, "purge": true})),
    ] {
        assert_has(&client.error(tool, arguments), "the current revision is 2");
    }
    client.call("kv_set", json!({"key": "k", "value": "c", "append": true}));
    let entry = client.call("kv_get", json!({"key": "k"}));
    assert!(entry["value"] == "abc" && entry["expires_at"].is_string());
    assert_eq!(client.call("kv_delete", json!({"key": "k", "if_revision": 3}))["deleted"], true);
}

#[test]
fn search_finds_by_words_within_a_prefix() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("shop/release", "We deploy on Fridays");
    client.set("blog/release", "Deployed by hand");
    let found = client.call("kv_search", json!({"query": "when do we deploy?", "prefix": "shop/"}));
    let [only] = items(&found["matches"]) else { panic!("{found}") };
    assert_eq!([&only["key"], &only["snippet"]], ["shop/release", "We deploy on Fridays"]);
    assert_eq!(items(&client.call("kv_search", json!({"query": "deploy", "limit": 1}))["matches"]).len(), 1);
    assert_eq!(client.call("kv_search", json!({"query": "\""}))["matches"], json!([]));
}

#[test]
fn a_purged_secret_is_in_none_of_the_stores_files() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("password", "qqhunter2");
    client.set("password", "qqhunter3");
    assert_eq!(client.call("kv_delete", json!({"key": "password", "purge": true}))["deleted"], true);
    assert_eq!(client.call("kv_history", json!({}))["versions"], json!([]));
    for (path, bytes) in folder.snapshot() {
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter"), "{path:?}");
    }
}

#[test]
fn a_store_begun_at_the_cli_gets_history_and_search() {
    let folder = Folder::new();
    Host::open(folder.join("store.db")).run("SELECT kv_set('plan', 'deploy on Fridays')");
    let mut client = Client::start(&folder, &[]);
    assert_eq!(client.call("kv_search", json!({"query": "deploying"}))["matches"][0]["key"], "plan");
    client.call("kv_delete", json!({"key": "plan"}));
    client.call("kv_restore", json!({"key": "plan"}));
    assert_eq!(client.get("plan"), "deploy on Fridays");
    assert_eq!(Host::plain(folder.join("store.db")).run("PRAGMA journal_mode"), "wal");
}

#[test]
fn what_the_owner_turned_off_stays_off_and_is_not_promised() {
    let folder = Folder::new();
    let host = Host::open(folder.join("store.db"));
    host.run("SELECT kv_config('history_days', 0), kv_config('search', 0)");
    let mut client = Client::spawn(command(&folder, &["--db", "store.db"]));
    let told =
        json!([client.initialize()["instructions"], client.result("tools/list", json!({}))]).to_string();
    for tool in ["kv_history", "kv_restore", "kv_changes", "kv_search"] {
        assert!(!told.contains(tool), "{tool}");
    }
    assert_eq!(host.run("SELECT kv_config('history_days'), kv_config('search')"), "0|0");
    host.run("PRAGMA busy_timeout = 60000; SELECT kv_config('history_days', 7)");
    eventually(|| client.tool_names().contains(&"kv_restore".into()));
}

#[test]
fn appending_with_a_ttl_leaves_a_blob_a_blob() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    Host::open(folder.join("store.db")).run("SELECT kv_set('bytes', x'00ff01')");
    client.call("kv_set", json!({"key": "bytes", "value": "a", "append": true, "ttl_seconds": 60}));
    assert_eq!(client.get("bytes"), json!({"type": "blob", "value": "00ff0161", "bytes": 4}));
}
