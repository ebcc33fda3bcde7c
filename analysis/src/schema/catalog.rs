//! The tables of a database. Each is read when it is first needed, and kept until the file changes.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use rusqlite::Connection;

use super::table::{Kind, Table, rows, text};
use crate::error::Result;
use crate::probe::{Clock, Prober};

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

impl<'a> Subject<'a> {
    pub(crate) fn prober(&self, time_in_all: Duration, time_for_each: Duration) -> Prober<'a> {
        Prober::new(self.connection, self.clock, time_in_all, time_for_each)
    }

    /// The tables and views that are meant to be queried, by name.
    pub fn table_names(&self) -> Result<Vec<&'a str>> {
        let public = self.listing()?.iter().filter(|listed| !listed.is_internal);
        Ok(public.map(|listed| listed.name.as_str()).collect())
    }

    /// Any table that SQL can name, including those that are built in, such as `json_each`.
    pub fn table(&self, name: &str) -> Option<Rc<Table>> {
        let key = name.to_ascii_lowercase();
        if let Some(known) = self.catalog.tables.borrow().get(&key) {
            return known.clone();
        }
        let listed = self.listing().ok()?.iter().find(|listed| listed.name.eq_ignore_ascii_case(name));
        let table = match listed {
            Some(listed) => {
                let table = Table::read(self.connection, &listed.name, listed.kind, &listed.sql);
                Some(Table { is_internal: listed.is_internal, ..table })
            }
            None => self.built_in_table(name),
        };
        let table = table.map(Rc::new);
        self.catalog.tables.borrow_mut().insert(key, table.clone());
        table
    }

    fn built_in_table(&self, name: &str) -> Option<Table> {
        let table = Table::read(self.connection, name, Kind::Virtual, "");
        if table.columns.is_empty() { None } else { Some(table) }
    }

    fn listing(&self) -> Result<&'a [Listed]> {
        if let Some(listing) = self.catalog.listing.get() {
            return Ok(listing);
        }
        let mut listing = schema_tables(self.connection)?;
        for table in store_tables(self.connection) {
            // An application's own table hides the extension's.
            if !listing.iter().any(|own| own.name.eq_ignore_ascii_case(&table.name)) {
                listing.push(table);
            }
        }
        Ok(self.catalog.listing.get_or_init(|| listing))
    }
}

fn schema_tables(connection: &Connection) -> rusqlite::Result<Vec<Listed>> {
    rows(connection, include_str!("../../../sql/list_tables.sql"), [], |row| {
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
