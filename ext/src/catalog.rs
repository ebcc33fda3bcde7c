//! Reads the connection's schemas, and the tables, views and triggers in them.

use sqlite3ext_sys::SQLITE_AUTH;

use crate::error::Result;
use crate::ffi::{Connection, Statement};
use crate::sql_text;
use crate::sql_text::{Role, TableName};

/// The virtual tables through which SQL reads the store.
pub const PUBLIC_TABLES: [&str; 10] = [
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

/// The real tables that hold the store's contents, in any format. `kv_meta` is left out: it holds no user data.
pub const STORAGE_TABLES: [&str; 23] = [
    "kv_data",
    "kv_erasure",
    "kv_horizon",
    "kv_meta_settings",
    "kv_provenance",
    "kv_purges",
    "kv_search_model",
    "kv_search_passages",
    "kv_search_pending",
    "kv_search_vectors",
    "kv_sync_clashes",
    "kv_sync_folders",
    "kv_sync_notes",
    "kv_sync_removals",
    "kv_sync_versions",
    "kv_timeline",
    "kv_versions",
    "kv_words",
    "kv_words_config",
    "kv_words_content",
    "kv_words_data",
    "kv_words_docsize",
    "kv_words_idx",
];

pub const MAIN: &str = "main";
pub const TEMP: &str = "temp";

#[derive(Clone, Copy, PartialEq)]
pub enum ObjectKind {
    Table,
    View,
    Trigger,
}

pub struct Object {
    pub kind: ObjectKind,
    /// For a trigger, the table or view that it is on.
    pub table: String,
    pub sql: String,
}

/// The schemas, in the order in which SQLite looks for a table: `temp` if it is in use, `main`, then attached files.
pub fn schemas(connection: Connection) -> Result<Vec<String>> {
    let mut schemas = vec![MAIN.to_owned()];
    let mut list = match Statement::prepare(connection, "PRAGMA database_list") {
        // The host's own authorizer may deny every pragma.
        Err(error) if error.is(SQLITE_AUTH) => return Ok(schemas),
        list => list?,
    };
    while list.step()? {
        match list.column(0).integer() {
            0 => {}
            1 => schemas.insert(0, TEMP.to_owned()),
            _ => schemas.push(list.column(1).text()?.into_owned()),
        }
    }
    Ok(schemas)
}

/// The objects of a schema, or only the table or view of one name and its triggers.
pub fn objects(connection: Connection, schema: &str, table: Option<&str>) -> Result<Vec<Object>> {
    let sql = format!(
        "SELECT type, tbl_name, sql FROM {}
         WHERE type <> 'index' AND (?1 IS NULL OR tbl_name = ?1 COLLATE NOCASE)",
        master_table(schema)
    );
    connection.read_rows(&sql, &[table.into()], |row| {
        let kind = match &*row.column(0).text()? {
            "view" => ObjectKind::View,
            "trigger" => ObjectKind::Trigger,
            _ => ObjectKind::Table,
        };
        Ok(Object {
            kind,
            table: row.column(1).text()?.into_owned(),
            sql: row.column(2).text()?.into_owned(),
        })
    })
}

/// The tables that a write to `table` may change through ON DELETE or ON UPDATE actions.
pub fn cascades(connection: Connection, schema: &str, table: &str) -> Result<Vec<TableName>> {
    let sql = format!(
        "SELECT child.name
         FROM pragma_foreign_keys CROSS JOIN {} AS child CROSS JOIN pragma_foreign_key_list(child.name, ?1) AS link
         WHERE foreign_keys AND child.type = 'table' AND link.\"table\" = ?2 COLLATE NOCASE
           AND NOT (on_delete IN ('NO ACTION', 'RESTRICT') AND on_update IN ('NO ACTION', 'RESTRICT'))",
        master_table(schema)
    );
    connection.read_rows(&sql, &[schema.into(), table.into()], |row| {
        let table = row.column(0).text()?.into_owned();
        Ok(TableName { schema: Some(schema.to_owned()), table, role: Role::Written })
    })
}

fn master_table(schema: &str) -> String {
    format!("\"{}\".sqlite_master", schema.replace('"', "\"\""))
}

/// The tables that a view or trigger names. Unless it is temporary, its names resolve within its own schema.
pub fn names_in_definition(schema: &str, sql: &str) -> Vec<TableName> {
    let mut names = sql_text::table_names(sql);
    if schema != TEMP {
        for name in &mut names {
            name.schema = Some(schema.to_owned());
        }
    }
    names
}
