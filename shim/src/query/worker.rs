//! The worker process: one thread runs the tasks, and another watches over it.

use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::reader::Reader;
use super::{Reply, Request, Task, bounds, page};
use crate::failure::Result;
use crate::limits;

/// Parsing and explaining recurse as deep as SQLite lets a statement nest.
const STACK_BYTES: usize = 32 * limits::MIB;

const WATCH_EVERY: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Worker {
    /// Locked for as long as a task runs.
    reader: Mutex<Reader>,
    /// From a request until its last reply. Changed only while stdout is locked.
    running: AtomicBool,
    rows: AtomicU64,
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
        for line in io::stdin().lock().lines() {
            let request: Request = serde_json::from_str(&line?)?;
            let mut reader = self.reader();
            self.rows.store(0, Ordering::Relaxed);
            self.running.store(true, Ordering::Release);
            watchdog.unpark();
            if let Err(failure) = self.answer(&mut reader, &request) {
                self.finish(&Reply::<()>::Failed(failure.message));
            }
        }
        Ok(())
    }

    fn answer(&self, reader: &mut Reader, request: &Request) -> Result<()> {
        match &request.task {
            Task::Rows(query) => {
                let page = reader
                    .read(request, |connection| page::read(connection, query, request.budget, &self.rows))?;
                self.finish(&Reply::Done(page));
            }
        }
        Ok(())
    }

    fn finish(&self, reply: &Reply<impl Serialize>) {
        let mut stdout = io::stdout().lock();
        self.running.store(false, Ordering::Release);
        send(&mut stdout, reply);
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
            if self.reader.try_lock().is_ok_and(|mut reader| reader.close_if_idle(Instant::now())) {
                thread::park();
            }
        }
    }

    fn reader(&self) -> MutexGuard<'_, Reader> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner)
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
