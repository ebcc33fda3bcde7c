//! Earlier versions, and undoing a change.

use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::Serialize;

use super::Time;
use super::paging::Paging;
use crate::call::Call;
use crate::cell::Cell;
use crate::cursor::{Cursors, PageRequest};
use crate::failure::Result;
use crate::limits;
use crate::turns::Work;

#[derive(Serialize, JsonSchema)]
pub struct Versions {
    pub versions: Vec<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Version {
    pub key: String,
    pub value: Cell,
    pub revision: i64,
    pub updated_at: Time,
    pub ended_at: Time,
    pub ended_by: String,
}

/// The replaced and deleted versions of a key, or of the whole store, newest first.
pub async fn history(call: &Call<'_>, key: Option<String>, page: PageRequest) -> Result<Versions> {
    let mut budget = call.budget();
    budget.spend(&Versions { versions: Vec::new(), next_cursor: Some(String::new()) });
    let cursors = Cursors::of(("kv_history", &key));
    let paging = Paging { limit: page.limit_or(limits::DEFAULT_ROWS)?, budget, cursors };
    let before = cursors.read(&page)?.unwrap_or(i64::MAX);
    call.read(Work::Read, move |connection| read(connection, key.as_deref(), before, &paging)).await
}

fn read(connection: &Connection, key: Option<&str>, before: i64, paging: &Paging) -> Result<Versions> {
    let source = if key.is_some() { "kv_history(?1)" } else { "kv_history" };
    let mut select = connection.prepare_cached(&format!(
        "SELECT key, value, revision, updated_at, ended_at, ended_by, rowid FROM {source} WHERE rowid < ?2"
    ))?;
    let (versions, next_cursor) = paging.fill(select.query(params![key, before])?, |row| {
        let rowid: i64 = row.get(6)?;
        let mut version = Version {
            key: row.get(0)?,
            value: Cell::Null,
            revision: row.get(2)?,
            updated_at: row.get(3)?,
            ended_at: row.get(4)?,
            ended_by: row.get(5)?,
        };
        // A value is cut only as far as it must be to fit on a page of its own.
        let mut room = paging.budget;
        room.spend(&version);
        room.spend_bytes(paging.cursors.length(&rowid));
        version.value = Cell::within(row.get_ref(1)?, room.left());
        Ok((version, rowid))
    })?;
    Ok(Versions { versions, next_cursor })
}

/// Writes an earlier version again, by default the latest. Returns the new revision.
pub async fn restore(call: &Call<'_>, key: String, revision: Option<i64>) -> Result<i64> {
    let restore = move |connection: &Connection| {
        let mut select = connection.prepare_cached("SELECT kv_restore(?1, ?2)")?;
        Ok(select.query_one(params![key, revision], |row| row.get(0))?)
    };
    call.write(restore).await
}
