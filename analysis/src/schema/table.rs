//! What one table declares: its columns, keys and indexes, as SQLite's pragmas give them.

use rusqlite::{Connection, Params, Row};

use super::{Affinity, learnt};
use crate::sql_text::identifier;
use crate::text::plain;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Table,
    View,
    Virtual,
}

pub struct Table {
    pub name: String,
    /// The name of its database, unless that is the main one.
    pub database: Option<String>,
    pub kind: Kind,
    /// SQLite's own, or the storage behind a virtual table.
    pub(super) is_internal: bool,
    pub sql: String,
    pub columns: Vec<Column>,
    pub primary_key: Vec<usize>,
    /// The primary key and each UNIQUE index that covers every row, as column numbers.
    pub unique_keys: Vec<Vec<usize>>,
    pub foreign_keys: Vec<ForeignKey>,
    pub indexes: Vec<Index>,
    /// Why the table cannot be read.
    pub problem: Option<String>,
    pub(super) learnt: learnt::OfTable,
}

pub struct Column {
    pub name: String,
    pub declared_type: String,
    pub not_null: bool,
    pub default: Option<String>,
    /// Left out of `*`.
    pub hidden: bool,
    pub generated: bool,
    /// Its place in the primary key, from 1. It is 0 for other columns.
    place_in_key: i64,
    pub(super) learnt: learnt::OfColumn,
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

impl Column {
    pub fn affinity(&self) -> Affinity {
        Affinity::of_column(&self.declared_type)
    }
}

impl Table {
    pub fn column_number(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// Its name for a reader, after that of its database if that is not the main one.
    pub fn full_name(&self) -> String {
        match &self.database {
            Some(database) => format!("{database}.{}", self.name),
            None => self.name.clone(),
        }
    }

    /// Its name as SQL.
    pub fn sql_name(&self) -> String {
        self.sql_name_beside(&self.name)
    }

    /// As SQL, the name of a table in the same database.
    pub fn sql_name_beside(&self, table: &str) -> String {
        match &self.database {
            Some(database) => format!("{}.{}", identifier(database), identifier(table)),
            None => identifier(table),
        }
    }

    /// The name of its database, as a pragma takes it.
    pub(super) fn schema(&self) -> &str {
        self.database.as_deref().unwrap_or("main")
    }

    /// The table's name and the column's, as SQL.
    pub fn sql_names(&self, column: usize) -> (String, String) {
        (self.sql_name(), identifier(&self.columns[column].name))
    }

    /// `Table.Column`, as SQL.
    pub fn qualified(&self, column: usize) -> String {
        let (table, column) = self.sql_names(column);
        format!("{table}.{column}")
    }

    /// The table and the column that each foreign key makes this column refer to.
    pub fn references(&self, column: usize) -> Vec<(&str, &str)> {
        let mut references = Vec::new();
        for key in &self.foreign_keys {
            if let Some(place) = key.columns.iter().position(|&own| own == column) {
                references.push((key.parent.as_str(), key.parent_columns[place].as_str()));
            }
        }
        references
    }

    /// The condition of each foreign key between the two tables, in either direction.
    pub fn declared_joins(&self, other: &Self) -> Vec<String> {
        if self.database != other.database {
            return Vec::new();
        }
        let mut joins = self.joins_to_parent(other);
        if self.name != other.name {
            joins.extend(other.joins_to_parent(self));
        }
        joins
    }

    fn joins_to_parent(&self, parent: &Self) -> Vec<String> {
        let keys = self.foreign_keys.iter().filter(|key| key.parent.eq_ignore_ascii_case(&parent.name));
        keys.map(|key| self.join_condition(key)).collect()
    }

    fn join_condition(&self, key: &ForeignKey) -> String {
        let parent = self.sql_name_beside(&key.parent);
        let mut equalities = Vec::new();
        for (&column, parent_column) in key.columns.iter().zip(&key.parent_columns) {
            equalities.push(format!("{} = {parent}.{}", self.qualified(column), identifier(parent_column)));
        }
        equalities.join(" AND ")
    }

    /// A table that cannot be read keeps what was learnt of it, and says why in `problem`.
    pub(super) fn read(
        connection: &Connection,
        database: Option<&str>,
        name: &str,
        kind: Kind,
        sql: &str,
    ) -> Self {
        let mut table = Self {
            name: name.into(),
            database: database.map(String::from),
            kind,
            is_internal: false,
            sql: sql.into(),
            columns: Vec::new(),
            primary_key: Vec::new(),
            unique_keys: Vec::new(),
            foreign_keys: Vec::new(),
            indexes: Vec::new(),
            problem: None,
            learnt: learnt::OfTable::default(),
        };
        if let Err(error) = table.read_declarations(connection) {
            table.problem = Some(error.to_string());
        }
        table
    }

    fn read_declarations(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        self.columns = read_columns(connection, self)?;
        self.primary_key = primary_key(&self.columns);
        self.indexes = read_indexes(connection, self)?;
        self.unique_keys = unique_keys(&self.primary_key, &self.indexes);
        self.foreign_keys = read_foreign_keys(connection, self)?;
        Ok(())
    }
}

fn read_columns(connection: &Connection, table: &Table) -> rusqlite::Result<Vec<Column>> {
    let sql = r#"SELECT name, type, "notnull", dflt_value, hidden = 1, hidden > 1, pk
                 FROM pragma_table_xinfo(?1, ?2)"#;
    rows(connection, sql, [&table.name, table.schema()], |row| {
        let default = text(row, 3);
        Ok(Column {
            name: text(row, 0),
            declared_type: text(row, 1),
            not_null: row.get(2)?,
            default: if default == "NULL" { None } else { Some(default) },
            hidden: row.get(4)?,
            generated: row.get(5)?,
            place_in_key: row.get(6)?,
            learnt: learnt::OfColumn::default(),
        })
    })
}

fn primary_key(columns: &[Column]) -> Vec<usize> {
    let mut key: Vec<usize> = (0..columns.len()).filter(|&number| columns[number].place_in_key > 0).collect();
    key.sort_by_key(|&number| columns[number].place_in_key);
    key
}

fn read_indexes(connection: &Connection, table: &Table) -> rusqlite::Result<Vec<Index>> {
    let sql = r#"SELECT name, origin = 'c', "unique", partial FROM pragma_index_list(?1, ?2)
                 WHERE origin <> 'pk' ORDER BY name"#;
    rows(connection, sql, [&table.name, table.schema()], |row| {
        let (name, was_created_by_name) = (text(row, 0), row.get(1)?);
        Ok(Index {
            columns: indexed_columns(connection, table, &name)?,
            name: if was_created_by_name { Some(name) } else { None },
            is_unique: row.get(2)?,
            is_partial: row.get(3)?,
        })
    })
}

fn indexed_columns(
    connection: &Connection,
    table: &Table,
    index: &str,
) -> rusqlite::Result<Vec<Option<usize>>> {
    rows(connection, "SELECT cid FROM pragma_index_info(?1, ?2)", [index, table.schema()], |row| {
        // An expression has a negative number.
        Ok(usize::try_from(row.get::<_, i64>(0)?).ok())
    })
}

fn unique_keys(primary_key: &[usize], indexes: &[Index]) -> Vec<Vec<usize>> {
    let mut keys = Vec::new();
    if !primary_key.is_empty() {
        keys.push(primary_key.to_vec());
    }
    for index in indexes.iter().filter(|index| index.is_unique && !index.is_partial) {
        if let Some(columns) = index.columns.iter().copied().collect() {
            keys.push(columns);
        }
    }
    keys
}

fn read_foreign_keys(connection: &Connection, table: &Table) -> rusqlite::Result<Vec<ForeignKey>> {
    /// One column of a foreign key.
    struct Part {
        key: i64,
        parent: String,
        column: String,
        parent_column: String,
    }

    let parts = rows(
        connection,
        include_str!("../../../sql/foreign_keys.sql"),
        [&table.name, table.schema()],
        |row| {
            Ok(Part {
                key: row.get(0)?,
                parent: text(row, 1),
                column: text(row, 2),
                parent_column: text(row, 3),
            })
        },
    )?;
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

/// Accepts a name that is not valid UTF-8, and gives `NULL` for no value.
pub(super) fn text(row: &Row, index: usize) -> String {
    plain(row.get_ref_unwrap(index)).into()
}
