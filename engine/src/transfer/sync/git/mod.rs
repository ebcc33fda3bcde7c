//! The round with the user's git: fetch, merge, commit and push.
//!
//! git never merges, and never writes a file of the folder. A merge by git could stop in conflict, and a checkout that is
//! cut short leaves files that would pass for edits. So `files` merges each one, and puts it in place atomically.

mod command;
mod files;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use worker::{Context, Result, fail};

use super::note_file::{self, Content};
use super::report::{GitOutcome, Synced};
use super::sealed::RECORDS_FOLDER;
use crate::call::Call;
use crate::memory::notes::has_credential;
use crate::paths;
use crate::transfer::folder::files::{OnDisk, Reason};
use crate::transfer::folder::names::key_of;
use command::Repository;

/// The remote's commit that was last merged or pushed. If the remote no longer has it, its history was rewritten.
const LAST_SYNCED: &str = "refs/sqlite-kv/synced";

pub struct Git {
    git: Repository,
    branch: String,
    /// The remote's name, and its branch.
    upstream: Option<(String, String)>,
    /// The files that are no notes, and of which the other side's change was not taken.
    unmerged: BTreeSet<String>,
}

impl Git {
    pub fn open(root: &Path, lock: File) -> Result<Self> {
        let git = Repository::open(root, lock)?;
        let Some(branch) = git.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"])? else {
            fail!(Conflict, "{} is on no branch; `git status` says how to get back to one", root.display());
        };
        Ok(Self { git, branch, upstream: None, unmerged: BTreeSet::new() })
    }

    pub fn commit_named(&self, name: &str) -> Result<Option<String>> {
        self.git.commit_named(name)
    }

    /// Returns `UpToDate` if it has fetched.
    pub fn fetch(&mut self) -> Result<GitOutcome> {
        let setting = |name| format!("branch.{}.{name}", self.branch);
        let remote = self.git.ask(&["config", &setting("remote")])?.unwrap_or("origin".into());
        if !self.git.run(&["remote"])?.lines().any(|name| name == remote) {
            return Ok(GitOutcome::NoRemote);
        }
        if let Err(failure) = self.git.run(&["fetch", "--quiet", "--prune", "--", &remote]) {
            return Ok(GitOutcome::NotFetched(failure.message));
        }
        let tracked = self.git.ask(&["config", &setting("merge")])?;
        let branch = self.remote_branch(&remote, tracked.as_deref())?;
        if tracked != Some(format!("refs/heads/{branch}")) {
            self.git.run(&["config", &setting("remote"), &remote])?;
            self.git.run(&["config", &setting("merge"), &format!("refs/heads/{branch}")])?;
        }
        self.upstream = Some((remote, branch));
        Ok(GitOutcome::UpToDate)
    }

    /// The one that ours tracks, or is named as. If the remote has instead just one other, that was renamed, or two
    /// clones of an empty repository named their first branch differently.
    fn remote_branch(&self, remote: &str, tracked: Option<&str>) -> Result<String> {
        let folder = format!("refs/remotes/{remote}/");
        let listed = self.git.run(&["for-each-ref", "--format=%(refname)", &folder])?;
        let branches: Vec<&str> = listed
            .lines()
            .filter_map(|name| name.strip_prefix(&folder))
            .filter(|name| *name != "HEAD")
            .collect();
        let is_new_branch = |other: &str| -> Result<bool> {
            let Some(ours) = self.commit_named("HEAD")?.filter(|_| tracked.is_none()) else {
                return Ok(false);
            };
            Ok(self.git.ask(&["merge-base", &ours, &format!("{folder}{other}")])?.is_some())
        };
        Ok(match branches[..] {
            [only] if !is_new_branch(only)? => only,
            _ => tracked.map_or(&*self.branch, |name| name.trim_start_matches("refs/heads/")),
        }
        .to_owned())
    }

    /// Merges what was fetched into the files, and moves the branch past it.
    pub async fn merge(&mut self, call: &Call<'_>, synced: &mut Synced) -> Result<()> {
        // The files may have a part of the commit that an earlier round was merging, so that one is finished first.
        let merging = self.git.scratch.join("merging");
        let unfinished =
            std::fs::read_to_string(&merging).ok().map(|commit| self.commit_named(&commit)).transpose()?;
        for theirs in unfinished.flatten().into_iter().chain(self.remote_commit()?) {
            if self.commit_named("HEAD")?.as_ref() != Some(&theirs) {
                paths::write_private_file(&merging, theirs.as_bytes()).context(merging.display())?;
                self.merge_commit(call, &theirs, synced).await?;
            }
            self.git.run(&["update-ref", LAST_SYNCED, &theirs])?;
        }
        if merging.exists() { std::fs::remove_file(&merging).context(merging.display()) } else { Ok(()) }
    }

    async fn merge_commit(&mut self, call: &Call<'_>, theirs: &str, synced: &mut Synced) -> Result<()> {
        let (git, ours) = (&self.git, self.commit_named("HEAD")?);
        let common = ours.as_ref().map(|ours| git.ask(&["merge-base", ours, theirs])).transpose()?.flatten();
        // Someone has taken commits off the remote, perhaps for a secret in them, so ours must not bring them back.
        let dropped = match (self.commit_named(LAST_SYNCED)?, &ours) {
            (Some(last), Some(ours))
                if git.is_ancestor(&last, ours)? && !git.is_ancestor(&last, theirs)? =>
            {
                Some(last)
            }
            _ => None,
        };
        let is_behind = common.as_deref() == Some(theirs);
        if is_behind && dropped.is_none() {
            return Ok(());
        }
        let base = dropped.as_ref().filter(|_| !is_behind).or(common.as_ref());
        let merged = files::merge(git, call, base.map(String::as_str), theirs).await?;
        for file in merged.clashes {
            match key_of(&file) {
                Some(key) => synced.clashes.insert(key),
                None => self.unmerged.insert(file),
            };
        }
        let ours = ours.filter(|_| dropped.is_none());
        if (ours.is_none() || ours == common) && !merged.has_renamed {
            return self.git.run(&["reset", "--quiet", theirs]).map(drop);
        }
        let withheld = self.stage(merged.added, synced)?;
        if !withheld.is_empty() {
            let reset = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", theirs];
            self.git.run_on(&reset, &withheld.iter().map(|(file, _)| file).collect::<Vec<_>>(), None)?;
        }
        let tree = self.git.run(&["write-tree"])?;
        let mut commit = vec!["commit-tree", "-m", "Merge notes", &tree];
        commit.extend(ours.as_deref().into_iter().chain([theirs]).flat_map(|parent| ["-p", parent]));
        self.git.run(&["update-ref", "-m", "sync: merge", "HEAD", &self.git.run(&commit)?]).map(drop)
    }

    pub fn commit(&self, synced: &mut Synced) -> Result<()> {
        let root = &self.git.root;
        for (file, _) in
            self.stage(Vec::new(), synced)?.iter().filter(|(_, reason)| *reason == Reason::Credential)
        {
            synced.left.add(&root.join(file), Reason::Credential);
        }
        if self.git.ask(&["diff", "--cached", "--quiet"])?.is_none() {
            self.git.run(&["commit", "--quiet", "--message", "Sync notes"])?;
        }
        let ignored = self.git.list(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"])?;
        ignored
            .iter()
            .filter(|file| key_of(file).is_some())
            .for_each(|file| synced.left.add(&root.join(file), Reason::Ignored));
        self.unmerged.iter().for_each(|file| synced.left.add(&root.join(file), Reason::NotMerged));
        Ok(())
    }

    /// Stages the notes, the records, and the other files that git has already or that are in `also`. An editor's
    /// swap files and trash are none of those. Returns the notes that are not staged, as they must not travel.
    fn stage(&self, also: Vec<String>, synced: &Synced) -> Result<Vec<(String, Reason)>> {
        let list = |options: &[&str]| self.git.list(&[&["ls-files", "-z"], options].concat());
        let new_notes =
            list(&["--others", "--exclude-standard"])?.into_iter().filter(|file| key_of(file).is_some());
        let new_records =
            list(&["--others", "--", RECORDS_FOLDER])?.into_iter().filter(|file| !file.contains("/."));
        let changed: BTreeSet<String> =
            list(&["--modified"])?.into_iter().chain(also).chain(new_notes).chain(new_records).collect();
        let (mut staged, mut withheld) = (Vec::new(), Vec::new());
        for file in &changed {
            match self.reason_to_withhold(file, synced)? {
                Some(reason) => withheld.push((file.clone(), reason)),
                None => staged.push(file),
            }
        }
        // A file that is gone comes first, as another may differ from it only by case.
        staged.sort_by_cached_key(|file| self.git.root.join(file).exists());
        if !staged.is_empty() {
            self.git.run_on(
                &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
                &staged,
                None,
            )?;
        }
        Ok(withheld)
    }

    fn reason_to_withhold(&self, file: &str, synced: &Synced) -> Result<Option<Reason>> {
        let path = self.git.root.join(file);
        let (Some(key), OnDisk::File) = (key_of(file), OnDisk::at(&path)?) else { return Ok(None) };
        Ok(match note_file::read(&path)? {
            Content::Text(text) if has_credential(&key, &text) => Some(Reason::Credential),
            Content::Unusable(reason) => Some(reason),
            Content::Empty => Some(Reason::Unreadable),
            _ => synced.with_removed_text.contains(file).then_some(Reason::Removed),
        })
    }

    pub fn push(&self) -> Result<GitOutcome> {
        let Some((remote, branch)) = &self.upstream else { return Ok(GitOutcome::NoRemote) };
        if self.commit_named("HEAD")? == self.remote_commit()? {
            return Ok(GitOutcome::UpToDate);
        }
        if let Err(failure) =
            self.git.run(&["push", "--quiet", "--", remote, &format!("HEAD:refs/heads/{branch}")])
        {
            return Ok(GitOutcome::NotPushed(failure.message));
        }
        self.git.run(&["update-ref", LAST_SYNCED, "HEAD"]).map(|_| GitOutcome::Pushed)
    }

    fn remote_commit(&self) -> Result<Option<String>> {
        let Some((remote, branch)) = &self.upstream else { return Ok(None) };
        self.commit_named(&format!("refs/remotes/{remote}/{branch}"))
    }
}
