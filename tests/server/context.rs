use serde_json::{Value, json};

use crate::support::client::{Client, items, text};
use crate::support::shop::{SHOP, shop};
use crate::support::{Folder, assert_has};

fn context(client: &mut Client, question: &str) -> Value {
    let answer = client.call("query_database", json!({"question": question}));
    assert!(answer["needs_sql"] == true && answer.get("rows").is_none());
    answer["context"].clone()
}

#[test]
fn stored_values_are_found_however_the_question_spells_them() {
    let (mut client, _folder) = shop(&[]);
    for (question, column, value) in [
        ("who bought CREME BRULEE?", "products.name", "Crème brûlée"),
        ("What did Zoe order?", "customers.name", "Zoë Ålund"),
        ("How many customers live in the United States?", "customers.country", "USA"),
        ("list the drinks", "products.kind", "drink"),
        ("anything savory?", "products.kind", "savoury"),
    ] {
        assert_eq!(
            context(&mut client, question)["values"][0],
            json!({"column": column, "value": value}),
            "{question}"
        );
    }
    assert_eq!(context(&mut client, "is there no '\"; -- such thing")["values"], json!([]));
}

#[test]
fn the_relevant_tables_come_with_the_joins_between_them() {
    let folder = Folder::new();
    let noise: String = (0..40).map(|number| format!("CREATE TABLE sensor{number}(reading REAL);")).collect();
    folder.database("shop.db", &format!("{SHOP} {noise}"));
    let context = context(&mut Client::start(&folder, &["shop.db"]), "Which customers bought a Scone?");
    let tables: Vec<&str> = items(&context["tables"]).iter().map(|table| text(&table["name"])).collect();
    assert!(
        ["customers", "orders", "order lines", "products"].iter().all(|table| tables.contains(table)),
        "{tables:?}"
    );
    assert!(tables.iter().all(|table| !table.starts_with("sensor")));
    assert!(
        items(&context["joins"]).contains(&json!("\"order lines\".order_id = orders.id")),
        "{}",
        context["joins"]
    );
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
