//! One page of a query's rows.
//!
//! A cursor holds the number of rows sent and a hash of them. The next page runs the query again and checks
//! that it begins with those same rows, so no row is skipped or repeated, and no lock is held in between.

use std::hash::{BuildHasher, Hash, Hasher};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use analysis::budget::{Budget, json_size};
use analysis::checks::{OneRowMore, PageOfRows};
use foldhash::quality::{FixedState, FoldHasher};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Row, Statement};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::params::{self, Params};
use super::{diagnose, statement};
use crate::cell::Cell;
use crate::cursor::{Cursors, PageRequest};
use crate::failure::Result;
use crate::{fail, limits};

#[derive(Serialize, Deserialize)]
pub struct Query {
    pub sql: String,
    pub params: Option<Params>,
    pub page: PageRequest,
}

#[derive(Serialize, Deserialize, JsonSchema, Default)]
pub struct Page {
    pub columns: Vec<String>,
    // The worker writes this JSON, and the server passes it on.
    #[schemars(with = "Vec<Vec<Cell>>")]
    pub rows: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// Returns the page, and the same rows for the checks. With `longer`, that SQL runs in place of the query's.
pub fn read(
    connection: &Connection,
    database: &Path,
    query: &Query,
    longer: Option<&OneRowMore>,
    mut budget: Budget,
    progress: &AtomicU64,
) -> Result<(Page, PageOfRows)> {
    let limit = query.page.limit_or(limits::DEFAULT_ROWS)?;
    let cursors = Cursors::of((database, query.sql.trim(), serde_json::to_string(&query.params)?));
    let resume_at: Option<Position> = cursors.read(&query.page)?;
    let mut statement = statement::prepare(connection, longer.map_or(&query.sql, |longer| &longer.sql))?;
    params::bind(&mut statement, query.params.as_ref())?;
    let mut rows = statement.raw_query();
    let explain = |error| {
        let written = params::written_in(&query.sql, query.params.as_ref());
        diagnose::explain(connection, &query.sql, diagnose::without_stored_values(error, &written))
    };

    let mut sent = Sent { count: 0, hasher: FixedState::default().build_hasher(), progress };
    if let Some(position) = resume_at {
        while sent.count < position.0
            && let Some(row) = rows.next().map_err(explain)?
        {
            sent.add(&values(row));
        }
        if sent.position() != position {
            fail!(
                Conflict,
                "the rows already sent have changed, so the next page could skip or repeat some; \
                 start again without the cursor (and without random() or 'now' in the results)"
            );
        }
    }

    budget
        .spend(&Page { next_cursor: Some(cursors.write(&Position(u64::MAX, u64::MAX))), ..Page::default() });
    let (mut columns, mut written_rows, mut next_cursor) = (Vec::new(), Vec::new(), None);
    let (mut last_row, mut beyond_limit) = (None, Vec::new());
    while let Some(row) = rows.next().map_err(explain)? {
        // Only the first step makes SQLite notice a new schema, and with it the columns of a `*`.
        if written_rows.is_empty() {
            columns = column_names(row.as_ref(), &mut budget)?;
        }
        let values = values(row);
        if longer.is_some_and(|longer| longer.limit == sent.count) {
            beyond_limit.extend(uncut(&values, budget).map(into_values));
            break;
        }
        let cells = match written_rows.len() {
            0 => Some(cut_to_fit(&values, budget)?),
            count if count < limit => uncut(&values, budget),
            _ => None,
        };
        if let Some(cells) = cells
            && let written = to_raw_value(&cells)?
            && budget.take(&written)
        {
            sent.add(&values);
            written_rows.push(written);
            last_row = Some(cells);
        } else {
            next_cursor = Some(cursors.write(&sent.position()));
            break;
        }
    }
    drop(rows);
    if written_rows.is_empty() {
        columns = column_names(&statement, &mut budget)?;
    }
    let for_checks = PageOfRows {
        rows: written_rows.len(),
        distinct_rows: written_rows.iter().map(|row| row.get()).collect::<foldhash::HashSet<_>>().len(),
        last_row: last_row.map(into_values),
        is_first: resume_at.is_none(),
        is_last: next_cursor.is_none(),
        beyond_limit: longer.is_some().then_some(beyond_limit),
    };
    Ok((Page { columns, rows: to_raw_value(&written_rows)?, next_cursor }, for_checks))
}

fn column_names(statement: &Statement, budget: &mut Budget) -> Result<Vec<String>> {
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    if !budget.take(&names) {
        fail!(
            TooLarge,
            "the column names alone exceed the size of a result; select fewer columns, or shorten them with AS"
        );
    }
    Ok(names)
}

fn values<'a>(row: &'a Row) -> Vec<ValueRef<'a>> {
    (0..row.as_ref().column_count()).map(|index| row.get_ref_unwrap(index)).collect()
}

fn into_values(cells: Vec<Cell>) -> Vec<Value> {
    cells.into_iter().map(Cell::into_value).collect()
}

fn text_bytes(value: ValueRef) -> usize {
    if let ValueRef::Text(text) = value { text.len() } else { 0 }
}

/// `None` for a row whose text is plainly too long. It starts the next page, where it may fit whole.
fn uncut(values: &[ValueRef], budget: Budget) -> Option<Vec<Cell>> {
    if values.iter().copied().map(text_bytes).sum::<usize>() > budget.left() {
        return None;
    }
    Some(values.iter().copied().map(Cell::in_row).collect())
}

/// A page has at least one row. Its short cells stay whole, and the long ones share what is left.
fn cut_to_fit(values: &[ValueRef], mut budget: Budget) -> Result<Vec<Cell>> {
    let mut shortest_first: Vec<usize> = (0..values.len()).collect();
    shortest_first.sort_by_cached_key(|&index| match text_bytes(values[index]) {
        too_many if too_many > budget.left() => too_many,
        _ => json_size(&Cell::in_row(values[index])),
    });

    let mut cells = vec![Cell::Null; values.len()];
    budget.spend_bytes("[]".len());
    for (done, index) in shortest_first.into_iter().enumerate() {
        let share = budget.left() / (values.len() - done);
        cells[index] = Cell::within(values[index], share.saturating_sub(",".len()));
        if !budget.take(&cells[index]) {
            fail!(
                TooLarge,
                "one row of {} columns exceeds the size of a result; select fewer columns",
                values.len()
            );
        }
    }
    Ok(cells)
}

/// How many rows have been sent, and their hash.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
struct Position(u64, u64);

/// The rows of this page and of those before it.
struct Sent<'a> {
    count: u64,
    hasher: FoldHasher<'static>,
    progress: &'a AtomicU64,
}

impl Sent<'_> {
    fn position(&self) -> Position {
        Position(self.count, self.hasher.finish())
    }

    fn add(&mut self, row: &[ValueRef]) {
        for value in row {
            match *value {
                ValueRef::Null => 0_u8.hash(&mut self.hasher),
                ValueRef::Integer(integer) => (1_u8, integer).hash(&mut self.hasher),
                ValueRef::Real(real) => (2_u8, real.to_bits()).hash(&mut self.hasher),
                ValueRef::Text(bytes) => (3_u8, bytes).hash(&mut self.hasher),
                ValueRef::Blob(bytes) => (4_u8, bytes).hash(&mut self.hasher),
            }
        }
        self.count += 1;
        self.progress.store(self.count, Ordering::Relaxed);
    }
}
