//! Merges two texts of one note, so that no line that either side wrote is lost.

use std::collections::HashSet;

use rusqlite::{Connection, params};
use worker::Result;

use crate::memory::editing::{merge, with_lf};
use crate::memory::{CLASH_MARKER, Value, keeps_history};

pub struct Merged {
    pub text: String,
    /// Someone should look at it, as it has both sides' lines where they disagreed.
    pub is_clash: bool,
}

pub fn merge_texts(store: &Connection, base: Option<&str>, ours: &str, theirs: &str) -> Result<Merged> {
    if let Some(text) = base.map(|base| merge(store, base, ours, theirs)).transpose()?.flatten() {
        return Ok(Merged { text, is_clash: false });
    }
    let mut select = store.prepare_cached("SELECT kv_merge(?1, ?2, ?3, ?4)")?;
    let text: String = select.query_one(params![base, ours, theirs, CLASH_MARKER], |row| row.get(0))?;
    Ok(Merged { is_clash: base.is_some() || (text != ours && text != theirs), text })
}

/// The base of a note and its conflict copy, among the versions that were in the folder, newest first. Nothing records
/// it, so it is the oldest that lies between the two texts.
///
/// A wrong base would make one side's new line look like the other's deletion. So none is returned if either side
/// would then have fewer lines.
pub fn base_of_copy<'a>(versions: &'a [String], ours: &str, theirs: &str) -> Option<&'a str> {
    let lines = |text: &str| text.lines().map(str::to_owned).collect::<HashSet<_>>();
    let (our_lines, their_lines) = (lines(ours), lines(theirs));
    let is_between = |base: &HashSet<String>| {
        our_lines.intersection(&their_lines).all(|line| base.contains(line))
            && base.iter().all(|line| our_lines.contains(line) || their_lines.contains(line))
    };
    let is_base = |base: &HashSet<String>| {
        is_between(base)
            && [&our_lines, &their_lines].iter().all(|side| *side != base && side.len() >= base.len())
    };
    versions.iter().rfind(|version| is_base(&lines(version))).map(String::as_str)
}

/// Up to `limit` texts that the key's entry has or had, with their revisions, newest first.
pub fn versions(
    store: &Connection,
    key: &str,
    is_wanted: impl Fn(i64) -> Result<bool>,
    limit: usize,
) -> Result<Vec<(i64, String)>> {
    let mut found = Vec::new();
    let past = keeps_history(store)?.then_some("kv_history(?1, 1)");
    for source in ["kv WHERE key = ?1"].into_iter().chain(past) {
        let mut revisions = store.prepare_cached(&format!("SELECT revision, value FROM {source}"))?;
        let mut rows = revisions.query([key])?;
        while found.len() < limit
            && let Some(row) = rows.next()?
        {
            let revision = row.get(0)?;
            if is_wanted(revision)? {
                found.extend(row.get::<_, Value>(1)?.as_text().map(|text| (revision, with_lf(text))));
            }
        }
    }
    Ok(found)
}
