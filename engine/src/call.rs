//! One caller's request: its deadline, its share of the workers, and how far it has got.

use std::sync::{Mutex, PoisonError};

use rusqlite::Connection;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::budget::Budget;
use crate::engine::{Database, Engine};
use crate::failure::Result;
use crate::query::{Checked, Request, Task};
use crate::{fail, limits};

/// Dropping an operation's future cancels it. A write that has been queued still takes place.
pub struct Call<'a> {
    pub(crate) engine: &'a Engine,
    /// One deadline covers all that a call does.
    pub(crate) deadline: Instant,
    turns: Option<&'a Turns>,
    progress: Mutex<Progress>,
}

/// One caller's share. It is less than the whole, so that its slow calls never shut out another's.
pub struct Turns {
    queries: Semaphore,
}

impl Default for Turns {
    fn default() -> Self {
        Self { queries: Semaphore::new(limits::WORKERS - 1) }
    }
}

#[derive(Clone, Copy)]
pub enum Progress {
    Started,
    /// A query has gone through this many.
    Rows(u64),
    AskingModel {
        attempt: usize,
    },
}

impl<'a> Call<'a> {
    /// `turns` is the caller's share, where several callers use one engine.
    pub fn new(engine: &'a Engine, turns: Option<&'a Turns>) -> Self {
        let deadline = Instant::now() + engine.options.timeout;
        Self { engine, deadline, turns, progress: Mutex::new(Progress::Started) }
    }

    /// The whole of a result's limit.
    pub fn budget(&self) -> Budget {
        Budget::new(self.engine.options.max_bytes)
    }

    pub fn progress(&self) -> Progress {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn report(&self, progress: Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = progress;
    }

    /// Runs SQL of our own that reads many entries of the store.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.engine.store.scan(work).await
    }

    /// Runs a task in a worker. Its answer and its warnings fit the budget.
    pub(crate) async fn query<Answer: DeserializeOwned>(
        &self,
        database: &Database,
        task: Task,
        budget: Budget,
    ) -> Result<Checked<Answer>> {
        let options = &self.engine.options;
        let request = Request {
            database: database.path.clone(),
            extensions: options.extensions.clone(),
            budget: budget.left(),
            task,
        };
        let in_time = timeout_at(self.deadline, self.query_in_turn(database, &request));
        match self.unless_stopping(in_time).await? {
            Ok(outcome) => outcome,
            Err(_) => fail!(
                Stopped,
                "the query was stopped at the time limit of {} s; narrow it with WHERE or LIMIT, \
                 and check that each join and recursion has a condition",
                options.timeout.as_secs_f64()
            ),
        }
    }

    async fn query_in_turn<Answer: DeserializeOwned>(
        &self,
        database: &Database,
        request: &Request,
    ) -> Result<Checked<Answer>> {
        let _turn = match self.turns {
            Some(turns) => Some(turns.queries.acquire().await),
            None => None,
        };
        let Engine { pool, store, .. } = self.engine;
        let report_rows = |rows| self.report(Progress::Rows(rows));
        if !self.engine.is_store(database) {
            return pool.run(request, self.deadline, &report_rows).await;
        }
        // No query may fail a write. One that stands in the way of a commit is killed, and starts again after it.
        loop {
            store.settled().await?;
            tokio::select! {
                outcome = pool.run(request, self.deadline, &report_rows) => return outcome,
                () = store.write_is_blocked() => {}
            }
        }
    }

    /// For work that may be long. Writes are short, and are left to finish.
    pub(crate) async fn unless_stopping<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        match self.engine.stopping.run_until_cancelled(work).await {
            Some(outcome) => Ok(outcome),
            None => fail!(Stopped, "the call was stopped, because the server is shutting down"),
        }
    }
}
