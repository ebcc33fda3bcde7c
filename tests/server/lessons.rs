//! What the store teaches about a database, and how that stays with the file that it was taught for.

use serde_json::json;

use crate::support::client::{Client, items, text};
use crate::support::host::Host;
use crate::support::shop::shop;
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

#[test]
fn a_note_on_the_database_and_a_term_alone_follow_the_file() {
    for key in ["schema/db", "term/db/total"] {
        let folder = projects();
        Host::open(folder.join("store.db")).run(&format!("SELECT kv_set('{key}', 'in cents')"));
        let knows = |file: &str| {
            let mut client = Client::start(&folder, &[file]);
            client.call("query_database", json!({"question": QUESTION})).to_string().contains("in cents")
        };
        assert!(knows("alpha/db.sqlite3") && !knows("beta/db.sqlite3"), "{key}");
    }
}

#[test]
fn the_note_on_a_database_is_in_its_schema_and_its_context() {
    let (mut client, _folder) = shop(&[]);
    assert!(client.call("get_schema", json!({})).get("note").is_none());
    client.set("schema/shop", "The year starts in April.");
    assert_eq!(client.call("get_schema", json!({}))["note"], "The year starts in April.");
    let context = client.call("query_database", json!({"question": "Sales this year?"}));
    assert_eq!(context["context"]["note"], "The year starts in April.");
}

#[test]
fn a_question_gets_the_terms_that_it_uses() {
    let (mut client, _folder) = shop(&[]);
    for (term, definition) in [
        ("active customer", "one who is no lapser"),
        ("Lapser", "…"),
        ("KPI", "…"),
        ("IT", "…"),
        ("iPhone", "…"),
        ("解约", "…"),
    ] {
        client.set(&format!("term/shop/{term}"), definition);
    }
    for (question, expected) in [
        ("How many ACTIVE CUSTOMERS are there?", vec!["active customer", "Lapser"]),
        ("Which customers are active?", vec!["active customer", "Lapser"]),
        ("Our KPIs for IT and iphones", vec!["iPhone", "KPI", "IT"]),
        ("有多少解约客户", vec!["解约"]),
        ("How many customers have its items?", vec![]),
    ] {
        let context = &client.call("query_database", json!({"question": question}))["context"];
        let terms = context.get("terms").map_or(&[][..], items);
        assert_eq!(terms.iter().map(|term| text(&term["term"])).collect::<Vec<_>>(), expected, "{question}");
    }
}

#[test]
fn a_definition_steers_which_tables_are_chosen() {
    let folder = Folder::new();
    let tables = (0..40)
        .map(|number| format!("CREATE TABLE filler_{number}(id, first_value, second_value, third_value);"));
    folder.database(
        "big.db",
        &format!("{} CREATE TABLE subscriptions(cancelled_on)", String::from_iter(tables)),
    );
    let mut client = Client::start(&folder, &["big.db", "--max-bytes", "2000"]);
    let first_table = |client: &mut Client| {
        client.call("query_database", json!({"question": "Who churned?"}))["context"]["tables"][0]["name"]
            .clone()
    };
    assert_ne!(first_table(&mut client), "subscriptions");
    client.set("term/big/churn", "subscriptions.cancelled_on IS NOT NULL");
    assert_eq!(first_table(&mut client), "subscriptions");
}

#[test]
fn long_lessons_fit_the_smallest_result() {
    let (mut client, _folder) = shop(&["--max-bytes", "500"]);
    for key in ["schema/shop", "term/shop/big", "term/shop/order"] {
        client.set(key, &"\"long\" ".repeat(500));
    }
    for tool in ["get_schema", "query_database"] {
        let reply = client.call(tool, json!({"question": "Any big orders?"})).to_string();
        assert!(reply.len() <= 500, "{reply}");
    }
}

#[test]
fn a_lesson_that_would_never_be_used_is_stored_with_a_warning() {
    let (mut client, _folder) = shop(&[]);
    for (key, value, warning) in [
        ("schema/shp/orders", "a note", "Did you mean shop?"),
        ("schema/Shop", "a note", "Did you mean shop?"),
        ("term/nowhere/big", "over 100", "this server has shop"),
        ("term/shop", "over 100", "term/shop/TERM"),
        ("schema/shop/order", "a note", "Did you mean orders"),
        ("schema/shop/orders/frieght", "a note", "Did you mean freight?"),
        ("schema/shop/orders.freight", "a note", "Write orders/freight."),
        ("query/shop/Who?", "SELECT nmae FROM customers", "Did you mean name?"),
        ("query/shop/Who?", "DELETE FROM customers", "read-only"),
        ("query/shop/Who?", "Ask Ben", "syntax error"),
        ("term/shop/big", "SELECT * FROM ordres", "no such table"),
    ] {
        assert_has(text(&client.set(key, value)["warning"]), warning);
        assert_eq!(client.get(key), value);
    }
    for (key, value) in [
        ("schema/shop", "a note"),
        ("schema/shop/ORDERS/Freight", "a note"),
        ("term/shop/big", "Select few, whose freight > 100"),
        ("query/shop/Who is 1/2?", "```sql\nSELECT name FROM shop.customers WHERE id = ?\n```"),
        ("schemas/shp", "no lesson"),
    ] {
        assert_eq!(client.set(key, value).get("warning"), None, "{key}");
    }
}

#[test]
fn every_door_gives_the_same_warning() {
    use crate::support::owner::owner;
    use crate::support::web::{Web, between};
    const KEY: &str = "schema/farm/goats/nmae";
    let folder = Folder::new();
    folder.database("farm.db", "CREATE TABLE goats(name)");
    let mut client = Client::start(&folder, &["farm.db"]);
    let warning = client.set(KEY, "one")["warning"].as_str().unwrap().to_owned();
    assert_eq!(client.call("kv_edit", json!({"key": KEY, "old": "one", "new": "two"}))["warning"], warning);
    client.call("kv_move", json!({"from": KEY, "to": "away"}));
    assert_eq!(client.call("kv_move", json!({"from": "away", "to": KEY}))["warning"], warning);

    let remark =
        |key| String::from_utf8(owner(&folder, &["set", key, "three"]).output().unwrap().stderr).unwrap();
    assert_eq!(remark(KEY).trim_end(), warning);
    assert_eq!(remark("schema/not_taught_yet/table"), "");

    let web = Web::start(&folder, &["farm.db", "--no-auth"]);
    let editor = web.request(&format!("GET /memory?edit={KEY}"), &[], "").body;
    let field = |name| between(&editor, &format!("name=\"{name}\" value=\""), "\"");
    let form = format!("token={}&revision={}&action=save&value=four", field("token"), field("revision"));
    let saved = web.request(&format!("POST /memory?edit={KEY}"), &[], &form).head;
    let page = web.request(&format!("GET /{}", between(&saved, "location: ", "\r")), &[], "").body;
    assert_has(&page, &warning.replace('"', "&quot;"));
}
