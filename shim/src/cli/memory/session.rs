//! Opens the store for a command, and builds the advice that several commands print.

use std::convert::Infallible;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use engine::text::did_you_mean;
use engine::{Call, Engine, Failure, Location, Order, Result, Sender, StoreOptions, fail, failure, memory};

use crate::cli::arguments::StoreFlags;
use crate::cli::output::{Output, for_shell};
use crate::cli::resolve;
use crate::wording;

/// The author that history records for these commands.
const AUTHOR: &str = "command line";

/// The user is told of a wait for a lock only after this long.
const QUIET_WAIT: Duration = Duration::from_secs(2);

/// What a command needs of the store.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Read,
    /// Where there is no store, it reads an empty one.
    ReadIfAny,
    Change,
    /// It also makes the store, if there is none.
    Create,
}

pub struct Session<'a> {
    pub call: Call<'a>,
    pub output: Output,
    pub features: engine::Features,
    pub flags: &'a StoreFlags,
}

impl StoreFlags {
    pub fn with_store<T>(&self, need: Need, work: impl AsyncFnOnce(&Session) -> Result<T>) -> Result<T> {
        // Check read-only first: opening another program's database for writing would create a store in it.
        if need == Need::Change {
            self.in_session(Need::Read, async |session| session.check_is_a_store().await)?;
        }
        self.in_session(need, work)
    }

    fn in_session<T>(&self, need: Need, work: impl AsyncFnOnce(&Session) -> Result<T>) -> Result<T> {
        let engine = Engine::start(engine::Options {
            project: resolve::current_project(),
            ..resolve::options_for_a_person(self.store(need)?)
        })?;
        let order = Order::default();
        let session = Session {
            call: Call::new(&engine, Sender::Alone(&order)).signed_by(Some(AUTHOR)),
            output: Output::new(self.json),
            features: engine.features(),
            flags: self,
        };
        let outcome = crate::cli::runtime()?.block_on(async {
            tokio::select! {
                outcome = work(&session) => outcome,
                never = session.explain_any_wait() => match never {},
            }
        });
        engine.finish();
        outcome.map_err(|failure| Failure { message: wording::failure(&failure), ..failure })
    }

    fn store(&self, need: Need) -> Result<StoreOptions> {
        let mut store = resolve::store_named(self.db.as_deref())?;
        if let Some(path) = store.path() {
            if need == Need::ReadIfAny && !path.exists() {
                return Ok(StoreOptions::at(Location::Temporary));
            }
            if need != Need::Create && !path.exists() {
                let advice = match self.db {
                    Some(_) => "check --db",
                    None => {
                        "nothing has been remembered yet, or your client starts the server with a --db, which this needs too"
                    }
                };
                fail!(NotFound, "there is no store at {}; {advice}", path.display());
            }
            if is_another_kind_of_file(path) {
                fail!(Invalid, "{} is not an SQLite file, so it is no store; check --db", path.display());
            }
        }
        store.read_only |= matches!(need, Need::Read | Need::ReadIfAny);
        Ok(store)
    }

    /// A command for a key or a folder of the same store, to paste into a shell.
    pub fn shell_command(&self, command: &str, name: &str, options: &[&str]) -> String {
        let options: Vec<&str> =
            options.iter().copied().chain(self.db.iter().flat_map(|db| ["--db", db])).collect();
        let words = if name.starts_with('-') {
            [&options[..], &["--", name]].concat()
        } else {
            [&[name], &options[..]].concat()
        };
        format!("sqlite-kv-mcp {command} {}", words.into_iter().map(for_shell).collect::<Vec<_>>().join(" "))
    }
}

/// Checked here, because the engine's advice on converting such a file is for a DATABASE.
fn is_another_kind_of_file(path: &Path) -> bool {
    let mut start = [0; 6];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start != *b"SQLite"
}

impl Session<'_> {
    async fn explain_any_wait(&self) -> Infallible {
        self.call.until_locked_out().await;
        tokio::time::sleep(QUIET_WAIT).await;
        self.call.until_locked_out().await;
        self.output.remark("Waiting for another program to finish writing to the store. Ctrl-C gives up.");
        std::future::pending().await
    }

    async fn check_is_a_store(&self) -> Result<()> {
        if memory::revision(&self.call).await? == 0 {
            fail!(NotFound, "nothing has ever been stored in that file; check --db");
        }
        Ok(())
    }

    /// Call this after writing a key, which may hold a credential, or be a lesson that cannot work.
    pub async fn warn_of(&self, key: &str) {
        if let Some(warning) = memory::write_warning(&self.call, key, None).await {
            self.output.remark(&warning);
        }
    }

    pub async fn has_folder(&self, name: &str) -> Result<bool> {
        Ok(!memory::first_keys(&self.call, memory::as_folder(name), 1).await?.is_empty())
    }

    /// The failure for a key or a folder that is not there, with what may have been meant.
    pub async fn not_found(&self, name: &str) -> Result<Failure> {
        if self.has_folder(name).await? {
            let folder = memory::as_folder(name);
            return Ok(failure!(NotFound, "there is no key {name:?}, but there is the folder {folder:?}"));
        }
        let similar = memory::similar_keys(&self.call, name.to_owned()).await?;
        let similar: Vec<String> = similar.iter().map(|key| format!("{key:?}")).collect();
        let advice = if similar.is_empty() { " `ls` lists the keys.".into() } else { did_you_mean(&similar) };
        Ok(failure!(NotFound, "there is no {name:?}.{advice}"))
    }

    /// A sentence to add to a report, or nothing if history is off.
    pub fn how_to_undo(&self, key: &str) -> String {
        if !self.features.history {
            return String::new();
        }
        format!(" To undo that: {}", self.flags.shell_command("undo", key, &[]))
    }

    /// As [`Self::how_to_undo`], for writes to a folder that came after `revision`.
    pub fn how_to_rewind(&self, folder: &str, revision: i64) -> String {
        // No argument of a command can have a NUL.
        if !self.features.history || folder.contains('\0') {
            return String::new();
        }
        let place = if folder.is_empty() { "the whole store".into() } else { format!("{folder:?}") };
        format!(
            " To undo that: {}\nThat also undoes any later change in {place}, so try it with --dry-run first.",
            self.flags.shell_command("undo", folder, &["--as-of", &revision.to_string()])
        )
    }
}
