//! The one connection that writes, and the thread that runs calls on it in the order sent.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::thread::JoinHandle;
use std::time::Duration;

use rusqlite::Connection;
use tokio::sync::{oneshot, watch};
use worker::{Failure, Result};

use super::batch::{Job, JobKind, Keys, Pending, TypedJob};
use super::eraser::Eraser;
use super::files::StoreFiles;
use super::{batch, locks};
use crate::{LOG_TARGET, failure, limits};

/// Between two transactions of one batch, so that other programs can take the write lock.
const PAUSE_FOR_OTHER_PROGRAMS: Duration = Duration::from_millis(2);

pub struct Writer {
    shared: Arc<Shared>,
    queue: mpsc::Sender<Message>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

struct Shared {
    connection: Mutex<Connection>,
    files: Arc<StoreFiles>,
    pending: Arc<Pending>,
    /// Whether jobs are waiting for another program's lock.
    is_locked_out: watch::Sender<bool>,
    last_batch_size: AtomicUsize,
}

enum Message {
    Job(Box<dyn Job>),
    /// Something has been purged. The sender is notified once the eraser has had a turn.
    Erase(oneshot::Sender<()>),
    FinishErasing(oneshot::Sender<Result<()>>),
    Stop,
}

impl Writer {
    /// A store that may not be written has no eraser.
    pub fn start(connection: Connection, files: Arc<StoreFiles>, eraser: Option<Eraser>) -> Result<Self> {
        let shared = Arc::new(Shared {
            connection: Mutex::new(connection),
            files,
            pending: Arc::default(),
            is_locked_out: watch::Sender::new(false),
            last_batch_size: AtomicUsize::new(0),
        });
        let (queue, messages) = mpsc::channel();
        let thread = thread::Builder::new().name("store".into()).spawn({
            let shared = Arc::clone(&shared);
            move || shared.serve(&messages, eraser)
        })?;
        Ok(Self { shared, queue, thread: Mutex::new(Some(thread)) })
    }

    /// Queues the work at once, even if the future is never polled. Dropping the future before the work begins
    /// cancels it.
    pub fn send<T, Work>(
        &self,
        kind: JobKind,
        changes: Keys,
        work: Work,
    ) -> impl Future<Output = Result<T>> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnMut(&Connection) -> Result<T> + Send + 'static,
    {
        let (caller, outcome) = oneshot::channel();
        let pending = self.shared.pending.add(changes);
        // If the thread has stopped, the job is dropped, and the receiver gets an error.
        let _ =
            self.queue.send(Message::Job(Box::new(TypedJob { kind, work, outcome: None, caller, pending })));
        async { outcome.await.map_err(|_| stopped())? }
    }

    pub fn pending(&self) -> &Pending {
        &self.shared.pending
    }

    /// How many calls shared the last transaction.
    pub fn last_batch_size(&self) -> usize {
        self.shared.last_batch_size.load(Ordering::Relaxed)
    }

    pub fn is_locked_out(&self) -> watch::Receiver<bool> {
        self.shared.is_locked_out.subscribe()
    }

    /// Runs the work on this thread. `None` if the connection is in use, or the work met a lock.
    pub fn run_if_idle<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Option<Result<T>> {
        if !self.pending().is_empty() {
            return None;
        }
        let connection = self.shared.connection.try_lock().ok()?;
        locks::without_waiting(|| work(&connection))
    }

    pub async fn erase(&self) {
        let (done, finished) = oneshot::channel();
        // The pending work is recorded in the file, so if the thread has stopped, the next server does it.
        let _ = self.queue.send(Message::Erase(done));
        let _ = finished.await;
    }

    pub async fn finish_erasing(&self) -> Result<()> {
        let (done, finished) = oneshot::channel();
        let _ = self.queue.send(Message::FinishErasing(done));
        finished.await.map_err(|_| stopped())?
    }

    pub fn stop(&self) {
        let _ = self.queue.send(Message::Stop);
        if let Some(thread) = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take() {
            let _ = thread.join();
        }
    }
}

fn stopped() -> Failure {
    failure!(Stopped, "the store has stopped; restart the server")
}

impl Shared {
    fn serve(&self, messages: &Receiver<Message>, mut eraser: Option<Eraser>) {
        // A message that was taken off the queue, and could not join the batch before it.
        let mut next_message = None;
        loop {
            let message = match (next_message.take(), &eraser) {
                (Some(message), _) => Ok(message),
                (None, Some(eraser)) => messages.recv_timeout(eraser.time_until_due()),
                (None, None) => messages.recv().map_err(Into::into),
            };
            let mut waiting_for_eraser = None;
            match message {
                Ok(Message::Job(first)) => next_message = self.run_batch(first, messages),
                Ok(Message::Erase(done)) => waiting_for_eraser = Some(done),
                Ok(Message::FinishErasing(done)) => drop(done.send(self.finish_erasing(&mut eraser))),
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => {
                    if let Err(failure) = self.finish_erasing(&mut eraser) {
                        tracing::warn!(target: LOG_TARGET, "{failure}");
                    }
                    return;
                }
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

    fn finish_erasing(&self, eraser: &mut Option<Eraser>) -> Result<()> {
        eraser.as_mut().map_or(Ok(()), |eraser| eraser.finish(&self.connection(), &self.files))
    }

    /// Runs a job. If it is a write, also runs the jobs queued behind it. Returns the first message that was not a
    /// job.
    fn run_batch(&self, first: Box<dyn Job>, messages: &Receiver<Message>) -> Option<Message> {
        let is_write = first.kind() != JobKind::Lookup;
        let (mut batch, mut next_message, mut is_locked_out) = (vec![first], None, false);
        while !batch.is_empty() {
            while is_write && next_message.is_none() && batch.len() < limits::CALLS_PER_COMMIT {
                match messages.try_recv() {
                    Ok(Message::Job(job)) => batch.push(job),
                    Ok(other) => next_message = Some(other),
                    Err(_) => break,
                }
            }
            for mut job in
                batch.extract_if(.., |job| job.is_cancelled() || (is_locked_out && job.is_past_deadline()))
            {
                job.fail(Failure::locked());
                job.reply();
            }
            let done = batch::run(&self.connection(), &self.files, &mut batch);
            if is_write {
                self.last_batch_size.store(done, Ordering::Relaxed);
            }
            batch.drain(..done).for_each(Job::reply);
            is_locked_out = done == 0 && !batch.is_empty();
            self.is_locked_out.send_if_modified(|was| std::mem::replace(was, is_locked_out) != is_locked_out);
            if !batch.is_empty() {
                thread::sleep(if is_locked_out { locks::RETRY_EVERY } else { PAUSE_FOR_OTHER_PROGRAMS });
            }
        }
        next_message
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
