//! How explanations reach a client. The `analysis` crate tests their wording.

use serde_json::json;

use crate::support::assert_has;
use crate::support::client::text;
use crate::support::shop::shop;

#[test]
fn the_plan_is_put_into_words() {
    let (mut client, _folder) = shop(&[]);
    let sql = "SELECT name FROM orders o CROSS JOIN customers c ON c.id = o.customer_id ORDER BY freight";
    let explained = client.call("explain_sql", json!({"sql": sql}));
    assert_eq!(explained["tables"], json!(["orders", "customers"]));
    assert_eq!(
        explained["plan"],
        json!([
            "Reads every row of orders (a full scan).",
            "Looks up rows of customers by its primary key, which is an index.",
            "Sorts the rows, as no index has them in that order.",
        ])
    );
    let plan =
        &client.call("explain_sql", json!({"sql": "DELETE FROM orders WHERE customer_id = 1"}))["plan"];
    assert_eq!(*plan, json!(["Looks up rows of orders by customer_id, using the index orders_by_customer."]));
}

#[test]
fn explaining_runs_nothing_and_still_warns() {
    let (mut client, _folder) = shop(&["--timeout", "3600"]);
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
    assert_has(text(&client.call("explain_sql", json!({"sql": endless}))["explanation"]), "repeating");
    for (sql, warning) in [
        ("DELETE FROM orders", "every row of orders"),
        ("UPDATE customers SET name = 'x' WHERE country = 'usa'", "Did you mean 'USA'?"),
        ("SELECT 1 FROM customers WHERE id NOT IN (SELECT referred_by FROM customers)", "holds a NULL"),
    ] {
        assert_has(text(&client.call("explain_sql", json!({"sql": sql}))["warnings"][0]), warning);
    }
    assert_eq!(client.query("SELECT count(*) FROM orders")["rows"], json!([[4]]));
    for (sql, error) in [
        ("UPDATE customers SET nmae = 'x'", "Did you mean name?"),
        ("INSERT INTO ordrs VALUES (1)", "Did you mean orders?"),
        ("SELECT \"nmae\" FROM customers", "Did you mean name?"),
        ("DROP TABLE orders", "only SELECT, INSERT, UPDATE and DELETE"),
        ("SELECT 1; DELETE FROM orders", "one statement"),
    ] {
        assert_has(&client.error("explain_sql", json!({"sql": sql})), error);
    }
}

#[test]
fn huge_and_deep_sql_gets_an_answer_or_a_refusal() {
    let (mut client, _folder) = shop(&[]);
    let nested = |before: &str, depth: usize, after: &str| {
        format!("SELECT {}1{}", before.repeat(depth), after.repeat(depth))
    };
    let doubling: String =
        (1..40).map(|n| format!(", t{n} AS (SELECT a.x FROM t{0} a, t{0} b)", n - 1)).collect();
    let statements = [
        nested("(", 40_000, ")"),
        nested("(SELECT ", 9_000, ")"),
        nested("(SELECT ", 30, ")"),
        nested("NOT ", 990, ""),
        nested("1 + ", 990, ""),
        nested("abs(", 900, ")"),
        nested("1 UNION SELECT ", 499, ""),
        format!("DELETE FROM orders WHERE {}1", "id = 1 OR ".repeat(9_000)),
        format!("WITH t0 AS (SELECT 1 x){doubling} DELETE FROM orders WHERE id IN t39"),
        format!("SELECT id FROM orders WHERE id IN ({}1)", "12345, ".repeat(14_000)),
        format!("SELECT '{}'", "x".repeat(200_000)),
    ];
    for (sql, tool) in statements.iter().flat_map(|sql| [(sql, "explain_sql"), (sql, "query_database")]) {
        match client.attempt(tool, json!({"sql": sql})) {
            Ok(answer) => assert!(answer.to_string().len() <= 32_000),
            Err(refusal) => assert!(
                !refusal.contains("process stopped") && !refusal.contains("time limit"),
                "{refusal}: {}",
                &sql[..60]
            ),
        }
    }
}
