//! What the result itself gives away.

use std::cmp::Ordering;

use rusqlite::types::Value;

use super::{Site, keys};
use crate::parse::tree::*;
use crate::words::{plain_words, stems};

/// What the checks need to know about a page of a result.
pub struct Outcome {
    pub(super) is_empty: bool,
    /// One row, in which every cell is 0 or NULL.
    pub(super) is_only_zero: bool,
    /// How many rows there are, if this page has them all.
    pub(super) all_rows: Option<usize>,
    /// The last row within the statement's LIMIT and any next one, if they are known.
    pub(super) around_limit: Option<Vec<Vec<Value>>>,
    rows: usize,
    distinct_rows: usize,
}

/// The rows that the caller is sent, and where they stand in the whole result.
pub struct PageOfRows {
    pub rows: Vec<Vec<Value>>,
    pub is_first: bool,
    pub is_last: bool,
    /// What [`super::OneRowMore`] found beyond the author's LIMIT: one row, or none. `None` if it was not used.
    pub beyond_limit: Option<Vec<Vec<Value>>>,
}

impl Outcome {
    pub fn of(page: PageOfRows) -> Self {
        let PageOfRows { rows, is_first, is_last, beyond_limit } = page;
        let is_zero = |value: &Value| matches!(value, Value::Null | Value::Integer(0) | Value::Real(0.0));
        let around_limit = match beyond_limit {
            Some(beyond) if is_last => Some(rows.last().cloned().into_iter().chain(beyond).collect()),
            _ => None,
        };
        Self {
            is_empty: is_first && rows.is_empty(),
            is_only_zero: is_first && matches!(&rows[..], [only] if only.iter().all(is_zero)),
            all_rows: (is_first && is_last).then_some(rows.len()),
            around_limit,
            rows: rows.len(),
            distinct_rows: count_distinct(rows),
        }
    }
}

fn count_distinct(mut rows: Vec<Vec<Value>>) -> usize {
    rows.sort_unstable_by(|a, b| {
        a.iter().zip(b).map(|(a, b)| compare(a, b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
    rows.dedup();
    rows.len()
}

/// Any order in which equal values are neighbours.
fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.cmp(b),
        (Value::Real(a), Value::Real(b)) => a.total_cmp(b),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        (Value::Blob(a), Value::Blob(b)) => a.cmp(b),
        _ => (a.data_type() as u8).cmp(&(b.data_type() as u8)),
    }
}

pub fn nothing_found(site: &Site) -> Option<String> {
    let outcome = site.outcome.filter(|_| !site.core.from.is_empty())?;
    let what = match () {
        () if outcome.is_empty => "The query returned no rows",
        () if outcome.is_only_zero && site.core.aggregates() => {
            "The result is only 0 or NULL, as it is when no row matches"
        }
        () => return None,
    };
    Some(format!(
        "{what}. If some were expected, drop one condition or join at a time to find the one that excludes them."
    ))
}

pub fn repeated_rows(site: &Site) -> Option<String> {
    let &Outcome { rows, distinct_rows, .. } = site.outcome.filter(|it| it.distinct_rows < it.rows)?;
    let shown: Vec<usize> =
        site.core.outputs.iter().flat_map(|it| it.expr.columns()).map(|column| column.source.id).collect();
    let wants_each_once = |word: &String| matches!(&**word, "different" | "distinct" | "unique");
    let asks_for_distinct =
        site.question.is_some_and(|question| plain_words(question).iter().any(wants_each_once));
    let by_join =
        site.core.from.len() > 1 && !site.core.aggregates() && !keys::repeats_none_of(site.core, &shown);
    let is_chance = distinct_rows * 10 > rows * 9 || !site.select.order.is_empty();
    let is_suspect =
        !shown.is_empty() && (asks_for_distinct || by_join || (!is_chance && lists_things(site)));
    is_suspect.then(|| {
        format!(
            "Only {distinct_rows} of these {rows} rows are different{}. \
             Add DISTINCT if each should appear once, or a column that tells them apart.",
            if by_join { ", as a join repeats them" } else { "" }
        )
    })
}

/// One column reads as a list of things, each expected once. Several columns, or one attribute of the table
/// that the question is about, describe that table's rows, which may well be alike.
fn lists_things(site: &Site) -> bool {
    let [only] = &site.core.outputs[..] else { return false };
    let Some(Origin { table, column }) = only.expr.origin() else { return true };
    let is_reference = table.foreign_keys.iter().any(|key| key.columns.contains(&column));
    is_reference || !site.question.is_some_and(|question| stems(&table.name).is_subset(&stems(question)))
}

pub fn every_row_changes(statement: &Statement) -> Option<String> {
    let (Action::Update(change) | Action::Delete(change)) = &statement.action else { return None };
    let has_no_filter = statement.selects.last()?.first.filter.is_none();
    has_no_filter.then(|| {
        format!(
            "With no WHERE, this changes every row of {}. Add one unless that is meant.",
            change.target.name
        )
    })
}
