//! Keeps the store and a folder of Markdown files in step, both ways. Another program carries the folder.
//!
//! A `pass` compares both sides with the bases in the store's `ledger`. It follows `moves`, and makes a `decision` on
//! each note that differs. Purges and erasures travel as `removals`, in `sealed` records, and `erasing` applies them.
//! `git` wraps a pass in a fetch
//! and a push.

mod decision;
mod erasing;
mod git;
mod ledger;
mod merging;
mod moves;
mod note_file;
mod pass;
mod removals;
mod report;
mod scan;
mod sealed;

pub use report::{Action, GitOutcome, Synced};
pub use sealed::RECORDS_FOLDER;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use worker::{Context, Kind, Result, fail};

use super::folder::hash;
use super::manifest::MANIFEST_FILE;
use super::progress::OnProgress;
use crate::call::Call;
use crate::memory::{self, migrate};
use crate::paths;
use crate::runtime::Work;
use git::Git;
use ledger::Ledger;
use pass::Pass;

/// The author that history records for what a sync does to the store.
const AUTHOR: &str = "sync";

/// How often a round starts again when another machine has pushed first.
const PUSH_ATTEMPTS: usize = 3;

/// How long to wait for another sync of the same folder.
const LOCK_WAIT: Duration = Duration::from_secs(10);

pub struct SyncRequest {
    pub folder: PathBuf,
    /// The folder of the store to sync, or empty. Keys keep their full names.
    pub prefix: String,
    pub git: bool,
    pub dry_run: bool,
    /// Take the folder as it is, even if it has lost most of its notes, or has text that was purged.
    pub force: bool,
    /// First forget how the folder was left, so that neither side's deletions count.
    pub anew: bool,
}

/// Blocks the calling thread while it reads and writes files, and while git runs.
pub async fn sync(call: &Call<'_>, request: SyncRequest, report: OnProgress) -> Result<Synced> {
    let call = &call.renewed().signed_by(Some(AUTHOR));
    let request = SyncRequest { folder: checked(&request.folder, call.engine.store_path())?, ..request };
    let lock = lock(&request.folder)?;
    let mut synced = Synced::default();
    if !request.dry_run {
        change_ledger(call, &request.folder, |_| {}, request.anew).await?;
    }
    synced.revision_before = memory::revision(call).await?;
    if request.git && !request.dry_run {
        round_with_git(call, &request, Git::open(&request.folder, lock)?, &report, &mut synced).await?;
    } else {
        merge_both_sides(call, &request, &report, &mut synced).await?;
    }
    Ok(synced)
}

async fn round_with_git(
    call: &Call<'_>,
    request: &SyncRequest,
    mut git: Git,
    report: &OnProgress,
    synced: &mut Synced,
) -> Result<()> {
    let folder = request.folder.clone();
    let unpushed = call.read(Work::Read, move |store| Ledger::read(store, &folder)).await?.unpushed;
    // A new clone lacks what the old one never pushed, which must not pass for deletions.
    if let Some(commit) = unpushed
        && git.commit_named(&commit)?.is_none()
    {
        change_ledger(call, &request.folder, |ledger| ledger.unpushed = None, true).await?;
    }
    for _ in 0..PUSH_ATTEMPTS {
        let fetched = git.fetch()?;
        git.merge(call, synced).await?;
        merge_both_sides(call, request, report, synced).await?;
        git.commit(synced)?;
        synced.git = Some(if let GitOutcome::UpToDate = fetched { git.push()? } else { fetched });
        if !matches!(synced.git, Some(GitOutcome::NotPushed(_))) {
            break;
        }
    }
    let is_pushed = matches!(synced.git, Some(GitOutcome::Pushed | GitOutcome::UpToDate));
    let unpushed = git.commit_named("HEAD")?.filter(|_| !is_pushed);
    change_ledger(call, &request.folder, move |ledger| ledger.unpushed.clone_from(&unpushed), false).await
}

/// With `anew`, it also forgets how the notes were left.
async fn change_ledger(
    call: &Call<'_>,
    folder: &Path,
    change: impl Fn(&mut Ledger) + Send + 'static,
    anew: bool,
) -> Result<()> {
    let folder = folder.to_owned();
    call.write(move |store| {
        migrate(store)?;
        let mut ledger = Ledger::read(store, &folder)?;
        change(&mut ledger);
        let ledger = ledger.saved(store, &folder)?;
        if anew { ledger.forget_notes(store) } else { Ok(()) }
    })
    .await
}

async fn merge_both_sides(
    call: &Call<'_>,
    request: &SyncRequest,
    report: &OnProgress,
    synced: &mut Synced,
) -> Result<()> {
    loop {
        match Pass::start(call, request, report, synced).await?.run().await {
            // A purge or an erasure was made during the pass, or by it.
            Err(failure) if failure.kind == Kind::Stale => {}
            Ok(pass::End::RunAgain) => {}
            outcome => return outcome.map(drop),
        }
    }
}

/// The folder's one name, by which the store remembers it.
fn checked(folder: &Path, store: &Path) -> Result<PathBuf> {
    if folder.is_file() {
        fail!(Invalid, "{} is a file; give a folder", folder.display());
    }
    if folder.join(MANIFEST_FILE).exists() {
        fail!(
            Invalid,
            "{} is an export, which is not kept in step; import it if it has anything new, and sync another folder",
            folder.display()
        );
    }
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    let rest = folder.strip_prefix(existing).unwrap_or(folder);
    let folder: PathBuf = paths::canonical(existing)?.components().chain(rest.components()).collect();
    if paths::canonical(store).is_ok_and(|store| store.starts_with(&folder)) {
        fail!(
            Invalid,
            "the store is inside {}, which would carry all of it and could damage it; sync another folder",
            folder.display()
        );
    }
    Ok(folder)
}

/// The file is outside the folder, which would carry it to other machines.
fn lock(folder: &Path) -> Result<File> {
    let path = paths::in_cache_folder("sync")?.join(hash(folder.as_os_str().as_encoded_bytes()));
    let opening = paths::create_private_parent(&path)
        .and_then(|()| paths::private_file().read(true).create(true).open(&path));
    let (file, began) = (opening.context(format_args!("cannot create {}", path.display()))?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_WAIT => {
                std::thread::sleep(Duration::from_millis(50))
            }
            Err(TryLockError::WouldBlock) => {
                fail!(
                    Busy,
                    "another sync of {} is still running; try again when it has finished",
                    folder.display()
                )
            }
            Err(TryLockError::Error(error)) => {
                return Err(error).context(format_args!("cannot lock {}", path.display()));
            }
        }
    }
}
