//! The keys of a column that holds JSON, as text or as JSONB.

use std::collections::HashMap;

use rusqlite::types::Value;

use super::rows::{self, Extent};
use crate::probe::Prober;
use crate::schema::learnt::cached;
use crate::schema::{Shape, Stored, Table};
use crate::text::plain;

/// These decide whether a column is JSON at all.
const FIRST_VALUES: usize = 20;
/// Parsing costs far more than reading, so in a larger table the keys come from a sample.
const MOST_ROWS: u64 = 50_000;
const MOST_KEYS: usize = 1000;

pub struct Json {
    pub is_binary: bool,
    /// Those at the top of its objects, most common first. Arrays have none.
    pub keys: Vec<Stored>,
    pub is_whole: bool,
}

impl Table {
    pub fn json(&self, column: usize, prober: &Prober) -> Option<&Json> {
        let profile = self.profile(column, prober)?;
        let starts_like_json = |value: &Value| plain(value.into()).starts_with(['{', '[']);
        if profile.shape != Shape::Blob && !profile.examples.iter().any(starts_like_json) {
            return None;
        }
        let extent =
            if profile.is_whole && profile.rows <= MOST_ROWS { Extent::Whole } else { Extent::Sample };
        let read = || {
            if !self.starts_with_json(column, prober)? {
                return Some(None);
            }
            let (keys, is_whole) = self.json_keys(column, extent, prober)?;
            Some(Some(Json { is_binary: profile.shape == Shape::Blob, keys, is_whole }))
        };
        cached(&self.columns[column].learnt.json, read)?.as_ref()
    }

    fn starts_with_json(&self, column: usize, prober: &Prober) -> Option<bool> {
        let (table, name) = self.sql_names(column);
        let first = format!(
            "SELECT {name} FROM {table} NOT INDEXED WHERE octet_length({name}) > 0 LIMIT {FIRST_VALUES}"
        );
        prober.finds(&format!("SELECT count(*) FROM ({first}) HAVING avg({}) >= 0.8", is_container(&name)))
    }

    fn json_keys(&self, column: usize, extent: Extent, prober: &Prober) -> Option<(Vec<Stored>, bool)> {
        let value = format!("source.{}", self.sql_names(column).1);
        let keys_in_row = format!(
            "CASE WHEN {} THEN (SELECT json_group_array(key) FROM json_each({value}) WHERE typeof(key) = 'text') END",
            is_container(&value)
        );
        // With each key, its count and when it was first met.
        let mut found: HashMap<String, (u64, usize)> = HashMap::new();
        let is_whole = rows::read(self, &keys_in_row, extent, prober, |row| {
            let keys = row
                .get_ref_unwrap(0)
                .as_str()
                .ok()
                .and_then(|keys| serde_json::from_str::<Vec<String>>(keys).ok());
            for key in keys.unwrap_or_default() {
                let place = found.len();
                if place < MOST_KEYS || found.contains_key(&key) {
                    found.entry(key).or_insert((0, place)).0 += 1;
                }
            }
        })?;
        let mut keys = Vec::from_iter(found);
        keys.sort_by_key(|&(_, (count, place))| (std::cmp::Reverse(count), place));
        Some((keys.iter().map(|(key, _)| key.as_str().into()).collect(), is_whole))
    }
}

/// SQL for whether a value is an object or an array. The flag 9 accepts JSON text and strictly valid JSONB.
fn is_container(value: &str) -> String {
    format!("CASE WHEN json_valid({value}, 9) THEN json_type({value}) IN ('object', 'array') ELSE 0 END")
}
