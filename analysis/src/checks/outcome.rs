//! What running the statement gave.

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
    pub rows: usize,
    pub distinct_rows: usize,
    pub last_row: Option<Vec<Value>>,
    pub is_first: bool,
    pub is_last: bool,
    /// What [`super::OneRowMore`] found beyond the author's LIMIT: one row, or none. `None` if it was not used.
    pub beyond_limit: Option<Vec<Vec<Value>>>,
}

impl Outcome {
    pub fn of(page: PageOfRows) -> Self {
        let PageOfRows { rows, distinct_rows, last_row, is_first, is_last, beyond_limit } = page;
        let is_zero = |value: &Value| matches!(value, Value::Null | Value::Integer(0) | Value::Real(0.0));
        let is_only_zero = is_first && rows == 1 && last_row.iter().flatten().all(is_zero);
        let around_limit = match beyond_limit {
            Some(beyond) if is_last => Some(last_row.into_iter().chain(beyond).map(stored_row).collect()),
            _ => None,
        };
        Self {
            is_empty: is_first && rows == 0,
            is_only_zero,
            all_rows: (is_first && is_last).then_some(rows),
            around_limit,
            rows,
            distinct_rows,
        }
    }
}

pub(super) fn stored_row(row: Vec<Value>) -> Vec<Stored> {
    row.into_iter().map(Stored::from).collect()
}
