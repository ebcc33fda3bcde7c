//! Setting, getting, editing and deleting one entry.

use analysis::text::shortened;
use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, params};
use serde_json::json;
use worker::{Failure, Kind, Result, fail, failure};

use super::listing::keys_under;
use super::{Claims, Time, Value, integer, texts};
use crate::call::Call;
use crate::limits;
use crate::store::Keys;

/// A failed edit quotes the most similar text: this much context on each side, and this much in total.
const CONTEXT_BYTES: usize = 60;
const SHOWN_CHARS: usize = 1000;

pub struct Set {
    pub key: String,
    pub value: Value,
    pub ttl_seconds: Option<f64>,
    /// Write only if the key is at this revision. An absent key is at 0.
    pub if_revision: Option<i64>,
    pub append: bool,
}

pub struct Stored {
    pub revision: i64,
    pub created: bool,
    pub replaced: bool,
}

pub struct Entry {
    pub value: Value,
    pub revision: i64,
    pub updated_at: Time,
    pub updated_by: Option<String>,
    pub expires_at: Option<Time>,
    /// The number of lines in the whole value, if only some were read.
    pub total_lines: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Lines {
    /// The first line is 1.
    pub from: usize,
    pub count: usize,
}

pub struct Edit {
    pub key: String,
    pub old: String,
    pub new: String,
    /// Edit only if the key is at this revision.
    pub if_revision: Option<i64>,
}

pub async fn set(call: &Call<'_>, request: Set) -> Result<Stored> {
    check_size(request.value.size())?;
    let claims = Claims::of(call);
    call.write_to(Keys::One(request.key.clone()), move |connection| {
        claims.before_writing(connection, &request.key)?;
        store(connection, &request)
    })
    .await
}

fn store(connection: &Connection, request: &Set) -> Result<Stored> {
    let Set { key, value, ttl_seconds: ttl, if_revision, append } = request;
    let previous = revision_of(connection, key)?;
    let written = match (append, if_revision) {
        (false, None) => integer(connection, "SELECT kv_set(?1, ?2, ?3)", params![key, value, ttl]),
        (true, None) => integer(connection, "SELECT kv_append(?1, ?2, ?3)", params![key, value, ttl]),
        // An append to an absent key is a set.
        (false, Some(_)) | (true, Some(0)) => {
            integer(connection, "SELECT kv_cas(?1, ?2, ?3, ?4)", params![key, if_revision, value, ttl])
        }
        (true, Some(_)) => integer(
            connection,
            "SELECT kv_append(?1, ?3, ?4) FROM kv WHERE key = ?1 AND revision = ?2",
            params![key, if_revision, value, ttl],
        ),
    };
    let revision = written?.ok_or_else(|| conflict(*if_revision, previous))?;
    if *append {
        check_stored_size(connection, key)?;
    }
    Ok(Stored { revision, created: previous.is_none(), replaced: previous.is_some() && !append })
}

fn check_stored_size(connection: &Connection, key: &str) -> Result<()> {
    check_size(integer(connection, "SELECT octet_length(kv_get(?1))", [key])?.unwrap_or(0) as usize)
}

pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes > limits::VALUE_BYTES {
        fail!(
            TooLarge,
            "the value would have {bytes} bytes, and the limit is 1 MiB; split it over several keys"
        );
    }
    Ok(())
}

pub async fn get(call: &Call<'_>, key: String) -> Result<Option<Entry>> {
    get_lines(call, key, None).await
}

/// As [`get`], however large the value is.
pub async fn get_whole(call: &Call<'_>, key: String) -> Result<Option<Entry>> {
    look_up(call, key, None, usize::MAX).await
}

/// As [`get`], with only these lines of a text. Each keeps its line break.
pub async fn get_lines(call: &Call<'_>, key: String, lines: Option<Lines>) -> Result<Option<Entry>> {
    if lines.is_some_and(|lines| lines.count == 0) {
        fail!(Invalid, "lines must be at least 1; leave it out to read to the end");
    }
    if call.limits_large_values() {
        match look_up(call, key.clone(), lines, limits::SMALL_VALUE_BYTES).await {
            Err(failure) if failure.kind == Kind::TooLarge => call.make_room_for_large_value().await?,
            outcome => return outcome,
        }
    }
    look_up(call, key, lines, limits::VALUE_BYTES).await
}

async fn look_up(
    call: &Call<'_>,
    key: String,
    lines: Option<Lines>,
    most_bytes: usize,
) -> Result<Option<Entry>> {
    call.look_up_in(Keys::One(key.clone()), move |connection| read(connection, &key, lines, most_bytes)).await
}

pub(super) fn read(
    connection: &Connection,
    key: &str,
    lines: Option<Lines>,
    most_bytes: usize,
) -> Result<Option<Entry>> {
    let mut select = connection.prepare_cached(
        "SELECT value, revision, updated_at, updated_by, expires_at FROM kv WHERE key = ?1",
    )?;
    let mut rows = select.query([key])?;
    let Some(row) = rows.next()? else {
        // Tell an invalid key from an absent one: only for the first does kv_get fail, with the reason.
        integer(connection, "SELECT kv_get(?1) IS NULL", [key])?;
        return Ok(None);
    };
    let (value, total_lines) = match (row.get_ref(0)?, lines) {
        (whole, None) => (whole, None),
        (ValueRef::Text(text), Some(lines)) => (ValueRef::Text(lines.of(text)), Some(lines_in(text).count())),
        (ValueRef::Blob(_), Some(_)) => {
            fail!(Invalid, "the value is a blob, which has no lines; read it whole")
        }
        (number, Some(_)) => (number, Some(1)),
    };
    // Other programs can store values that are too large to send.
    let bytes = value.as_bytes().map_or(0, <[u8]>::len);
    if bytes > most_bytes {
        fail!(
            TooLarge,
            "the value has {bytes} bytes, and the limit is 1 MiB; read it in parts, by lines or with kv_query: \
             SELECT substr(value, 1, 20000) FROM kv WHERE key = ?"
        );
    }
    Ok(Some(Entry {
        value: Value::column_result(value).map_err(rusqlite::Error::from)?,
        revision: row.get(1)?,
        updated_at: row.get(2)?,
        updated_by: row.get(3)?,
        expires_at: row.get(4)?,
        total_lines,
    }))
}

impl Lines {
    fn of(self, text: &[u8]) -> &[u8] {
        let mut lengths = lines_in(text).map(<[u8]>::len);
        let start: usize = lengths.by_ref().take(self.from.saturating_sub(1)).sum();
        &text[start..start + lengths.take(self.count).sum::<usize>()]
    }
}

fn lines_in(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Returns false if there was nothing to delete. With `if_revision`, only if the key is at that revision.
pub async fn delete(call: &Call<'_>, key: String, if_revision: Option<i64>) -> Result<bool> {
    call.write_to(Keys::One(key.clone()), move |connection| remove(connection, &key, if_revision)).await
}

pub(super) fn remove(connection: &Connection, key: &str, if_revision: Option<i64>) -> Result<bool> {
    let Some(deleted) = integer(connection, "SELECT kv_delete(?1, ?2)", params![key, if_revision])? else {
        return Err(conflict(if_revision, revision_of(connection, key)?));
    };
    if deleted == 0 && key.ends_with('/') && !keys_under(connection, key, 1)?.is_empty() {
        fail!(Invalid, "nothing was deleted, because {key:?} is a folder; give it as the prefix");
    }
    Ok(deleted == 1)
}

/// Fails unless the key is at the expected revision. Call it in the transaction of the write that it guards.
pub(super) fn check_revision(connection: &Connection, key: &str, expected: Option<i64>) -> Result<()> {
    let current = revision_of(connection, key)?;
    if expected.is_some_and(|revision| revision != current.unwrap_or(0)) {
        return Err(conflict(expected, current));
    }
    Ok(())
}

fn revision_of(connection: &Connection, key: &str) -> Result<Option<i64>> {
    integer(connection, "SELECT revision FROM kv WHERE key = ?1", [key])
}

fn conflict(expected: Option<i64>, current: Option<i64>) -> Failure {
    let current = current.map_or("0 (the key is absent)".into(), |revision| revision.to_string());
    failure!(
        Stale,
        "nothing was changed: if_revision is {}, but the current revision is {current}; \
         read the key again with kv_get, then retry",
        expected.unwrap_or_default()
    )
}

/// Replaces the old text, which must occur exactly once. Returns the new revision.
pub async fn edit(call: &Call<'_>, request: Edit) -> Result<i64> {
    call.write_to(Keys::One(request.key.clone()), move |connection| {
        let Edit { key, old, new, if_revision } = &request;
        check_revision(connection, key, *if_revision)?;
        let revision = match integer(connection, "SELECT kv_edit(?1, ?2, ?3)", [key, old, new]) {
            Err(failure) if failure.kind == Kind::Invalid => {
                fail!(
                    Invalid,
                    "{}{}",
                    failure.message,
                    nearest_text_hint(connection, key, old).unwrap_or_default()
                )
            }
            revision => revision?,
        };
        check_stored_size(connection, key)?;
        Ok(revision.unwrap_or_default())
    })
    .await
}

/// If the value lacks `old`, a sentence that quotes its most similar text.
fn nearest_text_hint(connection: &Connection, key: &str, old: &str) -> Option<String> {
    let sql = "SELECT value FROM kv WHERE key = ?1 AND typeof(value) = 'text' AND NOT instr(value, ?2)";
    let text = texts(connection, sql, [key, old], 1).ok()?.pop()?;
    let Some(at) = most_similar_offset(text.as_bytes(), old.as_bytes()) else {
        return Some(". Nothing in it is similar; read it with kv_get".into());
    };
    let (start, end) = (text.floor_char_boundary(at), text.ceil_char_boundary(at + old.len()));
    let before = &text[text.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES))..start];
    let after = &text[end..text.ceil_char_boundary(end + CONTEXT_BYTES)];
    let shown = [before.rsplit('\n').next()?, &text[start..end], after.split('\n').next()?].concat();
    let shown = shown.trim_start_matches(['\r', '\n']);
    let line = 1 + text[..end].matches('\n').count() - shown.matches('\n').count();
    Some(format!(". The nearest text, at line {line}, is {}", json!(shortened(shown, SHOWN_CHARS))))
}

/// The offset of the window of `text` that shares the most byte pairs with `wanted`. `None` if no window shares
/// a third of them.
fn most_similar_offset(text: &[u8], wanted: &[u8]) -> Option<usize> {
    let pair_at = |bytes: &[u8], at: usize| {
        usize::from(u16::from_be_bytes([bytes[at].to_ascii_lowercase(), bytes[at + 1].to_ascii_lowercase()]))
    };
    let width = wanted.len().checked_sub(1)?;
    // For each byte pair, its count in `wanted` minus its count in the window.
    let mut deficit = vec![0_i32; 1 << 16];
    for at in 0..width {
        deficit[pair_at(wanted, at)] += 1;
    }
    let (mut shared, mut best_shared, mut best_start) = (0, 0, 0);
    for at in 0..text.len().saturating_sub(1) {
        deficit[pair_at(text, at)] -= 1;
        shared += usize::from(deficit[pair_at(text, at)] >= 0);
        if at >= width {
            deficit[pair_at(text, at - width)] += 1;
            shared -= usize::from(deficit[pair_at(text, at - width)] > 0);
        }
        if shared > best_shared {
            (best_shared, best_start) = (shared, (at + 1).saturating_sub(width));
        }
    }
    (best_shared > width / 3).then_some(best_start)
}
