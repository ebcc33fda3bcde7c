//! An entry's versions, each as its difference from the one before.

use axum::http::StatusCode;
use axum::response::Response;
use engine::{Result, memory};
use maud::html;

use super::parts::signature;
use super::{entry, frame, on_another_thread, parts};
use crate::difference;
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;

const VERSIONS: usize = 10;

pub async fn show(visit: &Visit<'_>, key: &str, from: Option<i64>) -> Result<Response> {
    let latest = memory::timeline(&visit.call(), key.to_owned(), None, 1).await?;
    let Some(newest) = latest.newest() else { return entry::missing(visit, key).await };
    let revision = if newest.ended_at.is_none() { newest.revision } else { 0 };
    let top = entry::top(visit, key, &latest);
    drop(latest);

    let timeline = memory::timeline(&visit.call(), key.to_owned(), from, VERSIONS).await?;
    let (differences, timeline): (Vec<_>, _) = on_another_thread(move || {
        (timeline.steps().map(|(state, replaced)| difference::of_step(state, replaced)).collect(), timeline)
    })
    .await?;
    let content = html! {
        (top)
        ol .history {
            @for ((state, _), lines) in timeline.steps().zip(&differences) {
                @if let Some(at) = state.ended_at.filter(|_| state.was_removed) {
                    li { .step { span { b { "Deleted" } " " small { (signature(state.removed_by.as_deref(), at)) } } } }
                }
                li {
                    .step {
                        span {
                            b { "Revision " (state.revision) } " "
                            small { (signature(state.updated_by.as_deref(), state.updated_at)) }
                        }
                        @if state.ended_at.is_none() { span .tag { "current" } }
                        @else if visit.may_write_in(key) {
                            (entry::restore_form(visit, revision, state, "restore", "Restore this version", "plain"))
                        }
                    }
                    (parts::difference(lines))
                }
            }
        }
        nav .pager aria-label="Pages" {
            @if from.is_some() { a .button href=(Place::history(key).link()) { "Newest versions" } }
            @if timeline.older.is_some() {
                a .button rel="next" href=(Place::History { key: key.to_owned(), from: timeline.older }.link()) { "Earlier versions" }
            }
        }
    };
    Ok(frame::respond(visit, StatusCode::OK, key, content))
}
