//! A folder's recent changes, by day and by author, each with its difference.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use axum::response::Response;
use engine::Result;
use engine::memory::{self, Change, Held, split_name};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use maud::{Markup, html};

use super::parts::{choice, folder_top, stored_name};
use super::{frame, on_another_thread, parts};
use crate::difference::{self, DiffLine};
use crate::http::memory::place::Place;
use crate::http::memory::visit::Visit;
use crate::wording;

const CHANGES: usize = 40;

/// The entry's history has the rest of a difference.
const SHOWN_LINES: usize = 8;

type Row = (Change, Vec<DiffLine>);

pub async fn show(
    visit: &Visit<'_>,
    folder: &str,
    author: &Option<String>,
    before: Option<i64>,
) -> Result<Response> {
    let latest =
        memory::latest_changes(&visit.call(), folder.to_owned(), author.clone(), before, CHANGES).await?;
    let writes = latest.changes.iter().map(|change| (change.key.clone(), change.revision)).collect();
    let values = memory::before_and_after(&visit.call(), writes).await?;
    let rows: Vec<Row> =
        on_another_thread(move || latest.changes.into_iter().zip(values).map(row).collect()).await?;

    let place = |author: Option<&String>, before| Place::Changes {
        folder: folder.to_owned(),
        author: author.cloned(),
        before,
    };
    let authors: BTreeSet<&String> =
        rows.iter().flat_map(|(change, _)| &change.author).chain(author).collect();
    let may_rewind = visit.may_write() && !latest.is_partial;
    let (offset, rewind) = (
        visit.utc_offset(),
        Place::Rewind { folder: folder.to_owned(), author: author.clone(), as_of: None, burst: None },
    );
    let day = |(change, _): &Row| offset.to_datetime(change.at.0).date();
    let revision = |(change, _): &Row| change.revision;
    let content = html! {
        (folder_top(visit, folder, html! { @if may_rewind { a .button href=(rewind.link()) { "Go back in time…" } } }))
        .toolbar { nav .choices aria-label="Authors" {
            (choice("Everyone", &place(None, None), author.is_none()))
            @for other in authors { (choice(stored_name(other), &place(Some(other), None), Some(other) == author.as_ref())) }
        } }
        @if latest.is_partial { p .quiet { (wording::ONLY_LAST_WRITES) } }
        @if rows.is_empty() { .empty { p { "History has no changes here." } } }
        @for of_day in rows.chunk_by(|a, b| day(a) == day(b)) {
            h2 .day { (day_name(day(&of_day[0]), offset)) }
            @for run in of_day.chunk_by(|(a, _), (b, _)| a.author == b.author) {
                @let goes_on = latest.older.is_some_and(|_| run.last().map(revision) == rows.last().map(revision));
                (authors_run(folder, run, goes_on, offset, may_rewind))
            }
        }
        nav .pager aria-label="Pages" {
            @if before.is_some() { a .button href=(place(author.as_ref(), None).link()) { "Newest changes" } }
            @if latest.older.is_some() { a .button rel="next" href=(place(author.as_ref(), latest.older).link()) { "Earlier changes" } }
        }
    };
    Ok(frame::respond(visit, StatusCode::OK, "Recent changes", content))
}

fn row((change, values): (Change, [Held; 2])) -> Row {
    let texts = values.each_ref().map(|held| match held {
        Held::Nothing => Some("".into()),
        Held::Value(value) => Some(value.shown()),
        Held::Unknown => None,
    });
    let mut lines = match texts {
        _ if change.change == "move" => Vec::new(),
        [Some(old), Some(new)] => difference::between(&old, &new),
        _ => vec![DiffLine::Remark("The text is too long to compare here, or is no longer kept.".into())],
    };
    if lines.len() > SHOWN_LINES + 1 {
        lines.truncate(SHOWN_LINES);
        lines.push(DiffLine::Remark("The entry's history has the rest.".into()));
    }
    (change, lines)
}

fn day_name(day: Date, offset: Offset) -> String {
    let name = match day.duration_until(offset.to_datetime(Timestamp::now()).date()).as_hours() {
        0 => "Today".into(),
        24 => "Yesterday".into(),
        _ => day.strftime("%A, %-d %B %Y").to_string(),
    };
    if offset == Offset::UTC { format!("{name} (UTC)") } else { name }
}

/// Changes that one author made in a row, newest first. With `goes_on`, the next page may have more of them.
fn authors_run(folder: &str, run: &[Row], goes_on: bool, offset: Offset, may_rewind: bool) -> Markup {
    let (oldest, _) = &run[run.len() - 1];
    // To undo a move, the folder must hold both names.
    let mut folder = folder;
    for name in run.iter().flat_map(|(change, _)| change.moved_from.iter().chain(&change.moved_to)) {
        while !name.starts_with(folder) {
            folder = split_name(folder).0;
        }
    }
    let rewind = |author: Option<&String>| Place::Rewind {
        folder: folder.to_owned(),
        author: author.cloned(),
        as_of: (!goes_on).then(|| oldest.revision_before().to_string()),
        burst: goes_on.then_some(oldest.revision),
    };
    html! {
        section .run {
            .step {
                span {
                    b { (stored_name(oldest.author.as_deref().unwrap_or("Unsigned"))) } " "
                    small { (wording::counted(run.len() as u64, "change", "changes")) @if goes_on { " on this page" } }
                }
                @if may_rewind {
                    span .actions {
                        @if let Some(author) = &oldest.author {
                            a .plain href=(rewind(Some(author)).link()) { "Undo this author…" }
                        }
                        a .plain href=(rewind(None).link()) { "Rewind to before this…" }
                    }
                }
            }
            ul .rows { @for (change, lines) in run { li .change { (change_row(change, offset)) @if !lines.is_empty() { (parts::difference(lines)) } } } }
        }
    }
}

fn change_row(change: &Change, offset: Offset) -> Markup {
    let verb = wording::verb(change);
    html! {
        a href=(Place::entry(change.moved_to.as_ref().unwrap_or(&change.key)).link()) {
            span .tag .(verb) { (verb) }
            b {
                (stored_name(&change.key))
                @if let Some(from) = &change.moved_from { small { " from " (stored_name(from)) } }
                @if let Some(to) = &change.moved_to { small { " to " (stored_name(to)) } }
            }
            small { (offset.to_datetime(change.at.0).strftime("%H:%M").to_string()) }
        }
    }
}
