//! The error type of the worker and the engine: a kind for the program, and a message that names the cause and the
//! next step.

use std::fmt;

use rusqlite::ErrorCode;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
}

/// The server picks its status code, and the command line its exit code, from this.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// The request is malformed, or breaks a rule.
    Invalid,
    NotFound,
    /// The request clashes with the present state, such as a key with the same name.
    Conflict,
    /// The key is no longer at the revision that the request gave.
    Stale,
    /// The caller may not do this.
    Refused,
    /// The request, or its answer, is past a limit on size.
    TooLarge,
    /// A lock or a rate limit blocked the request, so it may work later.
    Busy,
    /// The deadline came, the caller cancelled, or the server is stopping.
    Stopped,
    /// A file, a process or the model's endpoint has failed.
    Unavailable,
}

/// Makes a [`Failure`] from a [`Kind`] and `format!` arguments.
#[macro_export]
macro_rules! failure {
    ($kind:ident, $($format:tt)*) => {
        $crate::Failure { kind: $crate::Kind::$kind, message: format!($($format)*) }
    };
}

/// Returns a [`Failure`] made from a [`Kind`] and `format!` arguments.
#[macro_export]
macro_rules! fail {
    ($kind:ident, $($format:tt)*) => {
        return Err($crate::failure!($kind, $($format)*))
    };
}

impl Failure {
    /// Another program has held a lock for longer than we wait.
    pub fn locked() -> Self {
        failure!(
            Busy,
            "database is locked; another program held its lock for as long as this could wait, so try again when \
             it has finished"
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::locked(),
            Some(ErrorCode::DiskFull) => failure!(Unavailable, "{error}; free some disk space and try again"),
            Some(ErrorCode::SystemIoFailure) => {
                failure!(Unavailable, "{error}; check that the disk has room and is healthy, then try again")
            }
            // The extension's message already says how to repair its search index.
            _ if error.sqlite_extended_error_code() == Some(rusqlite::ffi::SQLITE_CORRUPT_VTAB) => {
                failure!(Unavailable, "{error}")
            }
            Some(ErrorCode::DatabaseCorrupt) => {
                failure!(
                    Unavailable,
                    "{error}; restore the file from a backup, or try .recover in the sqlite3 CLI"
                )
            }
            Some(ErrorCode::NotADatabase) => {
                failure!(Invalid, "{error}; give the path of an unencrypted SQLite file")
            }
            _ if error.sqlite_extended_error_code() == Some(rusqlite::ffi::SQLITE_CONSTRAINT_UNIQUE) => {
                failure!(Conflict, "{error}")
            }
            // The extension reports a bad argument as a broken constraint.
            Some(ErrorCode::ConstraintViolation) => failure!(Invalid, "{error}"),
            Some(ErrorCode::Unknown | ErrorCode::ReadOnly | ErrorCode::AuthorizationForStatementDenied) => {
                failure!(Refused, "{error}")
            }
            _ => failure!(Unavailable, "{error}"),
        }
    }
}

impl From<analysis::Error> for Failure {
    fn from(error: analysis::Error) -> Self {
        match error {
            analysis::Error::Invalid(message) => Self { kind: Kind::Invalid, message },
            analysis::Error::Sqlite(error) => error.into(),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        failure!(Unavailable, "{error}")
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        failure!(Invalid, "{error}")
    }
}

pub trait Context<T> {
    /// Puts what was being done in front of the message.
    fn context(self, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Failure>> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| {
            let Failure { kind, message } = cause.into();
            Failure { kind, message: format!("{doing}: {message}") }
        })
    }
}

pub type QueryResult<T> = std::result::Result<T, QueryFailure>;

/// The failure of a caller's SQL, with the values that other code needs in order to add to its advice.
#[derive(Debug, Serialize, Deserialize)]
pub struct QueryFailure {
    #[serde(flatten)]
    pub failure: Failure,
    pub unknown_name: Option<UnknownName>,
}

/// A name in a statement that the database does not have.
#[derive(Debug, Serialize, Deserialize, PartialEq)]
pub enum UnknownName {
    Table {
        /// As the statement has it: `orders`, or `sales.orders`.
        name: String,
        /// The tables that the message already suggests.
        suggested: Vec<String>,
    },
    Column {
        /// Whether the message already lists all the columns that the statement could use.
        lists_columns: bool,
    },
    Index,
}

impl<E: Into<Failure>> From<E> for QueryFailure {
    fn from(error: E) -> Self {
        Self { failure: error.into(), unknown_name: None }
    }
}
