//! Runs a whole statement, and keeps enough of its result to compare it with another result.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use rusqlite::types::{Value, ValueRef};

use super::outcome::{ResultPage, ResultSummary};
use crate::probe::{Prober, owned};
use crate::schema::{Stored, WrittenNumber};

/// Rows after this many are not read.
const MAX_ROWS: usize = 20_000;
/// The values of this many rows are kept, so that a difference in them can be quoted.
const KEPT_ROWS: usize = 100;
/// Enough of a text to tell whether it is private.
const KEPT_BYTES: usize = 1600;

#[derive(Default)]
pub struct TrialResult {
    row_hashes: Vec<u64>,
    first_rows: Vec<Vec<Value>>,
    is_truncated: bool,
    /// The columns that are not NULL in at least one row.
    filled: BTreeSet<usize>,
}

/// A cell in which two results differ.
pub struct ChangedCell {
    /// From 1.
    pub row: usize,
    pub column: usize,
    pub before: Stored,
    pub after: Stored,
}

impl TrialResult {
    pub(super) fn run(sql: &str, prober: &Prober) -> Option<Self> {
        let mut trial = Self::default();
        prober.scan(sql, |row| {
            if trial.row_hashes.len() == MAX_ROWS {
                trial.is_truncated = true;
                return ControlFlow::Break(());
            }
            trial.add((0..row.as_ref().column_count()).map(|column| row.get_ref_unwrap(column)));
            ControlFlow::Continue(())
        })?;
        Some(trial)
    }

    pub(super) fn of_rows(rows: &[Vec<Value>]) -> Self {
        let mut trial = Self::default();
        rows.iter().for_each(|row| trial.add(row.iter().map(ValueRef::from)));
        trial
    }

    fn add<'a>(&mut self, cells: impl Iterator<Item = ValueRef<'a>> + Clone) {
        self.row_hashes.push(hash_cells(cells.clone()));
        let filled = cells.clone().enumerate().filter(|(_, cell)| *cell != ValueRef::Null);
        self.filled.extend(filled.map(|(column, _)| column));
        if self.first_rows.len() < KEPT_ROWS {
            self.first_rows.push(cells.map(truncated_value).collect());
        }
    }

    /// The number of rows. `None` if there were too many to read.
    pub fn rows(&self) -> Option<usize> {
        (!self.is_truncated).then_some(self.row_hashes.len())
    }

    /// `None` if both results were truncated, and the rows that were read are the same.
    pub fn differs_from(&self, other: &Self, order_counts: bool) -> Option<bool> {
        let differs =
            if order_counts { self.row_hashes != other.row_hashes } else { self.sorted() != other.sorted() };
        if differs || self.is_truncated != other.is_truncated {
            return Some(true);
        }
        if self.is_truncated { None } else { Some(false) }
    }

    fn sorted(&self) -> Vec<u64> {
        let mut sorted = self.row_hashes.clone();
        sorted.sort_unstable();
        sorted
    }

    /// Whether a column that has values in the other result has none in this one.
    pub fn has_emptied_a_column_of(&self, other: &Self) -> bool {
        !other.filled.is_subset(&self.filled)
    }

    /// How many rows of this result are missing from the other.
    pub fn rows_not_in(&self, other: &Self) -> usize {
        let theirs: HashSet<&u64> = other.row_hashes.iter().collect();
        self.row_hashes.iter().filter(|hash| !theirs.contains(hash)).count()
    }

    pub fn first_changed_cell(&self, after: &Self) -> Option<ChangedCell> {
        let place =
            self.row_hashes.iter().zip(&after.row_hashes).position(|(ours, theirs)| ours != theirs)?;
        let (ours, theirs) = (self.first_rows.get(place)?, after.first_rows.get(place)?);
        let column =
            ours.iter().zip(theirs).position(|(a, b)| hash_cells([a.into()]) != hash_cells([b.into()]))?;
        let (before, after) = (ours[column].clone().into(), theirs[column].clone().into());
        Some(ChangedCell { row: place + 1, column, before, after })
    }

    pub fn outcome(&self) -> ResultSummary {
        let rows = self.row_hashes.len();
        ResultSummary::of(ResultPage {
            rows,
            distinct_rows: self.row_hashes.iter().collect::<HashSet<_>>().len(),
            last_rows: if rows <= KEPT_ROWS { self.first_rows.clone() } else { Vec::new() },
            is_exact: false,
            is_first: true,
            is_last: !self.is_truncated,
            beyond_limit: None,
        })
    }
}

/// Hashes `'7%'`, `7` and `7.0` alike, because a reader takes them for one value. Fractions are rounded, because
/// adding the same numbers in another order changes the last digits.
fn hash_cells<'a>(cells: impl IntoIterator<Item = ValueRef<'a>>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for cell in cells {
        let number = match cell {
            ValueRef::Integer(integer) => Some(integer as f64),
            ValueRef::Real(real) => Some(real),
            _ => cell.as_str().ok().and_then(WrittenNumber::parse).map(|number| number.value),
        };
        match number {
            Some(number) if number.fract() == 0.0 => (number + 0.0).to_bits().hash(&mut hasher),
            Some(number) => format!("{number:.10e}").hash(&mut hasher),
            None => cell.as_bytes().ok().hash(&mut hasher),
        }
    }
    hasher.finish()
}

fn truncated_value(cell: ValueRef) -> Value {
    match cell {
        ValueRef::Text(text) => owned(ValueRef::Text(&text[..text.len().min(KEPT_BYTES)])),
        ValueRef::Blob(_) => Value::Blob(Vec::new()),
        other => owned(other),
    }
}
