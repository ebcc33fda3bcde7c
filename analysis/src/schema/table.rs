//! What one table declares: its columns, keys and indexes, as SQLite's pragmas report them.

use rusqlite::{Connection, Params, Row};

use super::cache::{ColumnCache, TableCache};
use crate::sql_text::identifier;
use crate::text::plain;

/// The names that select a table's rowid, unless the table has a column of that name.
pub const ROWID_NAMES: [&str; 3] = ["rowid", "_rowid_", "oid"];
/// The declared type of every column of a placeholder: a table whose rows are in a file that has not been read yet.
pub const UNREAD: &str = "UNREAD";
const STORE_TABLES: [&str; 10] = [
    "kv",
    "kv_changes",
    "kv_copies",
    "kv_differences",
    "kv_history",
    "kv_mentions",
    "kv_related",
    "kv_search",
    "kv_similar",
    "kv_unembedded",
];
const STORE_TIME_COLUMNS: [&str; 4] = ["updated_at", "expires_at", "ended_at", "at"];

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    #[default]
    Table,
    View,
    Virtual,
}

#[derive(Default)]
pub struct Table {
    pub name: String,
    /// `None` for the main database.
    pub database: Option<String>,
    pub kind: Kind,
    /// One of SQLite's own tables, or a shadow table of a virtual table.
    pub(super) is_internal: bool,
    pub sql: String,
    pub columns: Vec<DeclaredColumn>,
    pub primary_key: Vec<usize>,
    /// The column numbers of the primary key, and of each UNIQUE index that is not partial.
    pub unique_keys: Vec<Vec<usize>>,
    pub foreign_keys: Vec<ForeignKey>,
    pub indexes: Vec<Index>,
    /// Why the table cannot be read.
    pub problem: Option<String>,
    pub(super) cache: TableCache,
}

pub struct DeclaredColumn {
    pub name: String,
    pub declared_type: String,
    pub not_null: bool,
    pub default: Option<String>,
    /// Left out of `*`.
    pub hidden: bool,
    pub generated: bool,
    /// The position in the primary key, from 1, or 0 if the column is not in the key.
    key_position: i64,
    pub(super) cache: ColumnCache,
}

pub struct ForeignKey {
    pub columns: Vec<usize>,
    pub parent: String,
    pub parent_columns: Vec<String>,
}

pub struct Index {
    /// `None` for the index behind a UNIQUE constraint.
    pub name: Option<String>,
    /// `None` stands for an expression.
    pub columns: Vec<Option<usize>>,
    pub is_unique: bool,
    pub is_partial: bool,
}

impl DeclaredColumn {
    pub fn affinity(&self) -> Affinity {
        if self.declared_type.is_empty() { Affinity::Blob } else { Affinity::of_type(&self.declared_type) }
    }
}

impl Table {
    pub fn is_unread(&self) -> bool {
        self.columns.first().is_some_and(|column| column.declared_type == UNREAD)
    }

    pub fn column_number(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// The name for a reader, after the database name unless that is the main database.
    pub fn full_name(&self) -> String {
        match &self.database {
            Some(database) => format!("{database}.{}", self.name),
            None => self.name.clone(),
        }
    }

    pub fn sql_name(&self) -> String {
        self.sibling_sql_name(&self.name)
    }

    /// The name of another table in the same database, as SQL.
    pub fn sibling_sql_name(&self, table: &str) -> String {
        match &self.database {
            Some(database) => format!("{}.{}", identifier(database), identifier(table)),
            None => identifier(table),
        }
    }

    /// The database name, as a pragma takes it.
    pub(super) fn schema(&self) -> &str {
        self.database.as_deref().unwrap_or("main")
    }

    /// The table's name and the column's, as SQL.
    pub fn sql_names(&self, column: usize) -> (String, String) {
        (self.sql_name(), self.sql_column(column))
    }

    pub(super) fn sql_column(&self, column: usize) -> String {
        identifier(&self.columns[column].name)
    }

    /// `a, b`, as SQL.
    pub(super) fn sql_columns(&self, columns: &[usize]) -> String {
        columns.iter().map(|&column| self.sql_column(column)).collect::<Vec<_>>().join(", ")
    }

    /// `Table.Column`, as SQL.
    pub fn qualified(&self, column: usize) -> String {
        format!("{}.{}", self.sql_name(), self.sql_column(column))
    }

    /// The parent table and column of each foreign key that includes this column.
    pub fn references(&self, column: usize) -> Vec<(&str, &str)> {
        let mut references = Vec::new();
        for key in &self.foreign_keys {
            if let Some(position) = key.columns.iter().position(|&own| own == column) {
                references.push((key.parent.as_str(), key.parent_columns[position].as_str()));
            }
        }
        references
    }

    /// Fills in the columns, keys and indexes. On an error, keeps what was read so far and sets `problem`.
    pub(super) fn read(mut self, connection: &Connection) -> Self {
        self.problem = self.read_declarations(connection).err().map(|error| error.to_string());
        self
    }

    fn read_declarations(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        self.columns = read_columns(connection, self)?;
        self.primary_key = primary_key(&self.columns);
        self.indexes = read_indexes(connection, self)?;
        self.unique_keys = unique_keys(&self.primary_key, &self.indexes);
        self.foreign_keys = read_foreign_keys(connection, self)?;
        Ok(())
    }

    /// Whether the extension provides this table. An application's own `kv` table differs by having a CREATE
    /// statement.
    pub fn is_store_table(&self) -> bool {
        self.kind == Kind::Virtual
            && self.sql.is_empty()
            && STORE_TABLES.iter().any(|name| self.name.eq_ignore_ascii_case(name))
    }

    /// Whether this is a time column of the store. Virtual tables are never sampled, so these columns are listed by
    /// name.
    pub fn holds_unix_seconds(&self, column: usize) -> bool {
        self.is_store_table() && STORE_TIME_COLUMNS.contains(&self.columns[column].name.as_str())
    }
}

fn read_columns(connection: &Connection, table: &Table) -> rusqlite::Result<Vec<DeclaredColumn>> {
    let sql = r#"SELECT name, type, "notnull", dflt_value, hidden = 1, hidden > 1, pk
                 FROM pragma_table_xinfo(?1, ?2)"#;
    rows(connection, sql, [&table.name, table.schema()], |row| {
        let default = text(row, 3);
        Ok(DeclaredColumn {
            name: text(row, 0),
            declared_type: text(row, 1),
            not_null: row.get(2)?,
            default: if default == "NULL" { None } else { Some(default) },
            hidden: row.get(4)?,
            generated: row.get(5)?,
            key_position: row.get(6)?,
            cache: ColumnCache::default(),
        })
    })
}

fn primary_key(columns: &[DeclaredColumn]) -> Vec<usize> {
    let mut key: Vec<usize> = (0..columns.len()).filter(|&number| columns[number].key_position > 0).collect();
    key.sort_by_key(|&number| columns[number].key_position);
    key
}

fn read_indexes(connection: &Connection, table: &Table) -> rusqlite::Result<Vec<Index>> {
    let sql = r#"SELECT name, origin = 'c', "unique", partial FROM pragma_index_list(?1, ?2)
                 WHERE origin <> 'pk' ORDER BY name"#;
    rows(connection, sql, [&table.name, table.schema()], |row| {
        let (name, was_created_by_name) = (text(row, 0), row.get(1)?);
        let sql = "SELECT cid FROM pragma_index_info(?1, ?2)";
        let numbers: Vec<i64> = rows(connection, sql, [&name, table.schema()], |row| row.get(0))?;
        Ok(Index {
            // SQLite gives an expression a negative column number.
            columns: numbers.into_iter().map(|number| number.try_into().ok()).collect(),
            name: if was_created_by_name { Some(name) } else { None },
            is_unique: row.get(2)?,
            is_partial: row.get(3)?,
        })
    })
}

fn unique_keys(primary_key: &[usize], indexes: &[Index]) -> Vec<Vec<usize>> {
    let unique = indexes.iter().filter(|index| index.is_unique && !index.is_partial);
    // An index on an expression is not a key of columns.
    let of_indexes = unique.filter_map(|index| index.columns.iter().copied().collect());
    (!primary_key.is_empty()).then(|| primary_key.to_vec()).into_iter().chain(of_indexes).collect()
}

fn read_foreign_keys(connection: &Connection, table: &Table) -> rusqlite::Result<Vec<ForeignKey>> {
    /// One column of a foreign key.
    struct KeyPart {
        key: i64,
        parent: String,
        column: String,
        parent_column: String,
    }

    let sql = include_str!("../../../sql/foreign_keys.sql");
    let parts = rows(connection, sql, [&table.name, table.schema()], |row| {
        Ok(KeyPart {
            key: row.get(0)?,
            parent: text(row, 1),
            column: text(row, 2),
            parent_column: text(row, 3),
        })
    })?;
    let mut keys = Vec::new();
    for key in parts.chunk_by(|a, b| a.key == b.key) {
        if let Some(columns) = key.iter().map(|part| table.column_number(&part.column)).collect() {
            let parent_columns = key.iter().map(|part| part.parent_column.clone()).collect();
            keys.push(ForeignKey { columns, parent: key[0].parent.clone(), parent_columns });
        }
    }
    Ok(keys)
}

pub(super) fn rows<T>(
    connection: &Connection,
    sql: &str,
    parameters: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(parameters, read)?.collect()
}

/// Reads a value as text. Accepts invalid UTF-8, and returns "NULL" for NULL.
pub(super) fn text(row: &Row, index: usize) -> String {
    plain(row.get_ref_unwrap(index)).into()
}

/// The type that a column or a CAST converts values to: <https://sqlite.org/datatype3.html>, section 3.1.
#[derive(Clone, Copy, PartialEq)]
pub enum Affinity {
    Integer,
    Text,
    /// Converts nothing.
    Blob,
    Real,
    Numeric,
}

impl Affinity {
    pub fn of_type(type_name: &str) -> Self {
        let name = type_name.to_ascii_uppercase();
        let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if has_any(&["INT"]) {
            Self::Integer
        } else if has_any(&["CHAR", "CLOB", "TEXT"]) {
            Self::Text
        } else if has_any(&["BLOB"]) {
            Self::Blob
        } else if has_any(&["REAL", "FLOA", "DOUB"]) {
            Self::Real
        } else {
            Self::Numeric
        }
    }

    /// Whether this affinity converts `'1998'` to a number.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Real | Self::Numeric)
    }
}
