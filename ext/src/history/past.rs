//! A key's past: its own versions, and those that its entry had under earlier names.
//!
//! What is purged, or is to expire, must not stay readable anywhere in it.

use crate::error::Result;
use crate::ffi::Datum;
use crate::storage::Storage;
use crate::store::Writer;

const PAST: &str = include_str!("../../../sql/past_of_key.sql");

/// Drops the key's whole past. Returns false if it had none.
pub fn erase(writer: &Writer, key: &str) -> Result<bool> {
    let ids = writer.query(PAST, &[key.into()])?.integers()?;
    super::delete(writer, &ids)?;
    // sqlite-kv 0.1.0 prunes a version without its link.
    writer.execute("DELETE FROM main.kv_renamed WHERE new_key = ?1", &[key.into()])?;
    Ok(!ids.is_empty())
}

/// Makes the versions that hold this same value expire no later than it does.
pub fn expire_copies(storage: &Storage, key: &str, value: &Datum, instant: f64) -> Result<()> {
    expire_where("value = ?2", storage, key, value, instant)
}

/// As [`expire_copies`], for the versions from which appends made the value.
pub fn expire_beginnings(storage: &Storage, key: &str, value: &Datum, instant: f64) -> Result<()> {
    let begins_value = "CAST(value AS BLOB) = substr(CAST(?2 AS BLOB), 1, length(CAST(value AS BLOB)))";
    expire_where(begins_value, storage, key, value, instant)
}

fn expire_where(condition: &str, storage: &Storage, key: &str, value: &Datum, instant: f64) -> Result<()> {
    let sql = format!(
        "UPDATE OR FAIL main.kv_versions SET expires_at = ?3
         WHERE id IN ({PAST}) AND (expires_at IS NULL OR expires_at > ?3) AND {condition}"
    );
    storage.statements.execute(&sql, &[key.into(), value.borrowed(), instant.into()])
}

/// Hands the past of `old_key`, up to a revision, on to `new_key`.
pub fn record_rename(storage: &Storage, old_key: &str, new_key: &str, last_revision: i64) -> Result<()> {
    let earlier_names = "UPDATE OR FAIL main.kv_renamed SET new_key = ?2 WHERE new_key = ?1";
    storage.statements.execute(earlier_names, &[old_key.into(), new_key.into()])?;
    // A version that is linked already belongs to an entry that left this key before.
    let this_name = "INSERT OR IGNORE INTO main.kv_renamed
                     SELECT revision, ?1, ?2 FROM main.kv_versions WHERE key = ?1 AND revision <= ?3";
    storage.statements.execute(this_name, &[old_key.into(), new_key.into(), last_revision.into()])
}

pub(super) fn record_earlier_renames(storage: &Storage) -> Result<()> {
    let mut renames = storage.statements.query(include_str!("../../../sql/earlier_renames.sql"), &[])?;
    while renames.on_row() {
        let (old_key, new_key) = (renames.column(0).text()?, renames.column(1).text()?);
        record_rename(storage, &old_key, &new_key, renames.column(2).integer())?;
        renames.advance()?;
    }
    Ok(())
}
