//! One table in words. A column is one line, close to its DDL, as that is the cheapest form for a model to read.

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::types::Value;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ddl::{self, Remarks};
use super::sample::{Contents, RowCount};
use super::{Kind, Shape, Table};
use crate::sql_text::{identifier, shown};
use crate::text::shortened;
use crate::{probe::Prober, schema::Subject};

const SAMPLING_TIME: Duration = Duration::from_millis(1000);
const PROBE_TIME: Duration = Duration::from_millis(60);
const EXAMPLE_CHARS: usize = 32;
const REMARK_CHARS: usize = 1000;

/// The notes in the store, by `table` or `table/column` in lower case.
pub type Notes = HashMap<String, String>;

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

pub struct Describer<'a> {
    notes: &'a Notes,
    prober: Prober<'a>,
}

impl<'a> Describer<'a> {
    pub fn new(subject: Subject<'a>, notes: &'a Notes) -> Self {
        Self { notes, prober: subject.prober(SAMPLING_TIME, PROBE_TIME) }
    }

    /// Whether there is still time to look at the data.
    pub fn has_time(&self) -> bool {
        self.prober.has_time()
    }

    /// What the table declares.
    pub fn declared(&self, table: &Table) -> Description {
        self.describe(table, |_| None)
    }

    /// That, and what it holds.
    pub fn in_full(&self, table: &Table) -> Description {
        let count = table.row_count(&self.prober);
        let is_empty = matches!(count, Some(RowCount::Exact(0)));
        let mut description =
            self.describe(table, |column| if is_empty { None } else { self.contents(table, column) });
        match count {
            Some(RowCount::Exact(rows)) => description.rows = Some(rows),
            Some(RowCount::About(rows)) => description.rows_estimate = Some(format!("about {rows}")),
            Some(RowCount::AtLeast(rows)) => description.rows_estimate = Some(format!("at least {rows}")),
            None => {}
        }
        description
    }

    fn describe(&self, table: &Table, contents: impl Fn(usize) -> Option<String>) -> Description {
        let mut remarks = ddl::remarks(table);
        let whole = remarks.pop().unwrap_or_default();
        let columns = remarks.iter().enumerate().map(|(column, remarks)| {
            let note = self.note(&format!("{}/{}", table.name, table.columns[column].name), remarks);
            let mut line = definition(table, column, remarks);
            line.extend(contents(column).map(|contents| format!("; {contents}")));
            line.extend(note.map(|note| format!(" -- {note}")));
            line
        });
        Description {
            kind: match table.kind {
                Kind::Table => None,
                Kind::View => Some("view".into()),
                Kind::Virtual => {
                    Some(module(table).map_or("virtual".into(), |module| format!("virtual ({module})")))
                }
            },
            note: self.note(&table.name, &whole),
            columns: columns.collect(),
            constraints: composite_keys(table)
                .chain(whole.checks.iter().map(|check| shortened(check, REMARK_CHARS)))
                .collect(),
            indexes: table.indexes.clone(),
            error: table.problem.as_ref().map(|problem| match problem.starts_with("no such module") {
                true => format!("{problem}; start the server with --load LIBRARY to read it"),
                false => problem.clone(),
            }),
            ..Description::named(&table.name)
        }
    }

    /// The comments in the DDL, and then the note in the store.
    fn note(&self, path: &str, remarks: &Remarks) -> Option<String> {
        let parts = remarks.comments.iter().chain(self.notes.get(&path.to_lowercase()));
        let parts: Vec<String> = parts.map(|part| shortened(part, REMARK_CHARS)).collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    fn contents(&self, table: &Table, column: usize) -> Option<String> {
        let shape = table.sample(column, &self.prober)?.shape;
        let list = |values: &[Value], chars| {
            values.iter().map(|value| shown(value, chars)).collect::<Vec<_>>().join(", ")
        };
        Some(match table.contents(column, &self.prober)? {
            _ if shape == Shape::Blob => "blobs".into(),
            Contents::Set(values) if values.is_empty() => "always NULL".into(),
            Contents::Set(values) => format!("one of {}", list(values, 2 * EXAMPLE_CHARS)),
            Contents::Examples(values) => format!("e.g. {}", list(values, EXAMPLE_CHARS)),
            Contents::Range { lowest, highest, is_exact } => format!(
                "{}{} to {}{}",
                match shape {
                    Shape::Date => "dates as YYYY-MM-DD, ",
                    Shape::Timestamp => "dates with times, ",
                    _ => "",
                },
                shown(lowest, EXAMPLE_CHARS),
                shown(highest, EXAMPLE_CHARS),
                if *is_exact { "" } else { " in a sample" }
            ),
        })
    }
}

fn definition(table: &Table, number: usize, remarks: &Remarks) -> String {
    let column = &table.columns[number];
    let is_key = table.primary_key == [number];
    let references = table.foreign_keys.iter().filter(|key| key.columns == [number]);
    let mut parts = vec![identifier(&column.name), column.declared_type.clone()];
    parts.extend(is_key.then(|| "PRIMARY KEY".into()));
    parts.extend((column.not_null && !is_key).then(|| "NOT NULL".into()));
    parts.extend(
        column.default.as_ref().map(|default| format!("DEFAULT {}", shortened(default, 2 * EXAMPLE_CHARS))),
    );
    parts.extend(column.generated.then(|| "GENERATED".into()));
    parts.extend(column.hidden.then(|| "HIDDEN".into()));
    parts.extend(references.map(|key| {
        format!("REFERENCES {}({})", identifier(&key.parent), identifier(&key.parent_columns[0]))
    }));
    parts.extend(remarks.checks.iter().map(|check| shortened(check, REMARK_CHARS)));
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

fn composite_keys(table: &Table) -> impl Iterator<Item = String> {
    let names = |key: &[usize]| {
        key.iter().map(|&it| identifier(&table.columns[it].name)).collect::<Vec<_>>().join(", ")
    };
    let primary =
        (table.primary_key.len() > 1).then(|| format!("PRIMARY KEY ({})", names(&table.primary_key)));
    let foreign = table.foreign_keys.iter().filter(|key| key.columns.len() > 1).map(move |key| {
        let parent_columns: Vec<String> = key.parent_columns.iter().map(|name| identifier(name)).collect();
        format!(
            "FOREIGN KEY ({}) REFERENCES {}({})",
            names(&key.columns),
            identifier(&key.parent),
            parent_columns.join(", ")
        )
    });
    primary.into_iter().chain(foreign)
}

fn module(table: &Table) -> Option<&str> {
    use crate::sql_text::{TokenType, tokens};
    let (span, _) = tokens(&table.sql).skip_while(|(_, kind)| *kind != TokenType::TK_USING).nth(1)?;
    Some(&table.sql[span])
}
