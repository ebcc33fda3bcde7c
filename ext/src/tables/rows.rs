//! Applies one row of an INSERT, UPDATE or DELETE on `kv`.
//!
//! A row is checked before anything changes, so SQLite can apply any conflict mode to our error.

use super::kv::{EXPIRES_AT, KEY, REVISION, UPDATED_AT, VALUE};
use crate::arguments;
use crate::error::{Error, Result};
use crate::ffi::{Change, Datum, NewRow, OnConflict, Value};
use crate::history::Ending;
use crate::store::{self, Entry, Writer};

pub fn apply(writer: &mut Writer, change: Change, on_conflict: OnConflict) -> Result<()> {
    let replace = on_conflict == OnConflict::Replace;
    match change {
        Change::Insert(row) => insert(writer, row, replace),
        Change::Update { rowid, to } => update(writer, rowid, to, replace),
        Change::Delete { rowid } => writer.remove(rowid, Some(Ending::Delete)),
    }
}

fn insert(writer: &mut Writer, row: NewRow, replace: bool) -> Result<()> {
    let (key, value, expires_at) = writable_columns(row)?;
    if !(row.rowid.is_null() && column(row, REVISION).is_null() && column(row, UPDATED_AT).is_null()) {
        return Err(not_writable());
    }
    if replace {
        writer.set(key, &value, expires_at)?;
    } else if !writer.insert(key, &value, expires_at)? {
        return Err(Error::duplicate_key());
    }
    Ok(())
}

fn update(writer: &mut Writer, id: i64, row: NewRow, replace: bool) -> Result<()> {
    // An earlier row of this statement may have replaced this one.
    let Some(old) = store::get_by_id(writer.storage, id)? else { return Ok(()) };
    let (key, value, expires_at) = writable_columns(row)?;
    if sets_read_only_column(row, &old) {
        return Err(not_writable());
    }
    let old_key = old.key().text()?.into_owned();
    let same_value = writer.settings().keeps_history() && is_identical(writer, old.value(), &value)?;
    drop(old);

    if key == old_key {
        // If only the expiry changes, history has nothing to keep.
        let ending = if same_value { None } else { Some(Ending::Set) };
        return writer.overwrite(key, &value, expires_at, ending);
    }
    match writer.find(key)? {
        Some(displaced) if replace => writer.remove(displaced.id, Some(Ending::Set))?,
        Some(_) => return Err(Error::duplicate_key()),
        None => {}
    }
    writer.rename(id, &old_key, key, &value, expires_at)
}

/// An UPDATE passes every column, so the ones that it does not set have the values that it read.
fn sets_read_only_column(row: NewRow, old: &Entry) -> bool {
    if row.rowid.integer() != old.id() {
        return true;
    }
    let revision = column(row, REVISION).integer();
    if revision == old.revision() {
        return column(row, UPDATED_AT).real() != old.updated_at();
    }
    // The statement may have written the row since it read it, so an earlier revision of the row is fine.
    !(old.id()..old.revision()).contains(&revision)
}

fn writable_columns(row: NewRow<'_>) -> Result<(&str, Datum<'_>, Option<f64>)> {
    for (index, name) in [(KEY, "key"), (VALUE, "value")] {
        if column(row, index).is_null() {
            return Err(Error::null_in(name));
        }
    }
    Ok((
        arguments::key(column(row, KEY))?,
        column(row, VALUE).into(),
        arguments::expiry_at(column(row, EXPIRES_AT))?,
    ))
}

fn column(row: NewRow<'_>, index: i32) -> Value<'_> {
    row.columns[index as usize]
}

fn is_identical(writer: &Writer, old: Value, new: &Datum) -> Result<bool> {
    let answer = writer.query("SELECT ?1 = ?2 AND typeof(?1) = typeof(?2)", &[old.into(), new.borrowed()])?;
    Ok(answer.column(0).integer() != 0)
}

fn not_writable() -> Error {
    Error::refused("the store sets revision, rowid and updated_at; write only key, value and expires_at")
}
