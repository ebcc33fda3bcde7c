//! Describes a table: what it declares and, if asked, what it holds.
//!
//! Each column is one line that is close to its DDL, because that form costs a model the fewest tokens.

use std::collections::HashMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ddl::{self, REMARK_CHARS, Remarks};
use super::literals::without_private_literals;
use super::profiling::RowCount;
use super::table::Index;
use super::{Kind, Subject, Table, contents};
use crate::probe::Prober;
use crate::sql_text::identifier;
use crate::text::shortened;

/// Full-table reads may start only within this time. A later call reads the tables that are left.
const FULL_SCAN_TIME: Duration = Duration::from_millis(900);
/// The time limit for all probes, including the samples of the other tables.
const TOTAL_TIME: Duration = Duration::from_millis(1700);
const PROBE_TIME: Duration = Duration::from_millis(300);
const DEFAULT_CHARS: usize = 64;
const UNIX_SECONDS: &str = "Unix seconds, as unixepoch() gives";

/// The user's notes from the store. The key is `table` or `table/column`, in lower case.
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
    /// Present if the columns are described from a sample of the rows.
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

/// A description with the parts of each column still separate, so that a prompt can lay them out as DDL.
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

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Only what the table declares.
    Declared,
    /// Also the number of rows, and what each column holds.
    WithValues,
}

/// Describes tables, with one time limit for all the probes.
pub struct Describer<'a> {
    notes: &'a Notes,
    pub prober: Prober<'a>,
}

impl<'a> Describer<'a> {
    pub fn new(subject: Subject<'a>, notes: &'a Notes) -> Self {
        let prober = subject.prober(TOTAL_TIME).with_time_for_each(PROBE_TIME);
        Self { notes, prober: prober.with_full_scan_time(FULL_SCAN_TIME) }
    }

    pub fn outline(&self, table: &Table, detail: Detail) -> Outline {
        let remarks = ddl::remarks(table);
        let mut columns = Vec::new();
        for (number, remarks) in remarks.on_columns.iter().enumerate() {
            let stored_note = note_on_column(self.notes, &table.name, &table.columns[number].name);
            columns.push(ColumnOutline {
                definition: definition(table, number, remarks),
                contents: table.holds_unix_seconds(number).then(|| UNIX_SECONDS.into()),
                note: note(remarks, stored_note),
            });
        }
        let mut constraints = composite_keys(table);
        constraints.extend_from_slice(&remarks.on_table.checks);
        let description = Description {
            kind: kind(table),
            note: note(&remarks.on_table, note_on_table(self.notes, &table.name)),
            constraints,
            indexes: table.indexes.iter().map(|index| index_in_words(table, index)).collect(),
            error: table.problem.as_deref().map(with_next_step),
            ..Description::named(&table.name)
        };
        let mut outline = Outline { table: description, columns };
        if table.is_unread() {
            outline.table.kind = Some("not read yet; name it in tables, or query it".into());
        } else if detail == Detail::WithValues {
            self.add_values(table, &mut outline);
        }
        outline
    }

    fn add_values(&self, table: &Table, outline: &mut Outline) {
        let columns = table.probed_columns();
        table.read_profiles(&columns, &self.prober);
        let profiles: Vec<_> =
            columns.iter().filter_map(|&column| table.profile(column, &self.prober)).collect();
        let rows = match profiles.iter().find(|profile| profile.is_whole) {
            Some(whole) => Some(RowCount::Exact(whole.rows as i64)),
            None => table.row_count(&self.prober),
        };
        match rows {
            Some(RowCount::Exact(rows)) => outline.table.rows = Some(rows),
            Some(RowCount::About(rows)) => outline.table.rows_estimate = Some(format!("about {rows}")),
            Some(RowCount::AtLeast(rows)) => outline.table.rows_estimate = Some(format!("at least {rows}")),
            None => {}
        }
        if outline.table.rows == Some(0) {
            return;
        }
        if let Some(sample) = profiles.iter().find(|profile| !profile.is_whole) {
            outline.table.sampled =
                Some(format!("values are from a sample of {} rows, spread over the table", sample.rows));
        }
        for column in columns {
            outline.columns[column].contents = contents::in_words(table, column, &self.prober);
        }
    }
}

fn kind(table: &Table) -> Option<String> {
    match table.kind {
        Kind::Table => None,
        Kind::View => Some("view".into()),
        Kind::Virtual => match ddl::module(table) {
            Some(module) => Some(format!("virtual ({module})")),
            None => Some("virtual".into()),
        },
    }
}

fn with_next_step(problem: &str) -> String {
    if problem.starts_with("no such module") {
        return format!("{problem}; start the server with --load LIBRARY to read it");
    }
    problem.to_owned()
}

/// Joins the comments in the DDL and the user's note.
fn note(remarks: &Remarks, stored_note: Option<&str>) -> Option<String> {
    let parts = remarks.comments.iter().map(String::as_str).chain(stored_note);
    let parts: Vec<String> = parts.map(|part| shortened(part, REMARK_CHARS)).collect();
    if parts.is_empty() { None } else { Some(parts.join("; ")) }
}

fn definition(table: &Table, number: usize, remarks: &Remarks) -> String {
    let column = &table.columns[number];
    let mut parts = vec![identifier(&column.name)];
    if !column.declared_type.is_empty() && !table.is_unread() {
        parts.push(column.declared_type.clone());
    }
    if table.primary_key == [number] {
        parts.push("PRIMARY KEY".into());
    } else if column.not_null {
        parts.push("NOT NULL".into());
    }
    if let Some(default) = &column.default {
        let default = without_private_literals(default, table, Some(number));
        parts.push(format!("DEFAULT {}", shortened(&default, DEFAULT_CHARS)));
    }
    if column.generated {
        parts.push("GENERATED".into());
    }
    if column.hidden {
        parts.push("HIDDEN".into());
    }
    for key in table.foreign_keys.iter().filter(|key| key.columns == [number]) {
        parts.push(format!("REFERENCES {}({})", identifier(&key.parent), identifier(&key.parent_columns[0])));
    }
    parts.extend_from_slice(&remarks.checks);
    parts.join(" ")
}

/// The keys that have several columns. A single-column key is shown in that column's definition.
fn composite_keys(table: &Table) -> Vec<String> {
    let mut keys = Vec::new();
    if table.primary_key.len() > 1 {
        keys.push(format!("PRIMARY KEY ({})", table.sql_columns(&table.primary_key)));
    }
    for key in table.foreign_keys.iter().filter(|key| key.columns.len() > 1) {
        let (columns, parent) = (table.sql_columns(&key.columns), identifier(&key.parent));
        let parent_columns: Vec<String> = key.parent_columns.iter().map(|name| identifier(name)).collect();
        keys.push(format!("FOREIGN KEY ({columns}) REFERENCES {parent}({})", parent_columns.join(", ")));
    }
    keys
}

/// Formats an index as `UNIQUE name(a, b) on some rows`.
fn index_in_words(table: &Table, index: &Index) -> String {
    let parts = index.columns.iter().map(|column| match column {
        Some(number) => table.sql_column(*number),
        None => "an expression".into(),
    });
    let parts = parts.collect::<Vec<_>>().join(", ");
    let unique = if index.is_unique { "UNIQUE " } else { "" };
    let name = index.name.as_deref().unwrap_or_default();
    let extent = if index.is_partial { " on some rows" } else { "" };
    format!("{unique}{name}({parts}){extent}")
}
