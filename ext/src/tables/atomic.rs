//! `kv_atomic`: an internal table with no rows. An INSERT into it runs the job of `Storage::atomically`.

use std::ffi::CStr;
use std::rc::Rc;

use crate::error::Result;
use crate::ffi::{Change, Cursor, Event, Planner, Table, Value};
use crate::storage::Storage;

pub struct AtomicTable(pub Rc<Storage>);

impl Table for AtomicTable {
    fn name(&self) -> &'static CStr {
        c"kv_atomic"
    }

    /// No table of an application has this column, so our INSERT can never land in one.
    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv_atomic(sqlite_kv_job)"
    }

    fn plan(&self, _planner: &mut Planner) -> Result<bool> {
        Ok(true)
    }

    fn scan(&self, _plan: i32, _arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        Ok(None)
    }

    fn write(&self, _change: Change) -> Result<()> {
        self.0.run_job()
    }

    fn notify(&self, event: Event) -> Result<()> {
        self.0.notify(event)
    }
}
