//! What kind of value a column holds, which in SQLite need not be the kind that it declares.

use rusqlite::types::Value;

use crate::text::is_iso_date;

const DATE_SEPARATORS: [char; 5] = [' ', ',', '/', '.', '-'];

/// Imported files often hold a stray word where a value is missing, so a shape need not cover every value.
const COMMON_SHARE: f64 = 0.9;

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

impl Shape {
    pub fn of_text(text: &str) -> Self {
        if text.trim().parse().is_ok_and(f64::is_finite) {
            Self::NumericText
        } else if is_iso_date(text) {
            Self::Date
        } else if text.get(..10).is_some_and(is_iso_date) && text.get(13..14) == Some(":") {
            Self::Timestamp
        } else if is_foreign_date(text) {
            Self::ForeignDate
        } else {
            Self::Text
        }
    }

    fn of_value(value: &Value) -> Self {
        match value {
            Value::Integer(_) => Self::Integer,
            Value::Real(_) => Self::Real,
            Value::Text(text) => Self::of_text(text),
            Value::Blob(_) => Self::Blob,
            Value::Null => Self::Unknown,
        }
    }

    /// The narrowest shape that nearly all the values have. An empty string counts as no value.
    pub fn common_to(values: &[Value]) -> Self {
        let is_empty = |value: &Value| matches!(value, Value::Text(text) if text.is_empty());
        let shapes: Vec<Self> = values.iter().filter(|value| !is_empty(value)).map(Self::of_value).collect();
        let mostly = |is_wanted: fn(Self) -> bool| {
            let wanted = shapes.iter().filter(|&&shape| is_wanted(shape)).count();
            wanted as f64 / shapes.len() as f64 >= COMMON_SHARE
        };
        if shapes.is_empty() {
            Self::Unknown
        } else if mostly(Self::is_number) {
            if shapes.contains(&Self::Real) { Self::Real } else { Self::Integer }
        } else if mostly(|shape| shape == Self::NumericText) {
            Self::NumericText
        } else if mostly(Self::is_date) {
            if shapes.contains(&Self::Timestamp) { Self::Timestamp } else { Self::Date }
        } else if mostly(|shape| shape == Self::ForeignDate) {
            Self::ForeignDate
        } else if mostly(|shape| shape == Self::Blob) {
            Self::Blob
        } else if mostly(Self::is_text) {
            Self::Text
        } else {
            Self::Unknown
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Real)
    }

    /// A date in the form that SQLite reads.
    pub fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    pub fn is_text(self) -> bool {
        self.is_date() || matches!(self, Self::NumericText | Self::ForeignDate | Self::Text)
    }
}

/// The space or the `T` between the date and the time.
pub fn time_separator(timestamp: &str) -> Option<char> {
    timestamp.chars().nth("YYYY-MM-DD".len())
}

/// How a date is written, with nothing of the date itself. `NN` is a day or a month.
pub fn date_pattern(text: &str) -> Option<String> {
    match Shape::of_text(text) {
        Shape::Date => Some("YYYY-MM-DD".into()),
        Shape::Timestamp => Some(format!("YYYY-MM-DD{}HH:MM…", time_separator(text)?)),
        Shape::ForeignDate => Some(foreign_date_pattern(text)),
        _ => None,
    }
}

fn foreign_date_pattern(date: &str) -> String {
    let number = if date.split(DATE_SEPARATORS).any(is_month_name) { "DD" } else { "NN" };
    let mut pattern = String::new();
    for piece in date.split_inclusive(DATE_SEPARATORS) {
        let part = piece.trim_end_matches(DATE_SEPARATORS);
        if is_year(part) {
            break;
        } else if is_month_name(part) {
            pattern += "Month";
        } else if !part.is_empty() {
            pattern += number;
        }
        pattern += &piece[part.len()..];
    }
    pattern + "YYYY"
}

/// A day and a month in either order, and then a year.
fn is_foreign_date(text: &str) -> bool {
    let mut parts = text.split(DATE_SEPARATORS).filter(|part| !part.is_empty());
    [is_day_or_month, is_day_or_month, is_year].iter().all(|fits| parts.next().is_some_and(fits))
}

fn is_year(part: &str) -> bool {
    part.len() == 4 && part.parse::<u16>().is_ok()
}

fn is_day_or_month(part: &str) -> bool {
    part.parse().is_ok_and(|day: u8| (1..=31).contains(&day)) || is_month_name(part)
}

fn is_month_name(word: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let Some(start) = word.get(..3) else { return false };
    word.len() <= "september".len() && MONTHS.iter().any(|month| month.eq_ignore_ascii_case(start))
}
