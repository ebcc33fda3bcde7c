//! Where files are, and who may read the ones that we create.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use tempfile::NamedTempFile;
use worker::{Result, failure};

pub use worker::paths::{canonical, with_suffix};

fn user_folders() -> Result<impl BaseStrategy> {
    choose_native_strategy()
        .map_err(|_| failure!(Invalid, "this user has no home folder; set HOME, or give full paths"))
}

/// `sqlite-kv/NAME` in the user's data folder.
pub fn in_data_folder(name: &str) -> Result<PathBuf> {
    Ok(user_folders()?.data_dir().join("sqlite-kv").join(name))
}

/// `sqlite-kv/NAME` in the user's cache folder.
pub fn in_cache_folder(name: &str) -> Result<PathBuf> {
    Ok(user_folders()?.cache_dir().join("sqlite-kv").join(name))
}

/// Where desktop programs keep their settings.
pub fn settings_folder() -> Result<PathBuf> {
    let folders = user_folders()?;
    // On macOS, `config_dir` is Library/Preferences, which is only for property lists.
    Ok(if cfg!(target_os = "macos") { folders.data_dir() } else { folders.config_dir() })
}

/// Absolute, with `~` expanded: clients start the server with no shell.
pub fn resolve(path: impl AsRef<Path>) -> Result<PathBuf> {
    match path.as_ref().strip_prefix("~") {
        Ok(rest) => Ok(user_folders()?.home_dir().join(rest)),
        Err(_) => Ok(std::path::absolute(path)?),
    }
}

pub fn create_private_parent(file: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    file.parent().map_or(Ok(()), |folder| builder.recursive(true).create(folder))
}

/// Options for writing a file that, if they create it, only its owner can read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Creates an empty private file. Returns false if the path already exists.
pub(crate) fn create_private_file(path: &Path) -> io::Result<bool> {
    match private_file().create_new(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|_| true),
    }
}

/// Syncs a file or a folder, if its file system supports that.
///
/// On macOS, `sync_all` is `F_FULLFSYNC`, which SMB and others lack. SQLite then calls `fsync`, and so does this.
#[cfg(unix)]
pub fn sync(file: &File) -> io::Result<()> {
    use rustix::io::Errno;
    // NOTSUP and OPNOTSUPP differ on macOS. Any other error may mean lost data, which a second sync would hide.
    let unsupported = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL];
    match file.sync_all() {
        Err(error) if Errno::from_io_error(&error).is_some_and(|errno| unsupported.contains(&errno)) => {
            rustix::fs::fsync(file)
                .or_else(|errno| if unsupported.contains(&errno) { Ok(()) } else { Err(errno.into()) })
        }
        outcome => outcome,
    }
}

#[cfg(windows)]
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Syncs all that has been written to the folder's file system, which is much quicker than syncing each of many files.
/// Windows has no such call for an ordinary user.
pub fn sync_file_system(folder: &Path) -> io::Result<()> {
    let _folder = folder;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(File::open(_folder)?)?;
    #[cfg(all(unix, not(target_os = "linux")))]
    rustix::fs::sync();
    Ok(())
}

/// Replaces the file atomically with one that is synced, and that only its owner can read.
pub fn write_private_file(path: &Path, content: &[u8]) -> io::Result<()> {
    create_private_parent(path)?;
    let mut temporary = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    temporary.write_all(content)?;
    sync(temporary.as_file())?;
    put_in_place(temporary, path)
}

/// Renames a finished temporary file to `path`, atomically.
///
/// On Windows, `NamedTempFile::persist` fails while anyone is reading the old file, and `fs::rename` does not.
pub fn put_in_place(finished: NamedTempFile, path: &Path) -> io::Result<()> {
    let (_, temporary) = finished.keep()?;
    fs::rename(&temporary, path).inspect_err(|_| drop(fs::remove_file(&temporary)))
}
