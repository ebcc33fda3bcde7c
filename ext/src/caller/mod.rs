//! Checks the statement that has reached one of our tables.
//!
//! SQLite tells a virtual table nothing about its statement. It even resolves `backup.kv` to the table of
//! `main`. But the statement is among those that are running, so its text can be read. Each is read once for
//! each time that it is compiled.

mod facts;
mod sources;

pub use facts::Facts;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::error::Result;
use crate::ffi::{NewRow, RunningStatement, Statement, StatementId};
use crate::limits;
use crate::storage::Storage;

pub struct Caller {
    storage: Rc<Storage>,
    checked: RefCell<BTreeMap<StatementId, Checked>>,
    /// A statement that is never run. All that `checked` knows are older, which tells them from a newer
    /// statement at the same address.
    marker: RefCell<Option<Statement>>,
    last_insert: Cell<Option<(InsertState, Facts)>>,
}

#[derive(Clone, Copy)]
struct Checked {
    recompilations: i32,
    facts: Facts,
}

/// Stays the same from one row of an INSERT to its next. When the INSERT ends, SQLite either adds to
/// `total_changes` or sets `changes` to 0.
#[derive(Clone, Copy, PartialEq)]
struct InsertState {
    /// Each statement passes its rows in an array of its own.
    row_address: usize,
    changes: i32,
    total_changes: i64,
}

impl Caller {
    pub fn new(storage: Rc<Storage>) -> Rc<Self> {
        let (checked, marker, last_insert) = Default::default();
        Rc::new(Self { storage, checked, marker, last_insert })
    }

    /// Refuses a statement that we would serve wrongly. SQLite does not say which of the running statements
    /// is calling, so all are checked, and the facts are those of any of them.
    pub fn check(&self) -> Result<Facts> {
        self.forget_replaced_statements()?;
        let mut all = Facts::empty();
        for statement in self.storage.connection.running_statements() {
            let mut facts = self.facts_of(&statement)?;
            if statement.has_row {
                // It has finished writing, so it is not the one that inserts now.
                facts.remove(Facts::RETURNS_INSERTED_ROWS);
            }
            all |= facts;
        }
        Ok(all)
    }

    /// Runs `insert` after [`Self::check`], which the later rows of a statement skip.
    pub fn check_insert(&self, row: NewRow, insert: impl FnOnce(Facts) -> Result<()>) -> Result<()> {
        let facts = match self.last_insert.take() {
            Some((state, facts)) if state == self.insert_state(row) => facts,
            _ => self.check()?,
        };
        insert(facts)?;
        let state = self.insert_state(row);
        if state.changes != 0 {
            self.last_insert.set(Some((state, facts)));
        }
        Ok(())
    }

    /// Finalizes the marker, which would keep the connection from closing.
    pub fn release(&self) {
        drop(self.marker.take());
    }

    fn insert_state(&self, row: NewRow) -> InsertState {
        let connection = self.storage.connection;
        InsertState {
            row_address: row.columns.as_ptr().addr(),
            changes: connection.changes(),
            total_changes: connection.total_changes(),
        }
    }

    fn forget_replaced_statements(&self) -> Result<()> {
        let connection = self.storage.connection;
        let newer = connection.statements_after(self.marker.borrow().as_ref());
        if newer.is_empty() {
            return Ok(());
        }
        self.release();
        {
            let mut checked = self.checked.borrow_mut();
            if checked.len() > limits::CHECKED_STATEMENTS {
                checked.clear();
            }
            for id in newer {
                checked.remove(&id);
            }
        }
        if self.storage.statements.can_keep() {
            let marker = Statement::prepare(connection, "SELECT 'sqlite-kv has seen the older statements'")?;
            self.marker.replace(Some(marker));
        }
        Ok(())
    }

    fn facts_of(&self, statement: &RunningStatement) -> Result<Facts> {
        if let Some(checked) = self.checked.borrow().get(&statement.id)
            && checked.recompilations == statement.recompilations
        {
            return Ok(checked.facts);
        }
        let connection = self.storage.connection;
        let facts = Facts::of(connection, &connection.sql_of(statement.id).unwrap_or_default())?;
        let checked = Checked { recompilations: statement.recompilations, facts };
        self.checked.borrow_mut().insert(statement.id, checked);
        Ok(facts)
    }
}
