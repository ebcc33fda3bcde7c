//! `export` and `import`.

use std::path::Path;
use std::sync::Arc;

use engine::transfer::{self, Export, Exported, Import, Imported, Reason, Report, Step};
use engine::{Context, Result, fail, paths};
use indicatif::{HumanCount, ProgressBar};

use super::Session;
use crate::cli::progress;
use crate::wording::{counted, entries, name};

pub async fn export(session: &Session<'_>, given: &Path, prefix: String, overwrite: bool) -> Result<()> {
    if given == Path::new("-") {
        fail!(Invalid, "export does not write to stdout; give a folder, or a name that ends in .jsonl");
    }
    let path = paths::resolve(given)?;
    let request = Export { path: path.clone(), prefix, overwrite };
    let exported =
        with_progress(async |report| transfer::export(&session.call, request, report).await).await?;
    let Exported { entries: count, written, removed, left_alone, .. } = exported;
    let files = format!("{} written, {} removed", counted(written, "file", "files"), HumanCount(removed));
    if left_alone == 0 {
        let kind = if path.is_dir() { "the folder " } else { "" };
        return session.output.report(
            &exported,
            &format!("Exported {} to {kind}{}: {files}.", entries(count), given.display()),
        );
    }
    if session.output.is_json {
        session.output.json(&exported)?;
    }
    fail!(
        Conflict,
        "the export is not whole: {files}, {} left alone.{}",
        HumanCount(left_alone),
        obstacles(&exported)
    )
}

fn obstacles(exported: &Exported) -> String {
    let mut text = String::new();
    for (reason, heading) in [
        (
            Reason::Edited,
            "Edited since the last export. Keep an edit with `import --overwrite FILE`, \
             or drop them all with `export --overwrite`:",
        ),
        (
            Reason::InTheWay,
            "In the way, and not written by an export. Move them, or export to another place:",
        ),
    ] {
        let files = exported.first_left_alone.iter().filter(|left| left.reason == reason);
        let list: String = files.map(|left| format!("\n  {}", name(&left.file))).collect();
        if !list.is_empty() {
            text += &format!("\n{heading}{list}");
        }
    }
    text
}

pub async fn import(session: &Session<'_>, given: &Path, prefix: String, overwrite: bool) -> Result<()> {
    let request = Import { path: paths::resolve(given)?, prefix, overwrite };
    let importing = with_progress(async |report| transfer::import(&session.call, request, report).await);
    let imported = importing.await.context("nothing was imported")?;
    let Imported { created, replaced, unchanged, expired, passed_over, folder, revision_before } = &imported;
    if passed_over.count > 0 {
        let more = if passed_over.count > passed_over.first.len() as u64 { ", …" } else { "" };
        session.output.remark(&format!(
            "Passed over {}, as only .md, .markdown and .txt files are read, and no links: {}{more}",
            counted(passed_over.count, "file", "files"),
            name(&passed_over.first.join(", "))
        ));
    }
    let counts = [
        (created, "new"),
        (replaced, "replaced"),
        (unchanged, "unchanged"),
        (expired, "expired and left out"),
    ];
    let counts = counts.iter().filter(|(count, _)| **count > 0);
    let counts: Vec<String> = counts.map(|(count, what)| format!("{} {what}", HumanCount(**count))).collect();
    let sentence = match created + replaced {
        _ if counts.is_empty() => format!("There are no entries in {}.", given.display()),
        0 => format!("Nothing to import: {}.", counts.join(", ")),
        count => {
            let undo = session.how_to_undo(&[folder, "--as-of", &revision_before.to_string()]);
            format!("Imported {}: {}.{undo}", entries(count), counts.join(", "))
        }
    };
    session.output.report(&imported, &sentence)
}

async fn with_progress<T>(work: impl AsyncFnOnce(Report) -> T) -> T {
    let bar = progress::bar("Entries read: {human_pos}");
    let shown = bar.clone();
    let outcome = work(Arc::new(move |step| show(&shown, step))).await;
    bar.finish_and_clear();
    outcome
}

fn show(bar: &ProgressBar, step: Step) {
    let (doing, done, total) = match step {
        Step::Reading { done } => return bar.set_position(done),
        Step::Comparing { done, total } => ("Comparing", done, total),
        Step::Writing { done, total } => ("Writing", done, total),
    };
    if bar.message() != doing {
        bar.set_style(progress::style("{msg} {wide_bar} {human_pos} of {human_len} entries, {eta} left"));
        bar.set_length(total);
        bar.reset();
        bar.set_message(doing);
    }
    bar.set_position(done);
}
