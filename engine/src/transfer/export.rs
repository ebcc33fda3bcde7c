//! Writes the live entries out: the one-way case of keeping a [`folder`](super::folder) in step, with the manifest as its
//! base. It replaces or removes only files that this store exported, unedited.

use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use sha2::{Digest, Sha256};
use worker::{Context, Result};

use super::destination::Destination;
use super::file_list::Files;
use super::folder::comparison::{Changed, Note};
use super::folder::files::{self, Draft, Left, OnDisk, Reason};
use super::folder::hash;
use super::folder::names::{FileNames, Room};
use super::manifest::{Exporter, ListedFile};
use super::notes::has_extension;
use super::progress::{OnProgress, Step};
use super::record::Record;
use super::scratch::scratch_database;
use super::{json_lines, notes, ownership, text_file};
use crate::call::Call;
use crate::memory::Value;
use crate::runtime::Work;

/// This leaves part of Windows's 260 characters for the export's own folder.
const ROOM: Room = Room { name: 100, folders: 100 };

pub struct Export {
    /// A file if it ends in `.jsonl`, and otherwise a folder.
    pub path: PathBuf,
    /// The folder of the store to export, or empty. Keys keep their full names.
    pub prefix: String,
    /// Also replace or remove the exported files that have been edited since.
    pub overwrite: bool,
}

#[derive(Serialize, Default)]
pub struct Exported {
    pub entries: u64,
    /// This and the next count files.
    pub written: u64,
    pub removed: u64,
    /// The export is complete only if no file was left.
    #[serde(flatten)]
    pub left: Left,
    /// Notes in the folder that no export wrote and that match no entry. An import would read them.
    pub other_notes: Files,
}

/// Blocks the calling thread while it writes the files.
pub async fn export(call: &Call<'_>, request: Export, report: OnProgress) -> Result<Exported> {
    let Export { path, prefix, overwrite } = request;
    let (identity, reading) = (ownership::store_identity(call.engine.store_path())?, Arc::clone(&report));
    let copying = call.read(Work::Read, move |store| {
        let destination = Destination::open(&path, prefix.clone())?;
        ownership::check(store, &identity, &destination)?;
        let exporter = ownership::exporter(store, identity.clone())?;
        Ok((copy_entries(store, &prefix, &reading)?, exporter, destination))
    });
    let (entries, exporter, destination) = copying.await?;
    let run =
        Run { destination: &destination, entries, overwrite, lines: None, exported: Exported::default() };
    run.finish(&exporter, &report)
}

/// A scratch copy, so that the store is not held open while files are written.
fn copy_entries(store: &Connection, prefix: &str, report: &OnProgress) -> Result<Connection> {
    let copy = scratch_database("CREATE TABLE entry(key TEXT PRIMARY KEY, value, expires_at)")?;
    let mut select = store.prepare(concat!(
        "SELECT key, value, expires_at FROM kv WHERE ",
        in_key_range!(),
        " ORDER BY key"
    ))?;
    for (done, row) in (1..).zip(select.query_map([prefix, prefix], |row| row.try_into())?) {
        let (key, value, expires_at): (String, Value, Option<f64>) = row?;
        copy.prepare_cached("INSERT INTO entry VALUES (?1, ?2, ?3)")?
            .execute(params![key, value, expires_at])?;
        report(Step::Reading { done });
    }
    Ok(copy)
}

struct Run<'a> {
    destination: &'a Destination,
    entries: Connection,
    overwrite: bool,
    /// The JSON Lines file, if any entry goes in it.
    lines: Option<Draft>,
    exported: Exported,
}

impl Run<'_> {
    fn finish(mut self, exporter: &Exporter, report: &OnProgress) -> Result<Exported> {
        let Destination { root, manifest, prefix, .. } = self.destination;
        let notes = &manifest.notes;
        self.add_entries()?;
        self.add_users_notes()?;
        // Removals come first, because on a case-insensitive file system a stale file may have a name that is needed.
        notes.queue("stored IS NULL", [])?;
        while let Some(note) = notes.next()? {
            let note = self.compare(note)?;
            notes.put(&note)?;
        }

        let names = FileNames::new(root, ROOM)?;
        names.reserve(&self.destination.lines_file, Some(""))?;
        if notes.count("file IS NULL", [])? > 0 {
            manifest.for_each(|listing| names.reserve(&listing.file, listing.key.as_deref()))?;
        }
        let (total, mut done) = (notes.queue("stored NOT NULL ORDER BY key", [])?, 0);
        while let Some(mut note) = notes.next()? {
            if note.file.is_none() {
                note.file = Some(
                    note.key
                        .as_ref()
                        .map_or(Ok(self.destination.lines_file.clone()), |key| names.choose(key))?,
                );
            }
            notes.put(&self.compare(note)?)?;
            done += 1;
            report(Step::Comparing { done, total });
        }

        let total = notes.queue("planned NOT NULL ORDER BY file", [])?;
        if total > 0 {
            manifest.save(prefix, exporter)?;
        }
        while let Some(mut note) = notes.next()? {
            self.write(&mut note)?;
            notes.put(&note)?;
            report(Step::Writing { done: self.exported.written, total });
        }
        manifest.save(prefix, exporter)?;
        Ok(self.exported)
    }

    fn add_entries(&mut self) -> Result<()> {
        let Destination { root, has_notes, lines_file, manifest, .. } = self.destination;
        let new_lines = || Draft::beside(&root.join(lines_file));
        let (mut lines, mut lines_hash) = ((!has_notes).then(new_lines).transpose()?, Sha256::new());
        let mut select = self.entries.prepare("SELECT key, value, expires_at FROM entry ORDER BY key")?;
        for record in select.query_map([], Record::read)? {
            let record = record?;
            self.exported.entries += 1;
            if let Some(text) = record.value.as_text().filter(|_| *has_notes) {
                let (key, expires_at) = (&record.key, record.expires_at.map(|time| format!("{:.3}", time.0)));
                manifest.notes.add_stored(key, Some(key), Some(&hash(text)), None)?;
                let set_expiry = "UPDATE note SET expires_at = ?2 WHERE id = ?1 AND expires_at IS NOT ?2";
                manifest.notes.execute(set_expiry, params![key, expires_at])?;
            } else {
                let line = json_lines::of_record(&record)?;
                lines_hash.update(&line);
                let draft = lines.take().map_or_else(new_lines, Ok)?;
                lines.insert(draft).write(&line)?;
            }
        }
        if lines.is_some() {
            manifest.notes.add_stored("", None, Some(&hex::encode(lines_hash.finalize())), None)?;
        }
        self.lines = lines;
        Ok(())
    }

    /// A note that the user wrote stands for its key, since two files for one key would fail an import.
    fn add_users_notes(&mut self) -> Result<()> {
        let Destination { root, has_notes, manifest, .. } = self.destination;
        for found in files::walk(root, if *has_notes { usize::MAX } else { 1 }).flatten() {
            let path = found.path();
            let is_note = *has_notes && has_extension(path, notes::EXTENSIONS) && !notes::is_hidden(&found);
            let Some(Ok(name)) = path.strip_prefix(root).ok().filter(|_| is_note).map(notes::name_of) else {
                continue;
            };
            if manifest.of_file(&name)?.is_some() {
                continue;
            }
            let Some(note) = manifest.notes.find("id = ?1 AND file IS NULL", [notes::key_of(&name)])? else {
                self.exported.other_notes.add(path);
                continue;
            };
            let text = std::fs::read(path).ok().and_then(|bytes| text_file::note(&bytes).ok());
            if text.map(hash) != note.stored || note.expires_at.is_some() {
                self.exported.left.add(path, Reason::InTheWay);
            }
            manifest.notes.execute("DELETE FROM note WHERE id = ?1", [note.id])?;
        }
        Ok(())
    }

    /// Reads the note's file, and removes it or plans its write if that loses nothing.
    fn compare(&mut self, mut note: Note) -> Result<Note> {
        let (root, file) = (&self.destination.root, note.file.clone().unwrap_or_default());
        let (path, on_disk) = (root.join(&file), OnDisk::inside(root, &file)?);
        // An empty file, such as `mktemp` makes, has nothing to lose.
        let is_empty = || !self.destination.has_notes && path.metadata().is_ok_and(|file| file.len() == 0);
        if on_disk == OnDisk::Other || (on_disk == OnDisk::File && note.base.is_none() && !is_empty()) {
            if note.stored.is_some() {
                self.exported.left.add(&path, Reason::InTheWay);
            }
            return Ok(Note { base: note.base.filter(|_| note.stored.is_some()), planned: None, ..note });
        }
        note.set_found(self.read(&note)?);
        let is_spare = self.overwrite || note.found.is_none() || note.base.is_none();
        match note.changed() {
            Changed::Neither => note.base = note.found.clone(),
            changed @ (Changed::File | Changed::Both) if !is_spare && !self.is_imported(&note)? => {
                self.exported
                    .left
                    .add(&path, if changed == Changed::File { Reason::Edited } else { Reason::BothChanged });
            }
            _ if note.stored.is_none() => {
                files::remove(root, &file)?;
                (note.base, self.exported.removed) = (None, self.exported.removed + 1);
            }
            _ => (note.base, note.planned) = (note.found.clone(), note.stored.clone()),
        }
        Ok(note)
    }

    /// The hash of the note's file. Line ends that git has converted make no difference.
    fn read(&self, note: &Note) -> Result<Option<String>> {
        let (root, file) = (&self.destination.root, note.file.as_deref().unwrap_or_default());
        let path = root.join(file);
        if OnDisk::at(&path)? != OnDisk::File {
            return Ok(None);
        }
        if note.key.is_none() {
            return text_file::hash_with_lf(&path).map(Some);
        }
        let bytes = std::fs::read(&path).context(format_args!("cannot read {}", path.display()))?;
        let exported = ListedFile::of(note.clone()).and_then(|listing| listing.as_exported(&bytes));
        Ok(Some(exported.map_or_else(|| hash(&bytes), |text| hash(&*text))))
    }

    /// Whether an edit of the file has been imported.
    fn is_imported(&self, note: &Note) -> Result<bool> {
        let (Some(file), Some(value)) = (&note.file, self.value(note)?) else { return Ok(false) };
        let bytes = std::fs::read(self.destination.root.join(file))?;
        Ok(value.as_text().is_some_and(|text| text_file::is_note_of(&bytes, text)))
    }

    fn value(&self, note: &Note) -> Result<Option<Value>> {
        let mut select = self.entries.prepare_cached("SELECT value FROM entry WHERE key = ?1")?;
        Ok(select.query_one([&note.key], |row| row.get(0)).optional()?)
    }

    fn write(&mut self, note: &mut Note) -> Result<()> {
        let (root, file) = (&self.destination.root, note.file.clone().unwrap_or_default());
        let left = match self.lines.take_if(|_| note.key.is_none()) {
            // Only the JSON Lines file is synced. A sync for every note would be too slow.
            Some(mut lines) if self.read(note)? == note.found => {
                lines.sync().and_then(|()| lines.put_at(&root.join(&file))).map(|()| None)?
            }
            Some(_) => Some(Reason::Busy),
            None => {
                let value = self.value(note)?;
                let text = value.as_ref().and_then(Value::as_text).unwrap_or_default();
                files::replace(root, &file, Some(text.as_bytes()), || Ok(self.read(note)? == note.found))?
            }
        };
        match left {
            Some(Reason::Busy) => self.exported.left.add(&root.join(file), Reason::BothChanged),
            Some(reason) => self.exported.left.add(&root.join(file), reason),
            None => self.exported.written += 1,
        }
        note.set_found(if left.is_some() { note.found.clone() } else { note.stored.clone() });
        Ok(())
    }
}
