//! Reads the hash of every entry and every file into a comparison.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::{Connection, params};
use worker::Result;

use super::ledger::Folder;
use super::note_file::{self, Content, hash};
use crate::memory::Value;
use crate::memory::editing::with_lf;
use crate::transfer::folder::comparison::{Comparison, Note};
use crate::transfer::folder::files;
use crate::transfer::folder::names::{is_conflict_copy, key_of};
use crate::transfer::progress::{OnProgress, Step};

/// Stands for the hash of a value or a file that is no note.
pub const NOT_A_NOTE: &str = "not a note";

/// The further files of each note that has several, by its id.
pub type Copies = HashMap<String, Vec<String>>;

/// Returns the bases with what the store has now, and the number of entries that were left out as they never travel.
/// An entry outside the prefix has only its key.
pub fn scan_store(
    store: &Connection,
    folder: Option<Folder>,
    prefix: &str,
    report: &OnProgress,
) -> Result<(Comparison, u64)> {
    let (notes, mut left_out) = (Comparison::new()?, 0);
    folder.map(|folder| folder.load_bases(store, &notes)).transpose()?;
    let mut select = store.prepare("SELECT key, value, revision, expires_at NOT NULL FROM kv")?;
    for (done, row) in (1..).zip(select.query_map([], |row| row.try_into())?) {
        let (key, value, revision, expires): (String, Value, i64, bool) = row?;
        let (id, text) = (hash(&key), value.as_text());
        if !key.starts_with(prefix) {
            notes.execute("UPDATE note SET key = ?2 WHERE id = ?1", [&id, &key])?;
        } else if (expires || text.is_none()) && notes.find("id = ?1", [&id])?.is_none() {
            left_out += 1;
        } else {
            let stored = text.map_or(NOT_A_NOTE.into(), |text| hash(&with_lf(text)));
            notes.add_stored(&id, Some(&key), Some(&stored), Some(revision))?;
        }
        report(Step::Reading { done });
    }
    Ok((notes, left_out))
}

/// Every file is read, since its time and size would not prove that it is unchanged.
pub fn scan_files(root: &Path, prefix: &str, notes: &Comparison, report: &OnProgress) -> Result<Copies> {
    let (mut copies, total) = (Copies::new(), notes.count("base NOT NULL", [])?);
    for (done, found) in (1..).zip(files::walk(root, usize::MAX)) {
        let found = found?;
        let Some((file, key)) =
            name_in(root, found.path()).and_then(|file| Some((file.clone(), key_of(&file)?)))
        else {
            continue;
        };
        let id = hash(&key);
        if !key.starts_with(prefix) {
            notes.execute("UPDATE note SET key = ?2 WHERE id = ?1", [&id, &key])?;
            continue;
        }
        let content = match note_file::read(found.path())? {
            Content::Text(text) => hash(&text),
            _ => NOT_A_NOTE.into(),
        };
        let add = "INSERT INTO note(id, key, file, found) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET key = ?2, file = ?3, found = ?4 WHERE file IS NULL";
        if notes.execute(add, params![id, key, file, content])? == 0 {
            let mut note = Note { is_marked: true, ..notes.find("id = ?1", [&id])?.unwrap_or_default() };
            let mut copy = file;
            // Every machine must take the same file for the note's own.
            let rank = |file: &str| (is_conflict_copy(file), file.len(), file.to_owned());
            if let Some(first) = note.file.as_mut().filter(|first| rank(&copy) < rank(first)) {
                std::mem::swap(first, &mut copy);
                note.found = Some(content);
            }
            notes.put(&note)?;
            copies.entry(id).or_default().push(copy);
        }
        report(Step::Comparing { done, total: total.max(done) });
    }
    copies.values_mut().for_each(|files| files.sort());
    Ok(copies)
}

/// `None` if the name is not UTF-8.
fn name_in(root: &Path, path: &Path) -> Option<String> {
    let names: Option<Vec<&str>> = path.strip_prefix(root).ok()?.iter().map(|name| name.to_str()).collect();
    Some(names?.join("/"))
}
