//! Export and import: the store as one JSON Lines file, or as a folder of Markdown files.
//!
//! Both go through a scratch database. So memory does not grow with the store, and the store is locked only while
//! entries are copied, and not while files are read or written.

mod export;
mod folder;
mod graph;
mod import;
mod json_lines;
mod manifest;
mod names;
mod notes;
mod own_files;
mod staged;
mod text_file;

pub use export::{Export, Exported, LeftAlone, Reason, export};
pub use import::{Import, Imported, import};

use std::path::Path;
use std::sync::Arc;

use rusqlite::Connection;

use crate::failure::Result;
use crate::memory::{Time, Value};

/// Is told how far the work has come.
pub type Report = Arc<dyn Fn(Step) + Send + Sync>;

#[derive(Clone, Copy)]
pub enum Step {
    Reading {
        done: u64,
    },
    /// With the files that are there.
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

/// A database in a temporary file that has no name, and so goes when it is closed or the process ends.
fn scratch_database(schema: &str) -> Result<Connection> {
    let scratch = Connection::open("")?;
    // It is thrown away, so its one transaction never ends.
    scratch.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
    scratch.execute_batch(schema)?;
    Ok(scratch)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}
