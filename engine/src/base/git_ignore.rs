//! What git ignores in a folder that the user has named.

use std::path::Path;

use ignore::{IncrementalIgnore, WalkBuilder};
use worker::Result;

use super::paths;

pub struct GitIgnore(IncrementalIgnore);

impl GitIgnore {
    pub fn of(folder: &Path) -> Result<Self> {
        let root = paths::canonical(folder)?;
        // The user has named this folder, so the rules that ignore all of it do not apply.
        let top = root.ancestors().find(|folder| folder.join(".git").exists());
        let inside = top.and_then(|top| Some((top, root.strip_prefix(top).ok()?)));
        let with_parents =
            inside.is_some_and(|(top, inner)| !rules(top, true).matched(inner, true).is_ignore());
        Ok(Self(rules(&root, with_parents)))
    }

    pub fn has(&mut self, relative: &Path, is_folder: bool) -> bool {
        self.0.matched(relative, is_folder).is_ignore()
    }
}

fn rules(root: &Path, in_repository: bool) -> IncrementalIgnore {
    let mut rules = WalkBuilder::new(root);
    rules
        .hidden(false)
        .ignore(false)
        .require_git(in_repository)
        .parents(in_repository)
        .git_global(in_repository);
    rules.build_matchers().remove(0)
}
