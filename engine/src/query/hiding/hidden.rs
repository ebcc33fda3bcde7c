//! The tables and columns of one file that patterns hide, with those that would give their values away.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::time::Instant;

use analysis::Subject;
use analysis::schema::{Catalog, Kind, Table};
use analysis::sql_text::{TokenType, tokens};
use rusqlite::Connection;

use super::ddl::CreateTable;
use super::indexes;
use super::pattern::Pattern;
use super::prose::Names;
use super::syntax::{column_names, has_star};
use crate::failure::Result;
use crate::query::mentions::{self, within_reach};

/// Modules that show how a file is stored, and so the size or the bytes of everything in it.
const STORAGE_MODULES: [&str; 4] = ["dbstat", "sqlite_dbdata", "sqlite_dbpage", "sqlite_dbptr"];

/// All names are in lower case. Views that use any of this are found later, by trying them.
#[derive(Default, PartialEq, Clone)]
pub struct Hidden {
    pub tables: BTreeSet<String>,
    /// By table, of the tables that are not hidden whole.
    pub columns: BTreeMap<String, BTreeSet<String>>,
}

/// The file's own tables and views. The store's, SQLite's and those behind a virtual table are left out.
pub fn own_tables(connection: &Connection) -> Result<Vec<Rc<Table>>> {
    let subject = Subject { connection, catalog: &Catalog::default(), clock: Instant::now };
    let tables = subject.table_names()?.into_iter().filter_map(|name| subject.table(name));
    Ok(tables.filter(|table| !table.sql.is_empty()).collect())
}

/// For each pattern, whether it matches anything.
pub fn matching(connection: &Connection, patterns: &[Pattern]) -> Result<Vec<bool>> {
    let tables = own_tables(connection)?;
    Ok(patterns.iter().map(|pattern| tables.iter().any(|table| matches(pattern, table))).collect())
}

/// Those of a file in which nothing is hidden.
pub fn visible_names(connection: &Connection) -> Result<Names> {
    Ok(Names::of(&Hidden::default(), &own_tables(connection)?))
}

pub fn could_match(pattern: &Pattern, table: &Table) -> bool {
    matches(pattern, table) || is_in_doubt(pattern, table)
}

fn matches(pattern: &Pattern, table: &Table) -> bool {
    pattern.hides_table(&table.name)
        || table.columns.iter().any(|column| pattern.hides_column(&table.name, &column.name))
}

/// Its columns cannot be listed, as when a view needs a collation that is only supplied later.
fn is_in_doubt(pattern: &Pattern, table: &Table) -> bool {
    table.problem.is_some() && pattern.is_about(&table.name)
}

impl Hidden {
    pub fn by(patterns: &[Pattern], tables: &[Rc<Table>], connection: &Connection) -> Self {
        let mut hidden = Self::default();
        for (pattern, table) in
            patterns.iter().flat_map(|pattern| tables.iter().map(move |table| (pattern, table)))
        {
            if pattern.hides_table(&table.name) || is_in_doubt(pattern, table) {
                hidden.hide_table(table);
            }
            for column in
                table.columns.iter().filter(|column| pattern.hides_column(&table.name, &column.name))
            {
                hidden.hide_column(table, &column.name);
            }
        }
        let mut before = Self::default();
        while hidden != before {
            before = hidden.clone();
            for table in tables {
                match table.kind {
                    Kind::Table => hidden.hide_derived_columns(table),
                    Kind::Virtual if hidden.is_shown_by(table, tables, connection) => {
                        hidden.hide_table(table)
                    }
                    Kind::Virtual | Kind::View => {}
                }
            }
        }
        let Self { tables, columns } = &mut hidden;
        columns.retain(|table, _| !tables.contains(table));
        hidden
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.tables.contains(&table.to_ascii_lowercase())
    }

    pub fn has_column(&self, table: &str, column: &str) -> bool {
        self.columns
            .get(&table.to_ascii_lowercase())
            .is_some_and(|own| own.contains(&column.to_ascii_lowercase()))
    }

    /// Whether any of the names is that of a hidden column of the table.
    pub fn has_any(&self, table: &str, names: &HashSet<String>) -> bool {
        self.columns
            .get(&table.to_ascii_lowercase())
            .is_some_and(|own| own.iter().any(|column| names.contains(column)))
    }

    fn hide_table(&mut self, table: &Table) {
        self.tables.insert(table.name.to_ascii_lowercase());
    }

    /// A view or a virtual table is hidden whole, since what it does with a column cannot be seen.
    fn hide_column(&mut self, table: &Table, column: &str) {
        let columns = self.columns.entry(table.name.to_ascii_lowercase()).or_default();
        columns.insert(column.to_ascii_lowercase());
        let mut stored = table.columns.iter().filter(|own| !own.generated);
        if table.kind != Kind::Table || stored.all(|own| columns.contains(&own.name.to_ascii_lowercase())) {
            self.hide_table(table);
        }
    }

    /// Those that are computed from a hidden column, or that refer to one and so hold its values. One that refers
    /// to a table that is hidden whole stays, since it is needed to group its own rows.
    fn hide_derived_columns(&mut self, table: &Table) {
        for (number, column) in table.columns.iter().enumerate() {
            if table.references(number).iter().any(|(parent, key)| self.has_column(parent, key)) {
                self.hide_column(table, &column.name);
            }
        }
        if table.columns.iter().any(|column| column.generated) {
            for (column, definition) in table.columns.iter().zip(CreateTable::of(&table.sql).definitions) {
                if definition
                    .clauses
                    .iter()
                    .any(|clause| clause.is_formula && self.has_any(&table.name, &clause.names))
                {
                    self.hide_column(table, &column.name);
                }
            }
        }
    }

    /// Whether a virtual table, such as a full-text index, reads or copies something hidden.
    fn is_shown_by(&self, virtual_table: &Table, tables: &[Rc<Table>], connection: &Connection) -> bool {
        let using = tokens(&virtual_table.sql).find(|(_, kind)| *kind == TokenType::TK_USING);
        let arguments = &virtual_table.sql[using.map_or(0, |(span, _)| span.end)..];
        let mut words = mentions::words(arguments);
        if STORAGE_MODULES.iter().any(|module| words.contains(*module)) {
            return true;
        }
        let sources: Vec<&Rc<Table>> =
            tables.iter().filter(|table| words.contains(&table.name.to_ascii_lowercase())).collect();
        words.extend(virtual_table.columns.iter().map(|column| column.name.to_ascii_lowercase()));
        let reads_hidden = sources.iter().any(|source| match source.kind {
            Kind::View => self.may_be_read_by(&source.sql, connection),
            _ => {
                self.has_table(&source.name)
                    || self.has_any(&source.name, &words)
                    || indexes::has_hidden_key(connection, source, self)
            }
        });
        let triggers =
            mentions::names(connection, "SELECT sql FROM sqlite_master WHERE type = 'trigger'", []);
        let copies_hidden = |trigger: &String| {
            mentions::mentions(trigger, &virtual_table.name) && self.may_be_read_by(trigger, connection)
        };
        reads_hidden || triggers.iter().any(copies_hidden)
    }

    /// For a trigger or a view, and the views beneath it. It goes by their text, and in doubt says yes.
    fn may_be_read_by(&self, sql: &str, connection: &Connection) -> bool {
        let reached = within_reach(connection, sql);
        let views = reached.iter().filter(|definition| definition.kind == "view");
        views.map(|view| view.sql.as_str()).chain([sql]).any(|text| {
            let (words, names) = (mentions::words(text), column_names(text));
            let takes_every_column = has_star(text) || words.contains("natural");
            words.iter().any(|table| {
                self.has_table(table)
                    || self.has_any(table, &names)
                    || (takes_every_column && self.columns.contains_key(table))
            })
        })
    }
}
