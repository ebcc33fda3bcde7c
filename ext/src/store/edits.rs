//! Writes that start from what the key holds.

use super::{Entry, Write, Writer, get};
use crate::arguments;
use crate::error::{Error, Result};
use crate::ffi::{Datum, Value, ValueType};
use crate::history::Ending;

/// Returns the sum. `first_expiry` is that of a key that is absent.
pub fn increment(writer: &mut Writer, key: &str, step: i64, first_expiry: Option<f64>) -> Result<i64> {
    let (current, expires_at) = match get(writer.storage, key)? {
        Some(entry) => (arguments::whole_number(entry.value()), entry.expires_at()),
        None => (Some(0), first_expiry),
    };
    let current = current.ok_or_else(|| {
        Error::invalid(format!("the value of {key:?} is not an integer; set it to one first"))
    })?;
    let sum = current
        .checked_add(step)
        .ok_or_else(|| Error::invalid(format!("{current} + {step} overflows a 64-bit integer")))?;
    writer.set(Write::new(key, &sum.into(), expires_at))?;
    Ok(sum)
}

/// Returns the new revision.
pub fn append(writer: &mut Writer, key: &str, suffix: Value, new_expiry: Option<f64>) -> Result<i64> {
    let old = get(writer.storage, key)?;
    let joined = concatenate(writer, key, old.as_ref().map(Entry::value), suffix)?;
    let Some(old_expiry) = old.map(|old| old.expires_at()) else {
        return writer.set(Write::new(key, &joined, new_expiry));
    };
    writer.overwrite(Write::new(key, &joined, new_expiry.or(old_expiry)), Ending::Append)?;
    Ok(writer.last_revision())
}

/// The result is a blob if `start` is one, or if a new key is given one. Otherwise it is text.
fn concatenate(writer: &Writer, key: &str, start: Option<Value>, suffix: Value) -> Result<Datum<'static>> {
    let suffix_is_blob = suffix.kind() == ValueType::Blob;
    match start {
        // In a UTF-16 database, `||` would cut a blob to an even length.
        Some(start) if start.kind() == ValueType::Blob => {
            Ok(Datum::Blob([start.bytes()?, suffix.bytes()?].concat()))
        }
        Some(_) if suffix_is_blob => {
            Err(Error::invalid(format!("the value of {key:?} is not a blob; append text to it instead")))
        }
        None if suffix_is_blob => Ok(Datum::Blob(suffix.bytes()?.to_vec())),
        _ => writer.query("SELECT coalesce(?1, '') || ?2", &[start.into(), suffix.into()])?.column(0).copy(),
    }
}

/// Replaces the one occurrence of `old`. Returns the new revision.
pub fn replace_once(writer: &mut Writer, key: &str, old: &str, new: &str) -> Result<i64> {
    writer.storage.scope.check_key(key)?;
    let Some(entry) = get(writer.storage, key)? else {
        return Err(Error::invalid(format!("there is no key {key:?}; check its name")));
    };
    let text = match str::from_utf8(entry.value().bytes()?) {
        Ok(text) if entry.value().kind() == ValueType::Text => text,
        _ => return Err(Error::invalid(format!("the value of {key:?} is not text; replace it with kv_set"))),
    };
    // Nobody types the carriage returns of a note that was saved on Windows.
    let needs_returns = text.contains("\r\n") && !old.contains('\r') && !text.contains(old);
    let in_its_form = |part: &str| {
        if needs_returns { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.to_owned() }
    };
    let (old, new) = (in_its_form(old), in_its_form(new));
    let start = only_occurrence(key, text, &old)?;
    let edited = [&text[..start], &new, &text[start + old.len()..]].concat();
    let expires_at = entry.expires_at();
    drop(entry);
    writer.set(Write::new(key, &edited.into(), expires_at))
}

fn only_occurrence(key: &str, text: &str, part: &str) -> Result<usize> {
    let Some(start) = text.find(part) else {
        return Err(Error::invalid(format!(
            "the old text occurs 0 times in {key:?}; copy it exactly from the value"
        )));
    };
    if text.rfind(part) == Some(start) {
        return Ok(start);
    }
    // Two that overlap are counted as one.
    let count = text.matches(part).count().max(2);
    Err(Error::invalid(format!(
        "the old text occurs {count} times in {key:?}; add some of the text around the one that you mean"
    )))
}

/// Returns false if the key is absent.
pub fn set_expiry(writer: &mut Writer, key: &str, expires_at: Option<f64>) -> Result<bool> {
    writer.storage.scope.check_key(key)?;
    let Some(entry) = get(writer.storage, key)? else { return Ok(false) };
    if entry.expires_at() != expires_at {
        let value = entry.value().copy()?;
        drop(entry);
        writer.overwrite(Write::new(key, &value, expires_at), Ending::NewExpiry)?;
    }
    Ok(true)
}
