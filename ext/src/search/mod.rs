//! Full-text search over keys and text values, in the index of `sql/search.sql`.

mod damage;
pub mod erasure;
mod query;
mod rank;
mod segments;
mod snippet;
mod words;

pub use damage::explain_write;
pub use query::Query;
pub use rank::{KeyRange, Ranking, rank};
pub use snippet::snippet;

use crate::error::Result;
use crate::ffi::Datum;
use crate::storage::{Rows, Storage};
use crate::store::Writer;

/// The columns that [`index_rows`] reads.
macro_rules! select_text {
    ($condition:literal) => {
        concat!("SELECT id, key, iif(typeof(value) = 'text', value, '') FROM main.kv_data", $condition)
    };
}

pub fn turn_on(writer: &mut Writer) -> Result<()> {
    if !writer.tables().words {
        writer.create_tables(include_str!("../../../sql/search.sql"))?;
    }
    add_erasure_table(writer)?;
    index_rows(writer.storage, writer.query(select_text!(""), &[])?)
}

/// Empties the index. A sound one stays in the schema, because SQLite cannot drop a table while a statement runs.
pub fn turn_off(writer: &mut Writer) -> Result<()> {
    add_erasure_table(writer)?;
    let storage = writer.storage;
    let emptied = storage.atomically(|| {
        execute(storage, "DELETE FROM main.kv_words_content", &[])?;
        erasure::rebuild(storage)
    });
    match emptied {
        Err(error) if damage::is_reported_by(&error) => damage::abandon_index(storage),
        emptied => emptied,
    }
}

fn add_erasure_table(writer: &mut Writer) -> Result<()> {
    if writer.tables().erasure {
        return Ok(());
    }
    erasure::create_table(writer.storage)?;
    writer.reload_ledger()
}

pub fn index(storage: &Storage, id: i64) -> Result<()> {
    index_rows(storage, storage.statements.query(select_text!(" WHERE id = ?1"), &[id.into()])?)
}

/// FTS5 only marks the words as deleted. [`erasure`] takes them out of the file.
pub fn unindex(storage: &Storage, id: i64) -> Result<()> {
    execute(storage, "DELETE FROM main.kv_words WHERE rowid = ?1", &[id.into()])
}

/// Makes FTS5 write the words that it holds in memory, as it does whenever a savepoint begins.
pub fn flush(storage: &Storage) -> Result<()> {
    storage.atomically(|| Ok(()))
}

fn index_rows(storage: &Storage, mut rows: Rows) -> Result<()> {
    while rows.on_row() {
        let key = words::index_text(&rows.column(1).text()?);
        let value = words::index_text(&rows.column(2).text()?);
        let row = [rows.column(0).into(), key.into(), value.into()];
        execute(storage, "INSERT INTO main.kv_words(rowid, key, value) VALUES (?1, ?2, ?3)", &row)?;
        rows.advance()?;
    }
    Ok(())
}

/// Runs a statement that writes only to the tables of the index.
fn execute(storage: &Storage, sql: &str, parameters: &[Datum]) -> Result<()> {
    storage.statements.execute(sql, parameters).map_err(|error| damage::explain(storage, error))
}

/// Starts a query that reads only the tables of the index.
fn query(storage: &Storage, sql: &str) -> Result<Rows> {
    storage.statements.query(sql, &[]).map_err(|error| damage::explain(storage, error))
}
