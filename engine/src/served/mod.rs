//! The databases that a server has at one moment: those that it was given, and the SQLite files in its folders.

mod folder;
mod names;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use worker::data_files::{DataFile, Format};
use worker::database_file::{Stamp, check_database_file, is_sqlite};
use worker::{Context, Failure, Pattern, Result};

pub use folder::Excluded;
use names::stem;

#[derive(Clone)]
pub struct Database {
    pub name: String,
    pub path: PathBuf,
    /// The name was given with `NAME=`, and is not just the file's stem.
    pub is_named_by_user: bool,
    /// For a file in a folder, each name that it could get, and the folder's. A `--hide` pattern for any applies to it, so a new
    /// file that changes its name cannot reveal anything.
    other_names: Vec<String>,
    pub(crate) contents: Contents,
}

#[derive(Clone)]
pub(crate) enum Contents {
    /// Also a path with nothing known at it. Opening it gives the reason.
    Sqlite,
    /// One data file, or those of a folder.
    Files(Arc<[DataFile]>),
    Unlisted(Failure),
}

impl Database {
    pub fn new(name: Option<&str>, path: PathBuf) -> Self {
        let own_name = match path.canonicalize() {
            Ok(folder) if folder.is_dir() => path
                .file_name()
                .or(folder.file_name())
                .map_or("root".into(), |name| name.to_string_lossy().into()),
            _ => path.file_stem().unwrap_or_default().to_string_lossy().into(),
        };
        let (is_named_by_user, name) = (name.is_some(), name.map_or(own_name, String::from));
        Self { name, path, is_named_by_user, other_names: Vec::new(), contents: Contents::Sqlite }
    }

    /// Fails if the path is no folder, data file or SQLite file. No connection to it may be open.
    pub fn check(&self) -> Result<()> {
        if self.path.is_dir() || (Format::of(&self.path).is_some() && self.path.is_file()) {
            return Ok(());
        }
        check_database_file(&self.path).map(drop)
    }

    pub(crate) fn is_in_folder(&self) -> bool {
        !self.other_names.is_empty()
    }

    pub(crate) fn is_subject_to(&self, pattern: &Pattern) -> bool {
        [&self.name].into_iter().chain(&self.other_names).any(|name| pattern.applies_to(name))
    }
}

/// Whether [`list`] could take long.
pub fn has_folder(given: &[Database]) -> bool {
    given.iter().any(|database| database.path.is_dir())
}

/// A folder is followed by its SQLite files, and is left out if it has nothing else.
pub fn list(given: &[Database], excluded: &Excluded) -> Arc<[Database]> {
    let mut databases = Vec::new();
    for database in given {
        if !database.path.is_dir() {
            databases
                .push(Database { contents: contents_of_file(&database.path, excluded), ..database.clone() });
            continue;
        }
        let (contents, sqlite_files) =
            match folder::list(&database.path, given.iter().map(|other| &other.path).chain(&excluded.0))
                .context(format_args!("cannot read the folder {}", database.path.display()))
            {
                Ok(found) => (Contents::Files(found.data_files.into()), found.sqlite_files),
                Err(failure) => (Contents::Unlisted(failure), Vec::new()),
            };
        if sqlite_files.is_empty() || !matches!(&contents, Contents::Files(files) if files.is_empty()) {
            databases.push(Database { contents, ..database.clone() });
        }
        let taken: Vec<&str> = given.iter().chain(&databases).map(|other| other.name.as_str()).collect();
        let (paths, possible): (Vec<_>, Vec<_>) = sqlite_files.into_iter().unzip();
        for ((path, name), mut other_names) in
            paths.into_iter().zip(names::assign(&possible, &taken)).zip(possible)
        {
            other_names.push(database.name.clone());
            databases.push(Database {
                name,
                path,
                is_named_by_user: false,
                other_names,
                contents: Contents::Sqlite,
            });
        }
    }
    databases.into()
}

pub(crate) fn contents_of_file(path: &Path, excluded: &Excluded) -> Contents {
    // Reading the start of the store would drop this process's locks on it.
    let is_data = Format::of(path).is_some() && path.is_file() && !excluded.has(path) && !is_sqlite(path);
    match is_data.then(|| Stamp::of_path(path)) {
        Some(Ok(stamp)) => {
            let name = DataFile::allowed_name(&stem(path));
            Contents::Files(
                [DataFile {
                    path: path.into(),
                    stamp,
                    name,
                    possible_names: Vec::new(),
                    is_in_folder: false,
                }]
                .into(),
            )
        }
        _ => Contents::Sqlite,
    }
}
