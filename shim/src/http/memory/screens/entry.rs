//! An entry, as Markdown or as its source.

use axum::http::StatusCode;
use axum::response::Response;
use engine::Result;
use engine::memory::{self, Marks, State, Timeline, Value, editing, is_folder};
use maud::{Markup, html};

use super::parts::{choice, form, heading, signature, stored_name, time};
use super::{frame, markdown, on_another_thread};
use crate::http::memory::place::{Place, as_field};
use crate::http::memory::visit::Visit;
use crate::wording;

pub async fn show(visit: &Visit<'_>, key: &str, as_source: bool, words: &Option<String>) -> Result<Response> {
    let timeline = memory::timeline(&visit.call(), key.to_owned(), None, 1).await?;
    let Some(newest) = timeline.newest() else { return missing(visit, key).await };
    let marks = match words {
        Some(words) => {
            memory::marks_in(&visit.call(), key.to_owned(), newest.revision, words.clone()).await?
        }
        None => Marks::new(),
    };
    let (own_key, value) = (key.to_owned(), newest.value.clone());
    let shown = on_another_thread(move || shown(&own_key, value.as_ref(), as_source, &marks)).await?;
    let content = html! {
        (top(visit, key, &timeline))
        article #value .value .deleted[newest.ended_at.is_some()] { (shown) }
    };
    Ok(frame::respond(visit, StatusCode::OK, key, content))
}

/// `value` is `None` if it is too large to read.
pub fn shown(key: &str, value: Option<&Value>, as_source: bool, marks: &Marks) -> Markup {
    match (value, value.and_then(Value::as_text)) {
        (None, _) => {
            html! { p .quiet { "This value is over 1 MiB. " code { "sqlite-kv-mcp get" } " prints it." } }
        }
        (_, Some("")) => html! { p .quiet { "The text is empty." } },
        (_, Some(text)) if as_source => markdown::source(text, marks),
        (_, Some(text)) => markdown::rendered(key, text, marks),
        (Some(value), None) => markdown::source(&value.shown(), &[]),
    }
}

/// The heading of each screen about an entry, with its buttons and links to the others. `timeline` starts at the newest.
pub fn top(visit: &Visit, key: &str, timeline: &Timeline) -> Markup {
    let Some((newest, replaced)) = timeline.steps().next() else { return heading(key) };
    let (view, words) = match &visit.place {
        Place::Entry { as_source, words, .. } => (Some(*as_source), words.clone()),
        _ => (None, None),
    };
    let entry = |as_source| Place::Entry { key: key.to_owned(), as_source, words: words.clone() };
    html! {
        .title { (heading(key)) @if visit.may_write_in(key) { (buttons(visit, key, newest, replaced)) } }
        @if let Some(at) = newest.ended_at {
            p .notice .warning {
                "This entry has been deleted. " small { (signature(newest.removed_by.as_deref(), at)) }
            }
        }
        .tabs {
            nav aria-label="Views" {
                (choice("Note", &entry(false), view == Some(false)))
                (choice("Source", &entry(true), view == Some(true)))
                @if visit.features.history { (choice("History", &Place::history(key), view.is_none())) }
            }
            small .facts {
                (signature(newest.updated_by.as_deref(), newest.updated_at))
                @match newest.value {
                    Some(Value::Integer(_)) => " · an integer",
                    Some(Value::Real(_)) => " · a number",
                    _ => {},
                }
                @if let Some(expiry) = newest.expires_at { " · expires " (time(expiry)) }
            }
        }
    }
}

fn buttons(visit: &Visit, key: &str, newest: &State, replaced: Option<&State>) -> Markup {
    let erase =
        html! { a .button .danger href=(Place::Erase { key: Some(key.to_owned()) }.link()) { "Erase…" } };
    if newest.ended_at.is_some() {
        return html! { .actions { (restore_form(visit, 0, newest, "restore", "Bring it back", "primary")) (erase) } };
    }
    html! {
        .actions {
            @if newest.value.as_ref().and_then(editing::editable).is_some() {
                a .button .primary href=(Place::Edit { key: key.to_owned() }.link()) { "Edit" }
            }
            @if !is_folder(key) { a .button href=(Place::Rename { name: key.to_owned() }.link()) { "Rename" span .if-wide { " or move" } } }
            // With no earlier version, an undo would be a delete.
            @if let Some(replaced) = replaced { (undo_form(visit, newest.revision, replaced)) }
            @if visit.may_delete(key) {
                (form(visit, newest.revision, html! { button .danger name="action" value="delete" { "Delete" } }))
            }
            (erase)
        }
    }
}

fn undo_form(visit: &Visit, revision: i64, replaced: &State) -> Markup {
    let Some(old_key) = &replaced.moved_from else {
        return restore_form(visit, revision, replaced, "undo", "Undo last change", "");
    };
    let button = html! {
        input type="hidden" name="to" value=(as_field(old_key));
        button name="action" value="move-back" title={ "To " (wording::name(old_key)) } { "Move back" }
    };
    html! { @if visit.may_write_in(old_key) { (form(visit, revision, button)) } }
}

/// A button that writes `version` again, over the entry's `revision`.
pub fn restore_form(
    visit: &Visit,
    revision: i64,
    version: &State,
    action: &str,
    label: &str,
    class: &str,
) -> Markup {
    let button = html! {
        input type="hidden" name="version" value=(version.revision);
        button class=(class) name="action" value=(action) {
            (label)
            @if let Some(expiry) = version.expires_at { ", to expire " (wording::relative(expiry)) }
        }
    };
    form(visit, revision, button)
}

pub async fn missing(visit: &Visit<'_>, key: &str) -> Result<Response> {
    let similar = memory::similar_keys(&visit.call(), key.to_owned()).await?;
    let content = html! {
        .title { (heading(key)) }
        .empty {
            h2 { "There is no such entry" }
            p { "It may have been moved or erased, or have expired." }
            @for key in &similar { p { "Did you mean " a href=(Place::entry(key).link()) { (stored_name(key)) } "?" } }
        }
    };
    Ok(frame::respond(visit, StatusCode::NOT_FOUND, key, content))
}
