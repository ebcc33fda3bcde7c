//! Group commit: the calls that are waiting share one transaction, and so one sync.

use std::time::Instant;

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::files::Files;
use super::locks::without_waiting;
use crate::failure::{Context, Failure, Kind, Result};
use crate::{LOG_TARGET, limits};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Reads one entry, so it can share a transaction without holding up the commit.
    Lookup,
    Write,
    /// A write of our own that can be put off. It waits for no lock, since calls would wait behind it.
    BackgroundWrite,
}

/// A store call, with its result type hidden.
pub trait Job: Send {
    fn access(&self) -> Access;
    /// Does the work and keeps the outcome. It may be asked again, after a rollback.
    fn run(&mut self, connection: &Connection) -> Result<()>;
    /// Replaces the outcome.
    fn fail(&mut self, failure: Failure);
    fn reply(self: Box<Self>);
}

pub struct TypedJob<T, Work> {
    pub access: Access,
    pub work: Work,
    pub outcome: Option<Result<T>>,
    pub caller: oneshot::Sender<Result<T>>,
}

impl<T: Send, Work: FnMut(&Connection) -> Result<T> + Send> Job for TypedJob<T, Work> {
    fn access(&self) -> Access {
        self.access
    }

    fn run(&mut self, connection: &Connection) -> Result<()> {
        match self.outcome.insert((self.work)(connection)) {
            Ok(_) => Ok(()),
            Err(failure) => Err(failure.clone()),
        }
    }

    fn fail(&mut self, failure: Failure) {
        self.outcome = Some(Err(failure));
    }

    fn reply(self: Box<Self>) {
        if let Some(outcome) = self.outcome {
            // A caller that has cancelled no longer listens.
            let _ = self.caller.send(outcome);
        }
    }
}

/// Runs the jobs in order, as many as one transaction has time for, and returns how many. The outcome of each
/// of those is then final and on the disk.
pub fn run(connection: &Connection, files: &Files, jobs: &mut [Box<dyn Job>]) -> usize {
    let count = jobs.len();
    if jobs.iter().all(|job| job.access() == Access::Lookup) {
        for job in jobs {
            // The job keeps its failure for its caller.
            let _ = job.run(connection);
        }
        return count;
    }
    let outcome = if jobs.iter().any(|job| job.access() == Access::Write) {
        run_in_transaction(connection, files, jobs)
    } else {
        without_waiting(|| run_in_transaction(connection, files, jobs))
            .unwrap_or_else(|| Err(Failure::locked()))
    };
    let failure = match outcome {
        Ok(done) => return done,
        Err(failure) => failure,
    };
    if !connection.is_autocommit()
        && let Err(failure) = execute(connection, "ROLLBACK")
    {
        tracing::error!(target: LOG_TARGET, "cannot roll back: {failure}");
    }
    // One write may have failed them all, by filling the disk, so each is tried alone. A lock would stop each again.
    let retry_alone = jobs.len() > 1 && failure.kind != Kind::Busy;
    for job in jobs {
        if retry_alone || job.access() == Access::Lookup {
            run(connection, files, std::slice::from_mut(job));
        } else {
            job.fail(failure.clone());
        }
    }
    count
}

fn run_in_transaction(connection: &Connection, files: &Files, jobs: &mut [Box<dyn Job>]) -> Result<usize> {
    files.check_in_place().context("nothing was written")?;
    execute(connection, "BEGIN IMMEDIATE")?;
    let done = if let [only] = jobs {
        only.run(connection)?;
        1
    } else {
        run_each_in_a_savepoint(connection, jobs)?
    };
    execute(connection, "COMMIT")?;
    Ok(done)
}

fn run_each_in_a_savepoint(connection: &Connection, jobs: &mut [Box<dyn Job>]) -> Result<usize> {
    let began = Instant::now();
    for (job, done) in jobs.iter_mut().zip(1..) {
        execute(connection, "SAVEPOINT call")?;
        match job.run(connection) {
            // SQLite has given up the whole transaction.
            Err(failure) if connection.is_autocommit() => return Err(failure),
            Err(_) => execute(connection, "ROLLBACK TO call")?,
            Ok(()) => {}
        }
        execute(connection, "RELEASE call")?;
        if began.elapsed() > limits::TRANSACTION_TIME {
            return Ok(done);
        }
    }
    Ok(jobs.len())
}

fn execute(connection: &Connection, sql: &str) -> Result<()> {
    connection.prepare_cached(sql)?.execute([])?;
    Ok(())
}
