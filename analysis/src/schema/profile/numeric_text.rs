//! The numbers that a column stores as text: how they are written, and how their texts sort.

use std::collections::BTreeSet;

use rusqlite::types::Value;

use super::ends::{Ends, NumberEnds};
use crate::schema::Stored;
use crate::schema::written_number::{CURRENCIES, DecimalMark, WrittenNumber};

#[derive(Default)]
pub struct NumericText {
    /// What must take each symbol's place, in this order, for SQLite to read them.
    pub replacements: Vec<(char, &'static str)>,
    pub has_fractions: bool,
    pub is_percent: bool,
    pub is_zero_padded: bool,
    /// How many digits all have before the point, if they have no sign. Such texts sort as their numbers do.
    pub common_width: Option<usize>,
    /// Two of them, of which the first sorts lower and is the higher number.
    pub pair_out_of_order: Option<[Stored; 2]>,
}

impl NumericText {
    pub fn currencies(&self) -> Vec<char> {
        self.replacements
            .iter()
            .map(|(symbol, _)| *symbol)
            .filter(|symbol| CURRENCIES.contains(symbol))
            .collect()
    }

    pub fn has_decimal_comma(&self) -> bool {
        self.replacements.contains(&(',', "."))
    }
}

/// Those texts, read with one of the two decimal marks.
#[derive(Default)]
pub struct Reading {
    mark: DecimalMark,
    pub count: u64,
    /// How many can be read only with the other mark, and the first of them.
    pub misfits: Option<(u64, Value)>,
    pub ends: NumberEnds,
    /// As the texts sort.
    texts: Ends<String>,
    widths: Ends<usize>,
    symbols: BTreeSet<char>,
    has_fractions: bool,
    is_percent: bool,
    is_zero_padded: bool,
}

impl Reading {
    pub fn with_mark(mark: DecimalMark) -> Self {
        Self { mark, ..Self::default() }
    }

    pub fn add(&mut self, text: &String, value: &Value, count: u64) {
        let Some(number) = WrittenNumber::with_mark(text, self.mark) else {
            return self.misfits.get_or_insert_with(|| (0, value.clone())).0 += count;
        };
        self.count += count;
        self.ends.add(number.value, value);
        self.texts.add(text, value);
        self.widths.add(&number.width, value);
        self.symbols.extend(number.symbols);
        self.has_fractions |= !number.is_whole;
        self.is_percent |= number.is_percent;
        self.is_zero_padded |= number.is_zero_padded;
    }

    pub fn facts(&self) -> NumericText {
        let has_signs = self.ends.all.keys().is_some_and(|[lowest, _]| lowest < 0.0);
        let widths = self.widths.keys().filter(|[narrowest, widest]| narrowest == widest && !has_signs);
        NumericText {
            replacements: self
                .mark
                .replacements()
                .filter(|(symbol, _)| self.symbols.contains(symbol))
                .collect(),
            has_fractions: self.has_fractions,
            is_percent: self.is_percent,
            is_zero_padded: self.is_zero_padded,
            common_width: widths.map(|[width, _]| width),
            pair_out_of_order: self.pair_out_of_order(),
        }
    }

    fn pair_out_of_order(&self) -> Option<[Stored; 2]> {
        let [lowest, highest] = self.ends.all.values()?;
        let [first, last] = self.texts.values()?;
        let pair = [[highest, last], [first, lowest]].into_iter().find(|[higher, lower]| higher != lower)?;
        Some(pair.map(Stored::from))
    }
}
