//! What a release wrote opens, whole, in every later one. The files in `fixtures/` never change.

use serde_json::json;

use crate::support::Folder;
use crate::support::client::{Client, command};
use crate::support::host::Host;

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
