use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::client::{items, text};
use crate::support::shop::shop;

#[test]
fn parameters_are_bound_by_position_or_name_and_stay_values() {
    let (mut client, _folder) = shop(&[]);
    let big = json!({"type": "integer", "value": "9007199254740993"});
    let page = client.call(
        "query_database",
        json!({"sql": "SELECT ?, ?, ?, ?, 1 -?", "params": ["'; --", big, true, null, -2.5]}),
    );
    assert_eq!(page["rows"], json!([["'; --", big, 1, null, 3.5]]));
    assert_has(text(&page["restatement"]), "1 minus -2.5");
    assert_eq!(
        client.call("query_database", json!({"sql": "SELECT $2, $1, $2", "params": [1, 2]}))["rows"],
        json!([[2, 1, 2]])
    );
    let named = json!({"sql": "SELECT name FROM customers WHERE id = :id AND country = $land", "params": {"$land": "USA", "id": 2}});
    assert_has(text(&client.call("query_database", named)["restatement"]), "id is 2 and country is \"USA\"");
    for (sql, params, message) in [
        ("SELECT ?", json!(null), "has 1 parameter(s), and params gives 0"),
        ("SELECT ?", json!([1, 2]), "params gives 2"),
        ("SELECT :a, :b", json!({"a": 1}), "no value for :b"),
        ("SELECT :a", json!({"a": 1, "c": 2}), "the SQL has no :c"),
    ] {
        assert_has(&client.error("query_database", json!({"sql": sql, "params": params})), message);
    }
}

#[test]
fn a_marked_cell_is_bound_as_its_value_or_refused() {
    let (mut client, _folder) = shop(&[]);
    let mut pass_back = |expression: &str| {
        let cell = client.query(&format!("SELECT {expression}"))["rows"][0][0].clone();
        client
            .attempt("query_database", json!({"sql": format!("SELECT ? IS {expression}"), "params": [cell]}))
    };
    for whole in ["x'00ff'", "x''", "zeroblob(64)", "1e999", "9007199254740993"] {
        assert_eq!(pass_back(whole).unwrap()["rows"], json!([[1]]), "{whole}");
    }
    for cut in
        ["zeroblob(65)", "printf('%.*c', 50000, 'a')", "CAST(x'ff' AS TEXT)", "CAST(x'f09f9861' AS TEXT)"]
    {
        assert_has(&pass_back(cut).unwrap_err(), "another value");
    }

    let mut bind = |value| client.attempt("query_database", json!({"sql": "SELECT ?", "params": [value]}));
    for (kind, value) in [("blob", "xyz"), ("integer", "1.5"), ("real", "NaN")] {
        assert_has(&bind(json!({"type": kind, "value": value})).unwrap_err(), "exactly as it came");
    }
    let document = json!({"type": "integer", "value": "5", "unit": "kg"});
    assert_eq!(bind(document.clone()).unwrap()["rows"], json!([[document.to_string()]]));
}

#[test]
fn no_schema_has_any_of_beside_another_keyword() {
    fn assert_alone(json: &Value) {
        match json {
            Value::Object(fields) => {
                assert!(!fields.contains_key("anyOf") || fields.len() == 1, "{json}");
                fields.values().for_each(assert_alone);
            }
            Value::Array(items) => items.iter().for_each(assert_alone),
            _ => {}
        }
    }
    let (mut client, _folder) = shop(&[]);
    let list = client.result("tools/list", json!({}));
    assert_alone(&list);
    for name in ["kv_query", "query_database"] {
        let tool = items(&list["tools"]).iter().find(|tool| tool["name"] == name).unwrap();
        let choices = items(&tool["inputSchema"]["properties"]["params"]["anyOf"]);
        assert_eq!(
            choices.iter().map(|choice| text(&choice["type"])).collect::<Vec<_>>(),
            ["array", "object"]
        );
        assert_has(text(&tool["description"]), "params");
    }
}
