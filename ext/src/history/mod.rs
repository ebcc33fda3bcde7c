//! Replaced and deleted versions, kept in the table of `sql/history.sql`.

mod past;
mod versions;

pub use past::{erase, expire_beginnings, expire_copies, record_rename};
pub use versions::Versions;

use crate::error::{Error, Result};
use crate::limits;
use crate::search::erasure;
use crate::storage::{Settings, Storage};
use crate::store::Writer;

/// How a version stopped being the current one.
#[derive(Clone, Copy)]
pub enum Ending {
    Set,
    Delete,
    Rename,
}

impl Ending {
    fn name(self) -> &'static str {
        match self {
            Self::Set => "set",
            Self::Delete => "delete",
            Self::Rename => "rename",
        }
    }
}

pub fn turn_on(writer: &mut Writer) -> Result<()> {
    if !writer.tables().versions {
        writer.create_tables(include_str!("../../../sql/history.sql"))?;
    }
    if !writer.tables().renamed {
        add_upkeep(writer.storage)?;
    }
    writer.reload_ledger()
}

pub fn add_upkeep(storage: &Storage) -> Result<()> {
    storage.create_tables(include_str!("../../../sql/history_upkeep.sql"))?;
    past::record_earlier_renames(storage)
}

pub fn turn_off(writer: &Writer) -> Result<()> {
    let first_expiry = "SELECT min(expires_at) FROM main.kv_versions WHERE expires_at IS NOT NULL";
    let expires_at = writer.query(first_expiry, &[])?.column(0).optional_real();
    owe_erasure(writer, expires_at)?;
    writer.execute("DELETE FROM main.kv_versions", &[])?;
    writer.execute("DELETE FROM main.kv_renamed", &[])
}

/// Copies an entry into history, and drops its key's versions beyond the limit.
pub fn record(writer: &Writer, id: i64, ending: Ending) -> Result<()> {
    let copy = "INSERT OR FAIL INTO main.kv_versions
                SELECT NULL, key, revision, updated_at, expires_at, ?2, ?3, value
                FROM main.kv_data WHERE id = ?1";
    writer.execute(copy, &[id.into(), writer.now.into(), ending.name().into()])?;
    let surplus = "SELECT id FROM main.kv_versions WHERE key = (SELECT key FROM main.kv_data WHERE id = ?1)
                   ORDER BY id DESC LIMIT -1 OFFSET ?2";
    delete(writer, &writer.query(surplus, &[id.into(), limits::VERSIONS_PER_KEY.into()])?.integers()?)
}

/// Up to `limit` versions that have expired or grown too old.
pub fn due(storage: &Storage, settings: Settings, now: f64, limit: i64) -> Result<Vec<i64>> {
    if !settings.keeps_history() {
        return Ok(Vec::new());
    }
    let parameters = [now.into(), cut_off(settings, now).into(), limit.into()];
    storage.statements.query(include_str!("../../../sql/history_due.sql"), &parameters)?.integers()
}

/// Deletes those of the versions that are still there.
pub fn delete(writer: &Writer, ids: &[i64]) -> Result<()> {
    for &id in ids {
        let version =
            writer.query("SELECT revision, expires_at FROM main.kv_versions WHERE id = ?1", &[id.into()])?;
        if !version.on_row() {
            continue;
        }
        let (revision, expires_at) = (version.column(0).integer(), version.column(1).optional_real());
        drop(version);
        writer.execute("DELETE FROM main.kv_renamed WHERE revision = ?1", &[revision.into()])?;
        writer.execute("DELETE FROM main.kv_versions WHERE id = ?1", &[id.into()])?;
        owe_erasure(writer, expires_at)?;
    }
    Ok(())
}

/// A version's words were deleted from the search index when it ended, but may still be in its pages.
fn owe_erasure(writer: &Writer, expires_at: Option<f64>) -> Result<()> {
    match expires_at {
        Some(instant) if writer.settings().search => erasure::owe(writer.storage, instant),
        _ => Ok(()),
    }
}

/// Writes a version again, with its expiry: the one at `revision`, or else the latest.
pub fn restore(writer: &mut Writer, key: &str, revision: Option<i64>) -> Result<i64> {
    let Some(version) = find_version(writer.storage, key, revision)? else {
        let missing = match revision {
            Some(revision) => format!("no revision {revision}"),
            None => "no earlier version".to_owned(),
        };
        return Err(Error::refused(format!(
            "history has {missing} of {key:?}; kv_history lists what can be restored"
        )));
    };
    let (value, expires_at) = (version.value().copy()?, version.expires_at());
    drop(version);
    writer.set(key, &value, expires_at)
}

fn find_version(storage: &Storage, key: &str, revision: Option<i64>) -> Result<Option<Versions>> {
    let Some(mut versions) = Versions::newest_first(storage, Some(key), i64::MAX)? else { return Ok(None) };
    while revision.is_some_and(|wanted| wanted != versions.revision()) {
        if !versions.advance()? {
            return Ok(None);
        }
    }
    Ok(Some(versions))
}

/// Versions that ended before this are gone.
fn cut_off(settings: Settings, now: f64) -> f64 {
    now - settings.history_days * 86_400.0
}
