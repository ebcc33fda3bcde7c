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

/// The base of a note and its conflict copy, among the versions that were in the folder, oldest first.
///
/// Nothing records it. But a line that both texts have was written before they parted, so they parted at the first
/// version that has all of those, or later. A base that is too late would make a new line look like the other side's
/// deletion, and this store may have missed the right one. So there is none if a side only deletes lines anywhere, or
/// goes back to an older line.
pub fn base_of_copy<'a>(versions: &'a [String], ours: &str, theirs: &str) -> Option<&'a str> {
    let shared = &lines(ours) & &lines(theirs);
    let at = versions
        .iter()
        .position(|version| lines(version).is_superset(&shared))
        .filter(|_| !shared.is_empty())?;
    let base = versions[at].as_str();
    let older =
        &versions[..at].iter().flat_map(|version| lines(version)).collect::<HashSet<_>>() - &lines(base);
    let is_later =
        |side: &str| side != base && lines(side).is_disjoint(&older) && only_replaces_or_adds(base, side);
    (is_later(ours) && is_later(theirs)).then_some(base)
}

/// The lines that tell one version from another.
fn lines(text: &str) -> HashSet<&str> {
    text.lines().filter(|line| !line.trim().is_empty() && *line != CLASH_MARKER).collect()
}

/// Whether each run of lines that `side` lacks has given way to at least as many new ones.
fn only_replaces_or_adds(base: &str, side: &str) -> bool {
    let kept = &lines(base) & &lines(side);
    let runs = |text: &str| -> Vec<usize> {
        let all: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        all.split(|line| kept.contains(line)).map(<[&str]>::len).collect()
    };
    let (before, after) = (runs(base), runs(side));
    before.len() == after.len() && before.iter().zip(after).all(|(before, after)| after >= *before)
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
