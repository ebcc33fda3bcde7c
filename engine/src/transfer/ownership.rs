//! Keeps one store from removing or replacing what another exported, which may be the only copy.
//!
//! A store may update an export that it wrote itself. It may take over any other only if it has, or once had, every
//! entry that is in it, as it does after an import.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension};
use worker::{Context, Kind, Result, fail};

use super::destination::Destination;
use super::file_list::Files;
use super::folder::files::OnDisk;
use super::folder::hash;
use super::manifest::{Exporter, ListedFile, NewestWrite};
use super::record::has_passed;
use super::text_file::SizeLimit;
use super::{json_lines, text_file};
use crate::memory::{Value, keeps_history};

/// Identifies a store by its path and its file's creation. Not every system records creation, so
/// [`StoreValues::could_have_made`] checks too.
pub fn store_identity(path: &Path) -> Result<String> {
    let path = path.canonicalize()?;
    #[cfg(unix)]
    let identity = {
        let created = path.metadata()?.created().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
        created.unwrap_or_default()
    };
    // Windows reuses the creation time of a file that was just deleted under the same name.
    #[cfg(windows)]
    let identity = worker::windows::file_number(&path)?;
    Ok(format!("{} {identity}", path.display()))
}

pub fn exporter(store: &Connection, store_identity: String) -> Result<Exporter> {
    let newest = "SELECT revision, CAST(updated_at * 1000 AS INTEGER) FROM kv ORDER BY revision DESC LIMIT 1";
    let newest =
        store.query_one(newest, [], |row| Ok(NewestWrite { revision: row.get(0)?, at_ms: row.get(1)? }));
    Ok(Exporter { store_identity, newest: newest.optional()?.unwrap_or_default() })
}

pub fn check(store: &Connection, store_identity: &str, destination: &Destination) -> Result<()> {
    let Destination { root, manifest, .. } = destination;
    let Some(header) = &manifest.header else { return Ok(()) };
    let values = StoreValues { store, has_history: keeps_history(store)? };
    if manifest.is_signed_by(store_identity) && values.could_have_made(header.newest)? {
        return Ok(());
    }
    let mut foreign = Files::default();
    manifest.for_each(|listing| {
        let path = root.join(&listing.file);
        if OnDisk::inside(root, &listing.file)? == OnDisk::File && !values.has_all_of(&listing, &path)? {
            foreign.add(&path);
        }
        Ok(())
    })?;
    if foreign.count > 0 {
        fail!(
            Conflict,
            "nothing was exported, as the export there is from another store, and this one lacks what is in {foreign}; \
             check --db, import that first, or delete it if it is not wanted"
        );
    }
    Ok(())
}

/// The values that a store has, and has had.
struct StoreValues<'a> {
    store: &'a Connection,
    has_history: bool,
}

impl StoreValues<'_> {
    /// Whether this write could be one of the store's: times must grow with revisions. False after the file was
    /// replaced by a backup or another store.
    fn could_have_made(&self, write: NewestWrite) -> Result<bool> {
        let earlier =
            if self.has_history { "UNION ALL SELECT revision, updated_at FROM kv_history" } else { "" };
        let sql = format!(
            "SELECT kv_revision() >= ?1 AND NOT EXISTS (
               SELECT 1 FROM (SELECT revision, updated_at FROM kv {earlier})
               WHERE revision <= ?1 AND CAST(updated_at * 1000 AS INTEGER) > ?2
                  OR revision >= ?1 AND CAST(updated_at * 1000 AS INTEGER) < ?2)"
        );
        Ok(self.store.query_one(&sql, [write.revision, write.at_ms], |row| row.get(0))?)
    }

    /// Whether the store has, or once had, every entry in the file. Expired entries do not count, since an
    /// import skips them.
    fn has_all_of(&self, listing: &ListedFile, path: &Path) -> Result<bool> {
        let Some(key) = &listing.key else { return self.has_every_line(path) };
        let bytes = std::fs::read(path).context(format_args!("cannot read {}", path.display()))?;
        let is_in_file =
            |text: &str| listing.has_hash(&hash(text.as_bytes())) || text_file::is_note_of(&bytes, text);
        Ok(listing.expiry()?.is_some_and(has_passed)
            || self.has(key, |value| value.as_text().is_some_and(is_in_file))?)
    }

    fn has_every_line(&self, path: &Path) -> Result<bool> {
        let mut has_all = true;
        let reading = text_file::for_each_line(path, SizeLimit::None, |line, _| {
            let record = json_lines::read(line, SizeLimit::None)?;
            has_all &= record.expires_at.is_some_and(has_passed)
                || self.has(&record.key, |value| *value == record.value)?;
            Ok(())
        });
        match reading {
            Err(failure) if failure.kind == Kind::Invalid => Ok(false),
            reading => reading.map(|()| has_all),
        }
    }

    fn has(&self, key: &str, is_wanted: impl Fn(&Value) -> bool) -> Result<bool> {
        let mut select = self.store.prepare_cached(if self.has_history {
            "SELECT value FROM kv WHERE key = ?1 UNION ALL SELECT value FROM kv_history(?1)"
        } else {
            "SELECT value FROM kv WHERE key = ?1"
        })?;
        for value in select.query_map([key], |row| row.get(0))? {
            if is_wanted(&value?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
