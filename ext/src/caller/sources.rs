//! Follows the names in a statement through views, triggers and foreign keys, and refuses any that means
//! another file's store.

use std::collections::HashSet;

use crate::catalog::{self, Kind, MAIN, PUBLIC_TABLES, TEMP};
use crate::error::{Error, Result};
use crate::ffi::Connection;
use crate::sql_text::{Role, TableName, is_among};

pub struct Sources {
    connection: Connection,
    schemas: Vec<String>,
    names: HashSet<TableName>,
    /// The SQL of each view and trigger that was reached.
    definitions: Vec<String>,
    writes_kv: bool,
}

impl Sources {
    pub fn of(connection: Connection, names: &[TableName]) -> Result<Self> {
        let mut sources = Self {
            connection,
            schemas: catalog::schemas(connection)?,
            names: HashSet::new(),
            definitions: Vec::new(),
            writes_kv: false,
        };
        let mut inner_names = Vec::new();
        for name in names {
            let is_ours = sources.resolve(name, &mut inner_names)?;
            sources.writes_kv |= is_ours && name.role == Role::Written;
        }
        while let Some(name) = inner_names.pop() {
            sources.resolve(&name, &mut inner_names)?;
        }
        Ok(sources)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| name.table.as_str())
    }

    pub fn definitions(&self) -> impl Iterator<Item = &str> {
        self.definitions.iter().map(String::as_str)
    }

    /// Whether the statement itself writes to `kv`, and not just one of its triggers.
    pub fn writes_kv(&self) -> bool {
        self.writes_kv
    }

    /// Finds what a name means, and adds the names in its view or its triggers to `inner_names`.
    /// Returns true the first time that a name means one of our tables.
    fn resolve(&mut self, name: &TableName, inner_names: &mut Vec<TableName>) -> Result<bool> {
        if !self.names.insert(name.clone()) {
            return Ok(false);
        }
        let has_our_name = is_among(&name.table, &PUBLIC_TABLES);
        // These are no view, and looking for them would lock files that the statement does not use.
        if name.role == Role::CommonTable || (name.role == Role::Called && !has_our_name) {
            return Ok(false);
        }
        let is_written = name.role == Role::Written;
        let means_main = name.schema.as_ref().is_none_or(|schema| schema.eq_ignore_ascii_case(MAIN));
        let mut is_found = false;
        for schema in &self.schemas {
            let is_named = name.schema.as_ref().is_none_or(|named| named.eq_ignore_ascii_case(schema));
            // Reading a schema takes a lock, so the usual `kv` is looked for in no file.
            let may_hold_table = is_named && !is_found && !(has_our_name && means_main && schema != TEMP);
            // A temporary trigger can be on a table of any schema.
            let may_hold_trigger = is_written && (may_hold_table || schema == TEMP);
            if !may_hold_table && !may_hold_trigger {
                continue;
            }
            for object in catalog::objects(self.connection, schema, Some(&name.table))? {
                is_found |= may_hold_table && object.kind != Kind::Trigger;
                let is_reached = match object.kind {
                    Kind::Table => false,
                    Kind::View => may_hold_table,
                    Kind::Trigger => may_hold_trigger,
                };
                if is_reached {
                    inner_names.extend(catalog::names_in_definition(schema, &object.sql));
                    self.definitions.push(object.sql);
                }
                // A foreign key's action fires the triggers of its table, which stays in the same file.
                if object.kind == Kind::Table && is_written && schema != MAIN && schema != TEMP {
                    inner_names.extend(catalog::cascades(self.connection, schema, &name.table)?);
                }
            }
        }
        let is_ours = has_our_name && !is_found;
        if is_ours && !means_main {
            return Err(not_main(name));
        }
        Ok(is_ours)
    }
}

fn not_main(name: &TableName) -> Error {
    let (schema, table) = (name.schema.as_deref().unwrap_or_default(), &name.table);
    Error::refused(format!(
        "cannot use {schema}.{table}, because only the store of main can be reached; \
         open the other file as the main database, or read the rows of its kv_data"
    ))
}
