//! Which parts of a schema a statement names, for wording errors and warnings. It works on SQL that will not parse.

use std::collections::HashSet;

use analysis::sql_text::{tokens, unquoted};
use rusqlite::Connection;

/// A table, a view or an index.
pub struct Definition {
    pub kind: String,
    pub name: String,
    pub sql: String,
}

pub fn mentions(sql: &str, name: &str) -> bool {
    tokens(sql).any(|(span, _)| unquoted(&sql[span]).eq_ignore_ascii_case(name))
}

/// What the SQL names, then what those views name in turn, with the indexes of each table.
pub fn within_reach(connection: &Connection, sql: &str) -> Vec<Definition> {
    let mut others: Vec<(String, Definition)> = definitions(connection).unwrap_or_default();
    let (mut reached, mut unread) = (Vec::new(), vec![sql.to_owned()]);
    while let Some(sql) = unread.pop() {
        let words: HashSet<String> =
            tokens(&sql).map(|(span, _)| unquoted(&sql[span]).to_ascii_lowercase()).collect();
        for (_, definition) in others.extract_if(.., |(table, _)| words.contains(table)) {
            if definition.kind == "view" {
                unread.push(definition.sql.clone());
            }
            reached.push(definition);
        }
    }
    reached
}

/// Each comes with the name, in lower case, of the table or view that it belongs to.
fn definitions(connection: &Connection) -> rusqlite::Result<Vec<(String, Definition)>> {
    connection
        .prepare("SELECT lower(tbl_name), type, name, sql FROM sqlite_master WHERE sql NOT NULL AND type <> 'trigger'")?
        .query_map([], |row| Ok((row.get(0)?, Definition { kind: row.get(1)?, name: row.get(2)?, sql: row.get(3)? })))?
        .collect()
}

/// The first column of a query. Wording is a courtesy, so a query that fails gives nothing.
pub fn names(connection: &Connection, sql: &str, parameters: impl rusqlite::Params) -> Vec<String> {
    let read =
        || connection.prepare_cached(sql)?.query_map(parameters, |row| row.get(0))?.collect::<Result<_, _>>();
    read().unwrap_or_default()
}
