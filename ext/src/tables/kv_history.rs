//! `kv_history([key [, every_step]])`: replaced and deleted versions, newest first.
//!
//! ```sql
//! SELECT revision, value, ended_by FROM kv_history('colour');
//! SELECT rowid, key FROM kv_history WHERE rowid < 500 LIMIT 20;  -- the whole store, a page at a time
//! ```

use std::rc::Rc;

use super::ASSUMED_ROWS;
use super::affinity::{InList, TableReader};
use super::read_only::TableDefinition;
use crate::arguments;
use crate::error::Result;
use crate::ffi::{Comparison, Cursor, Datum, IndexInfo, ROWID, Value, ValueType};
use crate::history::Versions;
use crate::storage::Storage;

const KEY: i32 = 0;
const VALUE: i32 = 1;
const REVISION: i32 = 2;
const UPDATED_AT: i32 = 3;
const ENDED_AT: i32 = 4;
const ENDED_BY: i32 = 5;
/// The hidden columns that receive the function's arguments.
const OF_KEY: i32 = 6;
const EVERY_STEP: i32 = 7;
const UPDATED_BY: i32 = 8;
const REMOVED_BY: i32 = 9;
const WRITTEN_KEY: i32 = 10;
const EXPIRES_AT: i32 = 11;

/// The row estimate for one key's history.
const VERSIONS_OF_A_KEY: i64 = 10;

bitflags::bitflags! {
    /// Each flag adds one argument to the scan, in this order.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct HistoryPlan: i32 {
        const ARGUMENT = 1;
        const KEY_EQUAL = 1 << 1;
        const EVERY_STEP = 1 << 2;
        const ROWID_TO = 1 << 3;

        /// The argument of `KEY_EQUAL` is the list of an IN. The plan then has no other argument.
        const KEY_IN = 1 << 4;
    }
}

pub const KV_HISTORY: TableDefinition = TableDefinition {
    name: c"kv_history",
    declaration: c"CREATE TABLE kv_history(key TEXT, value, revision INTEGER, updated_at REAL, ended_at REAL, \
                   ended_by TEXT, of_key HIDDEN, every_step HIDDEN, updated_by TEXT HIDDEN, removed_by TEXT HIDDEN, \
                   written_key TEXT HIDDEN, expires_at REAL HIDDEN)",
    plan,
    scan,
};

fn plan(index: &mut IndexInfo) -> bool {
    let mut plan = HistoryPlan::empty();
    if index.argument(OF_KEY).is_some() {
        let Some(given) = index.take_arguments([OF_KEY, EVERY_STEP]) else { return false };
        plan |= HistoryPlan::ARGUMENT;
        plan.set(HistoryPlan::EVERY_STEP, given.count_ones() == 2);
    } else if let Some(key) = index.take_constraint(KEY, Comparison::Equal) {
        plan |= HistoryPlan::KEY_EQUAL;
        if index.take_as_list(key) {
            index.choose((plan | HistoryPlan::KEY_IN).bits(), VERSIONS_OF_A_KEY, false);
            return true;
        }
    }
    let rows = if plan.is_empty() { ASSUMED_ROWS } else { VERSIONS_OF_A_KEY };
    plan.set(HistoryPlan::ROWID_TO, index.take_constraint(ROWID, Comparison::Below).is_some());
    index.choose(plan.bits(), rows, index.first_order() == Some((ROWID, true)));
    true
}

fn scan(reader: &TableReader, plan: i32, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
    let plan = HistoryPlan::from_bits_truncate(plan);
    if plan.contains(HistoryPlan::KEY_IN) {
        let storage = Rc::clone(&reader.storage);
        return InList::start(arguments[0], move |key| start(&storage, HistoryPlan::KEY_EQUAL, &[key]));
    }
    let versions = start(&reader.storage, plan, arguments)?;
    if plan.contains(HistoryPlan::KEY_EQUAL) {
        let listed_keys = "SELECT iif(is_moved, entry_key, key) AS key FROM main.kv_timeline";
        reader.check_split_in(arguments[0], listed_keys)?;
    }
    Ok(versions)
}

fn start(storage: &Rc<Storage>, plan: HistoryPlan, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
    let (mut key, mut newest, mut every_step) = (None, i64::MAX, false);
    for (condition, &argument) in plan.iter().zip(arguments) {
        match (condition, argument.kind()) {
            (HistoryPlan::ARGUMENT, _) => key = Some(arguments::key(argument)?),
            (HistoryPlan::KEY_EQUAL, ValueType::Text) => key = arguments::key(argument).ok(),
            (HistoryPlan::EVERY_STEP, _) => every_step = argument.boolean(),
            (HistoryPlan::ROWID_TO, ValueType::Integer | ValueType::Float) => newest = argument.integer(),
            _ => {}
        }
    }
    Ok(Versions::newest_first(storage, key, newest, every_step)?.map(Cursor::boxed))
}

impl Cursor for Versions {
    fn advance(&mut self) -> Result<bool> {
        Versions::advance(self)
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        let version = &self.current;
        Ok(match index {
            VALUE => self.value()?.into(),
            REVISION => version.revision.into(),
            UPDATED_AT => version.updated_at.into(),
            ENDED_AT => version.ended_at.into(),
            ENDED_BY => self.ended_by()?.into(),
            EVERY_STEP => Datum::Null,
            REMOVED_BY => self.removal()?.and_then(|removal| removal.updated_by).into(),
            WRITTEN_KEY => version.key.as_str().into(),
            EXPIRES_AT => version.expires_at.into(),
            UPDATED_BY => version.updated_by.as_deref().into(),
            _ => version.listed_key().into(),
        })
    }

    fn rowid(&self) -> i64 {
        self.current.id
    }
}
