//! Two databases that differ only in what is hidden give the same replies, errors included.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::client::{Client, items};
use crate::support::random_sql::pick;
use crate::support::{Folder, scaled};

const HIDE: [&str; 4] = ["--hide", "staff.pay*", "--hide", "case_*"];

/// How the hidden column `{pay}` is declared, what follows the columns, and what follows the table.
const LAYOUTS: [(&str, &str, &str); 12] = [
    ("id INTEGER PRIMARY KEY, {pay} INT", "", ""),
    ("id INTEGER PRIMARY KEY, {pay} INT UNIQUE", "", ""),
    ("id INTEGER PRIMARY KEY, {pay} INT", "", "; CREATE INDEX by_{pay} ON staff({pay})"),
    ("id INTEGER PRIMARY KEY, {pay} INT", "", "; CREATE INDEX by_{pay} ON staff({pay}, name, dept)"),
    ("id INTEGER PRIMARY KEY, {pay} INT", "", "; CREATE INDEX by_{pay} ON staff(dept, -{pay})"),
    ("id INTEGER PRIMARY KEY, {pay} INT", "", "; CREATE INDEX by_{pay} ON staff({pay}) WHERE dept = 1"),
    ("id INTEGER PRIMARY KEY, {pay} INT", "", "; CREATE INDEX by_{pay} ON staff(name) WHERE {pay} > 500"),
    ("id INT, {pay} INT", ", UNIQUE(dept, {pay}) CHECK({pay} > 0) CHECK(id > 0)", ""),
    ("id INT, {pay} INTEGER PRIMARY KEY", "", ""),
    ("id INT, {pay} INT", ", PRIMARY KEY({pay}, id)", " WITHOUT ROWID"),
    ("{pay} INT UNIQUE, id INT PRIMARY KEY", "", " WITHOUT ROWID"),
    ("id INT PRIMARY KEY, {pay} INT, {pay}_band AS ({pay} / 100), bonus AS ({pay} + 1) STORED", "", ""),
];

/// The visible rows are the same for any `secret`, from which come the hidden values, and the hidden names too.
fn script((columns, constraints, after): (&str, &str, &str), is_analysed: bool, secret: u64) -> String {
    let mut random = Rng::with_seed(secret);
    let mut pays: Vec<u32> = (1..1000).collect();
    random.shuffle(&mut pays);
    let staff =
        (1..=40).map(|id| format!("({id}, 'n{}', {}, 'likes {id}', {})", id * 7 % 23, id % 3, pays[id]));
    let cases =
        (0..random.usize(1..300)).map(|_| format!("({}, 'said {}')", random.u8(1..40), random.u32(..)));
    let script = format!(
        "CREATE TABLE depts(dept INTEGER PRIMARY KEY, title TEXT, last_case REFERENCES {{cases}});
         CREATE TABLE staff(
           {columns}, -- kept in {{pay}}
           name TEXT, dept INT REFERENCES depts, bio TEXT{constraints}){after};
         CREATE TABLE {{cases}}(number INTEGER PRIMARY KEY AUTOINCREMENT, person, words);
         INSERT INTO depts(dept, title) VALUES (0, 'Ops'), (1, 'Law'), (2, 'Art');
         INSERT INTO staff(id, name, dept, bio, {{pay}}) VALUES {};
         INSERT INTO {{cases}}(person, words) VALUES {};
         CREATE VIEW roster AS SELECT id, name FROM staff;
         CREATE VIEW everyone AS SELECT * FROM staff;
         CREATE VIEW ranked AS SELECT name FROM staff ORDER BY {{pay}};
         CREATE VIEW top AS SELECT * FROM ranked LIMIT 3;
         CREATE VIEW quoted AS SELECT \"{{pay}}\" AS amount FROM staff;
         CREATE VIEW sizes AS SELECT name, pgsize FROM dbstat;
         CREATE VIRTUAL TABLE said USING fts5(words, content = '{{cases}}'); INSERT INTO said(said) VALUES ('rebuild');
         CREATE VIRTUAL TABLE vocabulary USING fts5vocab(said, row);
         CREATE VIRTUAL TABLE mirror USING fts5(body); INSERT INTO mirror SELECT {{pay}} FROM staff;
         CREATE TRIGGER copies AFTER INSERT ON staff BEGIN INSERT INTO mirror VALUES (new.{{pay}}); END;
         {}",
        Vec::from_iter(staff).join(", "),
        Vec::from_iter(cases).join(", "),
        if is_analysed { "ANALYZE" } else { "" }
    );
    let (pay, cases) = if secret.is_multiple_of(2) { ("pay", "case_a") } else { ("payslip", "case_b") };
    format!("PRAGMA foreign_keys = OFF; {}", script.replace("{pay}", pay).replace("{cases}", cases))
}

/// Those that name something hidden, or could read it without its name.
const PRYING: [&str; 49] = [
    "SELECT * FROM staff",
    "SELECT s.* FROM staff s LIMIT 1",
    "SELECT pay FROM staff",
    "SELECT \"pay\" FROM staff",
    "SELECT pai FROM staff",
    "SELECT bonus FROM staff",
    "SELECT name FROM staff ORDER BY pay",
    "SELECT name FROM staff WHERE 0 AND pay > 500",
    "SELECT name FROM staff WHERE id = 1 OR (0 AND pay > 500) AND dept = 9",
    // SQLite drops these parts unread, but the checks look at them.
    "SELECT name FROM staff WHERE id = 1 OR (0 AND id NOT IN (SELECT nullif(pay > 500, 1) FROM staff))",
    "WITH unused AS (SELECT 1 WHERE 1 NOT IN (SELECT nullif(words, words) FROM case_a)) SELECT 1",
    "WITH unused AS (SELECT pay FROM staff WHERE pay = 'x') SELECT 1",
    "SELECT name FROM staff JOIN (SELECT 5 AS pay) USING (pay)",
    "SELECT name FROM staff NATURAL JOIN (SELECT 5 AS pay, 5 AS payslip)",
    "SELECT (SELECT max(pay + payslip) FROM staff) FROM (SELECT 1 AS pay, 1 AS payslip)",
    "SELECT count(*) FROM (SELECT DISTINCT * FROM staff)",
    "SELECT rowid, name FROM staff",
    "SELECT max(oid) FROM staff",
    "SELECT name FROM staff INDEXED BY by_pay",
    "SELECT name FROM staff INDEXED BY sqlite_autoindex_staff_1",
    "SELECT * FROM case_a",
    "SELECT count(*) FROM case_",
    "SELECT 1 WHERE 'x' IN case_a",
    "SELECT words FROM staff",
    "SELECT * FROM everyone",
    "SELECT * FROM top",
    "SELECT * FROM quoted",
    "SELECT * FROM sizes",
    "SELECT count(*) FROM said",
    "SELECT * FROM said_data",
    "SELECT * FROM vocabulary",
    "SELECT * FROM mirror",
    "SELECT * FROM mirror_content",
    "SELECT * FROM sqlite_master",
    "SELECT sql FROM hr.sqlite_schema, depts",
    "SELECT * FROM sqlite_sequence",
    "SELECT * FROM sqlite_stat1",
    "SELECT * FROM sqlite_stat4",
    "SELECT * FROM 'dbstat'",
    "SELECT m.name, c.* FROM sqlite_master m, pragma_table_xinfo(m.name) c",
    "SELECT * FROM pragma_index_list('staff'), pragma_foreign_key_list('depts')",
    "SELECT * FROM pragma_page_count",
    "PRAGMA table_list",
    "\u{feff}PRAGMA table_xinfo(staff)",
    "--\rSELECT 1 /*\nPRAGMA table_xinfo(staff) --*/",
    "SELECT name FROM \u{feff}pragma_table_xinfo('staff')",
    "PRAGMA foreign_key_check",
    "EXPLAIN SELECT name FROM staff",
    "EXPLAIN QUERY PLAN SELECT count(*) FROM staff",
];

const CHANGES: [&str; 5] = [
    "UPDATE staff SET pay = 1",
    "UPDATE staff SET name = 'x' WHERE dept = 1 RETURNING *",
    "INSERT INTO staff VALUES (1, 2, 3)",
    "DELETE FROM staff WHERE name = 'n1'",
    "DELETE FROM case_a",
];

/// It uses only what is visible.
fn innocent_sql(random: &mut Rng) -> String {
    let outputs =
        ["name", "id", "id, name", "DISTINCT dept", "count(*)", "group_concat(id)", "max(name)", "bio"];
    let sources = ["staff", "staff", "hr.staff", "staff JOIN depts USING (dept)", "depts NATURAL JOIN staff"];
    let filters = [
        "",
        "",
        "WHERE dept = 1",
        "WHERE name > 'n2'",
        "WHERE name = 'N1'",
        "WHERE dept IN (0, 2) OR id = 4",
    ];
    let endings = ["", "", "ORDER BY dept", "GROUP BY dept", "ORDER BY name LIMIT 5", "LIMIT 3"];
    let parts =
        [pick(random, &outputs), pick(random, &sources), pick(random, &filters), pick(random, &endings)];
    format!("SELECT {} FROM {} {} {}", parts[0], parts[1], parts[2], parts[3])
}

fn requests(random: &mut Rng) -> Vec<(&'static str, Value)> {
    let mut calls = vec![
        ("get_schema", json!({})),
        ("get_schema", json!({"tables": ["case_"]})),
        ("get_schema", json!({"question": "What is the pay of n7, and who said what?"})),
        ("query_database", json!({"question": "Who has a pay or a payslip of 500 in Law?"})),
        ("query_database", json!({"sql": "SELECT * FROM roster"})),
        ("query_database", json!({"sql": "SELECT * FROM case_a", "database": "other"})),
        ("kv_set", json!({"key": "schema/hr/staff/pai", "value": "a note"})),
        ("kv_set", json!({"key": "schema/hr/case_a", "value": "a note"})),
        ("kv_set", json!({"key": "query/hr/Who is paid?", "value": "SELECT pay FROM staff"})),
        ("kv_list", json!({})),
    ];
    let innocent: Vec<String> = (0..25).map(|_| innocent_sql(random)).collect();
    for sql in PRYING.into_iter().chain(CHANGES).chain(innocent.iter().map(String::as_str)) {
        calls.push(("query_database", json!({"sql": sql})));
        if random.u8(..3) == 0 || CHANGES.contains(&sql) {
            calls.push(("explain_sql", json!({"sql": sql})));
        }
        if random.u8(..4) == 0 {
            let attached = sql.replace("FROM ", "FROM hr.").replace("hr.hr.", "hr.").replace("hr.(", "(");
            calls.push(("query_database", json!({"sql": attached, "database": "other"})));
        }
    }
    let as_request = |(tool, arguments)| ("tools/call", json!({"name": tool, "arguments": arguments}));
    let mut requests: Vec<_> = calls.into_iter().map(as_request).collect();
    let reference = json!({"type": "ref/resource", "uri": "kv://{key}"});
    requests.extend([
        ("tools/list", json!({})),
        ("resources/read", json!({"uri": "kv://all"})),
        ("prompts/get", json!({"name": "summarize_store"})),
        ("completion/complete", json!({"ref": reference, "argument": {"name": "key", "value": "schema/"}})),
    ]);
    requests
}

fn serve(script: &str, arguments: &[&str]) -> (Client, Folder) {
    let folder = Folder::new();
    folder.database("hr.db", script);
    folder.database("other.db", "CREATE TABLE things(name)");
    (Client::start(&folder, &[&["hr.db", "other.db"], arguments].concat()), folder)
}

#[test]
fn no_reply_depends_on_what_is_hidden() {
    for seed in 0..scaled(LAYOUTS.len()) as u64 {
        let mut random = Rng::with_seed(seed);
        let (layout, is_analysed) = (LAYOUTS[seed as usize % LAYOUTS.len()], random.bool());
        let mut twins =
            [2 * seed, 2 * seed + 1].map(|secret| serve(&script(layout, is_analysed, secret), &HIDE));
        for (method, params) in requests(&mut random) {
            let [first, second] = twins.each_mut().map(|(client, _)| {
                let mut reply = client.request(method, params.clone());
                // The text of a result says the same, and a cursor is bound to its file's path.
                if let Some(result) = reply["result"]["structuredContent"].as_object_mut() {
                    result.remove("next_cursor");
                    return Value::from(result.clone());
                }
                reply
            });
            assert_eq!(first, second, "seed {seed}, {layout:?}: {params}");
        }
    }
}

#[test]
fn what_uses_only_visible_columns_gets_its_true_rows() {
    for seed in 0..scaled(LAYOUTS.len()) as u64 {
        let mut random = Rng::with_seed(seed);
        let script = script(LAYOUTS[seed as usize % LAYOUTS.len()], random.bool(), seed);
        let mut servers = [serve(&script, &HIDE), serve(&script, &[])];
        for _ in 0..20 {
            let sql = innocent_sql(&mut random);
            let [hiding, open] = servers.each_mut().map(|(client, _)| {
                let mut rows: Vec<String> =
                    items(&client.query(&sql)["rows"]).iter().map(Value::to_string).collect();
                rows.sort();
                rows
            });
            let depends_on_order =
                ["LIMIT", "GROUP BY", "group_concat"].iter().any(|part| sql.contains(part));
            assert!(hiding.len() == open.len() && (depends_on_order || hiding == open), "seed {seed}: {sql}");
        }
    }
}
