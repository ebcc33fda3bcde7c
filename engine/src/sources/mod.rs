//! The databases that a caller may use, as the [`Source`]s that a worker opens. To that caller, no other database exists.

pub mod patterns;
pub mod sql;

use std::path::PathBuf;

use analysis::text::{did_you_mean, listed, nearest, shortened};
use worker::{Pattern, Result, Source, fail};

use crate::LOG_TARGET;
use crate::call::Call;
use crate::served::Database;

/// A caller may pick the database by either of its names.
#[derive(Clone)]
pub struct AllowedDatabase {
    /// The name that the server was started with: the file's stem, or the one given with `NAME=`.
    pub given_name: String,
    /// The DATABASE in the keys of its lessons. It equals the given name until `reading::databases` looks it up, and
    /// nearly always afterwards.
    pub name: String,
    pub path: PathBuf,
    hidden: Vec<Pattern>,
}

impl AllowedDatabase {
    pub fn of(database: Database, hidden: Vec<Pattern>) -> Self {
        Self { given_name: database.name.clone(), name: database.name, path: database.path, hidden }
    }

    pub fn source(&self) -> Source {
        Source::new(self.path.clone(), self.hidden.clone())
    }
}

/// The databases that the caller may use. This does not read the store, so each `name` is the given name.
pub async fn allowed(call: &Call<'_>) -> Result<Vec<AllowedDatabase>> {
    patterns::check_callers_patterns(call).await?;
    let mut allowed = Vec::new();
    for database in call.databases().await.iter() {
        if call.restrictions().allows_database(&database.name) {
            let hidden = patterns::for_database(call, database).await?;
            allowed.push(AllowedDatabase::of(database.clone(), hidden));
        }
    }
    if allowed.is_empty() {
        let names = call.restrictions().databases.as_deref().unwrap_or_default();
        let served: Vec<&String> = call.databases().await.iter().map(|database| &database.name).collect();
        tracing::error!(target: LOG_TARGET, "a key has --database {names:?}, but the databases are named {served:?}");
    }
    Ok(allowed)
}

/// Every caller may query the store. If the store's file is also a DATABASE, that database's restrictions still
/// apply.
pub async fn store(call: &Call<'_>) -> Result<AllowedDatabase> {
    let mut hidden = Vec::new();
    for database in
        call.engine.given_databases().iter().filter(|database| call.engine.is_store(&database.path))
    {
        if call.restrictions().allows_database(&database.name) {
            patterns::check_callers_patterns(call).await?;
            hidden.extend(patterns::for_database(call, database).await?);
        } else {
            hidden.push(Pattern::every_table());
        }
    }
    Ok(AllowedDatabase::of(call.engine.store_as_database(), hidden))
}

/// Finds a database by either of its names. With no name, gives the first.
pub fn pick(allowed: &[AllowedDatabase], name: Option<&str>) -> Result<AllowedDatabase> {
    let Some(first) = allowed.first() else {
        fail!(
            Refused,
            "this key may use none of the server's databases; its log has their names, and its owner must make the key again with one of them"
        );
    };
    let name = name.unwrap_or_default().trim();
    if name.is_empty() {
        return Ok(first.clone());
    }
    let by_given_name = allowed.iter().find(|database| database.given_name.eq_ignore_ascii_case(name));
    let found =
        by_given_name.or_else(|| allowed.iter().find(|database| database.name.eq_ignore_ascii_case(name)));
    if let Some(database) = found {
        return Ok(database.clone());
    }
    let names: Vec<&str> = allowed.iter().map(|database| database.name.as_str()).collect();
    fail!(
        NotFound,
        "there is no database {:?}; this server has {}.{}",
        shortened(name, 80),
        listed(&names, "and"),
        did_you_mean(&nearest(name, names.iter().copied()))
    )
}
