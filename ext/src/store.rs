//! Reading and writing entries. The table and the functions both come through here.

use crate::error::Result;
use crate::ffi::{Datum, Value};
use crate::history::{self, Ending};
use crate::storage::{Ledger, Rows, Settings, Storage};
use crate::{clock, limits, search};

/// The columns that [`Entry`] reads.
macro_rules! select_entry {
    ($condition:literal) => {
        concat!("SELECT revision, expires_at, value, key, updated_at FROM main.kv_data WHERE ", $condition)
    };
}

/// A stored row. Drop it before writing, so that its statement ends first.
pub struct Entry(Rows);

impl Entry {
    pub fn revision(&self) -> i64 {
        self.0.column(0).integer()
    }

    pub fn expires_at(&self) -> Option<f64> {
        self.0.column(1).optional_real()
    }

    pub fn value(&self) -> Value<'_> {
        self.0.column(2)
    }

    pub fn key(&self) -> Value<'_> {
        self.0.column(3)
    }

    pub fn updated_at(&self) -> f64 {
        self.0.column(4).real()
    }

    fn if_alive(rows: Option<Rows>) -> Option<Self> {
        rows.filter(Rows::on_row).map(Self).filter(|entry| !clock::has_expired(entry.expires_at()))
    }
}

pub fn get(storage: &Storage, key: &str) -> Result<Option<Entry>> {
    storage.read(select_entry!("key = ?1"), &[key.into()]).map(Entry::if_alive)
}

pub fn get_by_revision(storage: &Storage, revision: i64) -> Result<Option<Entry>> {
    storage.read(select_entry!("revision = ?1"), &[revision.into()]).map(Entry::if_alive)
}

/// Runs a function's write as one unit.
pub fn write<T>(storage: &Storage, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    storage.atomically(|| work(&mut Writer::begin(storage)?))
}

/// Changes entries, and keeps history and the search index in step. It exists only under the write lock.
pub struct Writer<'a> {
    pub storage: &'a Storage,
    pub now: f64,
    ledger: Ledger,
}

impl<'a> Writer<'a> {
    pub fn begin(storage: &'a Storage) -> Result<Self> {
        let mut writer = Self { storage, now: clock::now(), ledger: storage.ledger_for_writing()? };
        if clock::has_expired(writer.ledger.next_expiry) {
            writer.reclaim_expired()?;
        }
        if writer.settings().keeps_history() {
            history::prune(&writer)?;
        }
        Ok(writer)
    }

    pub fn settings(&self) -> Settings {
        self.ledger.settings
    }

    pub fn save_settings(&mut self, settings: Settings) -> Result<()> {
        let values = [settings.history_days.into(), settings.search.into()];
        self.execute("UPDATE main.kv_meta SET history_days = ?1, search = ?2", &values)?;
        self.ledger.settings = settings;
        self.storage.remember(self.ledger);
        Ok(())
    }

    pub fn execute(&self, sql: &str, parameters: &[Datum]) -> Result<bool> {
        self.storage.statements.execute(sql, parameters)
    }

    pub fn query(&self, sql: &str, parameters: &[Datum]) -> Result<Rows> {
        self.storage.statements.query(sql, parameters)
    }

    /// The revision of the key, if it is present.
    pub fn revision_of(&self, key: &str) -> Result<Option<i64>> {
        Ok(self.row_of(key)?.filter(|row| row.alive).map(|row| row.revision))
    }

    /// Stores the value whether or not the key is present, and returns its revision.
    pub fn set(&mut self, key: &str, value: &Datum, expires_at: Option<f64>) -> Result<i64> {
        self.overwrite(key, value, expires_at, Some(Ending::Set))
    }

    /// As [`Self::set`], for a value that is already the key's: history has nothing to keep.
    pub fn set_expiry(&mut self, key: &str, value: &Datum, expires_at: Option<f64>) -> Result<i64> {
        self.overwrite(key, value, expires_at, None)
    }

    /// Stores the value only if the key is absent, and says whether it did.
    pub fn insert(&mut self, key: &str, value: &Datum, expires_at: Option<f64>) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO main.kv_data VALUES (?1, ?2, ?1, ?3, ?4, ?5)";
        if self.put(sql, key, value, expires_at)? {
            return Ok(true);
        }
        // The row in the way may be an expired one.
        let absent = self.revision_of(key)?.is_none();
        if absent {
            self.set(key, value, expires_at)?;
        }
        Ok(absent)
    }

    /// Deletes a row. With an `ending`, history keeps it.
    pub fn remove(&self, revision: i64, ending: Option<Ending>) -> Result<()> {
        self.retire(revision, ending)?;
        let revision = [revision.into()];
        self.execute("UPDATE main.kv_meta SET retired_revision = ?1 WHERE retired_revision < ?1", &revision)?;
        self.execute("DELETE FROM main.kv_data WHERE revision = ?1", &revision).map(drop)
    }

    /// Erases every trace of the key, and says whether it had a value or a history.
    pub fn purge(&self, key: &str) -> Result<bool> {
        let row = self.row_of(key)?;
        if let Some(row) = row {
            self.remove(row.revision, None)?;
        }
        let had_history = self.settings().keeps_history() && history::erase(self, key)?;
        if self.settings().search {
            search::erase_deleted(self)?;
        }
        Ok(had_history || row.is_some_and(|row| row.alive))
    }

    fn overwrite(
        &mut self,
        key: &str,
        value: &Datum,
        expires_at: Option<f64>,
        ending: Option<Ending>,
    ) -> Result<i64> {
        if self.settings().follows_writes()
            && let Some(old) = self.row_of(key)?
        {
            self.retire(old.revision, ending.filter(|_| old.alive))?;
        }
        self.put(include_str!("../../sql/upsert.sql"), key, value, expires_at)?;
        Ok(self.ledger.last_revision)
    }

    /// Writes a row at the next revision with `sql`, and says whether that took place.
    fn put(&mut self, sql: &str, key: &str, value: &Datum, expires_at: Option<f64>) -> Result<bool> {
        let revision = self.ledger.last_revision + 1;
        if !self
            .execute(sql, &[revision.into(), key.into(), self.now.into(), expires_at.into(), value.lend()])?
        {
            return Ok(false);
        }
        self.ledger.last_revision = revision;
        self.ledger.next_expiry = self.ledger.next_expiry.into_iter().chain(expires_at).reduce(f64::min);
        self.storage.remember(self.ledger);
        if self.settings().search {
            search::index(self, revision)?;
        }
        Ok(true)
    }

    /// Takes a row that is about to go out of the search index, and with an `ending`, into history.
    fn retire(&self, revision: i64, ending: Option<Ending>) -> Result<()> {
        if let Some(ending) = ending
            && self.settings().keeps_history()
        {
            history::record(self, revision, ending)?;
        }
        if self.settings().search {
            search::forget(self, revision)?;
        }
        Ok(())
    }

    fn row_of(&self, key: &str) -> Result<Option<Row>> {
        let row =
            self.query("SELECT revision, expires_at FROM main.kv_data WHERE key = ?1", &[key.into()])?;
        Ok(row.on_row().then(|| Row {
            revision: row.column(0).integer(),
            alive: !clock::has_expired(row.column(1).optional_real()),
        }))
    }

    fn reclaim_expired(&mut self) -> Result<()> {
        let sql = "SELECT revision FROM main.kv_data WHERE expires_at <= ?1 LIMIT +?2";
        for revision in self.query(sql, &[self.now.into(), limits::RECLAIMED_PER_WRITE.into()])?.integers()? {
            self.remove(revision, None)?;
        }
        self.ledger.next_expiry = self.storage.read_ledger()?.and_then(|stored| stored.next_expiry);
        self.storage.remember(self.ledger);
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Row {
    revision: i64,
    alive: bool,
}
