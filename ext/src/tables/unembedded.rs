//! `kv_unembedded`: the passages that have no vector yet, those of the newest entries first.
//!
//! ```sql
//! SELECT kv_embed(passage, text, my_model(text)) FROM kv_unembedded LIMIT 100;
//! ```

use std::ffi::CStr;
use std::rc::Rc;

use super::ASSUMED_ROWS;
use crate::caller::Caller;
use crate::error::Result;
use crate::ffi::{Cursor, Datum, Planner, Reader, Table, Value};
use crate::search::vectors::{Unembedded, unembedded_below};
use crate::storage::Storage;

const PASSAGE: i32 = 0;

pub struct UnembeddedTable {
    pub storage: Rc<Storage>,
    pub caller: Rc<Caller>,
}

impl Table for UnembeddedTable {
    fn name(&self) -> &'static CStr {
        c"kv_unembedded"
    }

    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv_unembedded(passage INTEGER, text TEXT)"
    }

    fn plan(&self, planner: &mut Planner) -> Result<bool> {
        planner.choose(0, ASSUMED_ROWS, false);
        Ok(true)
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        self.caller.check()?;
        Ok(Box::new(UnembeddedReader(Rc::clone(&self.storage))))
    }
}

struct UnembeddedReader(Rc<Storage>);

impl Reader for UnembeddedReader {
    fn scan(&self, _plan: i32, _arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        let first = unembedded_below(&self.0, i64::MAX)?;
        Ok(first.map(|current| Passages { storage: Rc::clone(&self.0), current }.boxed()))
    }
}

/// It looks each row up afresh, so the statement that scans it may also embed.
struct Passages {
    storage: Rc<Storage>,
    current: Unembedded,
}

impl Cursor for Passages {
    fn advance(&mut self) -> Result<bool> {
        let Some(next) = unembedded_below(&self.storage, self.current.passage)? else { return Ok(false) };
        self.current = next;
        Ok(true)
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        Ok(if index == PASSAGE { self.current.passage.into() } else { self.current.text.as_str().into() })
    }

    fn rowid(&self) -> i64 {
        self.current.passage
    }
}
