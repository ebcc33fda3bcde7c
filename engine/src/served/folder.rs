//! Lists the data files and the SQLite files in a folder and beneath it. It opens none of them.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};
use worker::data_files::{DataFile, Format};
use worker::database_file::Stamp;
use worker::{Result, fail};

use super::names;
use crate::base::git_ignore::GitIgnore;
use crate::{limits, paths};

const SQLITE_EXTENSIONS: [&str; 5] = ["db", "db3", "s3db", "sqlite", "sqlite3"];

/// The server's own files, such as the store and the keys, which no folder may give to a caller.
pub struct Excluded(pub Vec<PathBuf>);

impl Excluded {
    pub fn has(&self, path: &Path) -> bool {
        let Ok(real) = paths::canonical(path) else { return false };
        self.0.iter().any(|own| paths::canonical(own).is_ok_and(|own| own == real))
    }
}

pub struct Found {
    pub data_files: Vec<DataFile>,
    /// Each with its possible names.
    pub sqlite_files: Vec<(PathBuf, Vec<String>)>,
}

/// `others` are passed over. A file or a folder that was also given by itself has only that name, and its restrictions.
pub fn list<'a>(folder: &Path, others: impl Iterator<Item = &'a PathBuf>) -> Result<Found> {
    let (root, mut ignored) = (paths::canonical(folder)?, GitIgnore::of(folder)?);
    let others: Vec<PathBuf> = others.filter_map(|other| paths::canonical(other).ok()).collect();
    let mut is_listed = |found: &DirEntry| {
        let relative = found.path().strip_prefix(&root).unwrap_or(found.path());
        let is_other = others.iter().any(|other| other == found.path());
        found.depth() == 0
            || !(is_other || is_hidden(relative) || ignored.has(relative, found.file_type().is_dir()))
    };
    let (mut data, mut sqlite_files) = (Vec::new(), Vec::new());
    let mut walk = WalkDir::new(&root).into_iter();
    for count in 0.. {
        let found = match walk.next() {
            None => break,
            Some(Ok(found)) => found,
            Some(Err(error)) if error.depth() == 0 => return Err(std::io::Error::from(error).into()),
            // A subfolder that we may not read has no files for us.
            Some(Err(_)) => continue,
        };
        if count > limits::FOLDER_ENTRIES || data.len() + sqlite_files.len() > limits::FOLDER_FILES {
            fail!(
                TooLarge,
                "it has over {} data files, or over {} files of any kind; give the folders or the files that you need",
                limits::FOLDER_FILES,
                limits::FOLDER_ENTRIES
            );
        }
        if !is_listed(&found) {
            if found.file_type().is_dir() {
                walk.skip_current_dir();
            }
            continue;
        }
        let extension = found.path().extension().unwrap_or_default();
        let is_sqlite = SQLITE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
        if !is_sqlite && Format::of(found.path()).is_none() {
            continue;
        }
        // The target of a link is either outside, passed over, or listed by its own name.
        if !found.file_type().is_file() {
            continue;
        }
        match Stamp::of_path(found.path()) {
            Ok(_) if is_sqlite => sqlite_files.push(found.into_path()),
            // A worker takes only Unicode, so such a file fails by itself as one that is not found.
            Ok(stamp) => data.push((PathBuf::from(&*found.path().to_string_lossy()), stamp)),
            // It has just been removed.
            Err(_) => {}
        }
    }
    sqlite_files.sort();
    data.sort_by(|(a, _), (b, _)| a.cmp(b));
    let possible: Vec<_> = data.iter().map(|(path, _)| names::possible(&root, path)).collect();
    let named = names::assign(&possible, &[]).into_iter().zip(possible);
    let file = |((path, stamp), (name, possible_names))| DataFile {
        path,
        stamp,
        name,
        possible_names,
        is_in_folder: true,
    };
    Ok(Found {
        data_files: data.into_iter().zip(named).map(file).collect(),
        sqlite_files: sqlite_files
            .into_iter()
            .map(|path| (path.clone(), names::possible(&root, &path)))
            .collect(),
    })
}

/// Office keeps a `~$NAME` beside each open workbook, and Windows a `Thumbs.db` beside pictures.
fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"~$") || name == b"Thumbs.db"
}
