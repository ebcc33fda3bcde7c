//! Small queries of our own on the user's data, which share a budget of time.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Row};

/// SQLite looks at the clock after this many of its instructions.
const INSTRUCTIONS_PER_LOOK: i32 = 200;

/// Tells the time: `Instant::now`, or in a test, a clock that does not depend on the machine's speed.
pub type Clock = fn() -> Instant;

thread_local! {
    /// When the running probe must stop. `None` between probes, so that no other query is interrupted.
    static DEADLINE: Cell<Option<(Clock, Instant)>> = const { Cell::new(None) };
}

/// Lets probes on this connection be stopped.
pub fn allow_probes(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.progress_handler(INSTRUCTIONS_PER_LOOK, Some(is_past_deadline))
}

fn is_past_deadline() -> bool {
    DEADLINE.get().is_some_and(|(clock, deadline)| clock() > deadline)
}

/// Runs probes. One that fails or runs out of time gives `None`.
#[derive(Clone, Copy)]
pub struct Prober<'a> {
    connection: &'a Connection,
    clock: Clock,
    deadline: Instant,
    time_for_each: Duration,
}

impl<'a> Prober<'a> {
    pub fn new(
        connection: &'a Connection,
        clock: Clock,
        time_in_all: Duration,
        time_for_each: Duration,
    ) -> Self {
        Self { connection, clock, deadline: clock() + time_in_all, time_for_each }
    }

    pub fn has_time(&self) -> bool {
        (self.clock)() < self.deadline
    }

    /// Shows each row to `visit`, until that breaks or the rows end.
    pub fn scan(&self, sql: &str, visit: impl FnMut(&Row) -> ControlFlow<()>) -> Option<()> {
        let now = (self.clock)();
        if now >= self.deadline {
            return None;
        }
        DEADLINE.set(Some((self.clock, self.deadline.min(now + self.time_for_each))));
        let outcome = visit_rows(self.connection, sql, visit);
        DEADLINE.set(None);
        outcome.ok()
    }

    pub fn rows(&self, sql: &str) -> Option<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.scan(sql, |row| {
            let width = row.as_ref().column_count();
            rows.push((0..width).map(|index| owned(row.get_ref_unwrap(index))).collect());
            ControlFlow::Continue(())
        })?;
        Some(rows)
    }

    /// The first value of each row.
    pub fn column(&self, sql: &str) -> Option<Vec<Value>> {
        Some(self.rows(sql)?.into_iter().filter_map(|row| row.into_iter().next()).collect())
    }

    pub fn integer(&self, sql: &str) -> Option<i64> {
        ValueRef::from(self.column(sql)?.first()?).as_i64().ok()
    }

    /// Whether the query has a row.
    pub fn finds(&self, sql: &str) -> Option<bool> {
        let mut found = false;
        self.scan(sql, |_| {
            found = true;
            ControlFlow::Break(())
        })?;
        Some(found)
    }
}

fn visit_rows(
    connection: &Connection,
    sql: &str,
    mut visit: impl FnMut(&Row) -> ControlFlow<()>,
) -> rusqlite::Result<()> {
    let mut statement = connection.prepare(sql)?;
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        if visit(row).is_break() {
            break;
        }
    }
    Ok(())
}

/// Unlike rusqlite's own conversion, this accepts text that is not valid UTF-8.
fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
    }
}
