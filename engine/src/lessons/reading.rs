//! Reads the lessons on one database, and leaves out those that the caller may not see.

use std::collections::BTreeSet;
use std::sync::Arc;

use analysis::budget::{Budget, fitted};
use analysis::schema::Notes;
use analysis::text::{plain, shortened};
use analysis::words::stems;
use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::Serialize;
use worker::lessons::Folder;
use worker::task::Prepare;
use worker::{QueryResult, Result};

use super::hidden_names::HiddenNames;
use super::names::{LessonNames, has_lessons};
use super::terms::{self, Term};
use crate::call::Call;
use crate::runtime::Work;
use crate::sources::{self, AllowedDatabase, sql};

const NOTE_CHARS: usize = 1000;
const DATABASE_NOTE_CHARS: usize = 3000;
const SIMILAR_QUERIES: usize = 3;
/// How many similar queries to read for a restricted caller, which may not see them all.
const CANDIDATES: usize = 50;
/// The share of their words that two questions must have in common.
const SIMILAR_ENOUGH: f64 = 0.2;

/// The databases that the caller may use, each with the name of its lessons.
pub async fn databases(call: &Call<'_>) -> Result<Vec<AllowedDatabase>> {
    let mut allowed = sources::allowed(call).await?;
    if call.engine.options.databases.is_empty() {
        return Ok(allowed);
    }
    let served = call.databases().await;
    let given = Arc::clone(served);
    let read = move |connection: &Connection| {
        let names = LessonNames::read(connection, &given)?;
        let mut to_record = Vec::new();
        for owner in &names.owners {
            if names.recorded.needs_recording(owner) && has_lessons(connection, &owner.name)? {
                to_record.push(owner.clone());
            }
        }
        Ok((names.owners, to_record))
    };
    let call = call.beyond_scope();
    let (owners, to_record) = call.read(Work::Read, read).await?;
    // Lessons that another program stored have no recorded owner, so the first file that uses them becomes the owner.
    if !to_record.is_empty() && call.engine.store.may_write() {
        let record =
            move |connection: &Connection| to_record.iter().try_for_each(|owner| owner.record(connection));
        // Ignore a failure, because the next call tries again.
        let _ = call.write(record).await;
    }
    for (given, owner) in served.iter().zip(owners) {
        if let Some(database) = allowed.iter_mut().find(|database| database.given_name == given.name) {
            database.name = owner.name;
        }
    }
    Ok(allowed)
}

#[derive(Default)]
pub struct Lessons {
    pub on_database: Option<String>,
    pub on_tables: Notes,
    /// The terms that the question uses.
    pub terms: Vec<Term>,
}

impl Lessons {
    /// Shortens the note on the database and the terms to a third of `bytes`.
    pub fn fit(&mut self, bytes: usize) {
        let mut budget = Budget::new(bytes / 3);
        let longest = budget.left() / 2;
        self.terms.retain_mut(|term| {
            term.definition = fitted(&term.definition, longest);
            budget.left() > longest / 2 && budget.take(term)
        });
        self.on_database = self.on_database.as_ref().map(|note| fitted(note, budget.left()));
    }
}

/// The notes on a database, and the terms that the question uses.
pub async fn notes_and_terms(
    call: &Call<'_>,
    database: &AllowedDatabase,
    question: Option<&str>,
) -> Result<Lessons> {
    let (name, has_question) = (database.name.clone(), question.is_some());
    let mut lessons = read(call, database, move |connection| {
        let mut lessons = Lessons::default();
        for_each_lesson(connection, Folder::Schema, &name, |path, note| {
            lessons.on_tables.insert(path.to_lowercase(), shortened(note, NOTE_CHARS));
        })?;
        // The note on the database may have been written with a slash at the end of its key.
        let with_slash = lessons.on_tables.remove("");
        lessons.on_database =
            text_of(connection, &format!("{}{name}", Folder::Schema.prefix()))?.or(with_slash);
        if has_question {
            for_each_lesson(connection, Folder::Term, &name, |term, definition| {
                lessons.terms.push(Term { term: term.into(), definition: shortened(definition, NOTE_CHARS) });
            })?;
        }
        Ok(lessons)
    })
    .await?;
    let is_empty = lessons.on_database.is_none() && lessons.on_tables.is_empty() && lessons.terms.is_empty();
    if call.restrictions().restricts_databases() && !is_empty {
        let hidden = HiddenNames::about(call, database).await?;
        lessons.on_database.take_if(|note| hidden.are_mentioned_in(note));
        lessons.on_tables.retain(|path, note| !hidden.are_mentioned_in(&format!("{path} {note}")));
        lessons.terms.retain(|term| !hidden.are_mentioned_in(&format!("{} {}", term.term, term.definition)));
    }
    lessons.on_database = lessons.on_database.map(|note| shortened(&note, DATABASE_NOTE_CHARS));
    lessons.terms = terms::used_by(question.unwrap_or_default(), lessons.terms);
    Ok(lessons)
}

/// Calls `visit` with the subject and the text of each `FOLDER/DATABASE/SUBJECT`.
fn for_each_lesson(
    connection: &Connection,
    folder: Folder,
    database: &str,
    mut visit: impl FnMut(&str, &str),
) -> Result<()> {
    let prefix = format!("{}{database}/", folder.prefix());
    // `x'ffffffff'` sorts after any character, so this selects the keys with the prefix.
    let mut select =
        connection.prepare_cached("SELECT key, value FROM kv WHERE key >= ?1 AND key < ?1 || x'ffffffff'")?;
    let mut rows = select.query([&prefix])?;
    while let Some(row) = rows.next()? {
        visit(&plain(row.get_ref(0)?)[prefix.len()..], &plain(row.get_ref(1)?));
    }
    Ok(())
}

pub fn text_of(connection: &Connection, key: &str) -> Result<Option<String>> {
    let mut select = connection.prepare_cached("SELECT value FROM kv WHERE key = ?1")?;
    Ok(select.query_one([key], |row| Ok(plain(row.get_ref(0)?).into_owned())).optional()?)
}

/// Ignores the caller's scope, because lessons belong to a database. But lessons about the store itself could quote
/// other folders, so the scope does apply to those.
async fn read<T: Send + 'static>(
    call: &Call<'_>,
    database: &AllowedDatabase,
    work: impl Fn(&Connection) -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    if call.engine.is_store(&database.path) {
        return call.read(Work::Read, work).await;
    }
    call.beyond_scope().read(Work::Read, work).await
}

#[derive(Serialize, JsonSchema, Clone)]
pub struct Confirmed {
    pub question: String,
    pub sql: String,
}

impl Confirmed {
    /// Compares the questions, ignoring case, spacing and closing punctuation. Other marks may matter, as in "> 5"
    /// and "< 5".
    pub fn is_for(&self, question: &str) -> bool {
        let words = |text: &str| -> Vec<String> {
            text.trim_end_matches(['?', '.', '!', ' ']).split_whitespace().map(str::to_lowercase).collect()
        };
        words(&self.question) == words(question)
    }
}

/// The few confirmed queries whose questions are most like this one, best first.
pub async fn confirmed(
    call: &Call<'_>,
    database: &AllowedDatabase,
    question: &str,
) -> Result<Vec<Confirmed>> {
    let (name, question) = (database.name.clone(), question.to_owned());
    let is_restricted = call.restrictions().restricts_databases();
    let most = if is_restricted { CANDIDATES } else { SIMILAR_QUERIES };
    let similar: Vec<Confirmed> = read(call, database, move |connection| {
        let asked = stems(&question);
        let mut best: Vec<(f64, Confirmed)> = Vec::new();
        for_each_lesson(connection, Folder::Query, &name, |other, sql| {
            let entry = Confirmed { question: other.into(), sql: sql.into() };
            let similarity =
                if entry.is_for(&question) { f64::INFINITY } else { overlap(&asked, &stems(other)) };
            if similarity >= SIMILAR_ENOUGH {
                best.push((similarity, entry));
                best.sort_by(|a, b| b.0.total_cmp(&a.0));
                best.truncate(most);
            }
        })?;
        Ok(best.into_iter().map(|(_, entry)| entry).collect())
    })
    .await?;
    if !is_restricted || similar.is_empty() {
        return Ok(similar);
    }
    // A restricted caller sees only the queries that it could run itself.
    let (databases, hidden) = (databases(call).await?, HiddenNames::about(call, database).await?);
    let mut visible = Vec::new();
    for entry in similar {
        if visible.len() < SIMILAR_QUERIES
            && !hidden.are_mentioned_in(&format!("{} {}", entry.question, entry.sql))
            && compile(call, database, &databases, &entry.sql).await.is_ok()
        {
            visible.push(entry);
        }
    }
    Ok(visible)
}

/// Compiles a lesson's SQL as if the caller had sent it.
pub async fn compile(
    call: &Call<'_>,
    asked: &AllowedDatabase,
    databases: &[AllowedDatabase],
    lesson: &str,
) -> QueryResult<()> {
    let task = Prepare { sql: sql::validated(lesson)? };
    call.run_sql(sql::sources(asked, databases, &task.sql)?, &task, call.budget()).await.map(drop)
}

/// The share of all their words that are in both sets.
fn overlap(a: &BTreeSet<String>, b: &BTreeSet<String>) -> f64 {
    a.intersection(b).count() as f64 / a.union(b).count().max(1) as f64
}
