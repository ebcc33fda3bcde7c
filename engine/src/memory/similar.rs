//! The keys that someone may have meant, found without a scan of the store.

use analysis::text::{nearest, spellings};
use rusqlite::Connection;

use super::listing::keys_under;
use super::{integer, texts};
use crate::call::Call;
use crate::failure::Result;
use crate::turns::Work;

/// Keys that are looked at from each place where the one that is meant may be.
const CANDIDATES: usize = 30;

/// Spellings of the key's start that are followed at once.
const SPELLINGS: usize = 4;

/// Up to three, nearest first.
pub async fn similar_keys(call: &Call<'_>, key: String) -> Result<Vec<String>> {
    call.read(Work::Read, move |connection| {
        let mut candidates = Vec::new();
        for start in longest_stored_starts(connection, &key)? {
            candidates.extend(keys_under(connection, &start, CANDIDATES)?);
        }
        for neighbours in ["key < ?1 ORDER BY key DESC", "key > ?1 ORDER BY key"] {
            candidates.extend(texts(
                connection,
                &format!("SELECT key FROM kv WHERE {neighbours}"),
                [&key],
                CANDIDATES,
            )?);
        }
        let similar = nearest_of(&key, &candidates);
        if !similar.is_empty() || integer(connection, "SELECT kv_config('search')", [])? != Some(1) {
            return Ok(similar);
        }
        // It may be in another folder.
        let name = own_name(&key);
        let found = texts(connection, "SELECT key FROM kv_search(?1)", [name], CANDIDATES)?;
        let namesakes = nearest(name, found.iter().map(|key| own_name(key)));
        Ok(found.iter().filter(|key| namesakes.contains(&own_name(key))).take(3).cloned().collect())
    })
    .await
}

fn nearest_of(key: &str, candidates: &[String]) -> Vec<String> {
    nearest(key, candidates.iter().map(String::as_str)).into_iter().map(str::to_owned).collect()
}

fn own_name(key: &str) -> &str {
    key.trim_end_matches('/').rsplit('/').next().unwrap_or(key)
}

/// As much of `key` as any stored key starts with, in whatever case and Unicode form it is stored.
fn longest_stored_starts(connection: &Connection, key: &str) -> Result<Vec<String>> {
    let mut starts = vec![String::new()];
    for forms in spellings(key) {
        let mut longer = Vec::new();
        for start in starts.iter().flat_map(|start| forms.iter().map(move |form| format!("{start}{form}"))) {
            if longer.len() < SPELLINGS && !keys_under(connection, &start, 1)?.is_empty() {
                longer.push(start);
            }
        }
        if longer.is_empty() {
            break;
        }
        starts = longer;
    }
    Ok(starts)
}
