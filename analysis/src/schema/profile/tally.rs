//! Builds a [`Profile`] from the values of a column, in bounded memory.
//!
//! Most columns have few distinct values. So a [`Tally`] first counts each distinct value, and a [`ValueSummary`] then
//! parses each one only once.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rusqlite::types::{Value, ValueRef};

use super::date_form::{SortKey, sort_keys};
use super::written_number::{DecimalMark, WrittenNumber};
use super::{
    CUT_CHARS, DateForm, LONGEST_TEXT, Marker, NumericText, Profile, SMALL_SET, Shape, Stored, Texts,
    TimeStyle,
};
use crate::probe::owned;
use crate::text::prefix;

/// Past either limit, new values are no longer counted, and each occurrence goes straight to a `ValueSummary`.
const MAX_DISTINCT: usize = 28_000;
const MAX_TEXT_BYTES: usize = 1 << 20;
/// Imported files often hold a stray word, so a shape need not cover every value.
const COMMON_SHARE: f64 = 0.8;

#[derive(Default)]
pub struct Tally {
    rows: u64,
    nulls: u64,
    /// The distinct values with their counts, in order of first appearance.
    distinct: Vec<(Value, u64)>,
    /// `texts` and `non_texts` map a value to its index in `distinct`.
    texts: HashMap<Box<[u8]>, usize>,
    non_texts: HashMap<NonText, usize>,
    text_bytes: usize,
    has_long_values: bool,
    /// Summarises the values that did not fit in `distinct`.
    uncounted: Option<ValueSummary>,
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
        if let Some(&index) = self.non_texts.get(&key) {
            return self.distinct[index].1 += 1;
        }
        self.has_long_values |= key == NonText::AnyBlob;
        let value = if key == NonText::AnyBlob { Value::Blob(Vec::new()) } else { owned(value) };
        if let Some(index) = self.add_new(value) {
            self.non_texts.insert(key, index);
        }
    }

    fn add_text(&mut self, text: &[u8]) {
        if let Some(&index) = self.texts.get(text) {
            self.distinct[index].1 += 1;
        } else if let Some(index) = self.add_new(owned(ValueRef::Text(text))) {
            self.text_bytes += text.len();
            self.texts.insert(text.into(), index);
        }
    }

    /// Returns the value's index in `distinct`, or `None` if that is full. Possible markers are always added.
    fn add_new(&mut self, value: Value) -> Option<usize> {
        let is_full = self.distinct.len() >= MAX_DISTINCT || self.text_bytes >= MAX_TEXT_BYTES;
        if is_full && Marker::candidate(&value).is_none() {
            self.uncounted.get_or_insert_default().add(&value, 1);
            return None;
        }
        self.distinct.push((value, 1));
        Some(self.distinct.len() - 1)
    }

    pub fn into_profile(self, is_whole: bool) -> Profile {
        let is_counted = self.uncounted.is_none();
        let mut summary = self.uncounted.unwrap_or_default();
        let markers = separate_markers(&self.distinct, &mut summary);
        let is_present = |value: &&Value| {
            Marker::candidate(value)
                .is_none_or(|candidate| markers.iter().all(|(marker, _)| *marker != candidate))
        };
        let values: Vec<&Value> = self.distinct.iter().map(|(value, _)| value).filter(is_present).collect();
        let texts = short_texts(self.distinct.iter().map(|(value, _)| value));
        let shape = summary.shape();
        Profile {
            rows: self.rows,
            is_whole,
            nulls: self.nulls,
            markers,
            shape,
            other_shapes: summary.other_shapes(shape),
            distinct: is_counted.then_some(values.len() as u64),
            has_case_or_space_variants: has_case_or_space_variants(&short_texts(values.iter().copied())),
            has_integers: summary.shapes.contains_key(&Shape::Integer),
            numeric_text: summary.numeric_text(),
            date_form: summary.date_form(),
            time_style: TimeStyle::of_all(&values),
            number_range: summary.number_range(),
            positive_range: summary.number_ranges().positive.keys(),
            range: summary.range(shape),
            examples: values.into_iter().take(SMALL_SET + 1).cloned().collect(),
            has_long_values: self.has_long_values,
            texts: if is_counted { Texts::keep(texts) } else { None },
        }
    }
}

/// Returns the markers, most common first, and adds all other values to the summary.
fn separate_markers(distinct: &[(Value, u64)], summary: &mut ValueSummary) -> Vec<(Marker, u64)> {
    let mut candidates = Vec::new();
    for (value, count) in distinct {
        match Marker::candidate(value) {
            Some(marker) => candidates.push((marker, *count, value)),
            None => summary.add(value, *count),
        }
    }
    let (range, others) = (summary.number_range(), distinct.len() - candidates.len());
    // In a column of two-letter codes, NA means Namibia or North America.
    let has_codes = others > 0
        && distinct.iter().all(|(value, _)| is_two_capitals(value) || Marker::candidate(value).is_some());
    let mut markers = Vec::new();
    for (marker, count, value) in candidates {
        if marker.is_outlier(count, range, others) && !(has_codes && is_two_capitals(value)) {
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

/// Whether SQLite's `lower(trim())` makes any two of the texts equal.
fn has_case_or_space_variants(texts: &[&str]) -> bool {
    let mut seen = HashSet::default();
    !texts.iter().all(|text| seen.insert(text.trim_matches(' ').to_ascii_lowercase()))
}

/// The shapes, ranges and formats of a series of values, in constant memory.
#[derive(Default)]
struct ValueSummary {
    /// The count and the first value of each shape. Numeric text is counted in `with_point` and `with_comma` instead.
    shapes: HashMap<Shape, (u64, Value)>,
    numbers: NumberRanges,
    with_point: NumericTextTally,
    with_comma: NumericTextTally,
    iso_dates: MinMax<String>,
    /// The range of the dates if the month comes before the day, and if it comes after.
    dates: [MinMax<SortKey>; 2],
    date_form: SharedForm,
}

#[derive(Clone, Copy, Default)]
enum SharedForm {
    #[default]
    NoDates,
    One(DateForm),
    Several,
}

impl ValueSummary {
    fn add(&mut self, value: &Value, count: u64) {
        let shape = match value {
            Value::Integer(_) => Shape::Integer,
            Value::Real(_) => Shape::Real,
            Value::Text(text) => Shape::of_text(text),
            Value::Blob(_) | Value::Null => Shape::Blob,
        };
        match value {
            Value::Integer(integer) => self.numbers.add(*integer as f64, value),
            Value::Real(real) => self.numbers.add(*real, value),
            Value::Text(text) if shape == Shape::NumericText => {
                self.with_point.add(text, DecimalMark::Point, value, count);
                return self.with_comma.add(text, DecimalMark::Comma, value, count);
            }
            Value::Text(text) if shape.is_date_in_any_form() => {
                if shape.is_date() {
                    self.iso_dates.add(text, value);
                }
                self.add_date(text, value);
            }
            _ => {}
        }
        self.shapes.entry(shape).or_insert_with(|| (0, value.clone())).0 += count;
    }

    /// The decimal mark that parses more of the numbers.
    fn decimal_mark(&self) -> DecimalMark {
        if self.with_comma.count > self.with_point.count { DecimalMark::Comma } else { DecimalMark::Point }
    }

    fn best_parse(&self) -> &NumericTextTally {
        if self.decimal_mark() == DecimalMark::Comma { &self.with_comma } else { &self.with_point }
    }

    /// Each shape with its count and an example.
    fn counts(&self) -> impl Iterator<Item = (Shape, u64, &Value)> {
        let tally = self.best_parse();
        let in_text = tally.range.all.lowest().map(|value| (Shape::NumericText, tally.count, value));
        let unparsed = tally.unparsed.iter().map(|(count, value)| (Shape::Text, *count, value));
        let others = self.shapes.iter().map(|(shape, (count, value))| (*shape, *count, value));
        others.chain(unparsed).chain(in_text)
    }

    fn add_date(&mut self, text: &str, value: &Value) {
        for (range, key) in self.dates.iter_mut().zip(sort_keys(text).into_iter().flatten()) {
            range.add(&key, value);
        }
        let shared = match (self.date_form, DateForm::of(text)) {
            (SharedForm::NoDates, form) => form,
            (SharedForm::One(so_far), Some(form)) => so_far.shared_with(form),
            _ => None,
        };
        self.date_form = shared.map_or(SharedForm::Several, SharedForm::One);
    }

    fn count(&self, is_wanted: impl Fn(Shape) -> bool) -> u64 {
        self.counts().filter(|(shape, ..)| is_wanted(*shape)).map(|(_, count, _)| count).sum()
    }

    /// The narrowest shape that nearly all the values have.
    fn shape(&self) -> Shape {
        let all = self.count(|_| true);
        let mostly = |is_wanted: fn(Shape) -> bool| self.count(is_wanted) as f64 >= COMMON_SHARE * all as f64;
        let has = |shape| self.shapes.contains_key(&shape);
        if all == 0 {
            Shape::Unknown
        } else if mostly(Shape::is_number) {
            if has(Shape::Real) { Shape::Real } else { Shape::Integer }
        } else if mostly(Shape::is_numeric) {
            Shape::NumericText
        } else if mostly(Shape::is_date) {
            if has(Shape::Timestamp) { Shape::Timestamp } else { Shape::Date }
        } else if mostly(Shape::is_date_in_any_form) {
            Shape::NonIsoDate
        } else if mostly(|shape| shape == Shape::Blob) {
            Shape::Blob
        } else if mostly(Shape::is_text) {
            Shape::Text
        } else {
            Shape::Unknown
        }
    }

    /// In a column of numbers or dates, the count of the values that are something else, and an example.
    fn other_shapes(&self, common: Shape) -> Option<(u64, Stored)> {
        let belongs: fn(Shape) -> bool = match common {
            Shape::Integer | Shape::Real => Shape::is_number,
            Shape::NumericText => Shape::is_numeric,
            Shape::Date | Shape::Timestamp => Shape::is_date,
            Shape::NonIsoDate => Shape::is_date_in_any_form,
            Shape::Text | Shape::Blob | Shape::Unknown => return None,
        };
        let other_shapes = self.counts().filter(|(shape, ..)| !belongs(*shape));
        let (_, _, example) = other_shapes.max_by_key(|(shape, count, _)| (*count, *shape as u8))?;
        Some((self.count(|shape| !belongs(shape)), example.clone().into()))
    }

    fn date_form(&self) -> Option<DateForm> {
        if let SharedForm::One(form) = self.date_form { Some(form) } else { None }
    }

    fn number_ranges(&self) -> &NumberRanges {
        if self.shape() == Shape::NumericText { &self.best_parse().range } else { &self.numbers }
    }

    /// `None` unless the column holds numbers.
    fn number_range(&self) -> Option<[f64; 2]> {
        self.number_ranges().all.keys().filter(|_| self.shape().is_numeric())
    }

    fn range(&self, common: Shape) -> Option<[Value; 2]> {
        match common {
            Shape::Integer | Shape::Real => self.numbers.all.values(),
            // If INTEGER or REAL values are mixed with numeric text, neither range covers the column.
            Shape::NumericText if self.numbers.all.lowest().is_none() => self.best_parse().range.all.values(),
            Shape::Date | Shape::Timestamp => self.iso_dates.values(),
            Shape::NonIsoDate => self.dates[self.date_form()?.sort_key_index()?].values(),
            _ => None,
        }
    }

    fn numeric_text(&self) -> NumericText {
        let format = self.best_parse().format(self.decimal_mark());
        // SQLite sorts every number before every text, so a mix of both is out of order at any width.
        if self.numbers.all.lowest().is_some() {
            NumericText { common_width: None, ..format }
        } else {
            format
        }
    }
}

/// Numbers stored as text, parsed with one of the two decimal marks.
#[derive(Default)]
struct NumericTextTally {
    count: u64,
    /// The count of the texts that parse only with the other mark, and the first of them.
    unparsed: Option<(u64, Value)>,
    range: NumberRanges,
    /// The first and the last in text order.
    texts: MinMax<String>,
    widths: MinMax<usize>,
    symbols: BTreeSet<char>,
    has_fractions: bool,
    is_percent: bool,
    is_zero_padded: bool,
}

impl NumericTextTally {
    fn add(&mut self, text: &String, mark: DecimalMark, value: &Value, count: u64) {
        let Some(number) = WrittenNumber::with_mark(text, mark) else {
            return self.unparsed.get_or_insert_with(|| (0, value.clone())).0 += count;
        };
        self.count += count;
        self.range.add(number.value, value);
        self.texts.add(text, value);
        self.widths.add(&number.width, value);
        self.symbols.extend(number.symbols);
        self.has_fractions |= !number.is_integer;
        self.is_percent |= number.is_percent;
        self.is_zero_padded |= number.is_zero_padded;
    }

    fn format(&self, mark: DecimalMark) -> NumericText {
        let has_signs = self.range.all.keys().is_some_and(|[lowest, _]| lowest < 0.0);
        let widths = self.widths.keys().filter(|[narrowest, widest]| narrowest == widest && !has_signs);
        let replacements = mark.replacements().filter(|(symbol, _)| self.symbols.contains(symbol));
        NumericText {
            replacements: replacements.collect(),
            has_fractions: self.has_fractions,
            is_percent: self.is_percent,
            is_zero_padded: self.is_zero_padded,
            common_width: widths.map(|[width, _]| width),
            pair_out_of_order: self.pair_out_of_order(),
        }
    }

    fn pair_out_of_order(&self) -> Option<[Stored; 2]> {
        let [lowest, highest] = self.range.all.values()?;
        let [first, last] = self.texts.values()?;
        let pair = [[highest, last], [first, lowest]].into_iter().find(|[higher, lower]| higher != lower)?;
        Some(pair.map(Stored::from))
    }
}

/// Tracks the values with the lowest and the highest key.
#[derive(Default)]
struct MinMax<Key>(Option<[(Key, Value); 2]>);

impl<Key: PartialOrd + Clone> MinMax<Key> {
    fn add(&mut self, key: &Key, value: &Value) {
        let end = || (key.clone(), value.clone());
        let [low, high] = self.0.get_or_insert_with(|| [end(), end()]);
        if *key < low.0 {
            *low = end();
        } else if *key > high.0 {
            *high = end();
        }
    }

    fn lowest(&self) -> Option<&Value> {
        Some(&self.0.as_ref()?[0].1)
    }

    fn keys(&self) -> Option<[Key; 2]> {
        Some(self.0.clone()?.map(|(key, _)| key))
    }

    fn values(&self) -> Option<[Value; 2]> {
        Some(self.0.clone()?.map(|(_, value)| value))
    }
}

#[derive(Default)]
struct NumberRanges {
    all: MinMax<f64>,
    /// Leaves out 0 and -1, which often mean "never" in a column of times.
    positive: MinMax<f64>,
}

impl NumberRanges {
    fn add(&mut self, number: f64, value: &Value) {
        self.all.add(&number, value);
        if number > 0.0 {
            self.positive.add(&number, value);
        }
    }
}
