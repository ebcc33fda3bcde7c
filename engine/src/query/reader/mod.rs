//! A worker's guarded, read-only connection, opened so that the file's owner is never harmed.
//!
//! | The file                   | How it is read                                              | Afterwards    |
//! |----------------------------|-------------------------------------------------------------|---------------|
//! | has a rollback journal     | with no lock; again, or from a private copy, if it changes  | kept a moment |
//! | is in WAL mode, and in use | with SQLite's locks, through the owner's `-wal` and `-shm`  | closed        |
//! | is in WAL mode, and closed | as immutable, which creates no file; again if it is changed | closed        |

mod open_file;
mod rollback;
mod watched;
mod write_alarm;
mod writers;

pub use watched::Watched;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use analysis::Subject;
use analysis::schema::Catalog;

use super::collations;
use super::protocol::Request;
use crate::database_file::Version;
use crate::failure::{Context, Result};
use crate::{fail, limits};
use open_file::{Needs, OpenFile};

/// A read gives up once it has been tried this often, and for as long as it would wait for a lock.
const ATTEMPTS: usize = 8;

/// Work that is shorter than this will soon fit between two writes, and is not worth a copy of the file.
const SHORT_WORK: Duration = Duration::from_millis(20);

/// When nothing has fitted between two writes for this long, the file is copied under a lock, once.
const LOCK_AFTER: Duration = Duration::from_secs(2);

pub struct Reader<'a> {
    watched: &'a Watched,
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

impl<'a> Reader<'a> {
    pub fn new(watched: &'a Watched) -> Self {
        Self { watched, open: None, known: HashMap::new() }
    }

    pub fn begin_request(&mut self, request: &Request) {
        self.open = self.watched.take_idle().filter(|open| open.is_at(&request.database));
        self.forget_other_versions(request);
    }

    pub fn end_request(&mut self) {
        if let Some(open) = self.open.take().filter(OpenFile::may_be_kept) {
            self.watched.keep_idle(open);
        }
    }

    /// Runs `work` on one committed state of the request's database. It may have to run several times.
    pub fn read<T>(&mut self, request: &Request, mut work: impl FnMut(Subject) -> Result<T>) -> Result<T> {
        let (began, mut attempts) = (Instant::now(), 0);
        let mut needs = Needs::default();
        let (mut failed_copies, mut has_locked) = (0, false);
        while attempts < ATTEMPTS || began.elapsed() < limits::LOCK_WAIT {
            attempts += 1;
            if self.open.is_none() {
                let opened = OpenFile::open(request, needs);
                self.open = opened
                    .context(format_args!("cannot read the database {}", request.database.display()))?;
                self.forget_other_versions(request);
            }
            let mut lacked_a_collation = false;
            if let Some(open) = &self.open {
                let catalog = &self.known[&request.database].catalog;
                let subject = Subject { connection: &open.connection, catalog, clock: Instant::now };
                let outcome = self.watched.watch(open, || work(subject));
                lacked_a_collation = collations::take_lacked();
                if !lacked_a_collation && !open.has_changed()? {
                    return outcome;
                }
            }
            // Whatever this attempt learnt may be wrong or incomplete.
            self.open = None;
            self.known.remove(&request.database);
            if lacked_a_collation {
                needs.stand_ins = true;
            } else {
                failed_copies += usize::from(needs.copy);
                needs.lock = !has_locked && failed_copies >= 2 && began.elapsed() > LOCK_AFTER;
                has_locked |= needs.lock;
                // Either the work or the copying may be the one that fits between two writes, so they take turns.
                needs.copy = !needs.copy && began.elapsed() > SHORT_WORK;
            }
        }
        fail!(
            Busy,
            "{} kept changing while it was read, and is too large to copy while its owner waits; \
             try again, query a copy, or have its owner set PRAGMA journal_mode = WAL",
            request.database.display()
        )
    }

    fn forget_other_versions(&mut self, request: &Request) {
        let Some(OpenFile { version, .. }) = &self.open else { return };
        let known = self.known.entry(request.database.clone()).or_default();
        if known.version.as_ref() != Some(version) {
            *known =
                Known { version: version.is_settled().then(|| version.clone()), catalog: Catalog::default() };
        }
    }
}
