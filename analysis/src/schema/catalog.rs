//! The tables of a database. Each is read when it is first needed, and kept until the file changes.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use rusqlite::Connection;

use super::screen::{Data, Screen};
use super::table::{Kind, Table, rows, text};
use crate::error::Result;
use crate::probe::{Clock, Prober};
use crate::sql_text::identifier;

/// A database as it is now, with what is already known about it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub connection: &'a Connection,
    pub catalog: &'a Catalog,
    /// Times the probes of its data.
    pub clock: Clock,
}

/// What has been learnt about one version of a database. Start a new one when the file changes.
#[derive(Default)]
pub struct Catalog {
    screen: Option<Rc<dyn Screen>>,
    listing: OnceCell<Vec<Listed>>,
    tables: RefCell<HashMap<TableKey, Option<Rc<Table>>>>,
}

impl Catalog {
    /// It never lists, and no probe ever reads, what the screen keeps back.
    pub fn behind(screen: Rc<dyn Screen>) -> Self {
        Self { screen: Some(screen), ..Self::default() }
    }
}

/// The names of an attached database and of a table, in lower case.
type TableKey = (Option<String>, String);

struct Listed {
    name: String,
    kind: Kind,
    sql: String,
    /// SQLite's own, or the storage behind a virtual table.
    is_internal: bool,
}

impl<'a> Subject<'a> {
    pub(crate) fn prober(&self, time_in_all: Duration, time_for_each: Duration) -> Prober<'a> {
        let data = Data { connection: self.connection, screen: self.catalog.screen.as_deref() };
        Prober::new(data, self.clock, time_in_all, time_for_each)
    }

    /// Where the schema is read.
    pub fn declarations(&self) -> &'a Connection {
        self.catalog.screen.as_ref().map_or(self.connection, |screen| screen.declarations())
    }

    /// The tables and views that are meant to be queried, by name.
    pub fn table_names(&self) -> Result<Vec<&'a str>> {
        let public = self.listing()?.iter().filter(|listed| !listed.is_internal);
        Ok(public.map(|listed| listed.name.as_str()).collect())
    }

    /// Any table that SQL can name without its database, including those that are built in, such as `json_each`.
    pub fn table(&self, name: &str) -> Option<Rc<Table>> {
        self.table_in(None, name)
    }

    /// A table of the main database, or of one that is attached.
    pub fn table_in(&self, database: Option<&str>, name: &str) -> Option<Rc<Table>> {
        let database = database.filter(|database| !self.is_main(database));
        let key = (database.map(str::to_ascii_lowercase), name.to_ascii_lowercase());
        if let Some(known) = self.catalog.tables.borrow().get(&key) {
            return known.clone();
        }
        let table = match database {
            Some(database) => {
                self.read_listed(Some(database), &schema_tables(self.declarations(), database).ok()?, name)
            }
            None => self.read_listed(None, self.listing().ok()?, name).or_else(|| self.built_in_table(name)),
        };
        let table = table.map(Rc::new);
        self.catalog.tables.borrow_mut().insert(key, table.clone());
        table
    }

    /// The table that a foreign key or a view of `table` means by that name.
    pub(crate) fn table_beside(&self, table: &Table, name: &str) -> Option<Rc<Table>> {
        self.table_in(table.database.as_deref(), name)
    }

    /// The main database may also go by a name of its own.
    fn is_main(&self, database: &str) -> bool {
        database.eq_ignore_ascii_case("main")
            || self.connection.db_name(0).is_ok_and(|own| own.eq_ignore_ascii_case(database))
    }

    fn read_listed(&self, database: Option<&str>, listing: &[Listed], name: &str) -> Option<Table> {
        let listed = listing.iter().find(|listed| listed.name.eq_ignore_ascii_case(name))?;
        let table = Table::read(self.declarations(), database, &listed.name, listed.kind, &listed.sql);
        Some(Table { is_internal: listed.is_internal, ..table })
    }

    fn built_in_table(&self, name: &str) -> Option<Table> {
        let table = Table::read(self.declarations(), None, name, Kind::Virtual, "");
        if table.columns.is_empty() { None } else { Some(table) }
    }

    fn listing(&self) -> Result<&'a [Listed]> {
        if let Some(listing) = self.catalog.listing.get() {
            return Ok(listing);
        }
        let mut listing = schema_tables(self.declarations(), "main")?;
        for table in store_tables(self.connection) {
            // An application's own table hides the extension's.
            if !listing.iter().any(|own| own.name.eq_ignore_ascii_case(&table.name)) {
                listing.push(table);
            }
        }
        Ok(self.catalog.listing.get_or_init(|| listing))
    }
}

fn schema_tables(connection: &Connection, database: &str) -> rusqlite::Result<Vec<Listed>> {
    let schema_table = format!("{}.sqlite_master", identifier(database));
    let sql = include_str!("../../../sql/list_tables.sql").replace("sqlite_master", &schema_table);
    rows(connection, &sql, [], |row| {
        let kind = match text(row, 1).as_str() {
            "view" => Kind::View,
            "virtual" => Kind::Virtual,
            _ => Kind::Table,
        };
        let is_internal: Option<bool> = row.get(3)?;
        Ok(Listed { name: text(row, 0), kind, sql: text(row, 2), is_internal: is_internal == Some(true) })
    })
}

/// A store's tables come with the extension, so the schema does not list them.
fn store_tables(connection: &Connection) -> Vec<Listed> {
    let mut tables = Vec::new();
    for (name, setting) in [("kv", "format"), ("kv_history", "history_days")] {
        let is_on = connection.query_one("SELECT kv_config(?1) > 0", [setting], |row| row.get(0));
        if is_on.unwrap_or(false) {
            let name = name.to_owned();
            tables.push(Listed { name, kind: Kind::Virtual, sql: String::new(), is_internal: false });
        }
    }
    tables
}
