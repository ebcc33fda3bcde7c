//! `open`: the memory page alone, on a loopback port, under a path that nobody can guess.
//!
//! A cookie would leak, since browsers send cookies to every port of a host.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use engine::Result;

use super::memory::Audience;
use super::{accept, listen, memory, routes};
use crate::access::random_token;
use crate::address::Address;
use crate::server::Server;

pub struct Links {
    pub page: String,
    /// A one-time link to the page, for the browser's command line, which other users of the machine can read.
    pub single_use: String,
}

pub async fn serve_privately(
    server: &Arc<Server>,
    address: &Address,
    announce: impl FnOnce(Links) -> Result<()>,
) -> Result<()> {
    let listener = listen(address)?;
    let socket = listener.local_addr()?;
    let (token, ticket) = (random_token()?, random_token()?);
    let page = format!("/{token}/memory");
    announce(Links {
        page: format!("http://{socket}{page}"),
        single_use: format!("http://{socket}/{ticket}"),
    })?;

    let refuse = || (StatusCode::FORBIDDEN, "use the whole address that `sqlite-kv-mcp open` printed\n");
    let is_used = Arc::new(AtomicBool::new(false));
    let redeem = async move || {
        if is_used.swap(true, Ordering::Relaxed) {
            refuse().into_response()
        } else {
            Redirect::to(&page).into_response()
        }
    };
    let router = Router::new()
        .nest(&format!("/{token}"), memory::router(server, socket.port(), Audience::Owner)?)
        .route(&format!("/{ticket}"), get(redeem))
        .fallback(async move || refuse());
    accept(server, listener, routes::with_host_check(router, address)).await;
    Ok(())
}
