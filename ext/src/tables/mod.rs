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

pub fn define(storage: &Rc<Storage>) -> Result<()> {
    let connection = storage.connection;
    connection.define_table(kv::KvTable(Rc::clone(storage)))?;
    connection.define_table(history::HistoryTable(Rc::clone(storage)))?;
    connection.define_table(search::SearchTable(Rc::clone(storage)))?;
    connection.define_table(atomic::AtomicTable(Rc::clone(storage)))
}
