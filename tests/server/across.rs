//! SQL that names several databases.

use serde_json::json;

use crate::support::client::{Client, items, text};
use crate::support::host::Host;
use crate::support::{Folder, assert_has, scaled};

const JOINED: &str =
    "SELECT name, sum(total) FROM sales.orders JOIN crm.people ON people.id = person GROUP BY people.id";

fn company(journal: &str) -> Folder {
    let folder = Folder::new();
    folder.database(
        "sales.db",
        &format!(
            "PRAGMA journal_mode = {journal};
             CREATE TABLE orders(id INTEGER PRIMARY KEY, person, total); CREATE TABLE notes(body);
             INSERT INTO orders VALUES (1, 1, 10), (2, 1, 20), (3, 2, 5); INSERT INTO notes VALUES ('of sales')"
        ),
    );
    folder.database(
        "crm.db",
        &format!(
            "PRAGMA journal_mode = {journal};
             CREATE TABLE people(id INTEGER PRIMARY KEY, name, country); CREATE TABLE notes(body);
             CREATE TABLE visits(person); CREATE VIEW everyone AS SELECT name FROM people;
             INSERT INTO people VALUES (1, 'Ada', 'USA'), (2, 'Ben', 'Peru'); INSERT INTO notes VALUES ('of crm')"
        ),
    );
    folder
}

fn start(folder: &Folder) -> Client {
    Client::start(folder, &["sales.db", "crm.db"])
}

#[test]
fn each_database_is_named_whichever_is_asked_and_no_file_is_touched() {
    for journal in ["DELETE", "WAL"] {
        let folder = company(journal);
        let files = || {
            let mut files = folder.snapshot();
            files.retain(|path, _| !path.to_string_lossy().contains("store.db"));
            files
        };
        let (before, mut client) = (files(), start(&folder));
        for database in [None, Some("sales"), Some("crm")] {
            let answer = client.call("query_database", json!({"sql": JOINED, "database": database}));
            assert_eq!(
                (&answer["rows"], &answer["warnings"]),
                (&json!([["Ada", 30], ["Ben", 5]]), &json!([]))
            );
        }
        let notes = "SELECT * FROM notes a, main.notes b, SALES.notes c, \"crm\".notes";
        assert_eq!(client.query(notes)["rows"], json!([["of sales", "of sales", "of sales", "of crm"]]));
        assert_eq!(client.query("SELECT count(*) FROM crm.everyone")["rows"], json!([[2]]));
        assert_eq!(
            client.call("explain_sql", json!({"sql": JOINED}))["tables"],
            json!(["orders", "crm.people"])
        );
        assert!(files() == before, "{journal}");
    }
}

#[test]
fn a_suggestion_keeps_the_names_of_the_databases() {
    let folder = company("DELETE");
    let mut client = start(&folder);
    let sql =
        "SELECT sum(total) FROM sales.orders JOIN crm.people ON people.id = person WHERE country = 'usa'";
    let answer = client.call("query_database", json!({"sql": sql, "database": "crm"}));
    assert_eq!(answer["suggested_sql"], sql.replace("usa", "USA"));
}

#[test]
fn the_guard_and_the_checks_cover_every_database() {
    let folder = company("DELETE");
    let mut client = start(&folder);
    for sql in
        ["DELETE FROM crm.people", "DELETE FROM sales.orders", "DETACH crm", "PRAGMA crm.user_version = 3"]
    {
        assert_has(&client.query_error(sql), "read-only");
    }
    let wrong = client
        .query("SELECT total FROM orders JOIN crm.people p ON p.id = person WHERE country = 'United States'");
    assert_has(text(&wrong["warnings"][0]), "'USA'");
}

#[test]
fn a_store_keeps_its_own_tables_shut_under_any_name() {
    let folder = company("DELETE");
    Host::open(folder.join("crm.db")).run("SELECT kv_set('a', 'b'); CREATE VIEW raw AS SELECT * FROM (SELECT 'a' AS key) JOIN kv_data USING (key)");
    let mut client = start(&folder);
    for database in ["sales", "crm"] {
        for sql in [
            "SELECT value FROM crm.kv_data",
            "SELECT count(*) FROM crm.raw",
            "SELECT count(*) FROM (SELECT 'a' AS key) JOIN crm.kv_data USING (key)",
        ] {
            assert_has(&client.error("query_database", json!({"sql": sql, "database": database})), "refused");
        }
    }
}

#[test]
fn a_bare_name_never_means_another_databases_table() {
    let folder = company("DELETE");
    let mut client = start(&folder);
    // The connection of the first is still open for the second.
    client.query("SELECT count(*) FROM crm.people");
    for (sql, hint) in [
        ("SELECT * FROM crm.people JOIN visits ON person = id", "crm.visits"),
        ("SELECT * FROM crm.people a, people b", "crm.people"),
        ("SELECT name FROM people", "write crm.people."),
        ("SELECT name FROM sales.people", "write crm.people."),
        ("SELECT name FROM crm.peeple", "Did you mean crm.people?"),
        ("SELECT total FROM crm.orders", "orders"),
        ("SELECT name FROM hr.staff", "The databases are sales and crm."),
    ] {
        for tool in ["query_database", "explain_sql"] {
            let error = client.error(tool, json!({"sql": sql}));
            assert!(error.starts_with("no such table") && !error.contains("main."), "{error}");
            assert_has(&error, hint);
        }
    }
    assert_has(&client.query_error("SELECT nmae FROM crm.people"), "Did you mean name?");
    let step = "WITH people AS (SELECT * FROM crm.people WHERE id = 2) SELECT name FROM people";
    assert_eq!(client.query(step)["rows"], json!([["Ben"]]));
}

#[test]
fn only_the_databases_that_the_sql_names_are_opened() {
    let folder = company("DELETE");
    let mut client = start(&folder);
    std::fs::remove_file(folder.join("crm.db")).unwrap();
    assert_eq!(client.query("SELECT count(*), 'crm.people' FROM sales.orders")["rows"][0][0], 3);
    assert_has(&client.query_error(JOINED), "crm.db");
}

#[test]
fn a_model_learns_of_the_other_databases_from_the_context() {
    let folder = company("DELETE");
    let context = start(&folder).call("query_database", json!({"question": "Who ordered most?"}));
    assert_has(text(&context["context"]["other_databases"]), "crm.TABLE");
}

#[test]
fn awkward_names_are_quoted_or_explained() {
    let folder = company("DELETE");
    let mut client = Client::start(&folder, &["main=sales.db", "our-crm=crm.db", "temp=crm.db"]);
    assert_has(&client.query_error("SELECT * FROM people"), "write \"our-crm\".people");
    assert_eq!(client.query("SELECT count(*) FROM main.orders, \"our-crm\".people")["rows"], json!([[6]]));
    assert_has(&client.query_error("SELECT * FROM temp.people"), "NAME=PATH");
    assert_has(
        &client.error("query_database", json!({"sql": "SELECT * FROM main.notes", "database": "our-crm"})),
        "NAME=PATH",
    );
}

#[test]
fn a_database_is_also_named_as_its_lessons_are() {
    let folder = company("DELETE");
    std::fs::create_dir(folder.join("old")).unwrap();
    folder.database("old/crm.db", "CREATE TABLE people(name)");
    Client::start(&folder, &["crm.db"]).set("schema/crm", "the new one");
    let mut client = Client::start(&folder, &["sales.db", "old/crm.db"]);
    assert_eq!(client.call("get_schema", json!({}))["databases"], json!(["sales", "old-crm"]));
    assert_eq!(client.query("SELECT count(*) FROM \"old-crm\".people")["rows"], json!([[0]]));
}

#[test]
fn an_attached_file_gets_stand_ins_for_its_collations() {
    let folder = company("DELETE");
    folder.database(
        "crm.db",
        "CREATE TABLE tags(name COLLATE nocase UNIQUE); INSERT INTO tags VALUES ('b'), ('A');
         PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, 'nocase', 'unicase')",
    );
    let answer = start(&folder).query("SELECT name FROM crm.tags WHERE name = 'a'");
    assert_eq!(answer["rows"], json!([["A"]]));
    assert_has(text(&answer["warnings"][0]), "unicase of tags.name");
}

#[test]
fn an_attached_file_is_read_in_one_committed_state_while_its_owner_writes() {
    for journal in ["DELETE", "WAL"] {
        let folder = company(journal);
        let owner = rusqlite::Connection::open(folder.join("crm.db")).unwrap();
        owner
            .execute_batch(
                "PRAGMA synchronous = OFF; CREATE TABLE accounts(id INTEGER PRIMARY KEY, balance, padding);
                 WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 2000)
                 INSERT INTO accounts SELECT i, 0, zeroblob(500) FROM n",
            )
            .unwrap();
        // A reader's lock would make a commit fail.
        owner.busy_timeout(std::time::Duration::ZERO).unwrap();
        let mut client = start(&folder);
        std::thread::scope(|scope| {
            let reader = scope.spawn(move || {
                for _ in 0..scaled(15) {
                    let answer =
                        client.query("SELECT sum(balance), (SELECT count(*) FROM orders) FROM crm.accounts");
                    assert_eq!(items(&answer["rows"]), [json!([0, 3])], "{journal}");
                }
            });
            while !reader.is_finished() {
                let transfer =
                    "UPDATE accounts SET balance = balance + iif(id = 1, 1, -1) WHERE id IN (1, 2000)";
                owner.execute_batch(transfer).unwrap();
                crate::support::pause(40);
            }
        });
    }
}

#[test]
fn a_suggestion_names_the_databases_as_it_must() {
    let folder = company("DELETE");
    let mut client = start(&folder);
    let wrong = client
        .query("SELECT total FROM sales.orders JOIN crm.people p ON p.id = person WHERE country = 'peru'");
    assert_eq!(client.query(text(&wrong["suggested_sql"]))["rows"], json!([[5]]));
}
