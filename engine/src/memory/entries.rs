//! Setting, getting and deleting one entry.

use std::sync::Arc;

use rusqlite::{Connection, params};

use super::{Time, Value, integer};
use crate::call::Call;
use crate::failure::{Failure, Kind, Result};
use crate::{fail, failure, lesson_names, limits};

pub struct Set {
    pub key: String,
    pub value: String,
    pub ttl_seconds: Option<f64>,
    /// Write only if the key is at this revision. An absent key is at 0.
    pub if_revision: Option<i64>,
    pub append: bool,
}

pub struct Stored {
    pub revision: i64,
    pub replaced: bool,
}

pub async fn set(call: &Call<'_>, request: Set) -> Result<Stored> {
    check_size(request.value.len())?;
    let databases = Arc::clone(&call.engine.options.databases);
    call.write(move |connection| {
        lesson_names::before_writing(connection, &databases, &request.key)?;
        store(connection, &request)
    })
    .await
}

fn store(connection: &Connection, request: &Set) -> Result<Stored> {
    let Set { key, value, ttl_seconds: ttl, if_revision, append } = request;
    let previous = revision_of(connection, key)?;
    let written = match (append, if_revision) {
        (false, None) => integer(connection, "SELECT kv_set(?1, ?2, ?3)", params![key, value, ttl]),
        (true, None) => integer(connection, "SELECT kv_append(?1, ?2, ?3)", params![key, value, ttl]),
        // To append to an absent key is to set it.
        (false, Some(_)) | (true, Some(0)) => {
            integer(connection, "SELECT kv_cas(?1, ?2, ?3, ?4)", params![key, if_revision, value, ttl])
        }
        (true, Some(_)) => integer(
            connection,
            "SELECT kv_append(?1, ?3, ?4) FROM kv WHERE key = ?1 AND revision = ?2",
            params![key, if_revision, value, ttl],
        ),
    };
    let revision = written?.ok_or_else(|| conflict(*if_revision, previous))?;
    if *append {
        let bytes = integer(connection, "SELECT octet_length(kv_get(?1))", [key])?;
        check_size(bytes.unwrap_or(0) as usize)?;
    }
    Ok(Stored { revision, replaced: previous.is_some() && !append })
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > limits::VALUE_BYTES {
        fail!(
            TooLarge,
            "the value would have {bytes} bytes, and the limit is 1 MiB; split it over several keys"
        );
    }
    Ok(())
}

pub struct Entry {
    pub value: Value,
    pub revision: i64,
    pub updated_at: Time,
    pub expires_at: Option<Time>,
}

pub async fn get(call: &Call<'_>, key: String) -> Result<Option<Entry>> {
    if call.rations_large_values() {
        let key = key.clone();
        match call.look_up(move |connection| read(connection, &key, limits::SMALL_VALUE_BYTES)).await {
            Err(failure) if failure.kind == Kind::TooLarge => call.make_room_for_large_value().await?,
            outcome => return outcome,
        }
    }
    call.look_up(move |connection| read(connection, &key, limits::VALUE_BYTES)).await
}

fn read(connection: &Connection, key: &str, most_bytes: usize) -> Result<Option<Entry>> {
    let mut select =
        connection.prepare_cached("SELECT value, revision, updated_at, expires_at FROM kv WHERE key = ?1")?;
    let mut rows = select.query([key])?;
    let Some(row) = rows.next()? else {
        // The function says what is wrong with a key that could never be stored.
        integer(connection, "SELECT kv_get(?1) IS NULL", [key])?;
        return Ok(None);
    };
    // Other programs can store values that are too large to send.
    let bytes = row.get_ref(0)?.as_bytes().map_or(0, <[u8]>::len);
    if bytes > most_bytes {
        fail!(
            TooLarge,
            "the value has {bytes} bytes, and the limit is 1 MiB; read it in parts with kv_query: \
             SELECT substr(value, 1, 20000) FROM kv WHERE key = ?"
        );
    }
    Ok(Some(Entry {
        value: row.get(0)?,
        revision: row.get(1)?,
        updated_at: row.get(2)?,
        expires_at: row.get(3)?,
    }))
}

pub struct Delete {
    pub key: String,
    /// Delete only if the key is at this revision.
    pub if_revision: Option<i64>,
    /// Erase its history too.
    pub purge: bool,
}

/// Returns false if there was nothing to delete.
pub async fn delete(call: &Call<'_>, request: Delete) -> Result<bool> {
    let purge = request.purge;
    let deleted = call.write(move |connection| remove(connection, &request)).await?;
    if purge {
        call.engine.store.erase().await;
    }
    Ok(deleted)
}

fn remove(connection: &Connection, request: &Delete) -> Result<bool> {
    let Delete { key, if_revision, purge } = request;
    let Some(deleted) = integer(connection, "SELECT kv_delete(?1, ?2)", params![key, if_revision])? else {
        return Err(conflict(*if_revision, revision_of(connection, key)?));
    };
    let purged = *purge && integer(connection, "SELECT kv_purge(?1)", [key])? == Some(1);
    Ok(deleted == 1 || purged)
}

fn revision_of(connection: &Connection, key: &str) -> Result<Option<i64>> {
    integer(connection, "SELECT revision FROM kv WHERE key = ?1", [key])
}

fn conflict(expected: Option<i64>, current: Option<i64>) -> Failure {
    let current = current.map_or("0 (the key is absent)".into(), |revision| revision.to_string());
    failure!(
        Conflict,
        "nothing was changed: if_revision is {}, but the current revision is {current}; \
         read the key again with kv_get, then retry",
        expected.unwrap_or_default()
    )
}
