//! The rules of a write.

use crate::error::Result;
use crate::ffi::Datum;
use crate::history::{self, Ending};
use crate::storage::{Ledger, OptionalTables, Rows, Settings, Storage};
use crate::{clock, search, upgrade};

/// Changes entries, and keeps history and the search index in step. It exists only under the write lock.
pub struct Writer<'a> {
    pub storage: &'a Storage,
    pub now: f64,
    ledger: Ledger,
}

impl<'a> Writer<'a> {
    pub(super) fn begin(storage: &'a Storage) -> Result<Self> {
        Ok(Self { storage, ledger: upgrade::ledger_for_writing(storage)?, now: clock::now() })
    }

    pub fn tables(&self) -> OptionalTables {
        self.ledger.tables
    }

    /// Runs the script that creates an optional part of the format.
    pub fn create_tables(&mut self, script: &str) -> Result<()> {
        self.storage.create_tables(script)?;
        self.reload_ledger()
    }

    pub fn reload_ledger(&mut self) -> Result<()> {
        self.ledger = self.storage.read_ledger()?.unwrap_or_default();
        self.storage.cache_ledger(self.ledger);
        Ok(())
    }

    pub fn has_expired_entries(&self) -> bool {
        self.ledger.next_expiry.is_some_and(|instant| instant <= self.now)
    }

    pub fn settings(&self) -> Settings {
        self.ledger.settings
    }

    pub fn save_settings(&mut self, settings: Settings) -> Result<()> {
        let values = [settings.history_days.into(), settings.search.into()];
        self.execute("UPDATE main.kv_meta SET history_days = ?1, search = ?2", &values)?;
        self.ledger.settings = settings;
        self.storage.cache_ledger(self.ledger);
        Ok(())
    }

    pub fn execute(&self, sql: &str, parameters: &[Datum]) -> Result<()> {
        self.storage.statements.execute(sql, parameters)
    }

    /// As [`Self::execute`]. Returns false if the statement changed no row.
    pub fn change_rows(&self, sql: &str, parameters: &[Datum]) -> Result<bool> {
        self.execute(sql, parameters)?;
        Ok(self.storage.connection.changes() > 0)
    }

    pub fn query(&self, sql: &str, parameters: &[Datum]) -> Result<Rows> {
        self.storage.statements.query(sql, parameters)
    }

    /// The key's row, if the key is present.
    pub fn find(&self, key: &str) -> Result<Option<Row>> {
        Ok(self.row_of(key)?.filter(|row| row.alive))
    }

    /// An absent key is at revision 0.
    pub fn is_at_revision(&self, key: &str, revision: i64) -> Result<bool> {
        Ok(self.find(key)?.map_or(0, |row| row.revision) == revision)
    }

    /// Stores the value whether or not the key is present, and returns its revision.
    pub fn set(&mut self, key: &str, value: &Datum, expires_at: Option<f64>) -> Result<i64> {
        if !self.add_row(key, value, expires_at)? {
            self.overwrite(key, value, expires_at, Some(Ending::Set))?;
        }
        Ok(self.ledger.last_revision)
    }

    /// Stores the value only if the key is absent. Returns false if it is present.
    pub fn insert(&mut self, key: &str, value: &Datum, expires_at: Option<f64>) -> Result<bool> {
        if self.add_row(key, value, expires_at)? {
            return Ok(true);
        }
        // The row in the way may be an expired one.
        let absent = self.find(key)?.is_none();
        if absent {
            self.overwrite(key, value, expires_at, None)?;
        }
        Ok(absent)
    }

    /// Writes over the row that the key has. With an `ending`, history keeps what was there.
    pub fn overwrite(
        &mut self,
        key: &str,
        value: &Datum,
        expires_at: Option<f64>,
        ending: Option<Ending>,
    ) -> Result<()> {
        let old = if self.settings().follows_writes() { self.row_of(key)? } else { None };
        if let Some(old) = old {
            // An expired value never enters history.
            self.retire(old.id, if old.alive { ending } else { None })?;
        }
        self.raise_floor(self.ledger.last_revision + 1)?;
        // The row is known to be valid, so OR FAIL only spares SQLite a statement journal.
        let sql = "UPDATE OR FAIL main.kv_data SET revision = ?1, updated_at = ?3, expires_at = ?4, value = ?5 WHERE key = ?2";
        self.write_row(sql, old, key, value, expires_at)?;
        Ok(())
    }

    /// Deletes a row, if it is still there. With an `ending`, history keeps it.
    pub fn remove(&self, id: i64, ending: Option<Ending>) -> Result<()> {
        self.retire(id, ending)?;
        self.raise_floor(self.ledger.last_revision)?;
        self.execute("DELETE FROM main.kv_data WHERE id = ?1", &[id.into()])
    }

    /// Moves the row `id` to a key that is absent. Its past stays under `old_key`, linked to the new one.
    pub fn rename(
        &mut self,
        id: i64,
        old_key: &str,
        key: &str,
        value: &Datum,
        expires_at: Option<f64>,
    ) -> Result<()> {
        self.remove(id, Some(Ending::Rename))?;
        if self.settings().keeps_history() {
            history::record_rename(self.storage, old_key, key, self.ledger.last_revision)?;
        }
        self.set(key, value, expires_at)?;
        Ok(())
    }

    /// Deletes the key and its past. Returns false if it had neither a value nor a past.
    pub fn remove_with_past(&self, key: &str) -> Result<bool> {
        let row = self.row_of(key)?;
        if let Some(row) = row {
            self.remove(row.id, None)?;
        }
        let had_history = self.settings().keeps_history() && history::erase(self, key)?;
        Ok(had_history || row.is_some_and(|row| row.alive))
    }

    /// Returns false if the key already has a row.
    fn add_row(&mut self, key: &str, value: &Datum, expires_at: Option<f64>) -> Result<bool> {
        self.write_row(
            "INSERT OR IGNORE INTO main.kv_data VALUES (?1, ?2, ?1, ?3, ?4, ?5)",
            None,
            key,
            value,
            expires_at,
        )
    }

    /// Records that `revision` is used. Call it before the change: if that fails, a higher floor does no harm.
    fn raise_floor(&self, revision: i64) -> Result<()> {
        let sql = "UPDATE OR FAIL main.kv_meta SET revision_floor = ?1 WHERE revision_floor < ?1";
        self.execute(sql, &[revision.into()])
    }

    /// Writes a row at the next revision with `sql`. Returns false if `sql` changed nothing.
    fn write_row(
        &mut self,
        sql: &str,
        old: Option<Row>,
        key: &str,
        value: &Datum,
        expires_at: Option<f64>,
    ) -> Result<bool> {
        let revision = self.ledger.last_revision + 1;
        let row = [revision.into(), key.into(), self.now.into(), expires_at.into(), value.borrowed()];
        if !self.change_rows(sql, &row)? {
            return Ok(false);
        }
        self.ledger.last_revision = revision;
        if let Some(instant) = expires_at
            && self.ledger.next_expiry.is_none_or(|next| instant < next)
        {
            self.ledger.next_expiry = Some(instant);
        }
        self.storage.cache_ledger(self.ledger);
        if self.settings().search {
            search::index(self.storage, old.map_or(revision, |old| old.id))?;
        }
        if let Some(instant) = expires_at
            && self.settings().keeps_history()
        {
            history::expire_copies(self.storage, key, value, instant)?;
        }
        Ok(true)
    }

    /// Prepares for a row to be changed or deleted: removes it from the search index and, with an `ending`,
    /// copies it into history.
    fn retire(&self, id: i64, ending: Option<Ending>) -> Result<()> {
        let ending = if self.settings().keeps_history() { ending } else { None };
        if let Some(ending) = ending {
            history::record(self, id, ending)?;
        }
        if self.settings().search {
            search::unindex(self.storage, id)?;
            // With no version in history, nothing else will say when these words expire.
            if ending.is_none()
                && let Some(instant) = self.expiry_of(id)?
            {
                search::erasure::owe(self.storage, instant)?;
            }
        }
        Ok(())
    }

    fn expiry_of(&self, id: i64) -> Result<Option<f64>> {
        let row = self.query("SELECT expires_at FROM main.kv_data WHERE id = ?1", &[id.into()])?;
        Ok(row.column(0).optional_real())
    }

    fn row_of(&self, key: &str) -> Result<Option<Row>> {
        let row =
            self.query("SELECT id, revision, expires_at FROM main.kv_data WHERE key = ?1", &[key.into()])?;
        if !row.on_row() {
            return Ok(None);
        }
        Ok(Some(Row {
            id: row.column(0).integer(),
            revision: row.column(1).integer(),
            alive: !clock::has_expired(row.column(2).optional_real()),
        }))
    }
}

#[derive(Clone, Copy)]
pub struct Row {
    pub id: i64,
    pub revision: i64,
    alive: bool,
}
