//! An entry, as it is exported and imported.

use rusqlite::Row;

use crate::memory::{Time, Value};

pub struct Record {
    pub key: String,
    pub value: Value,
    pub expires_at: Option<Time>,
}

impl Record {
    pub fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { key: row.get(0)?, value: row.get(1)?, expires_at: row.get(2)? })
    }
}

pub fn has_passed(time: Time) -> bool {
    time.0 <= jiff::Timestamp::now()
}
