//! Examines values one by one, in constant memory: their kinds, their ends and how they are written.

use std::collections::HashMap;

use rusqlite::types::Value;

use super::ends::{Ends, NumberEnds};
use super::numeric_text::{NumericText, Reading};
use crate::schema::date_form::{SortKey, sort_keys};
use crate::schema::written_number::DecimalMark;
use crate::schema::{DateForm, Shape, Stored};

/// Imported files often hold a stray word, so a shape need not cover every value.
const COMMON_SHARE: f64 = 0.8;

pub struct Summary {
    /// With each count, the first value of that shape. Numbers as text are counted in the readings.
    shapes: HashMap<Shape, (u64, Value)>,
    numbers: NumberEnds,
    with_point: Reading,
    with_comma: Reading,
    iso_dates: Ends<String>,
    /// With the month before the day, and with the day before the month.
    dates: [Ends<SortKey>; 2],
    date_form: SharedForm,
}

#[derive(Clone, Copy)]
enum SharedForm {
    NoDates,
    One(DateForm),
    Several,
}

impl Default for Summary {
    fn default() -> Self {
        Self {
            shapes: HashMap::new(),
            numbers: NumberEnds::default(),
            with_point: Reading::with_mark(DecimalMark::Point),
            with_comma: Reading::with_mark(DecimalMark::Comma),
            iso_dates: Ends::default(),
            dates: Default::default(),
            date_form: SharedForm::NoDates,
        }
    }
}

impl Summary {
    pub fn add(&mut self, value: &Value, count: u64) {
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
                self.with_point.add(text, value, count);
                return self.with_comma.add(text, value, count);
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

    /// The one that fits more of the numbers.
    fn reading(&self) -> &Reading {
        if self.with_comma.count > self.with_point.count { &self.with_comma } else { &self.with_point }
    }

    /// Each shape with its count and an example.
    fn counts(&self) -> impl Iterator<Item = (Shape, u64, &Value)> {
        let reading = self.reading();
        let in_text = reading.ends.all.lowest().map(|value| (Shape::NumericText, reading.count, value));
        let misfits = reading.misfits.iter().map(|(count, value)| (Shape::Text, *count, value));
        let others = self.shapes.iter().map(|(shape, (count, value))| (*shape, *count, value));
        others.chain(misfits).chain(in_text)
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
        self.counts().filter(|(shape, ..)| is_wanted(*shape)).map(|(_, count, _)| count).sum()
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
        let strays = self.counts().filter(|(shape, ..)| !belongs(*shape));
        let (_, _, example) = strays.max_by_key(|(shape, count, _)| (*count, *shape as u8))?;
        Some((self.count(|shape| !belongs(shape)), example.clone().into()))
    }

    pub fn has_integers(&self) -> bool {
        self.shapes.contains_key(&Shape::Integer)
    }

    pub fn date_form(&self) -> Option<DateForm> {
        if let SharedForm::One(form) = self.date_form { Some(form) } else { None }
    }

    fn number_ends(&self) -> &NumberEnds {
        if self.shape() == Shape::NumericText { &self.reading().ends } else { &self.numbers }
    }

    /// `None` unless it is a column of numbers.
    pub fn number_range(&self) -> Option<[f64; 2]> {
        self.number_ends().all.keys().filter(|_| self.shape().is_numeric())
    }

    pub fn positive_range(&self) -> Option<[f64; 2]> {
        self.number_ends().positive.keys()
    }

    pub fn range(&self, common: Shape) -> Option<[Value; 2]> {
        match common {
            Shape::Integer | Shape::Real => self.numbers.all.values(),
            // With numbers of both kinds, neither's ends are the column's.
            Shape::NumericText if self.numbers.all.lowest().is_none() => self.reading().ends.all.values(),
            Shape::Date | Shape::Timestamp => self.iso_dates.values(),
            Shape::ForeignDate => self.dates[self.date_form()?.sort_key_place()?].values(),
            _ => None,
        }
    }

    pub fn numeric_text(&self) -> NumericText {
        let facts = self.reading().facts();
        // Every number sorts below every text.
        if self.numbers.all.lowest().is_some() { NumericText { common_width: None, ..facts } } else { facts }
    }
}
