//! What can be told about a database file without opening it in SQLite.

mod header;
pub mod lock_bytes;
mod unlocked;
mod version;
mod write_watch;

pub(crate) use header::binary_format;
pub use header::{Journal, check_database_file, is_sqlite};
pub(crate) use lock_bytes::{ReadLock, locked};
pub(crate) use unlocked::{UnlockedFile, unusable_journal};
pub(crate) use version::CLOCK_TICK;
pub use version::{Stamp, Version};
