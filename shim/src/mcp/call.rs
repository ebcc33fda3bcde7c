//! One tool call, from its arguments to its result: cancellation, progress and the log line.

use std::sync::{Mutex, PoisonError};

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::Context;
use super::tools::Registered;
use crate::budget::{Budget, fitted};
use crate::failure::{Result, fail, failure};
use crate::limits;
use crate::query::{Checked, Task};
use crate::server::Server;
use crate::settings::Database;

pub struct Call<'a> {
    pub server: &'a Server,
    began: Instant,
    /// What the next progress notification says, after the time.
    status: Mutex<String>,
}

impl<'a> Call<'a> {
    pub fn new(server: &'a Server) -> Self {
        Self { server, began: Instant::now(), status: Mutex::default() }
    }

    pub fn budget(&self) -> Budget {
        Budget::new(self.server.settings.max_bytes)
    }

    pub fn report(&self, status: String) {
        *self.status.lock().unwrap_or_else(PoisonError::into_inner) = status;
    }

    /// One deadline covers all that a call does.
    pub fn deadline(&self) -> Instant {
        self.began + self.server.settings.timeout
    }

    /// Runs a task in a worker. Its answer may take the budget of a result, less `reserved` bytes.
    pub async fn query<Answer: DeserializeOwned>(
        &self,
        database: &Database,
        task: Task,
        reserved: usize,
    ) -> Result<Checked<Answer>> {
        let budget = self.server.settings.max_bytes.saturating_sub(reserved);
        let watcher = |rows| self.report(format!(", {rows} rows so far"));
        self.unless_stopping(self.server.query(database, task, budget, self.deadline(), &watcher)).await
    }

    /// For work that may be long. Store calls are short, and are left to finish.
    pub async fn unless_stopping<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.server.stopping.run_until_cancelled(work).await;
        outcome.unwrap_or_else(|| fail!("the call was stopped, because the server is shutting down"))
    }

    pub async fn run(&self, tool: &Registered, arguments: JsonObject, context: &Context) -> CallToolResult {
        // The tool is polled first, so a write is queued before its cancellation can be seen.
        let outcome = tokio::select! {
            biased;
            outcome = self.run_if_allowed(tool, arguments) => outcome,
            () = context.ct.cancelled() => Err(failure!("the call was cancelled")),
            never = self.send_progress(context) => match never {},
        };
        tracing::info!(
            tool = %tool.definition.name,
            ms = %format_args!("{:.1}", self.began.elapsed().as_secs_f64() * 1e3),
            outcome = %if outcome.is_ok() { "ok" } else if context.ct.is_cancelled() { "cancelled" } else { "error" },
        );
        match outcome {
            Ok(result) => CallToolResult::structured(result),
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(fitted(
                &failure.message,
                self.server.settings.max_bytes,
            ))]),
        }
    }

    async fn run_if_allowed(&self, tool: &Registered, arguments: JsonObject) -> Result<serde_json::Value> {
        if tool.writes() && self.server.settings.read_only {
            fail!(
                "{} writes, and this server is read-only; ask its owner for write access",
                tool.definition.name
            );
        }
        tool.run(arguments, self).await
    }

    async fn send_progress(&self, context: &Context) -> std::convert::Infallible {
        let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
        loop {
            tokio::time::sleep(limits::PROGRESS_EVERY).await;
            let seconds = self.began.elapsed().as_secs();
            let message = format!(
                "running for {seconds} s{}",
                self.status.lock().unwrap_or_else(PoisonError::into_inner)
            );
            let progress =
                ProgressNotificationParam::new(token.clone(), seconds as f64).with_message(message);
            // A client that has gone is noticed through the cancellation.
            let _ = context.peer.notify_progress(progress).await;
        }
    }
}
