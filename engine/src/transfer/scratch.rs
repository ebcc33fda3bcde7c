//! A database in an unnamed temporary file, which is deleted on close or exit.

use rusqlite::Connection;
use worker::Result;

pub fn scratch_database(schema: &str) -> Result<Connection> {
    let scratch = Connection::open("")?;
    // It needs no durability, so it has no journal and never commits.
    scratch.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
    scratch.execute_batch(schema)?;
    Ok(scratch)
}
