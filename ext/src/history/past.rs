//! Operations on a key's past: its own states, and those that its entry had under earlier names.
//!
//! Text that is purged or expires must not stay readable anywhere in that past. Nothing outside the scope is
//! changed, and [`copies_of`] reports what that leaves behind.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::record::Ending;
use super::timeline::{State, Timeline};
use super::{horizon, prune};
use crate::error::Result;
use crate::ffi::Datum;
use crate::folders::{STARTS_WITH, is_folder, is_in};
use crate::storage::{Storage, WriteContext, entry};

const PAST: &str = include_str!("../../../sql/past_of_key.sql");

/// The states of the key's past that are in the scope.
pub fn own_states(timeline: &Timeline, key: &str) -> Result<Vec<State>> {
    let mut states = Vec::new();
    for id in timeline.query(PAST, &[key.into()])?.integers()? {
        states.extend(timeline.by_id(id)?.filter(|state| state.is_in(&timeline.storage.scope)));
    }
    Ok(states)
}

/// Deletes all of the key's past that is in the scope. Returns false if it had no version.
///
/// If the key is present, `present` is its revision, and the store's latest revision is the one that removes it.
pub fn erase(context: &WriteContext, key: &str, present: Option<i64>) -> Result<bool> {
    let timeline = Timeline::open(context.storage)?;
    let mut lifetimes: BTreeMap<String, Range<i64>> = BTreeMap::new();
    if let Some(revision) = present {
        lifetimes.insert(key.to_owned(), revision..context.last_revision());
    }
    let mut had_version = false;
    erase_shared_values(context, &timeline, key)?;
    for id in context.query(PAST, &[key.into()])?.integers()? {
        let Some(state) = timeline.by_id(id)?.filter(|state| state.is_in(&context.storage.scope)) else {
            continue;
        };
        prune::delete(context, id)?;
        if !state.is_absent() {
            had_version = true;
            let lifetime = lifetimes.entry(state.key).or_insert(state.revision..state.ended_revision);
            *lifetime = lifetime.start.min(state.revision)..lifetime.end.max(state.ended_revision);
        }
    }
    for (name, revisions) in lifetimes {
        // Start the gap at the name's first state: a client that saw an earlier entry of this name in `kv_changes`
        // may then have read the key, and got the purged entry.
        let earlier = timeline.first("key = ?1 ORDER BY revision", &[name.as_str().into()])?;
        let start = earlier.map_or(revisions.start, |state| state.revision.min(revisions.start));
        horizon::record_purge(context, &name, start..revisions.end)?;
    }
    Ok(had_version)
}

/// If the key was copied back from a moved entry, that entry's past may hold the same text. Erases its values.
fn erase_shared_values(context: &WriteContext, timeline: &Timeline, key: &str) -> Result<()> {
    let moved_entries =
        "SELECT DISTINCT entry_key FROM main.kv_timeline WHERE key = ?1 AND is_copied_back AND is_moved";
    for other_key in context.query(moved_entries, &[key.into()])?.texts()? {
        let past = context.query(PAST, &[other_key.into()])?.integers()?;
        prune::prune(context, &set_erasure(context, timeline, past, context.now)?)?;
    }
    Ok(())
}

/// Call after writing `state` again at `key`. If the state's entry has since moved from `key` to another key, both
/// keys may now hold its text, so this sets `is_copied_back`.
pub fn mark_if_copied_back(context: &WriteContext, state: &State, key: &str) -> Result<()> {
    let sql = "UPDATE OR FAIL main.kv_timeline SET is_copied_back = 1 WHERE id = ?1 AND key = ?2 AND entry_key <> key";
    context.execute(sql, &[state.id.into(), key.into()])
}

/// Schedules the erasure, at `instant`, of the earlier versions in the scope that hold the text of `value`. A version
/// does if it equals `value`, or became `value` through appends.
pub fn expire_copies(context: &WriteContext, key: &str, value: &Datum, instant: f64) -> Result<()> {
    // Selects from the same states as PAST, but `holds = 'value'` lets the index skip a long run of appends.
    let prefixes = "SELECT id, key, revision, value, length IS NOT NULL OR ?2 IN (value, CAST(value AS TEXT))
                  FROM main.kv_timeline
                  WHERE id IN (
                    SELECT id FROM main.kv_timeline WHERE key = ?1 AND holds = 'value' AND NOT is_moved
                    UNION ALL SELECT id FROM main.kv_timeline WHERE entry_key = ?1 AND holds = 'value'
                  )
                  AND (erase_at IS NULL OR erase_at > ?3)
                  AND (value = ?2 OR CAST(value AS BLOB) = substr(CAST(?2 AS BLOB), 1, length(CAST(value AS BLOB))))
                  ORDER BY length(CAST(value AS BLOB)) DESC";
    let rows = context.query(prefixes, &[key.into(), value.borrowed(), instant.into()])?;
    if !rows.on_row() {
        return Ok(());
    }
    // A version that is a prefix of the value only by chance, as "1" is of "15", has none of these lengths.
    let mut lengths = lengths_in_append_run(context, key, None)?;
    let mut ids = Vec::new();
    rows.for_each(|row| {
        if row.column(4).boolean() || lengths.contains(&(row.column(3).bytes()?.len() as i64)) {
            ids.push(row.column(0).integer());
            lengths.extend(lengths_in_append_run(
                context,
                &row.column(1).text()?,
                Some(row.column(2).integer()),
            )?);
        }
        Ok(())
    })?;
    set_erasure(context, &Timeline::open(context.storage)?, ids, instant).map(drop)
}

/// The lengths that a value had during a run of appends. With no `base`, the run ends in the key's current value.
fn lengths_in_append_run(context: &WriteContext, key: &str, base: Option<i64>) -> Result<Vec<i64>> {
    let sql = "SELECT length FROM main.kv_timeline WHERE key = ?1 AND holds = 'prefix' AND base IS ?2";
    context.query(sql, &[key.into(), base.into()])?.integers()
}

/// Sets `erase_at` on those of the states that are in the scope, and returns their ids.
fn set_erasure(context: &WriteContext, timeline: &Timeline, ids: Vec<i64>, instant: f64) -> Result<Vec<i64>> {
    let mut in_scope = Vec::new();
    for id in ids {
        if timeline.by_id(id)?.is_some_and(|state| state.is_in(&context.storage.scope)) {
            let sql = "UPDATE OR FAIL main.kv_timeline SET erase_at = ?2 WHERE id = ?1";
            context.execute(sql, &[id.into(), instant.into()])?;
            in_scope.push(id);
        }
    }
    Ok(in_scope)
}

/// Assigns the past of `old_key`, up to a revision, to the entry now at `new_key`.
pub fn transfer_past(
    context: &WriteContext,
    old_key: &str,
    new_key: &str,
    ending: Ending,
    last_revision: i64,
) -> Result<()> {
    // States that were transferred earlier are all older than those that never were.
    let sql = "UPDATE OR FAIL main.kv_timeline SET entry_key = ?2, is_moved = (is_moved OR ?3) AND key <> ?2
               WHERE id IN (
                 SELECT id FROM main.kv_timeline WHERE entry_key = ?1
                 UNION ALL
                 SELECT id FROM main.kv_timeline WHERE key = ?1 AND revision <= ?4 AND revision > coalesce((
                   SELECT revision FROM main.kv_timeline WHERE key = ?1 AND +entry_key IS NOT NULL ORDER BY revision DESC
                 ), 0)
               )";
    let is_move = ending == Ending::Move;
    context.execute(sql, &[old_key.into(), new_key.into(), is_move.into(), last_revision.into()])
}

/// The other keys that would still hold the text, now or in their history, if this key or folder were purged.
/// `None` stands for any keys outside the scope.
///
/// A move takes an entry to another key, and an undo or a rewind can then write it under the old key too. The two
/// are then separate entries, and a purge deletes only the keys that it is given.
pub fn copies_of(storage: &Storage, name: &str) -> Result<BTreeSet<Option<String>>> {
    let mut copies = BTreeSet::new();
    if !storage.settings()?.keeps_history() {
        return Ok(copies);
    }
    let timeline = Timeline::open(storage)?;
    let mut links = Vec::new();
    for part in storage.scope.parts_of(name) {
        let keys = if is_folder(name) { STARTS_WITH } else { "key = ?1" };
        links.extend(links_from(&timeline, keys, &part, 0)?);
    }
    let mut followed = BTreeSet::new();
    while let Some(link) = links.pop() {
        if !storage.scope.covers(&link.key) {
            copies.insert(None);
        } else if !is_in(name, &link.key) && followed.insert(link.clone()) {
            links.extend(links_from(&timeline, "key = ?1", &link.key, link.after)?);
            if has_value_or_history(&timeline, &link.key)? {
                copies.insert(Some(link.key));
            }
        }
    }
    Ok(copies)
}

/// A key that an entry's text was moved or copied to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    key: String,
    /// The key's moves up to this revision belong to another entry, or have been followed already.
    after: i64,
}

/// `keys` is an SQL condition on `key` and the name `?1`. A key that is only an earlier name is returned only if it
/// is outside the scope.
fn links_from(timeline: &Timeline, keys: &str, name: &str, after: i64) -> Result<Vec<Link>> {
    let sql = include_str!("../../../sql/copies.sql");
    let sql = sql.replace("ENTRY_KEYS", &keys.replace("key", "entry_key")).replace("KEYS", keys);
    let mut links = Vec::new();
    timeline.query(&sql, &[name.into(), after.into()])?.for_each(|row| {
        let link = Link { key: row.column(0).text()?.into_owned(), after: row.column(1).integer() };
        if row.column(2).boolean() || !timeline.storage.scope.covers(&link.key) {
            links.push(link);
        }
        Ok(())
    })?;
    Ok(links)
}

fn has_value_or_history(timeline: &Timeline, key: &str) -> Result<bool> {
    let versions = "SELECT 1 FROM main.kv_timeline WHERE holds = 'value' AND (entry_key = ?1 OR (key = ?1 AND NOT is_moved))";
    Ok(entry::get(timeline.storage, key)?.is_some() || timeline.query(versions, &[key.into()])?.on_row())
}
