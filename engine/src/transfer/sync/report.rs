//! What a sync did, or in a dry run would do.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::transfer::folder::files::Left;

const LISTED_CHANGES: usize = 1000;

#[derive(Serialize, Default)]
pub struct Synced {
    pub counts: BTreeMap<Action, u64>,
    pub first_changes: Vec<Change>,
    /// The notes in which two changes could not be merged, so both were kept.
    pub clashes: BTreeSet<String>,
    /// The entries that stay on this machine.
    pub stayed: u64,
    /// Whether a purge or an erasure went to the folder, or came from it.
    pub has_removals: bool,
    #[serde(flatten)]
    pub left: Left,
    /// All the files that were left as they have removed text.
    #[serde(skip)]
    pub(super) with_removed_text: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<GitOutcome>,
    /// Undoing the author `sync` back to this revision undoes what was done to the store.
    pub revision_before: i64,
}

#[derive(Serialize)]
pub struct Change {
    pub action: Action,
    pub key: String,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// This and the next three are done to the store.
    Created,
    Changed,
    Moved,
    Deleted,
    /// These two are done to the folder.
    Written,
    Removed,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GitOutcome {
    UpToDate,
    Pushed,
    NoRemote,
    /// These have git's message. The changes are committed.
    NotFetched(String),
    NotPushed(String),
}

impl Synced {
    pub(super) fn add(&mut self, action: Action, key: &str) {
        *self.counts.entry(action).or_default() += 1;
        if self.first_changes.len() < LISTED_CHANGES {
            self.first_changes.push(Change { action, key: key.to_owned() });
        }
    }
}
