//! Runs the user's git in one repository.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use walkdir::WalkDir;
use worker::{Context, Result, fail, failure};

pub struct Repository {
    pub root: PathBuf,
    /// Ours, inside git's own folder.
    pub scratch: PathBuf,
    /// The folder's lock. Each command inherits it, so it is held while one outlives a killed sync.
    lock: File,
}

/// It is in the scratch folder while a round runs, and so after one that was killed.
const RUNNING: &str = "running";

impl Repository {
    pub fn open(root: &Path, lock: File) -> Result<Self> {
        if !root.join(".git").exists() {
            fail!(
                Invalid,
                "{} is not the top of a git repository; clone one there first, or leave out --git",
                root.display()
            );
        }
        let own_folder =
            root.join(text_of(&[], output(root, &["rev-parse", "--git-dir"], lock.try_clone()?, None)?)?);
        if ["MERGE_HEAD", "rebase-merge", "rebase-apply"].iter().any(|name| own_folder.join(name).exists()) {
            fail!(
                Conflict,
                "{} is in a merge or a rebase; `git status` says how to finish it",
                root.display()
            );
        }
        let scratch = own_folder.join("sqlite-kv");
        if scratch.join(RUNNING).exists() {
            remove_lock_files(&own_folder)?;
        }
        std::fs::create_dir_all(&scratch)
            .and_then(|()| File::create(scratch.join(RUNNING)))
            .context(scratch.display())?;
        Ok(Self { root: root.into(), scratch, lock })
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        text_of(arguments, output(&self.root, arguments, self.lock.try_clone()?, None)?)
    }

    /// For a command whose failure is an answer. git dies with 128 on a real error.
    pub fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = output(&self.root, arguments, self.lock.try_clone()?, None)?;
        if matches!(output.status.code(), Some(1..128)) {
            Ok(None)
        } else {
            text_of(arguments, output).map(Some)
        }
    }

    /// For a command that ends each name with NUL.
    pub fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Gives the command these names on stdin, and perhaps another index than the repository's.
    pub fn run_on(&self, arguments: &[&str], names: &[&String], index: Option<&Path>) -> Result<String> {
        let bytes: Vec<u8> = names.iter().flat_map(|name| name.bytes().chain([0])).collect();
        let mut file = tempfile::tempfile_in(&self.scratch).context(self.scratch.display())?;
        file.write_all(&bytes).and_then(|()| file.rewind()).context(self.scratch.display())?;
        text_of(arguments, output(&self.root, arguments, file, index)?)
    }

    pub fn commit_named(&self, name: &str) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.ask(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.scratch.join(RUNNING));
    }
}

fn output(root: &Path, arguments: &[&str], input: File, index: Option<&Path>) -> Result<Output> {
    let mut git = Command::new("git");
    // These are set in a git hook, for another repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.envs(index.map(|index| ("GIT_INDEX_FILE", index))).env("GIT_LITERAL_PATHSPECS", "1");
    let running = git.current_dir(root).args(arguments).stdin(input).output();
    running.map_err(|error| failure!(Unavailable, "cannot run git: {error}; install it, or leave out --git"))
}

fn text_of(arguments: &[&str], output: Output) -> Result<String> {
    if !output.status.success() {
        let command = ["git"].iter().chain(arguments.first()).copied().collect::<Vec<_>>().join(" ");
        fail!(Unavailable, "{command} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    let Ok(text) = String::from_utf8(output.stdout) else {
        fail!(Invalid, "a file's name in the repository is not UTF-8; rename it")
    };
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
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
