//! Prepares a caller's SQL, and binds its parameters.

use std::collections::HashMap;

use rusqlite::{Connection, Statement};
use serde_json::Value;

use super::{Params, diagnose};
use crate::cell;
use crate::failure::{Result, fail};
use crate::sql_text::{TokenType, literal, rewritten, unquoted};

pub fn prepare<'c>(connection: &'c Connection, sql: &str) -> Result<Statement<'c>> {
    let prepare =
        |text: &str| connection.prepare(text).map_err(|error| diagnose::explain(connection, sql, error));
    if sql.contains('"') {
        prepare(&with_strict_names(sql))?;
    }
    prepare(sql)
}

/// SQLite reads `"nmae"` as a string when there is no such column, but never so `` `nmae` ``.
/// Turning that reading off for the connection would break the old views that rely on it.
fn with_strict_names(sql: &str) -> String {
    rewritten(sql, |token, kind| {
        // Spaces make up for undoubled quotes, so that error positions stay true.
        let name = || format!("`{}`", unquoted(token).replace('`', "``"));
        (kind == TokenType::TK_ID && token.starts_with('"'))
            .then(name)
            .map(|name| format!("{name}{}", " ".repeat(token.len().saturating_sub(name.len()))))
    })
}

/// The SQL with each parameter's value written in, so that it can be explained and checked.
pub fn with_values(sql: &str, params: Option<&Params>) -> String {
    let Some(params) = params else { return sql.to_owned() };
    // SQLite gives a `?` or a new name the number after the highest so far.
    let (mut highest, mut numbers) = (0_usize, HashMap::new());
    rewritten(sql, |token, kind| {
        if kind != TokenType::TK_VARIABLE {
            return None;
        }
        let number = match token.strip_prefix('?') {
            Some(digits) => digits.parse().unwrap_or(highest + 1),
            None => *numbers.entry(token.to_owned()).or_insert(highest + 1),
        };
        highest = highest.max(number);
        let value = match params {
            Params::Positional(values) => values.get(number.checked_sub(1)?),
            Params::Named(values) => values.get(token).or_else(|| values.get(&token[1..])),
        };
        Some(format!("({})", literal(&cell::parameter(value?))))
    })
}

/// Every parameter must be given, since SQLite would take a missing one for NULL.
pub fn bind(statement: &mut Statement, params: Option<&Params>) -> Result<()> {
    let wanted = statement.parameter_count();
    let values: Vec<&Value> = match params {
        None => Vec::new(),
        Some(Params::Positional(values)) => values.iter().collect(),
        Some(Params::Named(values)) => {
            let names: Vec<&str> =
                (1..=wanted).map(|index| statement.parameter_name(index).unwrap_or("?")).collect();
            let is_named = |name: &str, key: &str| key == name || key == &name[1..];
            if let Some(extra) = values.keys().find(|key| !names.iter().any(|name| is_named(name, key))) {
                fail!("params gives {extra:?}, but the SQL has no :{extra}; for ? marks, give an array");
            }
            let value_of = |name: &&str| values.get(*name).or_else(|| values.get(&name[1..]));
            if let Some(missing) = names.iter().find(|name| value_of(name).is_none()) {
                fail!("params gives no value for {missing}; add one");
            }
            names.iter().filter_map(value_of).collect()
        }
    };
    if values.len() != wanted {
        fail!(
            "the SQL has {wanted} parameter(s), and params gives {}; give one value for each",
            values.len()
        );
    }
    for (value, index) in values.into_iter().zip(1..) {
        statement.raw_bind_parameter(index, cell::parameter(value))?;
    }
    Ok(())
}
