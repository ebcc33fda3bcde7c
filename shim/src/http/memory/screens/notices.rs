//! The screens that interrupt a request: signing in, a failure, or a name outside the scope.

use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use engine::Failure;
use maud::{Markup, html};

use super::parts::{heading, textarea_content, warning};
use super::{frame, status_of};
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;
use crate::wording;

pub fn failure(visit: &Visit, failure: &Failure, draft: Option<&str>) -> Response {
    problem(visit, status_of(failure), &wording::failure(failure), draft)
}

pub fn problem(visit: &Visit, status: StatusCode, cause: &str, draft: Option<&str>) -> Response {
    // A screen that could not be shown would fail again.
    let back = if visit.is_posted { visit.place.clone() } else { Place::folder("") };
    let content = html! {
        .title { h1 { "That did not work" } }
        (warning(cause))
        (unsaved(draft))
        a .button .more href=(back.link()) { @if visit.is_posted { "Go back" } @else { "Go to the memory" } }
    };
    frame::respond(visit, status, "That did not work", content)
}

pub fn outside_scope(visit: &Visit) -> Response {
    let content = html! {
        .title { (heading(visit.place.subject())) }
        .empty {
            h2 { "Outside your folders" }
            p { "Your key is kept to " a href="memory" { "other folders" } ", so it cannot show whether anything is here." }
        }
    };
    frame::respond(visit, StatusCode::FORBIDDEN, "Outside your folders", content)
}

/// Hands back a text that could not be saved.
fn unsaved(draft: Option<&str>) -> Markup {
    html! {
        @if let Some(text) = draft {
            label for="unsaved" { "Your text was not saved. Copy it before you go on." }
            textarea #unsaved readonly autocomplete="off" { (textarea_content(text)) }
        }
    }
}

pub fn sign_in(visit: &Visit, complaint: Option<&str>, draft: Option<&str>) -> Response {
    let content = html! {
        (unsaved(draft))
        form .sign-in method="post" action=(visit.place.link()) {
            h1 { "Sign in" }
            p .quiet { "Use the key that your assistant uses." }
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
