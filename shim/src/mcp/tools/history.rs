//! `kv_history` and `kv_restore`. Their SQL is in the engine's `memory/history.rs`.

use engine::memory::{self, Versions};
use engine::{Call, Features, PageRequest, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Definition, Effect, Tool};

/// List replaced and deleted versions, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Leave out for the whole store
    key: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Tool for History {
    const NAME: &str = "kv_history";
    const EFFECT: Effect = Effect::Reads;
    type Output = Versions;

    fn listed(definition: Definition, features: Features) -> Option<Definition> {
        features.history.then_some(definition)
    }

    async fn run(self, call: &Call<'_>) -> Result<Versions> {
        memory::history(call, self.key, PageRequest { limit: self.limit, cursor: self.cursor }).await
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

    fn listed(definition: Definition, features: Features) -> Option<Definition> {
        features.history.then_some(definition)
    }

    async fn run(self, call: &Call<'_>) -> Result<Restored> {
        Ok(Restored { revision: memory::restore(call, self.key, self.revision).await? })
    }
}
