//! What a column holds, learnt from bounded probes and kept until the file changes.

use std::cell::OnceCell;

use rusqlite::types::Value;

use super::{Kind, Shape, Table};
use crate::probe::Prober;

const SAMPLED_ROWS: usize = 500;
const SAMPLED_CHARS: usize = 100;
const EXAMPLES: usize = 3;
/// A column with at most this many different values is shown whole.
const SMALL_SET: usize = 12;
/// Values that never repeat count as a set only while they have no more text than this.
const UNREPEATED_SET_BYTES: usize = 150;

/// The first values of a column that are not NULL.
pub struct Sample {
    pub values: Vec<Value>,
    pub shape: Shape,
    /// The column has no more values than these.
    is_whole: bool,
}

pub enum Contents {
    /// Every value that occurs, apart from NULL.
    Set(Vec<Value>),
    Range {
        lowest: Value,
        highest: Value,
        is_exact: bool,
    },
    Examples(Vec<Value>),
}

/// `OnceCell::get_or_init`, for a probe that may run out of time and be tried again by a later call.
pub(super) fn cached<T>(cell: &OnceCell<T>, probe: impl FnOnce() -> Option<T>) -> Option<&T> {
    if let Some(known) = cell.get() {
        return Some(known);
    }
    let found = probe()?;
    Some(cell.get_or_init(|| found))
}

impl Table {
    /// A view, a virtual table or a generated column may compute anything, for any length of time.
    pub fn can_be_probed(&self, column: usize) -> bool {
        self.kind == Kind::Table && !self.columns[column].generated
    }

    pub fn sample(&self, column: usize, prober: &Prober) -> Option<&Sample> {
        if !self.can_be_probed(column) {
            return None;
        }
        cached(&self.columns[column].sample, || self.read_sample(column, prober))
    }

    pub fn contents(&self, column: usize, prober: &Prober) -> Option<&Contents> {
        cached(&self.columns[column].contents, || self.read_contents(column, prober))
    }

    fn read_sample(&self, column: usize, prober: &Prober) -> Option<Sample> {
        let (table, name) = self.sql_names(column);
        let value = shortened_in_sql(&name);
        let sql =
            format!("SELECT {value} FROM {table} NOT INDEXED WHERE {name} IS NOT NULL LIMIT {SAMPLED_ROWS}");
        let values = prober.column(&sql)?;
        Some(Sample { shape: Shape::common_to(&values), is_whole: values.len() < SAMPLED_ROWS, values })
    }

    fn read_contents(&self, column: usize, prober: &Prober) -> Option<Contents> {
        let sample = self.sample(column, prober)?;
        if let Some(set) = self.small_set(column, sample, prober) {
            return Some(Contents::Set(set));
        }
        if sample.shape.is_number() || sample.shape.is_date() {
            return self.range(column, prober);
        }
        Some(Contents::Examples(first_distinct(&sample.values, EXAMPLES)))
    }

    /// Every value of the column, if there are few.
    fn small_set(&self, column: usize, sample: &Sample, prober: &Prober) -> Option<Vec<Value>> {
        let too_many = SMALL_SET + 1;
        let distinct = first_distinct(&sample.values, too_many);
        // A few long values that never repeat, such as the remarks on some orders, are no set.
        let is_scattered =
            distinct.len() == sample.values.len() && text_bytes(&distinct) > UNREPEATED_SET_BYTES;
        if distinct.len() == too_many || sample.shape.is_date() || is_scattered {
            return None;
        }
        if sample.is_whole {
            return Some(distinct);
        }
        let (table, name) = self.sql_names(column);
        let value = shortened_in_sql(&name);
        let sql = format!("SELECT DISTINCT {value} FROM {table} WHERE {name} IS NOT NULL LIMIT {too_many}");
        prober.column(&sql).filter(|all| all.len() < too_many)
    }

    /// Of the whole table if there is time, and otherwise of its first rows.
    fn range(&self, column: usize, prober: &Prober) -> Option<Contents> {
        let (table, name) = self.sql_names(column);
        let first_rows = format!("(SELECT {name} FROM {table} LIMIT {SAMPLED_ROWS})");
        for (rows, is_exact) in [(table, true), (first_rows, false)] {
            // Each in a query of its own, so that an index can answer it.
            let sql = format!("SELECT (SELECT min({name}) FROM {rows}), (SELECT max({name}) FROM {rows})");
            if let Some(mut found) = prober.rows(&sql) {
                let [lowest, highest] = found.pop()?.try_into().ok()?;
                return Some(Contents::Range { lowest, highest, is_exact });
            }
        }
        None
    }
}

/// SQL for a column's value, with long text cut and no blob read.
fn shortened_in_sql(column: &str) -> String {
    format!(
        "CASE typeof({column}) WHEN 'blob' THEN x'' WHEN 'text' THEN substr({column}, 1, {SAMPLED_CHARS}) \
         ELSE {column} END"
    )
}

fn first_distinct(values: &[Value], most: usize) -> Vec<Value> {
    let mut distinct = Vec::new();
    for value in values {
        if distinct.len() < most && !distinct.contains(value) {
            distinct.push(value.clone());
        }
    }
    distinct
}

fn text_bytes(values: &[Value]) -> usize {
    values.iter().map(|value| if let Value::Text(text) = value { text.len() } else { 0 }).sum()
}
