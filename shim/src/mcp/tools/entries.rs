//! `kv_set`, `kv_get` and `kv_delete`. Their SQL is in the engine's `memory/entries.rs`.

use engine::memory::{self, Time};
use engine::text::shortened;
use engine::{Call, Cell, Features, Result, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Definition, Effect, Tool};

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
        let Self { key, value, ttl_seconds, if_revision, append } = self;
        let status = format!("stored {}", json!(shortened(&key, limits::PREVIEW_CHARS)));
        let stored = memory::set(call, memory::Set { key, value, ttl_seconds, if_revision, append }).await?;
        Ok(Stored { status, revision: stored.revision, replaced: stored.replaced })
    }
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
    value: Cell,
    revision: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Time>,
}

impl Tool for Get {
    const NAME: &str = "kv_get";
    const EFFECT: Effect = Effect::Reads;
    type Output = Entry;

    async fn run(self, call: &Call<'_>) -> Result<Entry> {
        let Some(entry) = memory::get(call, self.key).await? else {
            let value = Cell::Text(String::new());
            return Ok(Entry { found: false, value, revision: 0, updated_at: None, expires_at: None });
        };
        Ok(Entry {
            found: true,
            value: entry.value.to_cell(),
            revision: entry.revision,
            updated_at: Some(entry.updated_at),
            expires_at: entry.expires_at,
        })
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

    fn listed(mut definition: Definition, features: Features) -> Option<Definition> {
        if !features.history {
            definition.description = Some("Delete a key, for good.".into());
        }
        Some(definition)
    }

    async fn run(self, call: &Call<'_>) -> Result<Deleted> {
        let Self { key, if_revision, purge } = self;
        Ok(Deleted { deleted: memory::delete(call, memory::Delete { key, if_revision, purge }).await? })
    }
}
