//! What a table holds, learnt from bounded probes and kept until the file changes.

use std::cell::OnceCell;

use rusqlite::types::Value;

use super::{Kind, Table};
use crate::probe::Prober;
use crate::sql_text::identifier;

const SAMPLED_ROWS: usize = 500;
const SAMPLED_CHARS: usize = 100;
const EXAMPLES: usize = 3;
/// A column with at most this many different values is shown whole.
const SMALL_SET: usize = 12;
/// Beyond this, rows are estimated.
const COUNTED_ROWS: i64 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Integer,
    Real,
    /// Text that spells a number.
    NumericText,
    /// `2026-01-02`
    Date,
    /// `2026-01-02 03:04` and longer
    Timestamp,
    /// A date that neither sorts as text nor suits SQLite's date functions: `14 April 1205`, `1/2/2026`.
    ForeignDate,
    Text,
    Blob,
    /// Mixed, or no value at all.
    Unknown,
}

/// The first values of a column that are not NULL.
pub struct Sample {
    pub values: Vec<Value>,
    pub shape: Shape,
    /// The table has no more rows than these.
    is_whole: bool,
}

pub enum Contents {
    /// Every value that occurs, apart from NULL.
    Set(Vec<Value>),
    Range {
        lowest: Value,
        highest: Value,
        is_exact: bool,
    },
    Examples(Vec<Value>),
}

#[derive(Clone, Copy)]
pub enum RowCount {
    Exact(i64),
    About(i64),
    AtLeast(i64),
}

/// `OnceCell::get_or_init`, for a probe that may run out of time and be tried again by a later call.
fn cached<T>(cell: &OnceCell<T>, probe: impl FnOnce() -> Option<T>) -> Option<&T> {
    cell.get().or_else(|| probe().map(|found| cell.get_or_init(|| found)))
}

impl Table {
    /// A view, a virtual table or a generated column may compute anything, for any length of time.
    pub fn can_be_probed(&self, column: usize) -> bool {
        self.kind == Kind::Table && !self.columns[column].generated
    }

    pub fn sample(&self, column: usize, prober: &Prober) -> Option<&Sample> {
        cached(&self.columns[column].sample, || {
            let (table, name) = (identifier(&self.name), identifier(&self.columns[column].name));
            let shortened = shortened(&name);
            let sql = format!(
                "SELECT {shortened} FROM {table} NOT INDEXED WHERE {name} IS NOT NULL LIMIT {SAMPLED_ROWS}"
            );
            let values = self.can_be_probed(column).then(|| prober.column(&sql))??;
            Some(Sample { shape: common_shape(&values), is_whole: values.len() < SAMPLED_ROWS, values })
        })
    }

    pub fn contents(&self, column: usize, prober: &Prober) -> Option<&Contents> {
        cached(&self.columns[column].contents, || {
            let sample = self.sample(column, prober)?;
            let (table, name) = (identifier(&self.name), identifier(&self.columns[column].name));
            let mut distinct = first_distinct(&sample.values);
            let is_ordered =
                matches!(sample.shape, Shape::Integer | Shape::Real | Shape::Date | Shape::Timestamp);
            let is_date = matches!(sample.shape, Shape::Date | Shape::Timestamp);
            // A few long values that never repeat, such as the fax numbers of some customers, are no set.
            let text_bytes: usize =
                distinct.iter().map(|it| if let Value::Text(text) = it { text.len() } else { 0 }).sum();
            let is_scattered = distinct.len() == sample.values.len() && text_bytes > 150;
            if distinct.len() <= SMALL_SET && !is_date && !is_scattered {
                let sql = format!(
                    "SELECT DISTINCT {} FROM {table} WHERE {name} IS NOT NULL LIMIT {}",
                    shortened(&name),
                    SMALL_SET + 1
                );
                let all = if sample.is_whole { Some(distinct.clone()) } else { prober.column(&sql) };
                if let Some(all) = all.filter(|all| all.len() <= SMALL_SET) {
                    return Some(Contents::Set(all));
                }
            }
            if is_ordered {
                let range_in = |rows: &str| {
                    let sql =
                        format!("SELECT (SELECT min({name}) FROM {rows}), (SELECT max({name}) FROM {rows})");
                    <[Value; 2]>::try_from(prober.rows(&sql)?.pop()?).ok()
                };
                let exact = range_in(&table);
                let is_exact = exact.is_some();
                let [lowest, highest] = exact
                    .or_else(|| range_in(&format!("(SELECT {name} FROM {table} LIMIT {SAMPLED_ROWS})")))?;
                return Some(Contents::Range { lowest, highest, is_exact });
            }
            distinct.truncate(EXAMPLES);
            Some(Contents::Examples(distinct))
        })
    }

    pub fn row_count(&self, prober: &Prober) -> Option<RowCount> {
        let count = || {
            let table = identifier(&self.name);
            // A plain count(*) is a single instruction, which nothing can stop half way.
            let counted =
                |most| prober.integer(&format!("SELECT count(*) FROM (SELECT 1 FROM {table} LIMIT {most})"));
            let (count, most) =
                [COUNTED_ROWS, 1000].into_iter().find_map(|most| Some((counted(most)?, most)))?;
            if count < most {
                return Some(RowCount::Exact(count));
            }
            // The rest is taken to be as dense in rowids as the start.
            let estimate = prober.integer(&format!(
                "SELECT CAST(999.0 * ((SELECT max(rowid) FROM {table}) - first) / (thousandth - first) AS INTEGER) + 1
                 FROM (SELECT min(rowid) AS first, max(rowid) AS thousandth FROM (SELECT rowid FROM {table} ORDER BY rowid LIMIT 1000))"
            ));
            let room =
                prober.integer("SELECT page_count * page_size / 6 FROM pragma_page_count, pragma_page_size");
            let plausible = estimate.filter(|estimate| (count..=room.unwrap_or(0)).contains(estimate));
            Some(plausible.map_or(RowCount::AtLeast(count), RowCount::About))
        };
        (self.kind == Kind::Table).then(|| cached(&self.row_count, count))?.copied()
    }
}

/// SQL for a column's value, with long text cut and no blob read.
fn shortened(column: &str) -> String {
    format!(
        "CASE typeof({column}) WHEN 'blob' THEN x'' WHEN 'text' THEN substr({column}, 1, {SAMPLED_CHARS}) ELSE {column} END"
    )
}

fn first_distinct(values: &[Value]) -> Vec<Value> {
    let mut distinct = Vec::new();
    for value in values {
        if distinct.len() <= SMALL_SET && !distinct.contains(value) {
            distinct.push(value.clone());
        }
    }
    distinct
}

/// Imported files often hold an empty string, or a stray word, where a value is missing.
fn common_shape(values: &[Value]) -> Shape {
    let shapes: Vec<Shape> = values
        .iter()
        .filter(|it| !matches!(it, Value::Text(text) if text.is_empty()))
        .map(shape_of)
        .collect();
    let share = |wanted: &[Shape]| {
        shapes.iter().filter(|shape| wanted.contains(shape)).count() as f64 / shapes.len() as f64
    };
    let widening: [&[Shape]; 8] = [
        &[Shape::Integer],
        &[Shape::Real, Shape::Integer],
        &[Shape::NumericText],
        &[Shape::Date],
        &[Shape::Timestamp, Shape::Date],
        &[Shape::ForeignDate],
        &[Shape::Blob],
        &[Shape::Text, Shape::NumericText, Shape::Date, Shape::Timestamp, Shape::ForeignDate],
    ];
    let is_wider = |shape| {
        (shape == Shape::Integer && shapes.contains(&Shape::Real))
            || (shape == Shape::Date && shapes.contains(&Shape::Timestamp))
    };
    widening
        .into_iter()
        .find(|group| share(group) >= 0.9 && !is_wider(group[0]))
        .map_or(Shape::Unknown, |group| group[0])
}

fn shape_of(value: &Value) -> Shape {
    match value {
        Value::Integer(_) => Shape::Integer,
        Value::Real(_) => Shape::Real,
        Value::Text(text) => Shape::of_text(text),
        Value::Blob(_) => Shape::Blob,
        Value::Null => Shape::Unknown,
    }
}

impl Shape {
    pub fn of_text(text: &str) -> Self {
        match () {
            () if text.trim().parse().is_ok_and(f64::is_finite) => Self::NumericText,
            () if is_iso_date(text) => Self::Date,
            () if text.get(..10).is_some_and(is_iso_date) && text.get(13..14) == Some(":") => Self::Timestamp,
            () if is_foreign_date(text) => Self::ForeignDate,
            () => Self::Text,
        }
    }
}

pub fn is_iso_date(text: &str) -> bool {
    text.len() == 10
        && text
            .bytes()
            .zip(b"0000-00-00")
            .all(|(byte, &kind)| if kind == b'-' { byte == kind } else { byte.is_ascii_digit() })
}

fn is_foreign_date(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let parts: Vec<&str> = text.split([' ', ',', '/', '.', '-']).filter(|part| !part.is_empty()).collect();
    let is_day = |part: &str| part.parse().is_ok_and(|day: u8| (1..=31).contains(&day));
    let is_month = |part: &str| {
        part.len() <= 9 && part.get(..3).is_some_and(|it| MONTHS.contains(&&*it.to_ascii_lowercase()))
    };
    let is_year = |part: &str| part.len() == 4 && part.parse::<u16>().is_ok();
    matches!(parts[..], [a, b, year, ..] if is_year(year) && [a, b].into_iter().all(|it| is_day(it) || is_month(it)))
}
