//! The virtual tables.

mod atomic;
mod history;
mod kv;
mod plan;
mod scan;
mod search;

use std::rc::Rc;

use crate::error::Result;
use crate::storage::Storage;

/// What the planner is told that a whole table holds. Only its ratio to the other estimates matters.
const ASSUMED_ROWS: i64 = 1 << 20;

pub fn define(storage: &Rc<Storage>) -> Result<()> {
    let connection = storage.connection;
    connection.define_table(kv::KvTable(Rc::clone(storage)))?;
    connection.define_table(history::HistoryTable(Rc::clone(storage)))?;
    connection.define_table(search::SearchTable(Rc::clone(storage)))?;
    connection.define_table(atomic::AtomicTable(Rc::clone(storage)))
}
