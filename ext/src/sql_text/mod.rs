//! What the text of a statement says, where SQLite has no other way to tell an extension.
//!
//! SQLite has already compiled any text that comes here, so nothing checks that it is valid.

mod table_names;
mod tokens;

pub use table_names::{Role, TableName, table_names};

use tokens::{Token, tokens};

/// SQLite ignores the case of ASCII letters in a name.
pub fn is_among(name: &str, names: &[impl AsRef<str>]) -> bool {
    names.iter().any(|other| name.eq_ignore_ascii_case(other.as_ref()))
}

pub fn has_keyword(sql: &str, keywords: &[&str]) -> bool {
    tokens(sql).any(|token| token.is_any(keywords))
}

/// The name of the pragma, if the statement is one.
pub fn pragma_name(sql: &str) -> Option<String> {
    let mut tokens = tokens(sql);
    if !tokens.next()?.is("PRAGMA") {
        return None;
    }
    let first = tokens.next()?;
    if tokens.skip_symbol(b'.') { tokens.next()?.name() } else { first.name() }
}

/// The module, if the statement creates a virtual table.
pub fn module_name(sql: &str) -> Option<String> {
    let mut tokens = tokens(sql);
    if !tokens.nth(1)?.is("VIRTUAL") {
        return None;
    }
    tokens.find(|token| token.is("USING"))?;
    tokens.next()?.name()
}

/// The tables that the text's foreign keys refer to.
pub fn referenced_tables(sql: &str) -> Vec<String> {
    let (mut tokens, mut tables) = (tokens(sql), Vec::new());
    while tokens.any(|token| token.is("REFERENCES")) {
        tables.extend(tokens.next().and_then(|token| token.name()));
    }
    tables
}

/// Every name that a parenthesis follows. The functions that the statement calls are among them.
pub fn called_names(sql: &str) -> Vec<String> {
    let (mut tokens, mut names) = (tokens(sql), Vec::new());
    while let Some(token) = tokens.next() {
        if tokens.skip_symbol(b'(') {
            names.extend(token.name());
        }
    }
    names
}

/// The names in a RETURNING clause, apart from aliases and what is in subqueries. `None` if there is no clause.
pub fn returned_names(sql: &str) -> Option<Vec<String>> {
    let mut tokens = tokens(sql);
    tokens.find(|token| token.is("RETURNING"))?;
    let mut names = Vec::new();
    // Open parentheses since the start of a subquery.
    let mut depth = 0;
    while let Some(token) = tokens.next() {
        match token {
            Token::Symbol(b'(') if depth > 0 => depth += 1,
            Token::Symbol(b')') if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ if token.is("SELECT") => depth = 1,
            _ if token.is("AS") => _ = tokens.next(),
            Token::Word(_) | Token::Quoted(_) => names.extend(token.name()),
            _ => {}
        }
    }
    Some(names)
}

/// Which kinds of `IN (SELECT ...)` and `IN table` a text has.
#[derive(Default)]
pub struct InSubqueries {
    pub any: bool,
    /// As in `(a, b) IN (SELECT ...)`
    pub of_row_value: bool,
}

pub fn in_subqueries(sql: &str) -> InSubqueries {
    let mut found = InSubqueries::default();
    let (mut tokens, mut previous) = (tokens(sql), Token::Other);
    while let Some(token) = tokens.next() {
        if token.is("IN") && starts_subquery(tokens.clone()) {
            found.any = true;
            found.of_row_value |= previous == Token::Symbol(b')');
        }
        previous = token;
    }
    found
}

fn starts_subquery<'a>(mut after_in: impl Iterator<Item = Token<'a>>) -> bool {
    let is_table_name = after_in.next() != Some(Token::Symbol(b'('));
    is_table_name
        || after_in
            .find(|&token| token != Token::Symbol(b'('))
            .is_some_and(|first| first.is_any(&["SELECT", "WITH", "VALUES"]))
}
