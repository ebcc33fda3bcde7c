//! The pieces that several screens use.

use std::sync::atomic::{AtomicU64, Ordering};

use engine::memory::{Time, split_name};
use maud::{Markup, html};
use similar::ChangeTag;

use crate::difference::DiffLine;
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;
use crate::wording;

/// Breadcrumbs to a key or a folder, and then the last part of its name as the heading.
pub fn heading(name: &str) -> Markup {
    let ((outer, own_name), mut end) = (split_name(name), 0);
    let folders = outer.split_inclusive('/').map(|part| {
        end += part.len();
        (&name[..end], &part[..part.len() - 1])
    });
    html! {
        .heading {
            @if name.is_empty() {
                h1 { "Memory" }
            } @else {
                nav .trail aria-label="Folders" {
                    a href="memory" { "Memory" } " / "
                    @for (folder, part) in folders { a href=(Place::folder(folder).link()) { (stored_name(part)) } " / " }
                }
                h1 { (stored_name(own_name)) }
            }
        }
    }
}

/// A link in a row of choices, of which one is the present screen.
pub fn choice(label: impl maud::Render, place: &Place, is_current: bool) -> Markup {
    html! { a href=(place.link()) aria-current=[is_current.then_some("page")] { (label) } }
}

/// The heading of each screen about a folder, with links to the others.
pub fn folder_top(visit: &Visit, name: &str, buttons: Markup) -> Markup {
    let (place, folder) = (&visit.place, || name.to_owned());
    // A project's folder is at the top of the store, or of a scope.
    let outer = split_name(name).0;
    let may_be_project =
        outer.is_empty() || visit.scope().is_some_and(|scope| scope.folders().iter().any(|top| top == outer));
    html! {
        .title { (heading(name)) (buttons) }
        nav .tabs aria-label="Views" {
            (choice("Entries", &Place::folder(name), matches!(place, Place::Folder { .. })))
            @if visit.features.history {
                (choice("Recent changes", &Place::changes(name), matches!(place, Place::Changes { .. } | Place::Rewind { .. })))
            }
            (choice("Review", &Place::Review { folder: folder(), page: 1 }, matches!(place, Place::Review { .. })))
            @if may_be_project {
                (choice("Brief", &Place::Brief { folder: folder() }, matches!(place, Place::Brief { .. })))
            }
        }
    }
}

/// Links to the pages on each side of this one.
pub fn pager(page: usize, has_next: bool, label: &str, place: impl Fn(usize) -> Place) -> Markup {
    html! {
        @if page > 1 || has_next {
            nav .pager aria-label="Pages" {
                @if page > 1 { a .button rel="prev" href=(place(page - 1).link()) { "Previous" } }
                small { (label) }
                @if has_next { a .button rel="next" href=(place(page + 1).link()) { "Next" } }
            }
        }
    }
}

pub fn key_rows<'a>(keys: impl IntoIterator<Item = &'a String>) -> Markup {
    html! { ul .rows { @for key in keys { li { a .entry href=(Place::entry(key).link()) { b { (stored_name(key)) } } } } } }
}

pub fn stored_name(name: &str) -> Markup {
    html! { bdi { @if name.trim().is_empty() { i { "(blank)" } } @else { (wording::name(name)) } } }
}

pub fn time(time: Time) -> Markup {
    let exact = format!("{:.0}", time.0);
    html! { time datetime=(exact) title=(exact) { (wording::relative(time)) } }
}

/// Who wrote something, and when.
pub fn signature(author: Option<&str>, at: Time) -> Markup {
    html! { @if let Some(author) = author { (stored_name(author)) " · " } (time(at)) }
}

/// A form that acts on what its screen showed: an entry at `revision`, which is 0 if it was absent, or the store at
/// that revision. The browser is to keep nothing that is typed in it, as that may be erased later.
pub fn form(visit: &Visit, revision: i64, content: Markup) -> Markup {
    static SHOWN: AtomicU64 = AtomicU64::new(0);
    html! {
        form method="post" action=(visit.place.link()) autocomplete="off" {
            input type="hidden" name="token" value=(visit.form_token());
            input type="hidden" name="nonce" value=(SHOWN.fetch_add(1, Ordering::Relaxed));
            input type="hidden" name="revision" value=(revision);
            (content)
        }
    }
}

pub fn warning(cause: &str) -> Markup {
    html! { p .notice .warning role="alert" { (sentence(cause)) } }
}

pub fn difference(lines: &[DiffLine]) -> Markup {
    let pieces = |pieces: &[(bool, String)]| {
        html! { @for (has_changed, text) in pieces { @if *has_changed { mark { (text) } } @else { (text) } } }
    };
    html! {
        .difference tabindex="0" {
            @for line in lines {
                @match line {
                    DiffLine::Text(ChangeTag::Insert, text) => ins { (pieces(text)) },
                    DiffLine::Text(ChangeTag::Delete, text) => del { (pieces(text)) },
                    DiffLine::Text(ChangeTag::Equal, text) => div { (pieces(text)) },
                    DiffLine::Remark(remark) => div .remark { (remark) },
                }
            }
        }
    }
}

/// Makes a sentence of an engine message, which starts in lower case and has no full stop.
pub fn sentence(message: &str) -> String {
    let mut characters = message.trim_end_matches(['.', '\n']).chars();
    let first: String = characters.next().into_iter().flat_map(char::to_uppercase).collect();
    wording::lines(&format!("{first}{}.", characters.as_str()))
}

/// Browsers drop a textarea's leading line end, so this adds one to protect the text's own.
pub fn textarea_content(text: &str) -> Markup {
    html! { "\n" (text) }
}
