//! How the checks reach a client. The `analysis` crate tests each rule.

use serde_json::json;

use crate::support::assert_has;
use crate::support::client::{Client, items, text};
use crate::support::shop::shop;

#[test]
fn a_warning_comes_with_the_rows_and_lowers_the_confidence() {
    let (mut client, _folder) = shop(&[]);
    let wrong = client.query("SELECT id FROM orders WHERE shipped = NULL");
    assert!(text(&wrong["warnings"][0]).contains("Use IS NULL") && wrong["confidence"] == "low", "{wrong}");
    let right = client.query("SELECT id FROM orders WHERE shipped IS NULL");
    assert_eq!((&right["warnings"], &right["confidence"]), (&json!([]), &json!("medium")));
}

#[test]
fn looking_for_a_tie_adds_no_row_to_any_page() {
    let (mut client, _folder) = shop(&[]);
    let mut call = json!({"sql": "SELECT kind, sum(id) n FROM products GROUP BY 1 ORDER BY n DESC LIMIT 2;", "limit": 1});
    let first = client.call("query_database", call.clone());
    call["cursor"] = first["next_cursor"].clone();
    let second = client.call("query_database", call);
    assert!([&first, &second].iter().all(|page| items(&page["rows"]).len() == 1));
    assert_eq!(second["confidence"], "low");
    assert!(
        second.get("next_cursor").is_none() && text(&second["restatement"]).ends_with("Stops after 2 rows.")
    );
}

#[test]
fn the_question_reaches_the_checks() {
    let (mut client, _folder) = shop(&[]);
    let joined = "SELECT count(*) FROM customers c JOIN orders ON customer_id = c.id";
    for (sql, question, confidence) in [
        (joined, "How many customers have ordered?", "low"),
        (joined, "How many orders have a customer?", "medium"),
    ] {
        assert_eq!(
            client.call("query_database", json!({"sql": sql, "question": question}))["confidence"],
            confidence,
            "{question}"
        );
    }
}

#[test]
fn confidence_is_high_only_for_the_confirmed_sql_of_this_very_question() {
    let (mut client, _folder) = shop(&[]);
    client.set("query/shop/How many orders over 5?", "SELECT count(*) FROM orders WHERE freight > 5");
    client.set("query/shop/Who is in Chile?", "SELECT name FROM customers WHERE country = 'Chile'");
    for (question, sql, confidence) in [
        ("how many  orders over 5", "select COUNT(*)\nfrom orders where freight>5;", "high"),
        ("How many orders over 6?", "SELECT count(*) FROM orders WHERE freight > 5", "medium"),
        ("How many orders over 5?", "SELECT count(*) FROM orders WHERE freight >= 5", "medium"),
        ("Who is from Chile?", "SELECT name FROM customers WHERE country = 'Chile'", "low"),
    ] {
        assert_eq!(
            client.call("query_database", json!({"sql": sql, "question": question}))["confidence"],
            confidence,
            "{question}"
        );
    }
}

#[test]
fn confirmed_sql_draws_no_warning_until_the_data_gives_a_new_one() {
    let (mut client, folder) = shop(&[]);
    let database = rusqlite::Connection::open(folder.path().join("shop.db")).unwrap();
    database
        .execute_batch(
            "CREATE TABLE t(state TEXT, fee); INSERT INTO t VALUES ('open', 1), (NULL, 2), ('done', 3)",
        )
        .unwrap();
    let (question, sql) = ("What is the usual open fee?", "SELECT avg(fee) FROM t WHERE state <> 'done'");
    let ask = |client: &mut Client| client.call("query_database", json!({"sql": sql, "question": question}));
    assert_eq!(ask(&mut client)["confidence"], "low");

    client.set(&format!("query/shop/{question}"), sql);
    database.execute_batch("INSERT INTO t VALUES (NULL, 4), ('open', 5)").unwrap();
    let answer = ask(&mut client);
    assert_eq!((&answer["warnings"], &answer["confidence"]), (&json!([]), &json!("high")));
    assert!(answer.get("suggested_sql").is_none());

    database.execute_batch("INSERT INTO t VALUES ('open', 'NA')").unwrap();
    assert_has(&ask(&mut client)["warnings"].to_string(), "'NA', which counts as 0");
    client.set(&format!("query/shop/{question}"), sql);
    assert_eq!(ask(&mut client)["confidence"], "high");
}

#[test]
fn the_reply_to_sql_has_the_terms_that_its_question_uses() {
    let (mut client, _folder) = shop(&[]);
    client.set("term/shop/net revenue", "Revenue without fuel.");
    client.set("term/shop/churn", "Customers who left.");
    let answer =
        client.call("query_database", json!({"sql": "SELECT 1", "question": "What is our net revenue?"}));
    assert_eq!(answer["terms"], json!([{"term": "net revenue", "definition": "Revenue without fuel."}]));
}

#[test]
fn the_pages_of_a_large_grouping_with_ties_fit_together() {
    let (mut client, folder) = shop(&[]);
    let fill =
        "CREATE TABLE big AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
                SELECT printf('%0400d', i * 7919 % 100003) AS label FROM n";
    rusqlite::Connection::open(folder.path().join("shop.db")).unwrap().execute_batch(fill).unwrap();
    let sql = "SELECT label, count(*) FROM big GROUP BY 1 ORDER BY 2";
    let (mut cursor, mut labels) = (json!(null), Vec::new());
    for _ in 0..3 {
        let page = client.call("query_database", json!({"sql": sql, "limit": 5, "cursor": cursor}));
        labels.extend(
            page["rows"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row[0].as_str().unwrap().parse::<u32>().unwrap()),
        );
        cursor = page["next_cursor"].clone();
    }
    assert_eq!(labels, Vec::from_iter(1..=15));
}

#[test]
fn every_checked_result_says_what_was_not_checked() {
    let (mut client, _folder) = shop(&[]);
    for tool in ["query_database", "explain_sql", "kv_query"] {
        assert_eq!(client.call(tool, json!({"sql": "SELECT 1"}))["unchecked"], json!([]), "{tool}");
    }
    // This runs at once, but each CTE uses the one before it twice, so the expanded tree is too large to analyse.
    let unused = (1..=30).map(|step| format!(", s{step} AS (SELECT 1 FROM s{0} a, s{0} b)", step - 1));
    let sql = format!("WITH s0 AS (SELECT 1 AS n){} SELECT n FROM s0", String::from_iter(unused));
    client.set("query/shop/How much?", &sql);
    let answer = client.call("query_database", json!({"sql": sql, "question": "How much?"}));
    assert_eq!((&answer["rows"], &answer["confidence"]), (&json!([[1]]), &json!("medium")));
    assert_has(text(&answer["unchecked"][0]), "could not be analysed");
}

#[test]
fn a_result_says_when_warnings_were_cut_to_fit() {
    let (mut client, _folder) = shop(&["--max-bytes", "500"]);
    let sql = "SELECT id FROM orders WHERE shipped = NULL OR freight = NULL OR customer_id = NULL OR id = NULL OR id > 0";
    let answer = client.query(sql);
    assert!(answer.to_string().len() <= 500, "{answer}");
    assert_has(&answer["unchecked"].to_string(), "More was found than fits");
}

#[test]
fn the_rows_are_the_callers_own_and_the_suggestion_gives_the_fixed_ones() {
    let (mut client, _folder) = shop(&[]);
    let call = json!({"sql": "SELECT max(points) FROM customers WHERE id > ?", "params": [1]});
    let wrong = client.call("query_database", call);
    assert_eq!((&wrong["rows"], &wrong["unchecked"]), (&json!([["31"]]), &json!([])));
    assert_has(text(&wrong["warnings"][0]), "suggested_sql gives 250 for max(points), not '31'.");
    let fixed = client.query(text(&wrong["suggested_sql"]));
    assert_eq!((&fixed["rows"], &fixed["warnings"]), (&json!([[250]]), &json!([])));
    assert!(fixed.get("suggested_sql").is_none());
}

#[test]
fn suggested_sql_is_whole_or_absent_and_the_result_always_fits() {
    let sql = format!("SELECT id FROM orders WHERE shipped = NULL AND '{}' <> ''", "long ".repeat(100));
    let mut sent = Vec::new();
    for bytes in [500, 900, 1400, 4000] {
        let (mut client, _folder) = shop(&["--max-bytes", &bytes.to_string()]);
        let answer = client.query(&sql);
        assert!(answer.to_string().len() <= bytes, "{answer}");
        match answer.get("suggested_sql") {
            Some(suggested) => assert_has(text(suggested), &"long ".repeat(100)),
            None => assert_has(&answer["unchecked"].to_string(), "More was found than fits"),
        }
        sent.push(answer.get("suggested_sql").is_some());
    }
    assert!(!sent[0] && sent[3], "{sent:?}");
}
