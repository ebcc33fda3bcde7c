//! The ways of writing an ISO 8601 date that decide whether two of them compare correctly as text.

use rusqlite::types::Value;

use super::shape::Shape;
use crate::text::is_iso_date;

/// The default is the style of SQLite's date().
#[derive(Clone, Copy, Default)]
pub struct TimeStyle {
    pub has_time: bool,
    /// The space or `T` before the time of day.
    pub separator: Option<char>,
    pub ends_in_z: bool,
    /// The difference from UTC, as `hhmm`.
    pub offset: Option<i16>,
    /// There is no punctuation, as in `20260102` and `20260102030405`.
    pub is_packed: bool,
    /// The values differ in one of the above, so they do not sort by time.
    pub is_mixed: bool,
}

impl TimeStyle {
    pub fn of(text: &str) -> Option<Self> {
        if matches!(text.len(), 8 | 14) && text.bytes().all(|byte| byte.is_ascii_digit()) {
            let date = format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..8]);
            return is_iso_date(&date).then(|| Self {
                is_packed: true,
                has_time: text.len() > 8,
                ..Self::default()
            });
        }
        if !Shape::of_text(text).is_date() {
            return None;
        }
        let time = &text["YYYY-MM-DD".len()..];
        let offset = time.find(['+', '-']).and_then(|sign| time[sign..].replace(':', "").parse().ok());
        Some(Self {
            has_time: !time.is_empty(),
            ends_in_z: time.ends_with('Z'),
            separator: time.chars().next(),
            offset: offset.filter(|&offset| offset != 0),
            ..Self::default()
        })
    }

    pub(super) fn of_all(values: &[&Value]) -> Option<Self> {
        let mut styles =
            values.iter().map(|value| if let Value::Text(text) = value { Self::of(text) } else { None });
        let first = styles.next()??;
        styles.try_fold(first, |ours, theirs| {
            let theirs = theirs?;
            Some(Self {
                ends_in_z: ours.ends_in_z || theirs.ends_in_z,
                has_time: ours.has_time || theirs.has_time,
                separator: ours.separator.or(theirs.separator),
                offset: ours.offset.or(theirs.offset),
                is_packed: ours.is_packed || theirs.is_packed,
                is_mixed: ours.is_mixed || ours.clashes_with(theirs) || ours.offset != theirs.offset,
            })
        })
    }

    /// Whether two times in these styles may be in one order as text and in another as times, even in one zone.
    pub fn clashes_with(self, other: Self) -> bool {
        self.is_packed != other.is_packed
            || self.separator.zip(other.separator).is_some_and(|(ours, theirs)| ours != theirs)
    }
}
