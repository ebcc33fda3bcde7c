//! Reads history.

use super::cut_off;
use crate::clock;
use crate::error::{Error, Result};
use crate::ffi::{Datum, Value};
use crate::storage::{Rows, Storage};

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
        let mut versions = Self { rows, cut_off: cut_off(settings, clock::now()) };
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

    pub fn value(&self) -> Value<'_> {
        self.rows.column(1)
    }

    pub fn revision(&self) -> i64 {
        self.rows.column(2).integer()
    }

    fn ended_at(&self) -> f64 {
        self.rows.column(4).real()
    }

    pub fn expires_at(&self) -> Option<f64> {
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
