//! Tells the next sync what a purge or an erasure took from versions that have been in a synced folder, in the tables
//! of `sql/sync.sql`. Text that never left this store leaves nothing there.

use super::writer::Writer;
use crate::error::Result;
use crate::ffi::Datum;
use crate::fingerprint;
use crate::history::{Timeline, own_states};
use crate::storage::entry;

pub fn is_synced(writer: &Writer) -> Result<bool> {
    writer.storage.has_table("kv_sync_versions")
}

/// Call this before the key is purged.
pub fn record_purge(writer: &Writer, key: &str) -> Result<()> {
    for_each_version(writer, key, |version| {
        for line in version.text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()) {
            record(writer, version.revision, fingerprint::of(version.key, line), None)?;
        }
        writer.execute("DELETE FROM main.kv_sync_versions WHERE revision = ?1", &[version.revision.into()])
    })
}

/// Call this before the text is erased from the key, in an erasure of this folder.
pub fn record_erasure(writer: &Writer, key: &str, text: &str, folder: &str) -> Result<()> {
    // A folder's notes have LF line ends.
    let fingerprint = fingerprint::of(folder, &text.replace("\r\n", "\n"));
    for_each_version(writer, key, |version| {
        if !version.text.contains(text) && !version.key.contains(text) {
            return Ok(());
        }
        record(writer, version.revision, fingerprint.clone(), Some(folder.matches('/').count() as i64))
    })
}

/// The masked version stands in for the one that it replaces, as the base of a later merge.
pub fn record_masking(writer: &Writer, old_revision: i64, new_revision: i64) -> Result<()> {
    let revisions = || [old_revision.into(), new_revision.into()];
    let sql = "INSERT OR IGNORE INTO main.kv_sync_versions SELECT ?2, folder, NULL FROM main.kv_sync_versions WHERE revision = ?1";
    writer.execute(sql, &revisions())?;
    writer
        .execute("UPDATE OR FAIL main.kv_sync_versions SET erased_as = ?2 WHERE revision = ?1", &revisions())
}

fn record(writer: &Writer, revision: i64, fingerprint: String, depth: Option<i64>) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO main.kv_sync_removals SELECT folder, ?2, ?3 FROM main.kv_sync_versions WHERE revision = ?1";
    writer.execute(sql, &[revision.into(), fingerprint.into(), depth.into()])
}

struct Version<'a> {
    /// The name that it was written under.
    key: &'a str,
    revision: i64,
    text: &'a str,
}

/// Visits the key's value and its earlier versions, if they have been in a folder.
fn for_each_version(writer: &Writer, key: &str, mut visit: impl FnMut(Version) -> Result<()>) -> Result<()> {
    let was_synced = |revision: i64| -> Result<bool> {
        Ok(writer
            .query("SELECT 1 FROM main.kv_sync_versions WHERE revision = ?1", &[revision.into()])?
            .on_row())
    };
    let mut visit_value = |key: &str, revision, value: Datum| {
        let text = writer.query("SELECT ?1", &[value])?.column(0).text()?.into_owned();
        visit(Version { key, revision, text: text.trim_start_matches('\u{feff}') })
    };
    if let Some(entry) = entry::get(writer.storage, key)?
        && was_synced(entry.revision())?
    {
        visit_value(key, entry.revision(), entry.value().into())?;
    }
    if !writer.settings().keeps_history() {
        return Ok(());
    }
    let timeline = Timeline::open(writer.storage)?;
    for state in own_states(&timeline, key)? {
        if was_synced(state.revision)?
            && let Some(value) = timeline.value(&state)?
        {
            visit_value(&state.key, state.revision, value)?;
        }
    }
    Ok(())
}
