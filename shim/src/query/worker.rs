//! The worker process: one thread runs the tasks, and another watches over it.

use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use serde::Serialize;

use super::reader::{Reader, Shelf};
use super::{Reply, Request, bounds, tasks};
use crate::failure::Result;
use crate::limits;

/// Parsing and explaining recurse as deep as SQLite lets a statement nest.
const STACK_BYTES: usize = 32 * limits::MIB;

const WATCH_EVERY: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Worker {
    shelf: Shelf,
    outbox: Mutex<Outbox>,
    pub rows: AtomicU64,
}

#[derive(Default)]
struct Outbox {
    /// From a request until its last reply.
    is_running: bool,
    /// An answer waits here for its warnings, or for the watchdog, to spare the server a wake-up.
    lines: Vec<u8>,
}

/// Serves requests until the server closes our stdin, or dies.
pub fn run() -> Result<()> {
    bounds::limit_memory(STACK_BYTES)?;
    let worker: &Worker = Box::leak(Box::default());
    let watchdog = thread::Builder::new().spawn(|| worker.watch())?.thread().clone();
    let tasks = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || worker.serve(&watchdog))?;
    tasks.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Worker {
    fn serve(&'static self, watchdog: &Thread) -> Result<()> {
        let mut reader = Reader::default();
        for line in io::stdin().lock().lines() {
            let request: Request = serde_json::from_str(&line?)?;
            reader.begin_call(&self.shelf);
            self.rows.store(0, Ordering::Relaxed);
            self.outbox().is_running = true;
            watchdog.unpark();
            let last = match tasks::run(&mut reader, &request, self) {
                Ok(warnings) => Reply::Warnings(warnings),
                Err(failure) => Reply::Failed(failure.message),
            };
            reader.end_call(&self.shelf);
            let mut outbox = self.outbox();
            outbox.is_running = false;
            outbox.send(&last);
        }
        Ok(())
    }

    pub fn answer(&self, answer: &impl Serialize) {
        self.outbox().add(&Reply::Answer(answer));
    }

    /// Reports progress, enforces the limit on temporary files, and closes an idle connection.
    fn watch(&self) {
        loop {
            thread::sleep(WATCH_EVERY);
            let mut outbox = self.outbox();
            if outbox.is_running {
                if let Err(failure) = bounds::check_temporary_files() {
                    outbox.send(&Reply::Failed(failure.message));
                    std::process::exit(1);
                }
                outbox.send(&Reply::Running { rows: self.rows.load(Ordering::Relaxed) });
                continue;
            }
            drop(outbox);
            if self.shelf.close_if_idle() {
                thread::park();
            }
        }
    }

    fn outbox(&self) -> MutexGuard<'_, Outbox> {
        self.outbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Outbox {
    fn add(&mut self, reply: &Reply<impl Serialize>) {
        serde_json::to_writer(&mut self.lines, reply).expect("a reply is valid JSON");
        self.lines.push(b'\n');
    }

    /// A pipe that breaks means that the server has died, and a worker never outlives it.
    fn send(&mut self, reply: &Reply) {
        self.add(reply);
        if io::stdout().write_all(&self.lines).is_err() {
            std::process::exit(1);
        }
        self.lines.clear();
    }
}
