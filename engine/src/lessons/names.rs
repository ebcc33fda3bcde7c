//! The name under which a database's lessons are kept, as in `schema/NAME/TABLE` and `query/NAME/QUESTION`.
//!
//! It is the file's stem, unless another file [owns](crate::owners) that. A name that the user gave with `NAME=` is
//! always used.

use std::sync::Arc;

use rusqlite::Connection;
use worker::lessons::{Folder, LessonKey, release};
use worker::restrictions::Restrictions;
use worker::{Result, fail};

use crate::owners::{Owner, OwnerKind, Owners};
use crate::served::Database;

/// The lesson names of a server's databases.
pub struct LessonNames {
    /// One for each of the server's databases, with its file as it is now.
    pub owners: Vec<Owner>,
    pub recorded: Owners,
}

impl LessonNames {
    pub fn read(connection: &Connection, databases: &[Database]) -> Result<Self> {
        let (mut owners, recorded) = (Vec::<Owner>::new(), Owners::read(connection, OwnerKind::Database)?);
        for database in databases {
            let mut owner = Owner::of_database(&database.name, &database.path);
            // A lesson name must not be the given name of another of this server's databases.
            let is_allowed = |name: &str| {
                let is_a_given_name = databases.iter().any(|other| other.name.eq_ignore_ascii_case(name));
                (name == database.name || !is_a_given_name) && owners.iter().all(|owner| owner.name != name)
            };
            if !database.is_named_by_user {
                owner.name = recorded.name_for(&owner, is_allowed);
            }
            owners.push(owner);
        }
        Ok(Self { owners, recorded })
    }
}

/// Call this in the transaction that is about to write `key`. If the key is a lesson, this records the owner of its
/// name.
pub fn before_writing(
    connection: &Connection,
    databases: impl FnOnce() -> Arc<[Database]>,
    restrictions: &Restrictions,
    key: &str,
) -> Result<()> {
    let Some(LessonKey { folder, database: name, .. }) = LessonKey::of(key) else { return Ok(()) };
    let databases = databases();
    let names = LessonNames::read(connection, &databases)?;
    // The error below reveals a database, so only a caller that may write that database's lessons gets it.
    let may_write_lesson = restrictions.allows_database(name)
        && restrictions.scope.as_ref().is_none_or(|scope| scope.covers(key));
    // Writing a key reveals nothing of its old value, so a caller whose lessons are withheld may still write one.
    release(connection, key)?;
    for (database, owner) in databases.iter().zip(&names.owners) {
        if owner.name == name && names.recorded.needs_recording(owner) {
            owner.record(connection)?;
        } else if owner.name != name && database.name == name && may_write_lesson {
            let folder = folder.prefix();
            fail!(
                Conflict,
                "nothing was written: this server's database is taught under {folder}{0}/, since {name:?} could be \
                 another file's name; use that, or start the server with {name}=PATH",
                owner.name
            );
        }
    }
    Ok(())
}

/// The recorded owners whose files still exist.
pub fn recorded_databases(connection: &Connection) -> Result<Vec<Database>> {
    let Owners(owners) = Owners::read(connection, OwnerKind::Database)?;
    let database = |owner: Owner| Database::new(Some(&owner.name), owner.path.into());
    Ok(owners.into_iter().map(database).filter(|database| database.path.exists()).collect())
}

pub fn has_lessons(connection: &Connection, name: &str) -> Result<bool> {
    // `0` is the character after `/`, so the range is every key under the folder.
    let mut select =
        connection.prepare_cached("SELECT 1 FROM kv WHERE key = ?1 UNION ALL SELECT 1 FROM kv WHERE key >= ?1 || '/' AND key < ?1 || '0'")?;
    for folder in Folder::ALL {
        if select.exists([format!("{}{name}", folder.prefix())])? {
            return Ok(true);
        }
    }
    Ok(false)
}
