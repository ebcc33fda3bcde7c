//! Every change to an entry. The `kv` table and the functions both come through here.
//!
//! Each `run` function migrates the store if needed, and passes a [`Writer`] to its work. `edits`, `undo`,
//! `redaction` and `tidy` are the operations built on the writer, and `synced` tells sync what the last two removed.

pub mod edits;
pub mod redaction;
mod synced;
pub mod tidy;
pub mod undo;
mod writer;

pub use writer::{Write, Writer};

use crate::error::Result;
use crate::storage::Storage;
use crate::{limits, migrations, search};

/// Runs `work` all or nothing.
pub fn run<T>(storage: &Storage, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    run_without_reclaiming(storage, |writer| reclaim_first(writer, work))
}

/// As [`run`], for work that must succeed with a damaged search index, or that does its own reclaiming.
pub fn run_without_reclaiming<T>(
    storage: &Storage,
    work: impl FnOnce(&mut Writer) -> Result<T>,
) -> Result<T> {
    // A damaged search index can also fail `atomically` itself, which makes FTS5 flush earlier words.
    storage.atomically(|| with_writer(storage, work)).map_err(|error| search::explain_write(storage, error))
}

/// As [`run`], for a caller that holds the write lock, in a statement that SQLite rolls back if it fails.
pub fn run_in_statement(storage: &Storage, work: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    with_writer(storage, |writer| reclaim_first(writer, work))
        .map_err(|error| search::explain_write(storage, error))
}

/// Deletes a few expired rows before the work, so that a store stays bounded even if nobody tidies it.
fn reclaim_first<T>(writer: &mut Writer, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    tidy::reclaim(writer, limits::RECLAIMED_PER_WRITE)?;
    work(writer)
}

fn with_writer<T>(storage: &Storage, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    let mut writer = Writer::begin(storage)?;
    migrations::run(&mut writer)?;
    let result = work(&mut writer);
    // Under `kv_scope`, the guard would deny FTS5's writes if it flushed later, in the caller's own statement.
    // Flush after a failure too: the row may have reclaimed others, and under OR IGNORE the statement goes on.
    if writer.settings().search && storage.scope.is_permanent() {
        let flushed = search::flush(storage);
        return result.and_then(|value| flushed.map(|()| value));
    }
    let result = result?;
    // Index damage that is first met at the commit reaches the host without our advice on rebuilding. So flush a
    // transaction's first write, which is usually its only one. Flushing every write would slow bulk loads.
    if writer.settings().search && storage.is_first_write() {
        search::flush(storage)?;
    }
    Ok(result)
}
