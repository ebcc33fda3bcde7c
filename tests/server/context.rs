use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::client::Client;
use crate::support::shop::shop;

fn context(client: &mut Client, question: &str) -> Value {
    let answer = client.call("query_database", json!({"question": question}));
    assert!(answer["needs_sql"] == true && answer.get("rows").is_none());
    answer["context"].clone()
}

#[test]
fn the_store_teaches_with_notes_and_confirmed_queries() {
    let (mut client, _folder) = shop(&["--max-bytes", "3000"]);
    client.set("schema/shop/orders/freight", "the cost of postage");
    client.set("query/shop/What was the total postage in 1997?", "SELECT 1997");
    client.set("query/shop/Which products are sweet?", "SELECT 'unrelated'");
    client.set("query/other/What was the total postage?", "SELECT 'another database'");
    let context = context(&mut client, "total postage for 1998");
    assert_has(&context["tables"][0].to_string(), "the cost of postage");
    assert_eq!(
        context["confirmed_queries"],
        json!([{"question": "What was the total postage in 1997?", "sql": "SELECT 1997"}])
    );
    assert!(context.to_string().len() <= 3000 - 30);
}
