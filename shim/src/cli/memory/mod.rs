//! The commands with which the owner sees, corrects, exports and imports what is remembered.

mod editor;
mod history;
mod reading;
mod review;
mod session;
mod sync;
mod transfer;
mod writing;

use engine::Result;
use engine::transfer::{ImportOptions, SyncRequest};

use super::arguments::MemoryCommand;
use session::Need;

pub fn run(command: MemoryCommand) -> Result<()> {
    match command {
        MemoryCommand::Ls { folder, all, flags } => flags
            .with_store(Need::Read, async |session| reading::list(session, folder_or_all(folder), all).await),
        MemoryCommand::Get { key, flags } => {
            flags.with_store(Need::Read, async |session| reading::get(session, key).await)
        }
        MemoryCommand::Search { words, prefix, limit, flags } => {
            flags.with_store(Need::Read, async |session| {
                reading::search(session, words.join(" "), folder_or_all(prefix), limit.get()).await
            })
        }
        MemoryCommand::Set { key, value, ttl, flags } => writing::set(&flags, key, value, ttl),
        MemoryCommand::Edit { key, flags } => editor::edit(&flags, &key),
        MemoryCommand::Rm { name, purge, flags } => flags.with_store(Need::Change, async |session| {
            if purge { writing::purge(session, name).await } else { writing::remove(session, name).await }
        }),
        MemoryCommand::Erase { text, prefix, dry_run, flags } => {
            writing::erase(&flags, text, folder_or_all(prefix), dry_run)
        }
        MemoryCommand::Review { folder, limit, flags } => flags.with_store(Need::Read, async |session| {
            review::review(session, folder_or_all(folder), limit.get()).await
        }),
        MemoryCommand::Mv { from, to, flags } => {
            flags.with_store(Need::Change, async |session| writing::move_keys(session, from, to).await)
        }
        MemoryCommand::Log { name, by, limit, flags } => flags.with_store(Need::Read, async |session| {
            history::log(session, name.unwrap_or_default(), by, limit.get()).await
        }),
        MemoryCommand::Undo { name, as_of, by, dry_run, flags } => {
            let need = if dry_run && as_of.is_some() { Need::Read } else { Need::Change };
            flags.with_store(need, async |session| history::undo(session, name, as_of, by, dry_run).await)
        }
        MemoryCommand::Sync { folder, prefix, git, dry_run, force, anew, flags } => sync::sync(
            &flags,
            SyncRequest { folder, prefix: folder_or_all(prefix), git, dry_run, force, anew },
        ),
        MemoryCommand::Export { path, prefix, overwrite, flags } => flags
            .with_store(Need::Read, async |session| {
                transfer::export(session, &path, folder_or_all(prefix), overwrite).await
            }),
        MemoryCommand::Import { path, any_size, prefix, overwrite, dry_run, flags } => transfer::import(
            &flags,
            &path,
            folder_or_all(prefix),
            any_size,
            ImportOptions { overwrite, dry_run },
        ),
    }
}

/// No folder means the whole store.
fn folder_or_all(name: Option<String>) -> String {
    engine::memory::as_folder(&name.unwrap_or_default())
}
