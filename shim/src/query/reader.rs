//! A worker's guarded, read-only connection, opened so that the file's owner is never harmed.
//!
//! | The file                   | How it is read                                             | Afterwards    |
//! |----------------------------|------------------------------------------------------------|---------------|
//! | has a rollback journal     | with SQLite's locks                                        | kept a moment |
//! | is in WAL mode, and in use | with SQLite's locks, through the owner's `-wal` and `-shm` | closed        |
//! | is in WAL mode, and closed | as immutable, which creates no file; again if it changed   | kept a moment |

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};

use super::file::{CLOCK_TICK, Version, check_file};
use super::{Request, math};
use crate::analysis::schema::Catalog;
use crate::analysis::{Subject, allow_probes};
use crate::failure::{Context, Result, fail};
use crate::limits;
use crate::paths::with_suffix;

const ATTEMPTS: usize = 4;

#[derive(Default)]
pub struct Reader {
    open: Option<Open>,
    /// What is known about each database, with the version for which it holds.
    catalogs: HashMap<PathBuf, (Option<Version>, Catalog)>,
}

struct Open {
    connection: Connection,
    version: Version,
    /// SQLite was told that the file cannot change, so it takes no lock and we must check.
    immutable: bool,
    uses_wal: bool,
}

impl Reader {
    /// Runs `work` on the request's database as it is now.
    pub fn read<T>(&mut self, request: &Request, mut work: impl FnMut(Subject) -> Result<T>) -> Result<T> {
        for attempt in 0..ATTEMPTS {
            let version = Version::of(&request.database)?;
            let (known, catalog) = self.catalogs.entry(request.database.clone()).or_default();
            if known.as_ref() != Some(&version) {
                (*known, *catalog) = (version.is_settled().then(|| version.clone()), Catalog::default());
            }
            // The old connection closes first: `connect` reads the file's header.
            let reusable = self.open.take().filter(|open| open.version == version);
            let open =
                self.open.insert(reusable.map_or_else(|| Open::connect(request, version, attempt > 0), Ok)?);
            let outcome = work(Subject { connection: &open.connection, catalog });
            if !open.immutable || Version::of(&request.database)? == open.version {
                return outcome;
            }
        }
        fail!("{} kept changing while it was read; try again, or query a copy", request.database.display())
    }

    /// The database that the last `read` of this request saw.
    pub fn subject(&self, request: &Request) -> Option<Subject<'_>> {
        Some(Subject {
            connection: &self.open.as_ref()?.connection,
            catalog: &self.catalogs.get(&request.database)?.1,
        })
    }

    pub fn begin_call(&mut self, shelf: &Shelf) {
        self.open = shelf.lock().take().map(|(open, _)| open);
    }

    /// An idle reader would keep a `-wal` alive, and with it the rows of a file since replaced.
    pub fn end_call(&mut self, shelf: &Shelf) {
        *shelf.lock() = self.open.take().filter(|open| !open.uses_wal).map(|open| (open, Instant::now()));
    }
}

/// Holds the connection between calls, where another thread can close it.
#[derive(Default)]
pub struct Shelf(Mutex<Option<(Open, Instant)>>);

impl Shelf {
    /// Says whether the shelf is now empty.
    pub fn close_if_idle(&self) -> bool {
        let mut shelved = self.lock();
        shelved.take_if(|(_, since)| since.elapsed() >= limits::IDLE_CONNECTION);
        shelved.is_none()
    }

    fn lock(&self) -> MutexGuard<'_, Option<(Open, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Open {
    fn connect(request: &Request, version: Version, is_changing: bool) -> Result<Self> {
        let is_wal = check_file(&version.path)?;
        let is_closed_wal = is_wal && !version.has_wal();
        let immutable = is_closed_wal && !(is_changing && version.tolerates_side_files());
        if immutable && !version.is_settled() {
            std::thread::sleep(CLOCK_TICK);
        }
        let connection = guarded(request, &version, immutable)
            .context(format_args!("cannot read the database {}", request.database.display()))?;
        let uses_wal = !immutable && (is_wal || version.has_wal());
        Ok(Self { connection, version, immutable, uses_wal })
    }
}

fn guarded(request: &Request, version: &Version, immutable: bool) -> Result<Connection> {
    const NEEDS_SHM: &str = "its -wal file may hold rows, and reading that takes a -shm file beside it, which this \
                             server cannot safely create; open the database once as its owner, or query a copy of both files";
    let lacks_shm = version.has_wal() && !with_suffix(&version.path, "-shm").exists();
    if lacks_shm && !version.tolerates_side_files() {
        fail!("{NEEDS_SHM}");
    }
    let path = percent_encode(version.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let uri = format!("file:{path}?immutable={}", u8::from(immutable));
    let mut connection =
        request.extensions.open(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    math::define(&connection)?;
    allow_probes(&mut connection)?;
    match connection.prepare("SELECT 1 FROM sqlite_master").map(drop) {
        Err(_) if lacks_shm => fail!("{NEEDS_SHM}"),
        schema => schema?,
    }
    connection.query_one("SELECT kv_readonly()", [], |_| Ok(()))?;
    Ok(connection)
}
