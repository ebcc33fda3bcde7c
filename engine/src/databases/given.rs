//! Checks what a caller gives: a database's name, a question, SQL.

use analysis::sql_text::fenced;
use analysis::text::{did_you_mean, listed, nearest, shortened};

use crate::engine::{Database, Engine};
use crate::failure::Result;
use crate::{fail, limits};

/// The database of that name, or by default the first.
pub fn database(engine: &Engine, name: Option<&str>) -> Result<Database> {
    let databases = engine.databases();
    let name = name.unwrap_or_default().trim();
    if name.is_empty() {
        return Ok(databases[0].clone());
    }
    if let Some(named) = databases.iter().find(|database| database.name.eq_ignore_ascii_case(name)) {
        return Ok(named.clone());
    }
    let names: Vec<&str> = databases.iter().map(|database| database.name.as_str()).collect();
    fail!(
        NotFound,
        "there is no database {:?}; this server has {}.{}",
        shortened(name, 80),
        listed(&names, "and"),
        did_you_mean(&nearest(name, names.iter().copied()))
    )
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
    let sql = if given.trim_start().starts_with("```") { fenced(given).unwrap_or(given) } else { given };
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
