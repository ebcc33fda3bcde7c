//! The connection to the store, and the thread that runs calls on it in the order sent.

mod batch;
mod go_server;
mod open;
mod options;
mod settings;

pub use options::{Location, StoreOptions};

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tempfile::TempDir;
use tokio::sync::{Notify, oneshot};

use crate::extensions::Extensions;
use crate::failure::{Context, Kind, Result};
use crate::{failure, limits};
use batch::{Access, Job, TypedJob};

pub struct Store {
    path: PathBuf,
    is_wal: bool,
    shared: Arc<Shared>,
    queue: mpsc::Sender<Message>,
    thread: Mutex<Option<JoinHandle<()>>>,
    /// Told whenever a write has to wait for a lock.
    blocked: Arc<Notify>,
    /// Last, so that the connection closes before its folder goes.
    _temporary_folder: Option<TempDir>,
}

enum Message {
    Job(Box<dyn Job>),
    Stop,
}

struct Shared {
    connection: Mutex<Connection>,
    /// Calls that are queued or running.
    pending: AtomicUsize,
}

thread_local! {
    /// Only the store's own thread waits for a lock. On the runtime's, that would hold up every call.
    static MAY_WAIT: Cell<bool> = const { Cell::new(false) };
}

impl Store {
    pub fn open(options: &StoreOptions, extensions: &Extensions) -> Result<Self> {
        let (path, temporary_folder) = match &options.location {
            Location::Default(path) | Location::Given(path) => (path.clone(), None),
            Location::Temporary => {
                let folder = TempDir::with_prefix("sqlite-kv-")?;
                (folder.path().join("store.db"), Some(folder))
            }
        };
        let mut connection = open::open(&path, options, extensions)
            .context(format_args!("cannot use {} as the store", path.display()))?;
        let journal_mode: String = connection.query_one("PRAGMA journal_mode", [], |row| row.get(0))?;
        let blocked = Arc::new(Notify::new());
        connection.busy_handler(Some(wait_for_lock(Arc::clone(&blocked))))?;

        let shared = Arc::new(Shared { connection: Mutex::new(connection), pending: AtomicUsize::new(0) });
        let (queue, messages) = mpsc::channel();
        let thread = thread::Builder::new().name("store".into()).spawn({
            let shared = Arc::clone(&shared);
            move || serve(&shared, &messages)
        })?;
        Ok(Self {
            path,
            is_wal: journal_mode == "wal",
            shared,
            queue,
            thread: Mutex::new(Some(thread)),
            blocked,
            _temporary_folder: temporary_folder,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Resolves when a commit is waiting for the store's readers. In WAL mode, none ever does.
    pub async fn write_is_blocked(&self) {
        if self.is_wal { std::future::pending().await } else { self.blocked.notified().await }
    }

    /// Runs `work` in a transaction, and returns once that is synced. It runs again if a neighbour fails.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.enqueue(Access::Write, work).await
    }

    pub async fn scan<T: Send + 'static>(
        &self,
        work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.enqueue(Access::Scan, work).await
    }

    /// Reads one entry. With no call ahead of it, that takes less time than waking the thread.
    pub async fn lookup<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if self.is_idle()
            && let Ok(connection) = self.shared.connection.try_lock()
        {
            match work(&connection) {
                Err(failure) if failure.kind == Kind::Busy => {}
                outcome => return outcome,
            }
        }
        self.enqueue(Access::Lookup, work).await
    }

    /// Takes old pages out of the `-wal` file. While a reader still needs them, a later checkpoint does it.
    pub async fn empty_journal(&self) -> Result<()> {
        self.scan(|connection| {
            MAY_WAIT.set(false);
            let checkpoint = connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
            MAY_WAIT.set(true);
            Ok(checkpoint?)
        })
        .await
    }

    /// Waits for the calls sent so far.
    pub async fn settled(&self) -> Result<()> {
        if self.is_idle() { Ok(()) } else { self.enqueue(Access::Lookup, |_| Ok(())).await }
    }

    /// Finishes the calls sent so far, and takes no more.
    pub fn stop(&self) {
        let _ = self.queue.send(Message::Stop);
        if let Some(thread) = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take() {
            let _ = thread.join();
        }
    }

    fn is_idle(&self) -> bool {
        self.shared.pending.load(Ordering::Acquire) == 0
    }

    async fn enqueue<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, outcome) = oneshot::channel();
        self.shared.pending.fetch_add(1, Ordering::AcqRel);
        // If the thread has gone, the job is dropped, and that is reported below.
        let _ = self.queue.send(Message::Job(Box::new(TypedJob { access, work, outcome: None, caller })));
        outcome.await.map_err(|_| failure!(Stopped, "the store has stopped; restart the server"))?
    }
}

fn serve(shared: &Shared, messages: &mpsc::Receiver<Message>) {
    MAY_WAIT.set(true);
    // A message that was taken off the queue, and could not join the batch before it.
    let mut held_over = None;
    while let Some(Message::Job(first)) = held_over.take().or_else(|| messages.recv().ok()) {
        let mut batch = vec![first];
        while batch[0].access() == Access::Write && batch.len() < limits::CALLS_PER_COMMIT {
            match messages.try_recv() {
                Ok(Message::Job(job)) if job.access() != Access::Scan => batch.push(job),
                other => {
                    held_over = other.ok();
                    break;
                }
            }
        }
        batch::run(&shared.connection.lock().unwrap_or_else(PoisonError::into_inner), &mut batch);
        shared.pending.fetch_sub(batch.len(), Ordering::AcqRel);
        batch.into_iter().for_each(Job::reply);
    }
}

/// Retries often, since SQLite's own handler backs off so far that a busy neighbour can starve it.
fn wait_for_lock(blocked: Arc<Notify>) -> impl FnMut(i32) -> bool {
    let mut since = Instant::now();
    move |attempts| {
        if !MAY_WAIT.get() {
            return false;
        }
        if attempts == 0 {
            since = Instant::now();
        }
        blocked.notify_waiters();
        thread::sleep(Duration::from_micros(500));
        since.elapsed() < limits::LOCK_WAIT
    }
}
