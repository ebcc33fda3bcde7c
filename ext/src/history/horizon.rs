//! How far back the timeline is whole.

use super::timeline::ledger_with_history;
use crate::error::{Error, Result};
use crate::storage::{FORMAT_VERSION, Storage};
use crate::store::Writer;

/// The revisions at which the state of the whole store is known.
pub struct Reach {
    pub first: i64,
    /// The time from which the store was at `first`, or later.
    pub first_at: f64,
    pub last: i64,
}

impl Reach {
    /// Fails if history is off.
    pub fn read(storage: &Storage) -> Result<Self> {
        let ledger = ledger_with_history(storage)?;
        if ledger.format == 1 {
            return Err(Error::refused(format!(
                "this store has format 1, which does not record every change; \
                 its next write upgrades it, and so does SELECT kv_config('format', {FORMAT_VERSION})"
            )));
        }
        let row = storage.statements.query("SELECT revision, at FROM main.kv_horizon", &[])?;
        Ok(Self {
            first: row.column(0).integer(),
            first_at: row.column(1).real(),
            last: ledger.last_revision,
        })
    }

    pub fn check(&self, revision: i64) -> Result<()> {
        if revision < 0 || revision > self.last {
            return Err(Error::invalid(format!(
                "there is no revision {revision}; the store is at revision {}",
                self.last
            )));
        }
        if revision < self.first {
            return Err(self.too_far_back());
        }
        Ok(())
    }

    pub fn too_far_back(&self) -> Error {
        Error::refused(format!(
            "history does not reach that far back; the earliest revision that it has whole is {}, \
             so give that or a later one, up to {}",
            self.first, self.last
        ))
    }
}

/// History is whole from the last revision on, which the store has been at since `instant`.
pub fn start_at(writer: &Writer, instant: f64) -> Result<()> {
    let sql = "UPDATE OR FAIL main.kv_horizon SET revision = ?1, at = ?2";
    writer.execute(sql, &[writer.last_revision().into(), instant.into()])
}

/// Records that something which came before `revision` is forgotten.
pub fn raise(writer: &Writer, revision: i64, instant: f64) -> Result<()> {
    let sql = "UPDATE OR FAIL main.kv_horizon SET revision = ?1, at = max(at, ?2) WHERE revision < ?1";
    writer.execute(sql, &[revision.into(), instant.min(writer.now).into()])
}
