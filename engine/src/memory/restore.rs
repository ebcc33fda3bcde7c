//! Undoing a change, and putting a key or a folder back as it was.

use analysis::budget::Budget;
use analysis::text::{plain, shortened};
use rusqlite::{Connection, OptionalExtension, params};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::entries::check_revision;
use super::{Moment, integer, last_revision, migrate, texts};
use crate::call::Call;
use crate::failure::Result;
use crate::limits;

pub enum Restore {
    /// Writes the version at `revision` again. With none, undoes the last change that is not already undone.
    Version {
        key: String,
        revision: Option<i64>,
        if_revision: Option<i64>,
    },
    Key {
        key: String,
        as_of: Moment,
        if_revision: Option<i64>,
    },
    /// The empty name is the whole store.
    Folder {
        name: String,
        as_of: Moment,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct Restored {
    pub revision: i64,
    pub count: usize,
    pub restored: Vec<RestoredKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub hint: Option<Hint>,
}

/// Why a rewind may not have done what the caller had in mind. In JSON it is a sentence.
pub enum Hint {
    NothingDiffers { name: String, revision: i64 },
    MovedIn { source: String, revision: i64 },
}

impl Hint {
    /// `as_of` is what the door calls that argument.
    pub fn sentence(&self, as_of: &str) -> String {
        let shown = |name| shortened(name, limits::PREVIEW_CHARS);
        match self {
            Self::NothingDiffers { name, revision } => {
                format!(
                    "nothing in {:?} differs from revision {revision}; check the name and {as_of}",
                    shown(name)
                )
            }
            Self::MovedIn { source, revision } => format!(
                "keys that were moved here since are removed, and not moved back. One came from {:?}; \
                 to have it there again, rewind its folder too, with {as_of} {revision}",
                shown(source)
            ),
        }
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.sentence("as_of"))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct RestoredKey {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
}

/// Gives as many of the keys that changed as fit. A dry run gives the same, and changes nothing.
pub async fn restore(call: &Call<'_>, request: Restore, dry_run: bool) -> Result<Restored> {
    let budget = call.budget();
    call.write(move |connection| {
        if !dry_run {
            return apply(connection, &request, budget);
        }
        // If it fails, the whole call is rolled back.
        connection.execute_batch("SAVEPOINT dry_run")?;
        let restored = apply(connection, &request, budget)?;
        connection.execute_batch("ROLLBACK TO dry_run; RELEASE dry_run")?;
        Ok(Restored { revision: last_revision(connection)?, ..restored })
    })
    .await
}

fn apply(connection: &Connection, request: &Restore, budget: Budget) -> Result<Restored> {
    migrate(connection)?;
    let before = last_revision(connection)?;
    let hint = match request {
        Restore::Version { key, revision, if_revision } => {
            check_revision(connection, key, *if_revision)?;
            integer(connection, "SELECT kv_restore(?1, ?2)", params![key, revision])?;
            None
        }
        Restore::Key { key, as_of, if_revision } => {
            check_revision(connection, key, *if_revision)?;
            rewind(connection, key, *as_of)?
        }
        Restore::Folder { name, as_of } if name.is_empty() || name.ends_with('/') => {
            rewind(connection, name, *as_of)?
        }
        Restore::Folder { name, as_of } => rewind(connection, &format!("{name}/"), *as_of)?,
    };
    changed_since(connection, before, hint, budget)
}

/// Returns a hint, if the outcome may not be what the caller had in mind.
fn rewind(connection: &Connection, name: &str, as_of: Moment) -> Result<Option<Hint>> {
    let revision = as_of.revision(connection)?;
    if integer(connection, "SELECT kv_rewind(?1, ?2)", params![name, revision])? == Some(0) {
        return Ok(Some(Hint::NothingDiffers { name: name.to_owned(), revision }));
    }
    if name.is_empty() {
        return Ok(None);
    }
    let moved_in = "SELECT moved_from FROM kv_changes(?1, ?2)
                    WHERE (key = ?2 OR ?2 GLOB '*/') AND substr(moved_from, 1, length(?2)) <> ?2";
    // A purge can stop the list, which is no reason to fail the rewind.
    let sources = texts(connection, moved_in, params![revision, name], 1).unwrap_or_default();
    Ok(sources.into_iter().next().map(|source| Hint::MovedIn { source, revision }))
}

fn changed_since(
    connection: &Connection,
    before: i64,
    hint: Option<Hint>,
    mut budget: Budget,
) -> Result<Restored> {
    let keys = texts(connection, "SELECT key FROM kv_changes(?1)", [before], usize::MAX)?;
    let mut restored =
        Restored { revision: last_revision(connection)?, count: keys.len(), restored: Vec::new(), hint };
    budget.spend(&restored);
    let mut select = connection.prepare_cached("SELECT value FROM kv WHERE key = ?1")?;
    for key in keys {
        let preview =
            select.query_one([&key], |row| Ok(shortened(&plain(row.get_ref(0)?), limits::PREVIEW_CHARS)));
        let changed = RestoredKey { preview: preview.optional()?, key };
        if !budget.take(&changed) {
            break;
        }
        restored.restored.push(changed);
    }
    Ok(restored)
}
