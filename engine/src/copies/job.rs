//! Has a worker of its own bring a copy up to date. Any number of calls may wait for it, and it outlasts them.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use worker::data_files::copy::{self, Update, Updated};
use worker::data_files::{DataFile, Depth};
use worker::database_file::Version;
use worker::protocol::{Reply, Request, Target};
use worker::task::UpdateCopy;
use worker::{Failure, Kind, Result, failure};

use super::Copy;
use crate::workers::process::Process;
use crate::{limits, paths};

pub struct Job {
    update: Update,
    status: watch::Sender<Status>,
}

#[derive(Default)]
struct Status {
    /// The index of the file that is being read.
    file: Option<usize>,
    rows: u64,
    outcome: Option<Result<()>>,
}

impl Job {
    /// When it ends, the job records what it has learnt in the copy's state, and takes itself off its list.
    pub(super) fn start(update: Update, copy: Arc<Copy>, turns: Arc<Semaphore>) -> Arc<Self> {
        let job = Arc::new(Self { update, status: watch::Sender::default() });
        let running = Arc::clone(&job);
        tokio::spawn(async move {
            let _turn = turns.acquire().await;
            let mut outcome = running.run().await;
            // The copy is only a cache, so one that is damaged or has been removed is made anew.
            if outcome.as_ref().is_err_and(|failure| ![Kind::Busy, Kind::TooLarge].contains(&failure.kind))
                && copy::remove(&copy.path).is_ok()
            {
                outcome = running.run().await;
            }
            let outcome = running.record(outcome, &copy);
            running.status.send_modify(|status| status.outcome = Some(outcome));
        });
        job
    }

    pub fn reads(&self, file: &DataFile, depth: Depth) -> bool {
        self.update.wanted.iter().any(|&(index, own)| own >= depth && self.update.files[index] == *file)
    }

    pub async fn wait(&self, report: &(dyn Fn(&str, u64) + Sync)) -> Result<()> {
        let mut statuses = self.status.subscribe();
        loop {
            match &*statuses.borrow_and_update() {
                Status { outcome: Some(outcome), .. } => return outcome.clone(),
                // Only a file that is read whole is named, because a hidden one may be outlined.
                &Status { file: Some(index), rows, .. }
                    if self.update.wanted.contains(&(index, Depth::Rows)) =>
                {
                    report(&self.update.files[index].name, rows);
                }
                _ => {}
            }
            statuses.changed().await.expect("the job holds the sender");
        }
    }

    async fn run(&self) -> Result<Updated> {
        paths::create_private_parent(&self.update.copy)?;
        paths::create_private_file(&self.update.copy)?;
        let task = UpdateCopy { update: self.update.clone() }.into();
        let mut process = Process::start("worker")?;
        process
            .send(&Request { target: Target::default(), task, budget: 0, checking_time: Duration::ZERO })
            .await?;
        loop {
            match process.receive().await? {
                Some(Reply::Reading(index)) => {
                    self.status.send_modify(|status| (status.file, status.rows) = (Some(index), 0))
                }
                Some(Reply::Running { rows }) => self.status.send_modify(|status| status.rows = rows),
                Some(Reply::Answer(updated)) => return Ok(updated),
                Some(Reply::Failed(error)) if error.failure.kind != Kind::TooLarge => {
                    return Err(error.failure);
                }
                Some(Reply::Failed(_)) | None => return Err(too_large()),
                Some(Reply::Caveat(_) | Reply::Done { .. }) => unreachable!("only SQL has findings"),
            }
        }
    }

    fn record(self: &Arc<Self>, outcome: Result<Updated>, copy: &Copy) -> Result<()> {
        let mut state = copy.state();
        state.jobs.retain(|job| !Arc::ptr_eq(job, self));
        (state.version, state.entries) = Default::default();
        let failures = match (outcome, self.status.borrow().file) {
            (Ok(Updated { entries, failures }), _) => {
                state.version = Some(Version::of(&copy.path)?);
                state.entries = entries.into_iter().map(|entry| (entry.file.path.clone(), entry)).collect();
                failures
            }
            // The next job goes on without the file that ended this one.
            (Err(failure), Some(index)) if failure.kind == Kind::TooLarge => vec![(index, failure)],
            (Err(failure), _) => return Err(failure),
        };
        for (index, failure) in failures {
            let file = &self.update.files[index];
            state.failures.insert(file.path.clone(), (file.clone(), failure));
        }
        Ok(())
    }
}

fn too_large() -> Failure {
    failure!(
        TooLarge,
        "its process stopped, most likely at the limit of {} MiB of memory or {} GiB of disk; split it, remove any far-off cell, or save it as CSV",
        limits::QUERY_MEMORY / limits::MIB,
        worker::limits::DATA_FILE_BYTES >> 30
    )
}
