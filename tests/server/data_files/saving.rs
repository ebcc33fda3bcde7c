//! `save_result`, and the `query` command.

use serde_json::{Value, json};

use super::write;
use crate::support::client::Client;
use crate::support::{Folder, assert_has, owner};

const ROW: &str = "SELECT 1 AS n, -2.5 AS n, NULL AS none, '=1+1' AS formula, 'Zoë \"Z\"' AS name, x'00ff' AS bytes, 9007199254740993 AS id";

fn save(client: &mut Client, sql: &str, file: &str) -> Result<Value, String> {
    client.attempt("save_result", json!({"sql": sql, "file": file}))
}

fn saved_files(folder: &Folder) -> Vec<String> {
    let files = std::fs::read_dir(folder.join("out")).unwrap();
    files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn each_format_has_every_value_and_no_formula() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--save-to", "out"]);
    let mut saved = |file: &str| {
        let reply = save(&mut client, ROW, file).unwrap();
        assert!(reply["rows"] == 1 && reply["path"].as_str().unwrap().ends_with(file));
        (std::fs::read(folder.join("out").join(file)).unwrap(), reply["warnings"].to_string())
    };
    let (csv, warnings) = saved("a.csv");
    assert_eq!(
        String::from_utf8(csv).unwrap(),
        "\u{feff}n,n,none,formula,name,bytes,id\n1,-2.5,,'=1+1,\"Zoë \"\"Z\"\"\",00ff,9007199254740993\n"
    );
    assert_has(&warnings, "formula");
    assert_eq!(
        serde_json::from_slice::<Value>(&saved("a.jsonl").0).unwrap(),
        json!({"n": 1, "n_2": -2.5, "none": null, "formula": "=1+1", "name": "Zoë \"Z\"", "bytes": "00ff", "id": 9007199254740993_i64})
    );
    saved("a.xlsx");
    let back = owner::json(
        &folder,
        &["query", "SELECT n, n_2, none, formula, name, id - 1 FROM Sheet1", "out/a.xlsx"],
    );
    assert_eq!(back["rows"], json!([[1, -2.5, null, "=1+1", "Zoë \"Z\"", 9007199254740992_i64]]));
}

#[test]
fn all_rows_are_saved_with_the_warnings_on_their_query() {
    let folder = Folder::new();
    folder.database("a.db", "CREATE TABLE t(city, secret); INSERT INTO t VALUES ('Oslo', 1)");
    let mut client = Client::start(&folder, &["a.db", "--save-to", "out", "--hide", "t.secret"]);
    let arguments =
        json!({"sql": "SELECT value FROM generate_series(1, ?)", "params": [30_000], "file": "many.csv"});
    assert_eq!(client.call("save_result", arguments)["rows"], 30_000);
    assert_eq!(std::fs::read_to_string(folder.join("out/many.csv")).unwrap().lines().last(), Some("30000"));
    assert_has(
        &save(&mut client, "SELECT city FROM t WHERE city = 'oslo'", "none.csv").unwrap()["warnings"]
            .to_string(),
        "'Oslo'",
    );
    assert!(save(&mut client, "SELECT * FROM t", "hidden.csv").is_err());
}

#[test]
fn a_save_replaces_nothing_stays_in_its_folder_and_leaves_no_part() {
    let folder = Folder::new();
    write(&folder, "out/mine.csv", "mine");
    let mut client = Client::start(&folder, &["--save-to", "out", "--timeout", "1"]);
    for (sql, file, cause) in [
        ("SELECT 1", "mine.csv", "nothing is overwritten"),
        ("SELECT 1", "../a.csv", "no folder"),
        ("SELECT 1", "..\\a.csv", "no folder"),
        ("SELECT 1", ".a.csv", "plain file name"),
        ("SELECT 1", "a.sh", "must end in"),
        ("DELETE FROM kv", "a.csv", "read-only"),
        ("SELECT iif(value < 9999, value, json('{')) FROM generate_series(1, 9999)", "a.csv", "JSON"),
        ("SELECT printf('%.40000c', 'x')", "a.xlsx", "32,767"),
        ("SELECT value FROM generate_series(1, 1000000000000)", "a.jsonl", "time limit"),
    ] {
        assert_has(&save(&mut client, sql, file).unwrap_err(), cause);
    }
    assert_eq!(
        (saved_files(&folder), std::fs::read(folder.join("out/mine.csv")).unwrap()),
        (vec!["mine.csv".into()], b"mine".into())
    );

    for (arguments, cause) in [(&[][..], "--save-to"), (&["--save-to", "out", "--read-only"], "read-only")] {
        let mut client = Client::start(&folder, arguments);
        assert!(!client.tool_names().contains(&"save_result".into()));
        assert_has(&save(&mut client, "SELECT 1", "a.csv").unwrap_err(), cause);
    }
}

#[test]
fn query_prints_a_table_and_warns_on_stderr() {
    let folder = Folder::new();
    write(&folder, "t.csv", "city,n\n東京,5\nOslo\u{1b}[2J,\nRome,1200\n");
    let table = owner::run(&folder, &["query", "-- all\nSELECT * FROM t", "t.csv"]);
    assert_eq!(
        table,
        "city              n\n-------------  ----\n東京              5\nOslo\\u{1b}[2J  NULL\nRome           1200\n"
    );

    let output =
        owner::owner(&folder, &["query", "SELECT n FROM t WHERE city = 'rome'", "t.csv"]).output().unwrap();
    assert!(output.status.success() && output.stdout == b"n\n-\n");
    assert_has(
        &String::from_utf8(output.stderr).unwrap(),
        "suggested_sql: SELECT n FROM t WHERE city = 'Rome'",
    );

    assert_has(
        &owner::run(&folder, &["query", "SELECT * FROM t", "t.csv", "--output", "t.jsonl"]),
        "Saved 3 rows",
    );
    assert_has(
        &owner::fails(&folder, 1, &["query", "SELECT 1", "t.csv", "--output", "t.csv"]),
        "nothing is overwritten",
    );
    assert_has(&owner::fails(&folder, 1, &["query", "SELECT 1", "typo.csv"]), "no such file");
    assert_has(&owner::fails(&folder, 2, &["query", "t.csv", "SELECT 1"]), "give the SQL first");
    assert!(!folder.join("store.db").exists());

    owner::run(&folder, &["set", "color", "blue"]);
    assert_eq!(owner::json(&folder, &["query", "SELECT value FROM kv"])["rows"], json!([["blue"]]));
}
