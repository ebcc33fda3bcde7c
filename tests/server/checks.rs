//! How the checks reach a client. The `analysis` crate tests each check itself.

use serde_json::json;

use crate::support::client::{items, text};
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
    assert!(
        [&first, &second].iter().all(|page| items(&page["rows"]).len() == 1 && page["confidence"] == "low")
    );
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
        ("Who is in Chile?", "SELECT name FROM customers WHERE country = 'Chile'", "low"),
    ] {
        assert_eq!(
            client.call("query_database", json!({"sql": sql, "question": question}))["confidence"],
            confidence,
            "{question}"
        );
    }
}
