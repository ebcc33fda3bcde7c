//! Recognises missing-value markers: words such as `'NA'`, and numbers such as 999.

use rusqlite::types::Value;

use crate::sql_text::string_literal;

/// What programs write into a CSV file for a missing value.
#[rustfmt::skip]
const WORDS: [&str; 26] = [
    "", " ", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "Null", "None", "<NA>", "\\N", "-", "--",
    "?", ".", "0000-00-00", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
];

/// What surveys and instruments record for a missing value. These count only if far from the column's other values.
#[rustfmt::skip]
const NUMBERS: [i64; 17] =
    [-1, -7, -8, -9, -97, -98, -99, -999, -9999, 97, 98, 99, 998, 999, 9999, 99_999, 999_999];

/// With fewer other distinct values than this, such a number is taken as an ordinary value.
const MIN_OTHER_VALUES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    Word(&'static str),
    Number(i64),
    NumberAsText(i64),
}

impl Marker {
    pub fn word(text: &str) -> Option<Self> {
        WORDS.into_iter().find(|word| *word == text).map(Self::Word)
    }

    /// The marker that the value looks like. [`Self::is_outlier`] then decides whether it is one in its column.
    pub(super) fn candidate(value: &Value) -> Option<Self> {
        match value {
            Value::Text(text) => Self::word(text).or_else(|| {
                let number = text.parse().ok().filter(|number| NUMBERS.contains(number))?;
                (*text == number.to_string()).then_some(Self::NumberAsText(number))
            }),
            Value::Integer(integer) => NUMBERS.contains(integer).then_some(Self::Number(*integer)),
            Value::Real(real) => NUMBERS.into_iter().find(|&number| number as f64 == *real).map(Self::Number),
            Value::Null | Value::Blob(_) => None,
        }
    }

    /// True for a word, and for a repeated number that lies far outside `range`, the range of the `others` distinct
    /// values.
    pub(super) fn is_outlier(self, count: u64, range: Option<[f64; 2]>, others: usize) -> bool {
        let Some(number) = self.number() else { return true };
        let Some([lowest, highest]) = range.filter(|_| count > 1 && others >= MIN_OTHER_VALUES) else {
            return false;
        };
        let far = 2.0 * (highest - lowest);
        // If no other value is negative, a negative marker needs only a small gap.
        number > highest + far
            || number < lowest - far
            || (lowest >= 0.0 && number < 0.0 && number <= lowest - 9.0)
            || (number == -1.0 && lowest >= 1.0)
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Self::Word(_) => None,
            Self::Number(number) | Self::NumberAsText(number) => Some(number as f64),
        }
    }

    pub fn is_blank(self) -> bool {
        self == Self::Word("")
    }

    /// The marker as text, without quotes.
    pub fn text(self) -> String {
        match self {
            Self::Word(word) => word.into(),
            Self::Number(number) | Self::NumberAsText(number) => number.to_string(),
        }
    }

    pub fn literal(self) -> String {
        if let Self::Number(_) = self { self.text() } else { string_literal(&self.text()) }
    }
}
