//! Merges what another commit has changed into the folder's files. Doing so twice changes nothing more.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use worker::{Context, Result, fail};

use super::command::Repository;
use crate::call::Call;
use crate::paths;
use crate::transfer::folder::files::{self, OnDisk};
use crate::transfer::folder::hash;
use crate::transfer::folder::names::{FileNames, key_of};
use crate::transfer::sync::merging::merge_texts;
use crate::transfer::sync::note_file::{ROOM, bytes_of, text_of};

#[derive(Default)]
pub struct Merged {
    /// The files that the other commit has added, under the names that they have here.
    pub added: Vec<String>,
    /// One of them got another name, as its own differs from one here only by case.
    pub has_renamed: bool,
    /// The files that both sides changed, and that did not merge cleanly.
    pub clashes: BTreeSet<String>,
}

pub async fn merge(git: &Repository, call: &Call<'_>, base: Option<&str>, theirs: &str) -> Result<Merged> {
    let (root, no_files) = (&git.root, git.run_on(&["mktree"], &[], None)?);
    let base = base.unwrap_or(&no_files);
    let changed = |kinds| {
        git.list(&["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", kinds, base, theirs])
    };
    let (removed, added, edited) =
        (changed("--diff-filter=D")?, changed("--diff-filter=A")?, changed("--diff-filter=MT")?);
    let base_folder = check_out(git, "base", base, removed.iter().chain(&edited).collect())?;
    let their_folder = check_out(git, "theirs", theirs, added.iter().chain(&edited).collect())?;

    let (mut merged, mut edited_here) = (Merged::default(), HashMap::new());
    for file in &removed {
        match (content(root, file)?, content(&base_folder, file)?) {
            (None, _) => {}
            (ours, base) if ours == base => files::remove(root, file)?,
            (_, base) => {
                edited_here.insert(base.map(hash), file);
                merged.clashes.insert(file.clone());
            }
        }
    }
    let names = FileNames::new(root, ROOM)?;
    for name in edited.iter().chain(&added) {
        let (base, theirs) = (content(&base_folder, name)?, content(&their_folder, name)?);
        let file = &if base.is_some() { name.clone() } else { names.place(name)? };
        merged.has_renamed |= file != name;
        merged.added.extend(base.is_none().then(|| file.clone()));
        let ours = content(root, file)?;
        // The other side has only renamed a file that was edited here.
        if base.is_none()
            && let Some(old_name) = edited_here.remove(&theirs.as_ref().map(hash))
            && files::rename(root, old_name, file)?
        {
            merged.clashes.remove(old_name);
            continue;
        }
        let is_clean = match (&ours, &theirs) {
            _ if ours == theirs => true,
            (Some(ours), Some(theirs)) if Some(ours) != base.as_ref() => {
                merge_file(root, call, file, base.as_deref(), ours, theirs).await?
            }
            _ => put(&their_folder.join(name), root, file).map(|()| ours == base)?,
        };
        merged.clashes.extend((!is_clean).then(|| file.clone()));
    }
    [base_folder, their_folder].iter().try_for_each(|folder| remove_folder(folder))?;
    paths::sync_file_system(root)?;
    Ok(merged)
}

/// Returns false on a clash. A note then has the lines of both, and any other file stays as it is here.
async fn merge_file(
    root: &Path,
    call: &Call<'_>,
    file: &str,
    base: Option<&[u8]>,
    ours: &[u8],
    theirs: &[u8],
) -> Result<bool> {
    let (path, is_note) = (root.join(file), key_of(file).is_some());
    let (base, Some(our_text), Some(their_text)) = (base.and_then(text_of), text_of(ours), text_of(theirs))
    else {
        if is_note {
            fail!(
                Conflict,
                "nothing was synced, as {} has changed on both sides, and one is not UTF-8 text; save it as UTF-8, or move it away",
                path.display()
            );
        }
        return Ok(false);
    };
    let merged =
        call.look_up(move |store| merge_texts(store, base.as_deref(), &our_text, &their_text)).await?;
    if merged.is_clash && !is_note {
        return Ok(false);
    }
    let is_unchanged = || Ok(content(root, file)?.as_deref() == Some(ours));
    if files::replace(root, file, Some(&bytes_of(&merged.text)), is_unchanged)?.is_some() {
        fail!(Busy, "{} was just saved, or is a link, so it was not merged; sync again", path.display());
    }
    Ok(!merged.is_clash)
}

fn put(checked_out: &Path, root: &Path, file: &str) -> Result<()> {
    let path = root.join(file);
    if !files::is_reachable(root, file)? || (path.is_dir() && !path.is_symlink()) {
        fail!(
            Conflict,
            "nothing was synced, as a link or a folder is in the way of {}; move it away",
            path.display()
        );
    }
    let putting = paths::create_private_parent(&path).and_then(|()| std::fs::rename(checked_out, &path));
    putting.context(format_args!("cannot write {}", path.display()))
}

/// Writes some files of a commit to a scratch folder, through the user's filters.
fn check_out(git: &Repository, name: &str, commit: &str, files: Vec<&String>) -> Result<PathBuf> {
    let (folder, index) = (git.scratch.join(name), git.scratch.join("index"));
    remove_folder(&folder)?;
    git.run_on(&["read-tree", commit], &[], Some(&index))?;
    git.run_on(
        &["checkout-index", &format!("--prefix={}/", folder.display()), "-z", "--stdin"],
        &files,
        Some(&index),
    )?;
    std::fs::remove_file(&index).context(index.display())?;
    Ok(folder)
}

fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() { std::fs::remove_dir_all(folder).context(folder.display()) } else { Ok(()) }
}

/// A link's target, or a file's bytes. A text has LF line ends, since git may have converted one side's.
fn content(root: &Path, file: &str) -> Result<Option<Vec<u8>>> {
    let path = root.join(file);
    let read = match OnDisk::inside(root, file)? {
        OnDisk::File => std::fs::read(&path),
        OnDisk::Other if files::is_reachable(root, file)? && path.is_symlink() => {
            std::fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes())
        }
        _ => return Ok(None),
    };
    Ok(Some(match String::from_utf8(read.context(format_args!("cannot read {}", path.display()))?) {
        Ok(text) => text.replace("\r\n", "\n").into_bytes(),
        Err(error) => error.into_bytes(),
    }))
}
