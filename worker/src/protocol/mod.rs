//! What the engine and a worker send each other, as lines of JSON.
//!
//! The engine first sends its [`VERSION`], and then one [`Request`] at a time. Each gets several lines of [`Reply`].

mod outbox;
pub mod task;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use analysis::Report;
use serde::{Deserialize, Serialize};

use crate::base::restrictions::Restrictions;
use crate::base::source::Source;
use crate::base::{Failure, QueryFailure, Result};
use crate::failure;
use crate::sqlite::extensions::Extensions;
pub(crate) use outbox::Outbox;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The variable that tells SQLite where to put its temporary files.
#[cfg(windows)]
pub const TEMPORARY_FOLDER: &str = "TMP";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub target: Target,
    pub task: task::AnyTask,
    /// The bytes of JSON that the answer and its findings may take.
    pub budget: usize,
    /// The checks stop this long after the request arrives.
    pub checking_time: Duration,
}

/// The databases to open, and what the caller may see of them.
#[derive(Serialize, Deserialize, Clone, Default)]
pub struct Target {
    /// The main database of the call, and then the others that the SQL names.
    pub sources: Vec<Source>,
    /// Every request to one worker must have the same restrictions.
    pub restrictions: Restrictions,
    /// The lesson keys that the caller may see, if its restrictions withhold lessons.
    pub released: BTreeSet<String>,
    pub extensions: Extensions,
}

/// A request ends with `Failed`, or with `Answer` and then `Done`. `Running` may come at any time before the end.
#[derive(Serialize, Deserialize)]
pub enum Reply<Answer = ()> {
    Running {
        rows: u64,
    },
    /// The index of the data file that is read next. If the process dies, that file is the cause.
    Reading(usize),
    Failed(QueryFailure),
    /// A warning that must be shown with the answer, even if the checks never finish. It precedes the answer.
    Caveat(String),
    Answer(Answer),
    /// This is separate from the answer, so that the answer survives a check that has to be killed.
    Done {
        findings: Report,
        /// If so, the worker is not reused, because it may never give the memory back.
        used_much_memory: bool,
    },
}

/// Reads the first line, and fails if the server is of another version.
///
/// After an upgrade in place, an old server may start the new program as its worker. Each request is then answered
/// with a failure, which `as_reply` wraps in the form that the server expects.
pub fn check_server_version<Reply: Serialize>(as_reply: fn(Failure) -> Reply) -> Result<()> {
    let mut lines = io::stdin().lines();
    if lines.next().transpose()?.is_none_or(|line| line == VERSION) {
        return Ok(());
    }
    let failure = failure!(
        Unavailable,
        "sqlite-kv-mcp was replaced by version {VERSION} while this server ran; restart the server, or its client"
    );
    loop {
        writeln!(io::stdout(), "{}", serde_json::to_string(&as_reply(failure.clone()))?)?;
        if lines.next().transpose()?.is_none() {
            return Err(failure);
        }
    }
}
