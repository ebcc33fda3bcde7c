//! `kv_set`, `kv_get` and `kv_delete`: one entry at a time.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Effect, Tool, timestamp};
use crate::cell::Cell;
use crate::failure::{Result, fail};
use crate::limits;
use crate::text::shortened;

/// Remember a value under a key, replacing what was there.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    /// Such as project/topic
    key: String,
    value: String,
    /// Forget it after this long
    ttl_seconds: Option<f64>,
    /// Write only if the key is still at this revision (0: absent)
    if_revision: Option<i64>,
    /// Add to the end of the value instead
    #[serde(default)]
    append: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Stored {
    status: String,
    revision: i64,
    replaced: bool,
}

impl Tool for Set {
    const NAME: &str = "kv_set";
    const EFFECT: Effect = Effect::Writes;
    type Output = Stored;

    async fn run(self, call: &Call<'_>) -> Result<Stored> {
        check_size(self.value.len())?;
        call.server.store.write(move |connection| self.apply(connection)).await
    }
}

impl Set {
    fn apply(&self, connection: &Connection) -> Result<Stored> {
        let Self { key, value, ttl_seconds, .. } = self;
        let previous = current_revision(connection, key, self.if_revision)?;
        let revision = match (self.append, ttl_seconds) {
            (false, _) => integer(connection, "SELECT kv_set(?1, ?2, ?3)", params![key, value, ttl_seconds]),
            (true, None) => integer(connection, "SELECT kv_append(?1, ?2)", params![key, value]),
            (true, Some(_)) => integer(
                connection,
                "SELECT kv_set(?1, kv_get(?1, '') || ?2, ?3)",
                params![key, value, ttl_seconds],
            ),
        }?;
        if self.append {
            check_size(integer(connection, "SELECT octet_length(kv_get(?1))", [key])? as usize)?;
        }
        let status = format!("stored {}", serde_json::Value::from(shortened(key, limits::PREVIEW_CHARS)));
        Ok(Stored { status, revision, replaced: previous != 0 && !self.append })
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > limits::VALUE_BYTES {
        fail!("the value would have {bytes} bytes, and the limit is 1 MiB; split it over several keys");
    }
    Ok(())
}

/// Read the whole value of a key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    key: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Entry {
    found: bool,
    value: Cell<'static>,
    revision: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
}

impl Tool for Get {
    const NAME: &str = "kv_get";
    const EFFECT: Effect = Effect::Reads;
    type Output = Entry;

    async fn run(self, call: &Call<'_>) -> Result<Entry> {
        call.server.store.lookup(move |connection| self.read(connection)).await
    }
}

impl Get {
    fn read(&self, connection: &Connection) -> Result<Entry> {
        let mut select = connection
            .prepare_cached("SELECT value, revision, updated_at, expires_at FROM kv WHERE key = ?1")?;
        let mut rows = select.query([&self.key])?;
        let Some(row) = rows.next()? else {
            // The function says what is wrong with a key that could never be stored.
            integer(connection, "SELECT kv_get(?1) IS NULL", [&self.key])?;
            let value = Cell::whole(ValueRef::Text(b""));
            return Ok(Entry { found: false, value, revision: 0, updated_at: None, expires_at: None });
        };
        Ok(Entry {
            found: true,
            value: Cell::whole(within_limit(row.get_ref(0)?)?).into_owned(),
            revision: row.get(1)?,
            updated_at: Some(timestamp(row.get(2)?)),
            expires_at: row.get::<_, Option<f64>>(3)?.map(timestamp),
        })
    }
}

/// Other programs can store values that are too large to send.
pub fn within_limit(value: ValueRef<'_>) -> Result<ValueRef<'_>> {
    match value.as_bytes() {
        Ok(bytes) if bytes.len() > limits::VALUE_BYTES => fail!(
            "the value has {} bytes, and the limit is 1 MiB; read it in parts with kv_query: \
             SELECT substr(value, 1, 20000) FROM kv WHERE key = ?",
            bytes.len()
        ),
        _ => Ok(value),
    }
}

/// Delete a key. kv_restore can bring it back, unless it is purged.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    key: String,
    /// Delete only if the key is still at this revision
    if_revision: Option<i64>,
    /// Also erase its history, for good, as for a secret
    #[serde(default)]
    purge: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    deleted: bool,
}

impl Tool for Delete {
    const NAME: &str = "kv_delete";
    const EFFECT: Effect = Effect::Removes;
    type Output = Deleted;

    async fn run(self, call: &Call<'_>) -> Result<Deleted> {
        let (store, purge) = (&call.server.store, self.purge);
        let delete = move |connection: &Connection| {
            current_revision(connection, &self.key, self.if_revision)?;
            integer(
                connection,
                if purge { "SELECT kv_purge(?1)" } else { "SELECT kv_delete(?1)" },
                [&self.key],
            )
        };
        let deleted = store.write(delete).await? != 0;
        if purge {
            store.empty_journal().await?;
        }
        Ok(Deleted { deleted })
    }
}

/// The key's revision, or 0. It holds until the call commits, as the store is locked for writing.
fn current_revision(connection: &Connection, key: &str, expected: Option<i64>) -> Result<i64> {
    let mut select = connection.prepare_cached("SELECT revision FROM kv WHERE key = ?1")?;
    let current = select.query_one([key], |row| row.get(0)).optional()?.unwrap_or(0);
    if let Some(expected) = expected.filter(|&expected| expected != current) {
        let absent = if current == 0 { " (the key is absent)" } else { "" };
        fail!(
            "nothing was changed: if_revision is {expected}, but the current revision is {current}{absent}; \
             read the key again with kv_get, then retry"
        );
    }
    Ok(current)
}

pub fn integer(connection: &Connection, sql: &str, parameters: impl rusqlite::Params) -> Result<i64> {
    Ok(connection.prepare_cached(sql)?.query_one(parameters, |row| row.get(0))?)
}
