//! Writes the live entries out. It replaces and removes only files that are as an earlier export left them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::{Connection, params};
use serde::Serialize;

use super::manifest::{Listing, MANIFEST_FILE, Manifest};
use super::own_files::{Draft, OnDisk, hash_of_file};
use super::{Record, Report, Step, folder, has_extension, json_lines, scratch_database};
use crate::call::Call;
use crate::fail;
use crate::failure::Result;
use crate::memory::Value;
use crate::turns::Work;

/// Of the files that are left alone, this many are named.
const NAMED_FILES: usize = 20;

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
}

impl Entries {
    fn copy(store: &Connection, prefix: &str, report: &Report) -> Result<Self> {
        let copy = scratch_database("CREATE TABLE entry(key TEXT PRIMARY KEY, is_text, expires_at, value)")?;
        let mut select = store.prepare(concat!(
            "SELECT key, expires_at, value FROM kv WHERE ",
            in_key_range!(),
            " ORDER BY key"
        ))?;
        let mut rows = select.query([prefix, prefix])?;
        let mut count = 0;
        while let Some(row) = rows.next()? {
            let (key, expires_at, value): (String, Option<f64>, Value) = row.try_into()?;
            let mut insert = copy.prepare_cached("INSERT INTO entry VALUES (?1, ?2, ?3, ?4)")?;
            insert.execute(params![key, value.as_text().is_some(), expires_at, value])?;
            count += 1;
            report(Step::Reading { done: count });
        }
        Ok(Self { copy, count })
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

    pub fn has_text(&self, key: &str) -> Result<bool> {
        Ok(self.copy.prepare_cached("SELECT 1 FROM entry WHERE key = ?1 AND is_text")?.exists([key])?)
    }

    pub fn are_all_text(&self) -> Result<bool> {
        Ok(!self.copy.prepare("SELECT 1 FROM entry WHERE NOT is_text")?.exists([])?)
    }
}

/// The file's manifest is a hidden file beside it.
fn to_one_file(entries: &Entries, request: &Export, report: &Report, exported: &mut Exported) -> Result<()> {
    let Export { path, prefix, overwrite } = request;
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
    manifest.put(&Listing { file, key: None, sha256: draft.hash(), replaces, expires_at: None })?;
    if is_new {
        manifest.write(&manifest_path, prefix)?;
        draft.put_at(path)?;
        exported.written += 1;
    }
    manifest.forget_replaced()?;
    manifest.write(&manifest_path, prefix)
}
