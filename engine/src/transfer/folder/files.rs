//! Inspecting and replacing a folder's files, without ever following a link.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use tempfile::NamedTempFile;
use walkdir::{DirEntry, WalkDir};
use worker::{Context, Failure, Kind, Result, failure};

use crate::paths;

const DRAFT_PREFIX: &str = ".sqlite-kv-draft-";

#[derive(Clone, Copy, PartialEq)]
pub enum OnDisk {
    Nothing,
    File,
    /// A link, a folder or a device is there, or one of its parents is not a real folder.
    Other,
}

impl OnDisk {
    pub fn at(path: &Path) -> Result<Self> {
        Ok(match file_type(path)? {
            None => Self::Nothing,
            Some(kind) if kind.is_file() => Self::File,
            Some(_) => Self::Other,
        })
    }

    /// `file` has `/` between its names.
    pub fn inside(root: &Path, file: &str) -> Result<Self> {
        if is_reachable(root, file)? { Self::at(&root.join(file)) } else { Ok(Self::Other) }
    }
}

/// Whether each of the file's folders is a real one, or is missing.
pub fn is_reachable(root: &Path, file: &str) -> Result<bool> {
    for (slash, _) in file.match_indices('/') {
        match file_type(&root.join(&file[..slash]))? {
            Some(kind) if kind.is_dir() => {}
            kind => return Ok(kind.is_none()),
        }
    }
    Ok(true)
}

fn file_type(path: &Path) -> Result<Option<std::fs::FileType>> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound || is_bad_name(&error) => Ok(None),
        found => Ok(Some(found.context(path.display())?.file_type())),
    }
}

/// APFS refuses unassigned Unicode characters with EILSEQ, and ZFS can too.
fn is_bad_name(error: &io::Error) -> bool {
    #[cfg(unix)]
    if rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::ILSEQ) {
        return true;
    }
    error.kind() == io::ErrorKind::InvalidFilename
}

/// The kind is `Invalid` if the name is at fault.
fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    let kind = if is_bad_name(error) { Kind::Invalid } else { Kind::Unavailable };
    Failure { kind, message: format!("cannot write {}: {error}", path.display()) }
}

/// Why a file was left as it is.
#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The file has changed since an export wrote it.
    Edited,
    /// The file was edited, and its entry has changed or been deleted too.
    BothChanged,
    /// It is a link, a folder, or for an export anyone's file, and an entry needs its name.
    InTheWay,
    /// The file system refuses the name.
    NameRefused,
    /// It is too large, not text, or empty.
    Unreadable,
    ConflictMarkers,
    /// It has text that was purged or erased.
    Removed,
    /// The entry has changed too, and must stay on this machine.
    EntryStays,
    /// It was written while it was being synced.
    Busy,
    /// git was not given it.
    Credential,
    Ignored,
    /// It is no note, and both sides changed it.
    NotMerged,
}

/// A count of the files that were left, with the first few.
#[derive(Serialize, Default)]
pub struct Left {
    pub left_alone: u64,
    pub first_left_alone: Vec<LeftAlone>,
}

#[derive(Serialize)]
pub struct LeftAlone {
    pub file: String,
    pub reason: Reason,
}

impl Left {
    pub fn add(&mut self, path: &Path, reason: Reason) {
        const NAMED: usize = 20;
        self.left_alone += 1;
        if self.first_left_alone.len() < NAMED {
            self.first_left_alone.push(LeftAlone { file: path.display().to_string(), reason });
        }
    }
}

/// Gives a file these bytes, or with `None` removes it. `is_unchanged` is asked at the last moment, as someone may save
/// the file during a long run. Returns the reason if the file is left.
pub fn replace(
    root: &Path,
    file: &str,
    bytes: Option<&[u8]>,
    is_unchanged: impl FnOnce() -> Result<bool>,
) -> Result<Option<Reason>> {
    let path = root.join(file);
    let attempt = || {
        if OnDisk::inside(root, file)? == OnDisk::Other {
            return Ok(Some(Reason::InTheWay));
        }
        let draft = bytes.map(|bytes| Draft::with(&path, bytes)).transpose()?;
        if !is_unchanged()? {
            return Ok(Some(Reason::Busy));
        }
        draft.map_or_else(|| remove(root, file), |draft| draft.put_at(&path)).map(|()| None)
    };
    match attempt() {
        Err(Failure { kind: Kind::Invalid, .. }) => Ok(Some(Reason::NameRefused)),
        outcome => outcome,
    }
}

/// Returns false, having done nothing, if the new name is taken.
pub fn rename(root: &Path, from: &str, to: &str) -> Result<bool> {
    let path = root.join(to);
    if OnDisk::inside(root, to)? != OnDisk::Nothing {
        return Ok(false);
    }
    let renaming = paths::create_private_parent(&path).and_then(|()| std::fs::rename(root.join(from), &path));
    renaming.map_err(|error| cannot_write(&path, &error))?;
    remove_empty_folders(root, from);
    Ok(true)
}

/// Also removes the folders that this leaves empty.
pub fn remove(root: &Path, file: &str) -> Result<()> {
    let path = root.join(file);
    std::fs::remove_file(&path).context(format_args!("cannot remove {}", path.display()))?;
    remove_empty_folders(root, file);
    Ok(())
}

fn remove_empty_folders(root: &Path, file: &str) {
    // `remove_dir` fails unless the folder is empty.
    let _ =
        file.rmatch_indices('/').try_for_each(|(slash, _)| std::fs::remove_dir(root.join(&file[..slash])));
}

/// Every file that is in no hidden folder. On the way, this removes the drafts of runs that were killed, as they may
/// hold entries that have been purged since.
pub fn walk(root: &Path, depth: usize) -> impl Iterator<Item = Result<DirEntry>> {
    let name_starts =
        |found: &DirEntry, start: &str| found.file_name().as_encoded_bytes().starts_with(start.as_bytes());
    let inside = WalkDir::new(root).min_depth(1).max_depth(depth).into_iter();
    let visible = inside.filter_entry(move |found| {
        !(found.depth() > 0 && found.file_type().is_dir() && name_starts(found, "."))
    });
    visible.filter(|found| found.as_ref().map_or(true, |found| found.file_type().is_file())).map(
        move |found| {
            let found = found.map_err(|error| failure!(Unavailable, "{error}"))?;
            let path = found.path();
            if name_starts(&found, DRAFT_PREFIX)
                && File::open(path).is_ok_and(|draft| draft.try_lock().is_ok())
            {
                std::fs::remove_file(path).context(format_args!("cannot remove {}", path.display()))?;
            }
            Ok(found)
        },
    )
}

/// A private temporary file that replaces its target atomically.
pub struct Draft(BufWriter<NamedTempFile>);

impl Draft {
    pub fn beside(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        let file = NamedTempFile::with_prefix_in(DRAFT_PREFIX, folder)
            .context(format_args!("cannot write in {}", folder.display()))?;
        // The lock marks the draft as in use. If locks fail here, they also fail for `walk`.
        let _ = file.as_file().try_lock();
        Ok(Self(BufWriter::new(file)))
    }

    /// Creates the file's folders too.
    pub fn with(path: &Path, bytes: &[u8]) -> Result<Self> {
        paths::create_private_parent(path).map_err(|error| cannot_write(path, &error))?;
        let mut draft = Self::beside(path)?;
        draft
            .0
            .write_all(bytes)
            .and_then(|()| draft.0.flush())
            .map_err(|error| cannot_write(path, &error))?;
        Ok(draft)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.0.write_all(bytes)?)
    }

    pub fn sync(&mut self) -> Result<()> {
        self.0.flush()?;
        Ok(paths::sync(self.0.get_ref().as_file())?)
    }

    pub fn put_at(self, path: &Path) -> Result<()> {
        let file = self.0.into_inner().map_err(io::Error::from);
        let placed = file.and_then(|file| paths::put_in_place(file, path));
        placed.map_err(|error| cannot_write(path, &error))
    }
}
