//! Undoing a change, and putting a key or a folder back as it was.

use analysis::budget::Budget;
use analysis::text::shortened;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Rows, params};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use worker::{Result, fail};

use super::changes::burst_up_to;
use super::entries::check_revision;
use super::{Moment, integer, is_folder, last_revision, migrate, preview, texts};
use crate::call::Call;
use crate::limits;
use crate::runtime::Work;

pub enum Restore {
    /// Writes the version at `revision` again. With none, undoes the last change that is not already undone.
    Version {
        key: String,
        revision: Option<i64>,
        if_revision: Option<i64>,
    },
    Rewind(Rewind),
}

pub struct Rewind {
    /// A key, or a folder. The empty name is the whole store.
    pub name: String,
    pub as_of: Moment,
    /// Take back only this author's changes.
    pub author: Option<String>,
    pub if_revision: Option<i64>,
    /// The store's revision at a dry run. A write since then that would be taken back too fails the rewind.
    pub previewed_at: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Restored {
    pub revision: i64,
    pub count: usize,
    pub restored: Vec<RestoredKey>,
    /// The keys that could not be rewound.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<LeftKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub hint: Option<Hint>,
}

#[derive(Serialize, JsonSchema)]
pub struct RestoredKey {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LeftKey {
    pub key: String,
    pub reason: String,
}

/// Explains a rewind whose result may surprise the caller. It serialises as a sentence.
pub enum Hint {
    NothingDiffers { name: String, revision: i64 },
    NothingByAuthor { author: String },
    MovedIn { source: String, revision: i64 },
    MoreLeft { count: usize },
}

impl Hint {
    /// `as_of` is the argument's name as the caller knows it, such as `--as-of`.
    pub fn sentence(&self, as_of: &str) -> String {
        match self {
            Self::NothingDiffers { name, revision } => {
                let name = shortened(name, limits::PREVIEW_CHARS);
                format!("nothing in {name:?} differs from revision {revision}; check the name and {as_of}")
            }
            Self::NothingByAuthor { author } => {
                format!(
                    "{author:?} has no change there that can be taken back; check {as_of}, and the author's name in the log of changes"
                )
            }
            Self::MoreLeft { count } => format!("{count} more keys were left; a narrower folder lists them"),
            Self::MovedIn { source, revision } => format!(
                "keys that were moved here since are removed, and not moved back. One came from {:?}; \
                 to have it there again, rewind its folder too, with {as_of} {revision}",
                shortened(source, limits::PREVIEW_CHARS)
            ),
        }
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.sentence("as_of"))
    }
}

/// Lists as many of the changed keys as fit the budget. A dry run returns the same list, and changes nothing.
pub async fn restore(call: &Call<'_>, request: Restore, dry_run: bool) -> Result<Restored> {
    let budget = call.budget();
    let rewind = match request {
        Restore::Version { key, revision, if_revision } => {
            let work = move |connection: &Connection| {
                check_revision(connection, &key, if_revision)?;
                restore_version(connection, &key, revision, dry_run, budget)
            };
            return call.write(work).await;
        }
        Restore::Rewind(rewind) => rewind,
    };
    if dry_run {
        call.read(Work::Read, move |connection| rewind.preview(connection, budget)).await
    } else {
        call.write(move |connection| rewind.apply(connection, budget)).await
    }
}

/// Brings back what the last deletion took from a folder that is now empty. Returns the number of entries.
pub async fn restore_folder(call: &Call<'_>, folder: String) -> Result<usize> {
    let budget = call.budget();
    call.write(move |connection| {
        let Some((revision, _)) =
            burst_up_to(connection, &folder, i64::MAX)?.filter(|(_, change)| change == "delete")
        else {
            fail!(Stale, "{folder:?} has changed since it was deleted")
        };
        let (name, as_of) = (folder.clone(), Moment::Revision(revision));
        let rewind = Rewind { name, as_of, author: None, if_revision: None, previewed_at: None };
        Ok(rewind.apply(connection, budget)?.count)
    })
    .await
}

/// Restoring a version writes at most two keys, so its dry run is a real write that is rolled back.
fn restore_version(
    connection: &Connection,
    key: &str,
    revision: Option<i64>,
    dry_run: bool,
    budget: Budget,
) -> Result<Restored> {
    // On an error, the caller rolls back the whole call, and this savepoint with it.
    connection.execute_batch("SAVEPOINT restore")?;
    migrate(connection)?;
    let before = last_revision(connection)?;
    integer(connection, "SELECT kv_restore(?1, ?2)", params![key, revision])?;
    let restored = changed_since(connection, before, budget)?;
    if dry_run {
        connection.execute_batch("ROLLBACK TO restore")?;
    }
    connection.execute_batch("RELEASE restore")?;
    Ok(Restored { revision: last_revision(connection)?, ..restored })
}

impl Rewind {
    fn apply(&self, connection: &Connection, budget: Budget) -> Result<Restored> {
        migrate(connection)?;
        let revision = self.target(connection)?;
        let restored = self.differences(connection, revision, budget)?;
        integer(connection, "SELECT kv_rewind(?1, ?2, ?3)", params![self.name, revision, self.author])?;
        Ok(Restored { revision: last_revision(connection)?, ..restored })
    }

    fn preview(&self, connection: &Connection, budget: Budget) -> Result<Restored> {
        self.differences(connection, self.target(connection)?, budget)
    }

    /// The revision to go back to.
    fn target(&self, connection: &Connection) -> Result<i64> {
        check_revision(connection, &self.name, self.if_revision)?;
        let unseen = "SELECT 1 FROM kv_changes(?1, ?2) WHERE allow_gaps = 1 AND (?3 IS NULL OR author = ?3)";
        if let Some(seen) = self.previewed_at
            && connection.prepare_cached(unseen)?.exists(params![seen, self.name, self.author])?
        {
            fail!(Stale, "{:?} has changed since the dry run", self.name);
        }
        self.as_of.revision(connection)
    }

    fn differences(&self, connection: &Connection, revision: i64, budget: Budget) -> Result<Restored> {
        let mut select = connection
            .prepare_cached("SELECT key, kv_body(value), problem FROM kv_differences(?1, ?2, ?3)")?;
        let rows = select.query(params![self.name, revision, self.author])?;
        let mut restored = summarize(connection, rows, self.moved_in(connection, revision), budget)?;
        match &restored.left[..] {
            [LeftKey { key, reason }] if !is_folder(&self.name) => {
                fail!(
                    Refused,
                    "nothing was changed in {key:?}, because {reason}; restore a revision from its history"
                )
            }
            left if restored.count == 0
                && (left.is_empty() || self.author.is_some())
                && restored.hint.is_none() =>
            {
                restored.hint = Some(match self.author.clone() {
                    Some(author) => Hint::NothingByAuthor { author },
                    None => Hint::NothingDiffers { name: self.name.clone(), revision },
                });
            }
            _ => {}
        }
        Ok(restored)
    }

    /// A hint if a key was moved into this folder after `revision`, since the rewind will not move it back.
    fn moved_in(&self, connection: &Connection, revision: i64) -> Option<Hint> {
        if self.name.is_empty() {
            return None;
        }
        let moved_in = "SELECT moved_from FROM kv_changes(?1, ?2)
                        WHERE allow_gaps = 1 AND (key = ?2 OR ?2 GLOB '*/') AND substr(moved_from, 1, length(?2)) <> ?2
                          AND (?3 IS NULL OR author = ?3)";
        // If this fails, so does the rewind, with a better message.
        let source = texts(connection, moved_in, params![revision, self.name, self.author], 1).ok()?.pop()?;
        Some(Hint::MovedIn { source, revision })
    }
}

fn changed_since(connection: &Connection, before: i64, budget: Budget) -> Result<Restored> {
    let mut select = connection.prepare_cached(
        "SELECT key, (SELECT kv_body(value) FROM kv WHERE key = changed.key), NULL FROM kv_changes(?1) AS changed",
    )?;
    summarize(connection, select.query([before])?, None, budget)
}

/// Each row is a key, its `kv_body` or NULL, and the reason if it is left.
fn summarize(
    connection: &Connection,
    mut rows: Rows,
    hint: Option<Hint>,
    mut budget: Budget,
) -> Result<Restored> {
    let (mut count, mut restored, mut left) = (0, Vec::new(), Vec::new());
    let mut room = budget;
    while let Some(row) = rows.next()? {
        if let Some(reason) = row.get(2)? {
            left.push(LeftKey { key: row.get(0)?, reason });
            continue;
        }
        if count == restored.len() {
            let value = Some(row.get_ref(1)?).filter(|value| *value != ValueRef::Null);
            let changed = RestoredKey { key: row.get(0)?, preview: value.map(preview) };
            restored.extend(room.take(&changed).then_some(changed));
        }
        count += 1;
    }
    // The keys that were left get the room first, as the caller must know of them.
    let (left_count, revision) = (left.len(), last_revision(connection)?);
    let more_left = (left_count > 0).then_some(Hint::MoreLeft { count: left_count });
    // The revision may grow by as much as the count.
    budget.spend(&(
        Restored { revision, count, restored: vec![], left: vec![], hint: more_left },
        &hint,
        count,
    ));
    let fitting = left.into_iter().enumerate().take_while(|(place, key)| budget.take(key) || *place == 0);
    let left: Vec<_> = fitting.map(|(_, key)| key).collect();
    let restored = restored.into_iter().take_while(|key| budget.take(key)).collect();
    let hint =
        if left.len() < left_count { Some(Hint::MoreLeft { count: left_count - left.len() }) } else { hint };
    Ok(Restored { revision, count, restored, left, hint })
}
