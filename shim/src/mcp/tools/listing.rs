//! `kv_list` and `kv_search`: finding keys.

use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paging::Paging;
use super::{Call, Effect, Tool, row_limit, timestamp};
use crate::cell;
use crate::cursor::Cursors;
use crate::failure::Result;

const DEFAULT_MATCHES: usize = 10;

/// The keys from `?2` on that start with `?1`. A range keeps the prefix plain text, as a pattern would not,
/// and those four bytes sort after any character.
macro_rules! keys_from {
    () => {
        "key >= ?2 AND key < ?1 || x'ffffffff'"
    };
}

/// List keys in order, or the latest changes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Only keys that start with this
    #[serde(default)]
    prefix: String,
    /// Newest first, with times and previews
    #[serde(default)]
    recent: bool,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    keys: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    entries: Option<Vec<Recent>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Recent {
    key: String,
    updated_at: String,
    preview: String,
}

impl Tool for List {
    const NAME: &str = "kv_list";
    const EFFECT: Effect = Effect::Reads;
    type Output = Listed;

    async fn run(self, call: &Call<'_>) -> Result<Listed> {
        let cursors = Cursors::of((Self::NAME, &self.prefix, self.recent));
        let paging = Paging { limit: row_limit(self.limit, usize::MAX)?, budget: call.budget(), cursors };
        let list = if self.recent { by_recency } else { by_key };
        call.server
            .store
            .scan(move |connection| list(connection, &self.prefix, self.cursor.as_deref(), &paging))
            .await
    }
}

fn by_key(connection: &Connection, prefix: &str, cursor: Option<&str>, paging: &Paging) -> Result<Listed> {
    let after: Option<String> = paging.cursors.read(cursor)?;
    let mut select = connection.prepare_cached(concat!(
        "SELECT key FROM kv WHERE ",
        keys_from!(),
        " AND key IS NOT ?3 ORDER BY key"
    ))?;
    let rows = select.query(params![prefix, after.as_deref().unwrap_or(prefix), after])?;
    let (keys, next_cursor) =
        paging.fill(rows, |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(0)?)))?;
    Ok(Listed { keys, entries: None, next_cursor })
}

fn by_recency(
    connection: &Connection,
    prefix: &str,
    cursor: Option<&str>,
    paging: &Paging,
) -> Result<Listed> {
    let before = paging.cursors.read(cursor)?.unwrap_or(i64::MAX);
    let range = if prefix.is_empty() { "" } else { concat!(keys_from!(), " AND") };
    let sql = format!(
        "SELECT key, updated_at, value, revision FROM kv WHERE {range} revision < ?3 ORDER BY revision DESC"
    );
    let mut select = connection.prepare_cached(&sql)?;
    let (items, next_cursor) = paging.fill(select.query(params![prefix, prefix, before])?, |row| {
        let entry = Recent {
            key: row.get(0)?,
            updated_at: timestamp(row.get(1)?),
            preview: cell::preview(row.get_ref(2)?),
        };
        Ok(((entry.key.clone(), entry), row.get::<_, i64>(3)?))
    })?;
    let (keys, entries) = items.into_iter().unzip();
    Ok(Listed { keys, entries: Some(entries), next_cursor })
}

/// The first keys that start with `prefix`.
pub fn keys_from(connection: &Connection, prefix: &str, count: usize) -> Result<Vec<String>> {
    let mut select =
        connection.prepare_cached(concat!("SELECT key FROM kv WHERE ", keys_from!(), " ORDER BY key"))?;
    Ok(select.query_map([prefix, prefix], |row| row.get(0))?.take(count).collect::<rusqlite::Result<_>>()?)
}

/// Shows `visit` each entry under `prefix`: the rest of its key, and its value as text.
pub fn for_each_under(
    connection: &Connection,
    prefix: &str,
    mut visit: impl FnMut(&str, &str),
) -> Result<()> {
    let mut select = connection.prepare_cached(concat!("SELECT key, value FROM kv WHERE ", keys_from!()))?;
    let mut rows = select.query([prefix, prefix])?;
    while let Some(row) = rows.next()? {
        visit(&cell::plain(row.get_ref(0)?)[prefix.len()..], &cell::plain(row.get_ref(1)?));
    }
    Ok(())
}

/// Find entries by the words in their keys and values, best first. Use it when you do not know the key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Plain words, or a question
    query: String,
    /// Only keys that start with this
    #[serde(default)]
    prefix: String,
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    matches: Vec<Match>,
}

#[derive(Serialize, JsonSchema)]
struct Match {
    key: String,
    snippet: String,
}

impl Tool for Search {
    const NAME: &str = "kv_search";
    const EFFECT: Effect = Effect::Reads;
    type Output = Found;

    async fn run(self, call: &Call<'_>) -> Result<Found> {
        let paging = Paging {
            limit: row_limit(self.limit, DEFAULT_MATCHES)?,
            budget: call.budget(),
            cursors: Cursors::of(()),
        };
        let search = move |connection: &Connection| {
            let mut select = connection
                .prepare_cached(concat!("SELECT key, snippet FROM kv_search(?3) WHERE ", keys_from!()))?;
            let rows = select.query([&self.prefix, &self.prefix, &self.query])?;
            let (matches, _) =
                paging.fill(rows, |row| Ok((Match { key: row.get(0)?, snippet: row.get(1)? }, ())))?;
            Ok(Found { matches })
        };
        call.server.store.scan(search).await
    }
}
