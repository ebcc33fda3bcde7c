//! Writing an entry, and settling a conflict.

use axum::http::StatusCode;
use axum::response::Response;
use engine::memory;
use engine::memory::editing::{self, Original};
use engine::{Failure, Result, failure};
use maud::{Markup, html};

use super::parts::{form, heading, sentence, signature, textarea_content};
use super::{frame, on_another_thread, parts, status_of};
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;
use crate::{difference, wording};

pub struct Draft {
    pub key: String,
    /// The revision that the edit started from, or 0 if the key was absent.
    pub revision: i64,
    pub text: String,
}

pub async fn edit(visit: &Visit<'_>, key: &str) -> Result<Response> {
    visit.check_may_write()?;
    let Original { revision, text } = editing::original(&visit.call(), key).await?;
    let draft = Draft { key: key.to_owned(), revision, text };
    Ok(frame::respond(visit, StatusCode::OK, key, screen(visit, &draft, None)))
}

pub fn new(visit: &Visit, folder: &str) -> Result<Response> {
    visit.check_may_write()?;
    let draft = Draft { key: folder.to_owned(), revision: 0, text: String::new() };
    Ok(frame::respond(visit, StatusCode::OK, "New entry", screen(visit, &draft, None)))
}

/// The form again, as it was sent.
pub fn refused(visit: &Visit, failure: &Failure, draft: &Draft) -> Response {
    let notice = not_saved(&sentence(&wording::failure(failure)));
    frame::respond(visit, status_of(failure), "Not saved", screen(visit, draft, Some(notice)))
}

fn not_saved(cause: &str) -> Markup {
    html! { p .notice .warning role="alert" { b { "Not saved. " } (cause) } }
}

/// Shows both texts. Saving again replaces the version that is shown here, and no later one.
pub async fn conflict(visit: &Visit<'_>, draft: Draft) -> Result<Response> {
    if matches!(visit.place, Place::New { .. }) {
        let taken =
            failure!(Conflict, "there is already an entry with this key; choose another, or edit that one");
        return Ok(refused(visit, &taken, &draft));
    }
    let theirs = memory::get(&visit.call(), draft.key.clone()).await?;
    let notice = match &theirs {
        None => not_saved(
            "This entry was deleted or moved while you were editing it. Save again to create it anew.",
        ),
        Some(entry) => {
            let their_text = wording::lines(&entry.value.shown());
            let texts = (their_text.clone(), draft.text.clone());
            let lines = on_another_thread(move || difference::between(&texts.0, &texts.1)).await?;
            html! {
                (not_saved("This entry changed while you were editing, and the two cannot be merged. Take what you want from the other version, and save again."))
                h2 { "Their version " small { (signature(entry.updated_by.as_deref(), entry.updated_at)) } }
                #theirs .value .source tabindex="0" { (their_text) }
                @if !lines.is_empty() {
                    details .comparison open { summary { "What your text would change" } (parts::difference(&lines)) }
                }
                h2 { "Your text" }
            }
        }
    };
    // Anywhere but on this screen, the draft must meet the conflict again.
    let notice = html! { (notice) input #began type="hidden" value=(draft.revision); };
    let draft = Draft { revision: theirs.map_or(0, |entry| entry.revision), ..draft };
    Ok(frame::respond(visit, StatusCode::CONFLICT, "Not saved", screen(visit, &draft, Some(notice))))
}

/// With a notice, the form is marked as unsaved, so that the script keeps it as the draft.
fn screen(visit: &Visit, draft: &Draft, notice: Option<Markup>) -> Markup {
    let (is_new, back) = match &visit.place {
        Place::New { folder } => (true, Place::folder(folder)),
        _ => (false, Place::entry(&draft.key)),
    };
    let fields = html! {
        @if is_new {
            label for="key" { "Key " small { "Use / for folders." } }
            input #key name="key" value=(draft.key) placeholder="project/topic"
                required autofocus autocapitalize="none" spellcheck="false";
            label for="text" { "Text" }
        }
        textarea #text name="value" aria-label="Text" required[is_new]
            autofocus[!is_new && notice.is_none()] data-unsaved[notice.is_some()] {
            (textarea_content(&draft.text))
        }
        .actions {
            button .primary name="action" value="save" aria-keyshortcuts="Control+Enter" { "Save" }
            a .button #cancel href=(back.link()) { "Cancel" }
            small .keys { "Markdown · Ctrl+Enter saves" }
        }
    };
    html! {
        .title { @if is_new { h1 { "New entry" } } @else { (heading(&draft.key)) } }
        @if let Some(notice) = &notice { (notice) }
        p #restored .notice role="status" hidden { "This is your unsaved text. Cancel drops it." }
        p #unreachable .notice .warning role="alert" hidden {
            b { "Not saved. " } "The server cannot be reached. Your text stays here, so save again once it is running."
        }
        .editor { (form(visit, draft.revision, fields)) }
    }
}
