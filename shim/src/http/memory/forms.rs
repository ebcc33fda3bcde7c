//! Receives a posted form: checks where it came from and who sent it, and has it carried out once. If a save fails for
//! any reason, the reply shows the typed text, so it is not lost.

use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, SET_COOKIE};
use axum::response::{IntoResponse, Redirect, Response};

use super::actions::{self, Reply};
use super::gate::{Identity, is_cross_origin};
use super::place::{Fields, Place};
use super::screens::notices;
use super::visit::Visit;
use crate::access::Caller;
use crate::access::file::hash;
use crate::http::{body, replies};
use crate::limits;

pub async fn receive(visit: &Visit<'_>, body: Body) -> Response {
    if is_cross_origin(visit.headers) {
        return notices::problem(visit, StatusCode::FORBIDDEN, "this form came from another site", None);
    }
    let quotas = visit.gate.server.quotas_of(visit.caller());
    let (form, id, _reserved) = match body::read_within_limits(body, &quotas.uploads).await {
        // Each showing of a form has its own `nonce`, so only the same form sent again has the same id.
        Ok((bytes, reserved)) => (Fields::parse(&bytes), hash(hash(&bytes) + &visit.place.link()), reserved),
        Err((status, advice)) => return notices::problem(visit, status, &advice, None),
    };
    let typed_bytes: usize = ["value", "key", "to", "text"].map(|field| form.text(field).len()).iter().sum();
    if typed_bytes > limits::DRAFT_BYTES {
        let cause = "nothing was saved, as the text is over the limit of 1 MiB; go back, and split it over several keys";
        return notices::problem(visit, StatusCode::PAYLOAD_TOO_LARGE, cause, None);
    }
    // The reply may repeat the text, and HTML escaping can make it six times as long.
    let reserved = quotas.parsed.take(6 * typed_bytes).await;
    replies::hold_until_sent(respond_to(visit, &form, &id).await, Arc::new(reserved))
}

async fn respond_to(visit: &Visit<'_>, form: &Fields, id: &str) -> Response {
    match form.text("action") {
        "sign-in" => return begin_session(visit, form.text("api_key").trim()),
        // It needs no token, so that it works from a tab of an earlier session too.
        "sign-out" => return end_session(visit),
        _ => {}
    }
    if let Err(refusal) = admit(visit, Some(form)) {
        return *refusal;
    }
    if hash(form.text("token")) != hash(visit.form_token()) {
        let cause = "nothing was changed, as the server was restarted or you signed in again after this form was shown; \
                     go back, and send it again";
        return notices::problem(visit, StatusCode::FORBIDDEN, cause, form.get("value"));
    }
    let response = perform_once(visit, form, id).await;
    let outcome = if response.status().as_u16() < 400 { "ok" } else { "error" };
    tracing::info!(key = %visit.caller().map_or("-", Caller::name), page = %"write", outcome = %outcome);
    response
}

async fn perform_once(visit: &Visit<'_>, form: &Fields, id: &str) -> Response {
    let slot = visit.gate.receipts.find_or_add(&visit.receipt_name(id));
    let mut outcome = slot.lock().await;
    let receipt = match outcome.receipt.take() {
        Some(receipt) => receipt,
        None => match actions::perform(visit, form).await {
            Ok(Reply::Done(receipt)) => *receipt,
            Ok(Reply::Screen(response)) => return response,
            Err(failure) => return notices::failure(visit, &failure, form.get("value")),
        },
    };
    let next = format!("{}&done={id}", receipt.next.link());
    (outcome.receipt, outcome.is_shown) = (Some(receipt), false);
    Redirect::to(&next).into_response()
}

/// Refuses a visitor who is not signed in, or is over the key's rate. `form` is what they posted.
pub fn admit(visit: &Visit, form: Option<&Fields>) -> Result<(), Box<Response>> {
    let draft = form.and_then(|form| form.get("value"));
    let outcome = if form.is_some() { "Nothing was changed. " } else { "" };
    let refusal = match &visit.identity {
        Identity::NoKeyNeeded => return Ok(()),
        Identity::KeyHolder { caller, .. } => {
            let Err(wait) = caller.admit() else { return Ok(()) };
            let mut refusal = notices::problem(visit, StatusCode::TOO_MANY_REQUESTS, &wait.message, draft);
            refusal.headers_mut().insert(RETRY_AFTER, wait.seconds.into());
            refusal
        }
        Identity::SignedOut { reason } => {
            let reason = reason.or(form.map(|_| "You are signed out."));
            notices::sign_in(visit, reason.map(|reason| format!("{outcome}{reason}")).as_deref(), draft)
        }
        Identity::KeysUnreadable(failure) => {
            notices::problem(visit, StatusCode::SERVICE_UNAVAILABLE, &failure.message, draft)
        }
    };
    Err(Box::new(refusal))
}

fn begin_session(visit: &Visit, api_key: &str) -> Response {
    let Some(keyring) = &visit.gate.server.keyring else { return Redirect::to("memory").into_response() };
    let session = match keyring.identify(api_key) {
        Ok(Some(_)) => visit.gate.sessions.begin(api_key),
        Ok(None) => {
            tracing::info!(page = %"sign-in", outcome = %"unauthorized");
            return notices::sign_in(visit, Some("That key is wrong, or has been revoked."), None);
        }
        Err(failure) => Err(failure),
    };
    match session {
        Ok(name) => with_cookie(visit, Some(&name), &visit.place),
        Err(failure) => notices::failure(visit, &failure, None),
    }
}

fn end_session(visit: &Visit) -> Response {
    if let Identity::KeyHolder { session: Some(name), .. } = &visit.identity {
        visit.gate.sessions.end(name);
    }
    with_cookie(visit, None, &Place::folder(""))
}

fn with_cookie(visit: &Visit, session: Option<&str>, next: &Place) -> Response {
    ([(SET_COOKIE, visit.gate.cookie(session, visit.headers))], Redirect::to(&next.link())).into_response()
}
