//! The kind of a value by its content, which in SQLite may differ from the declared type of its column.

use super::date_form::DateForm;
use super::written_number::WrittenNumber;
use crate::text::is_iso_date;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Integer,
    Real,
    /// Text that spells a number.
    NumericText,
    /// `2026-01-02`
    Date,
    /// `2026-01-02 03:04` and longer
    Timestamp,
    /// A date that SQLite's date functions do not read: `14 April 1205`, `1/2/2026`, `2026/01/02`.
    NonIsoDate,
    Text,
    Blob,
    /// Mixed, or no value at all.
    Unknown,
}

impl Shape {
    pub fn of_text(text: &str) -> Self {
        if WrittenNumber::parse(text).is_some() {
            Self::NumericText
        } else if is_iso_date(text) {
            Self::Date
        } else if text.get(..10).is_some_and(is_iso_date) && text.get(13..14) == Some(":") {
            Self::Timestamp
        } else if DateForm::of(text).is_some() {
            Self::NonIsoDate
        } else {
            Self::Text
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Real)
    }

    /// A number, or text that spells one.
    pub fn is_numeric(self) -> bool {
        self.is_number() || self == Self::NumericText
    }

    /// A date in the form that SQLite reads.
    pub fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    pub fn is_date_in_any_form(self) -> bool {
        self.is_date() || self == Self::NonIsoDate
    }

    pub fn is_text(self) -> bool {
        self.is_date_in_any_form() || matches!(self, Self::NumericText | Self::Text)
    }
}
