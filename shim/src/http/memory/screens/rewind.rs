//! The preview of a rewind: of a folder to a moment, or of one author's changes since then.

use axum::http::StatusCode;
use axum::response::Response;
use engine::Result;
use engine::memory::{self, Hint, Moment, Restore, Restored, Rewind};
use jiff::Timestamp;
use jiff::civil::DateTime;
use maud::{Markup, html};

use super::parts::{folder_top, form, sentence, stored_name, warning};
use super::{frame, status_of};
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;
use crate::wording;

const SUGGESTED_MOMENTS: [&str; 4] = ["10 minutes ago", "1 hour ago", "1 day ago", "1 week ago"];

pub async fn show(
    visit: &Visit<'_>,
    folder: &str,
    author: &Option<String>,
    as_of: Option<String>,
    burst: Option<i64>,
) -> Result<Response> {
    visit.check_may_write()?;
    let as_of = match burst {
        Some(revision) => {
            Some(memory::before_burst(&visit.call(), folder.to_owned(), revision).await?.to_string())
        }
        None => as_of,
    };
    let (status, outcome) = match &as_of {
        None => (StatusCode::OK, html! {}),
        Some(as_of) => match preview(visit, folder, author, as_of).await {
            Ok(preview) => (StatusCode::OK, preview),
            Err(failure) => (status_of(&failure), warning(&wording::failure(&failure))),
        },
    };
    let content = html! {
        (folder_top(visit, folder, html! {}))
        form .fields action="memory" {
            input type="hidden" name="rewind" value=(folder);
            label {
                "Go back to " small { "a time or a revision" }
                input name="to" value=[&as_of] list="moments" placeholder="1 hour ago, or 2026-03-01 09:30" required autofocus[as_of.is_none()];
            }
            datalist #moments { @for moment in SUGGESTED_MOMENTS { option value=(moment) {} } }
            label { "Only the changes of" input name="by" value=[author] placeholder="Everyone" autocapitalize="none"; }
            button .primary[as_of.is_none()] { "Preview" }
        }
        (outcome)
    };
    Ok(frame::respond(visit, status, "Go back in time", content))
}

async fn preview(visit: &Visit<'_>, folder: &str, author: &Option<String>, as_of: &str) -> Result<Markup> {
    let revision = memory::revision_at(&visit.call(), moment(visit, as_of)?).await?;
    let (name, as_of) = (folder.to_owned(), Moment::Revision(revision));
    let rewind = Rewind { name, as_of, author: author.clone(), if_revision: None, previewed_at: None };
    let result = memory::restore(&visit.call(), Restore::Rewind(rewind), true).await?;
    let buttons = html! {
        input type="hidden" name="to" value=(revision);
        .actions .more {
            button .primary name="action" value="rewind" { "Change " (wording::entries(result.count as u64)) }
            a .button href=(Place::changes(folder).link()) { "Cancel" }
            small { "This can be undone too." }
        }
    };
    Ok(html! {
        @if result.count == 0 && result.left.is_empty() {
            .empty { p { "Nothing would change." } }
        } @else {
            h2 { "What would change" }
            @match &result.hint {
                Some(Hint::MovedIn { .. }) => p .notice .warning {
                    "Entries that were moved into this folder would be removed. To move them back, "
                    a href=(Place::rewind("", author.as_deref(), revision).link()) { "go back in all folders" } "."
                },
                Some(hint) => p .notice .warning { (sentence(&hint.sentence("the time"))) },
                None => {},
            }
            (rows(&result))
            @if result.count > 0 { (form(visit, result.revision, buttons)) }
        }
    })
}

/// A time with no offset is the visitor's own.
fn moment(visit: &Visit, typed: &str) -> Result<Moment> {
    let is_local = typed.parse::<Timestamp>().is_err() && typed.parse::<i64>().is_err();
    let local = typed.trim().parse::<DateTime>().ok().filter(|_| is_local);
    match local.and_then(|time| visit.utc_offset().to_timestamp(time).ok()) {
        Some(time) => Ok(Moment::Time(time)),
        None => typed.parse(),
    }
}

fn rows(Restored { count, restored, left, .. }: &Restored) -> Markup {
    let row = |key: &str, class: &str, verb: &str, detail: &str| {
        html! {
            li .change { a href=(Place::history(key).link()) {
                span .tag .(class) { (verb) }
                b { (stored_name(key)) }
                span .preview dir="auto" { (wording::preview(detail)) }
            } }
        }
    };
    html! {
        ul .rows {
            @for left in left { (row(&left.key, "left", "leave", &sentence(&left.reason))) }
            @for changed in restored {
                @match &changed.preview {
                    Some(preview) => (row(&changed.key, "created", "restore", preview)),
                    None => (row(&changed.key, "deleted", "remove", "")),
                }
            }
        }
        @if *count > restored.len() { p .quiet { "And " (wording::counted((count - restored.len()) as u64, "other", "others")) "." } }
    }
}
