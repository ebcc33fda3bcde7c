//! The entries within which a search is asked.

use crate::error::Result;
use crate::ffi::Datum;
use crate::storage::Storage;

/// The keys that the caller will keep. A ranking may hold others too, and a range changes no score.
#[derive(Clone, Copy)]
pub struct KeyRange<'a> {
    /// Terms of a WHERE clause on `kv_data`, each starting with AND.
    pub terms: &'a str,
    pub parameters: &'a [Datum<'a>],
}

impl KeyRange<'_> {
    /// The ids of its entries in order, unless it is the whole store or has `limit` entries or more.
    pub fn ids(self, storage: &Storage, limit: i64) -> Result<Option<Vec<i64>>> {
        let Self { terms, parameters } = self;
        let ends_in_range = format!(
            "SELECT count(*) FROM (
               SELECT (SELECT min(key) FROM main.kv_data) AS key UNION ALL SELECT (SELECT max(key) FROM main.kv_data)
             ) WHERE 1{terms}"
        );
        if storage.statements.query(&ends_in_range, parameters)?.column(0).integer() == 2 {
            return Ok(None);
        }
        let sql = format!("SELECT id FROM main.kv_data WHERE 1{terms} LIMIT {limit}");
        let mut ids = storage.statements.query(&sql, parameters)?.integers()?;
        if ids.len() as i64 == limit {
            return Ok(None);
        }
        ids.sort_unstable();
        Ok(Some(ids))
    }
}
