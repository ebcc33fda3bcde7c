//! The server's side of the workers: starting, reusing and killing them.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use analysis::checks::CHECKING_TIME;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use super::protocol::{Reply, Request};
use crate::failure::{Context, Result};
use crate::process::Process;
use crate::{fail, limits};

/// A worker that has run for this long may have grown, and a new one costs little in comparison.
const RETIRE_AFTER: Duration = Duration::from_millis(300);

pub struct Checked<Answer> {
    pub answer: Answer,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Pool {
    idle: Mutex<Vec<Worker>>,
}

impl Pool {
    /// Runs the request in an idle worker, or a new one. Dropping the future kills the worker: that is how a deadline
    /// or a cancellation stops a query.
    pub async fn run<Answer: DeserializeOwned>(
        &self,
        request: &Request,
        deadline: Instant,
        report_rows: &(dyn Fn(u64) + Sync),
    ) -> Result<Checked<Answer>> {
        let mut worker = match self.take_idle() {
            Some(worker) => worker,
            None => Worker::start()?,
        };
        let began = Instant::now();
        worker.send(request).await?;
        let mut warnings = Vec::new();
        let outcome = loop {
            match worker.receive().await? {
                Reply::Running { rows } => report_rows(rows),
                Reply::Failed(failure) => break Err(failure),
                Reply::Caveat(caveat) => warnings.push(caveat),
                Reply::Warnings(_) => unreachable!("warnings follow an answer"),
                Reply::Answer(answer) => {
                    let patience = deadline.min(Instant::now() + 2 * CHECKING_TIME);
                    match timeout_at(patience, worker.receive_warnings()).await {
                        Ok(Ok(from_checks)) => warnings.extend(from_checks),
                        // Dropping the worker stops its check.
                        _ => return Ok(Checked { answer, warnings }),
                    }
                    break Ok(Checked { answer, warnings });
                }
            }
        };
        // This also lets go of a worker that is exiting over its temporary files, which take longer to fill.
        if began.elapsed() < RETIRE_AFTER {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(worker);
        }
        outcome
    }

    fn take_idle(&self) -> Option<Worker> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(mut worker) = idle.pop() {
            if worker.process.is_alive() {
                return Some(worker);
            }
        }
        None
    }
}

struct Worker {
    process: Process,
}

impl Worker {
    fn start() -> Result<Self> {
        Ok(Self { process: Process::start("worker").context("cannot start a process for the query")? })
    }

    async fn send(&mut self, request: &Request) -> Result<()> {
        self.process.send(request).await.context("the query's process has stopped; try again")
    }

    async fn receive_warnings(&mut self) -> Result<Vec<String>> {
        loop {
            if let Reply::<()>::Warnings(warnings) = self.receive().await? {
                return Ok(warnings);
            }
        }
    }

    async fn receive<Answer: DeserializeOwned>(&mut self) -> Result<Reply<Answer>> {
        let Some(reply) = self.process.receive().await? else {
            fail!(
                Unavailable,
                "the query's process stopped ({}), most likely at its limit of {} MiB of memory; ask for less at once",
                self.process.exit_status().await?,
                limits::QUERY_MEMORY / limits::MIB
            );
        };
        Ok(reply)
    }
}
