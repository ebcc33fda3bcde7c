//! Erases one text from every value, key and version, and keeps the notes around it.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::writer::{Write, Writer};
use super::{synced, tidy};
use crate::error::{Error, Result};
use crate::ffi::{Datum, ValueType};
use crate::folders::{STARTS_WITH, is_folder, not_a_folder};
use crate::limits::SHORTEST_ERASED_CHARS;
use crate::storage::{Storage, entry};
use crate::{arguments, history};

const MARK: &str = "[erased]";

/// The keys that have the text, now or in their history, with the text masked. No error quotes it.
pub fn mentions(storage: &Storage, text: &str, folder: &str) -> Result<BTreeSet<String>> {
    check(storage, text, folder)?;
    Ok(keys_with(storage, text, folder)?.iter().map(|key| key.replace(text, MARK)).collect())
}

fn keys_with(storage: &Storage, text: &str, folder: &str) -> Result<BTreeSet<String>> {
    let Some(metadata) = storage.read_metadata()? else { return Ok(BTreeSet::new()) };
    let mut keys = BTreeSet::new();
    for (_, key) in rows_with(storage, text, folder)? {
        keys.extend(entry::get(storage, &key)?.map(|_| key));
    }
    if metadata.settings.keeps_history() {
        keys.extend(history::listed_with(storage, text, folder)?);
    }
    Ok(keys)
}

/// Returns the number of [`mentions`].
pub fn erase(storage: &Storage, text: &str, folder: &str) -> Result<i64> {
    check(storage, text, folder)?;
    tidy::erasing(storage, |writer| {
        let (keys, is_synced) = (keys_with(storage, text, folder)?, synced::is_synced(writer)?);
        for part in storage.scope.parts_of(folder).iter().filter(|_| is_synced) {
            let mut inside = keys.iter().filter(|key| key.starts_with(part));
            inside.try_for_each(|key| synced::record_erasure(writer, key, text, part))?;
        }
        for (id, key) in rows_with(storage, text, folder)? {
            let old = writer.find(&key)?;
            rewrite(writer, id, &key, text)?;
            if let Some(old) = old.filter(|_| is_synced) {
                synced::record_masking(writer, old.revision, writer.last_revision())?;
            }
        }
        if writer.settings().keeps_history() {
            history::drop_states_with(writer, text, folder)?;
        }
        Ok(keys.iter().map(|key| key.replace(text, MARK)).collect::<BTreeSet<_>>().len() as i64)
    })
}

fn check(storage: &Storage, text: &str, folder: &str) -> Result<()> {
    if text.trim().chars().count() < SHORTEST_ERASED_CHARS {
        return Err(Error::invalid(format!(
            "a text of under {SHORTEST_ERASED_CHARS} characters could mean other things too; \
             give some of the text beside it as well"
        )));
    }
    if !is_folder(folder) {
        return Err(not_a_folder(folder));
    }
    storage.scope.check_folder(folder)
}

/// The rows in the scope whose key or value has the text, expired ones included.
fn rows_with(storage: &Storage, text: &str, folder: &str) -> Result<Vec<(i64, String)>> {
    let (sql, mut rows) =
        (format!("SELECT id, key, value FROM main.kv_data WHERE {STARTS_WITH}"), Vec::new());
    for part in storage.scope.parts_of(folder) {
        storage.statements.query(&sql, &[part.into()])?.for_each(|row| {
            let key = row.column(1).text()?;
            if (key.contains(text) || row.column(2).bytes()?.contains_str(text))
                && storage.scope.covers(&*key)
            {
                rows.push((row.column(0).integer(), key.into_owned()));
            }
            Ok(())
        })?;
    }
    Ok(rows)
}

fn rewrite(writer: &mut Writer, id: i64, key: &str, text: &str) -> Result<()> {
    let Some(entry) = entry::get(writer.storage, key)? else { return writer.reclaim(id) };
    let (expires_at, kind, mut value) = (entry.expires_at(), entry.value().kind(), entry.value().copy()?);
    let (new_key, bytes) = (key.replace(text, MARK), entry.value().bytes()?.replace(text, MARK));
    let is_changed = bytes != entry.value().bytes()?;
    drop(entry);
    if new_key.contains(text) || bytes.contains_str(text) {
        return Err(Error::invalid(format!(
            "nothing was erased, because {MARK} would spell the text again; give more of it"
        )));
    }
    if is_changed {
        value = match String::from_utf8(bytes) {
            Ok(text) if kind != ValueType::Blob => text.into(),
            Ok(text) => Datum::Blob(text.into_bytes()),
            Err(error) if kind == ValueType::Blob => Datum::Blob(error.into_bytes()),
            Err(error) => writer
                .query("SELECT CAST(?1 AS TEXT)", &[Datum::Blob(error.into_bytes())])?
                .column(0)
                .copy()?,
        };
    }
    if new_key != key {
        arguments::check_key_length(new_key.len())?;
        if writer.find(&new_key)?.is_some() {
            return Err(Error::conflict(format!(
                "nothing was erased, because a key has the text, and {new_key:?} is taken; move that first"
            )));
        }
        writer.remove_with_past(key)?;
    }
    writer.set(Write::new(&new_key, &value, expires_at)).map(drop)
}
