//! What the store teaches about a database, through ordinary keys: notes, and confirmed queries.

use std::collections::BTreeSet;
use std::sync::Arc;

use analysis::schema::Notes;
use analysis::text::shortened;
use analysis::words::stems;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use crate::call::Call;
use crate::engine::Database;
use crate::failure::Result;
use crate::lesson_names::{LessonNames, has_lessons};
use crate::memory::for_each_under;
use crate::turns::Work;

const NOTE_CHARS: usize = 1000;
const SIMILAR_QUERIES: usize = 3;
/// The share of their words that two questions must have in common.
const SIMILAR_ENOUGH: f64 = 0.2;

/// The server's databases, each under the name that its lessons have.
pub async fn named_databases(call: &Call<'_>) -> Result<Vec<Database>> {
    let mut databases = call.engine.databases();
    let given = Arc::clone(&call.engine.options.databases);
    if given.is_empty() {
        return Ok(databases);
    }
    let read = move |connection: &Connection| {
        let names = LessonNames::read(connection, &given)?;
        let mut to_record = Vec::new();
        for owner in &names.owners {
            if names.is_news(owner) && has_lessons(connection, &owner.name)? {
                to_record.push(owner.clone());
            }
        }
        Ok((names.owners, to_record))
    };
    let (owners, to_record) = call.read(Work::Read, read).await?;
    // Lessons that another program stored belong to the first file that they are used for.
    if !to_record.is_empty() && call.engine.store.may_write() {
        let record =
            move |connection: &Connection| to_record.iter().try_for_each(|owner| owner.record(connection));
        // The next call tries again, so a store that cannot be written now costs this one nothing.
        let _ = call.write(record).await;
    }
    for (database, owner) in databases.iter_mut().zip(owners) {
        database.name = owner.name;
    }
    Ok(databases)
}

/// `schema/DATABASE/TABLE` and `schema/DATABASE/TABLE/COLUMN`
pub async fn notes(call: &Call<'_>, database: &Database) -> Result<Notes> {
    let prefix = format!("schema/{}/", database.name);
    call.read(Work::Read, move |connection| {
        let mut notes = Notes::new();
        for_each_under(connection, &prefix, |path, note| {
            notes.insert(path.to_lowercase(), shortened(note, NOTE_CHARS));
        })?;
        Ok(notes)
    })
    .await
}

#[derive(Serialize, JsonSchema, Clone)]
pub struct Confirmed {
    pub question: String,
    pub sql: String,
}

impl Confirmed {
    /// Case, spacing and closing punctuation aside. Other marks may matter, as in "> 5" and "< 5".
    pub fn is_for(&self, question: &str) -> bool {
        let words = |text: &str| -> Vec<String> {
            text.trim_end_matches(['?', '.', '!', ' ']).split_whitespace().map(str::to_lowercase).collect()
        };
        words(&self.question) == words(question)
    }
}

/// Of the entries `query/DATABASE/QUESTION`, the few that are most like this question, best first.
pub async fn confirmed(call: &Call<'_>, database: &Database, question: &str) -> Result<Vec<Confirmed>> {
    let (prefix, question) = (format!("query/{}/", database.name), question.to_owned());
    call.read(Work::Read, move |connection| {
        let asked = stems(&question);
        let mut best: Vec<(f64, Confirmed)> = Vec::new();
        for_each_under(connection, &prefix, |other, sql| {
            let entry = Confirmed { question: other.into(), sql: sql.into() };
            let likeness =
                if entry.is_for(&question) { f64::INFINITY } else { overlap(&asked, &stems(other)) };
            if likeness >= SIMILAR_ENOUGH {
                best.push((likeness, entry));
                best.sort_by(|a, b| b.0.total_cmp(&a.0));
                best.truncate(SIMILAR_QUERIES);
            }
        })?;
        Ok(best.into_iter().map(|(_, entry)| entry).collect())
    })
    .await
}

/// The share of all their words that both have.
fn overlap(a: &BTreeSet<String>, b: &BTreeSet<String>) -> f64 {
    a.intersection(b).count() as f64 / a.union(b).count().max(1) as f64
}
