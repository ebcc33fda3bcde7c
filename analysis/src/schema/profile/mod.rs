//! What a column holds: the kind of its values, their range, how they are written, and how missing ones are marked.
//!
//! Feed values to a [`Tally`] to get a [`Profile`]. This folder knows nothing of tables and runs no SQL.
//! `shape`, `date_form`, `time_style`, `written_number` and `markers` each recognise single values. `typing` uses them to
//! give a data file's columns their types.

mod date_form;
mod markers;
mod shape;
mod tally;
mod time_style;
pub mod typing;
mod written_number;

pub use date_form::DateForm;
pub use markers::Marker;
pub use shape::Shape;
pub use tally::Tally;
pub use time_style::TimeStyle;
pub use written_number::WrittenNumber;

use std::sync::atomic::{AtomicUsize, Ordering};

use rusqlite::types::Value;

use written_number::CURRENCIES;

/// A description lists every value of a column with at most this many distinct values.
pub const SMALL_SET: usize = 12;
/// Text is cut to this length, which is enough to tell what kind of value it is.
pub const CUT_CHARS: usize = 400;

pub struct Profile {
    /// How many rows were read.
    pub rows: u64,
    /// Every row was read, and not only a sample.
    pub is_whole: bool,
    pub nulls: u64,
    /// The missing-value markers, such as `'NA'` and `''`, with their counts, most common first.
    pub markers: Vec<(Marker, u64)>,
    /// The shape of most values, not counting NULLs and markers.
    pub shape: Shape,
    /// The number of values that have another shape, and an example.
    pub other_shapes: Option<(u64, Stored)>,
    /// The number of distinct values, not counting markers. `None` if there were too many to count.
    pub distinct: Option<u64>,
    /// Some values differ only in case, or in leading and trailing spaces.
    pub has_case_or_space_variants: bool,
    pub has_integers: bool,
    pub numeric_text: NumericText,
    /// The form that all the dates share. `None` if there are no dates, or several forms.
    pub date_form: Option<DateForm>,
    /// `None` unless every value is a date with its year first, as ISO 8601 has it.
    pub time_style: Option<TimeStyle>,
    /// The lowest and the highest value, in a column of numbers.
    pub number_range: Option<[f64; 2]>,
    /// The lowest and the highest positive value.
    pub(super) positive_range: Option<[f64; 2]>,
    /// The lowest and the highest number, or the earliest and the latest date, as they are stored.
    pub(super) range: Option<[Value; 2]>,
    /// The first distinct values other than markers, up to `SMALL_SET + 1`.
    pub(super) examples: Vec<Value>,
    /// Some value is a blob, or text of at least [`CUT_CHARS`] bytes.
    pub(super) has_long_values: bool,
    /// The distinct short texts. `None` if there are too many to keep.
    pub texts: Option<Texts>,
}

impl Profile {
    /// The number of values that are neither NULL nor a marker.
    pub fn present(&self) -> u64 {
        self.rows - self.nulls - self.markers.iter().map(|(_, count)| count).sum::<u64>()
    }

    pub fn repeats_values(&self) -> bool {
        self.distinct.is_some_and(|distinct| distinct < self.present())
    }

    /// Whether each value occurs at least this many times, on average.
    pub fn repeats_on_average(&self, times: u64) -> bool {
        self.distinct.is_some_and(|distinct| times * distinct <= self.present())
    }

    pub fn holds_whole_numbers(&self) -> bool {
        self.shape == Shape::Integer || (self.shape == Shape::NumericText && !self.numeric_text.has_fractions)
    }

    pub fn looks_like_years(&self) -> bool {
        self.positive_range.is_some_and(|[lowest, highest]| 1000.0 < lowest && highest < 2200.0)
    }

    /// Whether at least a quarter of the examples contain the character.
    pub fn often_has(&self, character: char) -> bool {
        let has_it = |value: &&Value| matches!(value, Value::Text(text) if text.contains(character));
        4 * self.examples.iter().filter(has_it).count() >= self.examples.len().max(1)
    }

    /// Whether every example is a code of up to three letters, as for countries, airports and currencies.
    pub fn has_only_short_codes(&self) -> bool {
        self.examples_are(|text| text.len() <= 3)
    }

    /// Whether most examples are short texts that start with a number of their own width, as `'5 kg'` and `'15-24K'`
    /// do. Codes and times of day have one width, and street addresses are longer.
    pub fn holds_quantities(&self) -> bool {
        let digits = |value: &Value| match value {
            Value::Text(text) if text.len() <= 12 => text.bytes().take_while(u8::is_ascii_digit).count(),
            _ => 0,
        };
        let widths: Vec<usize> = self.examples.iter().map(digits).filter(|&width| width > 0).collect();
        3 * widths.len() >= 2 * self.examples.len() && widths.iter().any(|&width| width != widths[0])
    }

    /// Whether every example is text that passes the test.
    pub fn examples_are(&self, test: impl Fn(&str) -> bool) -> bool {
        !self.examples.is_empty()
            && self.examples.iter().all(|value| matches!(value, Value::Text(text) if test(text)))
    }
}

/// How the numbers that a column stores as text are written.
#[derive(Default)]
pub struct NumericText {
    /// The replacements, in order, after which SQLite can read the numbers.
    pub replacements: Vec<(char, &'static str)>,
    pub has_fractions: bool,
    pub is_percent: bool,
    pub is_zero_padded: bool,
    /// The number of digits before the point, if all share it and none is negative. Such texts sort numerically.
    pub common_width: Option<usize>,
    /// Two values that sort in the wrong order: the first is lower as text, but is the higher number.
    pub pair_out_of_order: Option<[Stored; 2]>,
}

impl NumericText {
    pub fn currencies(&self) -> Vec<char> {
        let symbols = self.replacements.iter().map(|(symbol, _)| *symbol);
        symbols.filter(|symbol| CURRENCIES.contains(symbol)).collect()
    }

    pub fn has_decimal_comma(&self) -> bool {
        self.replacements.contains(&(',', "."))
    }
}

/// A value from the database, which may be private. It cannot be printed until a `Disclosure` has allowed that.
#[derive(Clone, PartialEq)]
pub struct Stored(pub(super) Value);

impl Stored {
    pub fn is_null(&self) -> bool {
        self.0 == Value::Null
    }

    /// Reads the result of a count(), which reveals no stored value.
    pub fn as_count(&self) -> Option<u64> {
        if let Value::Integer(count) = self.0 { count.try_into().ok() } else { None }
    }
}

impl From<Value> for Stored {
    fn from(value: Value) -> Self {
        Self(value)
    }
}

impl From<&str> for Stored {
    fn from(text: &str) -> Self {
        Self(Value::Text(text.into()))
    }
}

/// Longer text is prose, which no query compares with a constant.
pub const LONGEST_TEXT: usize = 200;
/// The limit for all `Texts` in the process. A column whose texts do not fit is scanned for each question.
const MAX_KEPT_BYTES: usize = 12 << 20;

static KEPT_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The distinct short texts of a column, sorted. A question is matched against these, to avoid a table scan.
pub struct Texts {
    joined: String,
    spans: Vec<(u32, u32)>,
}

impl Texts {
    /// `None` if the process has no room left. Dropping the rejected list releases its bytes again.
    fn keep(mut texts: Vec<&str>) -> Option<Self> {
        texts.sort_unstable();
        let mut end = 0;
        let mut spans = Vec::with_capacity(texts.len());
        for text in &texts {
            spans.push((end, end + text.len() as u32));
            end += text.len() as u32;
        }
        let kept = Self { joined: texts.concat(), spans };
        let bytes_before = KEPT_BYTES.fetch_add(kept.bytes(), Ordering::Relaxed);
        (bytes_before + kept.bytes() <= MAX_KEPT_BYTES).then_some(kept)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.spans.iter().map(|span| self.text(span))
    }

    pub fn contains(&self, text: &str) -> bool {
        self.spans.binary_search_by(|span| self.text(span).cmp(text)).is_ok()
    }

    fn text(&self, &(start, end): &(u32, u32)) -> &str {
        &self.joined[start as usize..end as usize]
    }

    fn bytes(&self) -> usize {
        self.joined.len() + size_of_val(&self.spans[..])
    }
}

impl Drop for Texts {
    fn drop(&mut self) {
        KEPT_BYTES.fetch_sub(self.bytes(), Ordering::Relaxed);
    }
}
