//! A folder's subfolders and entries, with a form to move or delete several.

use axum::http::StatusCode;
use axum::response::Response;
use engine::memory::{self, Child, FolderPage, Sorting, is_folder, split_name};
use engine::{Location, Result};
use indicatif::HumanCount;
use maud::{Markup, html};

use super::frame;
use super::parts::{choice, folder_top, form, pager, signature, stored_name};
use crate::http::memory::gate::Audience;
use crate::http::memory::place::{Place, as_field};
use crate::http::memory::visit::Visit;
use crate::wording;

const ROWS: usize = 100;

pub async fn show(visit: &Visit<'_>, name: &str, sorting: Sorting, page: usize) -> Result<Response> {
    let listed = memory::folder_page(&visit.call(), name.to_owned(), sorting, page, ROWS).await?;
    let (page, pages) = (listed.page, listed.total.div_ceil(ROWS));
    let place = |sorting, page| Place::Folder { name: name.to_owned(), sorting, page };
    let sortings =
        [("Name", Sorting::ByName), ("Newest", Sorting::NewestFirst), ("Oldest", Sorting::OldestFirst)];
    let content = html! {
        (folder_top(visit, name, buttons(visit, name, &listed)))
        @if listed.total > 0 {
            .toolbar {
                label .all hidden { input #all type="checkbox"; "Select all" }
                nav .choices aria-label="Sort by" {
                    @for (label, other) in sortings { (choice(label, &place(other, 1), other == sorting)) }
                }
            }
            (rows(visit, name, &listed))
            @let range = format!("Page {page} of {}", HumanCount(pages as u64));
            (pager(page, page < pages, &range, |page| place(sorting, page)))
        } @else {
            (nothing_here(visit, name, listed.revision).await?)
        }
    };
    Ok(frame::respond(visit, StatusCode::OK, name, content))
}

fn buttons(visit: &Visit, name: &str, listed: &FolderPage) -> Markup {
    let may_change = !name.is_empty() && listed.total > 0 && visit.may_write_in(name);
    html! {
        .actions {
            @if let Some(folder) = folder_for_new_entry(visit, name) {
                a .button .primary href=(Place::New { folder }.link()) { "New entry" }
            }
            @if may_change { a .button href=(Place::Rename { name: name.to_owned() }.link()) { "Rename" span .if-wide { " or move" } } }
            @if may_change && visit.may_delete(name) {
                (form(visit, listed.revision, html! {
                    input type="hidden" name="pick" value=(as_field(name));
                    button .danger name="action" value="delete" { "Delete folder" }
                }))
            }
        }
    }
}

/// This folder, or else the first inside it that the visitor may write in.
fn folder_for_new_entry(visit: &Visit, name: &str) -> Option<String> {
    if visit.may_write_in(name) {
        return Some(name.to_owned());
    }
    let scope = visit.scope().filter(|_| visit.may_write())?;
    scope.folders().iter().find(|folder| folder.starts_with(name)).cloned()
}

fn rows(visit: &Visit, folder: &str, listed: &FolderPage) -> Markup {
    let list = html! { ul .rows { @for child in &listed.children { li { (row(visit, folder, child)) } } } };
    if !visit.may_write() {
        return list;
    }
    let fields = html! {
        (list)
        .selection {
            input name="to" list="folders" placeholder="Move to a folder, or to /" aria-label="Folder to move to"
                autocapitalize="none" spellcheck="false";
            datalist #folders {
                @if !split_name(folder).0.is_empty() { option value=(split_name(folder).0) {} }
                @for child in &listed.children { @if let Child::Folder { prefix, .. } = child { option value=(prefix) {} } }
            }
            button name="action" value="move" { "Move selected" }
            @if visit.features.history { button .danger name="action" value="delete" { "Delete selected" } }
        }
    };
    form(visit, listed.revision, fields)
}

fn row(visit: &Visit, folder: &str, child: &Child) -> Markup {
    let pick = |name: &str| {
        html! {
            @if visit.may_write_in(name) {
                label .pick { input type="checkbox" name="pick" value=(as_field(name)) aria-label={ "Select " (wording::name(name)) }; }
            }
        }
    };
    html! {
        @match child {
            Child::Folder { prefix, count } => {
                (pick(prefix))
                a .folder href=(Place::folder(prefix).link()) {
                    b { (stored_name(&prefix[folder.len()..])) }
                    small { (wording::entries(*count as u64)) }
                }
            },
            Child::Entry { key, preview, updated_at, updated_by } => {
                // To a move or a delete, a key that ends in `/` means the whole folder.
                @if !is_folder(key) { (pick(key)) }
                a .entry href=(Place::entry(key).link()) {
                    b { (stored_name(&key[folder.len()..])) }
                    small { (signature(updated_by.as_deref(), *updated_at)) }
                    span .preview dir="auto" { (wording::preview(preview)) }
                }
            },
        }
    }
}

async fn nothing_here(visit: &Visit<'_>, name: &str, revision: i64) -> Result<Markup> {
    if name.is_empty() {
        return Ok(first_steps(visit));
    }
    let last = memory::latest_changes(&visit.call(), name.to_owned(), None, None, 1).await?.changes.pop();
    Ok(html! {
        .empty {
            @match last {
                Some(change) if change.change == "delete" => {
                    h2 { "This folder has been deleted" }
                    p { (signature(change.author.as_deref(), change.at)) }
                    @if visit.may_write() {
                        (form(visit, revision, html! { button .primary name="action" value="bring-back" { "Bring it back" } }))
                    }
                },
                _ => p { "This folder is empty." },
            }
        }
    })
}

fn first_steps(visit: &Visit) -> Markup {
    let is_default_store = matches!(visit.gate.server.engine.options.store.location, Location::Default(_));
    html! {
        .empty {
            h2 { "Nothing is remembered yet" }
            @if !visit.may_write() {
                p { "What assistants store will be here." }
            } @else {
                p { "Tell your assistant " q { "Remember that we deploy on Fridays" } ", and it will be here." }
                ul {
                    @if visit.gate.audience == Audience::Shared {
                        li { "To connect an assistant, follow " a href="./" { "the set-up page" } "." }
                    } @else {
                        li { "To connect an assistant" code { "sqlite-kv-mcp connect claude-code" } }
                        li { "To bring in the notes that you have" code { "sqlite-kv-mcp import ~/notes" } }
                        @if !is_default_store { li { "Give each the same --db as you gave to open this page." } }
                    }
                }
            }
        }
    }
}
