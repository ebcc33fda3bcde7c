//! What can be told about a DATABASE from outside SQLite.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::failure::{Context, Result, fail};
use crate::paths::with_suffix;

/// File times move in ticks, so a second change within this time of the first may leave no trace.
pub const CLOCK_TICK: Duration = Duration::from_millis(20);

/// Refuses anything but an SQLite file, and says whether it is in WAL mode.
///
/// Closing a file drops every lock that the process holds on it, so no connection to it may be open.
pub fn check_file(path: &Path) -> Result<bool> {
    read_header(path).context(format_args!("cannot read the database {}", path.display()))
}

fn read_header(path: &Path) -> Result<bool> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fail!("there is no such file; check the path")
        }
        Ok(folder) if folder.is_dir() => fail!("it is a folder; give the path of an SQLite file"),
        Ok(device) if !device.is_file() => fail!("it is not a regular file; give the path of an SQLite file"),
        _ => {}
    }
    let mut header = Vec::new();
    File::open(path)?.take(20).read_to_end(&mut header)?;
    if !header.is_empty() && !header.starts_with(b"SQLite format 3\0") {
        fail!("it is not an SQLite database; the sqlite3 CLI can make one from a CSV file with .import");
    }
    Ok(header.get(19) == Some(&2))
}

/// A read lock on a file in WAL mode, as any connection to it holds.
///
/// The owner removes `-wal` and `-shm` only under an exclusive lock. Without this, they could go just after
/// we have seen them, and SQLite would make new ones that belong to us and lock the owner out.
pub struct Pin {
    _locked: File,
}

impl Pin {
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
                    let busy = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY);
                    return Err(
                        rusqlite::Error::SqliteFailure(busy, Some("database is locked".into())).into()
                    );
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
    /// Which file it is, and when it was last touched in a way that its time cannot hide.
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
        let stamped = || -> io::Result<Self> {
            let path = path.canonicalize()?;
            let wal = fs::metadata(with_suffix(&path, "-wal")).and_then(Stamp::of).ok();
            Ok(Self { database: Stamp::of(fs::metadata(&path)?)?, wal, path })
        };
        stamped().or_else(|error| check_file(path).and(Err(error.into())))
    }

    pub fn uri(&self, immutable: bool) -> String {
        let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        format!("file:{path}?immutable={}", u8::from(immutable))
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
