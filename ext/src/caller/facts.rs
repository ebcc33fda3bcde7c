//! What the tables need to know about a statement.

use super::sources::Sources;
use crate::catalog::{PUBLIC_TABLES, STORAGE_TABLES};
use crate::error::{Error, Result};
use crate::ffi::{Connection, host_passes_lists};
use crate::sql_text::{self, is_among};

/// SQLite gives RETURNING the row as the statement wrote it, which has none of these.
const SET_BY_THE_STORE: [&str; 6] = ["revision", "updated_at", "updated_by", "rowid", "oid", "_rowid_"];

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Facts: u8 {
        /// It is an INSERT into `kv` with a RETURNING clause.
        const RETURNS_INSERTED_ROWS = 1;
        /// It may compare a key with a column of the application, whose affinity we cannot see.
        const NAMES_OTHER_TABLES = 1 << 1;
        /// It has an IN on a subquery, which this host can only pass to a table as one `=` after another.
        const HAS_SPLIT_IN = 1 << 2;
    }
}

impl Facts {
    /// Fails if the statement must not run.
    pub fn of(connection: Connection, sql: &str) -> Result<Self> {
        let mut facts = Self::empty();
        let names = sql_text::table_names(sql);
        // Our own statements are among those that run.
        if names.iter().all(|name| is_among(&name.table, &STORAGE_TABLES)) {
            return Ok(facts);
        }
        let sources = Sources::of(connection, &names)?;
        facts.set(Self::NAMES_OTHER_TABLES, sources.names().any(|name| !is_among(name, &PUBLIC_TABLES)));
        facts.set(Self::HAS_SPLIT_IN, has_split_in(sql) || sources.definitions().any(has_split_in));
        if sources.writes_kv()
            && let Some(returned) = sql_text::returned_names(sql)
        {
            check_returned(&returned)?;
            facts |= Self::RETURNS_INSERTED_ROWS;
        }
        Ok(facts)
    }
}

fn has_split_in(sql: &str) -> bool {
    let found = sql_text::in_subqueries(sql);
    if host_passes_lists() { found.of_row_value } else { found.any }
}

fn check_returned(names: &[String]) -> Result<()> {
    match names.iter().find(|name| is_among(name, &SET_BY_THE_STORE)) {
        Some(name) => Err(Error::refused(format!(
            "RETURNING cannot give {name}; select it afterwards, or use kv_set, which returns the revision"
        ))),
        None => Ok(()),
    }
}
