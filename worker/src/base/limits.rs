//! The fixed limits of a worker. The manual lists them too.

use std::time::Duration;

pub const MIB: usize = 1 << 20;

pub const LOCK_WAIT: Duration = Duration::from_secs(5);

pub const DEFAULT_ROWS: usize = 200;

/// How much of a blob a row shows.
pub const BLOB_PREFIX_BYTES: usize = 64;

/// The limit on the folders in the scope of one API key, or of the server. Both lists together must fit in the
/// arguments of one SQL function.
pub const SCOPE_FOLDERS: usize = 50;

/// All the memory that a worker may use.
pub const QUERY_MEMORY: usize = 256 * MIB;

/// SQLite's share of that memory. The rest is for the program, its stack and the result.
pub const QUERY_HEAP: usize = 208 * MIB;

/// For each database. SQLite's 2 MiB makes a join read the same pages again and again. It also sorts in runs of this
/// size, and much longer runs are slower.
pub const PAGE_CACHE: usize = 8 * MIB;

/// Besides the query's own thread. Each needs memory for one run.
pub const SORTING_THREADS: i32 = 2;

/// A worker in which SQLite has used more than this is not kept for another query.
pub const IDLE_WORKER_HEAP: usize = 64 * MIB;

/// A worker caches the catalogs of this many databases, or combinations of databases.
pub const CATALOGS: usize = 16;

pub const QUERY_TEMPORARY_FILES: u64 = 2 << 30;

/// A data file is read into a temporary file first, so it has the same limit.
pub const DATA_FILE_BYTES: u64 = QUERY_TEMPORARY_FILES;

/// One row of a CSV file, or one JSON record.
pub const DATA_ROW_BYTES: usize = 16 * MIB;

/// SQLite's limit on a table's columns.
pub const COLUMNS: usize = 2000;

/// A worker closes its connection to a DATABASE within this time of its last use.
/// On Windows, the owner cannot rename, replace or delete a file that SQLite has open.
pub const IDLE_CONNECTION: Duration = Duration::from_millis(if cfg!(windows) { 0 } else { 700 });

/// A private copy that was made for hiding is kept longer, because it is slow to make and does not keep its file
/// open.
pub const IDLE_COPY: Duration = Duration::from_secs(120);
