//! The engine's connections to the store.
//!
//! `writer` has the one connection that writes, and runs its calls in the order sent. A read that may be long gets
//! its own connection from `readers`, so it delays no other call. Between calls, `eraser` finishes erasing what has
//! been purged or has expired.

mod batch;
mod eraser;
mod files;
mod go_server;
mod locks;
mod open;
mod options;
mod readers;
mod scoping;
mod settings;
mod temporary;
mod writer;

pub use batch::Keys;
pub use options::{Location, StoreOptions};
pub use readers::Snapshot;
pub use scoping::within;
pub use settings::Features;
pub use temporary::TemporaryFolder;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::Connection;

use crate::{LOG_TARGET, limits};
use batch::JobKind;
use eraser::{Eraser, WalTruncator};
use files::StoreFiles;
use locks::ReadInterrupter;
use readers::Readers;
use worker::extensions::Extensions;
use worker::{Context, Result};
use writer::Writer;

pub struct Store {
    path: PathBuf,
    may_write: bool,
    /// Cached from the last successful read.
    features: Mutex<Features>,
    /// How long the engine's own writes wait for another program's lock.
    lock_wait: Duration,
    /// The queued job that turns search on. Dropping it cancels the job, unless it has begun.
    indexing: Mutex<Option<Box<dyn Send>>>,
    // Fields are dropped in this order. The writer must close last, because the last connection checkpoints the
    // `-wal` file, and only then can the folder be removed.
    readers: Arc<Readers>,
    writer: Writer,
    files: Arc<StoreFiles>,
    interrupter: Arc<ReadInterrupter>,
    _temporary_folder: Option<TemporaryFolder>,
}

impl Store {
    /// `longest_read` is the time limit that callers put on each read.
    pub fn open(options: &StoreOptions, extensions: &Extensions, longest_read: Duration) -> Result<Self> {
        temporary::remove_abandoned();
        let lock_wait = options.lock_wait.unwrap_or(longest_read.max(limits::LOCK_WAIT));
        let (path, temporary_folder) = match &options.location {
            Location::Default(path) | Location::Given(path) => (path.clone(), None),
            Location::Temporary => {
                let folder = TemporaryFolder::create()?;
                (folder.path().join("store.db"), Some(folder))
            }
        };
        let (mut connection, reader_uri) = open::open(&path, options, extensions, lock_wait)
            .context(format_args!("cannot use {} as the store", path.display()))?;
        let journal_mode: String = connection.query_one("PRAGMA journal_mode", [], |row| row.get(0))?;
        let may_write = !options.read_only;
        let features = Features::read(&connection, may_write)?;
        let must_index = may_write && !settings::is_configured(&connection, "search")?;

        let (descriptor, is_wal) = (files::open_descriptor(&path)?, journal_mode == "wal");
        let files = Arc::new(StoreFiles::watch(&path, is_wal.then(|| Arc::clone(&descriptor)))?);
        let interrupter = Arc::new(ReadInterrupter::new((!is_wal).then_some(descriptor)));
        locks::wait_for_locks(&mut connection, lock_wait, {
            let interrupter = Arc::clone(&interrupter);
            move || interrupter.interrupt_if_readers_block_commits()
        })?;
        let wal =
            WalTruncator::new(Arc::clone(&interrupter), open::holds_only_a_store(&connection)?, longest_read);
        let writer = Writer::start(connection, Arc::clone(&files), may_write.then(|| Eraser::new(wal)))?;
        // Indexing a large store takes longer than a client waits for the server to start.
        let indexing = must_index.then(|| -> Box<dyn Send> {
            let kind = JobKind::Write { deadline: Instant::now() + lock_wait };
            Box::new(writer.send(kind, Keys::None, |connection| {
                settings::set_unless_configured(connection, "search", 1).inspect_err(
                    |failure| tracing::warn!(target: LOG_TARGET, "cannot turn search on: {failure}"),
                )
            }))
        });
        Ok(Self {
            path,
            may_write,
            features: Mutex::new(features),
            files,
            lock_wait,
            indexing: Mutex::new(indexing),
            readers: Arc::new(Readers::new(reader_uri, extensions.clone(), lock_wait)),
            writer,
            interrupter,
            _temporary_folder: temporary_folder,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn may_write(&self) -> bool {
        self.may_write
    }

    /// The current features, or the cached ones if the store is busy.
    pub fn features(&self) -> Features {
        let mut features = self.features.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Ok(current)) =
            self.writer.run_if_idle(|connection| Features::read(connection, self.may_write))
        {
            *features = current;
        }
        *features
    }

    /// Queues `work` at once. It runs in a transaction, and runs again if another job makes that transaction fail.
    /// The future resolves when the transaction is synced.
    ///
    /// The work waits for another program's lock until the deadline. Dropping the future before the work begins
    /// cancels it.
    pub fn write_entries<T, Work>(
        &self,
        changes: Keys,
        deadline: Instant,
        work: Work,
    ) -> impl Future<Output = Result<T>> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnMut(&Connection) -> Result<T> + Send + 'static,
    {
        self.writer.send(JobKind::Write { deadline }, changes, work)
    }

    /// As [`Self::write_entries`], for the engine's own work that changes no entry.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write_entries(Keys::None, Instant::now() + self.lock_wait, work).await
    }

    /// As [`Self::write`], but it fails as busy at once if another program holds the lock.
    pub async fn write_in_background(
        &self,
        work: impl FnMut(&Connection) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.write_entries(Keys::None, Instant::now(), work).await
    }

    /// Whether a write that has been sent, and has not finished, may change one of the keys.
    pub fn may_change(&self, keys: &Keys) -> bool {
        self.writer.pending().may_change(keys)
    }

    /// Whether more writes are waiting, or shared the last commit, than a model sends at once.
    pub fn has_backlog(&self) -> bool {
        self.writer.pending().len().max(self.writer.last_batch_size()) > limits::BACKLOG_WRITES
    }

    /// Resolves once writes are waiting for another program's lock.
    pub async fn until_locked_out(&self) {
        // The sender lasts as long as the writer.
        let _ = self.writer.is_locked_out().wait_for(|&is_locked_out| is_locked_out).await;
    }

    /// Queues a read of one entry behind the writes sent so far.
    pub fn look_up_in_order<T, Work>(&self, work: Work) -> impl Future<Output = Result<T>> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnMut(&Connection) -> Result<T> + Send + 'static,
    {
        self.writer.send(JobKind::Lookup, Keys::None, work)
    }

    /// Reads one entry on this thread, which is faster than waking the writer's. Returns `None` if a call is queued
    /// ahead of it, or the read met a lock.
    pub fn look_up_if_idle<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Option<Result<T>> {
        self.writer.run_if_idle(work)
    }

    /// As [`Self::look_up_if_idle`], but on a reader's connection, so it does not wait for pending writes.
    pub fn look_up_on_a_reader<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Option<Result<T>> {
        self.readers.run_if_idle(work)
    }

    /// A read transaction on its own connection.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.interrupter.wait_for_other_commits().await;
        self.check_in_place()?;
        self.readers.snapshot().await
    }

    /// Waits for the writes sent so far.
    pub async fn wait_for_pending_writes(&self) -> Result<()> {
        if self.writer.pending().is_empty() { Ok(()) } else { self.wait_for_writer().await }
    }

    /// Resolves when a long read must stop. It may start again after [`Self::wait_for_writer`].
    pub async fn read_interrupted(&self) {
        self.interrupter.interrupted().await;
    }

    /// As [`Self::read_interrupted`], for a worker's read. Outside WAL mode workers take no lock, so they block no
    /// commit.
    pub async fn worker_read_interrupted(&self) {
        self.interrupter.interrupted_for_truncation().await;
    }

    /// Waits until the writer has done the work for which reads were interrupted.
    pub async fn wait_for_writer(&self) -> Result<()> {
        self.look_up_in_order(|_| Ok(())).await
    }

    /// Fails if the store's path no longer leads to the files that are open.
    pub fn check_in_place(&self) -> Result<()> {
        self.files.check_in_place()
    }

    /// Call after a purge. A small store's files are clean when this resolves, and a larger store's soon after.
    pub async fn erase(&self) {
        self.writer.erase().await;
    }

    /// Waits until the files are clean of all that has been purged through this store.
    pub async fn finish_erasing(&self) -> Result<()> {
        self.writer.finish_erasing().await
    }

    /// Finishes the writes and the erasing queued so far, and accepts no more.
    pub fn stop(&self) {
        self.indexing.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.readers.close();
        self.writer.stop();
    }
}
