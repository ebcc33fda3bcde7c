//! Keeps a part of a database from all of this crate.

use rusqlite::{Connection, Statement, ffi};

pub trait Screen {
    /// An empty database that declares only what may be known.
    fn declarations(&self) -> &Connection;

    /// Where a probe may run: on the data, or if it only reads the schema, on the declarations.
    fn connection_for<'a>(&'a self, data: &'a Connection, probe: &str) -> Option<&'a Connection>;
}

/// The only way in which a probe reaches a database.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub(super) connection: &'a Connection,
    pub(super) screen: Option<&'a dyn Screen>,
}

impl<'a> Data<'a> {
    pub fn prepare(self, probe: &str) -> rusqlite::Result<Statement<'a>> {
        let Some(screen) = self.screen else { return self.connection.prepare(probe) };
        match screen.connection_for(self.connection, probe) {
            Some(connection) => connection.prepare(probe),
            None => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_AUTH), None)),
        }
    }
}
