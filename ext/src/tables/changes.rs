//! `kv_changes(since [, prefix])`: the writes after a revision, oldest first.
//!
//! ```sql
//! SELECT revision, key, change, author FROM kv_changes(120);
//! SELECT key, moved_to FROM kv_changes(120, 'work/') WHERE change = 'move';
//! ```

use std::ffi::CStr;
use std::rc::Rc;

use super::ASSUMED_ROWS;
use crate::arguments;
use crate::caller::Caller;
use crate::error::Result;
use crate::ffi::{Cursor, Datum, Planner, Reader, Table, Value};
use crate::history::{Change, Changes};
use crate::storage::Storage;

const REVISION: i32 = 0;
const KEY: i32 = 1;
const CHANGE: i32 = 2;
const AT: i32 = 3;
const AUTHOR: i32 = 4;
/// The hidden columns that receive the function's arguments.
const SINCE: i32 = 5;
const PREFIX: i32 = 6;
const MOVED_FROM: i32 = 7;
const MOVED_TO: i32 = 8;

bitflags::bitflags! {
    /// Each brings one argument, in this order.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Plan: i32 {
        const SINCE = 1;
        const PREFIX = 1 << 1;
    }
}

#[derive(Clone)]
pub struct ChangesTable {
    pub storage: Rc<Storage>,
    pub caller: Rc<Caller>,
}

impl Table for ChangesTable {
    fn name(&self) -> &'static CStr {
        c"kv_changes"
    }

    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv_changes(revision INTEGER, key TEXT, change TEXT, at REAL, author TEXT, \
          since HIDDEN, prefix HIDDEN, moved_from TEXT HIDDEN, moved_to TEXT HIDDEN)"
    }

    fn plan(&self, planner: &mut Planner) -> Result<bool> {
        let mut plan = Plan::empty();
        for (given, column) in [(Plan::SINCE, SINCE), (Plan::PREFIX, PREFIX)] {
            let Some(argument) = planner.argument(column) else { continue };
            if !argument.usable {
                return Ok(false);
            }
            planner.consume(argument);
            plan |= given;
        }
        // It has no index, so a join is best served with this table outermost.
        planner.choose(plan.bits(), ASSUMED_ROWS, planner.first_order() == Some((REVISION, false)));
        Ok(true)
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        self.caller.check()?;
        Ok(Box::new(self.clone()))
    }
}

impl Reader for ChangesTable {
    fn scan(&self, plan: i32, values: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        let (mut since, mut prefix) = (None, "");
        for (given, value) in Plan::from_bits_truncate(plan).iter().zip(values) {
            if given == Plan::SINCE {
                since = arguments::optional_integer("the revision", Some(value))?;
            } else if !value.is_null() {
                prefix = arguments::text("the prefix", *value)?;
            }
        }
        Ok(Changes::start(&self.storage, since, prefix)?.map(Cursor::boxed))
    }
}

impl Cursor for Changes {
    fn advance(&mut self) -> Result<bool> {
        Changes::advance(self)
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        Ok(match index {
            REVISION => self.revision().into(),
            KEY => self.key().into(),
            CHANGE => self.change()?.public_name().into(),
            AT => self.at().into(),
            AUTHOR => self.author().into(),
            SINCE => self.since.into(),
            PREFIX => self.prefix.as_str().into(),
            MOVED_FROM if self.change()? == Change::Arrive => {
                self.key_written_at(self.revision() - 1)?.into()
            }
            MOVED_TO if self.change()? == Change::Depart => self.key_written_at(self.revision() + 1)?.into(),
            _ => Datum::Null,
        })
    }

    fn rowid(&self) -> i64 {
        self.revision()
    }
}
