//! Giving an entry or a folder another name.

use axum::http::StatusCode;
use axum::response::Response;
use engine::memory::is_folder;
use engine::{Failure, Result};
use maud::{Markup, html};

use super::parts::{form, heading, warning};
use super::{frame, status_of};
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;
use crate::wording;

pub fn show(visit: &Visit, name: &str) -> Result<Response> {
    visit.check_may_write()?;
    Ok(frame::respond(visit, StatusCode::OK, name, screen(visit, name, name, html! {})))
}

/// The form again, as it was sent.
pub fn refused(visit: &Visit, name: &str, typed: &str, failure: &Failure) -> Response {
    frame::respond(
        visit,
        status_of(failure),
        name,
        screen(visit, name, typed, warning(&wording::failure(failure))),
    )
}

fn screen(visit: &Visit, name: &str, typed: &str, notice: Markup) -> Markup {
    let fields = html! {
        label for="key" { "New name " small { "Use / for folders." } }
        input #key name="to" value=(typed) required autofocus autocapitalize="none" spellcheck="false";
        p .quiet {
            @if is_folder(name) { "Every entry in the folder moves. " }
            @if visit.features.history { "History moves too. " }
            "Nothing is overwritten."
        }
        .actions .more {
            button .primary name="action" value="rename" { "Rename" }
            a .button href=(Place::entry_or_folder(name).link()) { "Cancel" }
        }
    };
    // A move loses no change, so it needs no revision.
    html! { .title { (heading(name)) } (notice) (form(visit, 0, fields)) }
}
