//! The operations on the store. Each is plain SQL on the extension's public table and functions.

/// SQL that selects the keys which start with `?1`, from `?2` on. Unlike GLOB, a range needs no escaping.
/// `x'ffffffff'` sorts after any character.
macro_rules! in_key_range {
    () => {
        "key >= ?2 AND key < ?1 || x'ffffffff'"
    };
}

mod advice;
mod browsing;
mod changes;
mod claims;
pub mod editing;
mod entries;
mod erase;
mod folders;
mod history;
mod listing;
pub(crate) mod notes;
mod paging;
mod purge;
mod restore;
mod review;
mod search;
mod similar_keys;
mod time;
mod value;
mod whole_store;

pub use advice::{SIMILAR_HINT, similar_notes, write_warning};
pub use browsing::{Browse, Child, Children, FolderPage, Sorting, browse, folder_page};
pub use changes::{
    Change, Changes, LatestChanges, ListChanges, before_burst, changes, latest_changes, revision, revision_at,
};
pub(crate) use claims::Claims;
pub use claims::{claim_project_folder, project_folder, project_namesake};
pub use entries::{Edit, Entry, Lines, Set, Stored, delete, edit, get, get_lines, get_whole, set};
pub use erase::erase;
pub(crate) use erase::erase_text;
pub use folders::{
    Changed, as_folder, delete_all, delete_several, is_folder, move_keys, move_several, split_name,
};
pub use history::{Held, State, Timeline, Versions, before_and_after, history, timeline};
pub use listing::{List, Listed, first_keys, list};
pub use notes::Note;
pub use purge::{Purged, finish_purges, purge, purge_folder};
pub use restore::{Hint, Restore, Restored, Rewind, restore, restore_folder};
pub use review::{CLASH_MARKER, Pair, Review, review};
pub use search::{Marks, Matches, marks_in, search, search_page};
pub use similar_keys::similar_keys;
pub use time::{Moment, Time};
pub use value::Value;
pub use whole_store::{Digest, as_json, digest};

use analysis::text::{plain, shortened};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Params};
use worker::Result;

use crate::limits;

/// The start of a value, for a list. `body` is what `kv_body` gave.
fn preview(body: ValueRef) -> String {
    shortened(plain(body).trim(), limits::PREVIEW_CHARS)
}

/// The integer that a statement gives, or `None` for NULL or no row.
fn integer(connection: &Connection, sql: &str, parameters: impl Params) -> Result<Option<i64>> {
    let mut statement = connection.prepare_cached(sql)?;
    Ok(statement.query_one(parameters, |row| row.get(0)).optional()?.flatten())
}

/// The first column, as text, of a statement's first `count` rows.
fn texts(connection: &Connection, sql: &str, parameters: impl Params, count: usize) -> Result<Vec<String>> {
    let mut statement = connection.prepare_cached(sql)?;
    let rows = statement.query_map(parameters, |row| row.get(0))?;
    Ok(rows.take(count).collect::<rusqlite::Result<_>>()?)
}

pub(crate) fn last_revision(connection: &Connection) -> Result<i64> {
    Ok(integer(connection, "SELECT kv_revision()", [])?.unwrap_or_default())
}

pub(crate) fn keeps_history(connection: &Connection) -> Result<bool> {
    Ok(integer(connection, "SELECT kv_config('history_days') > 0", [])? == Some(1))
}

/// Upgrades an older store now, so that a revision which is read next is not from before the upgrade.
pub(crate) fn migrate(connection: &Connection) -> Result<()> {
    integer(connection, "SELECT kv_config('format', 2)", []).map(drop)
}
