//! How many rows a table has, counted or estimated in bounded time.

use super::sample::cached;
use super::{Kind, Table};
use crate::probe::Prober;

/// Beyond this, rows are estimated.
const COUNTED_ROWS: i64 = 1_000_000;
/// How many rows are counted when there was no time for more, and how many an estimate is made from.
const FIRST_ROWS: i64 = 1000;
/// What a row takes on a page at the least.
const SMALLEST_ROW_BYTES: i64 = 6;

#[derive(Clone, Copy)]
pub enum RowCount {
    Exact(i64),
    About(i64),
    AtLeast(i64),
}

impl Table {
    pub fn row_count(&self, prober: &Prober) -> Option<RowCount> {
        if self.kind != Kind::Table {
            return None;
        }
        cached(&self.learnt.row_count, || count(&self.sql_name(), prober)).copied()
    }
}

fn count(table: &str, prober: &Prober) -> Option<RowCount> {
    for most in [COUNTED_ROWS, FIRST_ROWS] {
        // A plain count(*) is a single instruction, which nothing can stop half way.
        let sql = format!("SELECT count(*) FROM (SELECT 1 FROM {table} LIMIT {most})");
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
fn estimate(table: &str, prober: &Prober) -> Option<i64> {
    let estimate = prober.integer(&format!(
        "SELECT CAST(({FIRST_ROWS} - 1.0) * ((SELECT max(rowid) FROM {table}) - low) / (high - low) AS INTEGER) + 1
         FROM (SELECT min(rowid) AS low, max(rowid) AS high
               FROM (SELECT rowid FROM {table} ORDER BY rowid LIMIT {FIRST_ROWS}))"
    ))?;
    let file_bytes =
        prober.integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")?;
    (estimate <= file_bytes / SMALLEST_ROW_BYTES).then_some(estimate)
}
