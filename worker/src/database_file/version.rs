//! Tells from a file's metadata whether it has been written to or replaced.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde::{Deserialize, Serialize};

use super::header::check_database_file;
use crate::base::Result;
use crate::base::paths::{self, with_suffix};

/// File times advance in ticks, so two changes within this time may get the same time.
pub const CLOCK_TICK: Duration = Duration::from_millis(20);

/// Some file systems keep times in whole seconds, and FAT in steps of two seconds.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

/// The state of a database and its `-wal`. It differs whenever either has been written to or replaced.
#[derive(Clone, PartialEq)]
pub struct Version {
    /// Links are resolved, as SQLite does to find the side files.
    pub path: PathBuf,
    database: Stamp,
    wal: Option<Stamp>,
}

/// The state of one file.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
pub struct Stamp {
    /// Since 1970, or zero for an earlier time.
    modified: Duration,
    bytes: u64,
    /// The device and the inode.
    #[cfg(unix)]
    identity: (u64, u64),
    /// The time of the last change of status. Unlike `modified`, no program can set it back.
    #[cfg(unix)]
    ctime: (i64, i64),
}

impl Stamp {
    pub fn of_path(path: &Path) -> io::Result<Self> {
        Self::of(fs::metadata(path)?)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    fn of(file: Metadata) -> io::Result<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Ok(Self {
            modified: file.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default(),
            bytes: file.len(),
            #[cfg(unix)]
            identity: (file.dev(), file.ino()),
            #[cfg(unix)]
            ctime: (file.ctime(), file.ctime_nsec()),
        })
    }

    /// Under root, SQLite sets the owner of a `-wal` whenever it opens one, which moves its ctime.
    fn of_wal(file: Metadata) -> io::Result<Self> {
        Ok(Self {
            #[cfg(unix)]
            ctime: (0, 0),
            ..Self::of(file)?
        })
    }

    fn is_coarse(&self) -> bool {
        self.modified.subsec_nanos() == 0
    }

    /// Whether a write now might leave the stamp as it is.
    pub(crate) fn is_recent(&self) -> bool {
        let tick = if self.is_coarse() { COARSE_CLOCK_TICK } else { CLOCK_TICK };
        (UNIX_EPOCH + self.modified).elapsed().is_ok_and(|age| age < tick)
    }
}

impl Version {
    pub fn of(path: &Path) -> Result<Self> {
        Self::read(path).or_else(|error| {
            // This gives a better message for the usual causes, such as a missing file.
            check_database_file(path)?;
            Err(error.into())
        })
    }

    fn read(path: &Path) -> io::Result<Self> {
        let path = paths::canonical(path)?;
        let wal = match fs::metadata(with_suffix(&path, "-wal")) {
            // Apple's SQLite leaves an empty `-wal` behind, which SQLite treats as absent.
            Ok(wal) if wal.len() > 0 => Some(Stamp::of_wal(wal)?),
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) => {
                return Err(error);
            }
            _ => None,
        };
        Ok(Self { database: Stamp::of_path(&path)?, wal, path })
    }

    pub fn uri(&self) -> String {
        format!("file:{}", percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))
    }

    /// With this URI, SQLite takes no lock, makes no file and does not look for changes.
    pub fn immutable_uri(&self) -> String {
        self.uri() + "?immutable=1"
    }

    pub fn has_wal(&self) -> bool {
        self.wal.is_some()
    }

    pub fn has_shm(&self) -> bool {
        with_suffix(&self.path, "-shm").exists()
    }

    /// Whether the file at this version's path is still the same. False on an I/O error.
    pub fn is_main_file_unchanged(&self) -> bool {
        Stamp::of_path(&self.path).is_ok_and(|stamp| stamp == self.database)
    }

    /// Whether the open file is still this version of the main file.
    pub fn describes(&self, file: &File) -> io::Result<bool> {
        Ok(Stamp::of(file.metadata()?)? == self.database)
    }

    pub fn main_file_bytes(&self) -> u64 {
        self.database.bytes
    }

    /// An upper bound on the size of the database, with its `-wal`.
    pub fn bytes(&self) -> u64 {
        self.database.bytes + self.wal.map_or(0, |wal| wal.bytes)
    }

    /// Whether a clock tick has passed since the last write, so that any later write gives another version.
    pub fn is_settled(&self) -> bool {
        !self.database.is_recent() && !self.wal.as_ref().is_some_and(Stamp::is_recent)
    }

    /// Whether the file's times are whole seconds. If so, `is_settled` may be wrong on a network drive whose clock
    /// differs from ours.
    pub fn has_coarse_times(&self) -> bool {
        self.database.is_coarse()
    }

    /// Whether the `-wal` and `-shm` files that a reader leaves behind would still let the owner write.
    /// New ones get the database's mode, and belong to us unless we are root.
    pub fn tolerates_side_files(&self) -> bool {
        if self.has_shm() && with_suffix(&self.path, "-wal").exists() {
            return true;
        }
        fs::metadata(&self.path).is_ok_and(|file| {
            #[cfg(unix)]
            {
                let (us, owner) = (rustix::process::geteuid(), std::os::unix::fs::MetadataExt::uid(&file));
                if !us.is_root() && us.as_raw() != owner {
                    return false;
                }
            }
            !file.permissions().readonly()
        })
    }
}
