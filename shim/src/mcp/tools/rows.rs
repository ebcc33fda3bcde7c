//! `kv_query`: a caller's SQL, on the store.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, Effect, Tool, row_limit};
use crate::failure::Result;
use crate::query::{Page, Params, Query, Task};
use crate::{limits, sql_text};

/// Run one read-only SQLite SELECT on the store: table kv(key, value, revision, updated_at, expires_at).
/// JSON functions work on values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryStore {
    sql: String,
    /// Values for ? or :name
    params: Option<Params>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Tool for QueryStore {
    const NAME: &str = "kv_query";
    const EFFECT: Effect = Effect::Reads;
    type Output = Page;

    async fn run(self, call: &Call<'_>) -> Result<Page> {
        let query = query(&self.sql, self.params, self.limit, self.cursor)?;
        Ok(call.query(&call.server.store_as_database(), Task::Rows(query), 0).await?.answer)
    }
}

pub fn query(
    sql: &str,
    params: Option<Params>,
    limit: Option<usize>,
    cursor: Option<String>,
) -> Result<Query> {
    Ok(Query {
        sql: sql_text::statement(sql)?,
        params,
        limit: row_limit(limit, limits::DEFAULT_ROWS)?,
        cursor,
    })
}
