//! A prepared statement.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;

use sqlite_loadable::ext;
use sqlite3ext_sys as sys;

use super::{Connection, Datum, Value};
use crate::error::Result;

thread_local! {
    /// The connection for which this thread is compiling or stepping one of our statements.
    static IN_OWN_STATEMENT: Cell<*mut sys::sqlite3> = const { Cell::new(ptr::null_mut()) };
}

impl Connection {
    /// Whether SQLite is at work on one of the extension's statements, or on one that FTS5 runs for it.
    pub fn is_in_own_statement(self) -> bool {
        IN_OWN_STATEMENT.get() == self.0
    }

    /// `call` is a single call into SQLite, and so cannot unwind.
    pub(super) fn as_own_statement(self, call: impl FnOnce() -> c_int) -> c_int {
        let outer = IN_OWN_STATEMENT.replace(self.0);
        let code = call();
        IN_OWN_STATEMENT.set(outer);
        code
    }
}

pub struct Statement {
    connection: Connection,
    raw: *mut sys::sqlite3_stmt,
}

impl Statement {
    pub fn prepare(connection: Connection, sql: &str) -> Result<Self> {
        let mut raw = ptr::null_mut();
        let (start, length) = (sql.as_ptr().cast(), sql.len() as c_int);
        // SAFETY: the connection is open, and SQLite reads at most `length` bytes.
        let code = connection.as_own_statement(|| unsafe {
            ext::sqlite3ext_prepare_v2(connection.0, start, length, &mut raw, ptr::null_mut())
        });
        connection.check(code)?;
        assert!(!raw.is_null(), "our SQL is never blank");
        Ok(Self { connection, raw })
    }

    pub(super) fn as_raw(&self) -> *mut sys::sqlite3_stmt {
        self.raw
    }

    /// Binds `?1`, `?2` and so on, of a statement that is new or reset.
    pub fn bind(&mut self, parameters: &[Datum]) -> Result<()> {
        for (parameter, index) in parameters.iter().zip(1..) {
            // SAFETY: the statement is prepared, and SQLite refuses to bind one that is running.
            self.connection.check(unsafe { parameter.bind(self.raw, index) })?;
        }
        Ok(())
    }

    /// Moves to the next row; false once the statement is done.
    pub fn step(&mut self) -> Result<bool> {
        // SAFETY: the statement is prepared, and `&mut` shows that no column is still borrowed.
        let code = self.connection.as_own_statement(|| unsafe { ext::sqlite3ext_step(self.raw) });
        match code as u32 {
            sys::SQLITE_ROW => Ok(true),
            sys::SQLITE_DONE => Ok(false),
            _ => self.connection.check(code).map(|()| false),
        }
    }

    /// A column of the current row, or NULL where there is none.
    pub fn column(&self, index: c_int) -> Value<'_> {
        // SAFETY: the value lasts until the next step or reset, and both need `&mut self`.
        unsafe { Value::from_raw(ext::sqlite3ext_column_value(self.raw, index)) }
    }

    /// Whether SQLite has compiled the statement again since this was last asked.
    pub fn take_recompiled(&mut self) -> bool {
        // SAFETY: the statement is prepared.
        unsafe { api!(stmt_status)(self.raw, sys::SQLITE_STMTSTATUS_REPREPARE as c_int, 1) > 0 }
    }

    /// Releases the statement's locks and parameters. Its result only repeats the error of `step`.
    pub fn reset(&mut self) {
        // SAFETY: the statement is prepared, and `&mut` shows that no column is still borrowed.
        unsafe {
            api!(reset)(self.raw);
            api!(clear_bindings)(self.raw);
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: this is the statement's only owner, and SQLite keeps a connection until its last
        // statement is finalized.
        unsafe { ext::sqlite3ext_finalize(self.raw) };
    }
}
