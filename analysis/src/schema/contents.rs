//! What a description says that a column holds: all its values, their range, a few examples, or only their form.

use rusqlite::types::Value;

use super::sample::{SAMPLED_ROWS, SMALL_SET, Sample, cached, shortened_in_sql};
use super::{Disclosure, Quotable, Table};
use crate::probe::Prober;

const EXAMPLES: usize = 3;
/// Values that never repeat count as a set only while they have no more text than this.
const UNREPEATED_SET_BYTES: usize = 150;

pub enum Contents {
    /// Every value that occurs, apart from NULL and any that are private.
    Set {
        values: Vec<Quotable>,
        has_private: bool,
    },
    Range {
        lowest: Quotable,
        highest: Quotable,
        is_exact: bool,
    },
    Examples(Vec<Quotable>),
    /// No value may be shown. This says what they are.
    Hidden(String),
}

impl Table {
    pub(super) fn contents(&self, column: usize, prober: &Prober) -> Option<&Contents> {
        cached(&self.columns[column].learnt.contents, || {
            let contents = self.read_contents(column, prober)?;
            // A value that there was no time to clear was left out as if it were private, which must not be kept.
            prober.has_time().then_some(contents)
        })
    }

    fn read_contents(&self, column: usize, prober: &Prober) -> Option<Contents> {
        let sample = self.sample(column, prober)?;
        let disclosure = self.disclosure(column, prober)?;
        if let Some(form) = disclosure.hidden_form() {
            return Some(Contents::Hidden(form));
        }
        if let Some(all) = self.small_set(column, sample, prober) {
            let values: Vec<Quotable> = cleared(&all, &disclosure).collect();
            if !values.is_empty() || all.is_empty() {
                return Some(Contents::Set { has_private: values.len() < all.len(), values });
            }
        }
        if sample.shape.is_number() || sample.shape.is_date() {
            let (ends, is_exact) = self.range(column, prober)?;
            if let Ok([lowest, highest]) =
                <[Quotable; 2]>::try_from(Vec::from_iter(cleared(&ends, &disclosure)))
            {
                return Some(Contents::Range { lowest, highest, is_exact });
            }
        }
        let examples: Vec<Quotable> = cleared(&sample.distinct, &disclosure).take(EXAMPLES).collect();
        if examples.is_empty() {
            return Some(Contents::Hidden("values with private details".into()));
        }
        Some(Contents::Examples(examples))
    }

    /// Every value of the column, if there are few.
    fn small_set(&self, column: usize, sample: &Sample, prober: &Prober) -> Option<Vec<Value>> {
        let distinct = &sample.distinct;
        // A few long values that never repeat, such as the remarks on some orders, are no set.
        let is_scattered = distinct.len() == sample.count && text_bytes(distinct) > UNREPEATED_SET_BYTES;
        if distinct.len() > SMALL_SET || sample.shape.is_date() || is_scattered {
            return None;
        }
        if sample.count < SAMPLED_ROWS {
            return Some(distinct.clone());
        }
        let (table, name) = self.sql_names(column);
        let (value, too_many) = (shortened_in_sql(&name), SMALL_SET + 1);
        let sql = format!("SELECT DISTINCT {value} FROM {table} WHERE {name} IS NOT NULL LIMIT {too_many}");
        prober.column(&sql).filter(|all| all.len() < too_many)
    }

    /// The lowest and the highest value, and whether there was time for the whole table and not only its first rows.
    fn range(&self, column: usize, prober: &Prober) -> Option<(Vec<Value>, bool)> {
        let (table, name) = self.sql_names(column);
        let first_rows = format!("(SELECT {name} FROM {table} LIMIT {SAMPLED_ROWS})");
        for (rows, is_exact) in [(table, true), (first_rows, false)] {
            // Each in a query of its own, so that an index can answer it.
            let sql = format!("SELECT (SELECT min({name}) FROM {rows}), (SELECT max({name}) FROM {rows})");
            if let Some(mut found) = prober.rows(&sql) {
                return Some((found.pop()?, is_exact));
            }
        }
        None
    }
}

fn cleared(values: &[Value], disclosure: &Disclosure) -> impl Iterator<Item = Quotable> {
    values.iter().filter_map(|value| disclosure.clear(&value.clone().into()))
}

fn text_bytes(values: &[Value]) -> usize {
    values.iter().map(|value| if let Value::Text(text) = value { text.len() } else { 0 }).sum()
}
