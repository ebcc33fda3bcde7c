//! Full-text search over keys and text values, in the index of `sql/search.sql`.

mod query;
mod snippet;
mod words;

pub use query::Query;
pub use snippet::snippet;

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::storage::{Rows, Storage};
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

/// Ids with their scores, best first.
pub type Ranking = std::vec::IntoIter<(i64, f64)>;

/// What one entry has of a query.
#[derive(Default)]
struct Hits {
    terms: u32,
    /// The sum of the terms' BM25.
    relevance: f64,
}

impl Hits {
    /// The whole part is the number of terms, and the fraction grows with the relevance.
    fn score(&self) -> f64 {
        f64::from(self.terms) + self.relevance / (1.0 + self.relevance)
    }
}

/// The terms are looked up one by one, because BM25 alone can put one rare word above two common ones.
pub fn rank(storage: &Storage, query: &Query) -> Result<Ranking> {
    if !storage.settings()?.search {
        return Err(Error::refused("search is off; turn it on with SELECT kv_config('search', 1)"));
    }
    let mut found: HashMap<i64, Hits> = HashMap::new();
    for phrase in query.phrases() {
        // A word counts twice in the key. FTS5 gives better matches lower numbers.
        let sql = "SELECT rowid, -bm25(kv_words, 2.0, 1.0) FROM main.kv_words WHERE kv_words MATCH ?1";
        let mut rows = storage.statements.query(sql, &[phrase.into()])?;
        while rows.on_row() {
            let hits = found.entry(rows.column(0).integer()).or_default();
            hits.terms += 1;
            hits.relevance += rows.column(1).real();
            rows.advance()?;
        }
    }
    let mut ranking: Vec<_> = found.into_iter().map(|(id, hits)| (id, hits.score())).collect();
    ranking.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    Ok(ranking.into_iter())
}
