//! Puts a folder, or one key, back as it was at a revision.

use super::Ending;
use super::horizon::Reach;
use super::past::take_back;
use super::state::State;
use super::timeline::Timeline;
use crate::error::{Error, Result};
use crate::ffi::Datum;
use crate::store::folders::{STARTS_WITH, is_folder};
use crate::store::{self, Removal, Write, Writer};

/// Returns how many keys changed. The caller undoes it all if it fails.
pub fn rewind(writer: &mut Writer, name: &str, revision: i64) -> Result<i64> {
    let scope = &writer.storage.scope;
    if is_folder(name) {
        scope.check_folder(name)?
    } else {
        scope.check_key(name)?
    }
    let (timeline, reach) = (Timeline::open(writer.storage)?, Reach::read(writer.storage)?);
    if !is_folder(name) && keys_written_after(writer, name, 0)?.is_empty() {
        return Err(Error::invalid(format!(
            "history has no key {name:?}; if you mean a folder, end its name in /, as in \"{name}/\""
        )));
    }
    let keys = keys_written_after(writer, name, revision)?;
    if let Err(error) = reach.check(revision) {
        return Err(match first_forgotten(writer, &timeline, &keys, revision)? {
            Some(key) => Error::new(error.code, format!("{}; {}", lost(key, revision), error.message)),
            None => error,
        });
    }

    let (mut changed, mut moved_away) = (0, Vec::new());
    for key in &keys {
        // Format 1 recorded no absences, so a state from it may have ended long before.
        let was_present = |state: &State| !state.is_absence() && state.ended_revision > revision;
        // An entry that has since left the scope stays absent, as a purged one does.
        let Some(state) =
            timeline.state_at(key, revision)?.filter(|state| was_present(state) && state.is_in(scope))
        else {
            if let Some(row) = writer.find(key)? {
                writer.remove(row.id, Removal::by(Ending::Delete))?;
                changed += 1;
            }
            continue;
        };
        let value = timeline.value(&state)?.ok_or_else(|| {
            Error::refused(format!("{}; choose a later revision, or a narrower folder", lost(key, revision)))
        })?;
        if !holds(writer, key, &value, state.expires_at)? {
            writer.set(Write::new(key, &value, state.expires_at))?;
            changed += 1;
            if state.entry_key.is_some() {
                moved_away.push(state);
            }
        }
    }
    // Only now is it known which of their new keys are gone.
    for state in &moved_away {
        take_back(writer, state)?;
    }
    Ok(changed)
}

fn keys_written_after(writer: &Writer, name: &str, revision: i64) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    for part in writer.storage.scope.parts_of(name) {
        keys.extend(keys_of_part_written_after(writer, &part, revision)?);
    }
    Ok(keys)
}

fn keys_of_part_written_after(writer: &Writer, name: &str, revision: i64) -> Result<Vec<String>> {
    // A folder is found by its keys. Only for the whole store is the index on revision the shorter way.
    let condition = match name {
        "" => "revision > ?2".to_owned(),
        folder if is_folder(folder) => format!("{STARTS_WITH} AND +revision > ?2"),
        _ => "key = ?1 AND +revision > ?2".to_owned(),
    };
    let sql = format!(
        "SELECT DISTINCT key FROM (
           SELECT key FROM main.kv_data WHERE {condition} UNION ALL SELECT key FROM main.kv_timeline WHERE {condition}
         ) ORDER BY +key"
    );
    writer.query(&sql, &[name.into(), revision.into()])?.texts()
}

fn holds(writer: &Writer, key: &str, value: &Datum, expires_at: Option<f64>) -> Result<bool> {
    let Some(entry) = store::get(writer.storage, key)? else { return Ok(false) };
    Ok(entry.expires_at() == expires_at && writer.is_identical(entry.value(), value)?)
}

/// A key that was there at the revision, and whose state then has been pruned.
fn first_forgotten<'a>(
    writer: &Writer,
    timeline: &Timeline,
    keys: &'a [String],
    revision: i64,
) -> Result<Option<&'a str>> {
    for key in keys {
        let was_there = writer.find(key)?.is_some_and(|row| row.id <= revision);
        if was_there && timeline.state_at(key, revision)?.is_none() {
            return Ok(Some(key));
        }
    }
    Ok(None)
}

fn lost(key: &str, revision: i64) -> String {
    format!("nothing was changed, because history no longer has {key:?} as it was at revision {revision}")
}
