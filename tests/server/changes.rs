//! Following the store, and waiting for it.

use serde_json::{Value, json};

use crate::support::client::{Client, items, text};
use crate::support::host::Host;
use crate::support::{Folder, assert_has, eventually, pause};

fn keys(page: &Value) -> Vec<&str> {
    items(&page["changes"]).iter().map(|change| text(&change["key"])).collect()
}

#[test]
fn changes_come_in_pages_and_say_who_wrote() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("a/1", "x");
    client.call("kv_move", json!({"from": "a/1", "to": "b/1"}));
    Host::open(folder.join("store.db"))
        .run("PRAGMA busy_timeout = 60000; SELECT kv_author('cron'), kv_set('b/1', 'y')");

    let first = client.call("kv_changes", json!({"since": 0, "limit": 2}));
    assert_eq!(
        (keys(&first), &first["more"], &first["revision"]),
        (vec!["a/1", "a/1"], &json!(true), &json!(2))
    );
    assert_eq!(
        (&first["changes"][1]["moved_to"], &first["changes"][1]["author"]),
        (&json!("b/1"), &json!("test"))
    );
    let rest = client.call("kv_changes", json!({"since": first["revision"]}));
    assert_eq!((keys(&rest), rest.get("more"), &rest["revision"]), (vec!["b/1", "b/1"], None, &json!(4)));
    assert_eq!(client.call("kv_get", json!({"key": "b/1"}))["updated_by"], "cron");
    assert_eq!(client.call("kv_history", json!({}))["versions"][0]["updated_by"], "test");

    assert_eq!(
        keys(&client.call("kv_changes", json!({"since": "1 hour ago", "prefix": "a/"}))),
        ["a/1", "a/1"]
    );
    assert_eq!(
        client.call("kv_changes", json!({"since": "2999-01-01T00:00:00+02:00"})),
        json!({"changes": [], "revision": 4})
    );
}

#[test]
fn what_came_before_a_purge_is_sent_before_the_failure() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("secret", "x");
    client.set("before", "x");
    client.call("kv_delete", json!({"key": "secret", "purge": true}));
    client.set("after", "x");
    let page = client.call("kv_changes", json!({"since": 1}));
    assert_eq!((keys(&page), &page["more"]), (vec!["before"], &json!(true)));
    assert_has(&client.error("kv_changes", json!({"since": page["revision"]})), "go on from revision 3");
    assert_eq!(keys(&client.call("kv_changes", json!({"since": 3}))), ["after"]);
}

#[test]
fn a_wait_ends_with_another_programs_write_to_its_folder_and_holds_up_nothing() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--timeout", "1"]);
    let waiting = client.send_call("kv_changes", json!({"prefix": "inbox/", "wait_seconds": 1e9}));
    client.set("elsewhere", "x");
    // The limit on a read is not one on the wait.
    pause(1200);
    Host::open(folder.join("store.db")).run("PRAGMA busy_timeout = 60000; SELECT kv_set('inbox/1', 'hello')");
    let page = client.outcome(waiting).unwrap();
    assert_eq!((keys(&page), &page["revision"]), (vec!["inbox/1"], &json!(2)));

    let quiet = client.call("kv_changes", json!({"since": 2, "wait_seconds": 0.05}));
    assert_eq!(quiet, json!({"changes": [], "revision": 2}));
    assert_has(&client.error("kv_changes", json!({"wait_seconds": -1})), "must not be negative");
}

#[test]
fn a_wait_ends_when_it_is_cancelled_or_the_client_leaves() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    let [cancelled, left] = [(); 2].map(|()| client.send_call("kv_changes", json!({"wait_seconds": 50})));
    client.get("a");
    client.notify("notifications/cancelled", json!({"requestId": cancelled}));
    eventually(|| client.log().contains("outcome=cancelled"));
    client.close_input();
    assert_eq!(client.outcome(left).unwrap()["changes"], json!([]));
    assert!(client.wait().success());
}

#[test]
fn a_store_of_format_1_is_migrated_for_its_changes_unless_the_server_only_reads() {
    let folder = Folder::with_fixture("store-format-1.db", "store.db");
    assert_has(&Client::start(&folder, &["--read-only"]).error("kv_changes", json!({})), "has format 1");
    let mut client = Client::start(&folder, &[]);
    assert_eq!(client.get("01"), "007");
    assert_eq!(Host::plain(folder.join("store.db")).run("SELECT format FROM kv_meta"), "1");
    assert_eq!(client.call("kv_changes", json!({})), json!({"changes": [], "revision": 8}));
}
