//! What a release wrote opens, whole, in every later one. The files in `fixtures/` never change.

use serde_json::json;

use crate::support::carrier::{files_in, put};
use crate::support::client::{Client, command};
use crate::support::host::Host;
use crate::support::owner::run;
use crate::support::{Folder, assert_has, repository};

const ENTRIES: &str = "SELECT key, value, CAST(expires_at AS INTEGER) FROM kv ORDER BY key";
const ENTRIES_OF_FORMAT_2: &str = "Twin|upper|NULL; bytes|x'00ff'|NULL; count|9007199254740993|NULL; e\u{301}/what?|a\r\nb\n|NULL; \
                                   lease|soon|250000000000; notes/deploy|We deploy on Fridays.|NULL; twin|lower|NULL";

#[test]
fn a_store_of_format_1_opens_whole() {
    let folder = Folder::with_fixture("store-format-1.db", "store.db");
    let host = Host::open(folder.join("store.db"));
    assert_eq!(
        host.run("SELECT key, value, revision, expires_at FROM kv"),
        "01|007|6|NULL; bytes|x'00ff'|5|NULL; count|9007199254740993|3|NULL; lease|1.5|4|250000000000.0; \
         notes/deploy|Déploiements: we deploy on Fridays in 東京|2|NULL"
    );
    assert_eq!(
        host.run("SELECT key, value, ended_by FROM kv_history"),
        "gone|soon|delete; notes/deploy|first draft|set"
    );

    let mut client = Client::start(&folder, &[]);
    for words in ["deploying", "deploiements", "東京"] {
        assert_eq!(client.call("kv_search", json!({"query": words}))["matches"][0]["key"], "notes/deploy");
    }
    assert_eq!(client.call("kv_restore", json!({"key": "notes/deploy"}))["revision"], 9);
    assert_eq!(client.call("kv_search", json!({"query": "Fridays"}))["matches"], json!([]));
    assert_eq!(host.run("PRAGMA integrity_check"), "ok");
}

#[test]
fn a_keys_file_of_format_1_still_admits_its_key() {
    let folder = Folder::with_fixture("keys-format-1.json", "keys.json");
    let mut server = command(&folder, &["--db", "store.db", "--keys", "keys.json"]);
    server.env("SQLITE_KV_API_KEY", "skv_for_this_test_only");
    assert!(!Client::connect(server).tool_names().contains(&"kv_set".into()));
}

#[test]
fn a_store_of_format_2_opens_whole_and_can_be_synced() {
    let folder = Folder::with_fixture("store-format-2.db", "store.db");
    let host = Host::open(folder.join("store.db"));
    assert_eq!(host.run(ENTRIES), ENTRIES_OF_FORMAT_2);
    assert_eq!(host.run("SELECT key, value, updated_by FROM kv_history"), "notes/deploy|first draft|writer");
    assert_has(&run(&folder, &["search", "deploying"]), "notes/deploy");
    assert_has(&run(&folder, &["sync", "notes"]), "Folder: 4 written");
    assert_eq!(host.run(ENTRIES), ENTRIES_OF_FORMAT_2);
}

#[test]
fn an_export_of_format_1_imports_whole_and_is_exported_to_again() {
    let folder = Folder::new();
    let files = files_in(&repository().join("tests/fixtures/export-format-1"));
    files.iter().for_each(|(name, bytes)| put(&folder.join("out"), name, Some(bytes)));
    run(&folder, &["import", "out"]);
    assert_eq!(Host::open(folder.join("store.db")).run(ENTRIES), ENTRIES_OF_FORMAT_2);
    assert_has(&run(&folder, &["export", "out"]), "0 files written, 0 removed");
    assert_eq!(files_in(&folder.join("out")), files);
}
