//! Writes the live entries out. It replaces and removes only files that are as an earlier export left them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;

use super::manifest::{Header, Listing, MANIFEST_FILE, Manifest};
use super::own_files::{Draft, OnDisk, hash_of_file};
use super::{Record, Report, Step, folder, has_extension, json_lines, scratch_database};
use crate::call::Call;
use crate::failure::{Failure, Result};
use crate::memory::{Value, last_revision};
use crate::turns::Work;
use crate::{fail, failure};

/// Of the files that are left alone, this many are named.
const NAMED_FILES: usize = 20;

pub struct Export {
    /// A file if it ends in `.jsonl`, and otherwise a folder.
    pub path: PathBuf,
    /// The folder of the store to export, or empty. Keys keep their full names.
    pub prefix: String,
    /// Also replace or remove the exported files that have been edited since, or are from a later store.
    pub overwrite: bool,
}

#[derive(Serialize, Default)]
pub struct Exported {
    pub entries: u64,
    /// Files, as are the other counts.
    pub written: u64,
    pub removed: u64,
    /// The export is whole only if this is 0.
    pub left_alone: u64,
    pub first_left_alone: Vec<LeftAlone>,
}

#[derive(Serialize)]
pub struct LeftAlone {
    pub file: String,
    pub reason: Reason,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It has changed since an export wrote it.
    Edited,
    /// No export wrote it, and it is where an entry would go.
    InTheWay,
}

impl Exported {
    pub(super) fn leave_alone(&mut self, path: &Path, reason: Reason) {
        self.left_alone += 1;
        if self.first_left_alone.len() < NAMED_FILES {
            self.first_left_alone.push(LeftAlone { file: path.display().to_string(), reason });
        }
    }
}

/// It blocks its thread while it writes the files.
pub async fn export(call: &Call<'_>, request: Export, report: Report) -> Result<Exported> {
    let (prefix, reading) = (request.prefix.clone(), Arc::clone(&report));
    let entries = call.read(Work::Read, move |store| Entries::copy(store, &prefix, &reading)).await?;
    let mut exported = Exported { entries: entries.count, ..Exported::default() };
    if has_extension(&request.path, &["jsonl"]) {
        to_one_file(&entries, &request, &report, &mut exported)?;
    } else {
        folder::export(&entries, &request, &report, &mut exported)?;
    }
    Ok(exported)
}

/// The entries as they were at one moment.
pub(super) struct Entries {
    copy: Connection,
    pub count: u64,
    pub header: Header,
    store_revision: i64,
}

impl Entries {
    fn copy(store: &Connection, prefix: &str, report: &Report) -> Result<Self> {
        let copy = scratch_database("CREATE TABLE entry(key TEXT PRIMARY KEY, is_text, expires_at, value)")?;
        let mut select = store.prepare(concat!(
            "SELECT key, expires_at, value, revision FROM kv WHERE ",
            in_key_range!(),
            " ORDER BY key"
        ))?;
        let mut rows = select.query([prefix, prefix])?;
        let (mut count, mut newest) = (0, 0);
        while let Some(row) = rows.next()? {
            let (key, expires_at, value, revision): (String, Option<f64>, Value, i64) = row.try_into()?;
            newest = newest.max(revision);
            let mut insert = copy.prepare_cached("INSERT INTO entry VALUES (?1, ?2, ?3, ?4)")?;
            insert.execute(params![key, value.as_text().is_some(), expires_at, value])?;
            count += 1;
            report(Step::Reading { done: count });
        }
        Ok(Self { copy, count, header: Header::new(prefix, newest), store_revision: last_revision(store)? })
    }

    /// Whether the earlier export has writes that this store has never had. A store that was lost and made anew, or
    /// the wrong one, is not to wipe out what may be the only copy.
    pub fn are_behind(&self, earlier: &Manifest) -> bool {
        earlier.header.as_ref().is_some_and(|header| header.revision > self.store_revision)
    }

    /// In order of key.
    pub fn for_each(&self, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let mut select = self.copy.prepare("SELECT key, value, expires_at FROM entry ORDER BY key")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            visit(Record { key: row.get(0)?, value: row.get(1)?, expires_at: row.get(2)? })?;
        }
        Ok(())
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        let mut select = self.copy.prepare_cached("SELECT value FROM entry WHERE key = ?1 AND is_text")?;
        Ok(select.query_one([key], |row| row.get(0)).optional()?)
    }

    pub fn are_all_text(&self) -> Result<bool> {
        Ok(!self.copy.prepare("SELECT 1 FROM entry WHERE NOT is_text")?.exists([])?)
    }
}

pub(super) fn from_another_store(path: &Path) -> Failure {
    failure!(
        Conflict,
        "nothing was exported, as {} is from another store, or a later state of this one; \
         check --db, import it, or pass --overwrite to replace it with what this store has",
        path.display()
    )
}

/// The file's manifest is a hidden file beside it.
fn to_one_file(entries: &Entries, request: &Export, report: &Report, exported: &mut Exported) -> Result<()> {
    let Export { path, overwrite, .. } = request;
    if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
        fail!(Invalid, "the folder {} does not exist; create it, or check the path", folder.display());
    }
    let mut draft = Draft::beside(path)?;
    let mut done = 0;
    entries.for_each(|record| {
        done += 1;
        report(Step::Writing { done, total: entries.count });
        json_lines::write(&record, &mut draft)
    })?;
    draft.sync()?;

    let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let manifest_path = path.with_file_name(format!(".{file}{MANIFEST_FILE}"));
    let manifest = Manifest::read(&manifest_path, |_| true)?;
    let on_disk = OnDisk::at(path)?;
    // An empty file, such as `mktemp` makes, has nothing to lose.
    let has_content = on_disk == OnDisk::File && path.metadata()?.len() > 0;
    let replaces = if has_content { Some(hash_of_file(path)?) } else { None };
    let obstacle = match (&replaces, manifest.of_file(&file)?) {
        (None, _) if on_disk == OnDisk::Other => Some(Reason::InTheWay),
        (None, _) => None,
        (Some(_), None) => Some(Reason::InTheWay),
        (Some(found), Some(listing)) if listing.has(found) || *found == draft.hash() || *overwrite => None,
        (Some(_), Some(_)) => Some(Reason::Edited),
    };
    if let Some(reason) = obstacle {
        exported.leave_alone(path, reason);
        return Ok(());
    }
    let is_new = replaces != Some(draft.hash());
    if is_new && has_content && !overwrite && entries.are_behind(&manifest) {
        return Err(from_another_store(path));
    }
    manifest.put(&Listing { file, key: None, sha256: draft.hash(), replaces, expires_at: None })?;
    if is_new {
        manifest.write(&manifest_path, &entries.header)?;
        draft.put_at(path)?;
        exported.written += 1;
    }
    manifest.forget_replaced()?;
    manifest.write(&manifest_path, &entries.header)
}
