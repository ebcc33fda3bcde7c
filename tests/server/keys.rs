use serde_json::json;

use crate::support::client::{Client, command, refusal};
use crate::support::web::keys;
use crate::support::{Folder, assert_has};

fn with_key(folder: &Folder, key: &str) -> std::process::Command {
    let mut server = command(folder, &["--db", "store.db", "--keys", "keys.json"]);
    server.env("SQLITE_KV_API_KEY", key);
    server
}

#[test]
fn a_key_is_printed_once_and_only_its_hash_is_kept() {
    let folder = Folder::new();
    let key = keys(&folder, &["add", "laptop", "--read-only", "--rate", "5"]);
    assert!(key.strip_prefix("skv_").is_some_and(|random| hex::decode(random).unwrap().len() == 32), "{key}");
    let listed = keys(&folder, &["list"]);
    assert!(["laptop", "read-only", "5/min"].iter().all(|part| listed.contains(part)), "{listed}");
    assert!(!std::fs::read_to_string(folder.join("keys.json")).unwrap().contains(&key[4..]));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&folder.join("keys.json").metadata().unwrap().permissions())
            & 0o777,
        0o600
    );

    std::fs::write(folder.join("notes.txt"), "mine").unwrap();
    for (arguments, reason) in [
        (&["keys", "--keys", "keys.json", "add", "laptop"][..], "already a key named"),
        (&["keys", "--keys", "keys.json", "add", "two\nlines"], "on one line"),
        (&["keys", "--keys", "keys.json", "add", "idle", "--rate", "0"], "--rate"),
        (&["keys", "--keys", "keys.json", "revoke", "phone"], "no key named"),
        (&["keys", "--keys", "notes.txt", "add", "laptop"], "not a keys file"),
    ] {
        assert_has(&refusal(command(&folder, arguments)), reason);
    }
    assert_eq!(
        (keys(&folder, &["list"]), std::fs::read_to_string(folder.join("notes.txt")).unwrap()),
        (listed, "mine".into())
    );
}

#[test]
fn a_keys_restrictions_are_listed_and_put_the_file_in_a_format_that_older_releases_refuse() {
    let folder = Folder::new();
    let format = || {
        let file = std::fs::read(folder.join("keys.json")).unwrap();
        serde_json::from_slice::<serde_json::Value>(&file).unwrap()["format"].clone()
    };
    keys(&folder, &["add", "owner"]);
    assert_eq!(format(), 1);
    let folders = ["add", "blog", "--prefix", "work", "--prefix", "work/inner/", "--prefix", "blog/"];
    keys(&folder, &[&folders[..], &["--database", "shop", "--hide", "staff.salary"]].concat());
    assert_has(
        &keys(&folder, &["list"]),
        "--prefix blog/  --prefix work/  --database shop  --hide staff.salary",
    );
    assert_eq!(format(), 2);
    keys(&folder, &["revoke", "blog"]);
    assert_eq!(format(), 1);

    for (option, value, reason) in [
        ("--prefix", "", "not a folder"),
        ("--prefix", "work/*", "not a folder"),
        ("--database", "", "not a database's name"),
        ("--hide", "", "nothing to hide"),
    ] {
        let arguments = ["keys", "--keys", "keys.json", "add", "other", option, value];
        assert_has(&refusal(command(&folder, &arguments)), reason);
    }
}

#[test]
fn keys_added_at_the_same_time_are_all_kept() {
    let folder = &Folder::new();
    std::thread::scope(|scope| {
        (0..12).for_each(|name| drop(scope.spawn(move || keys(folder, &["add", &name.to_string()]))))
    });
    assert_eq!(keys(folder, &["list"]).lines().count(), 12);
}

#[test]
fn on_stdio_a_key_that_is_set_must_be_valid_and_its_rights_and_rate_apply() {
    let folder = Folder::new();
    let (reader, writer) =
        (keys(&folder, &["add", "r", "--read-only", "--rate", "2"]), keys(&folder, &["add", "w"]));
    for wrong in ["", "skv_00"] {
        assert_has(&refusal(with_key(&folder, wrong)), "SQLITE_KV_API_KEY is not a valid key");
    }
    let mut client = Client::connect(with_key(&folder, &reader));
    assert!(!client.tool_names().contains(&"kv_set".into()));
    assert_has(&client.error("kv_set", json!({"key": "a", "value": "b"})), "read-only");
    client.get("a");
    assert_has(&client.error("kv_get", json!({"key": "a"})), "2 requests a minute; wait");

    let mut client = Client::connect(with_key(&folder, &writer));
    client.set("a", "b");
    keys(&folder, &["revoke", "w"]);
    assert_has(&client.error("kv_get", json!({"key": "a"})), "revoked");
    assert_has(&client.request("resources/read", json!({"uri": "kv://all"}))["error"].to_string(), "revoked");
}

#[test]
fn no_tool_can_read_the_keys_file() {
    let folder = Folder::new();
    // While it is empty, it passes for a database.
    std::fs::write(folder.join("keys.json"), "").unwrap();
    let mut client = Client::start(&folder, &["keys.json", "--keys", "keys.json"]);
    keys(&folder, &["add", "laptop"]);
    assert_has(&client.error("get_schema", json!({})), "not an SQLite database");
    for sql in ["ATTACH 'keys.json' AS k", "SELECT readfile('keys.json')"] {
        client.error("kv_query", json!({"sql": sql}));
    }
    assert_has(
        &Client::start(&folder, &["keys.json", "--keys", "keys.json"]).query_error("SELECT 1"),
        "not an SQLite database",
    );
    assert_has(&refusal(command(&folder, &["--db", "keys.json"])), "not a database");
}

#[test]
fn a_key_revoked_from_the_default_file_never_falls_back_to_full_access() {
    let folder = Folder::new();
    let run = |arguments: &[&str]| command(&folder, arguments).output().unwrap().stdout;
    let key = String::from_utf8(run(&["keys", "add", "reader", "--read-only"])).unwrap();
    run(&["keys", "revoke", "reader"]);
    let mut server = command(&folder, &[]);
    server.env("SQLITE_KV_API_KEY", key.trim());
    assert_has(&refusal(server), "has been revoked");
}
