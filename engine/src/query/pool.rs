//! The server's side of the workers: starting, reusing and killing them.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use analysis::checks::CHECKING_TIME;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout_at};

use super::protocol::{Reply, Request};
use crate::failure::{Context, Result};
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
            let is_alive = matches!(worker.process.try_wait(), Ok(None));
            if is_alive {
                return Some(worker);
            }
        }
        None
    }
}

struct Worker {
    process: Child,
    requests: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    fn start() -> Result<Self> {
        let mut command = Command::new(this_program()?);
        // It needs none of the server's options, and is to see none of its secrets.
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"SQLITE_KV_") {
                command.env_remove(name);
            }
        }
        command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().context("cannot start a process for the query")?;
        let (requests, replies) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        Ok(Self { process, requests, replies: BufReader::with_capacity(1 << 16, replies).lines() })
    }

    async fn send(&mut self, request: &Request) -> Result<()> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        self.requests.write_all(&line).await.context("the query's process has stopped; try again")
    }

    async fn receive_warnings(&mut self) -> Result<Vec<String>> {
        loop {
            if let Reply::<()>::Warnings(warnings) = self.receive().await? {
                return Ok(warnings);
            }
        }
    }

    async fn receive<Answer: DeserializeOwned>(&mut self) -> Result<Reply<Answer>> {
        let Some(line) = self.replies.next_line().await? else {
            fail!(
                Unavailable,
                "the query's process stopped ({}), most likely at its limit of {} MiB of memory; ask for less at once",
                self.process.wait().await?,
                limits::QUERY_MEMORY / limits::MIB
            );
        };
        Ok(serde_json::from_str(&line)?)
    }
}

fn this_program() -> Result<PathBuf> {
    let path = std::env::current_exe()?;
    // An upgrade may have replaced the file, and Linux can still run the old one.
    Ok(if cfg!(target_os = "linux") && !path.exists() { "/proc/self/exe".into() } else { path })
}
