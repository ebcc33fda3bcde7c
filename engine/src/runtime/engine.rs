//! What every call shares: the options, the store, the workers and the models.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::OpenFlags;
use tokio_util::sync::CancellationToken;
use worker::Result;
use worker::extensions::Extensions;
use worker::restrictions::Restrictions;

use super::turns::Turns;
use crate::copies::Copies;
use crate::embedding::Embedder;
use crate::model::{Model, ModelOptions};
use crate::project::Project;
use crate::served::{Database, Excluded};
use crate::store::{Features, Store, StoreOptions};
use crate::workers::Pool;

#[derive(Clone)]
pub struct Options {
    pub store: StoreOptions,
    /// The files and folders to answer questions about. The first is the default.
    pub databases: Arc<[Database]>,
    /// Where `save_result` writes, if anywhere.
    pub save_to: Option<PathBuf>,
    /// The API keys, which no folder gives to a caller.
    pub keys_file: Option<PathBuf>,
    /// False for the owner's commands, which work on the store alone.
    pub is_serving: bool,
    pub extensions: Extensions,
    /// The time limit of one call.
    pub timeout: Duration,
    /// The size limit of one result, as JSON.
    pub max_bytes: usize,
    pub model: Option<ModelOptions>,
    /// These apply to every caller.
    pub restrictions: Restrictions,
    /// `None` for a shared server, whose callers work elsewhere.
    pub project: Option<Arc<Project>>,
}

/// The names of the databases where a `--hide` pattern matched, and of those that could not be read to try it.
#[derive(Default)]
pub(crate) struct PatternMatches {
    pub matched: Vec<String>,
    pub unreadable: Vec<String>,
}

pub struct Engine {
    pub options: Options,
    /// Cancel this to stop. Queries then end at once, and store calls finish.
    pub stopping: CancellationToken,
    pub(crate) turns: Turns,
    pub(crate) pool: Pool,
    pub(crate) copies: Copies,
    pub(crate) excluded: Arc<Excluded>,
    /// The `--hide` patterns that have matched in some database, by their text.
    pub(crate) matched_patterns: Mutex<HashMap<String, PatternMatches>>,
    pub(crate) embedder: Embedder,
    pub(crate) model: Option<Model>,
    pub(crate) store: Store,
    /// The store's path, and that of any DATABASE that is the same file.
    store_paths: Vec<PathBuf>,
}

impl Engine {
    pub fn start(options: Options) -> Result<Self> {
        // Report a library that does not load before the store is created.
        if options.extensions != Extensions::default() {
            options.extensions.open(":memory:", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        }
        let store = Store::open(&options.store, &options.extensions, options.timeout)?;
        let mut store_paths = vec![store.path().to_owned()];
        for database in options.databases.iter() {
            if database.path.canonicalize().ok() == store.path().canonicalize().ok() {
                store_paths.push(database.path.clone());
            }
        }
        Ok(Self {
            stopping: CancellationToken::new(),
            turns: Turns::of_engine(),
            pool: Pool::default(),
            copies: Copies::default(),
            excluded: Arc::new(Excluded(store_paths.iter().chain(&options.keys_file).cloned().collect())),
            matched_patterns: Mutex::default(),
            embedder: Embedder::default(),
            model: options.model.clone().map(Model::new),
            store,
            store_paths,
            options,
        })
    }

    /// Finishes the writes sent so far, and takes no more.
    pub fn finish(&self) {
        self.store.stop();
    }

    pub fn features(&self) -> Features {
        self.store.features()
    }

    pub fn store_path(&self) -> &Path {
        self.store.path()
    }

    pub(crate) fn store_as_database(&self) -> Database {
        Database::new(Some("store"), self.store.path().to_owned())
    }

    /// The DATABASEs as they were given, or the store if none was. `Call::databases` also looks into the folders.
    pub(crate) fn given_databases(&self) -> Vec<Database> {
        let given = &self.options.databases;
        if given.is_empty() { vec![self.store_as_database()] } else { given.to_vec() }
    }

    pub(crate) fn is_store(&self, path: &Path) -> bool {
        self.store_paths.iter().any(|store| store == path)
    }
}
