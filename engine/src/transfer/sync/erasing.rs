//! Applies new removals to the store: finds the entries and versions that have their text, and purges or erases them.

use std::collections::{BTreeSet, HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension, params};
use worker::Result;

use super::merging::versions;
use super::removals::{Removal, Removals, Which};
use crate::memory::editing::{in_style_of, with_lf};
use crate::memory::{Value, erase_text, keeps_history};

/// What is to be removed from the store.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Erasing {
    Key(String),
    Text { text: String, folder: String },
}

/// Adds this store's own removals, except those whose text it has been given again.
pub fn add_own(store: &Connection, removals: &mut Removals, unsent: &[Removal]) -> Result<()> {
    let (mut own, mut present) = (Removals::new(Vec::new(), |_| false)?, HashSet::new());
    unsent.iter().for_each(|removal| own.add_own(removal.clone()));
    for_each_text(store, "SELECT key, key, value FROM kv", |key, _, text| {
        let written_again = own.find(store, key, text, Which::New)?;
        present.extend(written_again.iter().map(|found| found.fingerprint.clone()));
        // Another machine may have removed the same text.
        removals.lift(written_again);
        Ok(())
    })?;
    unsent
        .iter()
        .filter(|removal| !present.contains(&removal.fingerprint))
        .for_each(|removal| removals.add_own(removal.clone()));
    Ok(())
}

/// Returns what to erase under the prefix, and the keys whose present text changes by it.
pub fn find(
    store: &Connection,
    removals: &mut Removals,
    prefix: &str,
) -> Result<(BTreeSet<Erasing>, Vec<String>)> {
    let (mut erasings, mut changed_keys) = (BTreeSet::new(), Vec::new());
    let has_history = keeps_history(store)?;
    let earlier_names = if has_history { earlier_names(store)? } else { HashMap::new() };
    for (key, names) in earlier_names.iter().filter(|(key, _)| key.starts_with(prefix)) {
        follow_move(store, removals, key, names)?;
    }
    let mut look = |key: &str, name: &str, text: &str| -> Result<bool> {
        let found =
            if key.starts_with(prefix) { removals.find(store, name, text, Which::New)? } else { Vec::new() };
        erasings.extend(found.iter().map(|found| match &found.folder {
            Some(folder) => {
                Erasing::Text { text: found.text.clone(), folder: folder.as_str().max(prefix).to_owned() }
            }
            None => Erasing::Key(key.to_owned()),
        }));
        Ok(!found.is_empty())
    };
    for_each_text(store, "SELECT key, key, value FROM kv", |key, _, text| {
        changed_keys.extend(look(key, key, text)?.then(|| key.to_owned()));
        Ok(())
    })?;
    if has_history {
        for_each_text(store, "SELECT key, written_key, value FROM kv_history", |key, name, text| {
            look(key, name, text).map(drop)
        })?;
    }
    for (key, names) in &earlier_names {
        names.iter().try_for_each(|name| look(key, name, "").map(drop))?;
    }
    Ok((erasings, changed_keys))
}

/// The names that each moved entry has had.
fn earlier_names(store: &Connection) -> Result<HashMap<String, Vec<String>>> {
    let mut names: HashMap<String, Vec<String>> = HashMap::new();
    let mut select = store
        .prepare("SELECT key, moved_from FROM kv_changes(0) WHERE allow_gaps = 1 AND moved_from NOT NULL")?;
    for row in select.query_map([], |row| row.try_into())? {
        let (key, old_key): (String, String) = row?;
        let mut earlier = names.remove(&old_key).unwrap_or_default();
        earlier.push(old_key);
        names.entry(key).or_default().extend(earlier);
    }
    Ok(names)
}

/// If an entry was purged elsewhere under an earlier name, it is purged under this one too, on every machine.
fn follow_move(store: &Connection, removals: &mut Removals, key: &str, names: &[String]) -> Result<()> {
    for (_, text) in versions(store, key, |_| Ok(true), usize::MAX)? {
        for name in names.iter().filter(|name| *name != key) {
            if removals.is_purged_whole(store, name, &text)? {
                removals.add_own_purge(store, key, &text)?;
            }
        }
    }
    Ok(())
}

fn for_each_text(
    store: &Connection,
    select: &str,
    mut visit: impl FnMut(&str, &str, &str) -> Result<()>,
) -> Result<()> {
    for row in store.prepare(select)?.query_map([], |row| row.try_into())? {
        let (key, name, value): (String, String, Value) = row?;
        visit(&key, &name, &with_lf(value.as_text().unwrap_or_default()))?;
    }
    Ok(())
}

impl Erasing {
    pub fn apply(&self, store: &Connection, removals: &Removals) -> Result<()> {
        let key = match self {
            Self::Text { text, folder } => return erase_text(store, text, folder),
            Self::Key(key) => key,
        };
        let select = "SELECT value, expires_at FROM kv WHERE key = ?1";
        let entry: Option<(Value, Option<f64>)> =
            store.query_one(select, [key], |row| row.try_into()).optional()?;
        store.query_one("SELECT kv_purge(?1)", [key], |_| Ok(()))?;
        let Some((value, expires_at)) = entry else { return Ok(()) };
        let rest = match value.as_text() {
            Some(text) => removals
                .without(store, key, with_lf(text), Which::New)?
                .map(|rest| in_style_of(text, &rest).into()),
            None => Some(value),
        };
        if let Some(rest) = rest {
            store.execute(
                "INSERT INTO kv(key, value, expires_at) VALUES (?1, ?2, ?3)",
                params![key, rest, expires_at],
            )?;
        }
        Ok(())
    }
}
