//! Editing a value as text. Editors and browsers change line ends and byte order marks, and have no number
//! types, so this keeps the original line ends, mark and type. An edit is merged with what others wrote meanwhile.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use analysis::text::shortened;
use rusqlite::{Connection, params};
use worker::{Kind, Result, fail, failure};

use super::entries::{self, check_size};
use super::history::{Held, held_at};
use super::{Claims, Value, last_revision};
use crate::call::Call;
use crate::store::Keys;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// An entry at the start of an edit.
#[derive(Default)]
pub struct Original {
    /// 0 if the key is absent.
    pub revision: i64,
    pub text: String,
}

/// Fails for a value that cannot be edited.
pub async fn original(call: &Call<'_>, key: &str) -> Result<Original> {
    const ADVICE: &str = "`sqlite-kv-mcp get` writes it to a file, and `set` replaces it";
    let entry = match super::get(call, key.to_owned()).await {
        Ok(Some(entry)) => entry,
        Ok(None) => return Ok(Original::default()),
        Err(failure) if failure.kind == Kind::TooLarge => {
            fail!(TooLarge, "this entry is over 1 MiB, so it cannot be edited; {ADVICE}")
        }
        Err(failure) => return Err(failure),
    };
    let Some(text) = editable(&entry.value).map(Cow::into_owned) else {
        fail!(Invalid, "this entry is not plain text, so it cannot be edited; {ADVICE}");
    };
    Ok(Original { revision: entry.revision, text })
}

/// How an edit was stored, with the entry's revision.
pub enum Saved {
    /// The entry has that value already.
    Unchanged(i64),
    AsTyped(i64),
    /// The entry has the edit, and what was written since the edit began.
    Merged(i64),
}

/// Stores the text of an edit that began at `revision`, which is 0 if the key was absent. Fails as `Stale` if it
/// clashes with a later write.
pub async fn save(call: &Call<'_>, key: String, revision: i64, typed: String) -> Result<Saved> {
    let claims = Claims::of(call);
    call.write_to(Keys::One(key.clone()), move |connection| {
        let present = entries::read(connection, &key, None, usize::MAX)?;
        let present_revision = present.as_ref().map_or(0, |entry| entry.revision);
        let present = present.map(|entry| entry.value);
        if present.as_ref().is_some_and(|value| editable(value).is_none()) {
            fail!(Invalid, "this entry is not plain text, so it cannot be edited");
        }
        let (mut value, is_behind) = (edited(present.as_ref(), &typed)?, present_revision != revision);
        if is_behind && present.as_ref() != Some(&value) {
            let merged = merged_with(connection, &key, revision, &typed, present.as_ref())?;
            value = merged.ok_or_else(|| failure!(Stale, "the entry has changed"))?;
        }
        if present.as_ref() == Some(&value) {
            return Ok(Saved::Unchanged(present_revision));
        }
        check_size(value.size())?;
        claims.before_writing(connection, &key)?;
        replace_value(connection, &key, &value)?;
        last_revision(connection).map(if is_behind { Saved::Merged } else { Saved::AsTyped })
    })
    .await
}

/// Keeps the entry's expiry.
pub(crate) fn replace_value(connection: &Connection, key: &str, value: &Value) -> Result<()> {
    let sql =
        "REPLACE INTO kv(key, value, expires_at) VALUES (?1, ?2, (SELECT expires_at FROM kv WHERE key = ?1))";
    Ok(connection.prepare_cached(sql)?.execute(params![key, value]).map(drop)?)
}

fn merged_with(
    connection: &Connection,
    key: &str,
    revision: i64,
    typed: &str,
    present: Option<&Value>,
) -> Result<Option<Value>> {
    let Held::Value(base) = held_at(connection, key, revision, usize::MAX)? else { return Ok(None) };
    let Some((base, theirs)) = base.as_text().zip(present.and_then(Value::as_text)) else { return Ok(None) };
    Ok(merge(connection, base, typed, theirs)?.map(|merged| in_style_of(theirs, &merged).into()))
}

/// Both sets of changes to `base`, with LF line ends. `None` if they clash.
pub(crate) fn merge(connection: &Connection, base: &str, ours: &str, theirs: &str) -> Result<Option<String>> {
    let mut select = connection.prepare_cached("SELECT kv_merge(?1, ?2, ?3)")?;
    Ok(select.query_one([base, ours, theirs].map(with_lf), |row| row.get(0))?)
}

/// The text to edit. `None` for a value that an editor would corrupt.
pub fn editable(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Integer(_) | Value::Real(_) => Some(value.shown()),
        _ => value.as_text().filter(|text| !text.contains('\0')).map(Cow::from),
    }
}

/// The new value after `original` was edited to read `typed`. A number keeps its type.
fn edited(original: Option<&Value>, typed: &str) -> Result<Value> {
    let number = typed.trim_start_matches(BYTE_ORDER_MARK).trim();
    let not_a = |kind| {
        failure!(
            Invalid,
            "this entry holds {kind}, and {:?} is not one; to keep text under its key, delete the entry first",
            shortened(number, 40)
        )
    };
    match original {
        Some(Value::Integer(_)) => number.parse().map(Value::Integer).map_err(|_| not_a("an integer")),
        Some(Value::Real(_)) => number
            .parse()
            .ok()
            .filter(|real: &f64| !real.is_nan())
            .map(Value::Real)
            .ok_or_else(|| not_a("a number")),
        _ => Ok(in_style_of(original.and_then(Value::as_text).unwrap_or_default(), typed).into()),
    }
}

/// `typed`, with the byte order mark and the line ends of `original`. An unchanged line keeps its own line end,
/// and a new line gets the most common one.
pub(crate) fn in_style_of(original: &str, typed: &str) -> String {
    let mut styled =
        original[..original.len() - original.trim_start_matches(BYTE_ORDER_MARK).len()].to_owned();
    let mut ends: HashMap<&str, VecDeque<&str>> = HashMap::new();
    if original.contains('\r') {
        for (line, end) in lines(original).filter(|(_, end)| !end.is_empty()) {
            ends.entry(line).or_default().push_back(end);
        }
    }
    let is_mostly_crlf = original.matches("\r\n").count() * 2 > original.matches('\n').count();
    let usual_end = if is_mostly_crlf { "\r\n" } else { "\n" };
    for (line, end) in lines(typed) {
        styled += line;
        if !end.is_empty() {
            styled += ends.get_mut(line).and_then(VecDeque::pop_front).unwrap_or(usual_end);
        }
    }
    styled
}

/// With LF line ends, and no byte order mark.
pub(crate) fn with_lf(text: &str) -> String {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

/// Each line with its end: CRLF, LF, CR or nothing. A leading byte order mark is dropped.
fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = text.trim_start_matches(BYTE_ORDER_MARK);
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (line, after) = rest.split_at(rest.find(['\r', '\n']).unwrap_or(rest.len()));
        let end;
        (end, rest) = after.split_at(if after.starts_with("\r\n") { 2 } else { after.len().min(1) });
        Some((line, end))
    })
}
