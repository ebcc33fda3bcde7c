//! Counts the values of a column as they are read, and makes a profile of them.
//!
//! Most columns repeat few values, so each different value is counted first, and examined only once.

use std::collections::{HashMap, HashSet};

use rusqlite::types::{Value, ValueRef};

use super::rows::CUT_CHARS;
use super::summary::Summary;
use super::{LONGEST_TEXT, Marker, Profile, SMALL_SET, Texts};
use crate::probe::owned;
use crate::text::prefix;

/// Values beyond these limits are examined each time that they occur.
const MOST_DISTINCT: usize = 28_000;
const MOST_TEXT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Tally {
    rows: u64,
    nulls: u64,
    /// The different values with their counts, in the order in which they were met.
    distinct: Vec<(Value, u64)>,
    /// The place of each in that list.
    texts: HashMap<Box<[u8]>, usize>,
    non_texts: HashMap<NonText, usize>,
    text_bytes: usize,
    has_long_values: bool,
    uncounted: Option<Summary>,
}

#[derive(PartialEq, Eq, Hash)]
enum NonText {
    Integer(i64),
    RealBits(u64),
    AnyBlob,
}

impl Tally {
    pub fn add(&mut self, value: ValueRef) {
        self.rows += 1;
        let key = match value {
            ValueRef::Null => return self.nulls += 1,
            ValueRef::Text(text) if text.len() >= CUT_CHARS => {
                self.has_long_values = true;
                return self.add_text(prefix(&String::from_utf8_lossy(text), CUT_CHARS).as_bytes());
            }
            ValueRef::Text(text) => return self.add_text(text),
            ValueRef::Integer(integer) => NonText::Integer(integer),
            ValueRef::Real(real) => NonText::RealBits(real.to_bits()),
            ValueRef::Blob(_) => NonText::AnyBlob,
        };
        if let Some(&place) = self.non_texts.get(&key) {
            return self.distinct[place].1 += 1;
        }
        self.has_long_values |= key == NonText::AnyBlob;
        let value = if key == NonText::AnyBlob { Value::Blob(Vec::new()) } else { owned(value) };
        if let Some(place) = self.add_new(value) {
            self.non_texts.insert(key, place);
        }
    }

    fn add_text(&mut self, text: &[u8]) {
        if let Some(&place) = self.texts.get(text) {
            self.distinct[place].1 += 1;
        } else if let Some(place) = self.add_new(owned(ValueRef::Text(text))) {
            self.text_bytes += text.len();
            self.texts.insert(text.into(), place);
        }
    }

    /// Gives its place in the list, unless that is full.
    fn add_new(&mut self, value: Value) -> Option<usize> {
        let is_full = self.distinct.len() >= MOST_DISTINCT || self.text_bytes >= MOST_TEXT_BYTES;
        if is_full && Marker::like(&value).is_none() {
            self.uncounted.get_or_insert_default().add(&value, 1);
            return None;
        }
        self.distinct.push((value, 1));
        Some(self.distinct.len() - 1)
    }

    pub fn into_profile(self, is_whole: bool) -> Profile {
        let is_counted = self.uncounted.is_none();
        let mut summary = self.uncounted.unwrap_or_default();
        let markers = set_markers_apart(&self.distinct, &mut summary);
        let is_real = |value: &&Value| {
            Marker::like(value).is_none_or(|like| markers.iter().all(|(marker, _)| *marker != like))
        };
        let values: Vec<&Value> = self.distinct.iter().map(|(value, _)| value).filter(is_real).collect();
        let texts = short_texts(self.distinct.iter().map(|(value, _)| value));
        let shape = summary.shape();
        Profile {
            rows: self.rows,
            is_whole,
            nulls: self.nulls,
            markers,
            shape,
            strays: summary.strays(shape),
            distinct: is_counted.then_some(values.len() as u64),
            has_twins: has_twins(&short_texts(values.iter().copied())),
            has_integers: summary.has_integers(),
            numeric_text: summary.numeric_text(),
            date_form: summary.date_form(),
            number_range: summary.number_range(),
            positive_range: summary.positive_range(),
            range: summary.range(shape),
            examples: values.into_iter().take(SMALL_SET + 1).cloned().collect(),
            has_long_values: self.has_long_values,
            texts: if is_counted { Texts::keep(texts) } else { None },
        }
    }
}

/// Adds the real values to the summary, and gives the markers, most common first.
fn set_markers_apart(distinct: &[(Value, u64)], summary: &mut Summary) -> Vec<(Marker, u64)> {
    let mut candidates = Vec::new();
    for (value, count) in distinct {
        match Marker::like(value) {
            Some(marker) => candidates.push((marker, *count, value)),
            None => summary.add(value, *count),
        }
    }
    let (range, others) = (summary.number_range(), distinct.len() - candidates.len());
    // Among codes of two capitals, NA is Namibia or North America.
    let has_codes = others > 0
        && distinct.iter().all(|(value, _)| is_two_capitals(value) || Marker::like(value).is_some());
    let mut markers = Vec::new();
    for (marker, count, value) in candidates {
        if marker.stands_apart(count, range, others) && !(has_codes && is_two_capitals(value)) {
            markers.push((marker, count));
        } else {
            summary.add(value, count);
        }
    }
    markers.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    markers
}

fn is_two_capitals(value: &Value) -> bool {
    matches!(value, Value::Text(text) if text.len() == 2 && text.bytes().all(|letter| letter.is_ascii_uppercase()))
}

fn short_texts<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<&'a str> {
    let texts =
        values.filter_map(|value| if let Value::Text(text) = value { Some(text.as_str()) } else { None });
    texts.filter(|text| text.len() <= LONGEST_TEXT).collect()
}

/// Whether SQLite's `lower(trim())` makes two of them equal.
fn has_twins(texts: &[&str]) -> bool {
    let mut seen = HashSet::new();
    !texts.iter().all(|text| seen.insert(text.trim_matches(' ').to_ascii_lowercase()))
}
