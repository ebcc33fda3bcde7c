//! What surrounds every screen.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use crate::http::html::PageAssets;
use crate::http::memory::gate::Identity;
use crate::http::memory::place::Place;
use crate::http::memory::receipts::Receipt;
use crate::http::memory::visit::Visit;
use crate::wording;

static ASSETS: PageAssets = PageAssets::new(include_str!("memory.css"), include_str!("memory.js"));

pub fn respond(visit: &Visit, status: StatusCode, title: &str, content: Markup) -> Response {
    let words = match &visit.place {
        Place::Search { words, .. } | Place::Entry { words: Some(words), .. } => Some(words),
        _ => None,
    };
    let body = html! {
        header { .bar {
            a .brand href="memory" { "sqlite-kv" }
            @if visit.is_authorized() && visit.features.search {
                form role="search" action="memory" {
                    input #search type="search" name="q" value=[words]
                        placeholder="Search" aria-label="Search" aria-keyshortcuts="/";
                }
            }
        } }
        main data-author=(visit.author()) {
            p #host-refused .notice .warning role="alert" hidden {
                "Nothing can be sent from this address, as the server does not know its name. The owner must start it with "
                code { "--allow-host " span #host {} } "."
            }
            @if let Some(receipt) = &visit.receipt { (banner(receipt)) }
            (content)
        }
        @if visit.is_authorized() { (footer(visit)) }
    };
    let title = if title.is_empty() { "Memory" } else { title };
    ASSETS.respond(status, &format!("{} · sqlite-kv", wording::name(title)), body)
}

fn banner(receipt: &Receipt) -> Markup {
    html! {
        p #done .notice role="status" data-saved=[receipt.saved.as_ref().map(Place::link)] {
            (receipt.sentence)
            @if let Some(undo) = &receipt.undo { " " a href=(undo.link()) { "Undo…" } }
        }
        @if let Some(warning) = &receipt.warning { p .notice .warning role="alert" { (wording::lines(warning)) } }
    }
}

fn footer(visit: &Visit) -> Markup {
    html! {
        footer {
            @if let Some(caller) = visit.caller() { span { "Signed in as " b { (wording::name(caller.name())) } } }
            @if !visit.may_write() { span .tag { "read-only" } }
            @if let Some(scope) = visit.scope() {
                span .tag {
                    @if scope.folders().is_empty() { "no folders" }
                    @else { "only " (wording::name(&scope.folders().join(", "))) }
                }
            }
            @if let Identity::KeyHolder { session: Some(_), .. } = visit.identity {
                form method="post" action="memory" {
                    button .plain name="action" value="sign-out" { "Sign out" }
                }
            }
        }
    }
}
