//! sqlite-kv: a key/value store in any SQLite file, and a guard for SQL that you did not write.
//!
//! ```sql
//! SELECT kv_set('deploy/day', 'Friday');
//! SELECT key, value FROM kv WHERE key GLOB 'deploy/*';
//! SELECT kv_readonly();
//! ```
//!
//! A call enters through `ffi`, the only unsafe code, and reaches `functions` or one of the `tables`.
//! Both go to `store`, which holds the rules and keeps `history` and `search` in step. Beneath them,
//! `storage` runs statements on the `kv_*` tables.

mod arguments;
mod clock;
mod config;
mod error;
mod ffi;
mod functions;
mod guard;
mod history;
mod limits;
mod search;
mod storage;
mod store;
mod tables;

pub use ffi::{sqlite3_kv_init, sqlite3_kv_readonly};

use sqlite_loadable::FunctionFlags;

use error::Result;
use ffi::{Connection, Statement};
use storage::Storage;

fn register(connection: Connection) -> Result<()> {
    // A second load keeps the first, whose statements may be running and whose guard may be armed.
    if Statement::prepare(connection, "SELECT kv_version()").is_ok() {
        return Ok(());
    }
    // Clears the error that the probe left, which sqlite3_open would take for ours.
    connection.run_script("")?;
    let storage = Storage::new(connection);
    tables::define(&storage)?;
    functions::define(&storage)?;
    guard::define(connection)?;
    connection
        .define_function(c"kv_version", 0, FunctionFlags::INNOCUOUS, |_| Ok(env!("CARGO_PKG_VERSION").into()))
}
