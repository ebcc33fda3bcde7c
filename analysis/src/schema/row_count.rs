//! How many rows a table has, counted or estimated in bounded time.

use std::time::Duration;

use super::learnt::cached;
use super::{Kind, Table};
use crate::probe::Prober;
use crate::sql_text::identifier;

/// Beyond this, rows are estimated.
const COUNTED_ROWS: i64 = 1_000_000;
/// How many rows are counted when there was no time for more, and how many an estimate is made from.
const FIRST_ROWS: i64 = 1000;
const COUNTING_TIME: Duration = Duration::from_millis(100);
/// What a row takes on a page at the least.
const SMALLEST_ROW_BYTES: i64 = 6;

#[derive(Clone, Copy)]
pub enum RowCount {
    Exact(i64),
    About(i64),
    AtLeast(i64),
}

impl RowCount {
    /// As far as is known.
    pub fn at_least(self) -> u64 {
        let (Self::Exact(rows) | Self::About(rows) | Self::AtLeast(rows)) = self;
        rows.unsigned_abs()
    }
}

impl Table {
    pub fn row_count(&self, prober: &Prober) -> Option<RowCount> {
        if self.kind != Kind::Table {
            return None;
        }
        cached(&self.learnt.row_count, || count(self, prober)).copied()
    }
}

fn count(table: &Table, prober: &Prober) -> Option<RowCount> {
    if !prober.has_time() {
        return None;
    }
    let (name, prober) =
        (table.sql_name(), &prober.apart(COUNTING_TIME * 3).with_time_for_each(COUNTING_TIME));
    for most in [COUNTED_ROWS, FIRST_ROWS] {
        // A plain count(*) is a single instruction, which nothing can stop half way.
        let sql = format!("SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {most})");
        let Some(counted) = prober.integer(&sql) else { continue };
        if counted < most {
            return Some(RowCount::Exact(counted));
        }
        return Some(match estimate(table, prober) {
            Some(estimate) if estimate >= counted => RowCount::About(estimate),
            _ => RowCount::AtLeast(counted),
        });
    }
    None
}

/// Takes the whole table to be as dense in rowids as its start. `None` if the file could not hold that many.
fn estimate(table: &Table, prober: &Prober) -> Option<i64> {
    let (schema, table) = (identifier(table.schema()), table.sql_name());
    let estimate = prober.integer(&format!(
        "SELECT CAST(({FIRST_ROWS} - 1.0) * ((SELECT max(rowid) FROM {table}) - low) / (high - low) AS INTEGER) + 1
         FROM (SELECT min(rowid) AS low, max(rowid) AS high
               FROM (SELECT rowid FROM {table} ORDER BY rowid LIMIT {FIRST_ROWS}))"
    ))?;
    let pragma = |name: &str| prober.integer(&format!("PRAGMA {schema}.{name}"));
    let file_bytes = pragma("page_count")? * pragma("page_size")?;
    (estimate <= file_bytes / SMALLEST_ROW_BYTES).then_some(estimate)
}
