//! What the store remembers of a folder, in the tables of `sql/sync.sql`. It is written in the same transactions as
//! the entries.

use std::collections::BTreeSet;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use worker::Result;

use super::removals::Removal;
use super::sealed::{Keys, has_key_of};
use crate::transfer::folder::comparison::{Comparison, Note};

#[derive(Serialize, Deserialize, Clone, Default, PartialEq)]
pub struct Ledger {
    /// `None` before the folder's first sync.
    #[serde(skip)]
    id: Option<i64>,
    pub keys: Keys,
    /// The id of each record whose removals have been applied to the store, with the prefix of that sync.
    pub applied: BTreeSet<(String, String)>,
    /// The commit that the last round with git could not push.
    pub unpushed: Option<String>,
}

impl Ledger {
    /// A folder is known by its path, or after a move by its key.
    pub fn read(store: &Connection, folder: &Path) -> Result<Self> {
        if !store.table_exists(None, "kv_sync_folders")? {
            return Ok(Self::default());
        }
        let mut select =
            store.prepare("SELECT id, path, records FROM kv_sync_folders ORDER BY path = ?1 DESC")?;
        for row in select.query_map([folder.to_string_lossy()], |row| row.try_into())? {
            let (id, path, records): (i64, String, String) = row?;
            let ledger = Self { id: Some(id), ..serde_json::from_str(&records)? };
            let has_moved_here = || !Path::new(&path).exists() && has_key_of(folder, &ledger.keys);
            if path == folder.to_string_lossy() || has_moved_here() {
                return Ok(ledger);
            }
        }
        Ok(Self::default())
    }

    pub fn saved(&self, store: &Connection, folder: &Path) -> Result<Self> {
        store.execute_batch(include_str!("../../../../sql/sync.sql"))?;
        let row = params![self.id, folder.to_string_lossy(), serde_json::to_string(self)?];
        store.execute("REPLACE INTO kv_sync_folders VALUES (?1, ?2, ?3)", row)?;
        Self::read(store, folder)
    }

    pub fn with_keys(&self, keys: Keys) -> Self {
        Self { keys, ..self.clone() }
    }

    /// `None` if the folder has never been synced, in which case the tables may be missing too.
    pub fn folder(&self) -> Option<Folder> {
        self.id.map(Folder)
    }

    pub fn forget_notes(&self, store: &Connection) -> Result<()> {
        if let Some(id) = self.id {
            store.execute("DELETE FROM kv_sync_notes WHERE folder = ?1", [id])?;
        }
        Ok(())
    }
}

/// A folder that has rows in the tables.
#[derive(Clone, Copy)]
pub struct Folder(i64);

impl Folder {
    pub fn has_notes(self, store: &Connection) -> Result<bool> {
        Ok(store.prepare("SELECT 1 FROM kv_sync_notes WHERE folder = ?1")?.exists([self.0])?)
    }

    pub fn load_bases(self, store: &Connection, notes: &Comparison) -> Result<()> {
        let mut select = store
            .prepare("SELECT note, hash, revision, planned_hash, planned_revision FROM kv_sync_notes WHERE folder = ?1")?;
        for row in select.query_map([self.0], |row| row.try_into())? {
            let (id, base, base_revision, planned, planned_revision) = row?;
            notes.put(&Note { id, base, base_revision, planned, planned_revision, ..Note::default() })?;
        }
        Ok(())
    }

    pub fn record(self, store: &Connection, note: &Note) -> Result<()> {
        let Note { id, base, base_revision, planned, planned_revision, .. } = note;
        if base.is_none() && planned.is_none() {
            store
                .prepare_cached("DELETE FROM kv_sync_notes WHERE folder = ?1 AND note = ?2")?
                .execute(params![self.0, id])?;
            return Ok(());
        }
        let mut replace =
            store.prepare_cached("REPLACE INTO kv_sync_notes VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?;
        replace.execute(params![self.0, id, base, base_revision, planned, planned_revision])?;
        Ok(())
    }

    /// Records that this version is in the folder, or is about to be.
    pub fn record_version(self, store: &Connection, revision: i64) -> Result<()> {
        store
            .prepare_cached("INSERT OR IGNORE INTO kv_sync_versions VALUES (?1, ?2, NULL)")?
            .execute([revision, self.0])?;
        Ok(())
    }

    /// The revision itself, or the one that erasures made of it. `None` if that version was purged, or never synced.
    pub fn version(self, store: &Connection, mut revision: i64) -> Result<Option<i64>> {
        let mut select = store
            .prepare_cached("SELECT erased_as FROM kv_sync_versions WHERE revision = ?1 AND folder = ?2")?;
        loop {
            match select.query_one([revision, self.0], |row| row.get(0)).optional()? {
                Some(Some(masked)) => revision = masked,
                found => return Ok(found.map(|_| revision)),
            }
        }
    }

    /// The purges and erasures that the folder has not been told of.
    pub fn unsent_removals(self, store: &Connection) -> Result<Vec<Removal>> {
        let mut select =
            store.prepare_cached("SELECT fingerprint, depth FROM kv_sync_removals WHERE folder = ?1")?;
        let removals =
            select.query_map([self.0], |row| Ok(Removal { fingerprint: row.get(0)?, depth: row.get(1)? }))?;
        Ok(removals.collect::<rusqlite::Result<_>>()?)
    }

    pub fn count_unsent_removals(self, store: &Connection) -> Result<usize> {
        let mut select = store.prepare_cached("SELECT count(*) FROM kv_sync_removals WHERE folder = ?1")?;
        Ok(select.query_one([self.0], |row| row.get::<_, i64>(0))? as usize)
    }

    pub fn forget_removals(self, store: &Connection, sent: &[Removal]) -> Result<()> {
        let mut delete =
            store.prepare_cached("DELETE FROM kv_sync_removals WHERE folder = ?1 AND fingerprint = ?2")?;
        Ok(sent
            .iter()
            .try_for_each(|removal| delete.execute(params![self.0, removal.fingerprint]).map(drop))?)
    }
}

/// Has `review` name each key, until it is written again.
pub fn record_clashes(store: &Connection, keys: &BTreeSet<String>) -> Result<()> {
    store.execute("DELETE FROM kv_sync_clashes WHERE NOT EXISTS (SELECT 1 FROM kv WHERE kv.revision = kv_sync_clashes.revision)", [])?;
    let mut insert =
        store.prepare("INSERT OR IGNORE INTO kv_sync_clashes SELECT revision FROM kv WHERE key = ?1")?;
    Ok(keys.iter().try_for_each(|key| insert.execute([key]).map(drop))?)
}
