//! Each request passes these in order: its Host and Origin, its key, the key's rate, and the size of its body.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any_service, get, post};
use engine::Result;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::memory::Audience;
use super::{body, memory, replies, setup};
use crate::access::{API_KEY, presented_keys};
use crate::address::Address;
use crate::limits;
use crate::mcp::Handler;
use crate::server::Server;

pub fn router(server: &Arc<Server>, address: &Address) -> Result<Router> {
    // rmcp does not bind a session to its caller, so sessions are off. `check_host_and_origin` covers Host, for
    // every route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::BODY_BYTES)
        .disable_allowed_hosts();
    let handler = Handler::new(Arc::clone(server));
    let factory = handler.clone();
    let mcp = StreamableHttpService::new(
        move || Ok(factory.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let mcp = any_service(mcp)
        .layer(from_fn(replies::hold_reply_memory))
        .layer(from_fn_with_state(handler, body::read))
        .layer(from_fn_with_state(Arc::clone(server), check_key));
    let set_up_page = {
        let (server, address) = (Arc::clone(server), address.clone());
        async move |headers: HeaderMap| setup::show(&server, &address, &headers)
    };
    let router = Router::new()
        .route("/", get(set_up_page).fallback(not_found))
        .route("/healthz", get(async || "ok\n"))
        .route("/mcp", mcp.clone())
        .route("/mcp/", mcp)
        .route("/register", post(refuse_oauth))
        .merge(memory::router(server, address.socket.port(), Audience::Shared)?)
        .fallback(not_found);
    Ok(with_host_check(router, address))
}

pub fn with_host_check(router: Router, address: &Address) -> Router {
    router.layer(from_fn_with_state(Arc::new(address.clone()), check_host_and_origin))
}

async fn not_found() -> impl IntoResponse {
    (StatusCode::NOT_FOUND, "not found; MCP is at /mcp, the set-up page at /, and the memory at /memory\n")
}

/// After a 401, some clients try OAuth, and show their user only the answer to this request.
async fn refuse_oauth() -> impl IntoResponse {
    let cause = "the API key is missing, wrong or revoked; this server does not use OAuth, so ask its owner for a key";
    let error = serde_json::json!({"error": "access_denied", "error_description": cause});
    (StatusCode::BAD_REQUEST, [(CONTENT_TYPE, "application/json")], error.to_string())
}

/// Checks Host and Origin, against cross-site requests and DNS rebinding.
async fn check_host_and_origin(
    State(address): State<Arc<Address>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let mut names = headers.get_all(HOST).iter().chain(headers.get_all(ORIGIN));
    if !headers.contains_key(HOST) || !names.all(|name| name.to_str().is_ok_and(|name| address.allows(name)))
    {
        let advice = "this Host or Origin is not allowed; the server's owner can add it with --allow-host\n";
        return (StatusCode::FORBIDDEN, advice).into_response();
    }
    next.run(request).await
}

async fn check_key(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    let Some(keyring) = &server.keyring else { return next.run(request).await };
    let identified =
        presented_keys(request.headers()).find_map(|secret| keyring.identify(secret).transpose());
    let caller = match identified {
        Some(Ok(caller)) => caller,
        Some(Err(failure)) => {
            return (StatusCode::SERVICE_UNAVAILABLE, format!("{failure}\n")).into_response();
        }
        None => {
            tracing::info!(outcome = %"unauthorized");
            let advice = "send a valid key as `Authorization: Bearer KEY`; the server's owner makes one with `sqlite-kv-mcp keys add`\n";
            return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response();
        }
    };
    if let Err(wait) = caller.admit() {
        tracing::info!(key = %caller.name(), outcome = %"limited");
        // Some clients show the model only the body.
        return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, wait.seconds.to_string())], wait.message)
            .into_response();
    }
    // Remove the key, so that no later layer can log it.
    request.headers_mut().remove(AUTHORIZATION);
    request.headers_mut().remove(API_KEY);
    request.extensions_mut().insert(caller);
    next.run(request).await
}
