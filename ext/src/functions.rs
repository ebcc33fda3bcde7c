//! The scalar SQL functions, except the guard's `kv_readonly` and `kv_scope`.
//!
//! Each validates its arguments before it takes a lock, so a bad call changes nothing and blocks nobody.

use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::ffi::{CallableFrom, Datum, Reply, Value, ValueType};
use crate::history::{Ending, Removal};
use crate::merge::{merge, merge_keeping_both};
use crate::scope::Folders;
use crate::search::{Vector, vectors};
use crate::storage::{Storage, entry};
use crate::writes::{Write, edits, redaction, tidy, undo};
use crate::{arguments, config, fingerprint, folders, front_matter, history, writes};

type Implementation = for<'a> fn(&Storage, &[Value<'a>]) -> Result<Datum<'a>>;

const READS: CallableFrom = CallableFrom::Anywhere;
/// A view or trigger in someone else's file must not be able to write.
const WRITES: CallableFrom = CallableFrom::DirectOnly;

const ANY_NUMBER: RangeInclusive<i32> = -1..=-1;

/// The name, the numbers of arguments, where it may be called, and the code.
const FUNCTIONS: &[(&CStr, RangeInclusive<i32>, CallableFrom, Implementation)] = &[
    (c"kv_set", 2..=3, WRITES, set),
    (c"kv_delete", 1..=2, WRITES, delete),
    (c"kv_cas", 3..=4, WRITES, compare_and_set),
    (c"kv_incr", 1..=3, WRITES, increment),
    (c"kv_append", 2..=3, WRITES, append),
    (c"kv_edit", 3..=3, WRITES, edit),
    (c"kv_expire", 2..=2, WRITES, expire),
    (c"kv_move", 2..=2, WRITES, move_keys),
    (c"kv_pop", 1..=1, WRITES, pop),
    (c"kv_author", 1..=1, WRITES, author),
    (c"kv_within", ANY_NUMBER, WRITES, within),
    (c"kv_withhold", ANY_NUMBER, WRITES, withhold),
    (c"kv_release", 1..=1, WRITES, release),
    (c"kv_revision", 0..=1, READS, revision),
    (c"kv_restore", 1..=2, WRITES, restore),
    (c"kv_rewind", 2..=3, WRITES, rewind),
    (c"kv_purge", 1..=1, WRITES, purge),
    (c"kv_purge_folder", 1..=1, WRITES, purge_folder),
    (c"kv_erase", 1..=2, WRITES, erase),
    (c"kv_sweep", 0..=0, WRITES, |storage, _| tidy::sweep(storage).map(Datum::from)),
    (c"kv_tidy", 0..=0, WRITES, |storage, _| tidy::step(storage).map(Datum::from)),
    (c"kv_embed", 3..=3, WRITES, embed),
    (c"kv_body", 1..=1, READS, body),
    (c"kv_merge", 3..=4, READS, merge_texts),
    (c"kv_fingerprint", 2..=2, READS, fingerprint_of),
    (c"kv_find_fingerprint", 3..=3, READS, find_fingerprint),
    (c"kv_configured", 1..=1, READS, is_configured),
    (c"kv_config", 1..=1, READS, configure),
    (c"kv_config", 2..=2, WRITES, configure),
    (c"kv_version", 0..=0, READS, |_, _| Ok(env!("CARGO_PKG_VERSION").into())),
];

pub fn define(storage: &Rc<Storage>) -> Result<()> {
    for (name, counts, callable_from, body) in FUNCTIONS.iter().cloned() {
        for count in counts {
            let (connection, storage) = (storage.connection, Rc::clone(storage));
            connection.define_function(name, count, callable_from, move |values| body(&storage, values))?;
        }
    }
    for count in 1..=2 {
        let (connection, storage) = (storage.connection, Rc::clone(storage));
        connection.define_replying_function(c"kv_get", count, READS, move |values, reply| {
            get(&storage, values, reply)
        })?;
    }
    Ok(())
}

/// `kv_get(key [, default])`
fn get(storage: &Storage, values: &[Value], reply: Reply) -> Result<()> {
    entry::with_value(storage, arguments::key(values[0])?, |value| {
        reply.send(value.or(values.get(1).copied()).into())
    })
}

/// `kv_set(key, value [, ttl_seconds])`
fn set<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (key, value) = (arguments::key(values[0])?, arguments::value(values[1])?);
    let expires_at = arguments::expiry_after(values.get(2))?;
    writes::run(storage, |writer| writer.set(Write::new(key, &value, expires_at))).map(Datum::from)
}

/// `kv_delete(key [, revision])`
fn delete<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    let expected = arguments::optional_integer("revision", values.get(1))?;
    writes::run(storage, |writer| {
        if let Some(expected) = expected
            && !writer.is_at_revision(key, expected)?
        {
            return Ok(Datum::Null);
        }
        let Some(row) = writer.find(key)? else { return Ok(false.into()) };
        writer.remove(row.id, Removal::by(Ending::Delete))?;
        Ok(true.into())
    })
}

/// `kv_cas(key, revision, value [, ttl_seconds])`
fn compare_and_set<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (key, expected) = (arguments::key(values[0])?, arguments::integer("revision", values[1])?);
    let (value, expires_at) = (arguments::value(values[2])?, arguments::expiry_after(values.get(3))?);
    writes::run(storage, |writer| {
        if !writer.is_at_revision(key, expected)? {
            return Ok(Datum::Null);
        }
        writer.set(Write::new(key, &value, expires_at)).map(Datum::from)
    })
}

/// `kv_incr(key [, by [, ttl_seconds]])`
fn increment<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    let step = match values.get(1) {
        Some(&step) => arguments::integer("the increment", step)?,
        None => 1,
    };
    let first_expiry = arguments::expiry_after(values.get(2))?;
    writes::run(storage, |writer| edits::increment(writer, key, step, first_expiry)).map(Datum::from)
}

/// `kv_append(key, text [, ttl_seconds])`
fn append<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (key, suffix) = (arguments::key(values[0])?, values[1]);
    arguments::value(suffix)?;
    let new_expiry = arguments::expiry_after(values.get(2))?;
    writes::run(storage, |writer| edits::append(writer, key, suffix, new_expiry)).map(Datum::from)
}

/// `kv_edit(key, old, new)`
fn edit<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    let (old, new) =
        (arguments::text("the old text", values[1])?, arguments::text("the new text", values[2])?);
    if old.is_empty() {
        return Err(Error::invalid("the old text must not be empty; to add to the end, append"));
    }
    writes::run(storage, |writer| edits::replace_once(writer, key, old, new)).map(Datum::from)
}

/// `kv_expire(key, ttl_seconds)`
fn expire<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (key, expires_at) = (arguments::key(values[0])?, arguments::expiry_after(values.get(1))?);
    writes::run(storage, |writer| edits::set_expiry(writer, key, expires_at)).map(Datum::from)
}

/// `kv_move(from, to)`
fn move_keys<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (from, to) = (arguments::key(values[0])?, arguments::key(values[1])?);
    writes::run(storage, |writer| edits::move_keys(writer, from, to)).map(Datum::from)
}

/// `kv_pop(folder)`
fn pop<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let folder = arguments::text("the folder", values[0])?;
    if !folders::is_folder(folder) {
        return Err(folders::not_a_folder(folder));
    }
    writes::run(storage, |writer| edits::pop(writer, folder))
}

/// `kv_author(name)`
fn author<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let name = arguments::author(values[0])?;
    storage.author.replace(name.clone());
    Ok(name.into())
}

/// `kv_within(folder, ...)`, or `kv_within(NULL)`
fn within<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    storage.scope.narrow_temporarily(match values {
        [only] if only.is_null() => None,
        folders => Some(Folders::from_arguments(folders)?),
    });
    Ok(storage.scope.folder_count().into())
}

/// `kv_withhold([folder, ...])`
fn withhold<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let folders = if values.is_empty() { None } else { Some(Folders::from_arguments(values)?) };
    Ok(storage.scope.withhold(folders).into())
}

/// `kv_release(key)`
fn release<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    Ok(storage.scope.release(arguments::text("the key", values[0])?).into())
}

/// `kv_revision([time])`
fn revision<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let Some(&time) = values.first() else {
        return Ok(storage.read_metadata()?.unwrap_or_default().last_revision.into());
    };
    let instant = arguments::number(time)
        .ok_or_else(|| Error::invalid("the time must be Unix seconds, as from strftime('%s', ...)"))?;
    history::revision_at(storage, instant).map(Datum::from)
}

/// `kv_restore(key [, revision])`
fn restore<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    let revision = arguments::optional_integer("revision", values.get(1))?;
    writes::run(storage, |writer| {
        match revision {
            Some(revision) => undo::restore(writer, key, revision)?,
            None => undo::undo(writer, key)?,
        }
        Ok(writer.last_revision().into())
    })
}

/// `kv_rewind(folder, revision [, author])`
fn rewind<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let name = arguments::text("the folder", values[0])?;
    let revision = arguments::integer("revision", values[1])?;
    let author = values.get(2).map_or(Ok(None), |&author| arguments::author(author))?;
    let request = undo::Rewind { name, revision, author: author.as_deref(), may_leave: values.len() == 3 };
    writes::run(storage, |writer| undo::rewind(writer, request)).map(Datum::from)
}

/// `kv_purge(key)`
fn purge<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let key = arguments::key(values[0])?;
    tidy::purge(storage, key).map(Datum::from)
}

/// `kv_purge_folder(folder)`
fn purge_folder<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let folder = arguments::text("the folder", values[0])?;
    if !folder.ends_with('/') {
        return Err(folders::not_a_folder(folder));
    }
    tidy::purge_folder(storage, folder).map(Datum::from)
}

/// `kv_erase(text [, folder])`
fn erase<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let text = arguments::text("the text", values[0])?;
    let folder = values.get(1).map_or(Ok(""), |&folder| arguments::text("the folder", folder))?;
    redaction::erase(storage, text, folder).map(Datum::from)
}

/// `kv_embed(passage, text, vector)`
fn embed<'a>(storage: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let (passage, text) = (arguments::integer("passage", values[0])?, arguments::text("text", values[1])?);
    let vector = Vector::from_argument(values[2])?;
    // Checked before the write, which would create a store in a file that has none.
    if vectors::model(storage)?.is_empty() {
        return Ok(false.into());
    }
    writes::run_without_reclaiming(storage, |writer| vectors::embed(writer, passage, text, &vector))
        .map(Datum::from)
}

/// `kv_body(value)`
fn body<'a>(_: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let value = values[0];
    let text = if value.kind() == ValueType::Text { value.text()? } else { "".into() };
    Ok(match front_matter::body_start(&text) {
        0 => value.into(),
        start => text[start..].to_owned().into(),
    })
}

/// `kv_merge(base, ours, theirs [, marker])`
fn merge_texts<'a>(_: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    let text = |index: usize| arguments::text("each version", values[index]);
    if values.len() == 3 {
        return Ok(merge(text(0)?, text(1)?, text(2)?).into());
    }
    let base = if values[0].is_null() { None } else { Some(text(0)?) };
    Ok(merge_keeping_both(base, text(1)?, text(2)?, arguments::text("the marker", values[3])?).into())
}

/// `kv_fingerprint(place, text)`
fn fingerprint_of<'a>(_: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    Ok(fingerprint::of(&values[0].text()?, &values[1].text()?).into())
}

/// `kv_find_fingerprint(place, text, fingerprint)`
fn find_fingerprint<'a>(_: &Storage, values: &[Value<'a>]) -> Result<Datum<'a>> {
    Ok(fingerprint::find(&values[1].text()?, &values[0].text()?, &values[2].text()?)
        .map(str::to_owned)
        .into())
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
