//! Every limit of the engine that is not an option. The manual lists them too.

use std::time::Duration;

pub const MIB: usize = 1 << 20;

/// A value that is set or read, and the whole store as one object.
pub const VALUE_BYTES: usize = MIB;

pub const LOCK_WAIT: Duration = Duration::from_secs(5);

/// Store calls that share one commit.
pub const CALLS_PER_COMMIT: usize = 256;

pub const SQL_BYTES: usize = 100_000;

pub const DEFAULT_ROWS: usize = 200;

pub const DEFAULT_MATCHES: usize = 10;

/// Of a blob in a row, this much is shown.
pub const BLOB_PREFIX_BYTES: usize = 64;

pub const PREVIEW_CHARS: usize = 120;

pub const WORKERS: usize = 4;

/// All that a worker may use.
pub const QUERY_MEMORY: usize = 256 * MIB;

/// SQLite's share of that. The rest is for the program, its stack and the result.
pub const QUERY_HEAP: usize = 208 * MIB;

pub const QUERY_TEMPORARY_FILES: u64 = 2 << 30;

/// A worker closes its connection to a DATABASE within this time of its last use.
pub const IDLE_CONNECTION: Duration = Duration::from_millis(700);

pub const QUESTION_BYTES: usize = 10_000;

pub const MODEL_TRIES: usize = 3;

pub const MODEL_REPLY_BYTES: usize = MIB;
