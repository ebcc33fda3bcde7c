//! A folder as a database.

use serde_json::json;

use super::{table_names, write};
use crate::support::client::{Client, command, refusal};
use crate::support::web::{Web, keys};
use crate::support::{Folder, assert_has};

#[test]
fn a_folder_has_the_tables_of_its_files_as_they_are_at_each_call() {
    let folder = Folder::new();
    for name in [
        "orders.csv",
        "deep/er/items.csv",
        ".hidden.csv",
        ".git/x.csv",
        "~$open.csv",
        "built/out.csv",
        "notes.txt",
    ] {
        write(&folder, &format!("data/{name}"), "id\n1\n");
    }
    write(&folder, "data/.gitignore", "built/\n");
    write(&folder, "outside/secret.csv", "id\n1\n");
    #[cfg(unix)]
    for (target, link) in [("outside/secret.csv", "data/link.csv"), ("outside", "data/linked")] {
        std::os::unix::fs::symlink(folder.join(target), folder.join(link)).unwrap();
    }
    let mut client = Client::connect(command(&folder, &["data", "--db", "data/store.db"]));
    assert_eq!(client.query("SELECT count(*) FROM orders JOIN items USING (id)")["rows"], json!([[1]]));
    assert_has(&client.query_error("SELECT * FROM order_"), "Did you mean orders?");
    assert_eq!(table_names(&mut client), ["items", "orders"]);

    write(&folder, "data/orders.csv", "id\n2\n");
    write(&folder, "data/old/orders.jsonl", "{\"id\": 3}");
    std::fs::remove_file(folder.join("data/deep/er/items.csv")).unwrap();
    folder.database("data/crm.db", "CREATE TABLE people(id); INSERT INTO people VALUES (4)");
    assert_eq!(client.query("SELECT * FROM orders, orders_old, crm.people")["rows"], json!([[2, 3, 4]]));
    assert_has(&client.query_error("SELECT * FROM items"), "no such table: items");
    assert_eq!(client.call("get_schema", json!({}))["databases"], json!(["data", "crm"]));
}

#[test]
fn a_question_reads_only_the_files_that_it_needs() {
    let folder = Folder::new();
    for number in 0..30 {
        write(&folder, &format!("data/part{number}.csv"), format!("id,size{number}\n1,2\n"));
    }
    write(&folder, "data/export.csv", "carrier,freight\nUA,3\n");
    let mut client = Client::start(&folder, &["data"]);
    let context = &client.call("query_database", json!({"question": "freight by carrier"}))["context"];
    assert_eq!((&context["tables"][0]["name"], &context["tables"][0]["rows"]), (&json!("export"), &json!(1)));

    assert_eq!(client.query("SELECT size7 FROM part7")["rows"], json!([[2]]));
    let schema = client.call("get_schema", json!({"tables": ["part9"]}));
    assert_eq!(schema["tables"][0]["rows"], 1);
    let schema = client.call("get_schema", json!({}));
    let (read, unread): (Vec<_>, Vec<_>) =
        schema["tables"].as_array().unwrap().iter().partition(|table| table["rows"] == 1);
    assert_eq!(read.iter().map(|table| &table["name"]).collect::<Vec<_>>(), ["export", "part7", "part9"]);
    assert_eq!(
        *unread[0],
        json!({"name": "part0", "kind": "not read yet; name it in tables, or query it", "columns": ["id", "size0"]})
    );
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_the_others_work() {
    let folder = Folder::new();
    write(&folder, "data/good.csv", "broken\n1\n");
    write(&folder, "data/broken.json", "[{");
    let mut client = Client::start(&folder, &["data", "--hide", "broken.salary"]);
    assert_eq!(client.query("SELECT broken FROM good")["rows"], json!([[1]]));
    assert_has(&client.query_error("SELECT * FROM broken"), "broken.json: it is not valid JSON");
    assert_has(&client.error("get_schema", json!({"tables": ["broken"]})), "not valid JSON");
    assert_has(&client.call("get_schema", json!({}))["tables"][1]["error"].to_string(), "not valid JSON");
    write(&folder, "data/broken.json", r#"[{"a": 1, "salary": 2}]"#);
    assert_eq!(client.query("SELECT a FROM broken")["rows"], json!([[1]]));
    client.query_error("SELECT salary FROM broken");
}

#[test]
fn what_is_hidden_stays_hidden_as_files_come_and_go() {
    let folder = Folder::new();
    write(
        &folder,
        "data/hr/staff.csv",
        "Pay of 9100 and more\nname,salary\nAnn,9100\nBo,9200\nTotal,18300\n",
    );
    write(&folder, "data/hr/vault.csv", "code\n7777\n");
    write(&folder, "data/events.jsonl", "{\"a\": 1}\n".repeat(100) + "{\"salary\": 9100}");
    folder.database(
        "data/hr/crm.db",
        "CREATE TABLE people(name, phone); INSERT INTO people VALUES ('Ann', 5550)",
    );
    assert_has(&refusal(command(&folder, &["data", "--hide", "staff.salry"])), "matches no table or column");
    let mut client =
        Client::start(&folder, &["data", "--hide", "staff.salary,vault,events.salary,crm:people.phone"]);
    for [staff, vault, crm] in [["staff", "vault", "crm"], ["staff_hr", "vault_hr", "crm_hr"]] {
        assert_eq!(client.query(&format!("SELECT count(name) FROM {staff}"))["rows"], json!([[2]]));
        client.query(&format!("SELECT name FROM {crm}.people"));
        let mut said = client.call("get_schema", json!({})).to_string()
            + &client.query("SELECT * FROM sqlite_master").to_string();
        for table in [staff, vault, "events", &format!("{crm}.people"), "sqlite_kv_files"] {
            said += &client.query_error(&format!("SELECT * FROM {table}")).replace(table, "");
        }
        assert!(
            ["9100", "18300", "salary", "7777", "vault", "5550"].iter().all(|hidden| !said.contains(hidden)),
            "{said}"
        );
        write(&folder, "data/new/staff.csv", "name\nCy\n");
        write(&folder, "data/new/vault.csv", "code\n1\n");
        folder.database("data/new/crm.db", "CREATE TABLE IF NOT EXISTS other(x)");
    }
}

#[test]
fn no_new_name_and_no_second_way_in_reveals_what_is_hidden() {
    let folder = Folder::new();
    let mut workbook = rust_xlsxwriter::Workbook::new();
    for sheet in ["pay", "rooms"] {
        workbook.add_worksheet().set_name(sheet).unwrap().write_column(0, 0, ["x", sheet]).unwrap();
    }
    write(&folder, "data/a/book.xlsx", workbook.save_to_buffer().unwrap());
    write(&folder, "data/private/bonus.csv", "x\n1\n");
    for name in ["data/a/hr.db", "data/private/hr.db"] {
        folder.database(name, "CREATE TABLE staff(name, salary)");
    }
    let mut client =
        Client::start(&folder, &["data", "own=data/private", "--hide", "book_pay,hr:staff.salary,own:bonus"]);
    assert_has(&client.query_error("SELECT * FROM bonus"), "no such table");

    write(&folder, "data/book.xlsx", workbook.save_to_buffer().unwrap());
    std::fs::rename(folder.join("data/a/hr.db"), folder.join("data/a/people.db")).unwrap();
    assert_eq!(table_names(&mut client), ["book_a_rooms", "book_rooms"]);
    client.query("SELECT name FROM people.staff");
    assert_has(&client.query_error("SELECT salary FROM people.staff"), "no such column");
}

#[test]
fn a_key_gets_only_its_databases_and_never_the_keys_file() {
    let folder = Folder::new();
    write(&folder, "orders.csv", "id\n1\n");
    folder.database("crm.db", "CREATE TABLE people(id)");
    let (files, crm) = (
        keys(&folder, &["add", "files", "--database", "data"]),
        keys(&folder, &["add", "crm", "--database", "crm"]),
    );
    let web = Web::start(&folder, &["data=."]);
    let query = |key: &str, sql: &str| web.call(key, "query_database", json!({"sql": sql}));
    assert!(query(&files, "SELECT * FROM orders").is_ok() && query(&crm, "SELECT * FROM people").is_ok());
    for (key, table) in [(&files, "crm.people"), (&files, "keys"), (&crm, "data.orders")] {
        assert_has(&query(key, &format!("SELECT * FROM {table}")).unwrap_err(), "no such table");
    }
}

#[test]
fn a_question_with_no_database_gets_the_one_that_fits_it() {
    let folder = Folder::new();
    folder.database("shop.db", "CREATE TABLE customers(city); INSERT INTO customers VALUES ('Oslo')");
    folder.database("club.db", "CREATE TABLE customers(city); INSERT INTO customers VALUES ('Lisbon')");
    write(&folder, "flights.csv", "carrier,delay\nUA,3\n");
    let mut client = Client::start(&folder, &["shop.db", "club.db", "flights.csv"]);
    client.set("term/club/regular", "came twice");
    for (question, database) in [
        ("Which carrier has the longest delays?", "flights"),
        ("How many customers are there?", "shop"),
        ("How many customers live in Lisbon?", "club"),
        ("How many regulars?", "club"),
        ("What is the weather?", "shop"),
    ] {
        assert_eq!(
            client.call("query_database", json!({"question": question}))["context"]["database"],
            database,
            "{question}"
        );
    }
}
