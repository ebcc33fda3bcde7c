//! Asks for an API key.

use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use maud::html;

use super::{frame, notices};
use crate::http::memory::visit::Visit;

pub fn show(visit: &Visit, complaint: Option<&str>, draft: Option<&str>) -> Response {
    let content = html! {
        (notices::unsaved(draft))
        form .sign-in method="post" action=(visit.place.link()) target=[draft.map(|_| "_blank")] {
            h1 { "Sign in" }
            p .quiet { "Use the key that your assistant uses." }
            @if draft.is_some() { p .quiet { "This opens a new tab, so your text stays here." } }
            @if let Some(complaint) = complaint { p .notice .warning role="alert" { (complaint) } }
            // A password manager files the key under this.
            input hidden autocomplete="username" value="sqlite-kv";
            label for="api-key" { "API key" }
            input #api-key type="password" name="api_key" placeholder="skv_…"
                autocomplete="current-password" required autofocus[draft.is_none()];
            button .primary name="action" value="sign-in" { "Sign in" }
            p { small { "No key? " a href="./" { "See how to get one" } "." } }
        }
    };
    let mut response = frame::respond(visit, StatusCode::UNAUTHORIZED, "Sign in", content);
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    response
}
