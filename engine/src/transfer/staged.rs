//! The entries of an import, all read and checked before the store is touched.

use std::path::Path;

use analysis::text::shortened;
use rusqlite::{Connection, OptionalExtension, params};
use worker::{Context, Result, fail};

use super::graph::Graph;
use super::progress::{OnProgress, Step};
use super::record::Record;
use super::scratch::scratch_database;
use super::text_file::SizeLimit;
use super::{json_lines, text_file};
use crate::limits;
use crate::memory::Value;

pub struct Staged {
    entries: Connection,
    /// Put before every key.
    prefix: String,
    pub report: OnProgress,
    pub count: u64,
}

pub struct Incoming {
    pub key: String,
    pub value: Value,
    /// In Unix seconds.
    pub expires_at: Option<f64>,
    pub form: Form,
    /// The file, with the line if it has many entries.
    pub origin: String,
    /// The hash of the text that an export wrote to its file.
    pub exported: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Exact,
    /// A file that a person wrote. It has no expiry, and its line ends and outer blank lines are not significant.
    Note,
}

impl Staged {
    pub fn new(prefix: String, report: OnProgress) -> Result<Self> {
        let schema = "CREATE TABLE entry(key TEXT PRIMARY KEY, expires_at, is_note, origin, exported, value)";
        Ok(Self { entries: scratch_database(schema)?, prefix, report, count: 0 })
    }

    pub fn add(
        &mut self,
        Record { key, value, expires_at }: Record,
        form: Form,
        origin: &str,
        exported: Option<&str>,
    ) -> Result<()> {
        if key.is_empty() {
            fail!(Invalid, "the key is empty; give it a name");
        }
        let key = format!("{}{key}", self.prefix);
        // Times are shown truncated to the millisecond. Adding half of one keeps float rounding from changing
        // what is shown.
        let expires_at = expires_at.map(|time| (time.0.as_millisecond() as f64 + 0.5) / 1e3);
        let mut select =
            self.entries.prepare_cached("SELECT value, expires_at, origin FROM entry WHERE key = ?1")?;
        let earlier: Option<(Value, Option<f64>, String)> =
            select.query_one([&key], |row| row.try_into()).optional()?;
        match earlier {
            Some((other_value, other_expiry, _)) if other_value == value && other_expiry == expires_at => {
                return Ok(());
            }
            Some((.., other)) => fail!(
                Invalid,
                "the key {:?} is also in {other}, and differs there; remove or rename one of them",
                shortened(&key, limits::PREVIEW_CHARS)
            ),
            None => {}
        }
        let mut insert = self.entries.prepare_cached("INSERT INTO entry VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?;
        insert.execute(params![key, expires_at, form == Form::Note, origin, exported, value])?;
        self.count += 1;
        (self.report)(Step::Reading { done: self.count });
        Ok(())
    }

    /// The first line decides whether the file holds entries or a graph.
    pub fn add_json_lines(&mut self, path: &Path, limit: SizeLimit) -> Result<()> {
        let origin = |number| format!("{}, line {number}", path.display());
        let (graph, mut is_graph) = (Graph::new()?, None);
        text_file::for_each_line(path, limit, |line, number| {
            if *is_graph.get_or_insert_with(|| Graph::is_graph_line(line)) {
                return graph.add(line, number, limit);
            }
            self.add(json_lines::read(line, limit)?, Form::Exact, &origin(number), None)
        })?;
        graph.for_each_note(|note, number| {
            self.add(note, Form::Exact, &origin(number), None).context(origin(number))
        })
    }

    /// In order of key.
    pub fn for_each(&self, mut visit: impl FnMut(Incoming) -> Result<()>) -> Result<()> {
        let mut select = self
            .entries
            .prepare("SELECT key, value, expires_at, is_note, origin, exported FROM entry ORDER BY key")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let (key, value, expires_at, is_note, origin, exported) = row.try_into()?;
            let form = if is_note { Form::Note } else { Form::Exact };
            visit(Incoming { key, value, expires_at, form, origin, exported })?;
        }
        Ok(())
    }

    /// The deepest folder that contains every key, which may be the whole store.
    pub fn common_folder(&self) -> Result<String> {
        let sql =
            "SELECT coalesce((SELECT min(key) FROM entry), ''), coalesce((SELECT max(key) FROM entry), '')";
        let (first, last): (String, String) = self.entries.query_one(sql, [], |row| row.try_into())?;
        let mut folders = first.rmatch_indices('/').map(|(slash, _)| &first[..=slash]);
        Ok(folders.find(|folder| last.starts_with(folder)).unwrap_or_default().to_owned())
    }
}
