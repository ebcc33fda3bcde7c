//! The pool of worker processes: it starts them, reuses them and kills them.

pub mod process;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use analysis::budget::Budget;
use analysis::report::{self, Report};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};
use worker::protocol::{Reply, Request, Target};
use worker::restrictions::Restrictions;
use worker::task::Task;
use worker::{Context, QueryResult, Result, fail};

use crate::limits;
use process::Process;

/// A worker whose query failed after this long is not reused. It may hold much memory, or have exited because its
/// temporary files grew too large.
const SLOW_FAILURE: Duration = Duration::from_millis(300);

/// The checks get this long, plus a multiple of the query's own time. They normally stop sooner by themselves, but
/// cannot interrupt one long instruction of SQLite's.
const CHECKS_TIMEOUT: Duration = Duration::from_secs(12);
const CHECKS_TIMEOUT_PER_QUERY_TIME: u32 = 20;

pub struct Checked<Answer> {
    pub answer: Answer,
    pub findings: Report,
}

#[derive(Default)]
pub struct Pool {
    /// LIFO, to reuse warm caches.
    idle: Mutex<Vec<Worker>>,
}

impl Pool {
    /// Runs the task in an idle worker, or a new one. Dropping the future kills the worker, which is how a deadline
    /// or a cancellation stops a query.
    pub async fn run<T: Task>(
        &self,
        target: &Target,
        task: &T,
        budget: Budget,
        deadline: Instant,
        report_rows: &(dyn Fn(u64) + Sync),
    ) -> QueryResult<Checked<T::Answer>> {
        let mut worker = match self.take_idle(&target.restrictions) {
            Some(worker) => worker,
            None => Worker {
                process: Process::start("worker").context("cannot start a process for the query")?,
                restrictions: target.restrictions.clone(),
            },
        };
        let began = Instant::now();
        // The checks stop early enough to send what they have found.
        let checking_time = (deadline - began).mul_f64(0.9);
        let request = Request {
            target: target.clone(),
            task: task.clone().into(),
            budget: budget.left(),
            checking_time,
        };
        worker.process.send(&request).await.context("the query's process has stopped; try again")?;
        let mut caveats = Vec::new();
        let answer = loop {
            match worker.receive().await? {
                Reply::Running { rows } => report_rows(rows),
                Reply::Caveat(caveat) => caveats.push(caveat),
                Reply::Answer(answer) => break answer,
                Reply::Done { .. } | Reply::Reading(_) => unreachable!("an answer comes first"),
                Reply::Failed(failure) => {
                    if began.elapsed() < SLOW_FAILURE {
                        self.keep(worker);
                    }
                    return Err(failure);
                }
            }
        };
        let checks_deadline =
            deadline.min(Instant::now() + CHECKS_TIMEOUT + CHECKS_TIMEOUT_PER_QUERY_TIME * began.elapsed());
        let mut findings = match timeout_at(checks_deadline, worker.receive_findings()).await {
            Ok(Ok((findings, used_much_memory))) => {
                if !used_much_memory {
                    self.keep(worker);
                }
                findings
            }
            Ok(Err(_)) => Report::not_checked(report::OUT_OF_ROOM),
            Err(_) => Report::not_checked(report::OUT_OF_TIME),
        };
        findings.warnings.splice(..0, caveats);
        Ok(Checked { answer, findings })
    }

    /// Takes only a worker with the same restrictions, so that no connection or cache passes between restricted
    /// callers.
    fn take_idle(&self, restrictions: &Restrictions) -> Option<Worker> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(index) = idle.iter().rposition(|worker| worker.restrictions == *restrictions) {
            let mut worker = idle.remove(index);
            if worker.process.is_alive() {
                return Some(worker);
            }
        }
        None
    }

    fn keep(&self, worker: Worker) {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        if idle.len() == limits::IDLE_WORKERS {
            idle.remove(0);
        }
        idle.push(worker);
    }
}

struct Worker {
    process: Process,
    restrictions: Restrictions,
}

impl Worker {
    /// Returns the fields of [`Reply::Done`].
    async fn receive_findings(&mut self) -> Result<(Report, bool)> {
        loop {
            if let Reply::<()>::Done { findings, used_much_memory } = self.receive().await? {
                return Ok((findings, used_much_memory));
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
