//! A worker's guarded, read-only connection, opened so that the file's owner is never harmed.
//!
//! | The file                   | How it is read                                              | Afterwards    |
//! |----------------------------|-------------------------------------------------------------|---------------|
//! | has a rollback journal     | with SQLite's locks                                         | kept a moment |
//! | is in WAL mode, and in use | with SQLite's locks, through the owner's `-wal` and `-shm`  | closed        |
//! | is in WAL mode, and closed | as immutable, which creates no file; again if it is changed | closed        |

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::file::{CLOCK_TICK, Pin, Version, check_file};
use super::{Request, math};
use crate::analysis::schema::Catalog;
use crate::analysis::{Subject, allow_probes};
use crate::failure::{Context, Result, fail};
use crate::limits;

const ATTEMPTS: usize = 8;

#[derive(Default)]
pub struct Reader {
    open: Option<Open>,
    /// What is known about each database, with the version for which it holds.
    catalogs: HashMap<PathBuf, (Option<Version>, Catalog)>,
}

struct Open {
    connection: Connection,
    version: Version,
    /// For a file in WAL mode. It comes after the connection, so that it is dropped after it.
    pin: Option<Pin>,
}

impl Reader {
    /// Runs `work` on the request's database as it is now.
    pub fn read<T>(&mut self, request: &Request, mut work: impl FnMut(Subject) -> Result<T>) -> Result<T> {
        for _ in 0..ATTEMPTS {
            let version = Version::of(&request.database)?;
            // The old connection closes first: `connect` reads the file's header.
            let reusable = self.open.take().filter(|open| open.version == version && open.pin.is_none());
            let open = self.open.insert(reusable.map_or_else(|| Open::connect(request, version), Ok)?);
            let (known, catalog) = self.catalogs.entry(request.database.clone()).or_default();
            if known.as_ref() != Some(&open.version) {
                (*known, *catalog) =
                    (open.version.is_settled().then(|| open.version.clone()), Catalog::default());
            }
            let outcome = work(Subject { connection: &open.connection, catalog });
            let is_immutable = open.pin.is_some() && !open.version.has_wal();
            if !is_immutable || Version::of(&request.database)?.has_same_pages(&open.version) {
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
        *shelf.lock() = self.open.take().filter(|open| open.pin.is_none()).map(|open| (open, Instant::now()));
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
    fn connect(request: &Request, version: Version) -> Result<Self> {
        let opened = match check_file(&version.path)? || version.has_wal() {
            false => {
                guarded(request, &version, false).map(|connection| Self { connection, version, pin: None })
            }
            true => {
                // While its owner is opening the file, the side files are briefly unusable.
                let mut opened = Self::connect_to_wal(request);
                for _ in 1..ATTEMPTS {
                    if opened.as_ref().is_err_and(|failure| !failure.is_locked) {
                        std::thread::sleep(CLOCK_TICK);
                        opened = Self::connect_to_wal(request);
                    }
                }
                opened
            }
        };
        opened.context(format_args!("cannot read the database {}", request.database.display()))
    }

    fn connect_to_wal(request: &Request) -> Result<Self> {
        let pin = Some(Pin::take(&request.database)?);
        let version = Version::of(&request.database)?;
        if !version.has_wal() && !version.is_settled() {
            std::thread::sleep(CLOCK_TICK);
        }
        if version.has_wal() && !version.has_shm() && !version.tolerates_side_files() {
            fail!("{UNUSABLE_JOURNAL}");
        }
        Ok(Self { connection: guarded(request, &version, !version.has_wal())?, version, pin })
    }
}

const UNUSABLE_JOURNAL: &str = "its -wal or -journal file may hold rows, and this server cannot safely use that file; \
    open the database once as its owner, let the server read the files beside it, or query a copy of them all";

fn guarded(request: &Request, version: &Version, immutable: bool) -> Result<Connection> {
    let uri = version.uri(immutable);
    let mut connection =
        request.extensions.open(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    math::define(&connection)?;
    allow_probes(&mut connection)?;
    match connection.prepare("SELECT 1 FROM sqlite_master").map(drop) {
        Err(error)
            if matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) =>
        {
            fail!("{UNUSABLE_JOURNAL}")
        }
        schema => schema?,
    }
    connection.query_one("SELECT kv_readonly()", [], |_| Ok(()))?;
    Ok(connection)
}
