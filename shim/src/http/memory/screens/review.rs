//! What `review` finds: credentials, pairs of notes side by side, and the oldest notes.

use axum::http::StatusCode;
use axum::response::Response;
use engine::Result;
use engine::memory::{self, Marks, Note, Pair, is_folder};
use maud::{Markup, html};

use super::parts::{folder_top, form, key_rows, pager, signature, stored_name, time};
use super::{entry, frame};
use crate::http::memory::place::{Place, as_field};
use crate::http::memory::visit::Visit;
use crate::wording;

const PAIRS: usize = 20;

/// Of a longer note, a pair shows only the start.
const SHOWN_BYTES: usize = 20_000;

pub async fn show(visit: &Visit<'_>, folder: &str, page: usize) -> Result<Response> {
    let review = memory::review(&visit.call(), folder.to_owned(), page * PAIRS, |_, _| {}).await?;
    let mut pairs = Vec::new();
    for pair in review.pairs.iter().skip((page - 1) * PAIRS) {
        pairs.push(side_by_side(visit, pair).await?);
    }
    let erase = html! { @if visit.may_write() { a .button .danger href=(Place::Erase { key: None }.link()) { "Erase a text…" } } };
    let pair_count = review.pair_count.unwrap_or(0);
    let content = html! {
        (folder_top(visit, folder, erase))
        @if !review.clashes.is_empty() {
            h2 { "Notes that two machines changed " small { (review.clashes.len()) } }
            p .quiet { "Sync kept both changes. Edit each to say what is right, or delete it." }
            (key_rows(&review.clashes))
        }
        @if review.credential_count > 0 {
            h2 { "Notes that seem to hold a credential " small { (review.credential_count) } }
            p .quiet { "Anyone who uses this memory can read them. Erasing the text keeps the rest of the note." }
            (key_rows(&review.credentials))
        }
        h2 { "Notes that may repeat or contradict each other " small { (wording::counted(pair_count as u64, "pair", "pairs")) } }
        @match review.pair_count {
            None => .empty { p { "Search is off in this store, so the notes were not compared." } },
            Some(0) => .empty { p { "None, among " (wording::counted(review.notes, "note", "notes")) "." } },
            Some(_) => p .quiet {
                "The most alike come first. If both are right, leave them."
                @if visit.features.history && visit.may_write() { " Keeping one deletes the other, which can be undone." }
            },
        }
        @for pair in pairs { (pair) }
        @let place = |page| Place::Review { folder: folder.to_owned(), page };
        (pager(page, page * PAIRS < pair_count, &format!("Page {page} of {}", pair_count.div_ceil(PAIRS)), place))
        @if !review.oldest.is_empty() {
            h2 { "The oldest notes" }
            ul .rows { @for note in &review.oldest {
                li { a .entry href=(Place::entry(&note.key).link()) {
                    b { (stored_name(&note.key)) }
                    small { (time(note.updated_at)) }
                    span .preview dir="auto" { (wording::preview(&note.preview)) }
                } }
            } }
        }
    };
    Ok(frame::respond(visit, StatusCode::OK, "Review", content))
}

async fn side_by_side(visit: &Visit<'_>, Pair { older, newer }: &Pair) -> Result<Markup> {
    Ok(
        html! { .pair { (side(visit, "older", older, newer).await?) (side(visit, "newer", newer, older).await?) } },
    )
}

async fn side(visit: &Visit<'_>, age: &str, note: &Note, other: &Note) -> Result<Markup> {
    // A note that is too large to read is shown by its preview, as a long one is.
    let entry = memory::get(&visit.call(), note.key.clone()).await.ok().flatten();
    let keep = html! {
        input type="hidden" name="pick" value=(as_field(&other.key));
        input type="hidden" name="kept" value=(as_field(&note.key));
        button name="action" value="keep" title={ "Deletes " (wording::name(&other.key)) } { "Keep only this one" }
    };
    Ok(html! {
        section {
            .step { a href=(Place::entry(&note.key).link()) { b { (stored_name(&note.key)) } } span .tag { (age) } }
            small { (signature(entry.as_ref().and_then(|entry| entry.updated_by.as_deref()), note.updated_at)) }
            .text tabindex="0" {
                @match entry.as_ref().filter(|entry| entry.value.size() <= SHOWN_BYTES) {
                    Some(entry) => (entry::shown(&note.key, Some(&entry.value), false, &Marks::new())),
                    None => p { (wording::preview(&note.preview)) },
                }
            }
            @if visit.may_delete(&other.key) && !is_folder(&other.key) {
                (form(visit, note.revision.max(other.revision), keep))
            }
        }
    })
}
