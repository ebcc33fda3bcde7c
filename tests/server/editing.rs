//! The everyday jobs on memory, each in one call.

use serde_json::{Value, json};

use crate::support::client::{Client, command, items, text};
use crate::support::host::Host;
use crate::support::{Folder, assert_has, pause};

fn fill(folder: &Folder, key: &str, count: u32) {
    Host::open(folder.join("store.db")).run(&format!(
        "PRAGMA busy_timeout = 60000;
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
         INSERT INTO kv SELECT {key}, 'note ' || i FROM n"
    ));
}

#[test]
fn one_number_is_changed_without_sending_the_note() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    let filler = "Some línes of other text.\n".repeat(600);
    assert_eq!(
        client.set("ops", &format!("{filler}The pool has 18 connections.\n{filler}"))["created"],
        true
    );
    let edit = |old: &str| json!({"key": "ops", "old": old, "new": "has 25", "if_revision": 1});

    let missed = client.error("kv_edit", edit("pool has  19 connections"));
    assert_has(&missed, "The nearest text, at line 601, is \"The pool has 18 connections.\"");
    assert_has(&client.error("kv_edit", edit("zzzz")), "Nothing in it is similar");
    assert_has(&client.error("kv_edit", edit("other")), "occurs 1200 times");
    assert_eq!(client.call("kv_edit", edit("has 18")), json!({"revision": 2}));
    assert_has(&client.error("kv_edit", edit("has 25")), "the current revision is 2");

    let part = client.call("kv_get", json!({"key": "ops", "from_line": 601, "lines": 1}));
    assert_eq!(
        (&part["value"], &part["total_lines"]),
        (&json!("The pool has 25 connections.\n"), &json!(1201))
    );
    assert_eq!(client.call("kv_get", json!({"key": "ops", "from_line": 602}))["value"], filler);
    assert_eq!(client.call("kv_get", json!({"key": "ops", "from_line": 5000}))["value"], "");
    let growth = json!({"key": "ops", "old": "has 25", "new": "x".repeat(1 << 20)});
    assert_has(&client.error("kv_edit", growth), "the limit is 1 MiB");
    assert_eq!(client.set("ops", "short")["revision"], 3);
}

#[test]
fn the_nearest_text_is_found_in_any_value() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    let mut random = fastrand::Rng::with_seed(3);
    let mut some_text = |most| -> String {
        (0..random.usize(..most))
            .map(|_| *random.choice(&["a", "b", "é", "猫", "\n", "\r\n"]).unwrap())
            .collect()
    };
    let mut hints = 0;
    for _ in 0..200 {
        client.set("k", &some_text(90));
        let refusal = client.error("kv_edit", json!({"key": "k", "old": some_text(12) + "#", "new": ""}));
        assert_has(&refusal, "occurs 0 times");
        hints += usize::from(refusal.contains("The nearest text"));
    }
    assert!(hints > 100);
}

#[test]
fn a_miss_lists_the_keys_that_may_be_meant() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    for start in ["'A/'", "'Projects/B'", "'Projects/z'", "'p/'", "'q/'"] {
        fill(&folder, &format!("{start} || i"), 100);
    }
    for key in ["Projects/Caf\u{e9}-Menu", "p/deployment", "Projects/kubernetes"] {
        client.set(key, "x");
    }
    for (asked, meant) in [
        ("projects/cafe\u{301}-menu", "Projects/Caf\u{e9}-Menu"),
        ("p/deplyoment", "p/deployment"),
        ("infrastructure/kubernetes", "Projects/kubernetes"),
    ] {
        let miss = client.call("kv_get", json!({"key": asked}));
        assert_eq!((&miss["found"], &miss["similar"][0]), (&json!(false), &json!(meant)), "{asked}");
    }
    assert_eq!(client.call("kv_get", json!({"key": "unlike anything"})).get("similar"), None);
}

#[test]
fn a_folder_is_moved_deleted_and_brought_back() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    fill(&folder, "'old/' || i", 29);
    client.set("workshop", "stays");
    assert_eq!(client.call("kv_move", json!({"from": "old/", "to": "work/"})), json!({"moved": 29}));
    assert_has(&client.error("kv_move", json!({"from": "old/", "to": "work/"})), "there is no \"old/\"");
    assert_has(&client.error("kv_move", json!({"from": "work/1", "to": "workshop"})), "\"workshop\" exists");
    let good = client.call("kv_changes", json!({}))["revision"].clone();

    for (arguments, error) in [
        (json!({"prefix": "work"}), "covers \"workshop\" as well as the folder \"work/\""),
        (json!({"prefix": ""}), "must not be empty"),
        (json!({"prefix": "work/", "key": "workshop"}), "not both"),
        (json!({"prefix": "work/", "if_revision": 1}), "for one key"),
        (json!({"prefix": "work", "purge": true}), "is not a folder"),
        (json!({"key": "work/", "purge": true}), "give it as the prefix"),
        (json!({}), "key is missing"),
    ] {
        assert_has(&client.error("kv_delete", arguments), error);
    }
    assert_eq!(
        client.call("kv_delete", json!({"prefix": "work/", "key": ""})),
        json!({"deleted": true, "count": 29})
    );
    client.set("work/noise", "made since");

    let plan = client.call("kv_restore", json!({"prefix": "work", "as_of": good, "dry_run": true}));
    assert_eq!(client.call("kv_list", json!({}))["keys"], json!(["work/noise", "workshop"]));
    let done = client.call("kv_restore", json!({"prefix": "work/", "as_of": good}));
    assert_eq!((&plan["restored"], &done["count"]), (&done["restored"], &json!(30)));
    assert_eq!(done["restored"][0], json!({"key": "work/1", "preview": "note 1"}));
    assert_eq!(done["restored"][29], json!({"key": "work/noise"}));
    assert_eq!(items(&client.call("kv_list", json!({}))["keys"]).len(), 30);
    assert_eq!(done.get("hint"), None);
    for (as_of, hint) in [(json!("now"), "nothing in \"work/\" differs"), (json!(30), "came from \"old/1\"")]
    {
        assert_has(
            text(&client.call("kv_restore", json!({"prefix": "work/", "as_of": as_of}))["hint"]),
            hint,
        );
    }
}

#[test]
fn a_purged_folder_takes_its_deleted_keys_too() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("hunter/a", "qqhunter2");
    client.set("hunter/b", "qqhunter3");
    client.call("kv_delete", json!({"key": "hunter/b"}));
    assert_eq!(client.call("kv_delete", json!({"prefix": "hunter/", "purge": true}))["count"], 2);
    for (path, bytes) in folder.snapshot() {
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter"), "{path:?}");
    }
}

#[test]
fn a_restore_goes_back_by_steps_by_time_or_not_at_all() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("a", "good");
    let then = client.call("kv_get", json!({"key": "a"}))["updated_at"].clone();
    pause(3);
    for value in ["bad", "worse"] {
        client.set("a", value);
    }
    for (arguments, error) in [
        (json!({"key": "a", "if_revision": 2}), "the current revision is 3"),
        (json!({"prefix": "a/"}), "a prefix needs as_of"),
        (json!({"as_of": 1}), "or a prefix"),
        (json!({"prefix": "", "as_of": "last spring"}), "neither a revision nor a time"),
        (json!({"prefix": "", "as_of": "09:30:00"}), "neither a revision nor a time"),
        (json!({"prefix": "", "as_of": 99}), "there is no revision 99"),
        (json!({"key": "", "as_of": 1}), "key must not be empty"),
        (json!({"key": "a", "revision": 3}), "is at revision 3 now"),
    ] {
        assert_has(&client.error("kv_restore", arguments), error);
    }
    for preview in ["bad", "good"] {
        assert_eq!(
            client.call("kv_restore", json!({"key": "a"}))["restored"],
            json!([{"key": "a", "preview": preview}])
        );
    }
    for (as_of, value) in [
        (json!("3"), "worse"),
        (then, "good"),
        (json!(4_000_000_000_u32), "good"),
        (json!("An hour ago"), ""),
        (json!("2020-01-01 10:00"), ""),
    ] {
        client.call("kv_restore", json!({"key": "a", "as_of": as_of}));
        assert_eq!(client.get("a"), value);
    }
}

#[test]
fn a_list_that_does_not_fit_still_shows_every_folder() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--max-bytes", "4000"]);
    fill(&folder, "'big/note-' || i", 1500);
    for key in ["loose", "small/a", "small/deep/b", "zoo/c"] {
        client.set(key, "x");
    }
    let first = client.call("kv_list", json!({}));
    let folders = [("", 1), ("big/", 1500), ("small/", 2), ("zoo/", 1)];
    assert_eq!(
        first["folders"],
        json!(folders.map(|(prefix, count)| json!({"prefix": prefix, "count": count})))
    );
    assert_eq!(client.call("kv_list", json!({"cursor": first["next_cursor"]})).get("folders"), None);
    assert_eq!(
        client.call("kv_list", json!({"prefix": "small/"})),
        json!({"keys": ["small/a", "small/deep/b"]})
    );

    fill(&folder, "'user' || i || '/name'", 500);
    let crowded = client.call("kv_list", json!({}));
    let counts = items(&crowded["folders"]).iter().map(|folder| folder["count"].as_u64().unwrap());
    assert!(counts.sum::<u64>() == 2004 && crowded.to_string().len() <= 4000);
    assert_eq!(crowded["folders"][1], json!({"prefix": "big/", "count": 1500}));
}

#[test]
fn a_list_with_values_pages_within_the_budget() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--max-bytes", "2000"]);
    fill(&folder, "'n/' || i", 60);
    client.set("n/0", &"long ".repeat(2000));
    for recent in [false, true] {
        let (mut entries, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let page = client.call("kv_list", json!({"values": true, "recent": recent, "cursor": cursor}));
            assert!(page.to_string().len() <= 2000, "{page}");
            entries.extend_from_slice(items(&page["entries"]));
            cursor = page["next_cursor"].clone();
            if cursor.is_null() {
                break;
            }
        }
        assert!(entries.len() == 61 && entries[0]["value"]["bytes"] == 10_000);
        assert!(text(&entries[1]["value"]).starts_with("note ") && entries[1]["updated_at"].is_string());
    }
}

#[test]
fn the_start_of_the_instructions_gives_both_jobs_and_the_databases() {
    let folder = Folder::new();
    let files: Vec<String> = (0..20).map(|number| format!("sales_{number}.db")).collect();
    files.iter().for_each(|file| drop(folder.database(file, "CREATE TABLE t(a)")));
    for (count, names) in [(2, ": sales_0, sales_1."), (20, " more.")] {
        let arguments: Vec<&str> = files[..count].iter().map(String::as_str).collect();
        let hello = Client::spawn(command(&folder, &arguments)).initialize();
        let shown: String = text(&hello["instructions"]).chars().take(250).collect();
        for part in ["memory", "SQL", "sales_1", names] {
            assert_has(&shown, part);
        }
    }
}
