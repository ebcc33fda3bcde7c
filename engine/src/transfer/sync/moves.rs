//! Follows a note that was renamed on one side, so that its history and the other side's edit go with it. Any other
//! rename is a deletion and a creation, which loses nothing.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, params};
use worker::Result;

use super::ledger::Folder;
use super::note_file::{self, Content};
use super::removals::{Removals, Which};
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

pub struct Following<'a> {
    pub store: &'a Connection,
    pub folder: Folder,
    pub removals: &'a mut Removals,
    pub root: &'a Path,
    pub dry_run: bool,
}

impl Following<'_> {
    /// Moves the entry of a file that was renamed, and returns both notes as they are then.
    pub fn renamed_file(&mut self, old: &Note, new: &Note) -> Result<Option<[Note; 2]>> {
        let (store, Some(to)) = (self.store, &new.key) else { return Ok(None) };
        let Some(from) = &old.key else {
            let is_purged =
                old.base_revision.map(|revision| self.folder.version(store, revision)).transpose()?
                    == Some(None);
            if let Some(text) = self.text(new)?.filter(|_| is_purged) {
                self.removals.add_own_purge(store, to, &text)?;
            }
            return Ok(None);
        };
        let mut is_free = store.prepare_cached("SELECT kv_get(?1) NOT NULL AND kv_get(?2) IS NULL")?;
        // To `kv_move`, a key that ends in `/` is a folder.
        if is_folder(from) || is_folder(to) || !is_free.query_one([from, to], |row| row.get::<_, bool>(0))? {
            return Ok(None);
        }
        let notes = moved(old.clone(), new.clone());
        if !self.dry_run {
            store.prepare_cached("SELECT kv_move(?1, ?2)")?.query_one([from, to], |_| Ok(()))?;
            notes.iter().try_for_each(|note| self.folder.record(store, note))?;
        }
        Ok(Some(notes))
    }

    /// The key that the note's entry has been moved to since its base, if its file may follow.
    pub fn moved_entry(&self, note: &Note) -> Result<Option<String>> {
        let (Some(key), Some(mut revision), Some(text)) = (&note.key, note.base_revision, self.text(note)?)
        else {
            return Ok(None);
        };
        // Under another name, purged text would not be recognised.
        if !keeps_history(self.store)? || !self.removals.find(self.store, key, &text, Which::All)?.is_empty()
        {
            return Ok(None);
        }
        let mut select = self.store.prepare_cached(
            "SELECT moved_to, revision FROM kv_changes(?1, ?2) WHERE allow_gaps = 1 AND key = ?2 AND moved_to NOT NULL LIMIT 1",
        )?;
        let mut last: Option<String> = None;
        while let Some((next, at)) = select
            .query_one(params![revision, last.as_ref().unwrap_or(key)], |row| row.try_into())
            .optional()?
        {
            (last, revision) = (Some(next), at);
        }
        Ok(last)
    }

    fn text(&self, note: &Note) -> Result<Option<String>> {
        let content = note.file.as_ref().map(|file| note_file::read(&self.root.join(file))).transpose()?;
        Ok(if let Some(Content::Text(text)) = content { Some(text) } else { None })
    }
}

/// The two notes once the old one's base, and its entry or its file, are the new one's.
pub fn moved(old: Note, new: Note) -> [Note; 2] {
    let (stored, found) = (new.stored.or(old.stored), new.found.or(old.found));
    let new =
        Note { base: old.base, base_revision: old.base_revision, stored, found, is_marked: true, ..new };
    [Note { id: old.id, key: old.key, ..Note::default() }, new]
}
