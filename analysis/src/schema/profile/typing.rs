//! Chooses the type of a data file's column from all of its cells, and converts them to that type.
//!
//! A column becomes numbers or dates only if every cell can be read in the same way. Where two ways fit, as for
//! `1,200` or `01/02/2026`, the file's other columns decide: see [`Conventions`].

use std::borrow::Cow;

use rusqlite::Statement;
use rusqlite::types::Null;

use super::date_form::{DateOrder, to_iso};
use super::markers::Marker;
use super::shape::Shape;
use super::written_number::{CURRENCIES, DecimalMark, WrittenNumber};
use crate::sql_text::string_literal;
use crate::text::is_iso_date;
use crate::words::words_of_name;

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::MonthFirst, DateOrder::DayFirst];

/// A REAL holds every integer below this exactly.
const EXACT_REAL: f64 = (1_u64 << 53) as f64;

/// A column with this many more words than other values is text, and its further cells are not parsed.
const ENOUGH_WORDS: u64 = 1000;

/// In a column with such a name, 1.10 is not 1.1.
const DOTTED_NUMBERINGS: &[&str] =
    &["version", "ver", "release", "section", "chapter", "period", "code", "id"];

/// 1980 to 2050, in days since 1899.
const SPREADSHEET_DATES: std::ops::Range<f64> = 29_000.0..55_000.0;

/// A cell that is not empty.
#[derive(Clone, PartialEq)]
pub enum RawCell<'a> {
    /// Text that may spell a number, a date or a missing value.
    Written(Cow<'a, str>),
    /// Text that its file declares to be text.
    Text(Cow<'a, str>),
    Integer(i64),
    Real(f64),
    Boolean(bool),
    Blob(Cow<'a, [u8]>),
}

impl RawCell<'_> {
    pub fn to_static(&self) -> RawCell<'static> {
        match self {
            Self::Written(text) => RawCell::Written(text.to_string().into()),
            Self::Text(text) => RawCell::Text(text.to_string().into()),
            Self::Integer(integer) => RawCell::Integer(*integer),
            Self::Real(real) => RawCell::Real(*real),
            Self::Boolean(truth) => RawCell::Boolean(*truth),
            Self::Blob(bytes) => RawCell::Blob(bytes.to_vec().into()),
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Written(text) | Self::Text(text) => Cow::Borrowed(text),
            Self::Integer(integer) => integer.to_string().into(),
            Self::Real(real) => real.to_string().into(),
            Self::Boolean(truth) => truth.to_string().into(),
            Self::Blob(bytes) => hex::encode(bytes).into(),
        }
    }

    /// The size of a text or a blob.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Written(text) | Self::Text(text) => text.len(),
            Self::Blob(bytes) => bytes.len(),
            _ => 0,
        }
    }

    /// Whether it is text that spells no number, date or missing value.
    pub fn is_word(&self) -> bool {
        let Self::Written(text) = self else { return false };
        Shape::of_text(text) == Shape::Text && Marker::word(text).is_none()
    }

    pub fn is_date(&self) -> bool {
        matches!(self, Self::Written(text) if Shape::of_text(text).is_date_in_any_form())
    }

    pub fn is_marker(&self) -> bool {
        matches!(self, Self::Written(text) if Marker::word(text).is_some())
    }

    fn number(&self, mark: DecimalMark) -> Option<Number> {
        match self {
            Self::Written(text) => Number::parse(text, mark),
            Self::Integer(integer) => Some(Number::whole(*integer)),
            Self::Real(real) => Some(Number { value: *real, ..Number::default() }),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Number {
    value: f64,
    integer: Option<i64>,
    /// A currency, or `%`.
    unit: Option<char>,
    /// SQLite would have misread the text.
    is_formatted: bool,
}

impl Number {
    fn whole(integer: i64) -> Self {
        Self { value: integer as f64, integer: Some(integer), ..Self::default() }
    }

    /// Returns `None` for a code that would not survive as a number, such as `00601`, `+4930123456` or 20 digits.
    fn parse(text: &str, mark: DecimalMark) -> Option<Self> {
        let digits = if let [b'-', rest @ ..] = text.as_bytes() { rest } else { text.as_bytes() };
        let (whole, rest) = digits.split_at(digits.iter().take_while(|byte| byte.is_ascii_digit()).count());
        // Nearly every number is this plain, and needs none of the slower work below.
        match (whole, rest) {
            ([b'0'] | [b'1'..=b'9', ..], []) => return text.parse().ok().map(Self::whole),
            ([b'0'] | [b'1'..=b'9', ..], [b'.', fraction @ ..])
                if mark == DecimalMark::Point
                    && whole.len() < 16
                    && fraction.iter().all(u8::is_ascii_digit) =>
            {
                return Some(Self { value: text.parse().ok()?, ..Self::default() });
            }
            _ => {}
        }
        // Accounting programs put the minus last.
        if let Some(amount) =
            text.strip_suffix('-').filter(|amount| amount.ends_with(|end: char| end.is_ascii_digit()))
        {
            return Self::parse(&format!("-{amount}"), mark)
                .map(|number| Self { is_formatted: true, ..number });
        }
        let written = WrittenNumber::with_mark(text, mark)?;
        let has_exponent = text.contains(['e', 'E']);
        let is_code = written.is_zero_padded
            || text.parse::<std::net::Ipv4Addr>().is_ok()
            || (text.starts_with('+') && written.is_integer && text.len() > 7)
            || (text.contains('E') && text.chars().all(char::is_alphanumeric) && text.len() > 4)
            || (!has_exponent && written.value.abs() >= EXACT_REAL);
        let currency = written.symbols.iter().copied().find(|symbol| CURRENCIES.contains(symbol));
        (!is_code).then(|| Self {
            value: written.value,
            integer: written.is_integer.then_some(written.value as i64),
            unit: currency.or(written.is_percent.then_some('%')),
            is_formatted: written.is_percent || !written.symbols.is_empty(),
        })
    }
}

/// The cells of a column that are numbers with one of the two decimal marks.
#[derive(Default, Clone)]
struct Numbers {
    count: u64,
    sum: f64,
    has_fractions: bool,
    has_huge_integers: bool,
    is_formatted: bool,
    unit: Option<char>,
    with_unit: u64,
    has_several_units: bool,
}

impl Numbers {
    fn add(&mut self, number: Number) {
        self.count += 1;
        self.sum += number.value;
        self.has_fractions |= number.integer.is_none();
        self.has_huge_integers |= number.integer.is_some() && number.value.abs() >= EXACT_REAL;
        self.is_formatted |= number.is_formatted;
        if let Some(unit) = number.unit {
            self.with_unit += 1;
            self.has_several_units |= *self.unit.get_or_insert(unit) != unit;
        }
    }

    /// Whether one column of numbers can hold them all, with no loss. Beside `7%`, a bare 0.5 could mean 50%.
    fn are_alike(&self) -> bool {
        let lacks_some_percents = self.unit == Some('%') && self.with_unit < self.count;
        !(self.has_several_units || lacks_some_percents || (self.has_fractions && self.has_huge_integers))
    }
}

#[derive(Default, Clone)]
pub struct TypeTally {
    /// All cells but the markers.
    values: u64,
    markers: u64,
    first_marker: Option<Marker>,
    booleans: u64,
    blobs: u64,
    /// The values that are neither numbers nor dates, and the line of the first.
    words: u64,
    first_word: u64,
    /// One for each of [`MARKS`].
    numbers: [Numbers; 2],
    mark_matters: bool,
    /// How many values are dates in each of [`ORDERS`].
    dates: [u64; 2],
    order_matters: bool,
    has_non_iso_dates: bool,
    dates_with_time: u64,
}

impl TypeTally {
    pub fn add(&mut self, cell: &RawCell, line: u64) {
        let is_text = self.words > ENOUGH_WORDS + (self.values - self.words);
        if !is_text && (self.add_iso_date(cell) || self.add_number(cell) || self.add_date(cell)) {
            return self.values += 1;
        }
        match cell {
            RawCell::Written(text) if let Some(marker) = Marker::word(text.trim()) => {
                self.first_marker.get_or_insert(marker);
                return self.markers += 1;
            }
            RawCell::Boolean(_) => self.booleans += 1,
            RawCell::Blob(_) => self.blobs += 1,
            _ => {}
        }
        if self.words == 0 {
            self.first_word = line;
        }
        self.words += 1;
        self.values += 1;
    }

    fn add_number(&mut self, cell: &RawCell) -> bool {
        let with_point = cell.number(DecimalMark::Point);
        let with_comma = match with_point {
            Some(Number { integer: Some(_), is_formatted: false, .. }) => with_point,
            // The comma has failed already.
            Some(_) if self.numbers[1].count < self.values => None,
            _ => cell.number(DecimalMark::Comma),
        };
        self.mark_matters |= matches!((with_point, with_comma), (Some(a), Some(b)) if a.value != b.value);
        if let Some(number) = with_point {
            self.numbers[0].add(number);
        }
        if let Some(number) = with_comma {
            self.numbers[1].add(number);
        }
        with_point.is_some() || with_comma.is_some()
    }

    fn add_iso_date(&mut self, cell: &RawCell) -> bool {
        let RawCell::Written(text) = cell else { return false };
        if !is_iso(text) {
            return false;
        }
        self.dates = self.dates.map(|count| count + 1);
        self.dates_with_time += u64::from(text.len() > 10);
        true
    }

    fn add_date(&mut self, cell: &RawCell) -> bool {
        let RawCell::Written(text) = cell else { return false };
        let dates = ORDERS.map(|order| to_iso(text, order));
        let Some(date) = dates.iter().flatten().next() else { return false };
        self.has_non_iso_dates = true;
        self.dates_with_time += u64::from(!is_iso_date(date));
        self.order_matters |= dates.iter().flatten().any(|other| other != date);
        for (count, date) in self.dates.iter_mut().zip(&dates) {
            *count += u64::from(date.is_some());
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.values + self.markers == 0
    }

    /// Whether it has values, and all are numbers or dates.
    pub fn has_no_words(&self) -> bool {
        self.values > 0 && self.words == 0
    }

    /// Whether the cell is the sum of the column's numbers, give or take their rounding.
    pub fn adds_up_to(&self, cell: &RawCell) -> bool {
        let is_sum = |(mark, numbers): (DecimalMark, &Numbers)| {
            let is_near = |total: Number| (total.value - numbers.sum).abs() <= numbers.sum.abs() / 1000.0;
            numbers.count > 1 && numbers.sum != 0.0 && cell.number(mark).is_some_and(is_near)
        };
        MARKS.into_iter().zip(&self.numbers).any(is_sum)
    }

    /// The decimal marks with which every value is a number.
    fn marks(&self) -> Vec<DecimalMark> {
        let fits = |numbers: &Numbers| self.values > 0 && numbers.count == self.values && numbers.are_alike();
        MARKS
            .into_iter()
            .zip(&self.numbers)
            .filter(|(_, numbers)| fits(numbers))
            .map(|(mark, _)| mark)
            .collect()
    }

    /// The orders in which every value is a date.
    fn orders(&self) -> Vec<DateOrder> {
        let fits = |count: u64| self.values > 0 && count == self.values;
        ORDERS.into_iter().zip(self.dates).filter(|(_, count)| fits(*count)).map(|(order, _)| order).collect()
    }

    pub fn typing(&self, name: &str, conventions: Conventions) -> Typing {
        let mut typing = Typing::default();
        let (marks, orders) = (self.marks(), self.orders());
        let is_named = |names: &[&str]| words_of_name(name).iter().any(|word| names.contains(&word.as_str()));
        if !marks.is_empty() && self.numbers[0].has_fractions && is_named(DOTTED_NUMBERINGS) {
            return typing;
        } else if !marks.is_empty() {
            self.as_numbers(&marks, conventions, &mut typing);
            let mean = self.numbers[0].sum / self.values as f64;
            if SPREADSHEET_DATES.contains(&mean) && is_named(&["date", "day"]) {
                typing.doubt = Some(
                    "kept as numbers, which may be a spreadsheet's dates: date(x + 2415018.5) converts those"
                        .into(),
                );
            }
        } else if !orders.is_empty() {
            self.as_dates(&orders, conventions, &mut typing);
        } else if self.values > 0 && self.booleans == self.values {
            typing.column_type = ColumnType::Boolean;
            typing.conversions.push("true is 1, and false is 0".into());
        } else if self.blobs > 0 {
            typing.column_type = ColumnType::Blob;
        } else if self.values > 0 && 2 * self.words <= self.values {
            let what = if self.numbers[0].count.max(self.numbers[1].count) < self.dates[0].max(self.dates[1])
            {
                "date"
            } else {
                "number"
            };
            typing.doubt = Some(match self.words {
                0 => format!("kept as text, since no one way reads each {what}"),
                _ => format!("kept as text, since row {} has no plain {what}", self.first_word),
            });
        }
        if let Some(marker) = self.first_marker.filter(|_| typing.column_type != ColumnType::Text) {
            let (count, marker) = (self.markers, string_literal(&marker.text()));
            typing.conversions.push(format!("markers such as {marker} are NULL ({count})"));
        }
        typing
    }

    fn as_numbers(&self, marks: &[DecimalMark], conventions: Conventions, typing: &mut Typing) {
        let is_open = marks.len() > 1 && self.mark_matters;
        // Without semicolons, a plain `1.250` stays as it is. Another column's `1,2` may be a list.
        let is_plain = conventions.likely_mark == DecimalMark::Point && !self.numbers[0].is_formatted;
        let agreed = conventions.mark.filter(|_| !is_plain);
        let mark = if is_open { agreed.unwrap_or(conventions.likely_mark) } else { marks[0] };
        let numbers = &self.numbers[mark as usize];
        typing.column_type =
            if numbers.has_fractions { ColumnType::Real(mark) } else { ColumnType::Integer(mark) };
        let example = if mark == DecimalMark::Point { "1,234.5" } else { "1.234,5" };
        if is_open && conventions.mark != Some(mark) && (numbers.is_formatted || conventions.mark.is_some()) {
            typing.doubt =
                Some(format!("its separators could be read in two ways, and were read as in {example}"));
        } else if numbers.is_formatted {
            typing.conversions.push(format!("converted from text in the style of {example}"));
        }
        typing.conversions.extend(numbers.unit.map(|unit| match unit {
            '%' => "percentages, so 7% is 7".into(),
            currency => format!("in {currency}"),
        }));
    }

    fn as_dates(&self, orders: &[DateOrder], conventions: Conventions, typing: &mut Typing) {
        let is_open = orders.len() > 1 && self.order_matters;
        let Some(order) = (if is_open { conventions.order } else { Some(orders[0]) }) else {
            typing.doubt = Some("kept as text, since its days and months cannot be told apart".into());
            return;
        };
        let adds_midnight = (1..self.values).contains(&self.dates_with_time);
        typing.column_type = ColumnType::Date { order, adds_midnight };
        if self.has_non_iso_dates {
            typing.conversions.push(match order {
                _ if orders.len() > 1 && !is_open => "converted to ISO dates".into(),
                DateOrder::MonthFirst => "converted to ISO dates from month-first ones".into(),
                DateOrder::DayFirst => "converted to ISO dates from day-first ones".into(),
            });
        }
    }
}

fn is_iso(text: &str) -> bool {
    let ends_well = matches!(text.as_bytes().get(10..), Some([] | [_, _, _, b':', .., b'0'..=b'9' | b'Z']));
    ends_well && text.get(..10).is_some_and(is_iso_date) && text != "0000-00-00"
}

fn iso_date(text: &str, order: DateOrder) -> Option<Cow<'_, str>> {
    if is_iso(text) { Some(text.into()) } else { to_iso(text, order).map(Cow::Owned) }
}

/// How one table writes numbers and dates, as far as its unambiguous columns agree.
#[derive(Clone, Copy)]
pub struct Conventions {
    mark: Option<DecimalMark>,
    likely_mark: DecimalMark,
    order: Option<DateOrder>,
}

impl Conventions {
    /// Spreadsheets separate fields with semicolons where the comma is the decimal mark.
    pub fn of(columns: &[TypeTally], has_semicolons: bool) -> Self {
        Self {
            mark: agreed(columns.iter().map(TypeTally::marks)),
            likely_mark: if has_semicolons { DecimalMark::Comma } else { DecimalMark::Point },
            order: agreed(columns.iter().map(TypeTally::orders)),
        }
    }
}

/// The choice of all the columns that have only one.
fn agreed<T: PartialEq + Copy>(choices: impl Iterator<Item = Vec<T>>) -> Option<T> {
    let mut forced = choices.filter(|choices| choices.len() == 1).map(|choices| choices[0]);
    forced.next().filter(|first| forced.all(|other| other == *first))
}

#[derive(Default)]
pub struct Typing {
    pub column_type: ColumnType,
    /// What the type changes about the cells, for the schema.
    pub conversions: Vec<String>,
    /// What the user should know before relying on the column.
    pub doubt: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum ColumnType {
    #[default]
    Text,
    Integer(DecimalMark),
    Real(DecimalMark),
    Boolean,
    /// If only some dates have a time, the others get midnight, so that all compare correctly as text.
    Date {
        order: DateOrder,
        adds_midnight: bool,
    },
    Blob,
}

impl ColumnType {
    /// A date is TEXT, because a DATE column would compare `'2026'` as a number.
    pub fn declared(self) -> &'static str {
        match self {
            Self::Text | Self::Date { .. } => "TEXT",
            Self::Integer(_) | Self::Boolean => "INTEGER",
            Self::Real(_) => "REAL",
            Self::Blob => "BLOB",
        }
    }

    /// A cell that does not fit gives NULL. If the type came from a tally of that cell, it is a marker.
    pub fn bind(self, cell: &RawCell, statement: &mut Statement, parameter: usize) -> rusqlite::Result<()> {
        match (self, cell) {
            (_, RawCell::Blob(bytes)) => statement.raw_bind_parameter(parameter, &**bytes),
            (Self::Text | Self::Blob, _) => statement.raw_bind_parameter(parameter, &*cell.text()),
            (Self::Integer(mark), _) => {
                statement.raw_bind_parameter(parameter, cell.number(mark).and_then(|number| number.integer))
            }
            (Self::Real(mark), _) => {
                statement.raw_bind_parameter(parameter, cell.number(mark).map(|number| number.value))
            }
            (Self::Boolean, RawCell::Boolean(truth)) => statement.raw_bind_parameter(parameter, truth),
            (Self::Date { order, adds_midnight }, RawCell::Written(written)) => {
                let date = iso_date(written, order)
                    .map(|date| if adds_midnight && is_iso_date(&date) { date + " 00:00:00" } else { date });
                statement.raw_bind_parameter(parameter, date.as_deref())
            }
            _ => statement.raw_bind_parameter(parameter, Null),
        }
    }
}
