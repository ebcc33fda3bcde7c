//! Takes out of the timeline what has expired, is too old, or is one version too many.
//!
//! What goes must never make an earlier state seem to have lasted longer than it did. So it leaves a mark, or
//! moves the horizon.

use super::horizon;
use super::state::State;
use super::timeline::{Timeline, cut_off};
use crate::error::Result;
use crate::limits;
use crate::search::erasure;
use crate::storage::{Settings, Storage};
use crate::store::Writer;

/// Up to `limit` states that have expired or grown too old.
pub fn due(storage: &Storage, settings: Settings, now: f64, limit: i64) -> Result<Vec<i64>> {
    if !settings.keeps_history() {
        return Ok(Vec::new());
    }
    let parameters = [now.into(), cut_off(settings, now).into(), limit.into()];
    let mut ids =
        storage.statements.query(include_str!("../../../sql/history_due.sql"), &parameters)?.integers()?;
    // A state can be due for two reasons.
    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
}

/// Prunes the states that [`due`] gave.
pub fn prune(writer: &Writer, ids: &[i64]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let timeline = Timeline::open(writer.storage)?;
    for &id in ids {
        let Some(state) = timeline.by_id(id)? else { continue };
        owe_erasure(writer, state.erase_at)?;
        if state.erase_at.is_some_and(|instant| instant <= writer.now) {
            erase_value(writer, &timeline, &state)?;
        } else {
            horizon::raise(writer, state.ended_revision, state.ended_at)?;
            delete(writer, id)?;
        }
    }
    Ok(())
}

fn erase_value(writer: &Writer, timeline: &Timeline, state: &State) -> Result<()> {
    let (holds, erase_at) = if !state.is_absence() {
        ("lost", state.expires_at)
    } else if timeline.replaced_lasting_value(&state.key, state.revision)? {
        ("nothing", None)
    } else {
        return delete(writer, state.id);
    };
    let sql = "UPDATE OR FAIL main.kv_timeline SET holds = ?2, erase_at = ?3, ended_by = NULL, value = NULL WHERE id = ?1";
    writer.execute(sql, &[state.id.into(), holds.into(), erase_at.into()])
}

/// Keeps the key's newest whole values. One lost state takes the place of those before them, as far back as an
/// entry that has left the key.
pub fn drop_surplus(writer: &Writer, key: &str) -> Result<()> {
    let newest_surplus = "SELECT revision FROM main.kv_timeline WHERE key = ?1 AND holds = 'value'
                          ORDER BY revision DESC LIMIT 1 OFFSET ?2";
    let row = writer.query(newest_surplus, &[key.into(), limits::VERSIONS_PER_KEY.into()])?;
    let Some(last) = row.column(0).optional_integer() else { return Ok(()) };
    drop(row);

    let of_another_entry =
        "SELECT revision FROM main.kv_timeline WHERE key = ?1 AND revision <= ?2 AND +entry_key <> key
                            ORDER BY revision DESC";
    let before = writer.query(of_another_entry, &[key.into(), last.into()])?.column(0).integer();
    if before == last {
        return Ok(());
    }

    // The lost state expires only if all that it stands for do.
    let summary = "SELECT min(revision), max(ended_revision), max(ended_at), min(erase_at),
                          iif(total(expires_at IS NULL AND holds <> 'nothing'), NULL, max(expires_at))
                   FROM main.kv_timeline WHERE key = ?1 AND revision > ?2 AND revision <= ?3";
    let row = writer.query(summary, &[key.into(), before.into(), last.into()])?;
    let (first, ended_revision) = (row.column(0).integer(), row.column(1).integer());
    let (ended_at, first_erasure) = (row.column(2).real(), row.column(3).optional_real());
    let expires_at = row.column(4).optional_real();
    drop(row);

    owe_erasure(writer, first_erasure)?;
    writer.execute(
        "DELETE FROM main.kv_timeline WHERE key = ?1 AND revision > ?2 AND revision <= ?3",
        &[key.into(), first.into(), last.into()],
    )?;
    writer.execute(
        "UPDATE OR FAIL main.kv_timeline
         SET ended_revision = ?3, ended_at = ?4, ended_by = NULL, expires_at = ?5, erase_at = ?5, holds = 'lost', value = NULL
         WHERE key = ?1 AND revision = ?2",
        &[key.into(), first.into(), ended_revision.into(), ended_at.into(), expires_at.into()],
    )
}

pub fn delete(writer: &Writer, id: i64) -> Result<()> {
    writer.execute("DELETE FROM main.kv_timeline WHERE id = ?1", &[id.into()])
}

/// A version's words were deleted from the search index when it ended, but may still be in its pages.
pub fn owe_erasure(writer: &Writer, erase_at: Option<f64>) -> Result<()> {
    match erase_at {
        Some(instant) if writer.settings().search => erasure::owe(writer.storage, instant),
        _ => Ok(()),
    }
}
