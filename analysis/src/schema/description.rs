//! One table in words. A column is one line, close to its DDL, as that is the cheapest form for a model to read.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The notes in the store, by `table` or `table/column` in lower case.
pub type Notes = HashMap<String, String>;

pub fn note_on_table<'a>(notes: &'a Notes, table: &str) -> Option<&'a str> {
    notes.get(&table.to_lowercase()).map(String::as_str)
}

pub fn note_on_column<'a>(notes: &'a Notes, table: &str, column: &str) -> Option<&'a str> {
    notes.get(&format!("{table}/{column}").to_lowercase()).map(String::as_str)
}

#[derive(Serialize, Deserialize, JsonSchema, Default, Clone)]
#[serde(default)]
pub struct Description {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_estimate: Option<String>,
    /// Says so if what the columns hold was not learnt from every row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Description {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// A description whose columns are not yet joined into lines, so that a prompt can lay them out otherwise.
pub struct Outline {
    /// Everything but the columns.
    pub table: Description,
    pub columns: Vec<ColumnOutline>,
}

pub struct ColumnOutline {
    /// As in a CREATE TABLE.
    pub definition: String,
    /// What the column holds.
    pub contents: Option<String>,
    pub note: Option<String>,
}

impl Outline {
    pub fn description(&self) -> Description {
        Description { columns: self.columns.iter().map(ColumnOutline::line).collect(), ..self.table.clone() }
    }
}

impl ColumnOutline {
    fn line(&self) -> String {
        let mut line = self.definition.clone();
        if let Some(contents) = &self.contents {
            line += &format!("; {contents}");
        }
        if let Some(note) = &self.note {
            line += &format!(" -- {note}");
        }
        line
    }
}
