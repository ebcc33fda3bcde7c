//! The matches of a search.

use axum::http::StatusCode;
use axum::response::Response;
use engine::{Result, embedding, memory};
use maud::html;

use super::frame;
use super::markdown::marked;
use super::parts::{pager, stored_name, time};
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;

const MATCHES: usize = 30;

pub async fn show(visit: &Visit<'_>, words: &str, page: usize) -> Result<Response> {
    let found =
        memory::search_page(&visit.call(), words.to_owned(), (page - 1) * MATCHES, MATCHES + 1).await?;
    let entry =
        |key: &str| Place::Entry { key: key.to_owned(), as_source: false, words: Some(words.to_owned()) };
    let content = html! {
        .title { h1 { "Matches for " q { (stored_name(words)) } } }
        @if found.matches.is_empty() {
            .empty {
                h2 { @if page == 1 { "Nothing matched" } @else { "There are no more matches" } }
                @if let Some(limitation) = found.limitation { p { (limitation) } }
                p { "Try other words, or " a href="memory" { "look through the folders" } "." }
                @if !embedding::is_on() {
                    ul { li { "To search by meaning too, the owner runs" code { (embedding::TURN_ON_COMMAND) } } }
                }
            }
        } @else {
            @if let Some(hint) = &found.hint { p .quiet { (hint) } }
            ul .rows { @for found in found.matches.iter().take(MATCHES) {
                li { a .entry href={ (entry(&found.key).link()) "#match" } {
                    b { (stored_name(&found.key)) }
                    small { (time(found.updated_at)) }
                    span .snippet dir="auto" { (marked(&found.snippet, &found.marks, &mut false)) }
                } }
            } }
        }
        (pager(page, found.matches.len() > MATCHES, &format!("Page {page}"), |page| Place::Search { words: words.to_owned(), page }))
    };
    Ok(frame::respond(visit, StatusCode::OK, words, content))
}
