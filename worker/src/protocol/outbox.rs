//! Sends a worker's replies. The thread that runs the tasks and the watchdog share it.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

use super::Reply;
use crate::base::Failure;

pub struct Outbox {
    state: Mutex<State>,
    /// How many rows the running query has gone through.
    pub rows: AtomicU64,
}

struct State {
    /// True from a request's arrival until its last reply.
    is_running: bool,
    unsent: Vec<u8>,
    output: Box<dyn Write + Send>,
}

impl Outbox {
    pub fn new(output: Box<dyn Write + Send>) -> Self {
        Self { state: Mutex::new(State { is_running: false, unsent: Vec::new(), output }), rows: 0.into() }
    }

    pub fn begin_request(&self) {
        self.rows.store(0, Ordering::Relaxed);
        self.state().is_running = true;
    }

    pub fn is_running(&self) -> bool {
        self.state().is_running
    }

    /// Queues the answer to go with the next reply, which saves the server a wake-up. Returns the size of its line.
    pub fn add_answer(&self, answer: &impl Serialize) -> usize {
        let mut state = self.state();
        let before = state.unsent.len();
        state.add(&Reply::Answer(answer));
        state.unsent.len() - before
    }

    pub fn add_caveat(&self, caveat: String) {
        self.state().add(&Reply::<()>::Caveat(caveat));
    }

    pub fn send_progress(&self) {
        let mut state = self.state();
        if state.is_running {
            state.send(&Reply::Running { rows: self.rows.load(Ordering::Relaxed) });
        }
    }

    pub fn begin_file(&self, index: usize) {
        self.rows.store(0, Ordering::Relaxed);
        self.state().send(&Reply::Reading(index));
    }

    pub fn end_request(&self, last: &Reply) {
        let mut state = self.state();
        state.is_running = false;
        state.send(last);
    }

    /// If a request is still running, fails it and ends the process.
    pub fn abandon_request(&self, failure: Failure) {
        let mut state = self.state();
        if state.is_running {
            state.send(&Reply::Failed(failure.into()));
            std::process::exit(1);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn add(&mut self, reply: &Reply<impl Serialize>) {
        serde_json::to_writer(&mut self.unsent, reply).expect("a reply is valid JSON");
        self.unsent.push(b'\n');
    }

    /// Sends all that is queued. A broken pipe means that the server has died, so the worker exits.
    fn send(&mut self, reply: &Reply) {
        self.add(reply);
        if self.output.write_all(&self.unsent).is_err() {
            std::process::exit(1);
        }
        self.unsent.clear();
    }
}
