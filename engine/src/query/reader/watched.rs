//! What the reader shares with the watchdog thread.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rusqlite::InterruptHandle;

use super::open_file::OpenFile;
use super::rollback::AtRest;
use crate::limits;
use crate::query::collations;

#[derive(Default)]
pub struct Watched(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    Nothing,
    Idle {
        open: Box<OpenFile>,
        since: Instant,
    },
    Reading {
        statements: InterruptHandle,
        file: Option<Arc<AtRest>>,
    },
}

impl Watched {
    /// Stops work whose outcome the reader is sure to throw away.
    pub fn interrupt_if_in_vain(&self) {
        if let State::Reading { statements, file } = &*self.state()
            && (collations::is_lacked() || file.as_ref().is_some_and(|file| file.has_changed()))
        {
            statements.interrupt();
        }
    }

    /// Returns whether a connection is still open.
    pub fn close_if_old(&self) -> bool {
        let mut state = self.state();
        if matches!(*state, State::Idle { since, .. } if since.elapsed() >= limits::IDLE_CONNECTION) {
            *state = State::Nothing;
        }
        !matches!(*state, State::Nothing)
    }

    pub(super) fn watch<T>(&self, open: &OpenFile, work: impl FnOnce() -> T) -> T {
        *self.state() = State::Reading {
            statements: open.connection.get_interrupt_handle(),
            file: open.at_rest().cloned(),
        };
        let outcome = work();
        *self.state() = State::Nothing;
        outcome
    }

    pub(super) fn keep_idle(&self, open: OpenFile) {
        *self.state() = State::Idle { open: Box::new(open), since: Instant::now() };
    }

    pub(super) fn take_idle(&self) -> Option<OpenFile> {
        match std::mem::take(&mut *self.state()) {
            State::Idle { open, .. } => Some(*open),
            _ => None,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
