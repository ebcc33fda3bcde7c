//! The tables that a text names. `a.b` is a table after FROM and a column elsewhere, so its place decides.

use super::is_among;
use super::tokens::{Token, Tokens, tokens};

/// After one of these, a comma no longer separates tables. All are reserved, so none can be an alias.
const ENDS_FROM: [&str; 9] =
    ["GROUP", "HAVING", "LIMIT", "ORDER", "RETURNING", "SELECT", "SET", "VALUES", "WHERE"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TableName {
    pub schema: Option<String>,
    /// It may also be a view.
    pub table: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Read,
    /// The target of an INSERT, UPDATE or DELETE.
    Written,
    /// It is given arguments, as only a virtual table can be.
    Called,
    /// A WITH clause of the text defines this name, though perhaps for another part of the text.
    CommonTable,
}

/// A place where SQL has a table's name.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// In a FROM clause
    Source,
    /// After INTO, UPDATE or DELETE FROM
    Target,
    /// After IN
    Operand,
}

pub fn table_names(sql: &str) -> Vec<TableName> {
    let (mut names, mut common_tables) = (Vec::<TableName>::new(), Vec::new());
    let (mut tokens, mut previous) = (tokens(sql), Token::Other);
    let mut next_place = None;
    let mut in_from = false;
    // What `in_from` was before each open parenthesis.
    let mut enclosing = Vec::new();
    while let Some(token) = tokens.next() {
        let place = next_place.take();
        match token {
            Token::Symbol(b'(') => {
                enclosing.push(in_from);
                // A FROM clause may put its tables in parentheses.
                in_from = place == Some(Place::Source);
                if in_from {
                    next_place = place;
                }
            }
            Token::Symbol(b')') => in_from = enclosing.pop().unwrap_or(false),
            Token::Symbol(b',') if in_from => next_place = Some(Place::Source),
            Token::Symbol(b';') => in_from = false,
            _ if token.is_any(&ENDS_FROM) => in_from = false,
            // IS DISTINCT FROM is an operator.
            _ if token.is("FROM") && previous.is("DISTINCT") => {}
            _ if token.is("FROM") && previous.is("DELETE") => next_place = Some(Place::Target),
            _ if token.is_any(&["FROM", "JOIN"]) => {
                in_from = true;
                next_place = Some(Place::Source);
            }
            _ if token.is_any(&["INTO", "UPDATE"]) => next_place = Some(Place::Target),
            // The conflict mode of UPDATE OR REPLACE comes before its table.
            _ if token.is("OR") && previous.is("UPDATE") => {
                tokens.next();
                next_place = place;
            }
            _ if token.is("IN") => next_place = Some(Place::Operand),
            // WITH is not reserved, so only its place tells it from a table or an alias.
            _ if token.is("WITH") && previous == Token::Symbol(b'(') => in_from = false,
            _ => match place {
                Some(place) => names.extend(read_name(token, &mut tokens, place)),
                None if defines_common_table(previous, tokens.clone()) => common_tables.extend(token.name()),
                None => {}
            },
        }
        previous = token;
    }
    for name in &mut names {
        if name.role == Role::Read && name.schema.is_none() && is_among(&name.table, &common_tables) {
            name.role = Role::CommonTable;
        }
    }
    names
}

/// Whether the token between `previous` and `rest` is the name in `WITH name(columns) AS (...)`.
fn defines_common_table(previous: Token, mut rest: Tokens) -> bool {
    if previous != Token::Symbol(b',') && !previous.is_any(&["WITH", "RECURSIVE"]) {
        return false;
    }
    if rest.skip_symbol(b'(') {
        rest.find(|&token| token == Token::Symbol(b')'));
    }
    rest.next().is_some_and(|token| token.is("AS"))
        && rest.find(|token| !token.is_any(&["NOT", "MATERIALIZED"])) == Some(Token::Symbol(b'('))
}

fn read_name(first: Token, rest: &mut Tokens, place: Place) -> Option<TableName> {
    let first = first.name()?;
    let (schema, table) =
        if rest.skip_symbol(b'.') { (Some(first), rest.next()?.name()?) } else { (None, first) };
    let role = if place == Place::Target {
        Role::Written
    } else if rest.clone().skip_symbol(b'(') {
        Role::Called
    } else {
        Role::Read
    };
    Some(TableName { schema, table, role })
}
