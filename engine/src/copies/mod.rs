//! The SQLite copies of data files. Before a task runs, this has a worker read the files that it needs.
//!
//! The reading is a `job` of its own, so it goes on when the call that began it ends. `cleanup` removes old copies.

mod cleanup;
mod job;
mod needs;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use analysis::sql_text::identifier;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use worker::data_files::copy::Update;
use worker::data_files::{CopiedTable, DataFile, Depth, Entry};
use worker::database_file::Version;
use worker::protocol::VERSION;
use worker::{Context, Failure, Kind, Result, Source};

use crate::{limits, paths};
pub use cleanup::remove_outdated_copies;
use job::Job;
pub use needs::Needs;

const CACHE_FOLDER: &str = "copies";

pub struct Copies {
    /// By the path of the data file or the folder.
    known: Mutex<HashMap<PathBuf, Arc<Copy>>>,
    turns: Arc<Semaphore>,
}

impl Default for Copies {
    fn default() -> Self {
        Self { known: Mutex::default(), turns: Arc::new(Semaphore::new(limits::WORKERS)) }
    }
}

struct Copy {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The version of the copy that `entries` describes. `None` if we do not know what it holds.
    version: Option<Version>,
    /// By the file's path, as are the failures.
    entries: HashMap<PathBuf, Entry>,
    failures: HashMap<PathBuf, (DataFile, Failure)>,
    jobs: Vec<Arc<Job>>,
}

/// A copy that has what a task needs.
pub struct Prepared {
    pub source: Source,
    /// Each file that cannot be read, unless it is hidden, with the reason.
    pub unreadable: Vec<(DataFile, Failure)>,
    /// What was left out or guessed in reading the tables and columns that the SQL uses.
    pub notes: Vec<String>,
}

impl Copies {
    /// `files` are those that `source` has now. While a file is read, `report` gets its name and its rows so far.
    pub async fn prepare(
        &self,
        source: &Source,
        files: &[DataFile],
        needs: &Needs,
        report: &(dyn Fn(&str, u64) + Sync),
    ) -> Result<Prepared> {
        let copy = self.copy_of(&source.path)?;
        let wanted = needs.depths(files, &source.hidden);
        copy.state().forget_if_changed(&copy.path);
        loop {
            let job = {
                let mut state = copy.state();
                let missing: Vec<_> = wanted
                    .iter()
                    .copied()
                    .filter(|&(index, depth)| state.lacks(&files[index], depth))
                    .collect();
                if missing.is_empty() && state.has_only(files) {
                    return state.prepared(&copy.path, source, files, needs);
                }
                let helps =
                    |job: &&Arc<Job>| missing.iter().any(|&(index, depth)| job.reads(&files[index], depth));
                match state.jobs.iter().find(helps) {
                    Some(job) => Arc::clone(job),
                    None => {
                        let update =
                            Update { copy: copy.path.clone(), files: files.to_vec(), wanted: missing };
                        let job = Job::start(update, Arc::clone(&copy), Arc::clone(&self.turns));
                        state.jobs.push(Arc::clone(&job));
                        job
                    }
                }
            };
            job.wait(report).await.context(format_args!(
                "cannot keep a copy of {} in {}",
                source.path.display(),
                copy.path.display()
            ))?;
        }
    }

    fn copy_of(&self, original: &Path) -> Result<Arc<Copy>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(copy) = known.get(original) {
            return Ok(Arc::clone(copy));
        }
        // Another version may read the same file differently. No folder lists a file with this extension.
        let hash = Sha256::new()
            .chain_update(VERSION)
            .chain_update(original.as_os_str().as_encoded_bytes())
            .finalize();
        let path = paths::in_cache_folder(CACHE_FOLDER)?.join(hex::encode(&hash[..16]) + ".copy");
        Ok(Arc::clone(
            known.entry(original.into()).or_insert(Arc::new(Copy { path, state: Mutex::default() })),
        ))
    }
}

impl Copy {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Another server may have written to the copy, died while it did, or removed it.
    fn forget_if_changed(&mut self, copy: &Path) {
        let is_same =
            Version::of(copy).ok() == self.version && !paths::with_suffix(copy, "-journal").exists();
        if !is_same && self.jobs.is_empty() {
            (self.version, self.entries) = Default::default();
        }
        // Only a fault of the file itself lasts until the file changes.
        self.failures.retain(|_, (_, failure)| matches!(failure.kind, Kind::Invalid | Kind::TooLarge));
    }

    fn failure(&self, file: &DataFile) -> Option<&Failure> {
        self.failures.get(&file.path).filter(|(failed, _)| failed == file).map(|(_, failure)| failure)
    }

    fn entry(&self, file: &DataFile) -> Option<&Entry> {
        self.entries.get(&file.path).filter(|entry| entry.file == *file)
    }

    fn lacks(&self, file: &DataFile, depth: Depth) -> bool {
        self.failure(file).is_none() && self.entry(file).is_none_or(|entry| entry.depth < depth)
    }

    /// Whether the copy is known to hold nothing of a file that has changed or gone.
    fn has_only(&self, files: &[DataFile]) -> bool {
        self.version.is_some()
            && files.iter().filter_map(|file| self.entry(file)).count() == self.entries.len()
    }

    fn prepared(&self, copy: &Path, source: &Source, files: &[DataFile], needs: &Needs) -> Result<Prepared> {
        let mut hidden = source.hidden.clone();
        let (mut unreadable, mut notes) = (Vec::new(), Vec::new());
        for file in files {
            for table in self.entry(file).iter().flat_map(|entry| &entry.tables) {
                for pattern in hidden.iter_mut().filter(|pattern| needs::covers(pattern, file, table)) {
                    pattern.other_tables.push(table.name.clone());
                }
                // A note may quote any part of its table.
                if needs.has_name(&table.name)
                    && !hidden.iter().any(|pattern| pattern.matches_table(&table.name))
                {
                    notes.extend(notes_on(table, needs));
                }
            }
            let Some(cause) = self.failure(file) else { continue };
            let failure = Failure {
                message: format!("cannot read {}: {cause}", file.path.display()),
                kind: cause.kind,
            };
            if !file.is_in_folder {
                return Err(failure);
            }
            // A pattern for an unreadable file matches nothing now, but that is no sign of a renaming.
            for pattern in hidden.iter_mut().filter(|pattern| needs::could_match(pattern, file)) {
                pattern.must_match = false;
            }
            if !needs::is_hidden(file, &source.hidden) {
                unreadable.push((file.clone(), failure));
            }
        }
        let source = Source { path: copy.into(), schema: source.schema.clone(), hidden, is_copy: true };
        Ok(Prepared { source, unreadable, notes })
    }
}

fn notes_on(table: &CopiedTable, needs: &Needs) -> impl Iterator<Item = String> {
    table.doubts.iter().filter_map(|(column, doubt)| match column {
        None => Some(format!("{}: {doubt}", identifier(&table.name))),
        Some(column) if needs.has_name(column) || needs.has_name("*") => {
            Some(format!("{}.{}: {doubt}", identifier(&table.name), identifier(column)))
        }
        Some(_) => None,
    })
}
