//! All that runs in a query's process. A caller's SQL runs there, because only killing a process stops every statement.
//!
//! The engine sends a [`protocol::Request`] down a pipe, as a line of JSON. `process` reads it, `opening` opens the
//! databases, `running` runs the task, and lines of [`protocol::Reply`] go back. Each module uses only those below it:
//!
//! | Module          | Job                                                                              |
//! |-----------------|----------------------------------------------------------------------------------|
//! | `process`       | The request loop, the watchdog, and the limits on memory and temporary files     |
//! | `running`       | What each task does: pages of rows, saved results, explanations, checks          |
//! | `opening`       | A guarded connection to a consistent state of each database; copies and retries  |
//! | `protocol`      | Requests, tasks and replies                                                      |
//! | `data_files`    | Reads CSV, workbooks, JSON and Parquet into an SQLite copy                       |
//! | `hiding`        | Hidden tables and columns                                                        |
//! | `diagnosis`     | Turns SQLite's errors into advice                                                |
//! | `database_file` | What can be told about a file without SQLite: its header, its locks, its changes |
//! | `sqlite`        | Opens a connection, adds SQL functions, reads a schema, classifies errors        |
//! | `base`          | Types that the engine shares: failures, limits, values and restrictions          |
//! | `ffi`           | All the unsafe code                                                              |

mod base;
pub mod data_files;
pub mod database_file;
mod diagnosis;
mod ffi;
mod hiding;
mod opening;
mod process;
pub mod protocol;
mod running;
mod sqlite;

pub use base::failure::{Context, Failure, Kind, QueryFailure, QueryResult, Result, UnknownName};
pub use base::params::Params;
pub use base::source::{Pattern, Source};
pub use base::{cell, cursor, lessons, limits, paths, restrictions, scope};
#[cfg(windows)]
pub use ffi::windows;
pub use hiding::Names;
pub use process::{Worker, run_worker};
pub use protocol::task::{self, Explained, Page, Query};
pub use sqlite::extensions;
pub use sqlite::schema::{qualifiers, words};
