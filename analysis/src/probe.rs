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
    /// Of the probe that is running, if one is.
    static DEADLINE: Cell<Option<(Clock, Instant)>> = const { Cell::new(None) };
}

/// Lets probes on this connection be stopped.
pub fn allow_probes(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.progress_handler(
        INSTRUCTIONS_PER_LOOK,
        Some(|| DEADLINE.get().is_some_and(|(clock, deadline)| clock() > deadline)),
    )
}

/// A probe that fails or runs out of time gives `None`, and whatever asked stays silent.
#[derive(Clone, Copy)]
pub struct Prober<'a> {
    connection: &'a Connection,
    clock: Clock,
    deadline: Instant,
    each: Duration,
}

impl<'a> Prober<'a> {
    pub fn new(connection: &'a Connection, clock: Clock, in_all: Duration, each: Duration) -> Self {
        Self { connection, clock, deadline: clock() + in_all, each }
    }

    pub fn has_time(&self) -> bool {
        (self.clock)() < self.deadline
    }

    /// Shows each row to `visit`, until that breaks or the rows end.
    pub fn scan(&self, sql: &str, mut visit: impl FnMut(&Row) -> ControlFlow<()>) -> Option<()> {
        if !self.has_time() {
            return None;
        }
        DEADLINE.set(Some((self.clock, self.deadline.min((self.clock)() + self.each))));
        let mut run = || -> rusqlite::Result<()> {
            let mut statement = self.connection.prepare(sql)?;
            let mut rows = statement.raw_query();
            while rows.next()?.is_some_and(|row| visit(row).is_continue()) {}
            Ok(())
        };
        let outcome = run();
        DEADLINE.set(None);
        outcome.ok()
    }

    pub fn rows(&self, sql: &str) -> Option<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.scan(sql, |row| {
            rows.push(
                (0..row.as_ref().column_count()).map(|index| owned(row.get_ref_unwrap(index))).collect(),
            );
            ControlFlow::Continue(())
        })?;
        Some(rows)
    }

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

fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
    }
}
