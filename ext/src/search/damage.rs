//! A damaged search index: how it is reported, and the cure. The index holds nothing that cannot be built again.

use sqlite3ext_sys::{SQLITE_CORRUPT, SQLITE_CORRUPT_VTAB, SQLITE_ERROR};

use crate::error::{Error, Result};
use crate::storage::Storage;

const DAMAGED: &str = "the search index is damaged";

/// Errors that are the host's doing.
const NOT_DAMAGE: [&str; 2] = ["no such module", "not authorized"];

/// Adds the cure to an error from a statement on the index, if the error shows damage.
pub fn explain(storage: &Storage, error: Error) -> Error {
    if error.is(SQLITE_CORRUPT) {
        return report(&error.message);
    }
    if !error.is(SQLITE_ERROR) || NOT_DAMAGE.iter().any(|cause| error.message.contains(cause)) {
        return error;
    }
    // Our SQL is fixed, so a plain error means that the tables are not as FTS5 left them. But an old host also
    // gives one when FTS5 cannot read its settings because of a lock or an interrupt.
    match storage.statements.query("SELECT count(k) FROM main.kv_words_config", &[]) {
        Err(cause) if !cause.is(SQLITE_ERROR) && !cause.is(SQLITE_CORRUPT) => cause,
        _ => report(&error.message),
    }
}

/// As [`explain`], for an error from anywhere in a write. FTS5 writes its segments whenever a statement begins
/// a savepoint, so a statement on another table can meet the index's damage.
pub fn explain_write(storage: &Storage, error: Error) -> Error {
    if !error.is(SQLITE_CORRUPT) || is_reported_by(&error) {
        return error;
    }
    if !storage.settings().is_ok_and(|settings| settings.search) {
        return error;
    }
    let read_segments =
        "SELECT (SELECT max(block) FROM main.kv_words_data), max(term) FROM main.kv_words_idx";
    let is_in_index = error.code == SQLITE_CORRUPT_VTAB
        || storage.statements.query(read_segments, &[]).is_err_and(|error| error.is(SQLITE_CORRUPT));
    if is_in_index { report(&error.message) } else { error }
}

pub fn report(symptom: &str) -> Error {
    let message = format!(
        "{DAMAGED} ({symptom}); to build it again from the entries, run this outside any \
         transaction: SELECT kv_config('search', 0); VACUUM; SELECT kv_config('search', 1);"
    );
    Error::new(SQLITE_CORRUPT_VTAB, message)
}

pub fn is_reported_by(error: &Error) -> bool {
    error.message.starts_with(DAMAGED)
}

/// Takes the index out of the schema without reading it, since SQLite can neither empty nor drop a table that
/// has a damaged page. Its pages stay in the file, unused, until a VACUUM.
pub fn abandon_index(storage: &Storage) -> Result<()> {
    let connection = storage.connection;
    storage.schema_is_changing();
    let version = storage.statements.query("PRAGMA main.schema_version", &[])?.column(0).integer();
    // A new schema version makes every connection, this one too, read the schema again.
    let script = format!(
        "{} PRAGMA main.schema_version = {};",
        include_str!("../../../sql/abandon_search.sql"),
        version + 1
    );
    connection
        .with_writable_schema(|| connection.run_script(&script))
        .map_err(|error| explain(storage, error))
}
