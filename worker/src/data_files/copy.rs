//! The copy of a data file or a folder: an SQLite file in the user's cache, which several servers may share.
//!
//! A file is read into a private scratch database, which vanishes if the process is killed. Its tables then enter the
//! copy in one short transaction, with an [`Entry`] that says which version of the file they hold.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use analysis::sql_text::identifier;
use analysis::text::composed;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};
use serde::{Deserialize, Serialize};

use super::file::{CopiedTable, DataFile, Depth, Entry, SHEET_SEPARATORS};
use super::load::{Loaded, load};
use crate::base::paths::with_suffix;
use crate::base::{Context, Failure, Result};
use crate::database_file::Stamp;
use crate::sqlite::connect;
use crate::sqlite::extensions::Extensions;
use crate::sqlite::schema::texts;

/// Another server may be adding a large file.
const LOCK_WAIT: Duration = Duration::from_secs(120);

/// The table of entries. With this prefix, it is left out of descriptions, and is refused to a caller with `--hide`.
const ENTRIES: &str = "sqlite_kv_files";

#[derive(Serialize, Deserialize, Clone)]
pub struct Update {
    /// It must exist, and may be empty.
    pub copy: PathBuf,
    /// All the files that the copy is for, as they are now. Any other is dropped.
    pub files: Vec<DataFile>,
    /// The indexes of those to read, unless the copy has them already.
    pub wanted: Vec<(usize, Depth)>,
}

#[derive(Serialize, Deserialize)]
pub struct Updated {
    pub entries: Vec<Entry>,
    /// The indexes of the files that could not be read.
    pub failures: Vec<(usize, Failure)>,
}

/// Calls `begin_file` with the index of each file that it starts to read. `progress` counts that file's rows.
pub(crate) fn update(task: &Update, begin_file: impl Fn(usize), progress: &AtomicU64) -> Result<Updated> {
    // Given no name, SQLite makes a file that disappears with the process.
    let scratch = connect("", &Extensions::default())?;
    scratch.execute_batch("PRAGMA page_size = 16384; PRAGMA main.journal_mode = OFF")?;
    let copy = Copy::attach(scratch, &task.copy, LOCK_WAIT)?;
    let entries = copy.retain(|entry| task.files.contains(&entry.file))?;

    let (mut outlines, mut failures) = (Vec::new(), Vec::new());
    for &(index, depth) in &task.wanted {
        let file = &task.files[index];
        if entries.iter().any(|entry| entry.file == *file && entry.depth >= depth) {
            continue;
        }
        begin_file(index);
        let scratch = copy.0.unchecked_transaction()?;
        let loaded = load(file, depth, &scratch, progress);
        // A full disk has ended the transaction already.
        let committed = scratch.commit();
        match loaded.and_then(|tables| Ok(committed.map(|()| tables)?)) {
            Ok(tables) if depth == Depth::Outline => outlines.push((file, tables)),
            Ok(tables) => copy.add(&[(file, tables)], depth, &task.files)?,
            Err(failure) => failures.push((index, failure)),
        }
    }
    if !outlines.is_empty() {
        copy.add(&outlines, Depth::Outline, &task.files)?;
    }
    Ok(Updated { entries: copy.entries()?, failures })
}

/// Drops the tables of the files that have changed or gone, and removes the copy if all of its files have gone.
pub fn drop_outdated(path: &Path) -> Result<()> {
    let connection = Connection::open_with_flags(":memory:", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let copy = Copy::attach(connection, path, Duration::ZERO)?;
    let entries = copy.entries()?;
    copy.retain(|entry| Stamp::of_path(&entry.file.path).is_ok_and(|now| now == entry.file.stamp))?;
    // If a file has only changed, a worker may be reading it into this copy now.
    if !entries.is_empty() && entries.iter().all(|entry| !entry.file.path.exists()) {
        drop(copy);
        remove(path)?;
    }
    Ok(())
}

/// The journal goes first, since SQLite would apply it to a new copy of the same name.
pub fn remove(path: &Path) -> Result<()> {
    for file in [with_suffix(path, "-journal"), path.to_owned()] {
        fs::remove_file(file).or_else(|error| {
            if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
        })?;
    }
    Ok(())
}

/// A connection on which the copy is attached as `copy`.
struct Copy(Connection);

impl Copy {
    fn attach(connection: Connection, path: &Path, lock_wait: Duration) -> Result<Self> {
        connection.busy_timeout(lock_wait)?;
        let attached = connection.execute("ATTACH ?1 AS copy", [path.to_string_lossy()]);
        attached.context(format_args!("cannot open the copy {}", path.display()))?;
        // A dropped table's definition may quote its file.
        connection.execute_batch("PRAGMA copy.secure_delete = FAST")?;
        Ok(Self(connection))
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        if !self.0.table_exists(Some("copy"), ENTRIES)? {
            return Ok(Vec::new());
        }
        let entries = texts(&self.0, &format!("SELECT entry FROM copy.{ENTRIES}"), [])?;
        entries.iter().map(|entry| Ok(serde_json::from_str(entry)?)).collect()
    }

    /// Drops the other entries with their tables, and returns those that are left. Writes nothing if all stay.
    fn retain(&self, stays: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
        let entries = self.entries()?;
        if entries.iter().all(&stays) {
            return Ok(entries);
        }
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        let (kept, dropped): (Vec<_>, Vec<_>) = self.entries()?.into_iter().partition(stays);
        dropped.iter().try_for_each(|entry| self.drop_entry(entry))?;
        transaction.commit()?;
        Ok(kept)
    }

    fn drop_entry(&self, entry: &Entry) -> Result<()> {
        for table in &entry.tables {
            self.0.execute(&format!("DROP TABLE IF EXISTS copy.{}", identifier(&table.name)), [])?;
        }
        self.0.execute(
            &format!("DELETE FROM copy.{ENTRIES} WHERE path = ?1"),
            [entry.file.path.to_string_lossy()],
        )?;
        Ok(())
    }

    fn add(&self, loaded: &[(&DataFile, Vec<Loaded>)], depth: Depth, all: &[DataFile]) -> Result<()> {
        // These apply only to a new file. With auto_vacuum, a dropped table's rows leave the disk.
        if self.0.query_one("PRAGMA copy.page_count", [], |row| row.get(0)) == Ok(0) {
            self.0.execute_batch("PRAGMA copy.page_size = 16384; PRAGMA copy.auto_vacuum = FULL")?;
        }
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        self.0.execute_batch(&format!(
            "PRAGMA writable_schema = ON;
             CREATE TABLE IF NOT EXISTS copy.{ENTRIES}(path TEXT, entry TEXT);
             PRAGMA writable_schema = OFF"
        ))?;
        let mut entries = self.entries()?;
        for (file, tables) in loaded {
            // Another server may have read the file meanwhile.
            if entries.iter().any(|entry| entry.file == **file && entry.depth >= depth) {
                continue;
            }
            let names = table_names(file, tables, all);
            let has_name =
                |table: &CopiedTable| names.iter().any(|name| name.eq_ignore_ascii_case(&table.name));
            for earlier in entries
                .extract_if(.., |entry| entry.file.path == file.path || entry.tables.iter().any(has_name))
            {
                self.drop_entry(&earlier)?;
            }
            let mut entry = Entry { file: (*file).clone(), depth, tables: Vec::new() };
            for (name, Loaded { sheet, design, rows }) in names.iter().zip(tables) {
                let table = format!("copy.{}", identifier(name));
                self.0.execute(&format!("CREATE TABLE {table}{}", design.definition(depth)), [])?;
                if let Some(rows) = rows {
                    self.0.execute_batch(&format!(
                        "INSERT INTO {table} SELECT * FROM main.{rows}; DROP TABLE main.{rows}"
                    ))?;
                }
                entry.tables.push(CopiedTable {
                    name: name.clone(),
                    sheet: sheet.clone(),
                    doubts: design.doubts.clone(),
                });
            }
            let row = (file.path.to_string_lossy(), serde_json::to_string(&entry)?);
            self.0.execute(&format!("INSERT INTO copy.{ENTRIES} VALUES (?1, ?2)"), row)?;
            entries.push(entry);
        }
        Ok(transaction.commit()?)
    }
}

fn table_names(file: &DataFile, tables: &[Loaded], all: &[DataFile]) -> Vec<String> {
    let name = |table: &Loaded| match table.sheet.as_deref().map(composed) {
        Some(sheet) if !file.is_in_folder => DataFile::allowed_name(&sheet),
        Some(sheet) if tables.len() > 1 => {
            let [usual, other] = SHEET_SEPARATORS.map(|separator| format!("{}{separator}{sheet}", file.name));
            let is_taken =
                all.iter().any(|longer| longer.name.len() > file.name.len() && longer.could_have(&usual));
            if is_taken { other } else { usual }
        }
        _ => file.name.clone(),
    };
    tables.iter().map(name).collect()
}
