//! The round with the user's git: fetch, merge, commit and push.
//!
//! git never merges, and never writes a file of the folder. A merge by git could stop in conflict, and a checkout that is
//! cut short leaves files that would pass for edits. So each file is merged here, and put in place atomically.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use walkdir::WalkDir;
use worker::{Context, Result, fail, failure};

use super::super::folder::files::{self, DRAFT_PREFIX, OnDisk, Reason};
use super::super::folder::names::{FileNames, key_of};
use super::merging::merge_texts;
use super::note_file::{self, Content, ROOM, bytes_of, content_of};
use super::report::{GitOutcome, Synced};
use super::sealed::RECORDS_FOLDER;
use crate::call::Call;
use crate::memory::notes::has_credential;
use crate::paths;

pub struct Git {
    root: PathBuf,
    /// Ours, inside git's own folder. It exists only during a round, or after one that was cut short.
    scratch: PathBuf,
    /// The folder's lock. Each command inherits it, so it is held while one outlives a killed sync.
    lock: File,
    branch: String,
    /// The remote's name, and its branch.
    upstream: Option<(String, String)>,
}

impl Git {
    pub fn open(root: &Path, lock: File) -> Result<Self> {
        let mut git =
            Self { root: root.into(), scratch: PathBuf::new(), lock, branch: String::new(), upstream: None };
        if !root.join(".git").exists() {
            fail!(
                Invalid,
                "{} is not the top of a git repository, all of which --git would commit; clone one there first",
                root.display()
            );
        }
        let own_folder = root.join(git.run(&["rev-parse", "--git-dir"])?);
        let is_busy =
            ["MERGE_HEAD", "rebase-merge", "rebase-apply"].iter().any(|name| own_folder.join(name).exists());
        let Some(branch) = git.ask(&["symbolic-ref", "--short", "HEAD"])?.filter(|_| !is_busy) else {
            fail!(
                Conflict,
                "{} is in a merge or a rebase, or on no branch; `git status` says what to do",
                root.display()
            );
        };
        (git.branch, git.scratch) = (branch, own_folder.join("sqlite-kv"));
        if git.scratch.exists() {
            remove_lock_files(&own_folder)?;
        }
        std::fs::create_dir_all(&git.scratch).context(git.scratch.display())?;
        Ok(git)
    }

    /// Returns `UpToDate` if it has fetched.
    pub fn fetch(&mut self) -> Result<GitOutcome> {
        let setting = |name| self.ask(&["config", &format!("branch.{}.{name}", self.branch)]);
        let (remote, merged) = (setting("remote")?.unwrap_or("origin".into()), setting("merge")?);
        if self.ask(&["remote", "get-url", "--", &remote])?.is_none() {
            return Ok(GitOutcome::NoRemote);
        }
        if let Err(failure) = self.run(&["fetch", "--quiet", "--", &remote]) {
            return Ok(GitOutcome::NotFetched(failure.message));
        }
        let branches =
            self.run(&["for-each-ref", "--format=%(refname:lstrip=3)", &format!("refs/remotes/{remote}/")])?;
        let branches: Vec<&str> = branches.lines().filter(|name| *name != "HEAD").collect();
        // Clones of an empty repository may each have named the first branch differently.
        let branch = match branches[..] {
            [only] => only,
            _ => merged.as_deref().map_or(&*self.branch, |name| name.trim_start_matches("refs/heads/")),
        };
        self.upstream = Some((remote, branch.to_owned()));
        Ok(GitOutcome::UpToDate)
    }

    /// Merges what was fetched into the files, and moves the branch past it.
    pub async fn merge(&self, call: &Call<'_>, synced: &mut Synced) -> Result<()> {
        // The files may have a part of the commit that an earlier round was merging, so that one is finished first.
        let merging = self.scratch.join("merging");
        let unfinished =
            std::fs::read_to_string(&merging).ok().map(|commit| self.commit_named(&commit)).transpose()?;
        for theirs in unfinished.flatten().into_iter().chain(self.remote_commit()?) {
            let ours = self.commit_named("HEAD")?;
            let base =
                ours.as_ref().map(|ours| self.ask(&["merge-base", ours, &theirs])).transpose()?.flatten();
            if base.as_ref() == Some(&theirs) {
                continue;
            }
            paths::write_private_file(&merging, theirs.as_bytes()).context(merging.display())?;
            let has_renamed = self.merge_files(call, base.as_deref(), &theirs, synced).await?;
            paths::sync_file_system(&self.root)?;
            if base == ours && !has_renamed {
                self.run(&["reset", "--quiet", &theirs])?;
                continue;
            }
            self.stage(Some(&theirs), synced)?;
            let tree = self.run(&["write-tree"])?;
            let parents = ours.iter().chain([&theirs]).flat_map(|parent| ["-p", parent]);
            let commit = self.run(
                &["commit-tree", "-m", "Merge notes", &tree].into_iter().chain(parents).collect::<Vec<_>>(),
            )?;
            self.run(&["update-ref", "-m", "sync: merge", "HEAD", &commit])?;
        }
        Ok(())
    }

    /// Returns true if a file got another name, as its own differs from one here only by case.
    async fn merge_files(
        &self,
        call: &Call<'_>,
        base: Option<&str>,
        theirs: &str,
        synced: &mut Synced,
    ) -> Result<bool> {
        let no_files = self.run_with(&["mktree"], b"", None)?;
        let changed = |kinds| {
            self.list(&[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--ignore-submodules",
                kinds,
                base.unwrap_or(&no_files),
                theirs,
            ])
        };
        let (removed, added, edited) =
            (changed("--diff-filter=D")?, changed("--diff-filter=A")?, changed("--diff-filter=MT")?);
        let base_folder = self.check_out("base", base.unwrap_or(&no_files), removed.iter().chain(&edited))?;
        let their_folder = self.check_out("theirs", theirs, added.iter().chain(&edited))?;

        // No folder is listed until the removals are done.
        let (names, mut has_renamed) = (FileNames::new(&self.root, ROOM)?, false);
        for name in removed.iter().chain(&edited).chain(&added) {
            let (base, theirs) = (content(&base_folder, name)?, content(&their_folder, name)?);
            let file = &if base.is_some() { name.clone() } else { names.place(name)? };
            has_renamed |= file != name;
            let ours = content(&self.root, file)?;
            if ours == theirs {
                continue;
            }
            let is_merged = match (&ours, &theirs) {
                (_, None) if ours == base => files::remove(&self.root, file).map(|()| true)?,
                _ if ours == base || ours.is_none() => {
                    self.put(&their_folder.join(name), file)? && ours == base
                }
                (Some(ours), Some(theirs)) => {
                    self.merge_file(call, file, base.as_deref(), ours, theirs).await?
                }
                _ => false,
            };
            if !is_merged {
                synced.clashes.insert(key_of(file).unwrap_or_else(|| file.clone()));
            }
        }
        Ok(has_renamed)
    }

    /// Returns false on a clash. Ours is kept of a file that is no note, and git's history has theirs.
    async fn merge_file(
        &self,
        call: &Call<'_>,
        file: &str,
        base: Option<&[u8]>,
        ours: &[u8],
        theirs: &[u8],
    ) -> Result<bool> {
        let text = |bytes: &[u8]| match content_of(bytes) {
            Content::Text(text) => Some(text),
            Content::Empty => Some(String::new()),
            _ => None,
        };
        let (base, Some(our_text), Some(their_text)) = (base.and_then(text), text(ours), text(theirs)) else {
            return Ok(false);
        };
        let merged =
            call.look_up(move |store| merge_texts(store, base.as_deref(), &our_text, &their_text)).await?;
        if merged.is_clash && key_of(file).is_none() {
            return Ok(false);
        }
        let is_unchanged = || Ok(content(&self.root, file)?.as_deref() == Some(ours));
        if files::replace(&self.root, file, Some(&bytes_of(&merged.text)), is_unchanged)?.is_some() {
            fail!(
                Busy,
                "{} changed or is a link, so it was not merged; sync again",
                self.root.join(file).display()
            );
        }
        Ok(!merged.is_clash)
    }

    /// Returns false if a folder or a link is in the way.
    fn put(&self, checked_out: &Path, file: &str) -> Result<bool> {
        let path = self.root.join(file);
        if !files::is_reachable(&self.root, file)? || (path.is_dir() && !path.is_symlink()) {
            return Ok(false);
        }
        let putting = paths::create_private_parent(&path).and_then(|()| std::fs::rename(checked_out, &path));
        putting.map(|()| true).context(format_args!("cannot write {}", path.display()))
    }

    /// Writes some files of a commit to a scratch folder, through the user's filters.
    fn check_out<'a>(
        &self,
        name: &str,
        commit: &str,
        files: impl Iterator<Item = &'a String>,
    ) -> Result<PathBuf> {
        let (folder, index) = (self.scratch.join(name), self.scratch.join("index"));
        if folder.exists() {
            std::fs::remove_dir_all(&folder).context(folder.display())?;
        }
        self.run_with(&["read-tree", commit], b"", Some(&index))?;
        let prefix = format!("--prefix={}/", folder.display());
        self.run_with(&["checkout-index", &prefix, "-z", "--stdin"], &with_nuls(files), Some(&index))?;
        Ok(folder)
    }

    pub fn commit(&self, synced: &mut Synced) -> Result<()> {
        if self.stage(None, synced)? {
            self.run(&["commit", "--quiet", "--message", "Sync notes"])?;
        }
        for file in self.list(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"])? {
            if key_of(&file).is_some() {
                synced.left.add(&self.root.join(file), Reason::Ignored);
            }
        }
        Ok(())
    }

    /// Stages every file, except a note that someone has put a credential or conflict markers in. That is staged as
    /// `other` or the last commit has it. Returns false if nothing differs from the last commit.
    fn stage(&self, other: Option<&str>, synced: &mut Synced) -> Result<bool> {
        self.run(&["add", "--all", "--", ".", &format!(":(exclude,glob)**/{DRAFT_PREFIX}*")])?;
        let staged = self.list(&["diff", "--cached", "-z", "--name-only", "--no-renames"])?;
        let mut withheld = BTreeSet::new();
        for (file, key) in staged.iter().filter_map(|file| Some((file, key_of(file)?))) {
            let path = self.root.join(file);
            match OnDisk::at(&path)?.eq(&OnDisk::File).then(|| note_file::read(&path)).transpose()? {
                Some(Content::Text(text)) if has_credential(&key, &text) => {
                    synced.left.add(&path, Reason::Credential)
                }
                Some(Content::Unusable(Reason::ConflictMarkers)) => {}
                _ => continue,
            }
            withheld.insert(file);
        }
        if !withheld.is_empty() {
            let reset =
                ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.run_with(
                &reset.into_iter().chain(other).collect::<Vec<_>>(),
                &with_nuls(withheld.iter().copied()),
                None,
            )?;
        }
        // The records must travel, even if the user's git ignores hidden files.
        let is_ignored =
            self.ask(&["check-ignore", "--no-index", &format!("{RECORDS_FOLDER}/key")])?.is_some();
        if is_ignored && self.root.join(RECORDS_FOLDER).exists() {
            self.run(&["add", "--all", "--force", RECORDS_FOLDER])?;
            return Ok(self.ask(&["diff", "--cached", "--quiet"])?.is_none());
        }
        Ok(staged.len() > withheld.len())
    }

    pub fn push(&self) -> Result<GitOutcome> {
        let Some((remote, branch)) = &self.upstream else { return Ok(GitOutcome::NoRemote) };
        if self.commit_named("HEAD")? == self.remote_commit()? {
            return Ok(GitOutcome::UpToDate);
        }
        let pushing = self.run(&[
            "push",
            "--quiet",
            "--set-upstream",
            "--",
            remote,
            &format!("HEAD:refs/heads/{branch}"),
        ]);
        Ok(pushing.map_or_else(|failure| GitOutcome::NotPushed(failure.message), |_| GitOutcome::Pushed))
    }

    pub fn finish(self) -> Result<()> {
        std::fs::remove_dir_all(&self.scratch).context(self.scratch.display())
    }

    fn remote_commit(&self) -> Result<Option<String>> {
        let Some((remote, branch)) = &self.upstream else { return Ok(None) };
        self.commit_named(&format!("refs/remotes/{remote}/{branch}"))
    }

    fn commit_named(&self, name: &str) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    /// For a command whose failure is an answer.
    fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.output(arguments, self.lock.try_clone()?, None)?;
        // git dies with 128, which is also how it says that a reference is not symbolic.
        if output.status.code().is_none_or(|code| code == 128 && arguments[0] != "symbolic-ref") {
            return text_of(arguments, output).map(Some);
        }
        Ok(text_of(arguments, output).ok())
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        text_of(arguments, self.output(arguments, self.lock.try_clone()?, None)?)
    }

    fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.split_terminator('\0').map(str::to_owned).collect())
    }

    fn run_with(&self, arguments: &[&str], input: &[u8], index: Option<&Path>) -> Result<String> {
        let mut file = tempfile::tempfile_in(&self.scratch).context(self.scratch.display())?;
        file.write_all(input).and_then(|()| file.rewind()).context(self.scratch.display())?;
        text_of(arguments, self.output(arguments, file, index)?)
    }

    fn output(&self, arguments: &[&str], input: File, index: Option<&Path>) -> Result<Output> {
        let mut git = Command::new("git");
        // These are set in a git hook, for another repository.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        git.envs(index.map(|index| ("GIT_INDEX_FILE", index)))
            .current_dir(&self.root)
            .args(arguments)
            .stdin(input);
        git.output()
            .map_err(|error| failure!(Unavailable, "cannot run git: {error}; install it, or leave out --git"))
    }
}

fn text_of(arguments: &[&str], output: Output) -> Result<String> {
    if !output.status.success() {
        let command = arguments.iter().find(|argument| !argument.starts_with('-')).unwrap_or(&"");
        fail!(Unavailable, "git {command} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    let text = String::from_utf8(output.stdout)
        .map_err(|_| failure!(Invalid, "a file's name in the repository is not UTF-8; rename it"))?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

fn with_nuls<'a>(files: impl Iterator<Item = &'a String>) -> Vec<u8> {
    files.flat_map(|file| file.bytes().chain([0])).collect()
}

/// A file's bytes, or a link's target, as git compares them.
fn content(root: &Path, file: &str) -> Result<Option<Vec<u8>>> {
    let path = root.join(file);
    let read = match OnDisk::inside(root, file)? {
        OnDisk::File => std::fs::read(&path),
        OnDisk::Other if files::is_reachable(root, file)? && path.is_symlink() => {
            std::fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes())
        }
        _ => return Ok(None),
    };
    read.map(Some).context(format_args!("cannot read {}", path.display()))
}

/// A git that was killed leaves these, and every later one then refuses to run.
fn remove_lock_files(own_folder: &Path) -> Result<()> {
    let inside = WalkDir::new(own_folder).into_iter().filter_entry(|found| found.file_name() != "objects");
    for found in inside.flatten().filter(|found| {
        found.file_type().is_file() && found.path().extension().is_some_and(|end| end == "lock")
    }) {
        std::fs::remove_file(found.path()).context(found.path().display())?;
    }
    Ok(())
}
