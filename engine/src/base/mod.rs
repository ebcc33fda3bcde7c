//! What every part of the engine may use: limits, paths, the HTTP client and the log's name.

pub mod git_ignore;
pub mod limits;
pub mod paths;
pub mod web;

/// The `tracing` target of our own log lines, as `SQLITE_KV_LOG` names it.
pub const LOG_TARGET: &str = "sqlite_kv_mcp";
