use serde_json::{Value, json};

use crate::support::client::{Client, items, text};
use crate::support::shop::shop;
use crate::support::{Folder, assert_has};

#[track_caller]
fn table<'a>(schema: &'a Value, name: &str) -> &'a Value {
    items(&schema["tables"])
        .iter()
        .find(|table| table["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {schema}"))
}

fn names(schema: &Value) -> Vec<&str> {
    items(&schema["tables"]).iter().map(|table| text(&table["name"])).collect()
}

#[test]
fn a_table_is_described_with_its_keys_values_and_notes() {
    let (mut client, _folder) = shop(&[]);
    client.set("schema/shop/Orders", "One row for each parcel");
    client.set("schema/shop/orders/freight", "in euros");
    let schema = client.call("get_schema", json!({}));
    assert_eq!(names(&schema), ["customers", "order lines", "orders", "products", "reviews", "sales"]);
    assert_eq!(
        *table(&schema, "orders"),
        json!({
            "name": "orders",
            "rows": 4,
            "note": "One row for each parcel",
            "columns": [
                "id INTEGER PRIMARY KEY; one of 1, 2, 3, 4",
                "customer_id INTEGER REFERENCES customers(id); one of 1, 2, 3",
                "placed DATETIME; dates with times, '1997-01-05 09:00:00' to '1998-05-06 18:00:00'",
                "shipped DATETIME; dates with times, '1997-01-09 09:00:00' to '1998-02-03 12:00:00'; 1 NULL",
                "freight REAL; one of 10.0, 20.0, 5.0, 7.0 -- in euros",
            ],
            "indexes": ["orders_by_customer(customer_id)"],
        })
    );
    assert_eq!(table(&schema, "order lines")["constraints"], json!(["PRIMARY KEY (order_id, product_id)"]));
    assert!(table(&schema, "sales")["kind"] == "view" && schema.get("more").is_none());
}

#[test]
fn the_store_shows_its_public_tables() {
    let folder = Folder::new();
    assert_eq!(names(&Client::start(&folder, &[]).call("get_schema", json!({}))), ["kv", "kv_history"]);
}

#[test]
fn a_schema_beyond_the_budget_names_every_table_and_details_those_asked_for() {
    let folder = Folder::new();
    let tables: String = (0..500)
        .map(|number| {
            format!("CREATE TABLE t{number}(id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT);")
        })
        .collect();
    let wide: Vec<String> = (0..1900).map(|number| format!("measurement_number_{number} REAL")).collect();
    folder.database(
        "a.db",
        &format!(
            "BEGIN; {tables} CREATE TABLE zebras(stripes); CREATE TABLE wide({}); COMMIT",
            wide.join(",")
        ),
    );
    let mut client = Client::start(&folder, &["a.db"]);
    for (arguments, detailed) in [
        (json!({}), "t0"),
        (json!({"tables": ["T499", "t7"]}), "t499"),
        (json!({"tables": "t7, zebras"}), "zebras"),
        (json!({"tables": ["wide"]}), "wide"),
        (json!({"question": "How many stripes has a zebra?"}), "zebras"),
    ] {
        let schema = client.call("get_schema", arguments);
        assert!(schema.to_string().len() <= 32_000 && names(&schema).len() == 502);
        assert!(table(&schema, detailed)["columns"].is_array(), "{detailed}");
        assert_has(text(&schema["more"]), "call get_schema with tables");
    }
    assert_has(&client.error("get_schema", json!({"tables": ["zebra"]})), "Did you mean zebras?");
}
