//! Runs probes: this crate's own small queries on the user's data, limited by time and optionally by SQLite VM steps.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, ErrorCode, Row, ffi};

/// SQLite calls the progress handler after this many VM steps.
const STEPS_PER_CALLBACK: u64 = 200;

/// `Instant::now`, or in tests a fake clock that does not depend on the machine's speed.
pub type Clock = fn() -> Instant;

/// Hides a part of a database from this crate. The schema is read, and every probe is run, through it.
pub trait Screen {
    /// An empty database that declares only the visible tables and columns.
    fn declarations(&self) -> &Connection;

    /// Picks the connection for a probe: `data`, or the declarations if it reads only the schema. `None` refuses it.
    fn connection_for<'a>(&'a self, data: &'a Connection, probe: &str) -> Option<&'a Connection>;
}

/// The remaining limits of the probe that is running.
#[derive(Clone, Copy)]
struct RunningProbe {
    clock: Clock,
    deadline: Instant,
    steps: u64,
}

thread_local! {
    /// `None` between probes, so that no other query is interrupted.
    static RUNNING: Cell<Option<RunningProbe>> = const { Cell::new(None) };
}

/// Installs the progress handler that enforces the limits. Call it once on every connection that will be probed.
pub fn allow_probes(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.progress_handler(STEPS_PER_CALLBACK as i32, Some(must_stop))
}

fn must_stop() -> bool {
    let Some(mut running) = RUNNING.get() else { return false };
    running.steps = running.steps.saturating_sub(STEPS_PER_CALLBACK);
    RUNNING.set(Some(running));
    running.steps == 0 || (running.clock)() > running.deadline
}

/// Why a probe gave no answer.
#[derive(Clone, Copy, PartialEq)]
pub enum ProbeFailure {
    TooCostly,
    Failed,
}

/// Runs probes that share one set of limits. A probe that fails or exceeds a limit returns `None`.
pub struct Prober<'a> {
    connection: &'a Connection,
    screen: Option<&'a dyn Screen>,
    clock: Clock,
    deadline: Cell<Instant>,
    /// No full-table read starts after this.
    full_scan_deadline: Instant,
    /// Not even work with its own time may pass the deadline.
    is_strict: bool,
    time_for_each: Duration,
    steps_left: Cell<u64>,
    steps_for_each: u64,
    last_failure: Cell<Option<ProbeFailure>>,
}

impl<'a> Prober<'a> {
    pub fn new(
        connection: &'a Connection,
        screen: Option<&'a dyn Screen>,
        clock: Clock,
        time: Duration,
    ) -> Self {
        let deadline = clock() + time;
        Self {
            connection,
            screen,
            clock,
            deadline: Cell::new(deadline),
            full_scan_deadline: deadline,
            is_strict: false,
            time_for_each: time,
            steps_left: Cell::new(u64::MAX),
            steps_for_each: u64::MAX,
            last_failure: Cell::new(None),
        }
    }

    /// Adds limits on VM steps. Unlike time limits, they give the same result on any machine and under any load.
    pub fn with_steps(self, in_all: u64, for_each: u64) -> Self {
        Self { steps_left: Cell::new(in_all), steps_for_each: for_each, ..self }
    }

    pub fn with_time_for_each(self, time_for_each: Duration) -> Self {
        Self { time_for_each, ..self }
    }

    pub fn with_full_scan_time(self, time: Duration) -> Self {
        Self { full_scan_deadline: self.deadline.get().min((self.clock)() + time), ..self }
    }

    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    pub fn extend_to(&self, deadline: Instant) {
        self.deadline.set(deadline);
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.get().saturating_duration_since((self.clock)())
    }

    /// The longest that work with its own time may take.
    pub fn most_own_time(&self) -> Duration {
        if self.is_strict { self.time_left() } else { Duration::MAX }
    }

    pub fn may_start_full_scan(&self) -> bool {
        (self.clock)() < self.full_scan_deadline
    }

    /// A prober with its own time limit, for work that is useless unless it finishes.
    pub fn with_own_time(&self, time: Duration) -> Self {
        Self::new(self.connection, self.screen, self.clock, time.min(self.most_own_time()))
    }

    pub fn has_time(&self) -> bool {
        !self.time_left().is_zero()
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

    /// Returns and clears the reason why the latest unanswered probe gave no answer.
    pub fn take_failure(&self) -> Option<ProbeFailure> {
        self.last_failure.take()
    }

    /// Calls `visit` for each row, until it breaks or the rows end.
    pub fn scan(&self, sql: &str, visit: impl FnMut(&Row) -> ControlFlow<()>) -> Option<()> {
        let (now, steps) = ((self.clock)(), self.steps_for_next());
        if now >= self.deadline.get() || steps == 0 {
            self.last_failure.set(Some(ProbeFailure::TooCostly));
            return None;
        }
        let deadline = self.deadline.get().min(now + self.time_for_each);
        RUNNING.set(Some(RunningProbe { clock: self.clock, deadline, steps }));
        let outcome = self.visit_rows(sql, visit);
        self.spend(RUNNING.take().map_or(0, |running| steps - running.steps));
        if let Err(error) = &outcome {
            let was_stopped = error.sqlite_error_code() == Some(ErrorCode::OperationInterrupted);
            self.last_failure.set(Some(if was_stopped {
                ProbeFailure::TooCostly
            } else {
                ProbeFailure::Failed
            }));
        }
        outcome.ok()
    }

    fn visit_rows(&self, sql: &str, mut visit: impl FnMut(&Row) -> ControlFlow<()>) -> rusqlite::Result<()> {
        let refusal = || rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_AUTH), None);
        let connection = match self.screen {
            Some(screen) => screen.connection_for(self.connection, sql).ok_or_else(refusal)?,
            None => self.connection,
        };
        let mut statement = connection.prepare(sql)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            if visit(row).is_break() {
                break;
            }
        }
        Ok(())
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

    /// Whether the query returns any row.
    pub fn finds(&self, sql: &str) -> Option<bool> {
        let mut found = false;
        self.scan(sql, |_| {
            found = true;
            ControlFlow::Break(())
        })?;
        Some(found)
    }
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
