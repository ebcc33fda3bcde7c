//! Reads a request's body, within limits on its size, its time, and all that one caller is sending.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::access::Caller;
use crate::limits;
use crate::mcp::Handler;

pub async fn read(State(handler): State<Handler>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let caller = head.extensions.get::<Arc<Caller>>().cloned();
    let uploads = &handler.server.share_of(caller.as_deref()).uploads;
    match read_within_limits(body, uploads).await {
        Ok((body, _room)) => {
            handler.cancellations.apply(caller.as_ref(), &body);
            next.run(Request::from_parts(head, Body::from(body))).await
        }
        Err(refusal) => refusal.into_response(),
    }
}

pub async fn read_within_limits(
    body: Body,
    uploads: &Semaphore,
) -> Result<(Bytes, Option<SemaphorePermit<'_>>), (StatusCode, String)> {
    match timeout(limits::BODY_TIME, read_in_turn(body, uploads)).await {
        Ok(Some(read)) => Ok(read),
        Ok(None) => {
            let advice =
                format!("a request may have {} MiB; send less at once\n", limits::BODY_BYTES / limits::MIB);
            Err((StatusCode::PAYLOAD_TOO_LARGE, advice))
        }
        Err(_) => {
            Err((StatusCode::REQUEST_TIMEOUT, "the request's body came too slowly; send it again\n".into()))
        }
    }
}

/// Returns the body with the room that it takes, or `None` if it is too large.
async fn read_in_turn(body: Body, uploads: &Semaphore) -> Option<(Bytes, Option<SemaphorePermit<'_>>)> {
    // A body in chunks does not say how long it is.
    let most_bytes = body.size_hint().exact().map_or(limits::BODY_BYTES, |declared| declared as usize);
    if most_bytes > limits::BODY_BYTES {
        return None;
    }
    let mut room = None;
    if most_bytes > limits::SMALL_BODY_BYTES {
        room = Some(uploads.acquire_many(most_bytes as u32).await.expect("the semaphore is never closed"));
    }
    let bytes = to_bytes(body, limits::BODY_BYTES).await.ok()?;
    let used_room = room.and_then(|mut room| room.split(bytes.len()));
    Some((bytes, used_room))
}
