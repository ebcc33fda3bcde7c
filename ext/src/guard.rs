//! `kv_readonly()`: lets every read through, and no change.
//!
//! Two layers. The authorizer judges each action that SQLite reports while it compiles a statement.
//! `query_only` then stops the few writes that the authorizer must let virtual tables prepare.

use crate::error::{Error, Result};
use crate::ffi::{Action, Connection, Policy, Reach, Registration, Statement};
use crate::sql_text::is_among;

/// Functions with side effects that some hosts do not mark DIRECTONLY, or may add after the guard is armed.
const ALWAYS_DENIED: [&str; 6] =
    ["edit", "eval", "fts3_tokenizer", "load_extension", "optimize", "writefile"];

/// These are DIRECTONLY, but allowed. Arming again changes nothing. `kv_config` has a form that only reads,
/// and the authorizer sees only the name; the form that writes is refused when it starts its INSERT.
const ALWAYS_ALLOWED: [&str; 2] = ["kv_readonly", "kv_config"];

/// Pragmas whose argument says what to read.
const PRAGMAS_THAT_DESCRIBE: [&str; 10] = [
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];

/// Pragmas that only read, provided that they are given no argument.
#[rustfmt::skip]
const PRAGMAS_THAT_REPORT: [&str; 42] = [
    "analysis_limit", "application_id", "auto_vacuum", "automatic_index", "busy_timeout", "cache_size",
    "cache_spill", "cell_size_check", "checkpoint_fullfsync", "collation_list", "compile_options", "data_version",
    "database_list", "defer_foreign_keys", "encoding", "foreign_keys", "freelist_count", "fullfsync",
    "function_list", "hard_heap_limit", "journal_mode", "journal_size_limit", "locking_mode", "max_page_count",
    "mmap_size", "module_list", "page_count", "page_size", "pragma_list", "query_only", "read_uncommitted",
    "recursive_triggers", "schema_version", "secure_delete", "soft_heap_limit", "synchronous", "temp_store",
    "threads", "trusted_schema", "user_version", "wal_autocheckpoint", "writable_schema",
];

/// R-tree prepares writes to these tables of its own when it connects, even for a SELECT.
const RTREE_SUFFIXES: [&str; 3] = ["_node", "_parent", "_rowid"];

pub fn define(connection: Connection) -> Result<()> {
    let registration = Registration::new(connection);
    connection.define_function(c"kv_readonly", 0, Reach::DirectOnly, move |_| {
        arm(connection, &registration)?;
        Ok(true.into())
    })
}

fn arm(connection: Connection, registration: &Registration) -> Result<()> {
    // The guard would deny the transaction's COMMIT and its ROLLBACK.
    if connection.in_transaction() || connection.is_writing() {
        return Err(Error::refused("cannot arm the guard inside a transaction; COMMIT or ROLLBACK first"));
    }
    let functions = connection.functions()?.into_iter();
    let direct_only = functions.filter(|function| function.is_direct_only).map(|function| function.name);
    let guard = Guard { direct_only: direct_only.collect() };
    // A guard that is already armed would deny setting it again.
    if !is_query_only(connection)? {
        connection.run_script("PRAGMA query_only = 1")?;
    }
    registration.set_authorizer(guard)
}

struct Guard {
    /// The authorizer is told only a function's name, and may run no SQL, so these are read beforehand.
    direct_only: Vec<String>,
}

impl Policy for Guard {
    fn allows(&self, action: Action) -> bool {
        match action {
            Action::Read => true,
            Action::Call { function } if is_among(function, &ALWAYS_ALLOWED) => true,
            Action::Call { function } => {
                !is_among(function, &ALWAYS_DENIED) && !is_among(function, &self.direct_only)
            }
            Action::Pragma { name, .. } if is_among(name, &PRAGMAS_THAT_DESCRIBE) => true,
            Action::Pragma { name, has_argument } => !has_argument && is_among(name, &PRAGMAS_THAT_REPORT),
            // Older hosts check an UPDATE of sqlite_master when any virtual table connects.
            Action::ChangeRows { table } => {
                table == "sqlite_master" || RTREE_SUFFIXES.iter().any(|suffix| table.ends_with(suffix))
            }
            Action::Other => false,
        }
    }
}

fn is_query_only(connection: Connection) -> Result<bool> {
    let mut pragma = Statement::prepare(connection, "PRAGMA query_only")?;
    Ok(pragma.step()? && pragma.column(0).integer() != 0)
}
