//! What the store teaches the database tools, through ordinary keys: notes, and confirmed queries.

use schemars::JsonSchema;
use serde::Serialize;

use super::Call;
use super::listing::for_each_under;
use crate::analysis::schema::Notes;
use crate::analysis::words::stems;
use crate::failure::Result;
use crate::settings::Database;
use crate::text::shortened;

const NOTE_CHARS: usize = 1000;
const SIMILAR_QUERIES: usize = 3;
/// The share of their words that two questions must have in common.
const SIMILAR_ENOUGH: f64 = 0.2;

/// `schema/DATABASE/TABLE` and `schema/DATABASE/TABLE/COLUMN`
pub async fn notes(call: &Call<'_>, database: &Database) -> Result<Notes> {
    let prefix = format!("schema/{}/", database.name);
    let read = move |connection: &rusqlite::Connection| {
        let mut notes = Notes::new();
        for_each_under(connection, &prefix, |path, note| {
            drop(notes.insert(path.to_lowercase(), shortened(note, NOTE_CHARS)))
        })?;
        Ok(notes)
    };
    call.server.store.scan(read).await
}

#[derive(Serialize, JsonSchema, Clone)]
pub struct Confirmed {
    pub question: String,
    pub sql: String,
}

impl Confirmed {
    /// Case, spacing and closing punctuation aside. Other marks may matter, as in "> 5" and "< 5".
    pub fn is_for(&self, question: &str) -> bool {
        let normal = |text: &str| {
            text.trim_end_matches(['?', '.', '!', ' '])
                .split_whitespace()
                .map(str::to_lowercase)
                .collect::<Vec<_>>()
        };
        normal(&self.question) == normal(question)
    }
}

/// Of the entries `query/DATABASE/QUESTION`, the few that are most like this question, best first.
pub async fn confirmed(call: &Call<'_>, database: &Database, question: &str) -> Result<Vec<Confirmed>> {
    let (prefix, question) = (format!("query/{}/", database.name), question.to_owned());
    let read = move |connection: &rusqlite::Connection| {
        let (asked, mut best) = (stems(&question), Vec::new());
        for_each_under(connection, &prefix, |other, sql| {
            let (words, entry) = (stems(other), Confirmed { question: other.into(), sql: sql.into() });
            let shared =
                asked.intersection(&words).count() as f64 / asked.union(&words).count().max(1) as f64;
            let likeness = if entry.is_for(&question) { 2.0 } else { shared };
            if likeness >= SIMILAR_ENOUGH {
                best.push((likeness, entry));
                best.sort_by(|a: &(f64, _), b| b.0.total_cmp(&a.0));
                best.truncate(SIMILAR_QUERIES);
            }
        })?;
        Ok(best.into_iter().map(|(_, entry)| entry).collect())
    };
    call.server.store.scan(read).await
}
