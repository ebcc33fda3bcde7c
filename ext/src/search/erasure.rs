//! Takes deleted words out of the search index's pages.
//!
//! The index is a pile of segments, and a delete only adds a segment that repeats each word with a mark. The
//! words go when all the segments are merged into one. That rewrites the index, so it is recorded as owed, in
//! the table of `sql/erasure.sql`, and done in steps. What is deleted during a merge is owed another.

use super::indexing::remove_words;
use super::passage::Passage;
use super::segments::Structure;
use super::{execute, flush, query};
use crate::error::Result;
use crate::storage::Storage;
use crate::store::Writer;
use crate::{clock, limits};

/// An instant that has passed, whatever the clock says.
pub const AT_ONCE: f64 = 0.0;

struct State {
    due_at: Option<f64>,
    is_merging: bool,
}

impl State {
    fn is_due(&self) -> bool {
        self.is_merging || clock::has_expired(self.due_at)
    }
}

pub fn create_table(storage: &Storage) -> Result<()> {
    storage.create_tables(include_str!("../../../sql/erasure.sql"))
}

/// Records that the words deleted so far must be erased from `instant` on.
pub fn owe(storage: &Storage, instant: f64) -> Result<()> {
    let sql = "UPDATE OR FAIL main.kv_erasure SET due_at = ?1 WHERE due_at IS NULL OR due_at > ?1";
    execute(storage, sql, &[instant.into()])
}

/// Erases at once if that is cheap, and otherwise owes it.
pub fn erase_soon(storage: &Storage) -> Result<()> {
    if is_small(storage)? { rebuild(storage) } else { owe(storage, AT_ONCE) }
}

/// Keeps `work` short. Now and then, FTS5 makes a write merge hundreds of pages on its behalf.
pub fn without_automerge<T>(writer: &mut Writer, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    const FTS5_DEFAULT: i64 = 4;
    if !writer.settings().search {
        return work(writer);
    }
    // If the work fails, this is rolled back with it.
    command(writer.storage, "automerge", 0)?;
    let result = work(writer)?;
    flush(writer.storage)?;
    command(writer.storage, "automerge", FTS5_DEFAULT)?;
    Ok(result)
}

pub fn is_due(storage: &Storage) -> Result<bool> {
    Ok(state(storage)?.is_due())
}

/// Does a bounded part of what is due.
pub fn step(storage: &Storage) -> Result<()> {
    let mut state = state(storage)?;
    if !state.is_due() {
        return Ok(());
    }
    if is_small(storage)? {
        return rebuild(storage);
    }
    if !state.is_merging {
        start_merge(storage)?;
        state.due_at = None;
    } else if Structure::read(storage)?.is_merging_into_top() {
        // Ordinary writes also advance the merge, and may have finished it.
        command(storage, "merge", limits::MERGED_PAGES_PER_STEP)?;
    }
    state.is_merging = Structure::read(storage)?.is_merging_into_top();
    save(storage, &state)
}

/// Builds the index again from the words of the present entries, after which nothing is owed.
pub(super) fn rebuild(storage: &Storage) -> Result<()> {
    execute(storage, "INSERT INTO main.kv_words(kv_words) VALUES ('rebuild')", &[])?;
    save(storage, &State { due_at: None, is_merging: false })
}

fn is_small(storage: &Storage) -> Result<bool> {
    flush(storage)?;
    Ok(Structure::read(storage)?.pages() <= limits::SMALL_INDEX_PAGES)
}

fn start_merge(storage: &Storage) -> Result<()> {
    // By default, a step does nothing while two or three new segments wait below a merge of as many.
    command(storage, "usermerge", 2)?;
    if Structure::read(storage)?.segment_count() < 2 {
        // FTS5 merges no segment alone. No entry has the id 0.
        execute(storage, "INSERT INTO main.kv_words(rowid, key) VALUES (0, 'kv')", &[])?;
        remove_words(storage, Passage::head(0))?;
        flush(storage)?;
    }
    // A merge of no pages makes FTS5 forget its copy of the structure.
    command(storage, "merge", 0)?;
    Structure::read(storage)?.on_one_level().write(storage)?;
    // A negative count starts a merge of all the segments, and a positive one goes on with it.
    command(storage, "merge", -limits::MERGED_PAGES_PER_STEP)
}

fn command(storage: &Storage, name: &str, argument: i64) -> Result<()> {
    execute(
        storage,
        "INSERT INTO main.kv_words(kv_words, rank) VALUES (?1, ?2)",
        &[name.into(), argument.into()],
    )
}

fn state(storage: &Storage) -> Result<State> {
    let row = query(storage, "SELECT due_at, is_merging FROM main.kv_erasure", &[])?;
    Ok(State { due_at: row.column(0).optional_real(), is_merging: row.column(1).integer() != 0 })
}

fn save(storage: &Storage, state: &State) -> Result<()> {
    let sql = "UPDATE OR FAIL main.kv_erasure SET due_at = ?1, is_merging = ?2";
    execute(storage, sql, &[state.due_at.into(), state.is_merging.into()])
}
