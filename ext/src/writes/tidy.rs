//! Erases what has been purged, has expired or is too old for history. Each write reclaims a few rows, a purge does
//! the cheap part at once, and `kv_tidy()` does the rest in steps.

use std::time::Instant;

use super::synced;
use super::writer::Writer;
use crate::error::Result;
use crate::folders::STARTS_WITH;
use crate::search::erasure;
use crate::storage::{Metadata, Storage};
use crate::{clock, history, limits, writes};

/// Whether [`step`] has work. It only reads.
pub fn is_due(storage: &Storage) -> Result<bool> {
    let Some(metadata) = storage.read_metadata()? else { return Ok(false) };
    Ok(has_rows_to_reclaim(storage, metadata)? || (metadata.settings.search && erasure::is_due(storage)?))
}

/// Does a bounded part of the work that is due. Returns true if more remains.
pub fn step(storage: &Storage) -> Result<bool> {
    storage.scope.check_whole_store()?;
    // Checked first, so that an idle call takes no write lock and creates no store.
    if !is_due(storage)? {
        return Ok(false);
    }
    storage.with_secure_delete(|| {
        writes::run_without_reclaiming(storage, |writer| {
            let has_backlog = without_automerge(writer, reclaim_one_step)?;
            // Erasing merges the whole index, so wait until all expired words are deleted, and merge once.
            if writer.settings().search && !has_backlog {
                erasure::step(storage)?;
            }
            is_due(storage)
        })
    })
}

/// Reclaims every expired entry, and what is due in history. Returns how many entries.
pub fn sweep(storage: &Storage) -> Result<i64> {
    storage.scope.check_whole_store()?;
    let Some(metadata) = storage.read_metadata()? else { return Ok(0) };
    if !has_rows_to_reclaim(storage, metadata)? {
        return Ok(0);
    }
    writes::run_without_reclaiming(storage, |writer| {
        let mut swept = 0;
        while let Some(entries) = reclaim(writer, limits::RECLAIMED_PER_STEP)? {
            swept += entries as i64;
        }
        Ok(swept)
    })
}

/// Erases every trace of the key. Returns false if it had neither a value nor a history.
pub fn purge(storage: &Storage, key: &str) -> Result<bool> {
    Ok(purge_keys(storage, |_| Ok(vec![key.to_owned()]))? > 0)
}

/// Purges every key that the folder has or had. Returns how many had a value or a history.
pub fn purge_folder(storage: &Storage, folder: &str) -> Result<i64> {
    storage.scope.check_folder(folder)?;
    purge_keys(storage, |writer| {
        let mut sql = format!("SELECT key FROM main.kv_data WHERE {STARTS_WITH}");
        if writer.settings().keeps_history() {
            sql += &format!(" UNION SELECT key FROM main.kv_timeline WHERE {STARTS_WITH}");
        }
        let mut keys = Vec::new();
        for part in storage.scope.parts_of(folder) {
            keys.extend(writer.query(&sql, &[part.into()])?.texts()?);
        }
        Ok(keys)
    })
}

fn purge_keys(storage: &Storage, keys: impl FnOnce(&Writer) -> Result<Vec<String>>) -> Result<i64> {
    erasing(storage, |writer| {
        let keys = keys(writer)?;
        if synced::is_synced(writer)? {
            keys.iter().try_for_each(|key| synced::record_purge(writer, key))?;
        }
        writer.in_bulk(|writer| keys.iter().map(|key| writer.remove_with_past(key).map(i64::from)).sum())
    })
}

/// Runs work that removes text for good. What it frees is overwritten, and its words are erased from the index.
pub(super) fn erasing(storage: &Storage, work: impl FnOnce(&mut Writer) -> Result<i64>) -> Result<i64> {
    storage.with_secure_delete(|| {
        writes::run_without_reclaiming(storage, |writer| {
            let purged = without_automerge(writer, work)?;
            // Erase even if nothing was purged: a key deleted long ago may still have words in the index's pages.
            if writer.settings().search {
                erasure::erase_soon(storage)?;
            }
            Ok(purged)
        })
    })
}

/// Keeps `work` short. With automerge on, FTS5 occasionally merges hundreds of pages during a write.
fn without_automerge<T>(writer: &mut Writer, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    if writer.settings().search {
        erasure::without_automerge(writer.storage, || work(writer))
    } else {
        work(writer)
    }
}

fn has_rows_to_reclaim(storage: &Storage, metadata: Metadata) -> Result<bool> {
    if clock::has_expired(metadata.next_expiry) {
        return Ok(true);
    }
    if !metadata.is_current_format() && metadata.settings.keeps_history() {
        // Reclaiming would migrate the store. Expired text justifies that, but versions that are only old do not.
        let sql = "SELECT 1 FROM main.kv_timeline WHERE erase_at <= ?1";
        return Ok(storage.statements.query(sql, &[clock::now().into()])?.on_row());
    }
    Ok(!history::due(storage, metadata.settings, clock::now(), 1)?.is_empty())
}

/// Returns true if rows may remain. Rows differ in size, so the work is bounded by time as well as by count.
fn reclaim_one_step(writer: &mut Writer) -> Result<bool> {
    let began = Instant::now();
    for _ in 0..limits::RECLAIMED_PER_STEP {
        if reclaim(writer, 1)?.is_none() {
            return Ok(false);
        }
        if began.elapsed() > limits::RECLAIMING_TIME {
            break;
        }
    }
    Ok(true)
}

/// Deletes up to `limit` expired entries and `limit` versions. Returns the number of entries, or `None` if nothing
/// was due.
pub(super) fn reclaim(writer: &mut Writer, limit: i64) -> Result<Option<usize>> {
    let entries = expired_entries(writer, limit)?;
    let versions = history::due(writer.storage, writer.settings(), writer.now, limit)?;
    if entries.is_empty() && versions.is_empty() {
        return Ok(None);
    }
    writer.storage.with_secure_delete(|| {
        for &id in &entries {
            writer.reclaim(id)?;
        }
        history::prune(writer, &versions)
    })?;
    if !entries.is_empty() {
        writer.reload_metadata()?;
    }
    Ok(Some(entries.len()))
}

fn expired_entries(writer: &Writer, limit: i64) -> Result<Vec<i64>> {
    if writer.metadata.next_expiry.is_none_or(|instant| instant > writer.now) {
        return Ok(Vec::new());
    }
    let sql = "SELECT id FROM main.kv_data WHERE expires_at <= ?1 LIMIT +?2";
    writer.query(sql, &[writer.now.into(), limit.into()])?.integers()
}
