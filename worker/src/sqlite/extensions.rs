//! Opens a connection with the kv extension, and with any that `--load` names.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};

use super::error::Cause;
use crate::base::{Context, Result, limits};
use crate::{fail, ffi};

#[derive(Serialize, Deserialize, Clone, Default, PartialEq)]
pub struct Extensions {
    /// The kv library to load, in place of the one that is built in.
    pub kv: Option<PathBuf>,
    pub others: Vec<PathBuf>,
}

impl Extensions {
    pub fn open(&self, path: impl AsRef<Path>, flags: OpenFlags) -> Result<Connection> {
        self.open_with(path, flags, |_| Ok(()))
    }

    /// Calls `define` before any library is loaded.
    pub(super) fn open_with(
        &self,
        path: impl AsRef<Path>,
        flags: OpenFlags,
        define: fn(&Connection) -> rusqlite::Result<()>,
    ) -> Result<Connection> {
        if self.kv.is_none() {
            ffi::register_built_in_extension()?;
        }
        let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(limits::LOCK_WAIT)?;
        define(&connection)?;
        let load = |library: &Path, entry_point| {
            ffi::load_extension(&connection, library, entry_point)
                .context(format_args!("cannot load the extension {}", library.display()))
        };
        if let Some(library) = &self.kv {
            load(library, Some(c"sqlite3_kv_init"))?;
            check_version(&connection, library)?;
        }
        for library in &self.others {
            load(library, None)?;
        }
        Ok(connection)
    }
}

/// Refuses a library that lacks `kv_withhold`, the newest of the functions that the server needs.
fn check_version(connection: &Connection, library: &Path) -> Result<()> {
    if let Err(error) = connection.prepare("SELECT kv_withhold()")
        && matches!(Cause::of(&error), Cause::NoSuchFunction(_))
    {
        fail!(
            Invalid,
            "the extension {} is older than this server; give the one that came with it, or leave --extension out",
            library.display()
        );
    }
    Ok(())
}
