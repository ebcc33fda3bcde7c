//! Keeps a transaction from committing half of a statement.
//!
//! When a statement fails, SQLite undoes its earlier rows by a statement journal. It keeps none for
//! `UPDATE ... FROM` on a virtual table, and lets us open no savepoint in its place. So a failure is
//! remembered until a rollback undoes it, which for any other statement is at once.

use std::cell::Cell;

use sqlite3ext_sys::SQLITE_CONSTRAINT;

use crate::error::{Error, Result};
use crate::ffi::{Event, OnConflict};

#[derive(Default)]
pub struct PartialUpdate {
    /// Whether the statement has changed a row yet.
    has_changed_rows: Cell<bool>,
    /// Set while half a statement stands. A rollback to a savepoint shallower than this undoes it, because
    /// such a savepoint is older than the failure.
    undone_below_depth: Cell<Option<i32>>,
}

impl PartialUpdate {
    /// An UPDATE or DELETE finds all its rows before it changes the first, so opening the table is its start.
    pub fn start_statement(&self) {
        self.has_changed_rows.set(false);
    }

    pub fn record_row(&self, written: &Result<()>, on_conflict: OnConflict) {
        let Err(error) = written else {
            self.has_changed_rows.set(true);
            return;
        };
        let keeps_earlier_rows =
            error.is(SQLITE_CONSTRAINT) && matches!(on_conflict, OnConflict::Ignore | OnConflict::Fail);
        if self.has_changed_rows.get() && !keeps_earlier_rows && self.undone_below_depth.get().is_none() {
            self.undone_below_depth.set(Some(i32::MAX));
        }
    }

    pub fn notify(&self, event: Event) -> Result<()> {
        let Some(limit) = self.undone_below_depth.get() else { return Ok(()) };
        match event {
            Event::Savepoint(depth) => self.undone_below_depth.set(Some(limit.min(depth))),
            Event::RolledBackTo(depth) if depth < limit => self.undone_below_depth.set(None),
            Event::Ended => self.undone_below_depth.set(None),
            Event::Committing => {
                return Err(Error::refused(
                    "the transaction is rolled back, because an UPDATE ... FROM in it failed after changing \
                     some rows; to go on after such a failure, put a SAVEPOINT before it and ROLLBACK TO that",
                ));
            }
            _ => {}
        }
        Ok(())
    }
}
