//! Listing keys: by prefix for `kv_list`, with counts by folder.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use analysis::budget::Budget;
use rusqlite::{Connection, Row, params};
use schemars::JsonSchema;
use serde::Serialize;
use worker::Result;
use worker::cell::Cell;
use worker::cursor::{Cursors, PageRequest};

use super::paging::Paging;
use super::{Time, preview, texts};
use crate::call::Call;
use crate::runtime::Work;

const SELECT_KEYS: &str = concat!("SELECT key FROM kv WHERE ", in_key_range!(), " ORDER BY key");

pub struct List {
    pub prefix: String,
    /// Newest first, with times and previews. Otherwise in order of key.
    pub recent: bool,
    /// With times and values.
    pub values: bool,
    pub page: PageRequest,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    pub keys: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<Vec<ListedEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folders: Option<Vec<Folder>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedEntry {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Cell>,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Folder {
    pub prefix: String,
    pub count: usize,
}

/// If a list in key order needs several pages, the first page also counts the keys by folder.
pub async fn list(call: &Call<'_>, request: List) -> Result<Listed> {
    let (mut budget, limit) = (call.budget(), request.page.limit_or(usize::MAX)?);
    let empty =
        Listed { keys: vec![], entries: Some(vec![]), folders: None, next_cursor: Some(String::new()) };
    budget.spend(&empty);
    let cursors = Cursors::of(("kv_list", &request.prefix, request.recent));
    call.read(Work::Read, move |connection| {
        let paging = Paging { limit, budget, cursors };
        if request.recent {
            return newest_first(connection, &request, &paging);
        }
        let listed = by_key(connection, &request, &paging)?;
        if listed.next_cursor.is_none() || request.page.cursor().is_some() {
            return Ok(listed);
        }
        let folders = folders_under(connection, &request.prefix, Budget::new(budget.left() / 4))?;
        let mut budget = budget;
        budget.spend(&("folders", &folders));
        let listed = by_key(connection, &request, &Paging { budget, ..paging })?;
        Ok(Listed { folders, ..listed })
    })
    .await
}

fn by_key(connection: &Connection, request: &List, paging: &Paging) -> Result<Listed> {
    let (prefix, after) = (&request.prefix, paging.cursors.read::<String>(&request.page)?);
    let columns = if request.values { "key, updated_at, value" } else { "key" };
    let mut select = connection.prepare_cached(&format!(
        "SELECT {columns} FROM kv WHERE {} AND key IS NOT ?3 ORDER BY key",
        in_key_range!()
    ))?;
    let rows = select.query(params![prefix, after.as_ref().unwrap_or(prefix), after])?;
    if request.values {
        let (items, next_cursor) =
            paging.fill(rows, |row| key_and_entry(row, request, paging, row.get::<_, String>(0)?))?;
        return Ok(with_entries(items, next_cursor));
    }
    let (keys, next_cursor) = paging.fill(rows, |row| {
        let key: String = row.get(0)?;
        Ok((key.clone(), key))
    })?;
    Ok(Listed { keys, entries: None, folders: None, next_cursor })
}

fn newest_first(connection: &Connection, request: &List, paging: &Paging) -> Result<Listed> {
    let (prefix, before) = (&request.prefix, paging.cursors.read(&request.page)?.unwrap_or(i64::MAX));
    // Without a key range, SQLite uses the index on revision for the order.
    let range = if prefix.is_empty() { "" } else { concat!(in_key_range!(), " AND") };
    let value = if request.values { "value" } else { "kv_body(value)" };
    let mut select = connection.prepare_cached(&format!(
        "SELECT key, updated_at, {value}, revision FROM kv WHERE {range} revision < ?3 ORDER BY revision DESC"
    ))?;
    let rows = select.query(params![prefix, prefix, before])?;
    let (items, next_cursor) =
        paging.fill(rows, |row| key_and_entry(row, request, paging, row.get::<_, i64>(3)?))?;
    Ok(with_entries(items, next_cursor))
}

/// Reads a row of key, updated_at and value.
fn key_and_entry<Position: Serialize>(
    row: &Row,
    request: &List,
    paging: &Paging,
    position: Position,
) -> Result<((String, ListedEntry), Position)> {
    let (key, value): (String, _) = (row.get(0)?, row.get_ref(2)?);
    let mut entry = ListedEntry { key: key.clone(), value: None, updated_at: row.get(1)?, preview: None };
    if request.values {
        // The placeholder makes the field's name count towards the size.
        entry.value = Some(Cell::Null);
        entry.value = Some(Cell::within(value, paging.bytes_left_for_value(&(&key, &entry), &position)));
    } else {
        entry.preview = Some(preview(value));
    }
    Ok(((key, entry), position))
}

fn with_entries(items: Vec<(String, ListedEntry)>, next_cursor: Option<String>) -> Listed {
    let (keys, entries) = items.into_iter().unzip();
    Listed { keys, entries: Some(entries), folders: None, next_cursor }
}

/// The first `count` keys with the prefix, with no byte budget.
pub async fn first_keys(call: &Call<'_>, prefix: String, count: usize) -> Result<Vec<String>> {
    call.read(Work::Read, move |connection| keys_under(connection, &prefix, count)).await
}

pub(super) fn keys_under(connection: &Connection, prefix: &str, count: usize) -> Result<Vec<String>> {
    texts(connection, SELECT_KEYS, [prefix, prefix], count)
}

/// Counts the keys in each folder directly under a prefix. Keys in no such folder, and the smallest folders if not
/// all fit the budget, are counted under the prefix itself. `None` if not even that fits.
fn folders_under(connection: &Connection, prefix: &str, mut budget: Budget) -> Result<Option<Vec<Folder>>> {
    let (total, largest) = count_by_folder(connection, prefix, budget.left())?;
    let mut rest = Folder { prefix: prefix.to_owned(), count: total };
    if !budget.take(&rest) {
        return Ok(None);
    }
    let mut folders = Vec::new();
    for (Reverse(count), prefix) in largest.into_sorted_vec() {
        let folder = Folder { prefix, count };
        if budget.take(&folder) {
            rest.count -= count;
            folders.push(folder);
        }
    }
    if rest.count > 0 {
        folders.push(rest);
    }
    folders.sort_by(|a, b| a.prefix.cmp(&b.prefix));
    Ok(Some(folders))
}

/// A heap with the smallest folder on top.
type Largest = BinaryHeap<(Reverse<usize>, String)>;

/// The total number of keys, and as many of the largest folders as could fit in `bytes`.
fn count_by_folder(connection: &Connection, prefix: &str, bytes: usize) -> Result<(usize, Largest)> {
    let most = bytes / r#"{"prefix":"/","count":1}"#.len();
    let (mut total, mut largest) = (0, Largest::new());
    let mut keep = |ended: Option<(String, usize)>| {
        if let Some((name, count)) = ended {
            largest.push((Reverse(count), name));
        }
        if largest.len() > most {
            largest.pop();
        }
    };
    let mut select = connection.prepare_cached(SELECT_KEYS)?;
    let mut rows = select.query([prefix, prefix])?;
    // The keys are sorted, so those of one folder are adjacent.
    let mut current: Option<(String, usize)> = None;
    while let Some(row) = rows.next()? {
        total += 1;
        let key = row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?;
        let Some(slash) = key[prefix.len()..].find('/') else { continue };
        let folder = &key[..=prefix.len() + slash];
        match &mut current {
            Some((name, count)) if name == folder => *count += 1,
            _ => keep(current.replace((folder.to_owned(), 1))),
        }
    }
    keep(current);
    Ok((total, largest))
}
