//! Scores the entries that have words of a query.

use std::collections::HashMap;

use super::{Query, damage};
use crate::error::{Error, Result};
use crate::ffi::Datum;
use crate::limits;
use crate::storage::Storage;

/// A word counts twice in the key. FTS5 gives better matches lower numbers.
const MATCHES: &str = "SELECT rowid, -bm25(kv_words, 2.0, 1.0) FROM main.kv_words WHERE";

/// Ids with their scores, best first.
pub type Ranking = std::vec::IntoIter<(i64, f64)>;

/// The keys that the caller will keep. A ranking may hold others too, and a range changes no score.
#[derive(Clone, Copy)]
pub struct KeyRange<'a> {
    /// Terms of a WHERE clause on `kv_data`, each starting with AND.
    pub terms: &'a str,
    pub parameters: &'a [Datum<'a>],
}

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

pub fn rank(storage: &Storage, query: &Query, keys: KeyRange) -> Result<Ranking> {
    if !storage.settings()?.search {
        return Err(Error::refused("search is off; turn it on with SELECT kv_config('search', 1)"));
    }
    let hits = match narrow_range(storage, keys)? {
        None => count_hits(storage, query, &format!("{MATCHES} kv_words MATCH ?"), &[]),
        Some((first_id, last_id)) => {
            // FTS5 seeks to the first id. The plus keeps it from starting a new search for each of the others.
            let sql = format!(
                "{MATCHES} +rowid IN (SELECT id FROM main.kv_data WHERE 1{})
                 AND rowid BETWEEN ? AND ? AND kv_words MATCH ?",
                keys.terms
            );
            let mut parameters: Vec<Datum> = keys.parameters.iter().map(Datum::borrowed).collect();
            parameters.extend([first_id.into(), last_id.into()]);
            count_hits(storage, query, &sql, &parameters)
        }
    };
    let hits = hits.map_err(|error| damage::explain(storage, error))?;
    let mut ranking: Vec<_> = hits.into_iter().map(|(id, hits)| (id, hits.score())).collect();
    ranking.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    Ok(ranking.into_iter())
}

/// The first and last id of a range, if it has so few keys that listing them saves work.
fn narrow_range(storage: &Storage, keys: KeyRange) -> Result<Option<(i64, i64)>> {
    let KeyRange { terms, parameters } = keys;
    let ends_in_range = format!(
        "SELECT count(*) FROM (
           SELECT (SELECT min(key) FROM main.kv_data) AS key UNION ALL SELECT (SELECT max(key) FROM main.kv_data)
         ) WHERE 1{terms}"
    );
    let is_whole_store = storage.statements.query(&ends_in_range, parameters)?.column(0).integer() == 2;
    if is_whole_store {
        return Ok(None);
    }
    let sql = format!(
        "SELECT count(*), min(id), max(id) FROM (SELECT id FROM main.kv_data WHERE 1{terms} LIMIT {})",
        limits::SEARCH_RANGE_KEYS
    );
    let range = storage.statements.query(&sql, parameters)?;
    if range.column(0).integer() == limits::SEARCH_RANGE_KEYS {
        return Ok(None);
    }
    // An empty range gives 0 and 0, and no entry has that id.
    Ok(Some((range.column(1).integer(), range.column(2).integer())))
}

/// Runs `sql` for each term, which is its last parameter.
///
/// The terms are looked up one by one, because BM25 alone can put one rare word above two common ones.
fn count_hits(
    storage: &Storage,
    query: &Query,
    sql: &str,
    parameters: &[Datum],
) -> Result<HashMap<i64, Hits>> {
    let mut found: HashMap<i64, Hits> = HashMap::new();
    for phrase in query.phrases() {
        let parameters: Vec<Datum> = parameters.iter().map(Datum::borrowed).chain([phrase.into()]).collect();
        let mut rows = storage.statements.query(sql, &parameters)?;
        while rows.on_row() {
            let hits = found.entry(rows.column(0).integer()).or_default();
            hits.terms += 1;
            hits.relevance += rows.column(1).real();
            rows.advance()?;
        }
    }
    Ok(found)
}
