//! The tables that guarded SQL may not read, because they could show text that has expired or was purged.

use std::collections::HashMap;

use crate::catalog::{self, Kind, Object, STORAGE_TABLES};
use crate::error::Result;
use crate::ffi::Connection;
use crate::sql_text::{self, is_among};

/// Virtual tables that give the bytes of a file or of its pages, or the text of other statements.
const RAW_READERS: [&str; 5] = ["fsdir", "sqlite_dbdata", "sqlite_dbpage", "sqlite_dbptr", "sqlite_stmt"];

/// ANALYZE copies samples of keys and words into these.
const SAMPLES: [&str; 2] = ["sqlite_stat3", "sqlite_stat4"];

/// What the schemas held when the guard was armed. A later table is judged by its name, so a store that
/// another program creates afterwards is hidden too.
pub struct HiddenTables {
    /// In the order in which SQLite looks for a table.
    schemas: Vec<Schema>,
}

struct Schema {
    name: String,
    /// Each table and view in lower case, and whether it is hidden.
    is_hidden: HashMap<String, bool>,
}

impl HiddenTables {
    pub fn read(connection: Connection) -> Result<Self> {
        let (mut schemas, mut views) = (Vec::new(), Vec::new());
        for name in catalog::schemas(connection)? {
            let objects = catalog::objects(connection, &name, None)?;
            let has_store = objects.iter().any(is_stores_meta);
            let mut is_hidden = HashMap::new();
            for object in objects.into_iter().filter(|object| object.kind != Kind::Trigger) {
                let reads_raw =
                    sql_text::module_name(&object.sql).is_some_and(|module| is_among(&module, &RAW_READERS));
                is_hidden.insert(
                    object.table.to_ascii_lowercase(),
                    reads_raw || (has_store && is_reserved(&object.table)),
                );
                if object.kind == Kind::View {
                    views.push((schemas.len(), object));
                }
            }
            schemas.push(Schema { name, is_hidden });
        }
        let mut hidden = Self { schemas };
        // Hiding one view may hide another that reads it.
        while let Some(found) = views.iter().position(|(schema, view)| hidden.is_read_by_view(*schema, view))
        {
            let (schema, view) = views.swap_remove(found);
            hidden.schemas[schema].is_hidden.insert(view.table.to_ascii_lowercase(), true);
        }
        Ok(hidden)
    }

    pub fn contains(&self, schema: Option<&str>, table: &str) -> bool {
        let table = table.to_ascii_lowercase();
        let mut candidates = self
            .schemas
            .iter()
            .filter(|candidate| schema.is_none_or(|name| name.eq_ignore_ascii_case(&candidate.name)));
        match candidates.find_map(|candidate| candidate.is_hidden.get(&table)) {
            Some(&is_hidden) => is_hidden,
            None => is_reserved(&table),
        }
    }

    /// Whether a statement that the authorizer has let through names a hidden table. SQLite does not report
    /// the columns that USING and NATURAL compare, though a FULL JOIN even returns them.
    pub fn are_joined_in(&self, sql: &str) -> bool {
        sql_text::table_names(sql).iter().any(|name| {
            // With no such join, a reserved name can only be that of a common table expression.
            self.contains(name.schema.as_deref(), &name.table)
                && (!is_reserved(&name.table) || sql_text::has_keyword(sql, &["USING", "NATURAL"]))
        })
    }

    fn is_read_by_view(&self, schema: usize, view: &Object) -> bool {
        let names = catalog::names_in_definition(&self.schemas[schema].name, &view.sql);
        names.iter().any(|name| self.contains(name.schema.as_deref(), &name.table))
    }
}

fn is_reserved(table: &str) -> bool {
    is_among(table, &STORAGE_TABLES) || is_among(table, &RAW_READERS) || is_among(table, &SAMPLES)
}

fn is_stores_meta(object: &Object) -> bool {
    object.table.eq_ignore_ascii_case("kv_meta") && object.sql.contains("revision_floor")
}
