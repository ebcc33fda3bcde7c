//! `kv_query`: a caller's SQL, on the store.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::{Call, Effect, Tool, row_limit};
use crate::cell::Cell;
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

#[derive(Serialize, JsonSchema)]
pub struct Rows {
    columns: Vec<String>,
    rows: Written,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

/// The field `rows`, which a worker has already written as JSON. It is serialized as empty, and then filled in.
#[derive(JsonSchema)]
#[schemars(description = "")]
pub struct Written(#[schemars(with = "Vec<Vec<Cell>>")] pub Vec<String>);

impl Serialize for Written {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq([(); 0])
    }
}

impl Written {
    /// Inside a string the quotes would be escaped, so this can only match the field itself.
    pub fn fill_in(&self, json: &str) -> String {
        json.replacen(r#""rows":[]"#, &format!(r#""rows":[{}]"#, self.0.join(",")), 1)
    }
}

impl Tool for QueryStore {
    const NAME: &str = "kv_query";
    const EFFECT: Effect = Effect::Reads;
    type Output = Rows;

    async fn run(self, call: &Call<'_>) -> Result<Rows> {
        let query = query(&self.sql, self.params, self.limit, self.cursor)?;
        let Page { columns, rows, next_cursor } =
            call.query(&call.server.store_as_database(), Task::Rows(query), 0).await?.answer;
        Ok(Rows { columns, rows: Written(rows), next_cursor })
    }

    fn json(output: &Rows) -> Result<String> {
        Ok(output.rows.fill_in(&serde_json::to_string(output)?))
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
