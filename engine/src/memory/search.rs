//! Finding entries by their words.

use schemars::JsonSchema;
use serde::Serialize;

use crate::call::Call;
use crate::cursor::PageRequest;
use crate::failure::Result;
use crate::limits;
use crate::turns::Work;

#[derive(Serialize, JsonSchema)]
pub struct Found {
    pub matches: Vec<Match>,
}

#[derive(Serialize, JsonSchema)]
pub struct Match {
    pub key: String,
    pub snippet: String,
}

/// The best matches among the keys that start with `prefix`. There is always room for the first.
pub async fn search(call: &Call<'_>, words: String, prefix: String, limit: Option<usize>) -> Result<Found> {
    let limit = PageRequest { limit, cursor: None }.limit_or(limits::DEFAULT_MATCHES)?;
    let budget = call.budget();
    call.read(Work::Search, move |connection| {
        let sql = concat!("SELECT key, snippet FROM kv_search(?3) WHERE ", in_key_range!());
        let mut select = connection.prepare_cached(sql)?;
        let rows = select.query_map([&prefix, &prefix, &words], |row| {
            Ok(Match { key: row.get(0)?, snippet: row.get(1)? })
        })?;
        let mut found = Found { matches: Vec::new() };
        let mut budget = budget;
        budget.spend(&found);
        for row in rows.take(limit) {
            let next = row?;
            let fits = budget.take(&next);
            if fits || found.matches.is_empty() {
                found.matches.push(next);
            }
            if !fits {
                break;
            }
        }
        Ok(found)
    })
    .await
}
