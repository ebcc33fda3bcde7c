//! Finishes removing what has been purged or has expired, in short turns between the writer's calls.
//!
//! The extension knows what is due, whichever program caused it, and `kv_tidy()` does one step of that. The old
//! pages are then still in the journal.

use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::files::Files;
use super::journal::Journal;
use super::locks::without_waiting;
use crate::LOG_TARGET;
use crate::failure::Result;

/// How often the store is asked whether anything is due.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// After a step, other programs get at least this long to take the write lock.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

/// For a lock or a reader to go away.
const RETRY_AFTER: Duration = Duration::from_millis(200);

const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(60);

/// Entries may expire all the time, so once it has caught up, the eraser rests this many times as long as it worked.
const REST_FACTOR: u32 = 10;

pub struct Eraser {
    due_at: Instant,
    /// The time spent on steps since it last caught up.
    worked: Duration,
    is_stepping: bool,
    journal: Journal,
}

enum Turn {
    MoreSteps,
    JournalInUse,
    CaughtUp,
}

impl Eraser {
    pub fn new(journal: Journal) -> Self {
        Self { due_at: Instant::now() + LOOK_EVERY, worked: Duration::ZERO, is_stepping: false, journal }
    }

    pub fn time_until_due(&self) -> Duration {
        self.due_at.saturating_duration_since(Instant::now())
    }

    /// Ends any rest. The pauses between steps stay, however many purges come.
    pub fn note_purge(&mut self) {
        self.journal.note_erasure();
        if !self.is_stepping {
            self.due_at = Instant::now();
        }
    }

    /// A turn never waits for a lock, since calls wait for the turn.
    pub fn take_turn(&mut self, connection: &Connection, files: &Files) {
        let began = Instant::now();
        let outcome = without_waiting(|| self.work(connection, files));
        let took = began.elapsed();
        self.is_stepping = matches!(outcome, Some(Ok(Turn::MoreSteps)));
        let pause = match outcome {
            Some(Ok(Turn::MoreSteps)) => {
                self.worked += took;
                took.max(SHORTEST_PAUSE)
            }
            Some(Ok(Turn::CaughtUp)) => (std::mem::take(&mut self.worked) * REST_FACTOR).max(LOOK_EVERY),
            Some(Ok(Turn::JournalInUse)) | None => RETRY_AFTER,
            Some(Err(failure)) => {
                tracing::warn!(target: LOG_TARGET, "cannot erase what was purged or has expired: {failure}");
                RETRY_AFTER_FAILURE
            }
        };
        self.due_at = Instant::now() + pause;
    }

    fn work(&mut self, connection: &Connection, files: &Files) -> Result<Turn> {
        let ask =
            |sql| -> Result<bool> { Ok(connection.prepare_cached(sql)?.query_one([], |row| row.get(0))?) };
        files.check_in_place()?;
        if ask("SELECT kv_config('tidy_due')")? {
            self.journal.note_erasure();
            if ask("SELECT kv_tidy()")? {
                return Ok(Turn::MoreSteps);
            }
        }
        Ok(if self.journal.empty_if_due(connection)? { Turn::CaughtUp } else { Turn::JournalInUse })
    }
}
