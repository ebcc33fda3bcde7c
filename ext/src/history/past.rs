//! A key's past: its own states, and those that its entry had under earlier names.
//!
//! What is purged, or is to expire, must not stay readable anywhere in it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::timeline::Timeline;
use super::{Ending, prune, purges};
use crate::error::Result;
use crate::ffi::Datum;
use crate::store::Writer;

const PAST: &str = include_str!("../../../sql/past_of_key.sql");

/// Drops the key's whole past. Returns false if it had no version.
///
/// If the key is present, `present` is its revision, and the last revision is the one that removes it.
pub fn erase(writer: &Writer, key: &str, present: Option<i64>) -> Result<bool> {
    let timeline = Timeline::open(writer.storage)?;
    let mut lifetimes: BTreeMap<String, Range<i64>> = BTreeMap::new();
    if let Some(revision) = present {
        lifetimes.insert(key.to_owned(), revision..writer.last_revision());
    }
    let mut had_version = false;
    for id in writer.query(PAST, &[key.into()])?.integers()? {
        let Some(state) = timeline.by_id(id)? else { continue };
        prune::delete(writer, id)?;
        if !state.is_absence() {
            had_version = true;
            let lifetime = lifetimes.entry(state.key).or_insert(state.revision..state.ended_revision);
            *lifetime = lifetime.start.min(state.revision)..lifetime.end.max(state.ended_revision);
        }
    }
    for (name, revisions) in lifetimes {
        purges::record(writer, &name, revisions)?;
    }
    Ok(had_version)
}

/// Makes the versions that hold this same value go no later than it expires.
pub fn expire_copies(writer: &Writer, key: &str, value: &Datum, instant: f64) -> Result<()> {
    expire_where("value = ?2", writer, key, value, instant)
}

/// As [`expire_copies`], for the versions that the value begins with.
pub fn expire_beginnings(writer: &Writer, key: &str, value: &Datum, instant: f64) -> Result<()> {
    let begins_value = "CAST(value AS BLOB) = substr(CAST(?2 AS BLOB), 1, length(CAST(value AS BLOB)))";
    expire_where(begins_value, writer, key, value, instant)
}

fn expire_where(condition: &str, writer: &Writer, key: &str, value: &Datum, instant: f64) -> Result<()> {
    // As PAST, but the index alone passes over a long run of appends.
    let sql = format!(
        "UPDATE OR FAIL main.kv_timeline SET erase_at = ?3
         WHERE id IN (
           SELECT id FROM main.kv_timeline WHERE key = ?1 AND holds = 'value' AND NOT is_moved
           UNION ALL SELECT id FROM main.kv_timeline WHERE entry_key = ?1 AND holds = 'value'
         ) AND (erase_at IS NULL OR erase_at > ?3) AND {condition}"
    );
    writer.execute(&sql, &[key.into(), value.borrowed(), instant.into()])
}

/// Hands the past of `old_key`, up to a revision, on to `new_key`.
pub fn hand_on(
    writer: &Writer,
    old_key: &str,
    new_key: &str,
    ending: Ending,
    last_revision: i64,
) -> Result<()> {
    // A state that has an entry_key already belongs to an entry that left this key before.
    let sql = "UPDATE OR FAIL main.kv_timeline SET entry_key = nullif(?2, key), is_moved = (is_moved OR ?3) AND key <> ?2
               WHERE id IN (
                 SELECT id FROM main.kv_timeline WHERE key = ?1 AND revision <= ?4 AND entry_key IS NULL
                 UNION ALL SELECT id FROM main.kv_timeline WHERE entry_key = ?1
               )";
    let is_move = ending == Ending::Move;
    writer.execute(sql, &[old_key.into(), new_key.into(), is_move.into(), last_revision.into()])
}
