//! What the server and a worker say to each other.

use std::path::PathBuf;

use analysis::schema::Notes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::page::{Page, Query};
use crate::extensions::Extensions;
use crate::failure::Failure;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub database: PathBuf,
    pub extensions: Extensions,
    /// The bytes of JSON that the answer and its warnings may take.
    pub budget: usize,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Answered by a [`Page`], and then checked.
    Rows(Query),
    /// Answered by a [`Restated`] page, and then checked.
    CheckedRows { query: Query, question: Option<String> },
    /// Answered by an `Explained` statement, and then checked.
    Explain { sql: String },
    /// Answered by an `Overview`.
    Schema { tables: Vec<String>, question: Option<String>, notes: Notes },
    /// Answered by a `Context`.
    Context { question: String, notes: Notes },
    /// Answered by that context as the text of a prompt.
    Prompt { question: String, notes: Notes },
}

#[derive(Serialize, Deserialize)]
pub struct Restated<Rows = Box<RawValue>> {
    pub restatement: String,
    pub page: Page<Rows>,
}

/// A request gets any number of `Running`, and then `Failed`, or `Answer` and `Warnings`. A `Caveat` may come
/// before the answer.
#[derive(Serialize, Deserialize)]
pub enum Reply<Answer = ()> {
    Running {
        rows: u64,
    },
    Failed(Failure),
    /// A warning without which the answer must not be shown.
    Caveat(String),
    Answer(Answer),
    /// Sent apart, so that the answer survives a check that has to be killed.
    Warnings(Vec<String>),
}
