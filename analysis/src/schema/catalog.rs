//! What a database declares. Each table is read when it is first needed, and kept until the file changes.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use rusqlite::{Connection, Row};

use super::sample::{Contents, RowCount, Sample};
use crate::error::Result;
use crate::probe::{Clock, Prober};
use crate::sql_text::identifier;
use crate::text::plain;

/// A database as it is now, with what is already known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub connection: &'a Connection,
    pub catalog: &'a Catalog,
    /// Times the probes of its data.
    pub clock: Clock,
}

#[derive(Default)]
pub struct Catalog {
    listing: OnceCell<Vec<Listed>>,
    /// By name in lower case.
    tables: RefCell<HashMap<String, Option<Rc<Table>>>>,
}

struct Listed {
    name: String,
    kind: Kind,
    sql: String,
    /// SQLite's own, or the storage behind a virtual table.
    is_internal: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Table,
    View,
    Virtual,
}

pub struct Table {
    pub name: String,
    pub kind: Kind,
    pub sql: String,
    pub columns: Vec<Column>,
    pub primary_key: Vec<usize>,
    /// The primary key and each UNIQUE index that covers every row, as column numbers.
    pub unique_keys: Vec<Vec<usize>>,
    pub foreign_keys: Vec<ForeignKey>,
    /// As `name(a, b)`.
    pub indexes: Vec<String>,
    /// Why the table cannot be read.
    pub problem: Option<String>,
    pub(super) row_count: OnceCell<RowCount>,
}

pub struct Column {
    pub name: String,
    pub declared_type: String,
    pub not_null: bool,
    pub default: Option<String>,
    /// Left out of `*`.
    pub hidden: bool,
    pub generated: bool,
    pub(super) sample: OnceCell<Sample>,
    pub(super) contents: OnceCell<Contents>,
}

pub struct ForeignKey {
    pub columns: Vec<usize>,
    pub parent: String,
    pub parent_columns: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Affinity {
    Text,
    /// INTEGER, REAL and NUMERIC, all of which turn `'1998'` into a number.
    Numeric,
    None,
}

impl Affinity {
    /// By SQLite's rules, in their order.
    pub fn of(declared_type: &str) -> Self {
        let declared = declared_type.to_ascii_uppercase();
        match () {
            () if declared.contains("INT") => Self::Numeric,
            () if ["CHAR", "CLOB", "TEXT"].iter().any(|part| declared.contains(part)) => Self::Text,
            () if declared.contains("BLOB") || declared.is_empty() => Self::None,
            () => Self::Numeric,
        }
    }
}

impl<'a> Subject<'a> {
    pub(crate) fn prober(&self, in_all: Duration, each: Duration) -> Prober<'a> {
        Prober::new(self.connection, self.clock, in_all, each)
    }

    /// The tables and views that are meant to be queried, by name.
    pub fn table_names(&self) -> Result<Vec<&'a str>> {
        Ok(self
            .listing()?
            .iter()
            .filter(|listed| !listed.is_internal)
            .map(|listed| listed.name.as_str())
            .collect())
    }

    /// Any table that SQL can name, including those that are built in, such as `json_each`.
    pub fn table(&self, name: &str) -> Option<Rc<Table>> {
        let key = name.to_ascii_lowercase();
        if let Some(known) = self.catalog.tables.borrow().get(&key) {
            return known.clone();
        }
        let table = match self.listing().ok()?.iter().find(|listed| listed.name.eq_ignore_ascii_case(name)) {
            Some(listed) => Some(Table::read(self.connection, &listed.name, listed.kind, &listed.sql)),
            None => Some(Table::read(self.connection, name, Kind::Virtual, ""))
                .filter(|it| !it.columns.is_empty()),
        };
        self.catalog.tables.borrow_mut().entry(key).or_insert(table.map(Rc::new)).clone()
    }

    fn listing(&self) -> Result<&'a [Listed]> {
        if let Some(listing) = self.catalog.listing.get() {
            return Ok(listing);
        }
        let mut listing = rows(self.connection, include_str!("../../../sql/list_tables.sql"), [], |row| {
            let kind = match text(row, 1).as_str() {
                "view" => Kind::View,
                "virtual" => Kind::Virtual,
                _ => Kind::Table,
            };
            Listed { name: text(row, 0), kind, sql: text(row, 2), is_internal: number(row, 3) != 0 }
        })?;
        // A store's tables are eponymous, and so not in the schema.
        let is_on =
            |setting| self.connection.query_one("SELECT kv_config(?1) > 0", [setting], |row| row.get(0));
        for (name, setting) in [("kv", "format"), ("kv_history", "history_days")] {
            if is_on(setting).unwrap_or(false) {
                listing.push(Listed {
                    name: name.into(),
                    kind: Kind::Virtual,
                    sql: String::new(),
                    is_internal: false,
                });
            }
        }
        Ok(self.catalog.listing.get_or_init(|| listing))
    }
}

impl Table {
    pub fn column_number(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// `Table.Column`, as SQL.
    pub fn qualified(&self, column: usize) -> String {
        format!("{}.{}", identifier(&self.name), identifier(&self.columns[column].name))
    }

    /// The condition of each foreign key between the two tables, in either direction.
    pub fn declared_joins(&self, other: &Self) -> Vec<String> {
        let directions =
            [(self, other), (other, self)].into_iter().take(if self.name == other.name { 1 } else { 2 });
        let conditions = directions.flat_map(|(child, parent)| {
            let keys = child.foreign_keys.iter().filter(|key| key.parent.eq_ignore_ascii_case(&parent.name));
            keys.map(|key| child.join_condition(key))
        });
        conditions.collect()
    }

    /// The condition that joins this table to a parent.
    fn join_condition(&self, key: &ForeignKey) -> String {
        let pairs = key.columns.iter().zip(&key.parent_columns).map(|(&column, parent_column)| {
            format!("{} = {}.{}", self.qualified(column), identifier(&key.parent), identifier(parent_column))
        });
        pairs.collect::<Vec<_>>().join(" AND ")
    }

    fn read(connection: &Connection, name: &str, kind: Kind, sql: &str) -> Self {
        let mut table = Self {
            name: name.into(),
            kind,
            sql: sql.into(),
            columns: Vec::new(),
            primary_key: Vec::new(),
            unique_keys: Vec::new(),
            foreign_keys: Vec::new(),
            indexes: Vec::new(),
            problem: None,
            row_count: OnceCell::new(),
        };
        let read = table.read_columns(connection).and_then(|()| table.read_indexes(connection));
        table.problem =
            read.and_then(|()| table.read_foreign_keys(connection)).err().map(|error| error.to_string());
        table
    }

    fn read_columns(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        let sql = "SELECT name, type, \"notnull\", dflt_value, hidden, pk FROM pragma_table_xinfo(?1)";
        let mut key = Vec::new();
        self.columns = rows(connection, sql, [&self.name], |row| {
            key.push(number(row, 5));
            Column {
                name: text(row, 0),
                declared_type: text(row, 1),
                not_null: number(row, 2) != 0,
                default: Some(text(row, 3)).filter(|default| default != "NULL"),
                hidden: number(row, 4) == 1,
                generated: number(row, 4) > 1,
                sample: OnceCell::new(),
                contents: OnceCell::new(),
            }
        })?;
        self.primary_key = (1..).map_while(|place| key.iter().position(|&it| it == place)).collect();
        self.unique_keys.extend(Some(self.primary_key.clone()).filter(|key| !key.is_empty()));
        Ok(())
    }

    fn read_indexes(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        let sql = "SELECT name, \"unique\", partial, origin = 'c' FROM pragma_index_list(?1) WHERE origin <> 'pk' ORDER BY name";
        let flags = |row: &Row| [1, 2, 3].map(|index| number(row, index) != 0);
        for (name, [unique, partial, named]) in
            rows(connection, sql, [&self.name], |row| (text(row, 0), flags(row)))?
        {
            let parts =
                rows(connection, "SELECT cid FROM pragma_index_info(?1)", [&name], |row| number(row, 0))?;
            let columns: Vec<Option<usize>> =
                parts.into_iter().map(|part| usize::try_from(part).ok()).collect();
            if unique && !partial {
                self.unique_keys.extend(columns.iter().copied().collect::<Option<Vec<_>>>());
            }
            let names = columns
                .iter()
                .map(|it| it.map_or("an expression".into(), |it| identifier(&self.columns[it].name)));
            self.indexes.push(format!(
                "{}{}({}){}",
                if unique { "UNIQUE " } else { "" },
                if named { &name } else { "" },
                names.collect::<Vec<_>>().join(", "),
                if partial { " on some rows" } else { "" }
            ));
        }
        Ok(())
    }

    fn read_foreign_keys(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        let sql = include_str!("../../../sql/foreign_keys.sql");
        let parts = rows(connection, sql, [&self.name], |row| {
            (number(row, 0), text(row, 1), text(row, 2), text(row, 3))
        })?;
        for key in parts.chunk_by(|a, b| a.0 == b.0) {
            let Some(columns) = key.iter().map(|part| self.column_number(&part.2)).collect() else {
                continue;
            };
            let parent_columns = key.iter().map(|part| part.3.clone()).collect();
            self.foreign_keys.push(ForeignKey { columns, parent: key[0].1.clone(), parent_columns });
        }
        Ok(())
    }
}

fn rows<T>(
    connection: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    mut read: impl FnMut(&Row) -> T,
) -> rusqlite::Result<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(parameters, |row| Ok(read(row)))?.collect()
}

fn text(row: &Row, index: usize) -> String {
    plain(row.get_ref_unwrap(index)).into()
}

fn number(row: &Row, index: usize) -> i64 {
    row.get(index).unwrap_or(0)
}
