//! Opens the store's connection, and sets up a store that is new.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, MAIN_DB, OpenFlags, TransactionBehavior};

use super::{Location, go_server};
use crate::failure::{Failure, Result, fail};
use crate::query::{Version, check_file};
use crate::settings::Settings;
use crate::{limits, paths};

pub fn open(path: &Path, settings: &Settings) -> Result<Connection> {
    let is_ours = !matches!(settings.store, Location::Given(_));
    if path.is_dir() {
        fail!("it is a folder; give the path of a file, such as {}", path.join("store.db").display());
    }
    // Even a read-only server makes a store of its own, to follow what other servers later write there.
    let may_write = !settings.read_only || (is_ours && !path.exists());
    if may_write {
        create(path, is_ours)?;
    } else if !path.exists() {
        fail!("there is no such file, and a read-only server creates none; check the path");
    }
    let mut connection = match may_write {
        true => settings.extensions.open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?,
        false => open_for_reading(path, settings)?,
    };
    connection.set_prepared_statement_cache_capacity(32);
    if may_write {
        prepare_for_writing(&mut connection, path)?;
    } else if go_server::owns(&connection)? {
        fail!("it is the Go server's; start once without --read-only to convert it");
    }
    // Refuses a newer format, or a table that hides `kv`, now rather than at the first call.
    format(&connection)?;
    Ok(connection)
}

/// Reading a closed file in WAL mode creates two files beside it, which must not lock its owner out.
fn open_for_reading(path: &Path, settings: &Settings) -> Result<Connection> {
    let (is_wal, version) = (check_file(path)?, Version::of(path)?);
    let would_harm = is_wal && !version.has_wal() && !version.tolerates_side_files();
    // Only a file that nobody may write can be read as immutable for as long as the server runs.
    if would_harm && !path.metadata()?.permissions().readonly() {
        fail!(
            "it is another user's, and is in WAL mode; run the server as that user, or give the file as a DATABASE"
        );
    }
    settings
        .extensions
        .open(version.uri(would_harm), OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

fn create(path: &Path, with_folder: bool) -> Result<()> {
    if with_folder {
        paths::create_private_parent(path)?;
    }
    if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
        fail!("the folder {} does not exist; create it, or check the path", folder.display());
    }
    match paths::create_private_file(path) {
        Ok(_) => Ok(()),
        Err(error) => fail!("cannot create it: {error}; choose a folder that you can write to"),
    }
}

fn prepare_for_writing(connection: &mut Connection, path: &Path) -> Result<()> {
    const NEXT_STEP: &str = "fix the permissions, choose another --db, or pass --read-only";
    if connection.is_readonly(MAIN_DB)? {
        fail!("it cannot be written; {NEXT_STEP}");
    }
    #[cfg(unix)]
    if path.parent().is_some_and(|folder| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_err()) {
        fail!("its folder cannot be written, and SQLite keeps a journal there; {NEXT_STEP}");
    }
    connection.execute_batch(include_str!("../../../sql/server_pragmas.sql"))?;

    let is_empty = connection.query_one("PRAGMA page_count", [], |row| row.get::<_, i64>(0))? == 0;
    if is_empty || go_server::convert(connection, path)? {
        use_wal(connection)?;
    }
    if format(connection)? == 0 {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another server may have been quicker, and its user may already have changed the settings.
        if format(&transaction)? == 0 {
            turn_on_memory(&transaction)?;
        }
        transaction.commit()?;
    }
    Ok(())
}

pub fn turn_on_memory(connection: &Connection) -> Result<()> {
    connection.query_one("SELECT kv_config('history_days', 30)", [], |_| Ok(()))?;
    Ok(connection.query_one("SELECT kv_config('search', 1)", [], |_| Ok(()))?)
}

/// 0 in a file that holds no store yet.
fn format(connection: &Connection) -> Result<i64> {
    Ok(connection.query_one("SELECT kv_config('format')", [], |row| row.get(0))?)
}

/// SQLite does not wait for this lock by itself, and several servers may be creating the store at once.
fn use_wal(connection: &Connection) -> Result<()> {
    let deadline = Instant::now() + limits::LOCK_WAIT;
    loop {
        match connection.query_one("PRAGMA journal_mode = WAL", [], |_| Ok(())).map_err(Failure::from) {
            Err(failure) if failure.is_locked && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(2))
            }
            outcome => return outcome,
        }
    }
}
