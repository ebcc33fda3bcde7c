//! What every call shares: the settings, the store and the workers.

use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::OpenFlags;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::extensions::Extensions;
use crate::failure::{Result, fail};
use crate::query::{Pool, Request, Task, Watcher};
use crate::settings::{Database, Settings};
use crate::store::Store;

pub struct Server {
    pub settings: Settings,
    /// Cancelled when the server is stopping. Queries end at once; store calls finish.
    pub stopping: CancellationToken,
    pool: Pool,
    /// The store's path, and that of any DATABASE that is the same file.
    store_paths: Vec<PathBuf>,
    store_blocked: Arc<Notify>,
    pub store: Store,
}

impl Server {
    pub fn start(settings: Settings) -> Result<Self> {
        // A library that does not load is reported before the store is created.
        if settings.extensions != Extensions::default() {
            settings.extensions.open(":memory:", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        }
        let store_blocked = Arc::new(Notify::new());
        let store = Store::open(&settings, Arc::clone(&store_blocked))?;
        let paths =
            settings.databases.iter().map(|database| database.path.clone()).chain([store.path().to_owned()]);
        let store_paths =
            paths.filter(|path| path.canonicalize().ok() == store.path().canonicalize().ok()).collect();
        Ok(Self {
            settings,
            stopping: CancellationToken::new(),
            pool: Pool::new(),
            store_paths,
            store_blocked,
            store,
        })
    }

    pub fn store_as_database(&self) -> Database {
        Database { name: "store".into(), path: self.store.path().to_owned() }
    }

    /// Runs a task in a worker, within the deadline.
    pub async fn query<Answer: DeserializeOwned>(
        &self,
        database: &Database,
        task: Task,
        deadline: Instant,
        watcher: Watcher<'_>,
    ) -> Result<Answer> {
        let request = Request {
            database: database.path.clone(),
            extensions: self.settings.extensions.clone(),
            budget: self.settings.max_bytes,
            task,
        };
        let answer = timeout_at(deadline, self.run_giving_way(&request, watcher));
        match self.stopping.run_until_cancelled(answer).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(_)) => fail!(
                "the query was stopped at the time limit of {} s; narrow it with WHERE or LIMIT, \
                 and check that each join and recursion has a condition",
                self.settings.timeout.as_secs_f64()
            ),
            None => fail!("the query was stopped, because the server is shutting down"),
        }
    }

    /// No query may fail a write. One that stands in the way of a commit is killed, and starts again after it.
    async fn run_giving_way<Answer: DeserializeOwned>(
        &self,
        request: &Request,
        watcher: Watcher<'_>,
    ) -> Result<Answer> {
        if !self.store_paths.contains(&request.database) {
            return self.pool.run(request, watcher).await;
        }
        let can_block = self.store.readers_block_writes();
        loop {
            self.store.settled().await?;
            tokio::select! {
                outcome = self.pool.run(request, watcher) => return outcome,
                () = self.store_blocked.notified(), if can_block => {}
            }
        }
    }
}
