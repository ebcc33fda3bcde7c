//! Replaced and deleted versions, kept in the table of `sql/history.sql`.

use crate::error::{Error, Result};
use crate::ffi::{Datum, Value};
use crate::storage::{Rows, Settings, Storage};
use crate::store::Writer;
use crate::{clock, limits};

/// How a version stopped being the current one.
#[derive(Clone, Copy)]
pub enum Ending {
    Set,
    Delete,
    Rename,
}

impl Ending {
    fn name(self) -> &'static str {
        match self {
            Self::Set => "set",
            Self::Delete => "delete",
            Self::Rename => "rename",
        }
    }
}

pub fn turn_on(writer: &Writer) -> Result<()> {
    writer.storage.create_tables(include_str!("../../sql/history.sql"))
}

pub fn turn_off(writer: &Writer) -> Result<()> {
    writer.execute("DELETE FROM main.kv_versions", &[])
}

/// Copies an entry into history, and drops its key's versions beyond the limit.
pub fn record(writer: &Writer, id: i64, ending: Ending) -> Result<()> {
    let copy = "INSERT OR FAIL INTO main.kv_versions
                SELECT NULL, key, revision, updated_at, expires_at, ?2, ?3, value
                FROM main.kv_data WHERE id = ?1";
    writer.execute(copy, &[id.into(), writer.now.into(), ending.name().into()])?;
    let surplus = "SELECT id FROM main.kv_versions WHERE key = (SELECT key FROM main.kv_data WHERE id = ?1)
                   ORDER BY id DESC LIMIT -1 OFFSET ?2";
    delete(writer, writer.query(surplus, &[id.into(), limits::VERSIONS_PER_KEY.into()])?)
}

/// Drops a few versions that have expired or grown too old.
pub fn prune(writer: &Writer) -> Result<()> {
    let bounds = [writer.now.into(), cut_off(writer.settings()).into(), limits::RECLAIMED_PER_WRITE.into()];
    delete(writer, writer.query(include_str!("../../sql/history_due.sql"), &bounds)?)
}

/// Drops every version of a key. Returns false if it had none.
pub fn erase(writer: &Writer, key: &str) -> Result<bool> {
    writer.change_rows("DELETE FROM main.kv_versions WHERE key = ?1", &[key.into()])
}

fn delete(writer: &Writer, ids: Rows) -> Result<()> {
    for id in ids.integers()? {
        writer.execute("DELETE FROM main.kv_versions WHERE id = ?1", &[id.into()])?;
    }
    Ok(())
}

/// Writes a version again, with its expiry: the one at `revision`, or else the latest.
pub fn restore(writer: &mut Writer, key: &str, revision: Option<i64>) -> Result<i64> {
    let Some(version) = find_version(writer.storage, key, revision)? else {
        let missing = match revision {
            Some(revision) => format!("no revision {revision}"),
            None => "no earlier version".to_owned(),
        };
        return Err(Error::refused(format!(
            "history has {missing} of {key:?}; kv_history lists what can be restored"
        )));
    };
    let (value, expires_at) = (version.value().copy()?, version.expires_at());
    drop(version);
    writer.set(key, &value, expires_at)
}

fn find_version(storage: &Storage, key: &str, revision: Option<i64>) -> Result<Option<Versions>> {
    let Some(mut versions) = Versions::newest_first(storage, Some(key), i64::MAX)? else { return Ok(None) };
    while revision.is_some_and(|wanted| wanted != versions.revision()) {
        if !versions.advance()? {
            return Ok(None);
        }
    }
    Ok(Some(versions))
}

/// Versions that ended before this are gone.
fn cut_off(settings: Settings) -> f64 {
    clock::now() - settings.history_days * 86_400.0
}

/// The columns that [`Versions`] reads. The first six are those of `kv_history`.
macro_rules! select_versions {
    ($condition:literal) => {
        concat!(
            "SELECT key, value, revision, updated_at, ended_at, ended_by, expires_at, id
             FROM main.kv_versions WHERE ",
            $condition,
            " ORDER BY id DESC"
        )
    };
}

/// A scan of history, positioned on a version.
pub struct Versions {
    rows: Rows,
    cut_off: f64,
}

impl Versions {
    /// The versions of a key, or of the whole store, from the id `newest` back.
    pub fn newest_first(storage: &Storage, key: Option<&str>, newest: i64) -> Result<Option<Self>> {
        let settings = storage.settings()?;
        if !settings.keeps_history() {
            return Err(Error::refused(
                "history is off; turn it on with SELECT kv_config('history_days', 30)",
            ));
        }
        let statements = &storage.statements;
        let rows = match key {
            Some(key) => {
                statements.query(select_versions!("id <= ?1 AND key = ?2"), &[newest.into(), key.into()])?
            }
            None => statements.query(select_versions!("id <= ?1"), &[newest.into()])?,
        };
        let mut versions = Self { rows, cut_off: cut_off(settings) };
        Ok(if versions.skip_stale()? { Some(versions) } else { None })
    }

    pub fn advance(&mut self) -> Result<bool> {
        self.rows.advance()?;
        self.skip_stale()
    }

    pub fn column(&self, index: i32) -> Datum<'_> {
        self.rows.column(index).into()
    }

    pub fn id(&self) -> i64 {
        self.rows.column(7).integer()
    }

    fn value(&self) -> Value<'_> {
        self.rows.column(1)
    }

    fn revision(&self) -> i64 {
        self.rows.column(2).integer()
    }

    fn ended_at(&self) -> f64 {
        self.rows.column(4).real()
    }

    fn expires_at(&self) -> Option<f64> {
        self.rows.column(6).optional_real()
    }

    /// Skips versions that have expired or are too old, but are not yet pruned. Returns false at the end.
    fn skip_stale(&mut self) -> Result<bool> {
        while self.rows.on_row() && (clock::has_expired(self.expires_at()) || self.ended_at() < self.cut_off)
        {
            self.rows.advance()?;
        }
        Ok(self.rows.on_row())
    }
}
