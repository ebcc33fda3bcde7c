//! The three states of every note, as hashes, in a scratch database.

use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use worker::Result;

use crate::transfer::scratch::scratch_database;

/// The planned hash of a file that is to be removed.
pub const NO_FILE: &str = "";

/// Selects the notes that differ from their base on either side.
pub const DIFFERS: &str = "(stored IS NOT base OR found IS NOT base OR planned NOT NULL OR is_marked)";

const COLUMNS: &str =
    "id, key, file, base, planned, stored, found, base_revision, planned_revision, expires_at, is_marked";

/// A hash is `None` where the note is absent.
#[derive(Clone, Default)]
pub struct Note {
    /// What the base is remembered under.
    pub id: String,
    pub key: Option<String>,
    /// Relative to the folder, with `/` between its names.
    pub file: Option<String>,
    pub base: Option<String>,
    /// What a run was about to write when it last recorded this note.
    pub planned: Option<String>,
    pub stored: Option<String>,
    pub found: Option<String>,
    pub base_revision: Option<i64>,
    pub planned_revision: Option<i64>,
    pub expires_at: Option<String>,
    /// It needs a look, even if its hashes agree.
    pub is_marked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Changed {
    /// The store and the file agree.
    Neither,
    Store,
    File,
    Both,
}

impl Note {
    /// Sets what the file holds now. If that is what was planned, the write was made, and is the new base.
    pub fn set_found(&mut self, found: Option<String>) {
        if self.planned.take().is_some_and(|planned| planned == found.as_deref().unwrap_or(NO_FILE)) {
            (self.base, self.base_revision) = (found.clone(), self.planned_revision);
        }
        (self.found, self.planned_revision) = (found, None);
    }

    pub fn changed(&self) -> Changed {
        match (self.stored != self.base, self.found != self.base) {
            _ if self.stored == self.found => Changed::Neither,
            (true, true) => Changed::Both,
            (true, false) => Changed::Store,
            (false, _) => Changed::File,
        }
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (
            id,
            key,
            file,
            base,
            planned,
            stored,
            found,
            base_revision,
            planned_revision,
            expires_at,
            is_marked,
        ) = row.try_into()?;
        Ok(Self {
            id,
            key,
            file,
            base,
            planned,
            stored,
            found,
            base_revision,
            planned_revision,
            expires_at,
            is_marked,
        })
    }
}

/// Its one table is `note`, with the fields of [`Note`].
pub struct Comparison(Connection);

impl Comparison {
    pub fn new() -> Result<Self> {
        let table = "CREATE TABLE note(
                       id TEXT PRIMARY KEY, key TEXT, file TEXT, base, planned, stored, found, base_revision,
                       planned_revision, expires_at, is_marked NOT NULL DEFAULT 0
                     ) WITHOUT ROWID;
                     PRAGMA cache_size = -16000";
        scratch_database(table).map(Self)
    }

    pub fn put(&self, note: &Note) -> Result<()> {
        let Note {
            id,
            key,
            file,
            base,
            planned,
            stored,
            found,
            base_revision,
            planned_revision,
            expires_at,
            is_marked,
        } = note;
        self.execute(
            "REPLACE INTO note VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                id,
                key,
                file,
                base,
                planned,
                stored,
                found,
                base_revision,
                planned_revision,
                expires_at,
                is_marked
            ],
        )
        .map(drop)
    }

    /// Adds what the store has. The note is marked if its base is another version.
    pub fn add_stored(
        &self,
        id: &str,
        key: Option<&str>,
        hash: Option<&str>,
        revision: Option<i64>,
    ) -> Result<()> {
        let upsert = "INSERT INTO note(id, key, stored) VALUES (?1, ?2, ?3)
                      ON CONFLICT DO UPDATE SET key = ?2, stored = ?3, is_marked = base_revision IS NOT ?4";
        self.execute(upsert, params![id, key, hash, revision]).map(drop)
    }

    /// Returns the number of rows changed.
    pub fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(parameters)?)
    }

    pub fn count(&self, condition: &str, parameters: impl Params) -> Result<u64> {
        let count = format!("SELECT count(*) FROM note WHERE {condition}");
        Ok(self.0.query_one(&count, parameters, |row| row.get::<_, i64>(0))?.unsigned_abs())
    }

    pub fn find(&self, condition: &str, parameters: impl Params) -> Result<Option<Note>> {
        let mut select =
            self.0.prepare_cached(&format!("SELECT {COLUMNS} FROM note WHERE {condition} LIMIT 1"))?;
        Ok(select.query_one(parameters, Note::read).optional()?)
    }

    /// Starts a queue of the notes that meet a condition, which may end in an ORDER BY. They may be changed while it
    /// is read.
    pub fn queue(&self, condition: &str, parameters: impl Params) -> Result<u64> {
        self.0.execute_batch("CREATE TABLE IF NOT EXISTS queue(queued); DELETE FROM queue")?;
        Ok(self.execute(&format!("INSERT INTO queue SELECT id FROM note WHERE {condition}"), parameters)?
            as u64)
    }

    pub fn next(&self) -> Result<Option<Note>> {
        let note = self.find("id = (SELECT queued FROM queue ORDER BY rowid LIMIT 1)", [])?;
        self.execute("DELETE FROM queue WHERE rowid = (SELECT min(rowid) FROM queue)", [])?;
        Ok(note)
    }

    /// `visit` must not change the notes.
    pub fn for_each(&self, condition: &str, mut visit: impl FnMut(Note) -> Result<()>) -> Result<()> {
        let mut select = self.0.prepare(&format!("SELECT {COLUMNS} FROM note WHERE {condition}"))?;
        select.query_map([], Note::read)?.try_for_each(|note| visit(note?))
    }
}
