//! Recognises and creates the stored format, which `sql/format.sql` describes.

use sqlite3ext_sys::SQLITE_ERROR;

use crate::error::{Error, Result};
use crate::ffi::{Connection, Statement};

/// A later format must also change the schema, because that is what makes open connections look again.
pub const VERSION: i64 = 2;

/// What a store's schema holds.
#[derive(Clone, Copy)]
pub struct Layout {
    pub format: i64,
    pub tables: OptionalTables,
}

/// Which of the optional tables a store has. Each field is the table `kv_` and its name.
#[derive(Clone, Copy, Default)]
pub struct OptionalTables {
    pub erasure: bool,
    /// `kv_search_passages`, and the tables of vectors that come with it.
    pub passages: bool,
    pub timeline: bool,
    /// The history of format 1.
    pub versions: bool,
    pub words: bool,
}

/// `None` if `main` holds no store. It refuses one that this library must not touch.
pub fn inspect(connection: Connection) -> Result<Option<Layout>> {
    let counts = first_row(connection, include_str!("../../../sql/inspect.sql"))?;
    let [hidden, has_meta, erasure, passages, timeline, versions, words] = counts.map(|count| count > 0);
    if hidden {
        return Err(Error::refused(
            "this database has its own table or view named kv, which hides the extension's; \
             rename it (ALTER TABLE kv RENAME TO ...) or keep the store in another file",
        ));
    }
    // Compiling this connects the kv table, without which no statement is cached.
    Statement::prepare(connection, "SELECT 1 FROM main.kv")?;
    if !has_meta {
        return Ok(None);
    }
    let [format] = first_row(connection, "SELECT format FROM main.kv_meta").map_err(name_taken)?;
    check_version(format)?;
    Ok(Some(Layout { format, tables: OptionalTables { erasure, passages, timeline, versions, words } }))
}

pub fn check_version(found: i64) -> Result<()> {
    match found {
        1..=VERSION => Ok(()),
        newer if newer > VERSION => Err(Error::refused(format!(
            "this store has format {found}, and sqlite-kv {} reads up to format {VERSION}; upgrade sqlite-kv",
            env!("CARGO_PKG_VERSION")
        ))),
        _ => Err(Error::refused("the table kv_meta names no format; restore this store from a backup")),
    }
}

pub fn create(connection: Connection) -> Result<()> {
    let script =
        concat!(include_str!("../../../sql/format.sql"), include_str!("../../../sql/beside_entries.sql"));
    connection.run_script(script).map_err(name_taken)
}

/// Explains an SQL error that can only mean that one of our names belongs to a table of the application.
pub fn name_taken(error: Error) -> Error {
    if !error.is(SQLITE_ERROR) {
        return error;
    }
    Error::refused(format!(
        "a kv_* table of this database is not the store's ({}); rename it or keep the store in another file",
        error.message
    ))
}

/// The first row's integers, or zeros when there is no row.
fn first_row<const N: usize>(connection: Connection, sql: &str) -> Result<[i64; N]> {
    let mut statement = Statement::prepare(connection, sql)?;
    if !statement.step()? {
        return Ok([0; N]);
    }
    Ok(std::array::from_fn(|index| statement.column(index as i32).integer()))
}
