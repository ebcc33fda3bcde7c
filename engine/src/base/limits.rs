//! The engine's fixed limits. The manual lists them too.

use std::time::Duration;

pub use worker::limits::{DEFAULT_ROWS, LOCK_WAIT, MIB, QUERY_MEMORY};

/// The largest value that can be set or read, and the largest `kv://all`.
pub const VALUE_BYTES: usize = MIB;

/// The longest line of an imported file. SQL can store values over `VALUE_BYTES`, so this is larger.
pub const LINE_BYTES: usize = 16 * MIB;

/// The most writes to the store that share one commit.
pub const CALLS_PER_COMMIT: usize = 256;

/// With more writes than this waiting, a new note is not compared with the others.
pub const BACKLOG_WRITES: usize = 20;

/// A batch of writes commits after this long, so that other programs get the lock.
pub const TRANSACTION_TIME: Duration = Duration::from_millis(250);

pub const SQL_BYTES: usize = 100_000;

pub const DEFAULT_MATCHES: usize = 10;

pub const PREVIEW_CHARS: usize = 120;

/// The longest author name.
pub const AUTHOR_CHARS: usize = 60;

/// How many `kv_changes` calls may wait at once.
pub const WATCHES: usize = 128;

/// The longest wait for a change. Some clients give up on a call that is silent for a minute.
pub const LONGEST_WATCH: Duration = Duration::from_secs(50);

/// How often a waiting call polls. SQLite has no notification of another process's commit.
pub const WATCH_EVERY: Duration = Duration::from_millis(40);

/// How many queries run at once. Searches and other long reads each have the same limit.
pub const WORKERS: usize = 4;

/// The most open read transactions, including those of reads that are still queued.
pub const SNAPSHOTS: usize = 64;

/// A shared server sends only `LARGE_VALUES_AT_ONCE` values above this size at once.
pub const SMALL_VALUE_BYTES: usize = 32 << 10;

pub const LARGE_VALUES_AT_ONCE: usize = 16;

/// How many of one caller's calls may queue for one kind of work. More would use up a shared server's
/// connections.
pub const WAITING_CALLS: usize = 100;

/// More than `WORKERS`, because callers with different restrictions never share a worker.
pub const IDLE_WORKERS: usize = 8;

/// SQLite's limit on attached databases.
pub const ATTACHED_DATABASES: usize = 10;

/// The most data files and SQLite files in a folder, and the most files of any kind. Each call lists them all.
pub const FOLDER_FILES: usize = 10_000;
pub const FOLDER_ENTRIES: usize = 100_000;

/// A folder that is no larger than this is read whole for a description, so that its values can match a question.
pub const FEW_FILES: usize = 20;
pub const FEW_FILES_BYTES: u64 = 10 << 20;

/// The copy of a data file is removed this long after it was last written, and made again if it is needed.
pub const COPY_LIFE: Duration = Duration::from_secs(30 * 86_400);

/// How often a server removes the copies of files that have changed or gone.
pub const COPY_CLEANUP_EVERY: Duration = Duration::from_secs(3600);

/// The timeout for reading a database only to give a hint, or a warning on a lesson.
pub const HINT_WAIT: Duration = Duration::from_secs(3);

pub const QUESTION_BYTES: usize = 10_000;

pub const MODEL_TRIES: usize = 3;

pub const MODEL_REPLY_BYTES: usize = MIB;

/// How long a search waits for its vector before it falls back to words. This is ample for loading the model.
pub const MEANING_WAIT: Duration = Duration::from_secs(5);

/// The embedding model was trained on texts of up to this many tokens.
pub const MEANING_TOKENS: usize = 256;

/// The embedding model's process exits after this long without work.
pub const MEANING_IDLE: Duration = Duration::from_secs(30);

/// Clients cut a hook's context at 10,000 characters.
pub const BRIEF_BYTES: usize = 9000;

/// What arrives with one prompt stays in the conversation, so it is kept small.
pub const PROMPT_NOTES: usize = 3;
pub const PROMPT_NOTES_BYTES: usize = 2000;
