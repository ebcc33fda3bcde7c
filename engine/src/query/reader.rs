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

use analysis::schema::Catalog;
use analysis::{Subject, allow_probes};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::protocol::Request;
use super::{math, percentile};
use crate::database_file::{CLOCK_TICK, Journal, ReadLock, Version, check_database_file};
use crate::failure::{Context, Kind, Result};
use crate::{fail, limits};

const ATTEMPTS: usize = 8;

#[derive(Default)]
pub struct Reader {
    open: Option<OpenFile>,
    known: HashMap<PathBuf, Known>,
}

/// What has been learnt about one database.
#[derive(Default)]
struct Known {
    /// The version for which the catalog holds, unless that could still change without a trace.
    version: Option<Version>,
    catalog: Catalog,
}

struct OpenFile {
    connection: Connection,
    version: Version,
    /// For a file in WAL mode. It comes after the connection, so that it is dropped after it.
    wal_lock: Option<ReadLock>,
}

impl Reader {
    /// Runs `work` on the request's database as it is now.
    pub fn read<T>(&mut self, request: &Request, mut work: impl FnMut(Subject) -> Result<T>) -> Result<T> {
        for _ in 0..ATTEMPTS {
            self.open_current_version(request)?;
            let outcome = work(self.last_subject(request));
            let open = self.open.as_ref().expect("it has just been opened");
            if !open.is_immutable() || Version::of(&request.database)?.has_same_pages(&open.version) {
                return outcome;
            }
        }
        fail!(
            Busy,
            "{} kept changing while it was read; try again, or query a copy",
            request.database.display()
        )
    }

    /// The database that the last [`Self::read`] of this request saw.
    pub fn last_subject(&self, request: &Request) -> Subject<'_> {
        Subject {
            connection: &self.open.as_ref().expect("a read has opened it").connection,
            catalog: &self.known[&request.database].catalog,
            clock: Instant::now,
        }
    }

    pub fn begin_request(&mut self, idle: &IdleConnection) {
        self.open = idle.lock().take().map(|(open, _)| open);
    }

    /// A file in WAL mode is closed at once. An idle reader would keep its `-wal` alive, and with that the
    /// rows of a file that has since been replaced.
    pub fn end_request(&mut self, idle: &IdleConnection) {
        if let Some(open) = self.open.take()
            && open.wal_lock.is_none()
        {
            *idle.lock() = Some((open, Instant::now()));
        }
    }

    fn open_current_version(&mut self, request: &Request) -> Result<()> {
        let version = Version::of(&request.database)?;
        // An old connection must close before `connect` reads the file's header.
        let reusable = self.open.take().filter(|open| open.version == version && open.wal_lock.is_none());
        let open = match reusable {
            Some(open) => open,
            None => OpenFile::connect(request, version)?,
        };
        let known = self.known.entry(request.database.clone()).or_default();
        if known.version.as_ref() != Some(&open.version) {
            let version = open.version.is_settled().then(|| open.version.clone());
            *known = Known { version, catalog: Catalog::default() };
        }
        self.open = Some(open);
        Ok(())
    }
}

/// Holds the connection between requests, where the watchdog can close it.
#[derive(Default)]
pub struct IdleConnection(Mutex<Option<(OpenFile, Instant)>>);

impl IdleConnection {
    pub fn close_if_old(&self) {
        self.lock().take_if(|(_, since)| since.elapsed() >= limits::IDLE_CONNECTION);
    }

    pub fn is_open(&self) -> bool {
        self.lock().is_some()
    }

    fn lock(&self) -> MutexGuard<'_, Option<(OpenFile, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OpenFile {
    fn connect(request: &Request, version: Version) -> Result<Self> {
        let opened = if check_database_file(&version.path)? == Journal::Wal || version.has_wal() {
            Self::connect_to_wal(request)
        } else {
            guarded(request, &version.uri()).map(|connection| Self { connection, version, wal_lock: None })
        };
        opened.context(format_args!("cannot read the database {}", request.database.display()))
    }

    /// While its owner is opening the file, the side files are briefly unusable, so this tries several times.
    fn connect_to_wal(request: &Request) -> Result<Self> {
        for _ in 1..ATTEMPTS {
            match Self::try_connect_to_wal(request) {
                Err(failure) if failure.kind != Kind::Busy => std::thread::sleep(CLOCK_TICK),
                outcome => return outcome,
            }
        }
        Self::try_connect_to_wal(request)
    }

    fn try_connect_to_wal(request: &Request) -> Result<Self> {
        let wal_lock = Some(ReadLock::take(&request.database)?);
        let version = Version::of(&request.database)?;
        if !version.has_wal() && !version.is_settled() {
            std::thread::sleep(CLOCK_TICK);
        }
        if version.has_wal() && !version.has_shm() && !version.tolerates_side_files() {
            fail!(Unavailable, "{UNUSABLE_JOURNAL}");
        }
        let uri = if version.has_wal() { version.uri() } else { version.immutable_uri() };
        Ok(Self { connection: guarded(request, &uri)?, version, wal_lock })
    }

    fn is_immutable(&self) -> bool {
        self.wal_lock.is_some() && !self.version.has_wal()
    }
}

const UNUSABLE_JOURNAL: &str = "its -wal or -journal file may hold rows, and this server cannot safely use that file; \
    open the database once as its owner, let the server read the files beside it, or query a copy of them all";

fn guarded(request: &Request, uri: &str) -> Result<Connection> {
    let mut connection =
        request.extensions.open(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    math::define(&connection)?;
    percentile::define(&connection)?;
    allow_probes(&mut connection)?;
    if let Err(error) = connection.prepare("SELECT 1 FROM sqlite_master") {
        return match error.sqlite_error_code() {
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => fail!(Unavailable, "{UNUSABLE_JOURNAL}"),
            _ => Err(error.into()),
        };
    }
    connection.query_one("SELECT kv_readonly()", [], |_| Ok(()))?;
    Ok(connection)
}
