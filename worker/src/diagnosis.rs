//! Prepares a caller's SQL, and turns SQLite's errors into messages from which a model can fix that SQL.

use analysis::sql_text::{TokenType, identifier, rewritten, strict_name, string_literal, tokens, unquoted};
use analysis::text::{did_you_mean, folded, listed, nearest, shortened};
use rusqlite::{Connection, Error, ErrorCode, Statement};

use crate::base::{Failure, QueryFailure, QueryResult, UnknownName, limits};
use crate::database_file::locked;
use crate::failure;
use crate::sqlite::error::{Cause, code_and_message, is_kv_name};
use crate::sqlite::schema::{self, mentions, texts};

/// Functions of other SQL dialects, and what to use in SQLite instead.
const FOREIGN_FUNCTIONS: [(&[&str], &str); 7] = [
    (
        &["year", "month", "day", "extract", "date_part", "datepart"],
        "Use strftime('%Y', d), which gives text.",
    ),
    (&["date_trunc", "date_format", "to_char"], "Use strftime('%Y-%m', d)."),
    (&["now", "getdate", "curdate"], "Use datetime('now') or date('now')."),
    (&["datediff", "timestampdiff", "age"], "Use julianday(a) - julianday(b), which gives days."),
    (&["dateadd", "date_add", "date_sub"], "Use date(d, '+1 day')."),
    (&["regexp_like", "regexp_matches"], "Use x REGEXP pattern."),
    (&["greatest", "least"], "Use max(a, b) or min(a, b)."),
];

const MOST_COLUMNS_SHOWN: usize = 30;
const MOST_TABLES_SHOWN: usize = 12;

/// Prepares a caller's SQL. The advice in an error comes from `declarations`, which lacks what is hidden.
pub fn prepare<'c>(
    connection: &'c Connection,
    declarations: &Connection,
    sql: &str,
) -> QueryResult<Statement<'c>> {
    let prepare = |text: &str| connection.prepare(text).map_err(|error| diagnose(declarations, sql, error));
    if sql.contains('"') {
        prepare(&with_strict_names(sql))?;
    }
    prepare(sql)
}

/// Puts backticks in place of double quotes, so that a misspelt `"nmae"` is an error and is not read as a string.
/// Turning off double-quoted strings for the whole connection would break the old views that rely on it.
fn with_strict_names(sql: &str) -> String {
    rewritten(sql, |token, kind| {
        if kind != TokenType::TK_ID || !token.starts_with('"') {
            return None;
        }
        // The name is padded to the token's length, so that the positions in errors stay true.
        let name = strict_name(&unquoted(token));
        let padding = " ".repeat(token.len().saturating_sub(name.len()));
        Some(name + &padding)
    })
}

/// Turns an error of `sql` into a message with advice. The advice uses only the names that `connection` declares.
pub fn diagnose(connection: &Connection, sql: &str, error: Error) -> QueryFailure {
    let offset = match &error {
        Error::MultipleStatement => return several_statements().into(),
        Error::Empty => return failure!(Invalid, "the SQL is empty; send one SELECT statement").into(),
        // rusqlite also prepares what follows the first statement.
        Error::SqlInputError { sql: rest, .. }
            if rest.len() < sql.trim_start().len() && has_several_statements(sql) =>
        {
            return several_statements().into();
        }
        Error::SqlInputError { offset, .. } => usize::try_from(*offset).ok(),
        _ => None,
    };
    let Some((code, message)) = code_and_message(&error) else { return error.into() };
    let (cause, message) = match Cause::of(&error) {
        Cause::NoSuchTable(name) => {
            let name = table_as_written(name, sql);
            (Cause::NoSuchTable(name), format!("no such table: {name}"))
        }
        cause => (cause, message.to_owned()),
    };
    let message = shortened(&message, 200);
    let failure = match (code, cause) {
        (ErrorCode::OutOfMemory | ErrorCode::TooBig, _) => failure!(
            TooLarge,
            "the query needs more than its {} MiB of memory ({message}); build smaller values, or fewer at once",
            limits::QUERY_MEMORY / limits::MIB
        ),
        (_, Cause::StorageRefused) => failure!(
            Refused,
            "refused ({message}), as that could show what has expired, was purged or is outside your scope; read kv, kv_history or kv_search"
        ),
        // The extension's own advice is to read the storage tables, which the guard refuses.
        (_, Cause::Extension(_)) if uses_an_attached_store(connection, sql) => failure!(
            Invalid,
            "a store's tables can be read only in the database that is asked; give that one as the database"
        ),
        (_, Cause::WriteRefused) => failure!(
            Refused,
            "refused, as this tool is read-only ({message}); send one SELECT, and change the store with its own tools"
        ),
        // The worker's own interruptions never reach a caller, so this one comes from the guard.
        (ErrorCode::OperationInterrupted, _) => failure!(
            Refused,
            "refused, as it joins a table that could show what has expired or was purged; read kv, kv_history or kv_search"
        ),
        (ErrorCode::DatabaseBusy, _) => locked(),
        (ErrorCode::Unknown, _) => match application_advice(connection, sql, cause) {
            Some(reason) => failure!(Invalid, "{message}. {reason}"),
            None => {
                let position = offset.and_then(|offset| position(sql, offset)).unwrap_or_default();
                let (advice, unknown_name) = advice(connection, sql, cause, offset);
                return QueryFailure {
                    failure: failure!(Invalid, "{message}{position}.{advice}"),
                    unknown_name,
                };
            }
        },
        _ => error.into(),
    };
    failure.into()
}

/// SQLite reports `main.orders` for a bare `orders` that only an attached database has. See `block_bare_name`.
fn table_as_written<'a>(name: &'a str, sql: &str) -> &'a str {
    let is_bare = |table: &&str| mentions(sql, table) && !schema::qualifiers(sql).contains("main");
    name.strip_prefix("main.").filter(is_bare).unwrap_or(name)
}

/// Whether the SQL uses one of the extension's tables under another schema than `main`, itself or through a view.
fn uses_an_attached_store(connection: &Connection, sql: &str) -> bool {
    let is_virtual = |schema: &str, name: &str| {
        let is_stored = |tables: Vec<String>| tables.iter().any(|table| table.eq_ignore_ascii_case(name));
        is_kv_name(name) && !schema::tables(connection, schema).is_ok_and(is_stored)
    };
    let asked = schema::schemas(connection).unwrap_or_default().into_iter().next();
    let mut views = schema::reachable(connection, sql);
    views.retain(|view| view.kind == "view" && Some(&view.schema) != asked.as_ref());
    schema::qualified_names(sql).iter().any(|(schema, name)| schema != "main" && is_virtual(schema, name))
        || views.iter().any(|view| schema::words(&view.sql).iter().any(|name| is_virtual(&view.schema, name)))
}

fn several_statements() -> Failure {
    failure!(Invalid, "send one statement at a time; this SQL has several")
}

fn has_several_statements(sql: &str) -> bool {
    let mut kinds = tokens(sql).map(|(_, kind)| kind).skip_while(|kind| *kind == TokenType::TK_SEMI);
    kinds.any(|kind| kind == TokenType::TK_SEMI) && kinds.any(|kind| kind != TokenType::TK_SEMI)
}

fn position(sql: &str, offset: usize) -> Option<String> {
    let (before, after) = sql.split_at_checked(offset)?;
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    Some(format!(", at line {line}, column {column}: {}", shortened(after.lines().next()?, 40)))
}

/// Returns the sentences that follow SQLite's message, and the unknown name if that was the mistake.
fn advice(
    connection: &Connection,
    sql: &str,
    cause: Cause,
    offset: Option<usize>,
) -> (String, Option<UnknownName>) {
    let unqualified = |name: &str| name.rsplit('.').next().unwrap_or(name).to_owned();
    let advice_only = |text: &str| (text.to_owned(), None);
    match cause {
        Cause::NoSuchTable(name) => {
            let suggested = similar_tables(connection, &unqualified(name));
            let advice = match &suggested[..] {
                [] => list_of_tables(connection),
                tables => did_you_mean(tables),
            };
            (advice, Some(UnknownName::Table { name: name.into(), suggested }))
        }
        Cause::NoSuchColumn(name) => {
            let (mut advice, lists_columns) = column_advice(connection, sql, &unqualified(name));
            if is_double_quoted(sql, name, offset) {
                let string = string_literal(&shortened(name, 60));
                advice += &format!(" Double quotes make a name; a string takes single quotes: {string}.");
            }
            (advice, Some(UnknownName::Column { lists_columns }))
        }
        Cause::NoSuchJoinColumn => (String::new(), Some(UnknownName::Column { lists_columns: false })),
        Cause::NoSuchIndex => (String::new(), Some(UnknownName::Index)),
        Cause::NoSuchFunction(name) => (function_advice(connection, name), None),
        Cause::NoSuchCollation(_) => advice_only(" Use BINARY, NOCASE or RTRIM."),
        Cause::NoSuchModule => {
            advice_only(" This table needs an extension; start the server with --load LIBRARY.")
        }
        Cause::AmbiguousColumn => advice_only(" Put its table's name or alias before it."),
        Cause::Syntax => advice_only(" Write SQLite's dialect, and quote names that are keywords."),
        _ => advice_only(""),
    }
}

/// Whether the unknown name stands alone in double quotes, as a string does in other dialects.
fn is_double_quoted(sql: &str, name: &str, offset: Option<usize>) -> bool {
    let at_error = offset.and_then(|offset| sql.get(offset..)).unwrap_or_default();
    at_error.starts_with('"') && sql.contains(&format!("\"{}\"", name.replace('"', "\"\"")))
}

fn list_of_tables(connection: &Connection) -> String {
    let names: Vec<String> = known_tables(connection).into_iter().map(|table| table.written).collect();
    match &names[..] {
        [only] => format!(" The only table is {only}."),
        _ if (1..=MOST_TABLES_SHOWN).contains(&names.len()) && !names.iter().any(|name| is_kv_name(name)) => {
            format!(" The tables are {}.", listed(&names, "and"))
        }
        _ => " get_schema lists the tables.".into(),
    }
}

fn similar_tables(connection: &Connection, wrong: &str) -> Vec<String> {
    let tables = known_tables(connection);
    let near = nearest(wrong, tables.iter().map(|table| table.name.as_str()));
    let mut similar = Vec::new();
    for table in near.iter().flat_map(|name| tables.iter().filter(move |table| table.name == *name)) {
        if !similar.contains(&table.written) {
            similar.push(table.written.clone());
        }
    }
    similar
}

/// Looks first in the tables that the SQL mentions, then in the rest. Also returns whether it lists every column.
fn column_advice(connection: &Connection, sql: &str, wrong: &str) -> (String, bool) {
    let words: Vec<String> = tokens(sql).map(|(span, _)| folded(&unquoted(&sql[span]))).collect();
    let (used, unused): (Vec<_>, Vec<_>) =
        known_tables(connection).into_iter().partition(|table| words.contains(&folded(&table.name)));
    let columns_of = |table: &KnownTable| schema::columns(connection, &table.schema, &table.name);
    let qualified = |table: &KnownTable, column: &str| format!("{}.{}", table.written, identifier(column));

    let usable: Vec<(&KnownTable, String)> = used
        .iter()
        .flat_map(|table| columns_of(table).into_iter().map(move |column| (table, column)))
        .collect();
    let near = nearest(wrong, usable.iter().map(|(_, column)| column.as_str()));
    let owners = near.iter().flat_map(|name| usable.iter().filter(move |(_, column)| column == name));
    let suggestions: Vec<String> = owners
        .map(|(table, column)| if used.len() == 1 { identifier(column) } else { qualified(table, column) })
        .take(4)
        .collect();
    let elsewhere: Vec<String> = unused
        .iter()
        .filter(|table| columns_of(table).iter().any(|column| column.eq_ignore_ascii_case(wrong)))
        .map(|table| qualified(table, wrong))
        .take(3)
        .collect();

    let mut advice = did_you_mean(&suggestions);
    if !elsewhere.is_empty() {
        advice += &format!(" With a join, there is {}.", listed(&elsewhere, "or"));
    } else if suggestions.is_empty() && (1..=MOST_COLUMNS_SHOWN).contains(&usable.len()) {
        let all: Vec<String> = usable.iter().map(|(_, column)| identifier(column)).collect();
        return (format!(" The columns are {}.", listed(&all, "and")), true);
    } else if suggestions.is_empty() {
        advice += " get_schema lists the columns.";
    }
    (advice, false)
}

fn function_advice(connection: &Connection, wrong: &str) -> String {
    let name = wrong.to_ascii_lowercase();
    if let Some((_, instead)) = FOREIGN_FUNCTIONS.iter().find(|(names, _)| names.contains(&name.as_str())) {
        return format!(" {instead}");
    }
    let select = |sql| texts(connection, sql, []).unwrap_or_default();
    if select("SELECT sql FROM sqlite_master WHERE sql NOT NULL").iter().any(|sql| calls(sql, wrong)) {
        return " Only the file's own program has it; do without it.".into();
    }
    did_you_mean(&nearest(wrong, select("SELECT name FROM pragma_function_list").iter().map(String::as_str)))
}

struct KnownTable {
    schema: String,
    name: String,
    /// The name as SQL must write it: quoted, and with its database if that is attached.
    written: String,
}

/// Adds `kv` if the file holds a store, because an eponymous table is not in the schema.
fn known_tables(connection: &Connection) -> Vec<KnownTable> {
    let mut tables = Vec::new();
    for (index, schema) in schema::schemas(connection).unwrap_or_default().into_iter().enumerate() {
        let mut in_schema = schema::tables(connection, &schema).unwrap_or_default();
        let mut qualifier = format!("{}.", identifier(&schema));
        if index == 0 {
            in_schema
                .extend(texts(connection, "SELECT 'kv' WHERE kv_config('format')", []).unwrap_or_default());
            qualifier.clear();
        }
        for name in in_schema.into_iter().filter(|name| !name.starts_with("sqlite_")) {
            let written = format!("{qualifier}{}", identifier(&name));
            tables.push(KnownTable { schema: schema.clone(), name, written });
        }
    }
    tables
}

const LOAD_ADVICE: &str = "start the server with --load LIBRARY, for a library that has it";

/// A smaller file gets a stand-in for each missing collation, and so has no such error.
const TOO_LARGE: &str = "a file of over 1 GiB is too large to index anew with a stand-in";

/// The advice if the schema, and not the caller's SQL, needs a function or a collation that only the file's own
/// application has.
fn application_advice(connection: &Connection, sql: &str, cause: Cause) -> Option<String> {
    match cause {
        Cause::NoSuchFunction(function) => application_function_advice(connection, sql, function),
        Cause::NoSuchCollation(collation)
            if schema::reachable(connection, sql)
                .iter()
                .any(|definition| mentions(&definition.sql, collation)) =>
        {
            Some(format!(
                "Only the file's own program has it, and {TOO_LARGE}. \
                 Put NOT INDEXED after the table's name and COLLATE NOCASE after the column's, or {LOAD_ADVICE}."
            ))
        }
        Cause::NoQueryPlan if !mentions(sql, "indexed") => Some(format!(
            "The key of a WITHOUT ROWID table has a collation that only the file's own program has, \
             and {TOO_LARGE}; {LOAD_ADVICE}."
        )),
        _ => None,
    }
}

fn application_function_advice(connection: &Connection, sql: &str, function: &str) -> Option<String> {
    if calls(sql, function) {
        return None;
    }
    let users =
        schema::reachable(connection, sql).into_iter().filter(|definition| calls(&definition.sql, function));
    // Prefer a view, which always needs the function. A table may use it only in a constraint.
    let user = users.min_by_key(|definition| definition.kind != "view")?;
    let instead = match user.kind.as_str() {
        "view" => "Query the tables beneath the view (its SQL is in sqlite_master)",
        "index" => "Put NOT INDEXED after the table's name",
        _ => "Leave out the generated column that calls it",
    };
    Some(format!(
        "The {} {} uses this function, which only the file's own program has. {instead}, or {LOAD_ADVICE}.",
        user.kind,
        identifier(&user.name)
    ))
}

/// REGEXP and MATCH are operators that call the function of their name.
fn calls(sql: &str, function: &str) -> bool {
    tokens(sql).zip(tokens(sql).skip(1)).any(|((span, kind), (_, next))| {
        unquoted(&sql[span]).eq_ignore_ascii_case(function)
            && (next == TokenType::TK_LP || matches!(kind, TokenType::TK_LIKE_KW | TokenType::TK_MATCH))
    })
}
