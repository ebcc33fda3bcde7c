//! What can be said about a database and about SQL on it. Plain synchronous code, run in a worker.
//!
//! `schema` describes tables. `parse` resolves a statement's names once, and from that tree `explain` writes
//! English and `checks` look for mistakes. `context` picks what a model needs to answer a question.

pub mod checks;
pub mod context;
pub mod explain;
pub mod parse;
mod probe;
pub mod schema;
pub mod words;

use rusqlite::Connection;

use probe::Prober;
pub use probe::allow_probes;
use schema::Catalog;

/// A database as it is now, with what is already known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub connection: &'a Connection,
    pub catalog: &'a Catalog,
}
