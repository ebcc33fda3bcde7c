//! What running the statement gave.

use std::cmp::Ordering;

use rusqlite::types::Value;

use crate::schema::Stored;

/// What the checks need to know about a page of a result.
pub struct Outcome {
    pub(super) is_empty: bool,
    /// One row, in which every cell is 0 or NULL.
    pub(super) is_only_zero: bool,
    /// How many rows there are, if this page has them all.
    pub(super) all_rows: Option<usize>,
    /// The last row within the statement's LIMIT and any next one, if they are known.
    pub(super) around_limit: Option<Vec<Vec<Stored>>>,
    pub(super) rows: usize,
    pub(super) distinct_rows: usize,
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
            Some(beyond) if is_last => {
                Some(rows.last().cloned().into_iter().chain(beyond).map(stored_row).collect())
            }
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

pub(super) fn stored_row(row: Vec<Value>) -> Vec<Stored> {
    row.into_iter().map(Stored::from).collect()
}

fn count_distinct(mut rows: Vec<Vec<Value>>) -> usize {
    rows.sort_unstable_by(|a, b| compare_rows(a, b));
    rows.dedup();
    rows.len()
}

fn compare_rows(a: &[Value], b: &[Value]) -> Ordering {
    a.iter().zip(b).map(|(a, b)| compare(a, b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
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
