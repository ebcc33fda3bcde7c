//! Full-text search over keys and text values, in the index of `sql/search.sql`.

mod query;
mod rank;
mod snippet;
mod words;

pub use query::Query;
pub use rank::{KeyRange, Ranking, rank};
pub use snippet::snippet;

use crate::error::Result;
use crate::storage::Rows;
use crate::store::Writer;

/// The columns that [`index_rows`] reads.
macro_rules! select_text {
    ($condition:literal) => {
        concat!("SELECT id, key, iif(typeof(value) = 'text', value, '') FROM main.kv_data", $condition)
    };
}

pub fn turn_on(writer: &Writer) -> Result<()> {
    writer.storage.create_tables(include_str!("../../../sql/search.sql"))?;
    index_rows(writer, writer.query(select_text!(""), &[])?)
}

/// The table stays, because SQLite cannot drop one while a statement is running.
pub fn turn_off(writer: &Writer) -> Result<()> {
    writer.execute("DELETE FROM main.kv_words", &[])?;
    writer.execute("INSERT INTO main.kv_words(kv_words) VALUES ('rebuild')", &[])
}

pub fn index(writer: &Writer, id: i64) -> Result<()> {
    index_rows(writer, writer.query(select_text!(" WHERE id = ?1"), &[id.into()])?)
}

fn index_rows(writer: &Writer, mut rows: Rows) -> Result<()> {
    while rows.on_row() {
        let (key, value) =
            (words::index_text(&rows.column(1).text()?), words::index_text(&rows.column(2).text()?));
        let row = [rows.column(0).into(), key.into(), value.into()];
        writer.execute("INSERT INTO main.kv_words(rowid, key, value) VALUES (?1, ?2, ?3)", &row)?;
        rows.advance()?;
    }
    Ok(())
}

pub fn unindex(writer: &Writer, id: i64) -> Result<()> {
    writer.execute("DELETE FROM main.kv_words WHERE rowid = ?1", &[id.into()])
}

/// FTS5 only marks words as deleted. Merging the index into one segment leaves them out for good.
pub fn erase_deleted(writer: &Writer) -> Result<()> {
    writer.execute("INSERT INTO main.kv_words(kv_words) VALUES ('optimize')", &[])
}
