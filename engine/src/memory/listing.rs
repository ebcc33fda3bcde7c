//! The keys that start with a prefix.

use analysis::text::{plain, shortened};
use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::Serialize;

use super::Time;
use super::paging::Paging;
use crate::call::Call;
use crate::cursor::{Cursors, PageRequest};
use crate::failure::Result;
use crate::limits;
use crate::turns::Work;

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    pub keys: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<Vec<Recent>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Recent {
    pub key: String,
    pub updated_at: Time,
    pub preview: String,
}

/// In order of key.
pub async fn list(call: &Call<'_>, prefix: String, page: PageRequest) -> Result<Listed> {
    let paging = paging(call, &prefix, false, &page)?;
    let after: Option<String> = paging.cursors.read(&page)?;
    call.read(Work::Read, move |connection| {
        let sql = concat!("SELECT key FROM kv WHERE ", in_key_range!(), " AND key IS NOT ?3 ORDER BY key");
        let mut select = connection.prepare_cached(sql)?;
        let rows = select.query(params![prefix, after.as_ref().unwrap_or(&prefix), after])?;
        let (keys, next_cursor) = paging.fill(rows, |row| {
            let key: String = row.get(0)?;
            Ok((key.clone(), key))
        })?;
        Ok(Listed { keys, entries: None, next_cursor })
    })
    .await
}

/// Newest first, with times and previews.
pub async fn list_recent(call: &Call<'_>, prefix: String, page: PageRequest) -> Result<Listed> {
    let paging = paging(call, &prefix, true, &page)?;
    let before = paging.cursors.read(&page)?.unwrap_or(i64::MAX);
    call.read(Work::Read, move |connection| {
        // Without a range of keys, the index on revision serves the order.
        let range = if prefix.is_empty() { "" } else { concat!(in_key_range!(), " AND") };
        let mut select = connection.prepare_cached(&format!(
            "SELECT key, updated_at, value, revision FROM kv WHERE {range} revision < ?3 ORDER BY revision DESC"
        ))?;
        let (items, next_cursor) = paging.fill(select.query(params![prefix, prefix, before])?, |row| {
            let key: String = row.get(0)?;
            let preview = shortened(&plain(row.get_ref(2)?), limits::PREVIEW_CHARS);
            let entry = Recent { key: key.clone(), updated_at: row.get(1)?, preview };
            Ok(((key, entry), row.get::<_, i64>(3)?))
        })?;
        let (keys, entries) = items.into_iter().unzip();
        Ok(Listed { keys, entries: Some(entries), next_cursor })
    })
    .await
}

fn paging(call: &Call, prefix: &str, recent: bool, page: &PageRequest) -> Result<Paging> {
    let mut budget = call.budget();
    budget.spend(&Listed { keys: Vec::new(), entries: Some(Vec::new()), next_cursor: Some(String::new()) });
    Ok(Paging {
        limit: page.limit_or(usize::MAX)?,
        budget,
        cursors: Cursors::of(("kv_list", prefix, recent)),
    })
}

/// The first `count` keys, whatever their size.
pub async fn first_keys(call: &Call<'_>, prefix: String, count: usize) -> Result<Vec<String>> {
    call.read(Work::Read, move |connection| {
        let sql = concat!("SELECT key FROM kv WHERE ", in_key_range!(), " ORDER BY key");
        let mut select = connection.prepare_cached(sql)?;
        let keys = select.query_map([&prefix, &prefix], |row| row.get(0))?;
        Ok(keys.take(count).collect::<rusqlite::Result<_>>()?)
    })
    .await
}

/// Shows `visit` each entry under `prefix`: the rest of its key, and its value as text.
pub fn for_each_under(
    connection: &Connection,
    prefix: &str,
    mut visit: impl FnMut(&str, &str),
) -> Result<()> {
    let mut select =
        connection.prepare_cached(concat!("SELECT key, value FROM kv WHERE ", in_key_range!()))?;
    let mut rows = select.query([prefix, prefix])?;
    while let Some(row) = rows.next()? {
        visit(&plain(row.get_ref(0)?)[prefix.len()..], &plain(row.get_ref(1)?));
    }
    Ok(())
}
