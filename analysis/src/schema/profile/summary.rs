//! Examines values one by one, in constant memory: their kinds, their ends and how they are written.

use std::collections::{BTreeSet, HashMap};

use rusqlite::types::Value;

use super::NumericText;
use crate::schema::date_form::{SortKey, sort_keys};
use crate::schema::written_number::WrittenNumber;
use crate::schema::{DateForm, Shape, Stored};

/// Imported files often hold a stray word, so a shape need not cover every value.
const COMMON_SHARE: f64 = 0.9;

#[derive(Default)]
pub struct Summary {
    /// With each count, the first value of that shape.
    shapes: HashMap<Shape, (u64, Value)>,
    numbers: Ends<f64>,
    positive_numbers: Ends<f64>,
    numbers_in_text: Ends<f64>,
    /// The same values, as their texts sort.
    texts_of_numbers: Ends<String>,
    widths: Ends<usize>,
    symbols: BTreeSet<char>,
    has_fractions: bool,
    is_zero_padded: bool,
    iso_dates: Ends<String>,
    /// With the month before the day, and with the day before the month.
    dates: [Ends<SortKey>; 2],
    date_form: SharedForm,
}

#[derive(Default, Clone, Copy)]
enum SharedForm {
    #[default]
    NoDates,
    One(DateForm),
    Several,
}

/// The values with the lowest and the highest key.
struct Ends<Key>(Option<[(Key, Value); 2]>);

impl<Key> Default for Ends<Key> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Key: PartialOrd + Clone> Ends<Key> {
    fn add(&mut self, key: &Key, value: &Value) {
        let end = || (key.clone(), value.clone());
        let [low, high] = self.0.get_or_insert_with(|| [end(), end()]);
        if *key < low.0 {
            *low = end();
        } else if *key > high.0 {
            *high = end();
        }
    }

    fn keys(&self) -> Option<[Key; 2]> {
        Some(self.0.clone()?.map(|(key, _)| key))
    }

    fn values(&self) -> Option<[Value; 2]> {
        Some(self.0.clone()?.map(|(_, value)| value))
    }
}

impl Summary {
    pub fn add(&mut self, value: &Value, count: u64) {
        let shape = match value {
            Value::Integer(integer) => self.add_number(*integer as f64, value, Shape::Integer),
            Value::Real(real) => self.add_number(*real, value, Shape::Real),
            Value::Text(text) => self.add_text(text, value),
            Value::Blob(_) | Value::Null => Shape::Blob,
        };
        self.shapes.entry(shape).or_insert_with(|| (0, value.clone())).0 += count;
    }

    fn add_number(&mut self, number: f64, value: &Value, shape: Shape) -> Shape {
        let ends = if shape == Shape::NumericText { &mut self.numbers_in_text } else { &mut self.numbers };
        ends.add(&number, value);
        if number > 0.0 {
            self.positive_numbers.add(&number, value);
        }
        shape
    }

    fn add_text(&mut self, text: &String, value: &Value) -> Shape {
        if let Some(number) = WrittenNumber::parse(text) {
            self.texts_of_numbers.add(text, value);
            self.widths.add(&number.width, value);
            self.symbols.extend(number.symbols);
            self.has_fractions |= !number.is_whole;
            self.is_zero_padded |= number.is_zero_padded;
            return self.add_number(number.value, value, Shape::NumericText);
        }
        let shape = Shape::of_text(text);
        if shape.is_date() {
            self.iso_dates.add(text, value);
        }
        if shape.is_date_in_any_form() {
            self.add_date(text, value);
        }
        shape
    }

    fn add_date(&mut self, text: &str, value: &Value) {
        for (ends, key) in self.dates.iter_mut().zip(sort_keys(text).into_iter().flatten()) {
            ends.add(&key, value);
        }
        let shared = match (self.date_form, DateForm::of(text)) {
            (SharedForm::NoDates, form) => form,
            (SharedForm::One(so_far), Some(form)) => so_far.shared_with(form),
            _ => None,
        };
        self.date_form = shared.map_or(SharedForm::Several, SharedForm::One);
    }

    fn count(&self, is_wanted: impl Fn(Shape) -> bool) -> u64 {
        self.shapes.iter().filter(|(shape, _)| is_wanted(**shape)).map(|(_, (count, _))| count).sum()
    }

    /// The narrowest shape that nearly all the values have.
    pub fn shape(&self) -> Shape {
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
            Shape::ForeignDate
        } else if mostly(|shape| shape == Shape::Blob) {
            Shape::Blob
        } else if mostly(Shape::is_text) {
            Shape::Text
        } else {
            Shape::Unknown
        }
    }

    /// In a column of numbers or of dates, the values that are not.
    pub fn strays(&self, common: Shape) -> Option<(u64, Stored)> {
        let belongs: fn(Shape) -> bool = match common {
            Shape::Integer | Shape::Real => Shape::is_number,
            Shape::NumericText => Shape::is_numeric,
            Shape::Date | Shape::Timestamp => Shape::is_date,
            Shape::ForeignDate => Shape::is_date_in_any_form,
            Shape::Text | Shape::Blob | Shape::Unknown => return None,
        };
        let strays = self.shapes.iter().filter(|(shape, _)| !belongs(**shape));
        let (_, (_, example)) = strays.max_by_key(|(shape, (count, _))| (*count, **shape as u8))?;
        Some((self.count(|shape| !belongs(shape)), example.clone().into()))
    }

    pub fn has_integers(&self) -> bool {
        self.shapes.contains_key(&Shape::Integer)
    }

    pub fn date_form(&self) -> Option<DateForm> {
        if let SharedForm::One(form) = self.date_form { Some(form) } else { None }
    }

    pub fn positive_range(&self) -> Option<[f64; 2]> {
        self.positive_numbers.keys()
    }

    pub fn range(&self, common: Shape) -> Option<[Value; 2]> {
        match common {
            Shape::Integer | Shape::Real => self.numbers.values(),
            // With numbers of both kinds, neither's ends are the column's.
            Shape::NumericText if self.numbers.0.is_none() => self.numbers_in_text.values(),
            Shape::Date | Shape::Timestamp => self.iso_dates.values(),
            Shape::ForeignDate => self.dates[self.date_form()?.sort_key_place()?].values(),
            _ => None,
        }
    }

    pub fn numeric_text(&self) -> NumericText {
        let widths = self.widths.keys().filter(|[narrowest, widest]| narrowest == widest);
        let has_signs = self.numbers_in_text.keys().is_some_and(|[lowest, _]| lowest < 0.0);
        NumericText {
            symbols: self.symbols.iter().copied().collect(),
            has_fractions: self.has_fractions,
            is_zero_padded: self.is_zero_padded,
            common_width: if has_signs || self.numbers.0.is_some() {
                None
            } else {
                widths.map(|[width, _]| width)
            },
            pair_out_of_order: self.pair_out_of_order(),
        }
    }

    fn pair_out_of_order(&self) -> Option<[Stored; 2]> {
        let [lowest, highest] = self.numbers_in_text.values()?;
        let [first, last] = self.texts_of_numbers.values()?;
        let pair = [[highest, last], [first, lowest]].into_iter().find(|[higher, lower]| higher != lower)?;
        Some(pair.map(Stored::from))
    }
}
