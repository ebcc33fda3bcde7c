//! Reads one page of a query's rows.
//!
//! A cursor holds the number of rows sent and a hash of them. The next page runs the query again and checks
//! that it begins with those same rows, so no row is skipped or repeated, and no lock is held in between.

use std::hash::{BuildHasher, Hash, Hasher};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use analysis::budget::{Budget, json_size};
use analysis::checks::{LimitPlusOne, ResultPage};
use foldhash::HashSetExt;
use foldhash::quality::{FixedState, FoldHasher};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Row, Statement, StatementStatus};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::base::cell::Cell;
use crate::base::cursor::Cursors;
use crate::base::{QueryFailure, QueryResult, Result, limits, params};
use crate::diagnosis::diagnose;
use crate::hiding::VisibleDatabase;
use crate::protocol::task::{Page, Query};
use crate::sqlite::error::without_stored_values;
use crate::{fail, failure};

/// Well under a millisecond of SQLite's work.
const FEW_STEPS: i32 = 10_000;

/// The SQL that runs in place of the caller's, and gives the same rows.
pub enum Variant {
    AsWritten,
    /// The checks see the row after the LIMIT.
    Extended(LimitPlusOne),
    WithTiesBroken(String),
}

/// Returns the page, a summary of its rows for the checks, and the number of steps that SQLite took.
pub fn read(
    database: VisibleDatabase,
    path: &Path,
    query: &Query,
    variant: &Variant,
    mut budget: Budget,
    progress: &AtomicU64,
) -> QueryResult<(Page, ResultPage, u64)> {
    let limit = query.page.limit_or(limits::DEFAULT_ROWS)?;
    let cursors = Cursors::of((path, query.sql.trim(), serde_json::to_string(&query.params)?));
    let resume_at: Option<Position> = cursors.read(&query.page)?;
    let (sql, extended) = match variant {
        Variant::AsWritten => (&query.sql, None),
        Variant::Extended(extended) => (&extended.sql, Some(extended)),
        Variant::WithTiesBroken(sql) => (sql, None),
    };
    let mut statement = database.prepare(sql)?;
    params::bind(&mut statement, query.params.as_ref())?;
    let mut rows = statement.raw_query();
    let diagnosed = |error| diagnose_row_error(database, query, error);

    let mut sent = Sent { count: 0, hasher: FixedState::default().build_hasher(), progress };
    if let Some(position) = resume_at {
        while sent.count < position.0
            && let Some(row) = rows.next().map_err(diagnosed)?
        {
            sent.add(hash_of(&values(row)));
        }
        if sent.position() != position {
            return Err(failure!(
                Conflict,
                "the rows already sent have changed, so the next page could skip or repeat some; \
                 start again without the cursor (and without random() or 'now' in the results)"
            )
            .into());
        }
    }

    // Each row is serialised once, both to measure it and to send it.
    let (mut page_rows, mut page_cells) = (Vec::<Box<RawValue>>::new(), Vec::new());
    let longest_cursor = Some(cursors.write(&Position(u64::MAX, u64::MAX)));
    let mut page = Page { columns: Vec::new(), rows: to_raw_value(&page_rows)?, next_cursor: longest_cursor };
    budget.spend(&page);
    page.next_cursor = None;
    let (mut row_hashes, mut beyond_limit) =
        (foldhash::HashSet::with_capacity(limit.min(limits::DEFAULT_ROWS)), Vec::new());
    while let Some(row) = rows.next().map_err(diagnosed)? {
        // SQLite notices a new schema only at the first step, which may change the columns of a `*`.
        if page_rows.is_empty() {
            page.columns = column_names(row.as_ref(), &mut budget)?;
        }
        let values = values(row);
        if extended.is_some_and(|extended| extended.limit == sent.count) {
            beyond_limit.extend(uncut(&values, budget).map(into_values));
            break;
        }
        let cells = match page_rows.len() {
            0 => Some(cut_to_fit(&values, budget)?),
            count if count < limit => uncut(&values, budget),
            _ => None,
        };
        let json = cells.as_ref().map(to_raw_value).transpose()?;
        let Some(json) = json.filter(|json| budget.take(json)) else {
            page.next_cursor = Some(cursors.write(&sent.position()));
            break;
        };
        let hash = hash_of(&values);
        sent.add(hash);
        row_hashes.insert(hash);
        page_rows.push(json);
        // With all the rows, the checks need not run the query again. That pays only if they are few and were costly.
        if page_rows.len() > limits::DEFAULT_ROWS
            || row.as_ref().get_status(StatementStatus::VmStep) < FEW_STEPS
        {
            page_cells.clear();
        }
        page_cells.extend(cells);
    }
    drop(rows);
    if page_rows.is_empty() {
        page.columns = column_names(&statement, &mut budget)?;
    }
    page.rows = to_raw_value(&page_rows)?;
    let for_checks = ResultPage {
        rows: page_rows.len(),
        distinct_rows: row_hashes.len(),
        is_exact: !matches!(variant, Variant::WithTiesBroken(_))
            && !page_cells.iter().flatten().any(|cell| matches!(cell, Cell::Marked { .. })),
        last_rows: page_cells.into_iter().map(into_values).collect(),
        is_first: resume_at.is_none(),
        is_last: page.next_cursor.is_none(),
        beyond_limit: extended.is_some().then_some(beyond_limit),
    };
    let steps = statement.get_status(StatementStatus::VmStep).cast_unsigned();
    Ok((page, for_checks, steps.into()))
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

pub fn values<'a>(row: &'a Row) -> Vec<ValueRef<'a>> {
    (0..row.as_ref().column_count()).map(|index| row.get_ref_unwrap(index)).collect()
}

pub fn into_values(cells: Vec<Cell>) -> Vec<Value> {
    cells.into_iter().map(Cell::into_value).collect()
}

fn text_bytes(value: ValueRef) -> usize {
    if let ValueRef::Text(text) = value { text.len() } else { 0 }
}

/// Returns `None` if the row's text alone exceeds the budget. That row starts the next page, where it may fit whole.
fn uncut(values: &[ValueRef], budget: Budget) -> Option<Vec<Cell>> {
    if values.iter().copied().map(text_bytes).sum::<usize>() > budget.left() {
        return None;
    }
    Some(values.iter().copied().map(Cell::in_row).collect())
}

/// Cuts the first row of a page so that it fits. Short cells stay whole, and the long ones share what is left.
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

    fn add(&mut self, row_hash: u64) {
        self.hasher.write_u64(row_hash);
        self.count += 1;
        self.progress.store(self.count, Ordering::Relaxed);
    }
}

fn hash_of(row: &[ValueRef]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    for value in row {
        match *value {
            ValueRef::Null => 0_u8.hash(&mut hasher),
            ValueRef::Integer(integer) => (1_u8, integer).hash(&mut hasher),
            ValueRef::Real(real) => (2_u8, real.to_bits()).hash(&mut hasher),
            ValueRef::Text(bytes) => (3_u8, bytes).hash(&mut hasher),
            ValueRef::Blob(bytes) => (4_u8, bytes).hash(&mut hasher),
        }
    }
    hasher.finish()
}

/// Explains an error met while reading rows, whose message may quote a stored value.
pub(super) fn diagnose_row_error(
    database: VisibleDatabase,
    query: &Query,
    error: rusqlite::Error,
) -> QueryFailure {
    let sql = params::inlined(&query.sql, query.params.as_ref());
    diagnose(database.declarations(), &query.sql, without_stored_values(error, &sql))
}
