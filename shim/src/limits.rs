//! Every limit of the server that is not an option. The manual lists them too.

use std::time::Duration;

pub const MIB: usize = 1 << 20;

/// A value that is set or read through MCP, and `kv://all`.
pub const VALUE_BYTES: usize = MIB;

/// One message from a client. JSON may spend six bytes on each byte of a value.
pub const MESSAGE_BYTES: usize = 32 * MIB;

pub const LOCK_WAIT: Duration = Duration::from_secs(5);

/// Store calls that share one commit.
pub const CALLS_PER_COMMIT: usize = 256;

pub const SQL_BYTES: usize = 100_000;

pub const DEFAULT_ROWS: usize = 200;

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

pub const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// After stdin closes, a query has this long to answer a client that is still reading.
pub const LAST_ANSWERS: Duration = Duration::from_millis(750);

pub const QUESTION_BYTES: usize = 10_000;

pub const MODEL_TRIES: usize = 3;

pub const MODEL_REPLY_BYTES: usize = MIB;

/// Open HTTP connections. Further ones wait to be accepted.
pub const CONNECTIONS: usize = 512;

/// For a request's headers to arrive. It also ends an idle connection.
pub const HEADER_TIME: Duration = Duration::from_secs(10);

pub const HEADER_BYTES: usize = 64 << 10;

pub const BODY_TIME: Duration = Duration::from_secs(30);

pub const BODY_BYTES: usize = 8 * MIB;
