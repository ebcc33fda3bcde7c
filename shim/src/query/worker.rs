//! The worker process: one thread runs the tasks, and another watches over it.

use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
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
    /// From a request until its last reply. Changed only while stdout is locked.
    running: AtomicBool,
    pub rows: AtomicU64,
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
            self.running.store(true, Ordering::Release);
            watchdog.unpark();
            let last = match tasks::run(&mut reader, &request, self) {
                Ok(warnings) => Reply::<()>::Warnings(warnings),
                Err(failure) => Reply::Failed(failure.message),
            };
            reader.end_call(&self.shelf);
            let mut stdout = io::stdout().lock();
            self.running.store(false, Ordering::Release);
            send(&mut stdout, &last);
        }
        Ok(())
    }

    pub fn answer(&self, answer: &impl Serialize) {
        send(&mut io::stdout().lock(), &Reply::Answer(answer));
    }

    /// Reports progress, enforces the limit on temporary files, and closes an idle connection.
    fn watch(&self) {
        loop {
            thread::sleep(WATCH_EVERY);
            let mut stdout = io::stdout().lock();
            if self.running.load(Ordering::Acquire) {
                if let Err(failure) = bounds::check_temporary_files() {
                    send(&mut stdout, &Reply::<()>::Failed(failure.message));
                    std::process::exit(1);
                }
                send(&mut stdout, &Reply::<()>::Running { rows: self.rows.load(Ordering::Relaxed) });
                continue;
            }
            drop(stdout);
            if self.shelf.close_if_idle() {
                thread::park();
            }
        }
    }
}

/// A pipe that breaks means that the server has died, and a worker never outlives it.
fn send(stdout: &mut impl Write, reply: &Reply<impl Serialize>) {
    let mut line = serde_json::to_vec(reply).expect("a reply is valid JSON");
    line.push(b'\n');
    if stdout.write_all(&line).is_err() {
        std::process::exit(1);
    }
}
