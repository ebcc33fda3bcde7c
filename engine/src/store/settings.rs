//! The settings that the extension keeps in the store.

use rusqlite::Connection;

use crate::failure::Result;

pub fn turn_on_history_and_search(connection: &Connection) -> Result<()> {
    connection.query_one("SELECT kv_config('history_days', 30)", [], |_| Ok(()))?;
    Ok(connection.query_one("SELECT kv_config('search', 1)", [], |_| Ok(()))?)
}

/// 0 in a file that holds no store yet.
pub fn format(connection: &Connection) -> Result<i64> {
    Ok(connection.query_one("SELECT kv_config('format')", [], |row| row.get(0))?)
}
