//! Lessons stay with the file that they were taught for.

use serde_json::json;

use crate::support::client::Client;
use crate::support::host::Host;
use crate::support::{Folder, assert_has};

const QUESTION: &str = "What is the total?";
const IN_CENTS: &str = "SELECT sum(amount) / 100.0 FROM sales";

/// Two projects whose databases have one name and one schema.
fn projects() -> Folder {
    let folder = Folder::new();
    for (project, amount) in [("alpha", "500"), ("beta", "5.0")] {
        std::fs::create_dir(folder.join(project)).unwrap();
        let script = format!("CREATE TABLE sales(amount); INSERT INTO sales VALUES ({amount})");
        folder.database(&format!("{project}/db.sqlite3"), &script);
    }
    folder
}

fn teach(folder: &Folder, database: &str) {
    let mut client = Client::start(folder, &[database]);
    client.set("schema/db/sales/amount", "in cents");
    client.set(&format!("query/db/{QUESTION}"), IN_CENTS);
}

#[track_caller]
fn knows_the_lessons(client: &mut Client) -> bool {
    let seen = [
        client.call("get_schema", json!({})).to_string().contains("in cents"),
        client.call("query_database", json!({"question": QUESTION})).to_string().contains(IN_CENTS),
        client.call("query_database", json!({"question": QUESTION, "sql": IN_CENTS}))["confidence"] == "high",
    ];
    assert!(seen.iter().all(|one| *one == seen[0]), "{seen:?}");
    seen[0]
}

#[test]
fn another_file_of_the_same_name_gets_a_name_and_lessons_of_its_own() {
    let folder = projects();
    let mut beta = Client::start(&folder, &["beta/db.sqlite3"]);
    assert_eq!(beta.call("get_schema", json!({}))["database"], "db");
    teach(&folder, "alpha/db.sqlite3");
    assert!(!knows_the_lessons(&mut beta));
    for name in ["db", "beta-db"] {
        assert_eq!(beta.call("get_schema", json!({"database": name}))["databases"], json!(["beta-db"]));
        let page = beta.call("query_database", json!({"database": name, "sql": "SELECT * FROM sales"}));
        assert_eq!(page["rows"], json!([[5.0]]));
    }
    let misplaced = beta.error("kv_set", json!({"key": "schema/db/sales/amount", "value": "in euros"}));
    assert_has(&misplaced, "schema/beta-db/");
    beta.set("schema/beta-db/sales/amount", "in euros");
    assert_has(&beta.call("get_schema", json!({})).to_string(), "in euros");
    assert!(knows_the_lessons(&mut Client::start(&folder, &["alpha/db.sqlite3"])));
}

#[test]
fn lessons_follow_a_file_that_is_moved_renamed_or_made_again() {
    let folder = projects();
    teach(&folder, "alpha/db.sqlite3");
    std::fs::rename(folder.join("alpha/db.sqlite3"), folder.join("ledger.db")).unwrap();
    Host::plain(folder.join("ledger.db")).run("INSERT INTO sales VALUES (100)");
    assert!(!knows_the_lessons(&mut Client::start(&folder, &["beta/db.sqlite3"])));
    assert!(knows_the_lessons(&mut Client::start(&folder, &["ledger.db"])));

    // A move to another file system is a copy that keeps its time, and then a removal.
    std::fs::copy(folder.join("ledger.db"), folder.join("far.db")).unwrap();
    let modified = folder.join("ledger.db").metadata().unwrap().modified().unwrap();
    std::fs::File::options().write(true).open(folder.join("far.db")).unwrap().set_modified(modified).unwrap();
    assert!(!knows_the_lessons(&mut Client::start(&folder, &["far.db"])));
    std::fs::remove_file(folder.join("ledger.db")).unwrap();
    assert!(knows_the_lessons(&mut Client::start(&folder, &["far.db"])));

    std::fs::remove_file(folder.join("far.db")).unwrap();
    folder.database("far.db", "CREATE TABLE sales(amount); INSERT INTO sales VALUES (700)");
    assert!(knows_the_lessons(&mut Client::start(&folder, &["far.db"])));
}

#[test]
fn files_that_are_given_one_name_share_its_lessons() {
    let folder = projects();
    teach(&folder, "db=alpha/db.sqlite3");
    assert!(knows_the_lessons(&mut Client::start(&folder, &["db=beta/db.sqlite3"])));
    assert!(!knows_the_lessons(&mut Client::start(&folder, &["beta/db.sqlite3"])));
}

#[test]
fn lessons_that_another_program_stored_belong_to_the_first_file_that_uses_them() {
    let folder = projects();
    let host = Host::open(folder.join("store.db"));
    host.run(&format!(
        "INSERT INTO kv VALUES ('schema/db/sales', 'in cents'), ('query/db/{QUESTION}', '{IN_CENTS}')"
    ));
    assert!(knows_the_lessons(&mut Client::start(&folder, &["alpha/db.sqlite3"])));
    let mut beta = Client::start(&folder, &["beta/db.sqlite3"]);
    assert!(!knows_the_lessons(&mut beta));
    host.run("PRAGMA busy_timeout = 60000; DELETE FROM kv");
    assert_eq!(beta.call("get_schema", json!({}))["database"], "beta-db", "history may bring them back");
}
