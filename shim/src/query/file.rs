//! What can be told about a DATABASE from outside SQLite.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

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

    pub fn has_wal(&self) -> bool {
        self.wal.is_some()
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
