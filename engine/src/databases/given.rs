//! Checks what a caller gives: a database's name, a question, SQL.

use analysis::sql_text::fenced;
use analysis::text::{did_you_mean, listed, nearest, shortened};

use super::lessons;
use crate::call::Call;
use crate::engine::{Database, Engine};
use crate::failure::Result;
use crate::{fail, limits};

/// The database of that name, or by default the first, for a call that uses no lessons.
pub async fn database(call: &Call<'_>, name: Option<&str>) -> Result<Database> {
    let databases = call.engine.databases();
    match place(&databases, name) {
        Some(place) => Ok(databases[place].clone()),
        None => database_with_lessons(call, name).await,
    }
}

/// As [`database`], under the name that its lessons have. Either of its names picks it.
pub async fn database_with_lessons(call: &Call<'_>, name: Option<&str>) -> Result<Database> {
    pick(call.engine, &lessons::named_databases(call).await?, name)
}

/// `named` is the engine's databases under their lesson names.
pub fn pick(engine: &Engine, named: &[Database], name: Option<&str>) -> Result<Database> {
    if let Some(place) = place(&engine.databases(), name).or_else(|| place(named, name)) {
        return Ok(named[place].clone());
    }
    let name = name.unwrap_or_default().trim();
    let names: Vec<&str> = named.iter().map(|database| database.name.as_str()).collect();
    fail!(
        NotFound,
        "there is no database {:?}; this server has {}.{}",
        shortened(name, 80),
        listed(&names, "and"),
        did_you_mean(&nearest(name, names.iter().copied()))
    )
}

fn place(databases: &[Database], name: Option<&str>) -> Option<usize> {
    match name.unwrap_or_default().trim() {
        "" => Some(0),
        name => databases.iter().position(|database| database.name.eq_ignore_ascii_case(name)),
    }
}

/// A blank question is none.
pub fn question(given: Option<String>) -> Result<Option<String>> {
    let bytes = given.as_ref().map_or(0, String::len);
    if bytes > limits::QUESTION_BYTES {
        fail!(
            TooLarge,
            "the question has {bytes} bytes, and the limit is {}; shorten it",
            limits::QUESTION_BYTES
        );
    }
    Ok(given.filter(|text| !text.trim().is_empty()))
}

/// SQL that is fit to be prepared. Models often wrap theirs in a code block.
pub fn sql(given: &str) -> Result<String> {
    let mut sql = given;
    if given.trim_start().starts_with("```") {
        if given.matches("```").count() > 2 {
            fail!(Invalid, "send one statement at a time; this SQL has several code blocks");
        }
        sql = fenced(given).unwrap_or(given);
    }
    if sql.len() > limits::SQL_BYTES {
        fail!(
            TooLarge,
            "the SQL has {} bytes, and the limit is {}; pass long values in params",
            sql.len(),
            limits::SQL_BYTES
        );
    }
    if sql.contains('\0') {
        fail!(
            Invalid,
            "the SQL holds a NUL character, where SQLite would stop reading; pass such text in params"
        );
    }
    Ok(sql.to_owned())
}
