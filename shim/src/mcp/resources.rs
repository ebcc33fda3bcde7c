//! The resources `kv://all` and `kv://{key}`, and the completion of keys.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use rmcp::ErrorData;
use rmcp::model::{ArgumentInfo, CompletionInfo, Resource, ResourceContents, ResourceTemplate};
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::{Map, Value, json};

use super::{Answer, tools};
use crate::budget::json_size;
use crate::cell::{self, Cell};
use crate::failure::{Result, fail};
use crate::limits;
use crate::store::Store;
use crate::text::shortened;

const ALL: &str = "kv://all";

pub fn everything() -> Resource {
    Resource::new(ALL, "all")
        .with_description("The whole store, as one JSON object")
        .with_mime_type("application/json")
}

pub fn one_key() -> ResourceTemplate {
    ResourceTemplate::new("kv://{key}", "key")
        .with_description("The value of one key, which is percent-encoded")
        .with_mime_type("text/plain")
}

pub async fn read(store: &Store, uri: String) -> Answer<ResourceContents> {
    if uri == ALL {
        return Ok(
            ResourceContents::text(store.scan(read_all).await?, ALL).with_mime_type("application/json")
        );
    }
    let key = uri
        .strip_prefix("kv://")
        .and_then(|key| percent_decode_str(key).decode_utf8().ok())
        .map(String::from);
    let contents = match key {
        Some(key) => {
            let uri = uri.clone();
            store.lookup(move |connection| read_key(connection, &key, &uri)).await?
        }
        None => None,
    };
    contents.ok_or_else(|| {
        let message = format!("resource not found: {}; kv_list gives the keys", shortened(&uri, 200));
        ErrorData::resource_not_found(message, Some(json!({"uri": uri})))
    })
}

fn read_key(connection: &Connection, key: &str, uri: &str) -> Result<Option<ResourceContents>> {
    let mut select = connection.prepare_cached("SELECT value FROM kv WHERE key = ?1")?;
    let mut rows = select.query([key])?;
    let Some(row) = rows.next()? else { return Ok(None) };
    let value = tools::within_limit(row.get_ref(0)?)?;
    Ok(Some(match value.as_bytes() {
        Ok(bytes) if matches!(value, ValueRef::Blob(_)) || str::from_utf8(bytes).is_err() => {
            ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri)
                .with_mime_type("application/octet-stream")
        }
        _ => ResourceContents::text(cell::plain(value), uri).with_mime_type("text/plain"),
    }))
}

fn read_all(connection: &Connection) -> Result<String> {
    let mut select = connection.prepare("SELECT key, value FROM kv ORDER BY key")?;
    let mut rows = select.query([])?;
    let (mut all, mut bytes) = (Map::new(), 1);
    while let Some(row) = rows.next()? {
        let (key, value): (String, _) = (row.get(0)?, Cell::whole(row.get_ref(1)?));
        bytes += json_size(&key) + json_size(&value) + 2;
        // Past the limit, the rest is only measured.
        if bytes <= limits::VALUE_BYTES {
            all.insert(key, json!(value));
        }
    }
    if bytes > limits::VALUE_BYTES {
        fail!(
            "{ALL} would have {bytes} bytes, and the limit is 1 MiB; use kv_list, kv_search or kv://{{key}} instead"
        );
    }
    Ok(Value::Object(all).to_string())
}

pub async fn complete_key(store: &Store, argument: ArgumentInfo) -> Answer<CompletionInfo> {
    const MOST: usize = CompletionInfo::MAX_VALUES;
    let mut keys = match argument.name.as_str() {
        "key" | "focus" => {
            store.scan(move |connection| tools::keys_from(connection, &argument.value, MOST + 1)).await?
        }
        _ => Vec::new(),
    };
    let has_more = keys.len() > MOST;
    keys.truncate(MOST);
    CompletionInfo::with_pagination(keys, None, has_more)
        .map_err(|message| ErrorData::internal_error(message, None))
}
