//! Export, import and sync: the store as one JSON Lines file, or as a folder of Markdown files.
//!
//! Each goes through a scratch database. So memory does not grow with the store, and the store is locked only while
//! entries are copied, and not while files are read or written.

mod destination;
mod exclusions;
mod export;
mod folder;
mod graph;
mod import;
mod json_lines;
mod manifest;
mod notes;
mod ownership;
mod staged;
mod sync;
mod text_file;

pub use export::{Export, Exported, export};
pub use folder::files::{Left, Reason};
pub use import::{Import, ImportOptions, Imported, import};
pub use sync::{Action, GitOutcome, SyncRequest, Synced, sync};

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, Row};
use serde::Serialize;
use worker::Result;

use crate::memory::{Time, Value};

/// A callback for progress.
pub type OnProgress = Arc<dyn Fn(Step) + Send + Sync>;

#[derive(Clone, Copy)]
pub enum Step {
    Reading {
        done: u64,
    },
    /// Comparing the entries with the files on disk.
    Comparing {
        done: u64,
        total: u64,
    },
    Writing {
        done: u64,
        total: u64,
    },
}

/// An entry, as it is exported and imported.
struct Record {
    key: String,
    value: Value,
    expires_at: Option<Time>,
}

impl Record {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { key: row.get(0)?, value: row.get(1)?, expires_at: row.get(2)? })
    }
}

/// A count of files, with the names of the first few.
#[derive(Serialize, Default)]
pub struct Files {
    pub count: u64,
    pub first: Vec<String>,
}

impl Files {
    fn add(&mut self, path: &Path) {
        self.insert(self.first.len(), path);
    }

    fn insert(&mut self, place: usize, path: &Path) {
        const NAMED: usize = 5;
        self.count += 1;
        self.first.insert(place, path.display().to_string());
        self.first.truncate(NAMED);
    }
}

impl fmt::Display for Files {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.first.join(", "))?;
        match self.count - self.first.len() as u64 {
            0 => Ok(()),
            more => write!(formatter, " and {more} more"),
        }
    }
}

fn has_passed(time: Time) -> bool {
    time.0 <= jiff::Timestamp::now()
}

/// A database in an unnamed temporary file, which is deleted on close or exit.
fn scratch_database(schema: &str) -> Result<Connection> {
    let scratch = Connection::open("")?;
    // It needs no durability, so it has no journal and never commits.
    scratch.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
    scratch.execute_batch(schema)?;
    Ok(scratch)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}
