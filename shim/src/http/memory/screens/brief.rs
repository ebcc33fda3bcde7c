//! The brief of a project, exactly as a model gets it.

use axum::http::StatusCode;
use axum::response::Response;
use engine::limits::BRIEF_BYTES;
use engine::{Result, USER_FOLDER, recall};
use indicatif::HumanCount;
use maud::html;

use super::parts::{folder_top, stored_name};
use super::{frame, markdown};
use crate::http::memory::visit::Visit;
use crate::wording;

pub async fn show(visit: &Visit<'_>, folder: &str) -> Result<Response> {
    let project = Some(folder).filter(|folder| !["", USER_FOLDER].contains(folder));
    let brief = recall::brief_of(&visit.call(), project.map(Into::into)).await?;
    let content = html! {
        (folder_top(visit, folder, html! {}))
        p .quiet {
            @match project {
                Some(project) => { "A conversation in the project " b { (stored_name(project)) } " starts with this." },
                None => "A conversation outside any project starts with this. Each project's folder has its own brief.",
            }
            " It gives " (wording::counted(brief.given.len() as u64, "note", "notes")) " whole, in "
            (HumanCount(brief.text.len() as u64)) " of " (HumanCount(BRIEF_BYTES as u64)) " bytes."
        }
        #value .value { (markdown::source(&brief.text, &[])) }
    };
    Ok(frame::respond(visit, StatusCode::OK, "Brief", content))
}
