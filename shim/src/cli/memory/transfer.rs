//! `export` and `import`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use engine::transfer::{
    self, Export, Exported, Import, ImportOptions, Imported, Left, OnProgress, Reason, Step,
};
use engine::{Context, Result, fail, memory, paths};
use indicatif::{HumanCount, ProgressBar};

use super::session::{Need, Session};
use crate::cli::arguments::StoreFlags;
use crate::cli::progress;
use crate::wording::{counted, entries, name};

pub async fn export(session: &Session<'_>, given: &Path, prefix: String, overwrite: bool) -> Result<()> {
    if given == Path::new("-") {
        fail!(Invalid, "export does not write to stdout; give a folder, or a name that ends in .jsonl");
    }
    let path = paths::resolve(given)?;
    let request = Export { path: path.clone(), prefix, overwrite };
    let (bar, report) = progress_bar();
    let exported = transfer::export(&session.call, request, report).await;
    bar.finish_and_clear();
    let exported = exported?;
    if exported.other_notes.count > 0 {
        let notes = name(&exported.other_notes.to_string());
        session.output.remark(&format!(
            "These notes are no part of the export, but an import would read them: {notes}"
        ));
    }
    let Exported { entries: count, written, removed, left: Left { left_alone, .. }, .. } = exported;
    let files = format!("{} written, {} removed", counted(written, "file", "files"), HumanCount(removed));
    if left_alone == 0 {
        let kind = if path.is_dir() { "the folder " } else { "" };
        let sentence = format!("Exported {} to {kind}{}: {files}.", entries(count), given.display());
        return session.output.report(&exported, &sentence);
    }
    if session.output.is_json {
        session.output.json(&exported)?;
    }
    let (left_alone, list) = (HumanCount(left_alone), describe_left_files(&exported.left, advice));
    fail!(Conflict, "the export is not whole: {files}, {left_alone} left alone.{list}")
}

fn advice(reason: Reason) -> &'static str {
    match reason {
        Reason::Edited => {
            "Edited since the last export. Keep an edit with `import --overwrite FILE`, \
             or drop them all with `export --overwrite`. To take edits as they come, `sync` another folder"
        }
        Reason::InTheWay => {
            "In the way, and not written by an export, so never replaced. Move or delete them, or export to another place"
        }
        Reason::NameRefused => {
            "Not written, as this file system refuses their names. Rename those keys with `mv`, or export to a .jsonl file"
        }
        _ => {
            "Edited since the last export, and changed or deleted in the store too. Compare them first: \
             `import --overwrite FILE` replaces what the store has, and `export --overwrite` drops every edit"
        }
    }
}

/// The files that were left, under the advice for each reason.
pub fn describe_left_files(left: &Left, advice: fn(Reason) -> &'static str) -> String {
    let mut files: BTreeMap<Reason, String> = BTreeMap::new();
    for left in &left.first_left_alone {
        *files.entry(left.reason).or_default() += &format!("\n  {}", name(&left.file));
    }
    files.into_iter().map(|(reason, list)| format!("\n{}:{list}", advice(reason))).collect()
}

pub fn import(
    flags: &StoreFlags,
    given: &Path,
    prefix: String,
    any_size: bool,
    options: ImportOptions,
) -> Result<()> {
    const OUTCOME: &str = "nothing was imported";
    let (is_unfiled, (bar, report)) = (prefix.is_empty() && given.is_dir(), progress_bar());
    // The files are read first, so that a bad one makes no store.
    let read = Import::read(&paths::resolve(given)?, prefix, any_size, report);
    let outcome = read.context(OUTCOME).and_then(|import| {
        flags.with_store(if options.dry_run { Need::ReadIfAny } else { Need::Create }, async |session| {
            let imported = transfer::import(&session.call, import, options).await.context(OUTCOME)?;
            bar.finish_and_clear();
            print_imported(session, &imported, given, options.dry_run)?;
            if is_unfiled
                && let Some(project) = memory::project_folder(&session.call).await?
                && !given.join(&project).exists()
            {
                session.output.remark(&format!(
                    "A model here is shown only the notes under {project} and user/. --prefix {project} puts these there."
                ));
            }
            Ok(())
        })
    });
    bar.finish_and_clear();
    outcome
}

fn print_imported(session: &Session, imported: &Imported, given: &Path, dry_run: bool) -> Result<()> {
    let Imported { created, replaced, unchanged, expired, passed_over, folder, revision_before, keys } =
        imported;
    if passed_over.count > 0 {
        session.output.remark(&format!(
            "Passed over {}. Only .md, .markdown and .txt files are read, and no links, hidden names, what git ignores, \
             packages, build files, or a client's index and tool output. To import such a file, a hidden note or folder, a .jsonl file or an exported folder, \
             name it by itself.",
            name(&passed_over.to_string())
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
        count if dry_run => {
            let list: String = keys.iter().map(|key| format!("\n  {}", name(key))).collect();
            let more = if count > keys.len() as u64 { "\n  …" } else { "" };
            format!("Would import {}: {}.{list}{more}", entries(count), counts.join(", "))
        }
        count => {
            let undo = session.how_to_rewind(folder, *revision_before);
            format!("Imported {}: {}.{undo}", entries(count), counts.join(", "))
        }
    };
    session.output.report(&imported, &sentence)
}

pub fn progress_bar() -> (ProgressBar, OnProgress) {
    let bar = progress::bar("Entries read: {human_pos}");
    (bar.clone(), Arc::new(move |step| show(&bar, step)))
}

fn show(bar: &ProgressBar, step: Step) {
    let (doing, done, total) = match step {
        Step::Reading { done } => return bar.set_position(done),
        Step::Comparing { done, total } => ("Comparing", done, total),
        Step::Writing { done, total } => ("Writing", done, total),
    };
    if bar.message() != doing {
        bar.reset();
        bar.set_message(doing);
        bar.set_style(progress::style("{msg} {wide_bar} {human_pos} of {human_len}, {eta} left"));
    }
    bar.set_length(total);
    bar.set_position(done);
}
