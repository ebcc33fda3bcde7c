//! One tool call, from its arguments to its result: cancellation, progress and the log line.

use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use super::tools::Registered;
use super::{Context, may_write};
use crate::access::Caller;
use crate::budget::{Budget, fitted};
use crate::failure::{Failure, Result, fail, failure};
use crate::limits;
use crate::query::{Checked, Request, Task};
use crate::server::Server;
use crate::settings::Database;

pub struct Call<'a> {
    pub server: &'a Server,
    /// `None` where no key is needed.
    caller: Result<Option<Arc<Caller>>>,
    began: Instant,
    /// What the next progress notification says, after the time.
    status: Mutex<String>,
}

impl<'a> Call<'a> {
    pub fn new(server: &'a Server, caller: Result<Option<Arc<Caller>>>) -> Self {
        Self { server, caller, began: Instant::now(), status: Mutex::default() }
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
        let settings = &self.server.settings;
        let budget = settings.max_bytes.saturating_sub(reserved);
        let request = Request {
            database: database.path.clone(),
            extensions: settings.extensions.clone(),
            budget,
            task,
        };
        let in_turn = async {
            let _turn = match self.caller() {
                Some(caller) => Some(caller.queries.acquire().await),
                None => None,
            };
            self.server
                .query(&request, self.deadline(), &|rows| self.report(format!(", {rows} rows so far")))
                .await
        };
        let in_time = async {
            timeout_at(self.deadline(), in_turn).await.unwrap_or_else(|_| {
                fail!(
                    "the query was stopped at the time limit of {} s; narrow it with WHERE or LIMIT, \
                     and check that each join and recursion has a condition",
                    settings.timeout.as_secs_f64()
                )
            })
        };
        self.unless_stopping(in_time).await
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
            key = %self.caller().map_or("-", Caller::name),
            tool = %tool.definition.name,
            ms = %format_args!("{:.1}", self.began.elapsed().as_secs_f64() * 1e3),
            outcome = %if outcome.is_ok() { "ok" } else if context.ct.is_cancelled() { "cancelled" } else { "error" },
        );
        match outcome {
            Ok(json) => {
                // Some clients show the model the text, and others the structure. On stdio, the transport adds that.
                let structure =
                    self.server.settings.http.as_ref().and_then(|_| serde_json::from_str(&json).ok());
                let mut result = CallToolResult::success(vec![ContentBlock::text(json)]);
                result.structured_content = structure;
                result
            }
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(fitted(
                &failure.message,
                self.server.settings.max_bytes,
            ))]),
        }
    }

    fn caller(&self) -> Option<&Caller> {
        self.caller.as_ref().ok()?.as_deref()
    }

    async fn run_if_allowed(&self, tool: &Registered, arguments: JsonObject) -> Result<String> {
        self.caller.as_ref().map_err(Failure::clone)?;
        if tool.writes() && !may_write(self.server, self.caller()) {
            fail!(
                "{} writes, and your access is read-only; ask the server's owner for more",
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
