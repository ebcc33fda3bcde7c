//! `kv_history`, `kv_restore` and `kv_changes`.

use engine::memory::{self, ListChanges, Moment, Restored, Rewind, Versions, as_folder};
use engine::{Call, PageRequest, Result, fail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Target, Tool};

/// List replaced and deleted versions, newest first.
#[derive(Deserialize, JsonSchema)]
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

    async fn run(self, call: &Call<'_>) -> Result<Versions> {
        memory::history(call, self.key, PageRequest { limit: self.limit, cursor: self.cursor }).await
    }
}

/// Undo the last change to a key; each call goes further back. With as_of (a revision, a time, or such as
/// "10 minutes ago"), put a key or a folder back as it was then, removing keys made since.
#[derive(Deserialize, JsonSchema)]
pub struct Restore {
    key: Option<String>,
    /// Write this version from kv_history instead
    revision: Option<i64>,
    if_revision: Option<i64>,
    /// A folder, or "" for the whole store
    prefix: Option<String>,
    as_of: Option<Moment>,
    /// With as_of, undo only their changes
    author: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

impl Tool for Restore {
    const NAME: &str = "kv_restore";
    const EFFECT: Effect = Effect::Writes;
    type Output = Restored;

    async fn run(self, call: &Call<'_>) -> Result<Restored> {
        let Self { key, revision, if_revision, prefix, as_of, author, dry_run } = self;
        let request = match (Target::of(Self::NAME, key, prefix)?, as_of) {
            // Some models send an empty text for each argument that they do not use.
            (_, None) if author.as_ref().is_some_and(|name| !name.is_empty()) => {
                fail!(Invalid, "author needs as_of: the revision or the time at which to start")
            }
            (_, Some(_)) if author.as_deref() == Some("") => {
                fail!(
                    Invalid,
                    "author is empty; give a name from kv_changes, or leave it out to undo everyone's changes"
                )
            }
            (Target::Key(key), None) => memory::Restore::Version { key, revision, if_revision },
            (Target::Prefix(_), None) => {
                fail!(
                    Invalid,
                    "a prefix needs as_of: the revision or the time to go back to, as kv_changes gives them"
                )
            }
            _ if revision.is_some() => fail!(Invalid, "give revision or as_of, not both"),
            (Target::Key(name), Some(as_of)) => {
                memory::Restore::Rewind(Rewind { name, as_of, author, if_revision, previewed_at: None })
            }
            _ if if_revision.is_some() => {
                fail!(Invalid, "if_revision is for one key; leave it out with a prefix")
            }
            (Target::Prefix(name), Some(as_of)) => memory::Restore::Rewind(Rewind {
                name: as_folder(&name),
                as_of,
                author,
                if_revision,
                previewed_at: None,
            }),
        };
        memory::restore(call, request, dry_run).await
    }
}

/// List who changed which keys since a revision or a time, oldest first. Pass the result's revision as the next
/// since.
#[derive(Deserialize, JsonSchema)]
pub struct Changes {
    since: Option<Moment>,
    #[serde(default)]
    prefix: String,
    /// If there is none yet, wait for one; up to 50
    wait_seconds: Option<f64>,
    limit: Option<usize>,
}

impl Tool for Changes {
    const NAME: &str = "kv_changes";
    const EFFECT: Effect = Effect::Reads;
    type Output = memory::Changes;

    async fn run(self, call: &Call<'_>) -> Result<memory::Changes> {
        let Self { since, prefix, wait_seconds, limit } = self;
        memory::changes(call, ListChanges { since, prefix, wait_seconds, limit }).await
    }
}
