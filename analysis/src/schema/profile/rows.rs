//! Reads all the rows of a table, or a sample that is spread over all of it.

use std::ops::ControlFlow;

use rusqlite::Row;
use rusqlite::types::Value;

use super::MOST_ROWS;
use crate::probe::Prober;
use crate::schema::Table;

pub const SAMPLED_ROWS: u64 = 5000;
/// A sample is made of runs of neighbouring rows, as each jump may read a page from the disk.
const RUNS: u64 = 250;
/// Longer text is cut, which leaves enough to tell what it is.
pub const CUT_CHARS: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Sample,
    Whole,
}

/// SQL for a column's value, with long text cut and no blob read.
pub fn cut_in_sql(column: &str) -> String {
    format!(
        "CASE typeof({column}) WHEN 'blob' THEN x'' WHEN 'text' THEN substr({column}, 1, {CUT_CHARS}) \
         ELSE {column} END"
    )
}

/// Shows `visit` the `values` of each row, which is called `source`. Returns whether those were all the rows.
pub fn read(
    table: &Table,
    values: &str,
    extent: Extent,
    prober: &Prober,
    mut visit: impl FnMut(&Row),
) -> Option<bool> {
    let name = table.sql_name();
    let select = format!("SELECT {values} FROM {name} AS source NOT INDEXED");
    let mut run = |sql: &str| {
        let mut rows = 0;
        prober.scan(sql, |row| {
            rows += 1;
            visit(row);
            ControlFlow::Continue(())
        })?;
        Some(rows)
    };
    let first_rows = format!("SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {})", SAMPLED_ROWS + 1);
    if extent == Extent::Whole || table.count_once(&first_rows, prober)? as u64 <= SAMPLED_ROWS {
        // The number of rows was only estimated.
        let rows = run(&format!("{select} LIMIT {}", MOST_ROWS + 1))?;
        return (rows <= MOST_ROWS).then_some(true);
    }
    match whole_number_key(table, prober) {
        Some((key, low, high)) => {
            let stride = (i128::from(high) - i128::from(low)) / i128::from(RUNS) + 1;
            for start in (0..RUNS).map(|number| i128::from(low) + i128::from(number) * stride) {
                let (end, rows) = (start + stride - 1, SAMPLED_ROWS / RUNS);
                run(&format!("{select} WHERE {key} BETWEEN {start} AND {end} LIMIT {rows}"))?;
            }
        }
        // There is no way to jump to the middle, so the sample is of the two ends.
        None => {
            let key = table.primary_key.first().map(|&column| table.sql_names(column).1);
            run(&format!("{select} LIMIT {}", SAMPLED_ROWS / 2))?;
            if let Some(key) = key {
                run(&format!("{select} ORDER BY {key} DESC LIMIT {}", SAMPLED_ROWS / 2))?;
            }
        }
    }
    Some(false)
}

/// What the table's rows are stored by, with its lowest and highest value, if that is a whole number.
fn whole_number_key(table: &Table, prober: &Prober) -> Option<(String, i64, i64)> {
    let rowid = ["rowid", "_rowid_", "oid"].into_iter().find(|name| table.column_number(name).is_none());
    let first_of_key = table.primary_key.first().map(|&column| table.sql_names(column).1);
    let name = table.sql_name();
    // A table WITHOUT ROWID fails the first of these.
    rowid.map(String::from).into_iter().chain(first_of_key).find_map(|key| {
        let ends = format!("SELECT (SELECT min({key}) FROM {name}), (SELECT max({key}) FROM {name})");
        match prober.rows(&ends)?.pop()?[..] {
            [Value::Integer(low), Value::Integer(high)] => Some((key, low, high)),
            _ => None,
        }
    })
}
