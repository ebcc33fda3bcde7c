//! The names that a connection has for its databases.

use std::collections::HashSet;
use std::ffi::CString;

use analysis::sql_text::identifier;
use rusqlite::{Connection, ffi};

use super::mentions;
use crate::failure::Result;

/// SQLite keeps a pointer to this, so it must be dropped after the connection.
pub struct MainName {
    _text: CString,
}

impl MainName {
    /// SQL may still say `main` too.
    #[allow(unsafe_code)]
    pub fn give(connection: &Connection, name: &str) -> Result<Self> {
        let text = CString::new(name).map_err(rusqlite::Error::from)?;
        // SAFETY: the handle is open, and this option takes one C string, which the caller keeps until the close.
        unsafe {
            ffi::sqlite3_db_config(connection.handle(), ffi::SQLITE_DBCONFIG_MAINDBNAME, text.as_ptr())
        };
        Ok(Self { _text: text })
    }
}

/// In lower case, the names that only attached databases have.
pub fn foreign_tables(connection: &Connection) -> HashSet<String> {
    let tables_of = |schema: &str| -> HashSet<String> {
        mentions::tables(connection, schema).iter().map(|name| name.to_ascii_lowercase()).collect()
    };
    let own = tables_of("main");
    let attached = mentions::schemas(connection).into_iter().skip(1);
    attached.flat_map(|schema| tables_of(&schema)).filter(|name| !own.contains(name)).collect()
}

/// SQLite looks for a bare name in `temp`, in `main` and then in what is attached. A view in `temp` ends that
/// search with an error, so that the name never silently means another database's table.
pub fn block_bare_name(connection: &Connection, name: &str) -> Result<()> {
    connection.execute(&format!("CREATE TEMP VIEW {0} AS SELECT * FROM main.{0}", identifier(name)), [])?;
    Ok(())
}
