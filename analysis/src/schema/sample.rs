//! What the first values of a column say about it. A sample is kept until the file changes.

use std::cell::OnceCell;
use std::collections::HashSet;

use rusqlite::types::Value;

use super::{Kind, Shape, Stored, Table, time_separator};
use crate::probe::Prober;
use crate::sql_text::literal;

pub(super) const SAMPLED_ROWS: usize = 500;
pub(super) const SAMPLED_CHARS: usize = 400;
/// A column with at most this many different values is shown whole.
pub(super) const SMALL_SET: usize = 12;
/// Well above 5,373,484, the last Julian day that SQLite reads.
const SMALLEST_UNIX_TIME: i64 = 10_000_000;

/// Facts about the first values of a column that are not NULL.
pub struct Sample {
    pub shape: Shape,
    pub has_integers: bool,
    /// More than half of the values are different.
    pub is_mostly_distinct: bool,
    /// In numbers that are stored as text, two of which the first sorts lower and is the higher number.
    pub pair_out_of_order: Option<[Stored; 2]>,
    /// The first different values: all of them, or one more than a small set has.
    pub(super) distinct: Vec<Value>,
    pub(super) count: usize,
}

impl Sample {
    fn of(values: &[Value]) -> Self {
        let shape = Shape::common_to(values);
        let mut seen = HashSet::new();
        let mut distinct = Vec::new();
        for value in values {
            if seen.insert(literal(value)) && distinct.len() <= SMALL_SET {
                distinct.push(value.clone());
            }
        }
        Self {
            shape,
            has_integers: values.iter().any(|value| matches!(value, Value::Integer(_))),
            is_mostly_distinct: seen.len() * 2 > values.len(),
            pair_out_of_order: if shape == Shape::NumericText { pair_out_of_order(values) } else { None },
            distinct,
            count: values.len(),
        }
    }

    pub fn looks_like_unix_times(&self) -> bool {
        self.shape == Shape::Integer
            && matches!(self.distinct.first(), Some(Value::Integer(SMALLEST_UNIX_TIME..)))
    }

    /// The space or the `T` between the date and the time in its first value.
    pub fn time_separator(&self) -> Option<char> {
        match self.distinct.first()? {
            Value::Text(timestamp) => time_separator(timestamp),
            _ => None,
        }
    }
}

fn pair_out_of_order(values: &[Value]) -> Option<[Stored; 2]> {
    let mut numbers: Vec<(&str, f64)> = Vec::new();
    for value in values {
        if let Value::Text(text) = value
            && let Ok(number) = text.trim().parse()
        {
            numbers.push((text, number));
        }
    }
    numbers.sort_by_key(|(text, _)| *text);
    let pair = numbers.array_windows().find(|[(_, first), (_, second)]| first > second)?;
    Some(pair.map(|(text, _)| Stored::from(text)))
}

/// `OnceCell::get_or_init`, for a probe that may run out of time and be tried again by a later call.
pub(super) fn cached<T>(cell: &OnceCell<T>, probe: impl FnOnce() -> Option<T>) -> Option<&T> {
    if let Some(known) = cell.get() {
        return Some(known);
    }
    let found = probe()?;
    Some(cell.get_or_init(|| found))
}

impl Table {
    /// A view, a virtual table or a generated column may compute anything, for any length of time.
    pub fn can_be_probed(&self, column: usize) -> bool {
        self.kind == Kind::Table && !self.columns[column].generated
    }

    pub fn sample(&self, column: usize, prober: &Prober) -> Option<&Sample> {
        if !self.can_be_probed(column) {
            return None;
        }
        cached(&self.columns[column].learnt.sample, || self.read_sample(column, prober))
    }

    fn read_sample(&self, column: usize, prober: &Prober) -> Option<Sample> {
        let (table, name) = self.sql_names(column);
        let value = shortened_in_sql(&name);
        let sql =
            format!("SELECT {value} FROM {table} NOT INDEXED WHERE {name} IS NOT NULL LIMIT {SAMPLED_ROWS}");
        Some(Sample::of(&prober.column(&sql)?))
    }
}

/// SQL for a column's value, with long text cut and no blob read.
pub(super) fn shortened_in_sql(column: &str) -> String {
    format!(
        "CASE typeof({column}) WHEN 'blob' THEN x'' WHEN 'text' THEN substr({column}, 1, {SAMPLED_CHARS}) \
         ELSE {column} END"
    )
}
