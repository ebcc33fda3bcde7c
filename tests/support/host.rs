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

/// Makes a store with history and search into one as the first release wrote it.
pub const AS_RELEASED: &str = include_str!("as_released.sql");

/// Calls `kv_tidy()` until nothing is due.
pub const TIDY_ALL: &str = "WITH RECURSIVE step(more) AS (SELECT 1 UNION ALL SELECT kv_tidy() FROM step WHERE more) SELECT min(more) FROM step;";

/// Turns history and search on, and adds notes `note/1` and so on, of 40 words that are nearly all different.
pub fn with_notes(count: u32) -> String {
    format!(
        "SELECT 1 WHERE kv_config('history_days', 30) + kv_config('search', 1) = 0;
         WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {count} * 40)
         INSERT INTO kv SELECT 'note/' || (i / 40 + 1), 'note ' || group_concat(printf('w%x', i * 2654435761 % 16777213), ' ')
         FROM n GROUP BY i / 40;"
    )
}

pub const SEARCH_TABLES: [&str; 10] = [
    "kv_words_content",
    "kv_words_data",
    "kv_words_idx",
    "kv_words_docsize",
    "kv_words_config",
    "kv_erasure",
    "kv_search_model",
    "kv_search_passages",
    "kv_search_pending",
    "kv_search_vectors",
];

/// Overwrites the table's page that has the `min` or `max` number.
pub fn damage_page(path: &Path, table: &str, which: &str) {
    let sql =
        format!("SELECT {which}(pgoffset), pgsize FROM dbstat WHERE name = ?1 AND pagetype <> 'overflow'");
    let place = |row: &rusqlite::Row| Ok((row.get::<_, u32>(0)? as usize, row.get::<_, u32>(1)? as usize));
    let (start, size) = Host::plain(path).query_one(&sql, [table], place).unwrap();
    let mut bytes = std::fs::read(path).unwrap();
    bytes[start..start + size].fill(0xA5);
    std::fs::write(path, bytes).unwrap();
}
