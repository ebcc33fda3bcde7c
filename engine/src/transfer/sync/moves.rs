//! Follows a note that was renamed on one side, so that its history and the other side's edit go with it. Any other
//! rename is a deletion and a creation, which loses nothing.

use rusqlite::{Connection, OptionalExtension, params};
use worker::Result;

use crate::memory::{is_folder, keeps_history};
use crate::transfer::folder::comparison::{Comparison, Note};

const IS_NEW_FILE: &str = "base IS NULL AND planned IS NULL AND stored IS NULL AND found NOT NULL";

/// Each note whose file is gone, with a new file that has its text. The note has no key if its entry is gone too.
pub fn renamed_files<'a>(
    notes: &'a Comparison,
    prefix: &str,
) -> Result<impl Iterator<Item = Result<(Note, Note)>> + use<'a>> {
    let is_gone = "base NOT NULL AND planned IS NULL AND file IS NULL AND (key IS NULL OR instr(key, ?1) = 1) ORDER BY key";
    if notes.queue(is_gone, [prefix])? > 0 {
        notes.execute(
            &format!("CREATE INDEX IF NOT EXISTS new_file ON note(found, key) WHERE {IS_NEW_FILE}"),
            [],
        )?;
    }
    let next = move || {
        while let Some(old) = notes.next()? {
            let new = notes
                .find(&format!("{IS_NEW_FILE} AND found = ?1 AND NOT is_marked ORDER BY key"), [&old.base])?;
            if let Some(new) = new {
                notes.put(&Note { is_marked: true, ..new.clone() })?;
                return Ok(Some((old, new)));
            }
        }
        Ok(None)
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

/// Returns false if the old key is gone or the new one is taken.
pub fn can_move(store: &Connection, from: &str, to: &str) -> Result<bool> {
    let mut select = store.prepare_cached("SELECT kv_get(?1) NOT NULL AND kv_get(?2) IS NULL")?;
    // To `kv_move`, a key that ends in `/` is a folder.
    Ok(!is_folder(from) && !is_folder(to) && select.query_one([from, to], |row| row.get(0))?)
}

/// Where the entry that the key had at this revision has been moved to.
pub fn moved_to(store: &Connection, key: &str, mut revision: i64) -> Result<Option<String>> {
    let mut select = store.prepare_cached(
        "SELECT moved_to, revision FROM kv_changes(?1, ?2) WHERE allow_gaps = 1 AND key = ?2 AND moved_to NOT NULL LIMIT 1",
    )?;
    let mut last: Option<String> = None;
    while keeps_history(store)?
        && let Some((next, at)) = select
            .query_one(params![revision, last.as_deref().unwrap_or(key)], |row| row.try_into())
            .optional()?
    {
        (last, revision) = (Some(next), at);
    }
    Ok(last)
}

/// The two notes once the old one's base, and its entry or its file, are the new one's.
pub fn moved(old: Note, new: Note) -> [Note; 2] {
    let (stored, found) = (new.stored.or(old.stored), new.found.or(old.found));
    let new =
        Note { base: old.base, base_revision: old.base_revision, stored, found, is_marked: true, ..new };
    [Note { id: old.id, key: old.key, ..Note::default() }, new]
}
