//! A private copy: a temporary database that a query reads in place of a file, and that we may change.
//!
//! The caller of [`build`] says how to fill it. The copy of a data file outlasts the process, and is in `data_files`.

use analysis::sql_text::identifier;
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, MAIN_DB};

use crate::base::{Context, Result, limits};
use crate::database_file::{Version, locked};
use crate::sqlite::connect;
use crate::sqlite::extensions::Extensions;

/// The original is checked for changes after each step of this many pages.
const PAGES_PER_STEP: i32 = 1024;

const ALL_PAGES: i32 = -1;

/// Whether a file is small enough to copy. A copy is one of the query's temporary files, and leaves room for others.
pub fn fits(version: &Version) -> bool {
    version.bytes() <= limits::QUERY_TEMPORARY_FILES / 2
}

/// `fill` gets an empty database. It returns false if its source changed meanwhile, and this then returns `None`.
pub fn build(
    extensions: &Extensions,
    fill: impl FnOnce(&mut Connection) -> Result<bool>,
) -> Result<Option<Connection>> {
    // Given no name, SQLite makes a file that disappears with the process, even if the process is killed.
    let built = connect("", extensions).and_then(|mut copy| Ok(fill(&mut copy)?.then_some(copy)));
    built.context("cannot make a temporary copy")
}

/// A copy has no name to attach it by, so this attaches a new temporary database and copies the pages again.
pub fn attach(copy: &Connection, to: &mut Connection, schema: &str) -> Result<()> {
    to.execute(&format!("ATTACH '' AS {}", identifier(schema)), [])?;
    match Backup::new_with_names(copy, MAIN_DB, to, schema)?.step(ALL_PAGES)? {
        StepResult::Done => Ok(()),
        _ => Err(locked()),
    }
}

/// Fills a copy with the pages of an SQLite file. Stops and returns false as soon as `has_changed` says so.
pub fn copy_pages(
    original: &Connection,
    version: &Version,
    copy: &mut Connection,
    has_changed: impl Fn() -> Result<bool>,
) -> Result<bool> {
    let backup = Backup::new(original, copy)?;
    // Through a `-wal`, a single step reads one snapshot, whereas several steps would restart after each write.
    let pages = if version.has_wal() { ALL_PAGES } else { PAGES_PER_STEP };
    loop {
        let step = backup.step(pages)?;
        if has_changed()? {
            return Ok(false);
        }
        match step {
            StepResult::Done => return Ok(true),
            StepResult::More => {}
            _ => return Err(locked()),
        }
    }
}
