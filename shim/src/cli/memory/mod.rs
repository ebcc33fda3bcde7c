//! The commands with which the owner sees, corrects, exports and imports what is remembered.

mod arguments;
mod editor;
mod history;
mod output;
mod reading;
mod transfer;
mod writing;

pub use arguments::{Common, MemoryCommand};

use std::time::Duration;

use engine::text::did_you_mean;
use engine::{Call, Engine, Failure, Location, Order, Result, Sender, StoreOptions, fail, failure, memory};

use super::resolve;
use crate::wording;
use arguments::Need;
use output::Output;

/// Signs the writes of these commands.
const AUTHOR: &str = "command line";

/// The owner can press Ctrl-C, so a command has no deadline to speak of.
const TIMEOUT: Duration = Duration::from_secs(86_400);

/// A person can page through far more than a model has room for.
const RESULT_BYTES: usize = 8_000_000;

/// What every command works with.
struct Session<'a> {
    call: Call<'a>,
    output: Output,
    has_history: bool,
    /// `--db` as it was given.
    db: Option<String>,
}

pub fn run(command: MemoryCommand) -> Result<()> {
    let (Common { db, json }, need) = command.needs();
    let store = store(db.as_deref(), need)?;
    let engine = Engine::start(engine::Options {
        timeout: TIMEOUT,
        max_bytes: RESULT_BYTES,
        ..resolve::store_alone(store)
    })?;
    let order = Order::default();
    let session = Session {
        call: Call::new(&engine, Sender::Alone(&order)).signed_by(Some(AUTHOR)),
        output: Output::new(*json),
        has_history: engine.features().history,
        db: db.clone(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(dispatch(command, &session));
    engine.finish();
    outcome.map_err(|failure| Failure { message: wording::failure(&failure), ..failure })
}

async fn dispatch(command: MemoryCommand, session: &Session<'_>) -> Result<()> {
    match command {
        MemoryCommand::Ls { folder, all, .. } => reading::list(session, as_folder(folder), all).await,
        MemoryCommand::Get { key, .. } => reading::get(session, key).await,
        MemoryCommand::Search { words, prefix, limit, .. } => {
            reading::search(session, words.join(" "), as_folder(prefix), limit.get()).await
        }
        MemoryCommand::Set { key, value, ttl, .. } => writing::set(session, key, value, ttl).await,
        MemoryCommand::Edit { key, .. } => editor::edit(session, key).await,
        MemoryCommand::Rm { name, purge, .. } => writing::remove(session, name, purge).await,
        MemoryCommand::Mv { from, to, .. } => writing::move_keys(session, from, to).await,
        MemoryCommand::Log { name, limit, .. } => {
            history::log(session, name.unwrap_or_default(), limit.get()).await
        }
        MemoryCommand::Undo { name, as_of, dry_run, .. } => {
            history::undo(session, name, as_of, dry_run).await
        }
        MemoryCommand::Export { path, prefix, overwrite, .. } => {
            transfer::export(session, &path, as_folder(prefix), overwrite).await
        }
        MemoryCommand::Import { path, prefix, overwrite, .. } => {
            transfer::import(session, &path, as_folder(prefix), overwrite).await
        }
    }
}

fn store(given: Option<&str>, need: Need) -> Result<StoreOptions> {
    let mut store = resolve::store_named(given)?;
    if let Location::Default(path) | Location::Given(path) = &store.location
        && need != Need::Create
        && !path.exists()
    {
        let advice = match given {
            Some(_) => "check --db",
            None => {
                "nothing has been remembered yet, or your client starts the server with a --db, which this needs too"
            }
        };
        fail!(NotFound, "there is no store at {}; {advice}", path.display());
    }
    store.read_only |= need == Need::Read;
    Ok(store)
}

/// Takes `work` for `work/`. The empty name is the whole store.
fn as_folder(name: Option<String>) -> String {
    let name = name.unwrap_or_default();
    if is_folder(&name) { name } else { name + "/" }
}

fn is_folder(name: &str) -> bool {
    name.is_empty() || name.ends_with('/')
}

impl Session<'_> {
    async fn has_folder(&self, name: &str) -> Result<bool> {
        Ok(!memory::first_keys(&self.call, as_folder(Some(name.to_owned())), 1).await?.is_empty())
    }

    /// The failure for a key or a folder that is not there, with what may have been meant.
    async fn missing(&self, name: &str) -> Result<Failure> {
        if self.has_folder(name).await? {
            let folder = as_folder(Some(name.to_owned()));
            return Ok(failure!(NotFound, "there is no key {name:?}, but there is the folder {folder:?}"));
        }
        let similar = memory::similar_keys(&self.call, name.to_owned()).await?;
        let similar: Vec<String> = similar.iter().map(|key| format!("{key:?}")).collect();
        let advice = if similar.is_empty() { " `ls` lists the keys.".into() } else { did_you_mean(&similar) };
        Ok(failure!(NotFound, "there is no {name:?}.{advice}"))
    }

    /// A command on the same store, to paste into a shell.
    fn command(&self, words: &[&str]) -> String {
        let db = self.db.iter().flat_map(|db| ["--db", db]);
        let quoted: Vec<String> = words.iter().copied().chain(db).map(output::for_shell).collect();
        format!("sqlite-kv-mcp {}", quoted.join(" "))
    }

    /// A sentence to add to a report, or nothing if history is off.
    fn how_to_undo(&self, arguments: &[&str]) -> String {
        if !self.has_history {
            return String::new();
        }
        format!(" To undo that: {}", self.command(&[&["undo"], arguments].concat()))
    }
}
