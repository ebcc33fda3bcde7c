//! What the page shows. Templates escape all that they are given, and `wording` escapes control characters.

mod brief;
mod changes;
pub mod editor;
mod entry;
pub mod erase;
mod folder;
mod frame;
mod history;
mod markdown;
pub mod notices;
mod parts;
pub mod rename;
mod review;
mod rewind;
mod search;

use axum::http::StatusCode;
use axum::response::Response;
use engine::memory::is_folder;
use engine::{Failure, Kind, Result, failure};

use super::place::Place;
use super::visit::Visit;

pub async fn show(visit: &Visit<'_>) -> Response {
    // The name alone decides this, so it tells nothing of what is stored.
    let name = visit.place.subject();
    if visit.scope().is_some_and(|scope| {
        !(name.is_empty() || scope.covers(name) || is_folder(name) && scope.overlaps(name))
    }) {
        return notices::outside_scope(visit);
    }
    let screen = match &visit.place {
        Place::Folder { name, sorting, page } => folder::show(visit, name, *sorting, *page).await,
        Place::Search { words, page } => search::show(visit, words, *page).await,
        Place::Changes { folder, author, before } => changes::show(visit, folder, author, *before).await,
        Place::Rewind { folder, author, as_of, burst } => {
            rewind::show(visit, folder, author, as_of.clone(), *burst).await
        }
        Place::Review { folder, page } => review::show(visit, folder, *page).await,
        Place::Brief { folder } => brief::show(visit, folder).await,
        Place::Entry { key, as_source, words } => entry::show(visit, key, *as_source, words).await,
        Place::History { key, from } => history::show(visit, key, *from).await,
        Place::Edit { key } => editor::edit(visit, key).await,
        Place::New { folder } => editor::new(visit, folder),
        Place::Rename { name } => rename::show(visit, name),
        Place::Erase { key } => erase::show(visit, key.as_deref()).await,
    };
    screen.unwrap_or_else(|failure| notices::failure(visit, &failure, None))
}

fn status_of(failure: &Failure) -> StatusCode {
    match failure.kind {
        Kind::Invalid => StatusCode::BAD_REQUEST,
        Kind::NotFound => StatusCode::NOT_FOUND,
        Kind::Conflict | Kind::Stale => StatusCode::CONFLICT,
        Kind::Refused => StatusCode::FORBIDDEN,
        Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Kind::Busy | Kind::Stopped => StatusCode::SERVICE_UNAVAILABLE,
        Kind::Unavailable => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// For comparing or rendering long texts, which would block the thread that starts every call.
async fn on_another_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| failure!(Unavailable, "internal error, please report it: {error}"))
}
