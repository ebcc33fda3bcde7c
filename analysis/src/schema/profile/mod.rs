//! What a column holds. The schema, the context, the checks and the restatement all go by this one profile.
//!
//! A column is first profiled from a sample that is spread over its table, which is quick at any size. If the
//! table has more rows than that, and not too many, a second pass reads them all. `rows` reads, `tally` counts and
//! sets the `markers` apart, and `summary` examines the rest. `texts` keeps the values for a question to search,
//! and `json` finds the keys of JSON.

mod ends;
mod json;
mod markers;
mod numeric_text;
mod rows;
mod summary;
mod tally;
mod texts;

pub use json::Json;
pub use markers::Marker;
pub use rows::{CUT_CHARS, SAMPLED_ROWS};
pub use texts::{LONGEST_TEXT, Texts};

use std::time::Duration;

use rusqlite::types::Value;

use super::row_count::RowCount;
use super::time_unit::{TimeUnit, UNIX_SECONDS};
use super::{DateForm, Kind, Shape, Stored, Table, time_separator};
use crate::probe::Prober;
use numeric_text::NumericText;
use rows::Extent;
use tally::Tally;

/// A column with at most this many different values is shown whole.
pub const SMALL_SET: usize = 12;
/// A larger table is known from its sample alone.
pub const MOST_ROWS: u64 = 2_000_000;
/// One pass over a table takes this many values, or one column. That bounds its time.
const VALUES_PER_PASS: u64 = 2_000_000;
/// This bounds its memory.
const COLUMNS_PER_PASS: usize = 8;
/// Several times what a pass needs, unless the rows are very long.
const PASS_TIME: Duration = Duration::from_millis(1500);

pub struct Profile {
    /// How many rows were read.
    pub rows: u64,
    /// Those were all the rows, and not a sample.
    pub is_whole: bool,
    pub nulls: u64,
    /// The values that stand for a missing one, such as `'NA'` and `''`, with their counts. Most common first.
    pub markers: Vec<(Marker, u64)>,
    /// What nearly all the other values are.
    pub shape: Shape,
    /// How many are something else, and the first of them.
    pub strays: Option<(u64, Stored)>,
    /// How many different values there are, markers aside. `None` if there were too many to count.
    pub distinct: Option<u64>,
    /// Some values differ only in case, or in spaces at their ends.
    pub has_twins: bool,
    pub has_integers: bool,
    pub numeric_text: NumericText,
    /// `None` also for dates in several forms.
    pub date_form: Option<DateForm>,
    /// The lowest and the highest, in a column of numbers.
    pub number_range: Option<[f64; 2]>,
    /// Those of the numbers above zero.
    positive_range: Option<[f64; 2]>,
    /// The lowest and the highest number, or the earliest and the latest date, as they are stored.
    pub(super) range: Option<[Value; 2]>,
    /// The first different values, markers aside: all of them, or one more than a small set has.
    pub(super) examples: Vec<Value>,
    has_long_values: bool,
    /// `None` if there are too many to keep.
    pub texts: Option<Texts>,
}

impl Profile {
    pub fn marked(&self) -> u64 {
        self.markers.iter().map(|(_, count)| count).sum()
    }

    /// How many rows have a real value.
    pub fn present(&self) -> u64 {
        self.rows - self.nulls - self.marked()
    }

    /// Every row has a value of its own.
    pub fn is_unique(&self) -> bool {
        self.is_whole && self.distinct == Some(self.rows) && !self.has_twins
    }

    pub fn repeats_values(&self) -> bool {
        self.distinct.is_some_and(|distinct| distinct < self.present())
    }

    pub fn looks_like_years(&self) -> bool {
        self.positive_range.is_some_and(|[lowest, highest]| 1000.0 < lowest && highest < 2200.0)
    }

    /// Whether a quarter of its first different values have the character.
    pub fn often_has(&self, character: char) -> bool {
        let has_it = |value: &&Value| matches!(value, Value::Text(text) if text.contains(character));
        4 * self.examples.iter().filter(has_it).count() >= self.examples.len().max(1)
    }

    /// Such as those of countries, airports and currencies.
    pub fn has_only_short_codes(&self) -> bool {
        self.examples.iter().all(|value| matches!(value, Value::Text(text) if text.len() <= 3))
    }

    /// The space or the `T` between the date and the time in its first value.
    pub fn time_separator(&self) -> Option<char> {
        match self.examples.first()? {
            Value::Text(timestamp) => time_separator(timestamp),
            _ => None,
        }
    }
}

impl Table {
    /// A view, a virtual table or a generated column may compute anything, for any length of time.
    pub fn can_be_probed(&self, column: usize) -> bool {
        self.kind == Kind::Table && !self.columns[column].generated
    }

    pub fn probed_columns(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| self.can_be_probed(column)).collect()
    }

    /// That of the whole table if it is not too large and the prober has time left, and else that of a sample.
    pub fn profile(&self, column: usize, prober: &Prober) -> Option<&Profile> {
        self.read_profiles(&[column], prober);
        let learnt = &self.columns[column].learnt;
        learnt.of_whole_table.get().and_then(Option::as_ref).or(learnt.of_sample.get())
    }

    /// It is the same whether or not the whole table has been read.
    pub fn sample(&self, column: usize, prober: &Prober) -> Option<&Profile> {
        self.read_samples(&[column], prober);
        self.columns[column].learnt.of_sample.get()
    }

    /// Several columns cost less together than one by one.
    pub fn read_samples(&self, columns: &[usize], prober: &Prober) {
        let lacks_sample = |&column: &usize| {
            self.can_be_probed(column) && self.columns[column].learnt.of_sample.get().is_none()
        };
        let lacking: Vec<usize> = columns.iter().copied().filter(lacks_sample).collect();
        for pass in lacking.chunks(COLUMNS_PER_PASS) {
            let Some(profiles) = self.read_pass(pass, Extent::Sample, prober) else { return };
            for (&column, profile) in pass.iter().zip(profiles) {
                self.columns[column].learnt.of_sample.get_or_init(|| profile);
            }
        }
    }

    pub fn read_profiles(&self, columns: &[usize], prober: &Prober) {
        self.read_samples(columns, prober);
        let lacks_the_rest = |&column: &usize| {
            let learnt = &self.columns[column].learnt;
            learnt.of_sample.get().is_some_and(|sample| !sample.is_whole)
                && learnt.of_whole_table.get().is_none()
        };
        let lacking: Vec<usize> = columns.iter().copied().filter(lacks_the_rest).collect();
        if lacking.is_empty() || !prober.may_read_a_whole_table() {
            return;
        }
        let Some(rows) = self.row_count(prober).map(RowCount::at_least) else { return };
        let width = (VALUES_PER_PASS / rows.max(1)).clamp(1, COLUMNS_PER_PASS as u64);
        let mut is_too_large = rows > MOST_ROWS || self.has_proved_too_large();
        for pass in lacking.chunks(width as usize) {
            if !prober.may_read_a_whole_table() {
                return;
            }
            let profiles = if is_too_large {
                None
            } else {
                self.read_pass(pass, Extent::Whole, &prober.apart(PASS_TIME))
            };
            is_too_large = profiles.is_none();
            let mut profiles = profiles.into_iter().flatten();
            for &column in pass {
                self.columns[column].learnt.of_whole_table.get_or_init(|| profiles.next());
            }
        }
    }

    fn has_proved_too_large(&self) -> bool {
        self.columns.iter().any(|column| matches!(column.learnt.of_whole_table.get(), Some(None)))
    }

    fn read_pass(&self, columns: &[usize], extent: Extent, prober: &Prober) -> Option<Vec<Profile>> {
        let values: Vec<String> = columns.iter().map(|&column| self.value_to_read(column)).collect();
        let mut tallies: Vec<Tally> = columns.iter().map(|_| Tally::default()).collect();
        let is_whole = rows::read(self, &values.join(", "), extent, prober, |row| {
            for (place, tally) in tallies.iter_mut().enumerate() {
                tally.add(row.get_ref_unwrap(place));
            }
        })?;
        Some(tallies.into_iter().map(|tally| tally.into_profile(is_whole)).collect())
    }

    /// Cutting a value in SQL takes longer than reading a short one, so it is left out where
    /// the sample had no long one.
    fn value_to_read(&self, column: usize) -> String {
        let (_, name) = self.sql_names(column);
        match self.columns[column].learnt.of_sample.get() {
            Some(sample) if !sample.has_long_values => name,
            _ => rows::cut_in_sql(&name),
        }
    }

    /// What the column counts, if its numbers are likely to be moments.
    pub fn time_unit(&self, column: usize, prober: &Prober) -> Option<TimeUnit> {
        if self.holds_unix_seconds(column) {
            return Some(UNIX_SECONDS);
        }
        let sample = self.sample(column, prober).filter(|sample| sample.shape.is_numeric())?;
        let [lowest, highest] = sample.positive_range?;
        let column = &self.columns[column];
        *column.learnt.time_unit.get_or_init(|| TimeUnit::likely(&column.name, lowest, highest))
    }

    /// The first and the last of those moments, in Unix seconds.
    pub(super) fn time_range(&self, column: usize, unit: TimeUnit, prober: &Prober) -> Option<[f64; 2]> {
        Some(self.profile(column, prober)?.positive_range?.map(|end| unit.unix_seconds(end)))
    }
}
