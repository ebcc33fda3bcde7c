use serde_json::{Value, json};

use crate::support::client::{Client, items, text};
use crate::support::host::Host;
use crate::support::shop::shop;
use crate::support::{Folder, assert_has};

#[test]
fn a_cell_is_exact_or_marked() {
    let (mut client, _folder) = shop(&[]);
    for (expression, cell) in [
        ("9007199254740992", json!(9007199254740992_i64)),
        ("9007199254740993", json!({"type": "integer", "value": "9007199254740993"})),
        ("-9223372036854775808", json!({"type": "integer", "value": "-9223372036854775808"})),
        ("0.1 + 0.2", json!(0.1 + 0.2)),
        ("2.0", json!(2.0)),
        ("-1e999", json!({"type": "real", "value": "-Infinity"})),
        ("NULL", json!(null)),
        ("'a' || char(0) || '🦀'", json!("a\0🦀")),
        ("CAST(x'61ff62' AS TEXT)", json!({"type": "text", "value": "a\u{FFFD}b", "bytes": 3})),
        ("x''", json!({"type": "blob", "value": "", "bytes": 0})),
        ("zeroblob(5000000)", json!({"type": "blob", "value": "00".repeat(64), "bytes": 5000000})),
    ] {
        assert_eq!(client.query(&format!("SELECT {expression}"))["rows"], json!([[cell]]), "{expression}");
    }
}

#[test]
fn columns_survive_shared_names_and_empty_results() {
    let (mut client, _folder) = shop(&[]);
    assert_eq!(
        client.call("kv_query", json!({"sql": "SELECT 1 a, 2 a"})),
        json!({"warnings": [], "unchecked": [], "columns": ["a", "a"], "rows": [[1, 2]]})
    );
    assert_eq!(
        client.call("kv_query", json!({"sql": "SELECT 1 a WHERE 0"})),
        json!({"warnings": [], "unchecked": [], "columns": ["a"], "rows": []})
    );
}

#[test]
fn text_is_cut_only_when_its_row_alone_is_too_large() {
    let (mut client, _folder) = shop(&[]);
    let sql = "SELECT 'short', printf('%.*c', column1, 'é'), printf('%.*c', column1, '\"') FROM (VALUES (5000), (5000), (900000))";
    let mut cursor = Value::Null;
    for is_whole in [true, true, false] {
        let page = client.call("query_database", json!({"sql": sql, "cursor": cursor}));
        let [row] = items(&page["rows"]) else { panic!("{page}") };
        assert!(page.to_string().len() <= 32_000 && row[0] == "short");
        assert!(if is_whole {
            text(&row[1]).len() == 10_000
        } else {
            row[1]["bytes"] == 1_800_000 && row[2]["bytes"] == 900_000
        });
        cursor = page["next_cursor"].clone();
    }
    assert!(cursor.is_null());
    let wide = format!("SELECT {}", vec!["zeroblob(9) b"; 1900].join(", "));
    assert_has(&client.query_error(&wide), "select fewer columns");
}

#[test]
fn there_is_a_cursor_exactly_when_rows_remain() {
    let (mut client, _folder) = shop(&[]);
    for (limit, has_more) in [(3, true), (4, false), (5, false)] {
        let page = client.call("query_database", json!({"sql": "SELECT id FROM customers", "limit": limit}));
        assert_eq!(page.get("next_cursor").is_some(), has_more);
    }
}

fn numbers(folder: &Folder) -> Client {
    folder.database(
        "n.db",
        "CREATE TABLE t(n, padding); WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 1000)
         INSERT INTO t SELECT n, printf('%.*c', n % 97, 'x') FROM c",
    );
    Client::start(folder, &["n.db", "--max-bytes", "4000"])
}

#[test]
fn paging_gives_each_row_once() {
    let folder = Folder::new();
    let mut client = numbers(&folder);
    for (sql, limit) in
        [("SELECT * FROM t", json!(null)), ("SELECT n FROM t", json!(null)), ("SELECT n FROM t", json!(333))]
    {
        let (mut seen, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let page = client.call("query_database", json!({"sql": sql, "limit": limit, "cursor": cursor}));
            assert!(
                page.to_string().len() <= 4000
                    && items(&page["rows"]).len() <= limit.as_u64().unwrap_or(200) as usize
            );
            seen.extend(items(&page["rows"]).iter().map(|row| row[0].as_u64().unwrap()));
            cursor = page["next_cursor"].clone();
            if cursor.is_null() {
                break;
            }
        }
        assert!(seen.into_iter().eq(1..=1000));
    }
}

#[test]
fn a_cursor_notices_changed_rows_and_other_queries() {
    let folder = Folder::new();
    let (mut client, owner) = (numbers(&folder), Host::plain(folder.join("n.db")));
    let mut call = json!({"sql": "SELECT n FROM t WHERE n > ?", "params": [0], "limit": 2});
    call["cursor"] = client.call("query_database", call.clone())["next_cursor"].clone();
    for (argument, other) in [("sql", json!("SELECT -n FROM t WHERE n > ?")), ("params", json!([-1]))] {
        let mut foreign = call.clone();
        foreign[argument] = other;
        assert_has(&client.error("query_database", foreign), "belongs to another query");
    }
    owner.run("DELETE FROM t WHERE n = 3");
    assert_eq!(client.call("query_database", call.clone())["rows"], json!([[4], [5]]));
    owner.run("DELETE FROM t WHERE n = 1");
    assert_has(&client.error("query_database", call), "rows already sent have changed");
}

#[test]
fn a_query_on_the_store_is_checked_too() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--max-bytes", "1000"]);
    for number in 0..50 {
        client.set(&format!("note/{number}"), "some text");
    }
    let page =
        client.call("kv_query", json!({"sql": "SELECT * FROM kv WHERE expires_at = NULL OR key <> ''"}));
    assert_has(text(&page["warnings"][0]), "IS NULL");
    assert!(page.to_string().len() <= 1000 && page["next_cursor"].is_string(), "{page}");
    assert!(page.get("restatement").is_none());
}

#[test]
fn errors_help_to_mend_the_sql() {
    let (mut client, _folder) = shop(&[]);
    for (sql, help) in [
        ("SELECT 1; SELECT 2", "one statement at a time"),
        ("SELECT 1; SELEC", "one statement at a time"),
        ("```sql\nSELECT 1\n```\n```sql\nSELECT 2\n```", "one statement at a time"),
        (" -- nothing", "empty"),
        ("SELECT 1\0; more", "NUL"),
        ("SELECT id,\n  nmae FROM customers", "line 2, column 3: nmae FROM customers. Did you mean name?"),
        ("SELECT \"nmae\" FROM customers", "Did you mean name?"),
        ("SELECT * FROM customers WHERE country = \"USA\"", "a string takes single quotes: 'USA'"),
        ("SELECT freight FROM customers", "With a join, there is orders.freight"),
        ("SELECT * FROM order_lines", "Did you mean \"order lines\""),
        ("SELECT year(placed) FROM orders", "strftime('%Y', d)"),
        ("SELECT lenght(name) FROM products", "Did you mean length"),
        ("SELECT id FROM orders, customers", "Put its table's name"),
        ("SELECT TOP 3 name FROM products", "syntax error, at line 1, column 12"),
        ("UPDATE customers SET name = 'x'", "read-only"),
    ] {
        assert_has(&client.query_error(sql), help);
    }
    assert_has(&client.error("get_schema", json!({"database": "shpo"})), "Did you mean shop?");
    assert_has(&client.error("query_database", json!({})), "give a question, or sql");
    assert_eq!(client.query("```sql\nSELECT 1;\n```")["rows"], json!([[1]]));
}

#[test]
fn a_query_on_the_store_that_takes_its_times_for_dates_is_given_the_right_form() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("new", "note");
    let mut older_than = |time: &str| {
        client.call("kv_query", json!({"sql": format!("SELECT key FROM kv WHERE updated_at < {time}")}))
    };
    assert_has(text(&older_than("date('now', '-90 days')")["warnings"][0]), "unixepoch('now','-90 days')");
    let right = older_than("unixepoch('now','-90 days')");
    assert_eq!((&right["rows"], &right["warnings"]), (&json!([]), &json!([])));
}
