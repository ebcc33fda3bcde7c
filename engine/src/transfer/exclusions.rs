//! What lies in a repository or a client's folder, and is nobody's note: what git ignores, installed packages,
//! build files, and the output of tools, which can hold secrets.

use std::path::{Path, PathBuf};

use walkdir::DirEntry;
use worker::Result;

use crate::base::git_ignore::GitIgnore;
use crate::paths;

const EXCLUDED_FOLDERS: [&str; 5] =
    ["node_modules", "site-packages", "paste-cache", "tool-results", "tool-outputs"];

/// Programs read these, though they end in `.txt`.
const EXCLUDED_FILES: [&str; 3] = ["CMakeLists.txt", "requirements.txt", "robots.txt"];

/// Each holds a folder for each project, in which only `memory` has notes.
const CLIENT_FOLDERS: [&str; 2] = [".claude/projects", ".gemini/tmp"];

pub struct Exclusions {
    given_root: PathBuf,
    root: PathBuf,
    git: GitIgnore,
}

impl Exclusions {
    pub fn of(given_root: &Path) -> Result<Self> {
        let root = paths::canonical(given_root)?;
        Ok(Self { git: GitIgnore::of(&root)?, given_root: given_root.to_owned(), root })
    }

    pub fn has(&mut self, found: &DirEntry) -> bool {
        let relative = found.path().strip_prefix(&self.given_root).unwrap_or(found.path());
        let (name, is_folder) = (found.file_name(), found.file_type().is_dir());
        let is_beside_memory = || {
            let path = self.root.join(relative);
            let outer = path.ancestors().nth(2).unwrap_or(&path);
            name != "memory" && CLIENT_FOLDERS.iter().any(|folder| outer.ends_with(folder))
        };
        (is_folder && (EXCLUDED_FOLDERS.iter().any(|excluded| name == *excluded) || is_beside_memory()))
            || EXCLUDED_FILES.iter().any(|excluded| name == *excluded)
            || (name == "MEMORY.md" && is_only_an_index(found.path()))
            || self.git.has(relative, is_folder)
    }
}

/// Clients list their notes in this file, as links. Older ones wrote the notes themselves there.
fn is_only_an_index(path: &Path) -> bool {
    let is_link = |line: &str| line.starts_with("- [") && line.contains(".md)");
    std::fs::read_to_string(path).is_ok_and(|text| {
        text.lines().any(is_link)
            && text.lines().all(|line| is_link(line) || line.trim().is_empty() || line.starts_with('#'))
    })
}
