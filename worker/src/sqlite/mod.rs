//! Helpers for any SQLite connection.

pub mod error;
pub mod extensions;
mod math;
mod percentile;
pub mod schema;
mod statistics;

use analysis::text::plain;
use regex::Regex;
use rusqlite::functions::Context;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use crate::base::Result;
use extensions::Extensions;

/// Opens a connection for callers' SQL, with every function that such SQL may use.
///
/// To open a file read-only, put `mode=ro` in the URI. The read-only flag would also apply to a private copy that is
/// attached later, which could then not be filled.
pub fn connect(uri: &str, extensions: &Extensions) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_URI;
    // A library of `--load` comes last, so that its functions replace ours.
    extensions.open_with(uri, flags, |connection| {
        math::define(connection)?;
        percentile::define(connection)?;
        statistics::define(connection)?;
        connection.create_scalar_function("regexp", 2, math::PURE, regexp)?;
        rusqlite::vtab::series::load_module(connection)
    })
}

/// `text REGEXP pattern` calls this with the pattern first. The regex crate takes linear time for any pattern.
fn regexp(call: &mut Context) -> rusqlite::Result<Option<bool>> {
    if [0, 1].iter().any(|&index| call.get_raw(index) == ValueRef::Null) {
        return Ok(None);
    }
    let compile = |pattern: ValueRef| {
        // The error would quote the pattern, which may be a stored value.
        Regex::new(&plain(pattern)).map_err(|error| {
            let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            format!("the REGEXP pattern is not valid: {cause}")
        })
    };
    Ok(Some(call.get_or_create_aux(0, compile)?.is_match(&plain(call.get_raw(1)))))
}
