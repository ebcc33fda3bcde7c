//! Changes a private copy of a file, so that no hidden column decides the order in which rows are read.

use analysis::sql_text::identifier;
use rusqlite::Connection;

use super::indexes::fields_without_rowid;
use super::plan::{Remedy, VisibleTable};
use crate::failure::Result;
use crate::query::mentions::names;

const ORIGINAL: &str = "\"sqlite-kv original\"";

pub fn apply(copy: &Connection, table: &mut VisibleTable) -> Result<()> {
    match table.remedy {
        Remedy::NoneNeeded => {}
        Remedy::DropIndexes => {
            for index in table.hidden_indexes.iter().filter(|index| !index.starts_with("sqlite_autoindex_")) {
                copy.execute_batch(&format!("DROP INDEX IF EXISTS {}", identifier(index)))?;
            }
        }
        Remedy::Rebuild => {
            rebuild(copy, table)?;
            table.hidden_indexes.clear();
        }
    }
    Ok(())
}

/// Hidden columns stay, though empty, so that `*` and NATURAL still reach them and are refused.
fn rebuild(copy: &Connection, table: &VisibleTable) -> Result<()> {
    let name = identifier(&table.name);
    let stored = names(copy, "SELECT name FROM pragma_table_xinfo(?1) WHERE hidden = 0", [&table.name]);
    let mut columns: Vec<String> = stored
        .iter()
        .filter(|column| table.columns.contains(column))
        .map(|column| identifier(column))
        .collect();
    let mut order = String::new();
    if table.has_hidden_key {
        let terms: Vec<String> = columns.iter().map(|column| format!("{column} COLLATE BINARY")).collect();
        order = format!("ORDER BY {}", terms.join(", "));
    } else if fields_without_rowid(copy, &table.name).is_empty() {
        columns.push("_rowid_".into());
    }
    let columns = columns.join(", ");

    // With these, the renaming leaves views and foreign keys as they are, and the rows are copied unchecked.
    copy.execute_batch(&format!(
        "PRAGMA legacy_alter_table = ON; PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON;
         PRAGMA journal_mode = OFF; ALTER TABLE {name} RENAME TO {ORIGINAL}"
    ))?;
    copy.execute(&table.sql, [])?;
    for column in &table.hidden_columns {
        copy.execute(&format!("ALTER TABLE {name} ADD COLUMN {} ANY", identifier(column)), [])?;
    }
    copy.execute_batch(&format!(
        "INSERT INTO {name}({columns}) SELECT {columns} FROM {ORIGINAL} NOT INDEXED {order}; DROP TABLE {ORIGINAL}"
    ))?;
    for index in &table.indexes {
        // One that needs a function of the file's own program would only have made queries faster.
        let _ = copy.execute(index, []);
    }
    Ok(())
}
