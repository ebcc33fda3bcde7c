//! The one error type: a text for a person or a model, that names the cause and the next step.

use std::fmt;

use rusqlite::ErrorCode;

use crate::limits;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, Clone)]
pub struct Failure {
    pub message: String,
    /// Another program held a lock for longer than we would wait.
    pub is_locked: bool,
}

/// Makes a [`Failure`] from `format!` arguments.
macro_rules! failure {
    ($($format:tt)*) => {
        $crate::failure::Failure { message: format!($($format)*), is_locked: false }
    };
}

/// Returns a [`Failure`] made from `format!` arguments.
macro_rules! fail {
    ($($format:tt)*) => {
        return Err($crate::failure::failure!($($format)*))
    };
}

pub(crate) use {fail, failure};

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        let code = error.sqlite_error_code();
        let next_step = match code {
            Some(ErrorCode::DatabaseBusy) => &format!(
                "; another program has held its lock for over {} s, so try again when it has finished",
                limits::LOCK_WAIT.as_secs()
            ),
            Some(ErrorCode::DiskFull) => "; free some disk space and try again",
            Some(ErrorCode::SystemIoFailure) => {
                "; check that the disk has room and is healthy, then try again"
            }
            Some(ErrorCode::DatabaseCorrupt) => {
                "; restore the file from a backup, or try .recover in the sqlite3 CLI"
            }
            Some(ErrorCode::NotADatabase) => "; give the path of an unencrypted SQLite file",
            _ => "",
        };
        Self { message: format!("{error}{next_step}"), is_locked: code == Some(ErrorCode::DatabaseBusy) }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        failure!("{error}")
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        failure!("{error}")
    }
}

pub trait Context<T> {
    /// Says what was being done, in front of the cause.
    fn context(self, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Failure>> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(Into::into).map_err(|cause| Failure { message: format!("{doing}: {cause}"), ..cause })
    }
}
