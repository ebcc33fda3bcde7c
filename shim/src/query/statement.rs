//! Prepares a caller's SQL, and binds its parameters.

use std::collections::HashMap;

use rusqlite::{Connection, Statement};
use serde_json::Value;

use super::{Params, diagnose};
use crate::cell;
use crate::failure::{Result, fail};
use crate::sql_text::{TokenType, literal, rewritten, strict_name, unquoted};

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
        let name = || strict_name(&unquoted(token));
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
        let value = params.value_for(number, token);
        Some(format!("({})", literal(&cell::parameter(value?))))
    })
}

/// Every parameter must be given, since SQLite would take a missing one for NULL.
pub fn bind(statement: &mut Statement, params: Option<&Params>) -> Result<()> {
    let names: Vec<String> = (1..=statement.parameter_count())
        .map(|number| statement.parameter_name(number).unwrap_or("?").into())
        .collect();
    let params = params.unwrap_or(const { &Params::Positional(Vec::new()) });
    match params {
        Params::Positional(values) if values.len() != names.len() => {
            fail!(
                "the SQL has {} parameter(s), and params gives {}; give one value for each",
                names.len(),
                values.len()
            )
        }
        Params::Named(values)
            if let Some(extra) = values
                .keys()
                .find(|key| !names.iter().any(|name| [name, &name[1..]].contains(&key.as_str()))) =>
        {
            fail!("params gives {extra:?}, but the SQL has no :{extra}; for ? marks, give an array")
        }
        _ => {}
    }
    for (name, number) in names.iter().zip(1..) {
        let Some(value) = params.value_for(number, name) else {
            fail!("params gives no value for {name}; add one")
        };
        statement.raw_bind_parameter(number, cell::parameter(value))?;
    }
    Ok(())
}

impl Params {
    /// To SQLite, `$2` is a name, numbered by where it first appears. Whoever writes it means the second value.
    fn value_for(&self, number: usize, name: &str) -> Option<&Value> {
        match self {
            Self::Positional(values) => values.get(name[1..].parse().unwrap_or(number).checked_sub(1)?),
            Self::Named(values) => values.get(name).or_else(|| values.get(&name[1..])),
        }
    }
}
