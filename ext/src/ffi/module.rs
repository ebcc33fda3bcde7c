//! Adapts the safe [`Table`] and [`Cursor`] traits to `sqlite3_module`.
//!
//! Every table is eponymous: it has no xCreate, and exists under its module's name.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::rc::Rc;

use sqlite_loadable::ext;
use sqlite3ext_sys as sys;

use super::table::{Change, Cursor, Event, NewRow, OnConflict, Reader, Table};
use super::{Connection, OK, Planner, Value, catch_panic, drop_box, report};
use crate::error::Result;

impl Connection {
    pub fn define_table(self, table: impl Table + 'static) -> Result<()> {
        let name = table.name();
        let table: *mut Rc<dyn Table> = Box::into_raw(Box::new(Rc::new(table)));
        let destroy = drop_box::<Rc<dyn Table>>;
        // SAFETY: SQLite owns the box from here on, and calls `destroy` even if the definition fails.
        self.check(unsafe {
            ext::sqlite3ext_create_module_v2(self.0, name.as_ptr(), &MODULE, table.cast(), Some(destroy))
        })
    }
}

static MODULE: sys::sqlite3_module = sys::sqlite3_module {
    iVersion: 2,
    xCreate: None,
    xConnect: Some(connect),
    xBestIndex: Some(best_index),
    xDisconnect: Some(disconnect),
    xDestroy: None,
    xOpen: Some(open),
    xClose: Some(close),
    xFilter: Some(filter),
    xNext: Some(next),
    xEof: Some(eof),
    xColumn: Some(column),
    xRowid: Some(rowid),
    xUpdate: Some(update),
    // SQLite reports the end of a transaction or savepoint only to tables that hear of its start.
    xBegin: Some(begin),
    xSync: Some(sync),
    xCommit: Some(end),
    xRollback: Some(end),
    xFindFunction: None,
    xRename: None,
    xSavepoint: Some(savepoint),
    xRelease: None,
    xRollbackTo: Some(rollback_to),
    xShadowName: None,
};

#[repr(C)]
struct TableHandle {
    base: sys::sqlite3_vtab,
    connection: Connection,
    table: Rc<dyn Table>,
}

#[repr(C)]
struct CursorHandle {
    base: sys::sqlite3_vtab_cursor,
    reader: Box<dyn Reader>,
    /// `None` before the scan and after its last row.
    cursor: Option<Box<dyn Cursor>>,
}

/// Runs the body of a callback. It catches a panic, and reports an error with its code and message.
///
/// # Safety
/// `handle` came from `connect` and is still connected.
unsafe fn with_table(handle: *mut sys::sqlite3_vtab, body: impl FnOnce(&dyn Table) -> Result<()>) -> c_int {
    // SAFETY: the caller vouches for the handle. Only `table` is borrowed, as SQLite writes to `base`.
    unsafe {
        let table = &*(*handle.cast::<TableHandle>()).table;
        match catch_panic(|| body(table)) {
            Ok(()) => OK,
            Err(error) => report(&error.within_table(table.name()), &raw mut (*handle).zErrMsg),
        }
    }
}

/// # Safety
/// `handle` came from `open` and is still open.
unsafe fn with_cursor(
    handle: *mut sys::sqlite3_vtab_cursor,
    body: impl FnOnce(&dyn Reader, &mut Option<Box<dyn Cursor>>) -> Result<()>,
) -> c_int {
    // SAFETY: the caller vouches for the handle, and SQLite makes one call on a cursor at a time.
    unsafe {
        let CursorHandle { base, reader, cursor } = &mut *handle.cast::<CursorHandle>();
        with_table(base.pVtab, |_| body(&**reader, cursor))
    }
}

unsafe extern "C" fn connect(
    db: *mut sys::sqlite3,
    table: *mut c_void,
    _count: c_int,
    _arguments: *const *const c_char,
    handle: *mut *mut sys::sqlite3_vtab,
    message: *mut *mut c_char,
) -> c_int {
    // SAFETY: `table` is the box from `define_table`, and the other pointers are xConnect's own.
    unsafe {
        let connected = catch_panic(|| {
            let connection = Connection::from_raw(db);
            let table = Rc::clone(&*table.cast::<Rc<dyn Table>>());
            connection.check(ext::sqlite3ext_declare_vtab(db, table.declaration().as_ptr()))?;
            connection.check(api!(vtab_config)(db, sys::SQLITE_VTAB_CONSTRAINT_SUPPORT as c_int, 1))?;
            // The tables touch nothing outside the database, so views and triggers may use them.
            connection.check(api!(vtab_config)(db, sys::SQLITE_VTAB_INNOCUOUS as c_int))?;
            table.notify(Event::Connected)?;
            let base = sys::sqlite3_vtab { pModule: ptr::null(), nRef: 0, zErrMsg: ptr::null_mut() };
            *handle = Box::into_raw(Box::new(TableHandle { base, connection, table })).cast();
            Ok(())
        });
        match connected {
            Ok(()) => OK,
            Err(error) => report(&error, message),
        }
    }
}

unsafe extern "C" fn disconnect(handle: *mut sys::sqlite3_vtab) -> c_int {
    // SAFETY: this is SQLite's last use of the handle, and a message left in it is ours to free.
    unsafe {
        with_table(handle, |table| table.notify(Event::Disconnected));
        api!(free)((*handle).zErrMsg.cast());
        drop_box::<TableHandle>(handle.cast());
    }
    OK
}

unsafe extern "C" fn best_index(handle: *mut sys::sqlite3_vtab, info: *mut sys::sqlite3_index_info) -> c_int {
    let mut possible = true;
    // SAFETY: both pointers are xBestIndex's own, and the planner ends with the call.
    let code = unsafe {
        with_table(handle, |table| {
            possible = table.plan(&mut Planner::from_raw(info))?;
            Ok(())
        })
    };
    if possible { code } else { sys::SQLITE_CONSTRAINT as c_int }
}

unsafe extern "C" fn open(
    table: *mut sys::sqlite3_vtab,
    handle: *mut *mut sys::sqlite3_vtab_cursor,
) -> c_int {
    // SAFETY: the table is connected, and `handle` is xOpen's output. SQLite fills in `pVtab`.
    unsafe {
        with_table(table, |table| {
            let base = sys::sqlite3_vtab_cursor { pVtab: ptr::null_mut() };
            let cursor = CursorHandle { base, reader: table.open()?, cursor: None };
            *handle = Box::into_raw(Box::new(cursor)).cast();
            Ok(())
        })
    }
}

unsafe extern "C" fn close(handle: *mut sys::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: this is SQLite's last use of the box from `open`.
    unsafe { drop_box::<CursorHandle>(handle.cast()) };
    OK
}

unsafe extern "C" fn filter(
    handle: *mut sys::sqlite3_vtab_cursor,
    plan: c_int,
    _plan_text: *const c_char,
    count: c_int,
    values: *mut *mut sys::sqlite3_value,
) -> c_int {
    // SAFETY: the handle is open, and the values last for the call.
    unsafe {
        with_cursor(handle, |reader, cursor| {
            // The previous scan goes first, so that the new one can reuse its statement.
            *cursor = None;
            *cursor = reader.scan(plan, Value::slice(count, values))?;
            Ok(())
        })
    }
}

unsafe extern "C" fn next(handle: *mut sys::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: the handle is open.
    unsafe {
        with_cursor(handle, |_, slot| {
            if let Some(cursor) = slot
                && !cursor.advance()?
            {
                *slot = None;
            }
            Ok(())
        })
    }
}

unsafe extern "C" fn eof(handle: *mut sys::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: the handle is open.
    unsafe { (*handle.cast::<CursorHandle>()).cursor.is_none().into() }
}

unsafe extern "C" fn column(
    handle: *mut sys::sqlite3_vtab_cursor,
    context: *mut sys::sqlite3_context,
    index: c_int,
) -> c_int {
    // SAFETY: the handle is open, and the context is this call's.
    unsafe {
        with_cursor(handle, |_, cursor| {
            if let Some(cursor) = cursor {
                cursor.column(index)?.set_result(context);
            }
            Ok(())
        })
    }
}

unsafe extern "C" fn rowid(handle: *mut sys::sqlite3_vtab_cursor, rowid: *mut i64) -> c_int {
    // SAFETY: the handle is open, and `rowid` is xRowid's output.
    unsafe {
        with_cursor(handle, |_, cursor| {
            *rowid = cursor.as_ref().map_or(0, |cursor| cursor.rowid());
            Ok(())
        })
    }
}

unsafe extern "C" fn update(
    handle: *mut sys::sqlite3_vtab,
    count: c_int,
    values: *mut *mut sys::sqlite3_value,
    new_rowid: *mut i64,
) -> c_int {
    // SAFETY: the handle is connected, the values last for the call, and `new_rowid` is xUpdate's output.
    unsafe {
        let connection = (*handle.cast::<TableHandle>()).connection;
        // SQLite makes this the host's last_insert_rowid(), which is to stay as it was.
        *new_rowid = connection.last_rowid();
        with_table(handle, |table| {
            let change = match *Value::slice(count, values) {
                [old] => Change::Delete { rowid: old.integer() },
                [old, rowid, ref columns @ ..] => {
                    let row = NewRow { rowid, columns };
                    if old.is_null() {
                        Change::Insert(row)
                    } else {
                        Change::Update { rowid: old.integer(), to: row }
                    }
                }
                [] => unreachable!("xUpdate has an argument"),
            };
            let on_conflict = match api!(vtab_on_conflict)(connection.0) as u32 {
                sys::SQLITE_REPLACE => OnConflict::Replace,
                sys::SQLITE_IGNORE => OnConflict::Ignore,
                sys::SQLITE_FAIL => OnConflict::Fail,
                _ => OnConflict::Undo,
            };
            connection.keeping_last_rowid(|| table.write(change, on_conflict))
        })
    }
}

unsafe extern "C" fn begin(_handle: *mut sys::sqlite3_vtab) -> c_int {
    OK
}

unsafe extern "C" fn savepoint(handle: *mut sys::sqlite3_vtab, depth: c_int) -> c_int {
    // SAFETY: the handle is connected.
    unsafe { with_table(handle, |table| table.notify(Event::Savepoint(depth))) }
}

unsafe extern "C" fn sync(handle: *mut sys::sqlite3_vtab) -> c_int {
    // SAFETY: the handle is connected.
    unsafe { with_table(handle, |table| table.notify(Event::Committing)) }
}

unsafe extern "C" fn end(handle: *mut sys::sqlite3_vtab) -> c_int {
    // SAFETY: the handle is connected.
    unsafe { with_table(handle, |table| table.notify(Event::Ended)) }
}

unsafe extern "C" fn rollback_to(handle: *mut sys::sqlite3_vtab, depth: c_int) -> c_int {
    // SAFETY: the handle is connected.
    unsafe { with_table(handle, |table| table.notify(Event::RolledBackTo(depth))) }
}
