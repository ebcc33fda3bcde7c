//! Imports entries in one transaction: all of them, or none.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use analysis::text::shortened;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use worker::{Context, Failure, Result, fail, failure};

use super::file_list::Files;
use super::folder::hash;
use super::manifest::{ListedFile, Manifest};
use super::notes::has_extension;
use super::progress::{OnProgress, Step};
use super::staged::{Form, Incoming, Staged};
use super::text_file::SizeLimit;
use super::{notes, text_file};
use crate::call::Call;
use crate::limits;
use crate::memory::{Claims, Value, last_revision, migrate};
use crate::runtime::Work;

/// Entries that have been read and validated, before the store is opened.
pub struct Import {
    staged: Staged,
    passed_over: Files,
}

#[derive(Clone, Copy)]
pub struct ImportOptions {
    /// Without this, a key that has a different value in the store fails the whole import.
    pub overwrite: bool,
    pub dry_run: bool,
}

/// How many keys a dry run lists.
const LISTED_KEYS: usize = 1000;

#[derive(Serialize, Default)]
pub struct Imported {
    pub created: u64,
    pub replaced: u64,
    pub unchanged: u64,
    /// Skipped, because they have already expired.
    pub expired: u64,
    pub passed_over: Files,
    /// Rewinding this folder to `revision_before` undoes the import, and any later write there.
    pub folder: String,
    pub revision_before: i64,
    /// In a dry run, the first of the keys that would be written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
}

impl Import {
    /// `path` is a folder of notes, one note, or a file of JSON Lines. `prefix` is put before each key.
    pub fn read(path: &Path, prefix: String, any_size: bool, report: OnProgress) -> Result<Self> {
        let limit = if any_size { SizeLimit::None } else { SizeLimit::Usual };
        let mut staged = Staged::new(prefix, report)?;
        let mut passed_over = Files::default();
        if path.metadata().context(format_args!("cannot read {}", path.display()))?.is_dir() {
            passed_over = notes::add_folder(&mut staged, path, limit)?;
        } else if has_extension(path, notes::EXTENSIONS) {
            notes::add_file(&mut staged, path, limit)?;
        } else if has_extension(path, &["jsonl", "ndjson", "json"]) {
            staged.add_json_lines(path, limit.for_file(path, listing_of_lines(path).as_ref())?)?;
        } else {
            fail!(
                Invalid,
                "{} is of no known kind; give a folder, or a .md, .txt or .jsonl file",
                path.display()
            );
        }
        Ok(Self { staged, passed_over })
    }
}

/// The manifest only lifts the size limit here, so an unreadable one is ignored.
fn listing_of_lines(path: &Path) -> Option<ListedFile> {
    let name = path.file_name()?.to_str()?;
    Manifest::beside(path.parent()?, name).ok()?.of_file(name).ok()?
}

pub async fn import(call: &Call<'_>, import: Import, options: ImportOptions) -> Result<Imported> {
    let Import { staged, passed_over } = import;
    let imported = if options.dry_run {
        let staged = Mutex::new(staged);
        let compare = move |store: &Connection| {
            write_all(store, &staged.lock().unwrap_or_else(PoisonError::into_inner), options)
        };
        call.read(Work::Read, compare).await?
    } else {
        let claims = Claims::of(call);
        call.write(move |store| {
            migrate(store)?;
            claims.before_writing(store, &staged.common_folder()?)?;
            write_all(store, &staged, options)
        })
        .await?
    };
    Ok(Imported { passed_over, ..imported })
}

fn write_all(store: &Connection, staged: &Staged, options: ImportOptions) -> Result<Imported> {
    let ImportOptions { overwrite, dry_run } = options;
    let mut imported = Imported {
        folder: staged.common_folder()?,
        revision_before: last_revision(store)?,
        ..Imported::default()
    };
    let now = jiff::Timestamp::now().as_millisecond() as f64 / 1e3;
    let (mut done, mut conflicts) = (0, Conflicts::default());
    let mut keys = Vec::new();
    let mut write = |incoming: &Incoming| {
        if !dry_run {
            return write(store, incoming);
        }
        keys.extend((keys.len() < LISTED_KEYS).then(|| incoming.key.clone()));
        // This fails for an invalid key, as the write would.
        store
            .prepare_cached("SELECT kv_get(?1) IS NULL")?
            .query_one([&incoming.key], |_| Ok(()))
            .context(&incoming.origin)
    };
    staged.for_each(|mut incoming| {
        done += 1;
        (staged.report)(Step::Writing { done, total: staged.count });
        if incoming.expires_at.is_some_and(|instant| instant <= now) {
            imported.expired += 1;
            return Ok(());
        }
        let Some((value, expires_at)) = stored(store, &incoming.key)? else {
            imported.created += 1;
            conflicts.add_absent(&incoming);
            return write(&incoming);
        };
        if incoming.form == Form::Note {
            incoming.value = in_style_of_stored(incoming.value, &value);
            incoming.expires_at = expires_at;
        }
        if incoming.value == value && (!overwrite || is_same_time(incoming.expires_at, expires_at)) {
            imported.unchanged += 1;
            return Ok(());
        }
        imported.replaced += 1;
        if overwrite {
            return write(&incoming);
        }
        conflicts.add(&incoming, &value);
        Ok(())
    })?;
    if !overwrite && imported.replaced > 0 {
        return Err(conflicts.refusal(imported.replaced));
    }
    Ok(Imported { keys, ..imported })
}

fn stored(store: &Connection, key: &str) -> Result<Option<(Value, Option<f64>)>> {
    let mut select = store.prepare_cached("SELECT value, expires_at FROM kv WHERE key = ?1")?;
    Ok(select.query_one([key], |row| row.try_into()).optional()?)
}

fn write(store: &Connection, Incoming { key, value, expires_at, origin, .. }: &Incoming) -> Result<()> {
    let mut replace = store.prepare_cached("REPLACE INTO kv(key, value, expires_at) VALUES (?1, ?2, ?3)")?;
    replace.execute(params![key, value, expires_at]).map(drop).context(origin)
}

/// Gives a note the stored value's line ends and outer blank lines, so that resaving a file is no change.
fn in_style_of_stored(note: Value, stored: &Value) -> Value {
    match (note.as_text(), stored.as_text()) {
        (Some(note), Some(stored)) => text_file::with_margins_of(note, stored).into(),
        _ => note,
    }
}

/// An export has times to the millisecond.
fn is_same_time(a: Option<f64>, b: Option<f64>) -> bool {
    let millisecond = |seconds: f64| (seconds * 1e3) as i64;
    a.map(millisecond) == b.map(millisecond)
}

/// How many keys are named for each cause.
const NAMED_KEYS: usize = 5;

#[derive(Default)]
struct Conflicts(BTreeMap<Cause, Vec<String>>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Unknown,
    FileEdited,
    BothChanged,
    StoreChanged,
    NotInStore,
}

impl Cause {
    fn heading(self) -> &'static str {
        match self {
            Self::Unknown => "Different:",
            Self::FileEdited => "Edited in the file:",
            Self::BothChanged => "Edited in the file, and changed in the store too:",
            Self::StoreChanged => "Not edited, so --overwrite would put the exported value back:",
            Self::NotInStore => "Deleted or never in the store, so --overwrite would add them:",
        }
    }
}

impl Conflicts {
    fn add(&mut self, incoming: &Incoming, stored: &Value) {
        let cause = match (&incoming.exported, incoming.form) {
            (None, _) => Cause::Unknown,
            (Some(_), Form::Exact) => Cause::StoreChanged,
            (Some(exported), Form::Note) => match stored.as_text() {
                Some(text) if hash(text.as_bytes()) == *exported => Cause::FileEdited,
                _ => Cause::BothChanged,
            },
        };
        self.name(cause, incoming);
    }

    /// An exported key that the store lacks is no conflict. It is listed only if another key conflicts.
    fn add_absent(&mut self, incoming: &Incoming) {
        if incoming.exported.is_some() {
            self.name(Cause::NotInStore, incoming);
        }
    }

    fn name(&mut self, cause: Cause, Incoming { key, origin, .. }: &Incoming) {
        let named = self.0.entry(cause).or_default();
        if named.len() < NAMED_KEYS {
            named.push(format!("\n  {:?}, from {origin}", shortened(key, limits::PREVIEW_CHARS)));
        }
    }

    fn refusal(&self, count: u64) -> Failure {
        let advice = if self.0.keys().any(|cause| matches!(cause, Cause::StoreChanged | Cause::NotInStore)) {
            "to bring in only an edit, import that one file with --overwrite"
        } else {
            "pass --overwrite to replace them, or --prefix to keep both"
        };
        let lists: String =
            self.0.iter().map(|(cause, keys)| format!("\n{}{}", cause.heading(), keys.concat())).collect();
        failure!(Conflict, "the store has a different value for {count} of the keys; {advice}{lists}")
    }
}
