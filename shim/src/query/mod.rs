//! Callers' SQL. It runs in worker processes, because only killing a process stops every statement.
//!
//! In the server, `pool` sends a [`Request`] down a pipe as a line of JSON. In the process at the other end,
//! `worker` opens the file through `reader`, runs the task, and sends back lines of [`Reply`].

mod bounds;
mod diagnose;
mod explained;
mod file;
mod math;
mod page;
mod pool;
mod reader;
mod statement;
mod tasks;
pub mod worker;

pub use explained::Explained;
pub use file::{Version, check_file};
pub use page::{Page, Params, Query};
pub use pool::{Pool, Watcher};
pub use tasks::Restated;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::analysis::schema::Notes;
use crate::extensions::Extensions;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub database: PathBuf,
    pub extensions: Extensions,
    /// The bytes of JSON that the answer may take.
    pub budget: usize,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Answered by a [`Page`].
    Rows(Query),
    /// Answered by a [`Restated`] page, and then checked.
    CheckedRows { query: Query, question: Option<String> },
    /// Answered by an [`Explained`] statement, and then checked.
    Explain { sql: String },
    /// Answered by an `Overview`.
    Schema { tables: Vec<String>, question: Option<String>, notes: Notes },
    /// Answered by a `Context`.
    Context { question: String, notes: Notes },
}

/// A request gets any number of `Running`, and then `Failed`, or `Answer` and `Warnings`.
#[derive(Serialize, Deserialize)]
enum Reply<Answer = ()> {
    Running {
        rows: u64,
    },
    Failed(String),
    Answer(Answer),
    /// Sent apart, so that the answer survives a check that has to be killed.
    Warnings(Vec<String>),
}

pub struct Checked<Answer> {
    pub answer: Answer,
    pub warnings: Vec<String>,
}
