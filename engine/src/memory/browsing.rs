//! A folder's subfolders and entries, for people.

use std::cmp::Reverse;

use rusqlite::{Connection, OptionalExtension, Row};
use serde::Serialize;
use worker::Result;

use super::{Time, integer, last_revision, preview};
use crate::call::Call;
use crate::runtime::Work;

const COUNT_KEYS: &str = concat!("SELECT count(*) FROM kv WHERE ", in_key_range!());
const SELECT_ENTRY: &str = "SELECT key, kv_body(value), updated_at, updated_by FROM kv WHERE";

pub struct Browse {
    /// The empty name is the whole store.
    pub folder: String,
    /// List each subfolder as one row with a count, and not its entries.
    pub collapse_folders: bool,
    /// The previous page's `next`.
    pub from: Option<String>,
    pub limit: usize,
}

pub struct Children {
    /// In order of name.
    pub children: Vec<Child>,
    pub next: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Child {
    Folder { prefix: String, count: usize },
    Entry { key: String, preview: String, updated_at: Time, updated_by: Option<String> },
}

/// A page of the entries in a folder, in order of name, with no need to read the rest.
pub async fn browse(call: &Call<'_>, request: Browse) -> Result<Children> {
    call.read(Work::Read, move |connection| read_children(connection, &request)).await
}

fn read_children(connection: &Connection, request: &Browse) -> Result<Children> {
    let Browse { folder, collapse_folders, from, limit } = request;
    let mut select =
        connection.prepare_cached(&format!("{SELECT_ENTRY} {} ORDER BY key", in_key_range!()))?;
    let start = from.as_ref().filter(|from| from.starts_with(folder)).unwrap_or(folder);
    let mut rows = select.query([folder, start])?;
    let mut children = Vec::new();
    while let Some(row) = rows.next()? {
        let key: String = row.get(0)?;
        if children.len() == *limit {
            return Ok(Children { children, next: Some(key) });
        }
        match key[folder.len()..].find('/') {
            Some(slash) if *collapse_folders => {
                let name = &key[..folder.len() + slash];
                let prefix = format!("{name}/");
                let count = integer(connection, COUNT_KEYS, [&prefix, &prefix])?.unwrap_or(0) as usize;
                children.push(Child::Folder { prefix, count });
                drop(rows);
                // `0` is the character after `/`, so this skips the inner folder's keys.
                rows = select.query([folder, &format!("{name}0")])?;
            }
            _ => children.push(Child::read_entry(row)?),
        }
    }
    Ok(Children { children, next: None })
}

impl Child {
    fn read_entry(row: &Row) -> rusqlite::Result<Self> {
        let (key, preview) = (row.get(0)?, preview(row.get_ref(1)?));
        Ok(Self::Entry { key, preview, updated_at: row.get(2)?, updated_by: row.get(3)? })
    }
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Sorting {
    #[default]
    ByName,
    NewestFirst,
    OldestFirst,
}

pub struct FolderPage {
    pub children: Vec<Child>,
    /// The one that was asked for, or else the last. The first is 1.
    pub page: usize,
    /// The children on all pages.
    pub total: usize,
    /// The store's revision.
    pub revision: i64,
}

/// A page of a folder's children, subfolders first. A subfolder is as old as its newest entry.
pub async fn folder_page(
    call: &Call<'_>,
    folder: String,
    sorting: Sorting,
    page: usize,
    limit: usize,
) -> Result<FolderPage> {
    call.read(Work::Read, move |connection| {
        let mut names = child_names(connection, &folder)?;
        match sorting {
            Sorting::ByName => names.sort_by_key(|name| !name.is_folder),
            Sorting::NewestFirst => {
                names.sort_unstable_by_key(|name| (!name.is_folder, Reverse(name.revision)))
            }
            Sorting::OldestFirst => names.sort_unstable_by_key(|name| (!name.is_folder, name.revision)),
        }
        let page = page.min(names.len().div_ceil(limit)).max(1);
        let skip = (page - 1) * limit;
        let mut page = FolderPage {
            children: Vec::new(),
            page,
            total: names.len(),
            revision: last_revision(connection)?,
        };
        let mut select = connection.prepare_cached(&format!("{SELECT_ENTRY} key = ?1"))?;
        for ChildName { name, is_folder, count, .. } in names.into_iter().skip(skip).take(limit) {
            page.children.extend(if is_folder {
                Some(Child::Folder { prefix: name, count })
            } else {
                select.query_one([name], Child::read_entry).optional()?
            });
        }
        Ok(page)
    })
    .await
}

struct ChildName {
    name: String,
    is_folder: bool,
    count: usize,
    revision: i64,
}

/// In order of name.
fn child_names(connection: &Connection, folder: &str) -> Result<Vec<ChildName>> {
    let mut select = connection.prepare_cached(concat!(
        "SELECT key, revision FROM kv WHERE ",
        in_key_range!(),
        " ORDER BY key"
    ))?;
    let (mut rows, mut names) = (select.query([folder, folder])?, Vec::<ChildName>::new());
    while let Some(row) = rows.next()? {
        let (key, revision) = (row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?, row.get(1)?);
        let subfolder = key[folder.len()..].find('/').map(|slash| &key[..=folder.len() + slash]);
        match names.last_mut() {
            Some(last) if subfolder == Some(&last.name) => {
                (last.count, last.revision) = (last.count + 1, last.revision.max(revision));
            }
            _ => {
                let name = subfolder.unwrap_or(key).to_owned();
                names.push(ChildName { name, is_folder: subfolder.is_some(), count: 1, revision });
            }
        }
    }
    Ok(names)
}
