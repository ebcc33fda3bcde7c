//! Runs a whole statement, and keeps enough of its result to compare it with another.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use rusqlite::types::{Value, ValueRef};

use super::outcome::{Outcome, PageOfRows};
use crate::probe::{Prober, owned};
use crate::schema::{Stored, WrittenNumber};

/// A longer result is compared by its start.
const MOST_ROWS: usize = 20_000;
/// Only among these first rows can a difference be quoted.
const KEPT_ROWS: usize = 100;
/// Enough to tell whether a text is private.
const KEPT_BYTES: usize = 1600;

#[derive(Default)]
pub struct Trial {
    /// One for each row.
    digests: Vec<u64>,
    first_rows: Vec<Vec<Value>>,
    is_cut: bool,
    /// The columns that are not NULL in some row.
    filled: BTreeSet<usize>,
}

/// A cell that two results have in the same place.
pub struct ChangedCell {
    pub column: usize,
    pub before: Stored,
    pub after: Stored,
}

impl Trial {
    pub fn run(sql: &str, prober: &Prober) -> Option<Self> {
        let mut trial = Self::default();
        prober.scan(sql, |row| {
            if trial.digests.len() == MOST_ROWS {
                trial.is_cut = true;
                return ControlFlow::Break(());
            }
            let cells = || (0..row.as_ref().column_count()).map(|column| row.get_ref_unwrap(column));
            trial.digests.push(digest(cells()));
            trial.filled.extend(
                cells().enumerate().filter(|(_, cell)| *cell != ValueRef::Null).map(|(column, _)| column),
            );
            if trial.first_rows.len() < KEPT_ROWS {
                trial.first_rows.push(cells().map(kept).collect());
            }
            ControlFlow::Continue(())
        })?;
        Some(trial)
    }

    /// `None` if there were too many to count.
    pub fn rows(&self) -> Option<usize> {
        (!self.is_cut).then_some(self.digests.len())
    }

    /// `None` if the two are alike as far as they were read, and go on.
    pub fn differs_from(&self, other: &Self, order_counts: bool) -> Option<bool> {
        let differs =
            if order_counts { self.digests != other.digests } else { self.sorted() != other.sorted() };
        if differs || self.is_cut != other.is_cut {
            return Some(true);
        }
        if self.is_cut { None } else { Some(false) }
    }

    fn sorted(&self) -> Vec<u64> {
        let mut sorted = self.digests.clone();
        sorted.sort_unstable();
        sorted
    }

    /// Whether a column that has values in the other result has none in this one.
    pub fn has_emptied_a_column_of(&self, other: &Self) -> bool {
        !other.filled.is_subset(&self.filled)
    }

    /// How many of its rows the other result lacks.
    pub fn rows_not_in(&self, other: &Self) -> usize {
        let theirs: HashSet<&u64> = other.digests.iter().collect();
        self.digests.iter().filter(|digest| !theirs.contains(digest)).count()
    }

    /// In the first row in which the two differ, with its number.
    pub fn first_changed_cell(&self, after: &Self) -> Option<(usize, ChangedCell)> {
        let place = self.digests.iter().zip(&after.digests).position(|(ours, theirs)| ours != theirs)?;
        let (ours, theirs) = (self.first_rows.get(place)?, after.first_rows.get(place)?);
        let column = ours.iter().zip(theirs).position(|(a, b)| digest([a.into()]) != digest([b.into()]))?;
        let cell =
            ChangedCell { column, before: ours[column].clone().into(), after: theirs[column].clone().into() };
        Some((place + 1, cell))
    }

    pub fn outcome(&self) -> Outcome {
        let rows = self.digests.len();
        Outcome::of(PageOfRows {
            rows,
            distinct_rows: self.digests.iter().collect::<HashSet<_>>().len(),
            last_row: self.first_rows.get(rows.wrapping_sub(1)).cloned(),
            is_first: true,
            is_last: !self.is_cut,
            beyond_limit: None,
        })
    }
}

/// A reader takes `'7%'`, `7` and `7.0` for one value, and so does this.
/// Sums in another order differ in their last digits.
fn digest<'a>(cells: impl IntoIterator<Item = ValueRef<'a>>) -> u64 {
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

fn kept(cell: ValueRef) -> Value {
    match cell {
        ValueRef::Text(text) => owned(ValueRef::Text(&text[..text.len().min(KEPT_BYTES)])),
        ValueRef::Blob(_) => Value::Blob(Vec::new()),
        other => owned(other),
    }
}
