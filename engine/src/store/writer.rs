//! The one connection that writes, and the thread that runs calls on it in the order sent.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::batch::{self, Access, Job, TypedJob};
use super::eraser::Eraser;
use super::files::Files;
use super::locks;
use crate::failure::Result;
use crate::{failure, limits};

/// After a long transaction, so that they can take the write lock.
const PAUSE_FOR_OTHER_PROGRAMS: Duration = Duration::from_millis(2);

pub struct Writer {
    shared: Arc<Shared>,
    queue: mpsc::Sender<Message>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

struct Shared {
    connection: Mutex<Connection>,
    files: Arc<Files>,
    /// Jobs that are queued or running.
    pending: AtomicUsize,
}

enum Message {
    Job(Box<dyn Job>),
    /// Something has been purged. The sender is told once the eraser has had a turn.
    Erase(oneshot::Sender<()>),
    Stop,
}

impl Writer {
    /// A store that may not be written has no eraser.
    pub fn start(connection: Connection, files: Arc<Files>, eraser: Option<Eraser>) -> Result<Self> {
        let shared =
            Arc::new(Shared { connection: Mutex::new(connection), files, pending: AtomicUsize::new(0) });
        let (queue, messages) = mpsc::channel();
        let thread = thread::Builder::new().name("store".into()).spawn({
            let shared = Arc::clone(&shared);
            move || shared.serve(&messages, eraser)
        })?;
        Ok(Self { shared, queue, thread: Mutex::new(Some(thread)) })
    }

    /// Queues the work at once, whether or not the future is ever polled.
    pub fn send<T, Work>(&self, access: Access, work: Work) -> impl Future<Output = Result<T>> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnMut(&Connection) -> Result<T> + Send + 'static,
    {
        let outcome = self.enqueue(access, work);
        async { outcome.await.map_err(|_| failure!(Stopped, "the store has stopped; restart the server"))? }
    }

    pub fn send_and_forget(
        &self,
        access: Access,
        work: impl FnMut(&Connection) -> Result<()> + Send + 'static,
    ) {
        self.enqueue(access, work);
    }

    pub fn is_idle(&self) -> bool {
        self.shared.pending.load(Ordering::Acquire) == 0
    }

    /// Runs the work on this thread. `None` if the connection is in use, or the work met a lock.
    pub fn run_if_idle<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Option<Result<T>> {
        if !self.is_idle() {
            return None;
        }
        let connection = self.shared.connection.try_lock().ok()?;
        locks::without_waiting(|| work(&connection))
    }

    pub async fn erase(&self) {
        let (done, finished) = oneshot::channel();
        // What is owed is in the file, so if the thread has stopped, the next server does it.
        let _ = self.queue.send(Message::Erase(done));
        let _ = finished.await;
    }

    pub fn stop(&self) {
        let _ = self.queue.send(Message::Stop);
        if let Some(thread) = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take() {
            let _ = thread.join();
        }
    }

    fn enqueue<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> oneshot::Receiver<Result<T>> {
        let (caller, outcome) = oneshot::channel();
        self.shared.pending.fetch_add(1, Ordering::AcqRel);
        // If the thread has stopped, the job is dropped, and the receiver finds that out.
        let _ = self.queue.send(Message::Job(Box::new(TypedJob { access, work, outcome: None, caller })));
        outcome
    }
}

impl Shared {
    fn serve(&self, messages: &Receiver<Message>, mut eraser: Option<Eraser>) {
        // A message that was taken off the queue, and could not join the batch before it.
        let mut held_over = None;
        loop {
            let message = match (held_over.take(), &eraser) {
                (Some(message), _) => Ok(message),
                (None, Some(eraser)) => messages.recv_timeout(eraser.time_until_due()),
                (None, None) => messages.recv().map_err(Into::into),
            };
            let mut waiting_for_eraser = None;
            match message {
                Ok(Message::Job(first)) => held_over = self.run_batch(first, messages),
                Ok(Message::Erase(done)) => waiting_for_eraser = Some(done),
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(eraser) = &mut eraser {
                if waiting_for_eraser.is_some() {
                    eraser.note_purge();
                }
                if eraser.time_until_due().is_zero() {
                    eraser.take_turn(&self.connection(), &self.files);
                }
            }
            if let Some(done) = waiting_for_eraser {
                let _ = done.send(());
            }
        }
    }

    /// Runs a job, and with a write, the jobs that are waiting behind it. Returns the message that ended them.
    fn run_batch(&self, first: Box<dyn Job>, messages: &Receiver<Message>) -> Option<Message> {
        let mut batch = vec![first];
        let mut held_over = None;
        while batch[0].access() == Access::Write && batch.len() < limits::CALLS_PER_COMMIT {
            match messages.try_recv() {
                Ok(Message::Job(job)) => batch.push(job),
                other => {
                    held_over = other.ok();
                    break;
                }
            }
        }
        loop {
            let done = batch::run(&self.connection(), &self.files, &mut batch);
            self.pending.fetch_sub(done, Ordering::AcqRel);
            batch.drain(..done).for_each(Job::reply);
            if batch.is_empty() {
                return held_over;
            }
            thread::sleep(PAUSE_FOR_OTHER_PROGRAMS);
        }
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
