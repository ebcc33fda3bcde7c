//! The statements of a connection, the host's as well as ours.
//!
//! SQLite keeps them in one list, newest first. Compiling a statement again keeps its place and its text.

use std::ffi::{CStr, c_int};
use std::ptr;
use std::sync::atomic::Ordering;

use sqlite3ext_sys as sys;

use super::{API, Connection, Statement};

/// A statement's address. Once the statement is finalized, a newer one may get the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StatementId(pub(super) usize);

pub struct RunningStatement {
    pub id: StatementId,
    /// How often SQLite has compiled it again, as it does after a change of schema.
    pub recompilations: c_int,
    /// Whether it has returned a row. A statement that writes does all its writing before that.
    pub has_row: bool,
}

impl Connection {
    /// The statements that have been stepped and have not finished.
    pub fn running_statements(self) -> Vec<RunningStatement> {
        let mut running = Vec::new();
        for raw in self.statements() {
            // SAFETY: the list holds only live statements, and none of these calls changes it.
            unsafe {
                if api!(stmt_busy)(raw) != 0 {
                    running.push(RunningStatement {
                        id: StatementId(raw.addr()),
                        recompilations: api!(stmt_status)(raw, sys::SQLITE_STMTSTATUS_REPREPARE as c_int, 0),
                        has_row: api!(data_count)(raw) > 0,
                    });
                }
            }
        }
        running
    }

    /// The statements that were prepared after `marker`, or all of them if there is none.
    pub fn statements_after(self, marker: Option<&Statement>) -> Vec<StatementId> {
        let marker = marker.map_or(ptr::null_mut(), Statement::as_raw);
        self.statements().take_while(|&raw| raw != marker).map(|raw| StatementId(raw.addr())).collect()
    }

    /// `None` if the statement is gone, or has no text, as that of a blob handle has not.
    pub fn sql_of(self, id: StatementId) -> Option<String> {
        let raw = self.statements().find(|raw| raw.addr() == id.0)?;
        // SAFETY: the list holds only live statements.
        unsafe { sql_of(raw) }
    }

    /// Whether the statement exists, and SQLite must compile it again before it can run. A host that was built
    /// without deprecated functions cannot say, so there any statement counts as expired.
    pub(super) fn has_expired(self, id: StatementId) -> bool {
        let Some(raw) = self.statements().find(|raw| raw.addr() == id.0) else { return false };
        // SAFETY: every version of the table has a place for this entry, and the list holds only live statements.
        unsafe { (*API.load(Ordering::Acquire)).expired.is_none_or(|expired| expired(raw) != 0) }
    }

    /// No statement may be finalized while this is being iterated.
    fn statements(self) -> impl Iterator<Item = *mut sys::sqlite3_stmt> {
        let after = move |previous| {
            // SAFETY: the connection is open, and `previous` is null or a statement that is still in the list.
            let next = unsafe { api!(next_stmt)(self.0, previous) };
            if next.is_null() { None } else { Some(next) }
        };
        std::iter::successors(after(ptr::null_mut()), move |&previous| after(previous))
    }
}

/// # Safety
/// `statement` has not been finalized.
pub(super) unsafe fn sql_of(statement: *mut sys::sqlite3_stmt) -> Option<String> {
    // SAFETY: the caller vouches for the statement, whose text is null or a C string. It is copied at once.
    unsafe {
        let sql = api!(sql)(statement);
        if sql.is_null() { None } else { Some(CStr::from_ptr(sql).to_string_lossy().into_owned()) }
    }
}
