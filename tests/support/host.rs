//! An SQLite connection with the built library loaded.

use std::ops::Deref;
use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

pub struct Host(pub Connection);

impl Host {
    pub fn memory() -> Self {
        Self::open(":memory:")
    }

    /// With history and search on.
    pub fn remembering() -> Self {
        let host = Self::memory();
        host.run("SELECT kv_config('history_days', 30), kv_config('search', 1)");
        host
    }

    pub fn open(path: impl AsRef<Path>) -> Self {
        Self::with_flags(path, OpenFlags::default())
    }

    pub fn with_flags(path: impl AsRef<Path>, flags: OpenFlags) -> Self {
        let host = Self(Connection::open_with_flags(path, flags).unwrap());
        host.load();
        host
    }

    /// Without the extension.
    pub fn plain(path: impl AsRef<Path>) -> Self {
        Self(Connection::open(path).unwrap())
    }

    pub fn load(&self) {
        self.load_from(&super::library());
    }

    #[allow(unsafe_code)]
    pub fn load_from(&self, library: &Path) {
        // SAFETY: the library is the one under test.
        unsafe {
            self.load_extension_enable().unwrap();
            self.load_extension(library, None::<&str>).unwrap();
        }
    }

    /// The rows of a script, as `a|b; c|d`.
    pub fn attempt(&self, script: &str) -> rusqlite::Result<String> {
        use rusqlite::fallible_iterator::FallibleIterator;
        let (mut statements, mut lines) = (rusqlite::Batch::new(self, script), Vec::new());
        while let Some(mut statement) = statements.next()? {
            let width = statement.column_count();
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                lines.push(
                    (0..width).map(|index| shown(row.get_ref_unwrap(index))).collect::<Vec<_>>().join("|"),
                );
            }
        }
        Ok(lines.join("; "))
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.attempt(script).unwrap_or_else(|error| panic!("{script}: {error}"))
    }

    #[track_caller]
    pub fn error(&self, script: &str) -> String {
        self.attempt(script).expect_err(script).to_string()
    }

    /// SQLite's own message, without the statement that rusqlite adds to some errors.
    #[track_caller]
    pub fn message(&self, script: &str) -> String {
        match self.attempt(script).expect_err(script) {
            rusqlite::Error::SqlInputError { msg, .. } => msg,
            other => other.to_string(),
        }
    }

    #[track_caller]
    pub fn code(&self, script: &str) -> rusqlite::ErrorCode {
        self.attempt(script).expect_err(script).sqlite_error_code().unwrap()
    }

    /// Fails if a statement is left unfinalized.
    #[track_caller]
    pub fn close(self) {
        self.0.close().map_err(|(_, error)| error).unwrap();
    }
}

impl Deref for Host {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}

fn shown(value: ValueRef) -> String {
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => format!("{real:?}"),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => format!("x'{}'", hex::encode(bytes)),
    }
}
