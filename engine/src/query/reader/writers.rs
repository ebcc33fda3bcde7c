//! Whether another program is writing to a file that has a rollback journal.

pub use platform::Writers;

pub enum Activity {
    /// The file holds only committed pages.
    None,
    Writing,
    /// A writer has died part way, and only a program that may write can undo that.
    HotJournal,
}

#[cfg(unix)]
mod platform {
    use std::fs::File;
    use std::io::{self, Read};
    use std::path::PathBuf;

    use super::Activity;
    use crate::database_file::Version;
    use crate::database_file::lock_bytes::{EXCLUSIVE, RESERVED, is_locked};
    use crate::failure::Result;
    use crate::paths::with_suffix;

    pub struct Writers {
        journal: PathBuf,
    }

    impl Writers {
        pub fn of(version: &Version) -> Result<Self> {
            Ok(Self { journal: with_suffix(&version.path, "-journal") })
        }

        pub fn is_writing(&self, file: &File) -> io::Result<bool> {
            is_locked(file, EXCLUSIVE)
        }

        pub fn activity(&self, file: &File) -> io::Result<Activity> {
            if self.is_writing(file)? {
                return Ok(Activity::Writing);
            }
            // These are SQLite's own conditions for a hot journal.
            if !self.has_journal() || file.metadata()?.len() == 0 {
                return Ok(Activity::None);
            }
            Ok(if is_locked(file, RESERVED)? { Activity::None } else { Activity::HotJournal })
        }

        /// A finished journal is removed, emptied or zeroed. One that cannot be read may be unfinished.
        fn has_journal(&self) -> bool {
            let mut first_byte = [0];
            match File::open(&self.journal).and_then(|mut journal| journal.read(&mut first_byte)) {
                Ok(_) => first_byte != [0],
                Err(_) => self.journal.metadata().is_ok_and(|journal| journal.len() > 0),
            }
        }
    }
}

/// Elsewhere SQLite is asked, which holds a lock for that instant.
#[cfg(not(unix))]
mod platform {
    use std::fs::File;
    use std::io;
    use std::sync::{Mutex, PoisonError};
    use std::time::Duration;

    use rusqlite::{Connection, ErrorCode, OpenFlags};

    use super::Activity;
    use crate::database_file::Version;
    use crate::failure::Result;

    pub struct Writers(Mutex<Connection>);

    impl Writers {
        pub fn of(version: &Version) -> Result<Self> {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            let connection = Connection::open_with_flags(version.uri(), flags)?;
            connection.busy_timeout(Duration::ZERO)?;
            Ok(Self(Mutex::new(connection)))
        }

        pub fn is_writing(&self, file: &File) -> io::Result<bool> {
            Ok(!matches!(self.activity(file)?, Activity::None))
        }

        pub fn activity(&self, _file: &File) -> io::Result<Activity> {
            let connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let error = connection.query_one("PRAGMA schema_version", [], |_| Ok(())).err();
            Ok(match error.and_then(|error| error.sqlite_error_code()) {
                Some(ErrorCode::DatabaseBusy) => Activity::Writing,
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => Activity::HotJournal,
                // The read that follows reports any other error.
                _ => Activity::None,
            })
        }
    }
}
