//! The bytes that SQLite locks in a file with a rollback journal. POSIX tells who holds one without taking it.

use std::fs::File;
use std::io;
use std::ops::Range;

use rustix::io::Errno;
use rustix::process::{Flock, FlockType, fcntl_getlk};

/// Locked from when a commit starts to wait for readers until it ends.
pub const PENDING: Range<u64> = 0x4000_0000..0x4000_0001;

/// Locked once a transaction has a journal.
pub const RESERVED: Range<u64> = 0x4000_0001..0x4000_0002;

/// Locked before a transaction changes the file.
pub const EXCLUSIVE: Range<u64> = 0x4000_0002..0x4000_0200;

/// Whether another process holds a write lock on any of the bytes.
pub fn is_locked(file: &File, bytes: Range<u64>) -> io::Result<bool> {
    let wanted = Flock { start: bytes.start, length: bytes.end - bytes.start, ..FlockType::ReadLock.into() };
    match fcntl_getlk(file, &wanted) {
        Ok(holder) => Ok(holder.is_some()),
        // On a file system with no locks, nobody holds one.
        Err(Errno::NOLCK | Errno::NOSYS | Errno::OPNOTSUPP) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
