//! Erasing for good: a text from every note and version, or a whole entry. The text is posted, so it is in no address.

use axum::http::StatusCode;
use axum::response::Response;
use engine::{Result, memory};
use maud::{Markup, html};

use super::parts::{form, heading, key_rows, textarea_content, warning};
use super::{frame, status_of};
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;
use crate::wording;

const TITLE: &str = "Erase for good";

const LISTED_KEYS: usize = 100;

pub async fn show(visit: &Visit<'_>, key: Option<&str>) -> Result<Response> {
    visit.check_may_write()?;
    let content = html! {
        (top(visit))
        (text_form(visit))
        @if let Some(key) = key {
            @let timeline = memory::timeline(&visit.call(), key.to_owned(), None, 1).await?;
            @let present = timeline.newest().filter(|state| state.ended_at.is_none());
            h2 { "Or erase the whole entry" }
            p .quiet { "This removes the entry and every earlier version. It cannot be undone." }
            (form(visit, present.map_or(0, |state| state.revision), html! {
                button .danger name="action" value="erase" data-editor=(Place::Edit { key: key.to_owned() }.link()) { "Erase the entry now" }
            }))
        }
    };
    Ok(frame::respond(visit, StatusCode::OK, TITLE, content))
}

/// Lists the entries that have the text. If none has, the text is not shown again: it may just have been erased.
pub async fn preview(visit: &Visit<'_>, text: &str) -> Result<Response> {
    let again = |status, cause: &str| {
        frame::respond(visit, status, TITLE, html! { (top(visit)) (warning(cause)) (text_form(visit)) })
    };
    let keys = match memory::erase(&visit.call(), text, String::new(), true).await {
        Err(failure) => return Ok(again(status_of(&failure), &wording::failure(&failure))),
        Ok(keys) if keys.is_empty() => {
            return Ok(again(
                StatusCode::NOT_FOUND,
                "no entry or version has that text; give it exactly, in the same case",
            ));
        }
        Ok(keys) => keys,
    };
    let buttons = html! {
        textarea name="text" hidden { (textarea_content(text)) }
        .actions .more {
            button .danger name="action" value="erase-text" { "Erase it now" }
            a .button href=(Place::entry_or_folder(visit.place.subject()).link()) { "Cancel" }
            small { "It cannot be undone." }
        }
    };
    let content = html! {
        (top(visit))
        h2 { "The text is in " (wording::entries(keys.len() as u64)) ", now or in history" }
        (key_rows(keys.iter().take(LISTED_KEYS)))
        (form(visit, 0, buttons))
    };
    Ok(frame::respond(visit, StatusCode::OK, TITLE, content))
}

fn top(visit: &Visit) -> Markup {
    html! { .title { (heading(visit.place.subject())) } }
}

fn text_form(visit: &Visit) -> Markup {
    let fields = html! {
        h2 { label for="secret" { "Erase a text" } }
        p .quiet {
            "Such as a password. Every note that has it gets " code { "[erased]" }
            " in its place, and the versions that had it are dropped. You see those notes first."
        }
        textarea #secret .short name="text" required autofocus autocapitalize="none" spellcheck="false" {}
        button .more name="action" value="find-text" { "Find it" }
    };
    form(visit, 0, fields)
}
