//! What a virtual table is to the safe code. `module.rs` adapts it to SQLite.

use std::ffi::{CStr, c_int};

use super::{Datum, Planner, Value};
use crate::error::{Error, Result};

pub trait Table {
    fn name(&self) -> &'static CStr;

    /// The `CREATE TABLE` statement that declares the columns.
    fn declaration(&self) -> &'static CStr;

    /// Chooses a plan, or returns false when the usable constraints allow none.
    fn plan(&self, planner: &mut Planner) -> Result<bool>;

    /// Called when a running statement reaches the table.
    fn open(&self) -> Result<Box<dyn Reader>>;

    fn write(&self, _change: Change, _on_conflict: OnConflict) -> Result<()> {
        Err(Error::refused("this table is read-only"))
    }

    fn notify(&self, _event: Event) -> Result<()> {
        Ok(())
    }
}

/// One statement's use of a table. In a join, it scans the table many times.
pub trait Reader {
    /// Starts a scan, with the arguments that the plan asked for. `None` is a scan of no rows.
    fn scan(&self, plan: c_int, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>>;
}

/// A scan that is positioned on a row.
pub trait Cursor {
    /// Moves to the next row; false when there is none.
    fn advance(&mut self) -> Result<bool>;
    fn column(&self, index: c_int) -> Result<Datum<'_>>;
    fn rowid(&self) -> i64;

    fn boxed(self) -> Box<dyn Cursor>
    where
        Self: Sized + 'static,
    {
        Box::new(self)
    }
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Insert(NewRow<'a>),
    Update { rowid: i64, to: NewRow<'a> },
    Delete { rowid: i64 },
}

#[derive(Clone, Copy)]
pub struct NewRow<'a> {
    pub rowid: Value<'a>,
    pub columns: &'a [Value<'a>],
}

/// A statement's conflict mode. The table carries out `Replace`. SQLite applies the others to a constraint error.
#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    Replace,
    Ignore,
    Fail,
    /// ABORT or ROLLBACK
    Undo,
}

/// A table hears of a transaction only once the transaction has written to it.
#[derive(Clone, Copy)]
pub enum Event {
    Connected,
    Disconnected,
    /// A savepoint begins at this depth: the host's, or the one by which SQLite can undo a statement.
    Savepoint(c_int),
    /// What followed the savepoint at this depth has been undone.
    RolledBackTo(c_int),
    /// The transaction is about to commit. An error rolls it back instead.
    Committing,
    /// The transaction has been committed or rolled back.
    Ended,
}
