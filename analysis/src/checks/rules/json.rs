//! Rules for values that are read out of a column of JSON.

use crate::checks::base::{Check, Comparison, JsonExtraction, Rule, SelectContext, Warning};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::sql_text::{string_literal, unquoted};
use crate::text::listed;

const ROWS_FOR_KEYS: usize = 2000;

pub const JSON_KEY_NOT_STORED: Rule = Rule {
    name: "json-key-not-stored",
    finds: "No row has the JSON key.",
    why: "The value is NULL in every row, with no error.",
    check: Check::EachExpression(json_key_not_stored),
    examples: "
        wrong: SELECT body ->> 'system' FROM events
        warns: Its keys are 'os'
        advised: SELECT body ->> 'os' FROM events
        gives: VALUES ('ios'), ('web')
        wrong: SELECT body ->> '$.app.version' FROM events
        warns: Its keys at '$.app' are 'build'
        advised: SELECT body ->> '$.app.build' FROM events
        gives: VALUES (9), (10)",
};

fn json_key_not_stored(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let extraction = JsonExtraction::of(node)?;
    let JsonExtraction { origin, path, .. } = &extraction;
    if cx.finds(&format!("SELECT 1 FROM ({}) WHERE value IS NOT NULL", extraction.select("->")))? {
        return None;
    }
    let known = keys_on_the_way(cx, &extraction).unwrap_or_else(|| "get_schema shows what it holds".into());
    let text = format!("No row of {origin} has {path}, so that is NULL in every row. {known}.");
    Some(Warning::new(text))
}

/// Lists the keys of the deepest object on the path that is stored.
fn keys_on_the_way(
    cx: &SelectContext,
    JsonExtraction { origin, path, .. }: &JsonExtraction,
) -> Option<String> {
    let (path, (table, column)) = (unquoted(path), origin.sql_names());
    let mut parents =
        path.rmatch_indices('.').map(|(end, _)| &path[..end]).filter(|parent| parent.starts_with("$."));
    let keys_at = |parent: &str| {
        let objects = format!(
            "SELECT {column} AS object FROM {table} WHERE json_valid({column}, 9) LIMIT {ROWS_FOR_KEYS}"
        );
        let parent = string_literal(parent);
        let sql = format!(
            "SELECT DISTINCT key FROM ({objects}), json_each(object, {parent}) WHERE typeof(key) = 'text' LIMIT 1000"
        );
        Some((format!("Its keys at {parent}"), cx.rows(&sql).filter(|keys| !keys.is_empty())?.concat()))
    };
    let (place, keys) = match parents.find_map(keys_at) {
        Some(found) => found,
        None => ("Its keys".into(), cx.top_json_keys(origin)?.to_vec()),
    };
    let mut quoted = cx.quote_json_keys(origin, &keys).filter(|quoted| !quoted.is_empty())?;
    let needs_quotes = quoted.iter().any(|key| key.contains('.'));
    let advice = if needs_quotes { ". In a path, put a key that has a dot in double quotes" } else { "" };
    if quoted.len() < keys.len() {
        quoted.push(format!("{} more", keys.len() - quoted.len()));
    }
    Some(format!("{place} are {}{advice}", listed(&quoted, "and")))
}

pub const JSON_VALUE_MISMATCH: Rule = Rule {
    name: "json-value-mismatch",
    finds: "A JSON value is read with ->, which keeps its quotes, or is stored in another case.",
    why: "The comparison never matches.",
    check: Check::EachComparison(json_value_mismatch),
    examples: "
        wrong: SELECT count(*) FROM events WHERE body -> 'os' = 'ios'
        warns: Use ->>
        fixed: SELECT count(*) FROM events WHERE body ->> 'os' = 'ios'",
};

fn json_value_mismatch(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { left, right, .. } = comparison;
    let extraction = JsonExtraction::of(left.underlying()).filter(|_| right.is_constant())?;
    if extraction.gives_json {
        let is_json =
            right.text().is_some_and(|text| serde_json::from_str::<serde_json::Value>(text).is_ok());
        let text = format!(
            "-> gives JSON text, with a string still in its quotes, so it does not compare with {}. Use ->>.",
            cx.name(right)
        );
        let fixed = extraction.as_value();
        return (!is_json).then(|| Warning::with_fix(text, [Edit::replace(left.underlying(), fixed)]));
    }
    let wanted = string_literal(right.text().filter(|_| !comparison.is_ordering())?);
    let has = |test: &str| {
        cx.finds(&format!("SELECT 1 FROM ({}) WHERE value = {wanted} {test}", extraction.select("->>")))
    };
    if has("")? || !has("COLLATE NOCASE")? {
        return None;
    }
    let text = format!(
        "No value of {} is {wanted}, but some differ from it only in case. Compare with {wanted} COLLATE NOCASE.",
        cx.name(left)
    );
    Some(Warning::with_fix(text, [Edit::replace(right, format!("{wanted} COLLATE NOCASE"))]))
}
