//! What can be told about a DATABASE from outside SQLite.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::fail;
use crate::failure::{Context, Result};
use crate::paths::with_suffix;

/// File times move in ticks, so a second change within this time of the first may leave no trace.
pub const CLOCK_TICK: Duration = Duration::from_millis(20);

#[derive(PartialEq)]
pub enum Journal {
    Rollback,
    Wal,
}

/// Refuses anything but an SQLite file.
///
/// Closing a file drops every lock that the process holds on it, so no connection to it may be open.
pub fn check_database_file(path: &Path) -> Result<Journal> {
    read_header(path).context(format_args!("cannot read the database {}", path.display()))
}

fn read_header(path: &Path) -> Result<Journal> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fail!(NotFound, "there is no such file; check the path")
        }
        Ok(folder) if folder.is_dir() => fail!(Invalid, "it is a folder; give the path of an SQLite file"),
        Ok(device) if !device.is_file() => {
            fail!(Invalid, "it is not a regular file; give the path of an SQLite file")
        }
        _ => {}
    }
    let mut header = Vec::new();
    File::open(path)?.take(20).read_to_end(&mut header)?;
    if !header.is_empty() && !header.starts_with(b"SQLite format 3\0") {
        fail!(
            Invalid,
            "it is not an SQLite database; the sqlite3 CLI can make one from a CSV file with .import"
        );
    }
    // This byte is the version of the format that a reader must know.
    Ok(if header.get(19) == Some(&2) { Journal::Wal } else { Journal::Rollback })
}

/// A read lock on a file in WAL mode, as any connection to it holds.
///
/// The owner removes `-wal` and `-shm` only under an exclusive lock. Without this, they could go just after
/// we have seen them, and SQLite would make new ones that belong to us and lock the owner out.
pub struct ReadLock {
    _locked: File,
}

impl ReadLock {
    pub fn take(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        #[cfg(unix)]
        {
            use rustix::fs::{FlockOperation, fcntl_lock};
            use rustix::io::Errno;
            let began = std::time::Instant::now();
            // A file system with no locks has no other process in WAL mode either.
            while let Err(Errno::AGAIN | Errno::ACCESS) =
                fcntl_lock(&file, FlockOperation::NonBlockingLockShared)
            {
                if began.elapsed() > crate::limits::LOCK_WAIT {
                    return Err(crate::Failure::locked());
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        Ok(Self { _locked: file })
    }
}

/// Differs whenever the file has been written to or replaced.
#[derive(Clone, PartialEq)]
pub struct Version {
    /// With links resolved, as SQLite does to find the files beside it.
    pub path: PathBuf,
    database: Stamp,
    wal: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    modified: SystemTime,
    bytes: u64,
    /// The device, the inode and the ctime, which unlike `modified` no program can set back.
    #[cfg(unix)]
    identity: (u64, u64, i64, i64),
}

impl Stamp {
    fn of(file: Metadata) -> io::Result<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Ok(Self {
            modified: file.modified()?,
            bytes: file.len(),
            #[cfg(unix)]
            identity: (file.dev(), file.ino(), file.ctime(), file.ctime_nsec()),
        })
    }
}

impl Version {
    pub fn of(path: &Path) -> Result<Self> {
        Self::read(path).or_else(|error| {
            // That check words the usual causes better.
            check_database_file(path)?;
            Err(error.into())
        })
    }

    fn read(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let wal = fs::metadata(with_suffix(&path, "-wal")).and_then(Stamp::of).ok();
        Ok(Self { database: Stamp::of(fs::metadata(&path)?)?, wal, path })
    }

    pub fn uri(&self) -> String {
        format!("file:{}", percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))
    }

    /// With this, SQLite takes no lock, makes no file and does not look for changes.
    pub fn immutable_uri(&self) -> String {
        self.uri() + "?immutable=1"
    }

    pub fn has_wal(&self) -> bool {
        self.wal.is_some()
    }

    pub fn has_shm(&self) -> bool {
        with_suffix(&self.path, "-shm").exists()
    }

    /// Whether the main file is as it was, whatever has gone into a `-wal` since.
    pub fn has_same_pages(&self, earlier: &Self) -> bool {
        self.database == earlier.database
    }

    /// Whether any later change is sure to give another version.
    pub fn is_settled(&self) -> bool {
        let is_recent = |stamp: &Stamp| stamp.modified.elapsed().is_ok_and(|age| age < CLOCK_TICK);
        !is_recent(&self.database) && !self.wal.as_ref().is_some_and(is_recent)
    }

    /// Whether the `-wal` and `-shm` files that a reader leaves behind would still let the owner write.
    /// They get the database's mode, and belong to us unless we are root.
    pub fn tolerates_side_files(&self) -> bool {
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
