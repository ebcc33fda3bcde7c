//! One page of a query's rows.
//!
//! A cursor holds the number of rows sent and a hash of them. The next page runs the query again and checks
//! that it begins with those same rows, so no row is skipped or repeated, and no lock is held in between.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::{FixedState, FoldHasher};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row, Statement};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{diagnose, statement};
use crate::analysis::checks::OneRowMore;
use crate::budget::{Budget, json_size};
use crate::cell::{Cell, MARKING_BYTES};
use crate::cursor::Cursors;
use crate::failure::{Result, fail};

const CURSOR_BYTES: usize = 72;

#[derive(Serialize, Deserialize, Clone)]
pub struct Query {
    pub sql: String,
    pub params: Option<Params>,
    pub limit: usize,
    pub cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema, Clone)]
#[serde(untagged)]
pub enum Params {
    Positional(#[schemars(with = "Vec<Scalar>")] Vec<Value>),
    Named(#[schemars(with = "std::collections::BTreeMap<String, Scalar>")] Map<String, Value>),
}

/// Only for the schema: clients reject an array that does not say what it holds.
struct Scalar;

impl JsonSchema for Scalar {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "null"}]})
    }
}

#[derive(Serialize, Deserialize)]
pub struct Page {
    pub columns: Vec<String>,
    /// Each is the JSON of an array of cells, written once here and never parsed on its way to the client.
    pub rows: Vec<String>,
    pub next_cursor: Option<String>,
}

/// With `longer`, that SQL runs instead, and the row that it adds comes back beside the page.
pub fn read(
    connection: &Connection,
    query: &Query,
    longer: Option<&OneRowMore>,
    budget: usize,
    progress: &AtomicU64,
) -> Result<(Page, Option<String>)> {
    let cursors = Cursors::of((connection.path(), query.sql.trim(), serde_json::to_string(&query.params)?));
    let resume = cursors.read(query.cursor.as_deref())?;
    let mut statement = statement::prepare(connection, longer.map_or(&query.sql, |longer| &longer.sql))?;
    statement::bind(&mut statement, query.params.as_ref())?;
    let mut rows = statement.raw_query();
    let explain = |error| diagnose::explain(connection, &query.sql, error);

    let mut sent = Sent { count: 0, hasher: FixedState::default().build_hasher(), progress };
    if let Some((count, hash)) = resume {
        while sent.count < count
            && let Some(row) = rows.next().map_err(explain)?
        {
            sent.add(&values(row));
        }
        if sent.position() != (count, hash) {
            fail!(
                "the rows already sent have changed, so the next page could skip or repeat some; \
                 start again without the cursor (and without random() or 'now' in the results)"
            );
        }
    }

    let (mut page, mut extra) = (Page { columns: Vec::new(), rows: Vec::new(), next_cursor: None }, None);
    let mut budget = Budget::new(budget);
    budget.spend(CURSOR_BYTES);
    while let Some(row) = rows.next().map_err(explain)? {
        // Only the first step makes SQLite notice a new schema, and with it the columns of a `*`.
        if page.rows.is_empty() {
            page.columns = column_names(row.as_ref(), &mut budget)?;
        }
        let values = values(row);
        if longer.is_some_and(|longer| longer.limit == sent.count) {
            extra = whole(&values, budget.left()).map(|cells| serde_json::to_string(&cells)).transpose()?;
            break;
        }
        let cells = match page.rows.len() {
            0 => Some(cut_to_fit(&values, budget.left())?),
            count if count < query.limit => whole(&values, budget.left()),
            _ => None,
        };
        let Some(written) = cells
            .map(|cells| serde_json::to_string(&cells))
            .transpose()?
            .filter(|row| budget.take_bytes(row.len()))
        else {
            page.next_cursor = Some(cursors.write(&sent.position()));
            break;
        };
        sent.add(&values);
        page.rows.push(written);
    }
    drop(rows);
    if page.rows.is_empty() {
        page.columns = column_names(&statement, &mut budget)?;
    }
    Ok((page, extra))
}

fn column_names(statement: &Statement, budget: &mut Budget) -> Result<Vec<String>> {
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    if !budget.take(&names) {
        fail!(
            "the column names alone exceed the size of a result; select fewer columns, or shorten them with AS"
        );
    }
    Ok(names)
}

fn values<'a>(row: &'a Row) -> Vec<ValueRef<'a>> {
    (0..row.as_ref().column_count()).map(|index| row.get_ref_unwrap(index)).collect()
}

/// `None` for a row whose text is plainly too long. It starts the next page, where it may fit whole.
fn whole<'a>(values: &[ValueRef<'a>], room: usize) -> Option<Vec<Cell<'a>>> {
    let text_bytes: usize =
        values.iter().map(|value| if let ValueRef::Text(text) = value { text.len() } else { 0 }).sum();
    (text_bytes <= room).then(|| values.iter().map(|&value| Cell::within(value, usize::MAX)).collect())
}

/// A page has at least one row. Its short cells stay whole, and the long ones share what is left.
fn cut_to_fit<'a>(values: &[ValueRef<'a>], room: usize) -> Result<Vec<Cell<'a>>> {
    let size = |&index: &usize| match values[index] {
        ValueRef::Text(bytes) if bytes.len() > room => bytes.len(),
        value => json_size(&Cell::within(value, usize::MAX)),
    };
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by_cached_key(size);

    let mut left = room.saturating_sub(values.len() + 2);
    let mut cells = vec![Cell::Null; values.len()];
    for (done, index) in order.into_iter().enumerate() {
        cells[index] = Cell::within(values[index], (left / (values.len() - done)).max(MARKING_BYTES));
        let Some(rest) = left.checked_sub(json_size(&cells[index])) else {
            fail!("one row of {} columns exceeds the size of a result; select fewer columns", values.len());
        };
        left = rest;
    }
    Ok(cells)
}

struct Sent<'a> {
    count: u64,
    hasher: FoldHasher<'static>,
    progress: &'a AtomicU64,
}

impl Sent<'_> {
    fn position(&self) -> (u64, u64) {
        (self.count, self.hasher.finish())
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
