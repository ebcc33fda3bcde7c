//! The memory page, on which people see and correct what is remembered.
//!
//! Every screen is `memory?QUERY`, and every link is relative, so it works under any path prefix. A form posts to
//! the screen that it is on. `gate` decides who is visiting, `forms` admits what they post, `actions` writes, and
//! `screens` shows.

mod actions;
mod forms;
mod gate;
mod place;
mod receipts;
mod screens;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::from_fn;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use engine::Result;

use super::replies;
use crate::server::Server;
pub use gate::Audience;
use gate::Gate;
use visit::Visit;

/// `port` goes in the cookie's name, so that servers on one host do not share a cookie.
pub fn router(server: &Arc<Server>, port: u16, audience: Audience) -> Result<Router> {
    Ok(Router::new()
        .route("/memory", get(show).post(act).layer(from_fn(replies::hold_reply_memory)))
        .route("/memory/", get(async || Redirect::permanent("../memory")))
        // The script asks this whether a form would get through, before anything is typed or sent.
        .route("/memory/ping", post(async || StatusCode::NO_CONTENT))
        .with_state(Arc::new(Gate::new(Arc::clone(server), port, audience)?)))
}

async fn show(State(gate): State<Arc<Gate>>, head: Parts) -> Response {
    let mut visit = Visit::new(&gate, &head);
    if let Err(refusal) = forms::admit(&visit, None) {
        return *refusal;
    }
    visit.take_receipt().await;
    screens::show(&visit).await
}

async fn act(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    // A second click drops the first request. Its task goes on, and leaves the receipt for the second.
    let task = tokio::spawn(async move { forms::receive(&Visit::new(&gate, &head), body).await });
    task.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
