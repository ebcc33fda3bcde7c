//! Erasing a key or a folder for good, and naming the other keys that still hold its text.

use analysis::text::shortened;
use rusqlite::Connection;
use worker::Result;

use super::entries::{check_revision, remove};
use super::folders::check_may_delete;
use super::integer;
use crate::call::Call;
use crate::limits;

/// How many keys a warning names.
const NAMED_COPIES: usize = 5;

const OUTSIDE_SCOPE: &str = "It was moved from or to a key outside your folders, where it is not erased; \
                             ask the store's owner to purge the same name.";

pub struct Purged {
    /// The keys that had a value or a history.
    pub count: usize,
    /// Says where copies of the purged text remain.
    pub warning: Option<String>,
}

/// With `if_revision`, only if the key is at that revision.
pub async fn purge(call: &Call<'_>, key: String, if_revision: Option<i64>) -> Result<Purged> {
    purge_and_erase(call, key, move |connection, key| {
        check_revision(connection, key, if_revision)?;
        match integer(connection, "SELECT kv_purge(?1)", [key])? {
            // This fails if the key is a folder.
            Some(0) | None => remove(connection, key, None).map(i64::from),
            Some(count) => Ok(count),
        }
    })
    .await
}

pub async fn purge_folder(call: &Call<'_>, folder: String) -> Result<Purged> {
    check_may_delete(call, &folder)?;
    purge_and_erase(call, folder, |connection, folder| {
        Ok(integer(connection, "SELECT kv_purge_folder(?1)", [folder])?.unwrap_or(0))
    })
    .await
}

/// A purge returns once nothing can read the text. This waits until it has left the store's files too.
pub async fn finish_purges(call: &Call<'_>) -> Result<()> {
    call.engine.store.finish_erasing().await
}

async fn purge_and_erase(
    call: &Call<'_>,
    name: String,
    purge: impl Fn(&Connection, &str) -> Result<i64> + Send + 'static,
) -> Result<Purged> {
    let purging = call.write(move |connection| {
        // First, because the purge erases the history that links the keys.
        let warning = warning(connection, &name)?;
        Ok(Purged { count: purge(connection, &name)? as usize, warning })
    });
    let purged = purging.await?;
    call.engine.store.erase().await;
    Ok(purged)
}

fn warning(connection: &Connection, name: &str) -> Result<Option<String>> {
    let mut select = connection.prepare_cached("SELECT key FROM kv_copies(?1)")?;
    let copies =
        select.query_map([name], |row| row.get(0))?.collect::<rusqlite::Result<Vec<Option<String>>>>()?;
    let keys: Vec<&String> = copies.iter().flatten().collect();
    let mut sentences = Vec::new();
    if keys.len() < copies.len() {
        sentences.push(OUTSIDE_SCOPE.to_owned());
    }
    if !keys.is_empty() {
        let quoted = |key: &&String| format!("{:?}", shortened(key, limits::PREVIEW_CHARS));
        let mut named = keys.iter().take(NAMED_COPIES).map(quoted).collect::<Vec<_>>().join(", ");
        if keys.len() > NAMED_COPIES {
            named += &format!(" and {} more", keys.len() - NAMED_COPIES);
        }
        sentences
            .push(format!("It is still under {named}, where a move or an undo put it; purge it there too."));
    }
    Ok((!sentences.is_empty()).then(|| sentences.join(" ")))
}
