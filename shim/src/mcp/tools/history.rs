//! `kv_history` and `kv_restore`: undoing a change.

use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entries::integer;
use super::paging::Paging;
use super::{Call, Effect, Tool, row_limit, timestamp};
use crate::budget::json_size;
use crate::cell::Cell;
use crate::cursor::Cursors;
use crate::failure::Result;
use crate::limits;

/// A version and its cursor take this much, apart from the key and the value.
const VERSION_BYTES: usize = 200;

/// List replaced and deleted versions, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Leave out for the whole store
    key: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Versions {
    versions: Vec<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Version {
    key: String,
    value: Cell<'static>,
    revision: i64,
    updated_at: String,
    ended_at: String,
    ended_by: String,
}

impl Tool for History {
    const NAME: &str = "kv_history";
    const EFFECT: Effect = Effect::Reads;
    type Output = Versions;

    async fn run(self, call: &Call<'_>) -> Result<Versions> {
        let cursors = Cursors::of((Self::NAME, &self.key));
        let paging =
            Paging { limit: row_limit(self.limit, limits::DEFAULT_ROWS)?, budget: call.budget(), cursors };
        call.server.store.scan(move |connection| self.read(connection, &paging)).await
    }
}

impl History {
    fn read(&self, connection: &Connection, paging: &Paging) -> Result<Versions> {
        let before = paging.cursors.read(self.cursor.as_deref())?.unwrap_or(i64::MAX);
        let source = if self.key.is_some() { "kv_history(?1)" } else { "kv_history" };
        let mut select = connection.prepare_cached(&format!(
            "SELECT key, value, revision, updated_at, ended_at, ended_by, rowid FROM {source} WHERE rowid < ?2"
        ))?;
        let (versions, next_cursor) = paging.fill(select.query(params![self.key, before])?, |row| {
            let key: String = row.get(0)?;
            let room = paging.budget.left().saturating_sub(json_size(&key) + VERSION_BYTES);
            let version = Version {
                key,
                value: Cell::within(row.get_ref(1)?, room).into_owned(),
                revision: row.get(2)?,
                updated_at: timestamp(row.get(3)?),
                ended_at: timestamp(row.get(4)?),
                ended_by: row.get(5)?,
            };
            Ok((version, row.get::<_, i64>(6)?))
        })?;
        Ok(Versions { versions, next_cursor })
    }
}

/// Undo a change or a delete, by writing an earlier version again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restore {
    key: String,
    /// From kv_history; by default the latest there
    revision: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Restored {
    revision: i64,
}

impl Tool for Restore {
    const NAME: &str = "kv_restore";
    const EFFECT: Effect = Effect::Writes;
    type Output = Restored;

    async fn run(self, call: &Call<'_>) -> Result<Restored> {
        let restore = move |connection: &Connection| {
            integer(connection, "SELECT kv_restore(?1, ?2)", params![self.key, self.revision])
        };
        Ok(Restored { revision: call.server.store.write(restore).await? })
    }
}
