//! `kv_history([key])`: replaced and deleted versions, newest first.
//!
//! ```sql
//! SELECT revision, value, ended_by FROM kv_history('colour');
//! SELECT rowid, key FROM kv_history WHERE rowid < 500 LIMIT 20;  -- the whole store, a page at a time
//! ```

use std::ffi::CStr;
use std::rc::Rc;

use super::ASSUMED_ROWS;
use crate::arguments;
use crate::error::Result;
use crate::ffi::{Comparison, Cursor, Datum, Planner, ROWID, Table, Value, ValueType};
use crate::history::Versions;
use crate::storage::Storage;

const KEY: i32 = 0;
/// The hidden column that receives the function's argument.
const OF_KEY: i32 = 6;

bitflags::bitflags! {
    /// Each brings one argument, in this order.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Plan: i32 {
        const ARGUMENT = 1;
        const KEY_EQUAL = 1 << 1;
        const ROWID_TO = 1 << 2;
    }
}

pub struct HistoryTable(pub Rc<Storage>);

impl Table for HistoryTable {
    fn name(&self) -> &'static CStr {
        c"kv_history"
    }

    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv_history(key TEXT, value, revision INTEGER, updated_at REAL, ended_at REAL, ended_by TEXT, of_key HIDDEN)"
    }

    fn plan(&self, planner: &mut Planner) -> Result<bool> {
        let mut plan = Plan::empty();
        if let Some(argument) = planner.argument(OF_KEY) {
            if !argument.usable {
                return Ok(false);
            }
            planner.consume(argument);
            plan |= Plan::ARGUMENT;
        } else if let Some(key) = planner.usable(KEY, Comparison::Equal) {
            planner.pass(key);
            plan |= Plan::KEY_EQUAL;
        }
        let rows = if plan.is_empty() { ASSUMED_ROWS } else { 10 };
        if let Some(bound) = planner.usable(ROWID, Comparison::Below) {
            planner.pass(bound);
            plan |= Plan::ROWID_TO;
        }
        planner.choose(plan.bits(), rows, planner.first_order() == Some((ROWID, true)));
        Ok(true)
    }

    fn scan(&self, plan: i32, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        let (mut key, mut newest) = (None, i64::MAX);
        for (condition, &argument) in Plan::from_bits_truncate(plan).iter().zip(arguments) {
            match (condition, argument.kind()) {
                (Plan::ARGUMENT, _) => key = Some(arguments::key(argument)?),
                (Plan::KEY_EQUAL, ValueType::Text) => key = arguments::key(argument).ok(),
                (Plan::ROWID_TO, ValueType::Integer | ValueType::Float) => newest = argument.integer(),
                _ => {}
            }
        }
        Ok(Versions::newest_first(&self.0, key, newest)?.map(Cursor::boxed))
    }
}

impl Cursor for Versions {
    fn advance(&mut self) -> Result<bool> {
        Versions::advance(self)
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        Ok(Versions::column(self, if index == OF_KEY { KEY } else { index }))
    }

    fn rowid(&self) -> i64 {
        self.id()
    }
}
