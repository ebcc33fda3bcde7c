//! What every call shares: the settings, the store and the workers.

use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::OpenFlags;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::access::Keyring;
use crate::extensions::Extensions;
use crate::failure::Result;
use crate::query::{Checked, Pool, Request, Watcher};
use crate::settings::{Database, Settings};
use crate::store::Store;

pub struct Server {
    pub settings: Settings,
    /// Cancelled when the server is stopping. Queries end at once; store calls finish.
    pub stopping: CancellationToken,
    /// `None` when callers need no key.
    pub keyring: Option<Keyring>,
    pool: Pool,
    /// The store's path, and that of any DATABASE that is the same file.
    store_paths: Vec<PathBuf>,
    store_blocked: Arc<Notify>,
    pub store: Store,
}

impl Server {
    pub fn start(settings: Settings) -> Result<Self> {
        let keyring = settings.keys.clone().filter(|_| settings.needs_key()).map(Keyring::new);
        if let Some((keyring, key)) = keyring.as_ref().zip(settings.own_key.as_ref()) {
            keyring.own_caller(key)?;
        }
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
            keyring,
            pool: Pool::new(),
            store_paths,
            store_blocked,
            store,
        })
    }

    pub fn store_as_database(&self) -> Database {
        Database { name: "store".into(), path: self.store.path().to_owned() }
    }

    /// The DATABASEs, or with none given, the store.
    pub fn databases(&self) -> Vec<Database> {
        let given = &self.settings.databases;
        if given.is_empty() { vec![self.store_as_database()] } else { given.clone() }
    }

    /// No query may fail a write. One that stands in the way of a commit is killed, and starts again after it.
    pub async fn query<Answer: DeserializeOwned>(
        &self,
        request: &Request,
        deadline: Instant,
        watcher: Watcher<'_>,
    ) -> Result<Checked<Answer>> {
        if !self.store_paths.contains(&request.database) {
            return self.pool.run(request, deadline, watcher).await;
        }
        let can_block = self.store.readers_block_writes();
        loop {
            self.store.settled().await?;
            tokio::select! {
                outcome = self.pool.run(request, deadline, watcher) => return outcome,
                () = self.store_blocked.notified(), if can_block => {}
            }
        }
    }
}
