//! What surrounds every tool call: cancellation, progress, the log line, and the form of the result.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use engine::budget::fitted;
use engine::{Call, Progress, Result, failure};
use rmcp::model::{CallToolResult, ContentBlock, ProgressNotificationParam};
use serde_json::value::RawValue;

use super::tools::Registered;
use crate::access::Caller;
use crate::limits;

pub type Context = rmcp::service::RequestContext<rmcp::RoleServer>;

/// Takes a tool's structured content to the stdio transport, as JSON. rmcp's own field needs a tree of values, which
/// takes longer to build than a page of rows takes to read.
pub type StructuredContent = Arc<OnceLock<Box<RawValue>>>;

/// Some clients show the model the text and others the structured content, so a result has both.
pub fn success(json: Box<RawValue>, context: &Context) -> Result<CallToolResult> {
    let mut result = CallToolResult::success(vec![ContentBlock::text(json.get())]);
    match context.extensions.get::<StructuredContent>() {
        Some(content) => drop(content.set(json)),
        None => result.structured_content = Some(serde_json::from_str(json.get())?),
    }
    Ok(result)
}

/// Runs a tool's work until it ends or is cancelled. A failure becomes a result that the model can read.
pub async fn supervise(
    work: impl Future<Output = Result<CallToolResult>>,
    tool: &Registered,
    caller: Option<&Caller>,
    call: &Call<'_>,
    context: &Context,
) -> CallToolResult {
    let began = Instant::now();
    // The work is polled first, so a write is queued before its cancellation can be seen.
    let outcome = tokio::select! {
        biased;
        outcome = work => outcome,
        () = context.ct.cancelled() => Err(failure!(Stopped, "the call was cancelled")),
        never = send_progress(call, context, began) => match never {},
    };
    let logged_outcome = match outcome {
        Ok(_) => "ok",
        Err(_) if context.ct.is_cancelled() => "cancelled",
        Err(_) => "error",
    };
    tracing::info!(
        key = %caller.map_or("-", Caller::name),
        tool = %tool.definition.name,
        ms = %format_args!("{:.1}", began.elapsed().as_secs_f64() * 1e3),
        outcome = %logged_outcome,
    );
    outcome.unwrap_or_else(|failure| {
        CallToolResult::error(vec![ContentBlock::text(fitted(&failure.message, call.budget().left()))])
    })
}

async fn send_progress(call: &Call<'_>, context: &Context, began: Instant) -> Infallible {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    loop {
        tokio::time::sleep(limits::PROGRESS_EVERY).await;
        let seconds = began.elapsed().as_secs();
        let detail = match call.progress() {
            Progress::Started => String::new(),
            Progress::Rows(rows) => format!(", {rows} rows so far"),
            Progress::Reading { file, rows } => format!(", reading {file}: {rows} rows so far"),
            Progress::AskingModel { attempt } => {
                format!(", waiting for the model (try {attempt} of {})", engine::limits::MODEL_TRIES)
            }
        };
        let progress = ProgressNotificationParam::new(token.clone(), seconds as f64)
            .with_message(format!("running for {seconds} s{detail}"));
        // Ignore a failure: if the client has gone, the call is cancelled anyway.
        let _ = context.peer.notify_progress(progress).await;
    }
}
