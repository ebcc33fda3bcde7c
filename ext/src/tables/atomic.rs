//! `kv_atomic`: an internal table with no rows. An INSERT into it runs the job of `Storage::atomically`.

use std::ffi::CStr;
use std::rc::Rc;

use crate::error::Result;
use crate::ffi::{Change, Cursor, Event, OnConflict, Planner, Reader, Table, Value};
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

    fn open(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(NoRows))
    }

    fn write(&self, _change: Change, _on_conflict: OnConflict) -> Result<()> {
        self.0.run_job()
    }

    fn notify(&self, event: Event) -> Result<()> {
        self.0.notify(event)
    }
}

struct NoRows;

impl Reader for NoRows {
    fn scan(&self, _plan: i32, _arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        Ok(None)
    }
}
