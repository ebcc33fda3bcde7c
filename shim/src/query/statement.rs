//! Prepares a caller's SQL, and binds its parameters.

use rusqlite::{Connection, Statement};
use serde_json::Value;

use super::{Params, diagnose};
use crate::cell;
use crate::failure::{Result, fail};
use crate::sql_text::{TokenType, tokens, unquoted};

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
    let (mut strict, mut copied) = (String::new(), 0);
    for (span, kind) in tokens(sql) {
        if kind == TokenType::TK_ID && sql[span.clone()].starts_with('"') {
            // Spaces make up for undoubled quotes, so that error positions stay true.
            let name = format!("`{}`", unquoted(&sql[span.clone()]).replace('`', "``"));
            strict.extend([
                &sql[copied..span.start],
                &name,
                &" ".repeat(span.len().saturating_sub(name.len())),
            ]);
            copied = span.end;
        }
    }
    strict + &sql[copied..]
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
