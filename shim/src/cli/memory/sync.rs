//! `sync`.

use engine::transfer::{self, Action, GitOutcome, Reason, SyncRequest, Synced};
use engine::{Result, fail, paths};
use indicatif::HumanCount;

use super::session::{Need, Session};
use super::transfer::{describe_left_files, progress_bar};
use crate::cli::arguments::StoreFlags;
use crate::wording::{self, counted, entries, name};

const HISTORY_REMAINS: &str = "A purge or an erasure was synced, and each machine applies it at its next sync. \
git's history still has the text, as may the old versions that Dropbox or Syncthing keep.";

pub fn sync(flags: &StoreFlags, request: SyncRequest) -> Result<()> {
    let (dry_run, git, prefix) = (request.dry_run, request.git, request.prefix.clone());
    let request = SyncRequest { folder: paths::resolve(&request.folder)?, ..request };
    flags.with_store(if dry_run { Need::ReadIfAny } else { Need::Create }, async |session| {
        let (bar, report) = progress_bar();
        let synced = transfer::sync(&session.call, request, report).await;
        bar.finish_and_clear();
        let synced = synced?;
        session.output.report(&synced, &summary(&synced, dry_run))?;
        if dry_run && git {
            session.output.remark("A dry run does not fetch, so the remote may have more.");
        }
        remark(session, &synced, &prefix, dry_run);
        check_is_whole(&synced)
    })
}

fn summary(synced: &Synced, dry_run: bool) -> String {
    let side = |title: &str, actions: &[Action]| {
        let counts = actions.iter().filter_map(|action| {
            Some(format!("{} {}", HumanCount(*synced.counts.get(action)?), word(*action)))
        });
        Some(counts.collect::<Vec<_>>().join(", "))
            .filter(|counts| !counts.is_empty())
            .map(|counts| format!("{title}: {counts}."))
    };
    let store = side("Store", &[Action::Created, Action::Changed, Action::Moved, Action::Deleted]);
    let mut sentences: Vec<String> =
        store.into_iter().chain(side("Folder", &[Action::Written, Action::Removed])).collect();
    if sentences.is_empty() {
        sentences.push("No note differs.".into());
    } else if dry_run {
        sentences.insert(0, "This is a dry run.".into());
    }
    sentences.extend(matches!(synced.git, Some(GitOutcome::Pushed)).then(|| "Pushed.".into()));
    let mut text = sentences.join(" ");
    for change in synced.first_changes.iter().filter(|_| dry_run) {
        text += &format!("\n  {:<7}  {}", word(change.action), name(&change.key));
    }
    if !synced.clashes.is_empty() {
        let list: String = synced.clashes.iter().map(|key| format!("\n  {}", name(key))).collect();
        text += &format!(
            "\nChanged on both sides, and not merged. Both changes are kept, so look at each:{list}"
        );
    }
    text
}

fn word(action: Action) -> &'static str {
    match action {
        Action::Created => "new",
        Action::Changed => "changed",
        Action::Moved => "moved",
        Action::Deleted => "deleted",
        Action::Written => "written",
        Action::Removed => "removed",
    }
}

fn remark(session: &Session, synced: &Synced, prefix: &str, dry_run: bool) {
    let output = &session.output;
    if synced.stayed > 0 {
        let stayed = entries(synced.stayed);
        output.remark(&format!(
            "Kept on this machine: {stayed} with an expiry, a credential, no plain text or too long a key."
        ));
    }
    if matches!(synced.git, Some(GitOutcome::NoRemote)) {
        output.remark(
            "The repository has no remote, so nothing was pushed. `git remote add origin URL` gives it one.",
        );
    }
    if dry_run {
        return;
    }
    if synced.has_removals {
        output.remark(HISTORY_REMAINS);
    } else if session.features.history && synced.counts.contains_key(&Action::Deleted) {
        let options = ["--as-of", &synced.revision_before.to_string(), "--by", "sync"];
        output.remark(&format!(
            "To undo what this did to the store: {}",
            session.flags.shell_command("undo", prefix, &options)
        ));
    }
}

fn check_is_whole(synced: &Synced) -> Result<()> {
    let mut problems = Vec::new();
    if let Some(GitOutcome::NotFetched(cause) | GitOutcome::NotPushed(cause)) = &synced.git {
        problems.push(format!(
            "the changes are committed here, and a later sync will push them; {}",
            wording::lines(cause)
        ));
    }
    if synced.left.left_alone > 0 {
        let count = counted(synced.left.left_alone, "file was", "files were");
        problems.push(format!(
            "{count} left alone, and the rest is synced.{}",
            describe_left_files(&synced.left, advice)
        ));
    }
    if !problems.is_empty() {
        fail!(Conflict, "{}", problems.join("\nAlso, "));
    }
    Ok(())
}

fn advice(reason: Reason) -> &'static str {
    match reason {
        Reason::InTheWay => "A link or a folder has a note's name. Move it away",
        Reason::NameRefused => "This file system refuses the name. Rename the key with `mv`",
        Reason::Unreadable => {
            "Empty, over 1 MiB, unreadable or not text. Save it as UTF-8, or delete it to delete the note"
        }
        Reason::ConflictMarkers => "It has git's conflict markers. Edit them out",
        Reason::Removed => {
            "It has text that was purged or erased. The machine that wrote it takes that out at its next sync. \
             If none does, delete those lines or the file. If you wrote them again on purpose, pass --force"
        }
        Reason::EntryStays => {
            "The store's entry has changed too, and stays here, as it has an expiry or a credential or is no plain text. \
             `erase` the credential, or `rm` the entry to take the file's text"
        }
        Reason::Credential => {
            "Not committed, as it seems to hold a credential. Take that out, or commit it yourself"
        }
        Reason::Ignored => {
            "git ignores it, so no other machine gets it. `git add --force` it, or move it away"
        }
        Reason::NotMerged => {
            "Both sides changed it, and it is no note, so this machine's is kept. git's history has the other"
        }
        _ => "It was saved during the sync. Sync again",
    }
}
