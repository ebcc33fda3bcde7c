//! A database to open, and the `--hide` patterns that apply to it.

use std::path::PathBuf;

use analysis::sql_text::identifier;
use serde::{Deserialize, Serialize};

use super::Result;
use crate::fail;

#[derive(Serialize, Deserialize, Clone, PartialEq)]
pub struct Source {
    pub path: PathBuf,
    /// The database's name in SQL. Only the first source of a request may have none.
    pub schema: Option<String>,
    pub hidden: Vec<Pattern>,
    /// The path is that of the copy of some data files.
    pub is_copy: bool,
}

impl Source {
    pub fn new(path: PathBuf, hidden: Vec<Pattern>) -> Self {
        Self { path, schema: None, hidden, is_copy: false }
    }

    /// The database's name, quoted for SQL.
    pub(crate) fn schema_in_sql(&self) -> String {
        identifier(self.schema.as_deref().unwrap_or("main"))
    }
}

/// `[DATABASE:]TABLE[.COLUMN]`, where `*` stands for any text. Case is ignored.
#[derive(Serialize, Deserialize, Clone, PartialEq)]
pub struct Pattern {
    database: Option<String>,
    table: String,
    column: Option<String>,
    /// Set once the pattern has matched in this database. If it then stops matching, the hidden table or column may
    /// have been renamed, so the database is refused.
    pub must_match: bool,
    /// Tables that count as matches under any name, because the pattern matches the name of their file.
    pub other_tables: Vec<String>,
}

impl Pattern {
    /// A name that holds `.` or `:` goes in double quotes.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut names, mut separators, mut is_quoted) = (vec![String::new()], String::new(), false);
        for character in text.to_lowercase().chars() {
            match character {
                '"' => is_quoted = !is_quoted,
                '.' | ':' if !is_quoted => {
                    separators.push(character);
                    names.push(String::new());
                }
                _ => names.last_mut().expect("there is always one").push(character),
            }
        }
        let is_valid = !is_quoted
            && !text.contains(char::is_control)
            && names.iter().all(|name| !name.trim().is_empty());
        if !is_valid || !["", ".", ":", ":."].contains(&separators.as_str()) {
            fail!(
                Invalid,
                "{text:?} names nothing to hide; give TABLE or TABLE.COLUMN, with DATABASE: before it if need be, \
                 as in hr:staff.salary"
            );
        }
        let mut names = names.into_iter().map(|name| name.trim().to_owned());
        let database = if separators.starts_with(':') { names.next() } else { None };
        Ok(Self {
            database,
            table: names.next().unwrap_or_default(),
            column: names.next(),
            must_match: false,
            other_tables: Vec::new(),
        })
    }

    pub fn every_table() -> Self {
        Self { database: None, table: "*".into(), column: None, must_match: false, other_tables: Vec::new() }
    }

    pub fn applies_to(&self, database: &str) -> bool {
        self.database.as_ref().is_none_or(|glob| matches(glob, database))
    }

    /// Whether the pattern matches words of the text, even if the database has no such names.
    pub fn matches_words_of(&self, text: &str) -> bool {
        let words = || text.split(|character: char| !character.is_alphanumeric() && character != '_');
        [&self.table].into_iter().chain(&self.column).all(|glob| words().any(|word| matches(glob, word)))
    }

    pub fn matches_table(&self, table: &str) -> bool {
        matches(&self.table, table) || self.other_tables.iter().any(|other| other == table)
    }

    /// Whether the pattern could match a table whose name starts so.
    pub fn could_match_table_from(&self, start: &str) -> bool {
        let (start, fixed) = (start.to_lowercase(), self.table.split('*').next().unwrap_or_default());
        fixed.starts_with(&start) || (fixed != self.table && start.starts_with(fixed))
    }

    pub fn hides_table(&self, table: &str) -> bool {
        self.column.is_none() && self.matches_table(table)
    }

    pub(crate) fn hides_column(&self, table: &str, column: &str) -> bool {
        self.column.as_ref().is_some_and(|glob| matches(glob, column)) && self.matches_table(table)
    }
}

fn matches(glob: &str, name: &str) -> bool {
    let name = name.trim().to_lowercase();
    let Some((start, rest)) = glob.split_once('*') else { return glob == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut remaining) = name.strip_prefix(start).and_then(|name| name.strip_suffix(end)) else {
        return false;
    };
    middle.split('*').all(|piece| remaining.split_once(piece).map(|(_, after)| remaining = after).is_some())
}
