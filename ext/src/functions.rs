//! The scalar functions that read and write the store.
//!
//! Each checks its arguments before it takes a lock, so a mistake costs nothing and changes nothing.

use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::ffi::{Datum, Reach, Value, ValueType};
use crate::history::{self, Ending};
use crate::storage::Storage;
use crate::store::{self, Entry, Writer};
use crate::{arguments, config, tidy};

type Body = for<'a> fn(&Storage, &[Value<'a>]) -> Result<Datum<'a>>;

const READS: Reach = Reach::Anywhere;
/// A view or trigger in someone else's file must not be able to write.
const WRITES: Reach = Reach::DirectOnly;

const FUNCTIONS: [(&CStr, RangeInclusive<i32>, Reach, Body); 12] = [
    (c"kv_get", 1..=2, READS, get),
    (c"kv_set", 2..=3, WRITES, set),
    (c"kv_delete", 1..=2, WRITES, delete),
    (c"kv_cas", 3..=4, WRITES, compare_and_set),
    (c"kv_incr", 1..=2, WRITES, increment),
    (c"kv_append", 2..=3, WRITES, append),
    (c"kv_restore", 1..=2, WRITES, restore),
    (c"kv_purge", 1..=1, WRITES, purge),
    (c"kv_tidy", 0..=0, WRITES, tidy),
    (c"kv_configured", 1..=1, READS, is_configured),
    (c"kv_config", 1..=1, READS, configure),
    (c"kv_config", 2..=2, WRITES, configure),
];

pub fn define(storage: &Rc<Storage>) -> Result<()> {
    for (name, counts, reach, body) in FUNCTIONS {
        for count in counts {
            let (connection, storage) = (storage.connection, Rc::clone(storage));
            connection.define_function(name, count, reach, move |values| body(&storage, values))?;
        }
    }
    Ok(())
}

/// `kv_get(key [, default])`
fn get<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    match store::get(storage, arguments::key(values[0])?)? {
        Some(entry) => entry.value().copy(),
        None => Ok(values.get(1).copied().into()),
    }
}

/// `kv_set(key, value [, ttl_seconds])`
fn set<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (key, value) = (arguments::key(values[0])?, arguments::value(values[1])?);
    let expires_at = arguments::expiry_after(values.get(2))?;
    store::write(storage, |writer| writer.set(key, &value, expires_at)).map(Datum::from)
}

/// `kv_delete(key [, revision])`
fn delete<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    let expected = arguments::optional_integer("revision", values.get(1))?;
    store::write(storage, |writer| {
        if let Some(expected) = expected
            && !writer.is_at_revision(key, expected)?
        {
            return Ok(Datum::Null);
        }
        let Some(row) = writer.find(key)? else { return Ok(false.into()) };
        writer.remove(row.id, Some(Ending::Delete))?;
        Ok(true.into())
    })
}

/// `kv_cas(key, revision, value [, ttl_seconds])`
fn compare_and_set<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (key, expected) = (arguments::key(values[0])?, arguments::integer("revision", values[1])?);
    let (value, expires_at) = (arguments::value(values[2])?, arguments::expiry_after(values.get(3))?);
    store::write(storage, |writer| {
        if !writer.is_at_revision(key, expected)? {
            return Ok(Datum::Null);
        }
        writer.set(key, &value, expires_at).map(Datum::from)
    })
}

/// `kv_incr(key [, by])`
fn increment<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    let step = match values.get(1) {
        Some(&step) => arguments::integer("the increment", step)?,
        None => 1,
    };
    store::write(storage, |writer| {
        let (current, expires_at) = match store::get(storage, key)? {
            Some(entry) => (arguments::integer_or_its_text(entry.value()), entry.expires_at()),
            None => (Some(0), None),
        };
        let current = current.ok_or_else(|| {
            Error::invalid(format!("the value of {key:?} is not an integer; set it to one first"))
        })?;
        let sum = current
            .checked_add(step)
            .ok_or_else(|| Error::invalid(format!("{current} + {step} overflows a 64-bit integer")))?;
        writer.set(key, &sum.into(), expires_at)?;
        Ok(sum.into())
    })
}

/// `kv_append(key, text [, ttl_seconds])`
fn append<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (key, suffix) = (arguments::key(values[0])?, values[1]);
    arguments::value(suffix)?;
    let new_expiry = arguments::expiry_after(values.get(2))?;
    store::write(storage, |writer| {
        let old = store::get(storage, key)?;
        let joined = concatenate(writer, key, old.as_ref().map(Entry::value), suffix)?;
        let old_expiry = old.and_then(|old| old.expires_at());
        let revision = writer.set(key, &joined, new_expiry.or(old_expiry))?;
        if let Some(instant) = new_expiry
            && writer.settings().keeps_history()
        {
            history::expire_beginnings(storage, key, &joined, instant)?;
        }
        Ok(revision.into())
    })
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

/// `kv_restore(key [, revision])`
fn restore<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    let revision = arguments::optional_integer("revision", values.get(1))?;
    store::write(storage, |writer| history::restore(writer, key, revision)).map(Datum::from)
}

/// `kv_purge(key)`
fn purge<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    tidy::purge(storage, key).map(Datum::from)
}

/// `kv_tidy()`
fn tidy<'a>(storage: &Storage, _values: &[Value<'a>]) -> Result<Datum<'a>> {
    tidy::step(storage).map(Datum::from)
}

/// `kv_configured(name)`
fn is_configured<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    config::is_configured(storage, &values[0].text()?).map(Datum::from)
}

/// `kv_config(name [, value])`
fn configure<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let name = values[0].text()?;
    if let Some(&value) = values.get(1) {
        config::set(storage, &name, value)?;
    }
    config::read(storage, &name)
}
