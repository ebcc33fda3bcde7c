//! sqlite-kv: a key/value store in any SQLite file, and a guard for SQL that you did not write.
//!
//! ```sql
//! SELECT kv_set('deploy/day', 'Friday');
//! SELECT key, value FROM kv WHERE key GLOB 'deploy/*';
//! SELECT kv_readonly();
//! ```
//!
//! The modules form layers, and each imports only from those listed after it:
//!
//! | Modules | Job |
//! |---|---|
//! | `functions`, `tables`, `guard` | What SQL sees: the functions, the virtual tables and the guard |
//! | `config`, `statement_check` | The settings; refusing statements that a virtual table would get wrong |
//! | `writes` | Every change to an entry, with history and search kept in step |
//! | `migrations` | Reading and migrating older formats |
//! | `history`, `search` | The timeline and the search index |
//! | `storage` | Statements on the `kv_*` tables, and reading one entry |
//! | `scope`, `folders`, `arguments`, `catalog`, `sql_text` | Allowed keys; reading arguments, schemas and SQL |
//! | `fingerprint`, `front_matter`, `merge` | The text of notes |
//! | `ffi` | SQLite's C interface, and the only unsafe code. Its entry point calls [`register`]. |

mod arguments;
mod catalog;
mod clock;
mod config;
mod error;
mod ffi;
mod fingerprint;
mod folders;
mod front_matter;
mod functions;
mod guard;
mod history;
mod limits;
mod merge;
mod migrations;
mod scope;
mod search;
mod sql_text;
mod statement_check;
mod storage;
mod tables;
mod writes;

pub use ffi::{sqlite3_kv_init, sqlite3_kv_readonly};

use error::Result;
use ffi::Connection;
use storage::Storage;

fn register(connection: Connection) -> Result<()> {
    if has_another_copy(connection)? {
        return Ok(());
    }
    let storage = Storage::new(connection, migrations::adapt_query);
    tables::define(&storage)?;
    functions::define(&storage)?;
    // Last, because it marks the connection as loaded.
    guard::define(&storage)
}

/// Whether another copy of this library is loaded on the connection. If so it must stay, as its guard may be armed.
fn has_another_copy(connection: Connection) -> Result<bool> {
    // The host's authorizer may deny the pragma, which is no reason to fail the load.
    let functions = connection.functions().unwrap_or_default();
    // An empty script clears that error, which `sqlite3_open` would otherwise report as its own.
    connection.run_script("")?;
    Ok(functions.contains_key("kv_readonly"))
}
