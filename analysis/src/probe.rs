//! Small queries of our own on the user's data, which share an allowance of time or of steps.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Row};

use crate::schema::Data;

/// SQLite asks whether to go on after this many steps of its virtual machine.
const STEPS_PER_LOOK: u64 = 200;

/// Tells the time: `Instant::now`, or in a test, a clock that does not depend on the machine's speed.
pub type Clock = fn() -> Instant;

/// What the running probe has left.
#[derive(Clone, Copy)]
struct Running {
    clock: Clock,
    deadline: Instant,
    steps: u64,
}

thread_local! {
    /// `None` between probes, so that no other query is interrupted.
    static RUNNING: Cell<Option<Running>> = const { Cell::new(None) };
}

/// Lets probes on this connection be stopped.
pub fn allow_probes(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.progress_handler(STEPS_PER_LOOK as i32, Some(must_stop))
}

fn must_stop() -> bool {
    let Some(mut running) = RUNNING.get() else { return false };
    running.steps = running.steps.saturating_sub(STEPS_PER_LOOK);
    RUNNING.set(Some(running));
    running.steps == 0 || (running.clock)() > running.deadline
}

/// Why a probe gave no answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Setback {
    TooCostly,
    Failed,
}

/// Runs probes. One that fails or uses up its allowance gives `None`.
pub struct Prober<'a> {
    connection: Data<'a>,
    clock: Clock,
    deadline: Instant,
    /// After this, no reading of a whole table is begun.
    reading_deadline: Instant,
    time_for_each: Duration,
    steps_left: Cell<u64>,
    steps_for_each: u64,
    setback: Cell<Option<Setback>>,
}

impl<'a> Prober<'a> {
    pub fn new(connection: Data<'a>, clock: Clock, time_in_all: Duration, time_for_each: Duration) -> Self {
        let deadline = clock() + time_in_all;
        Self {
            connection,
            clock,
            deadline,
            reading_deadline: deadline,
            time_for_each,
            steps_left: Cell::new(u64::MAX),
            steps_for_each: u64::MAX,
            setback: Cell::new(None),
        }
    }

    /// Steps do not depend on the machine or its load, so probes that they limit always end alike.
    pub fn with_steps(self, in_all: u64, for_each: u64) -> Self {
        Self { steps_left: Cell::new(in_all), steps_for_each: for_each, ..self }
    }

    pub fn with_time_for_each(self, time_for_each: Duration) -> Self {
        Self { time_for_each, ..self }
    }

    pub fn reading_whole_tables_for(self, time: Duration) -> Self {
        Self { reading_deadline: self.deadline.min((self.clock)() + time), ..self }
    }

    pub fn may_read_a_whole_table(&self) -> bool {
        (self.clock)() < self.reading_deadline
    }

    /// A prober with an allowance of its own, for work that is of no use unless it is finished.
    pub fn apart(&self, time: Duration) -> Self {
        Self::new(self.connection, self.clock, time, time)
    }

    pub fn has_time(&self) -> bool {
        (self.clock)() < self.deadline
    }

    pub fn steps_left(&self) -> u64 {
        self.steps_left.get()
    }

    /// How many steps the next probe may take.
    pub fn steps_for_next(&self) -> u64 {
        self.steps_left().min(self.steps_for_each)
    }

    pub fn spend(&self, steps: u64) {
        self.steps_left.set(self.steps_left().saturating_sub(steps));
    }

    /// Why a probe gave no answer, if one did since this was last asked.
    pub fn take_setback(&self) -> Option<Setback> {
        self.setback.take()
    }

    /// Shows each row to `visit`, until that breaks or the rows end.
    pub fn scan(&self, sql: &str, visit: impl FnMut(&Row) -> ControlFlow<()>) -> Option<()> {
        let (now, steps) = ((self.clock)(), self.steps_for_next());
        if now >= self.deadline || steps == 0 {
            self.setback.set(Some(Setback::TooCostly));
            return None;
        }
        let deadline = self.deadline.min(now + self.time_for_each);
        RUNNING.set(Some(Running { clock: self.clock, deadline, steps }));
        let outcome = visit_rows(self.connection, sql, visit);
        self.spend(RUNNING.take().map_or(0, |running| steps - running.steps));
        if let Err(error) = &outcome {
            let was_stopped = error.sqlite_error_code() == Some(rusqlite::ErrorCode::OperationInterrupted);
            self.setback.set(Some(if was_stopped { Setback::TooCostly } else { Setback::Failed }));
        }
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
    connection: Data,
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
pub fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
    }
}
