//! The operations on the store. Each is plain SQL on the extension's public table and functions.

/// The condition for the keys from `?2` on that start with `?1`. A range keeps the prefix plain text, as a
/// pattern would not, and those four bytes sort after any character.
macro_rules! in_key_range {
    () => {
        "key >= ?2 AND key < ?1 || x'ffffffff'"
    };
}

mod entries;
mod history;
mod listing;
mod paging;
mod search;
mod time;
mod value;
mod whole_store;

pub use entries::{Delete, Entry, Set, Stored, delete, get, set};
pub use history::{Versions, history, restore};
pub(crate) use listing::for_each_under;
pub use listing::{Listed, first_keys, list, list_recent};
pub use search::{Found, search};
pub use time::Time;
pub use value::Value;
pub use whole_store::{Digest, as_json, digest};

use rusqlite::{Connection, OptionalExtension, Params};

use crate::failure::Result;

/// The integer that a statement gives, or `None` for NULL or no row.
fn integer(connection: &Connection, sql: &str, parameters: impl Params) -> Result<Option<i64>> {
    let mut statement = connection.prepare_cached(sql)?;
    Ok(statement.query_one(parameters, |row| row.get(0)).optional()?.flatten())
}
