//! Callers' SQL. It runs in worker processes, because only killing a process stops every statement.
//!
//! In the server, `pool` sends a [`Request`] down a pipe as a line of JSON. In the process at the other end,
//! `worker` opens the file through `reader`, runs the task, and sends back lines of [`Reply`].

mod bounds;
mod diagnose;
mod file;
mod math;
mod page;
mod pool;
mod reader;
mod statement;
pub mod worker;

pub use file::check_file;
pub use page::{Page, Params, Query};
pub use pool::{Pool, Watcher};

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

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
}

#[derive(Serialize, Deserialize)]
enum Reply<Answer = Value> {
    Running { rows: u64 },
    Done(Answer),
    Failed(String),
}
