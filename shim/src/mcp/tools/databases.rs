//! The tools for SQL: `kv_query`, `query_database`, `get_schema`, `explain_sql` and `save_result`.

use engine::databases::{self, Answered, Explanation, NeedsSql, Question, SavedResult, Schema, StoreRows};
use engine::{Call, PageRequest, Params, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Tool};

/// Describe a database: tables, columns, keys, sample values and notes. Also names the other databases.
#[derive(Deserialize, JsonSchema)]
pub struct GetSchema {
    /// By default the first
    database: Option<String>,
    /// Give detail for these only
    #[serde(default)]
    tables: Vec<String>,
    /// Give detail first for what this needs
    question: Option<String>,
}

impl Tool for GetSchema {
    const NAME: &str = "get_schema";
    const EFFECT: Effect = Effect::Reads;
    type Output = Schema;

    async fn run(self, call: &Call<'_>) -> Result<Schema> {
        databases::schema(call, self.database.as_deref(), self.tables, self.question).await
    }
}

/// Say in plain English what a SELECT, INSERT, UPDATE or DELETE would do and how, without running it.
#[derive(Deserialize, JsonSchema)]
pub struct ExplainSql {
    sql: String,
    database: Option<String>,
}

impl Tool for ExplainSql {
    const NAME: &str = "explain_sql";
    const EFFECT: Effect = Effect::Reads;
    type Output = Explanation;

    async fn run(self, call: &Call<'_>) -> Result<Explanation> {
        databases::explain(call, self.database.as_deref(), &self.sql).await
    }
}

/// Save all rows of one SELECT in a new file for the user, instead of paging through them.
#[derive(Deserialize, JsonSchema)]
pub struct SaveResult {
    sql: String,
    /// A name that ends in .csv, .xlsx or .jsonl
    file: String,
    database: Option<String>,
    params: Option<Params>,
}

impl Tool for SaveResult {
    const NAME: &str = "save_result";
    const EFFECT: Effect = Effect::Creates;
    type Output = SavedResult;

    async fn run(self, call: &Call<'_>) -> Result<SavedResult> {
        let path = databases::path_to_save(call, &self.file)?;
        databases::save(call, self.database.as_deref(), &self.sql, self.params, &path).await
    }
}

/// Run one read-only SQLite SELECT on the store: table kv(key, value, revision, updated_at, updated_by, expires_at).
/// Times are Unix seconds. JSON functions work on values. params fills ? or :name.
#[derive(Deserialize, JsonSchema)]
pub struct QueryStore {
    sql: String,
    // It has no doc comment, as Vertex refuses a schema with a description beside anyOf.
    params: Option<Params>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Tool for QueryStore {
    const NAME: &str = "kv_query";
    const EFFECT: Effect = Effect::Reads;
    type Output = StoreRows;

    async fn run(self, call: &Call<'_>) -> Result<StoreRows> {
        let Self { sql, params, limit, cursor } = self;
        databases::query_store(call, &sql, params, PageRequest { limit, cursor }).await
    }
}

/// Ask a database. Send a question alone to get the context for writing SQL. Send one read-only SQLite SELECT,
/// with the question if there is one, to get rows, a restatement, and warnings that the SQL may be wrong.
/// params fills ? or :name. DATABASE.TABLE joins other databases.
#[derive(Deserialize, JsonSchema)]
pub struct QueryDatabase {
    question: Option<String>,
    sql: Option<String>,
    params: Option<Params>,
    database: Option<String>,
    limit: Option<usize>,
    /// next_cursor, with the same call repeated
    cursor: Option<String>,
}

/// Exactly one field is set. An enum would give a `oneOf` schema, which some clients reject.
#[derive(Serialize, JsonSchema)]
pub struct Answer {
    #[serde(flatten)]
    answered: Option<Answered>,
    #[serde(flatten)]
    needs_sql: Option<NeedsSql>,
}

impl Tool for QueryDatabase {
    const NAME: &str = "query_database";
    const EFFECT: Effect = Effect::Reads;
    type Output = Answer;

    async fn run(self, call: &Call<'_>) -> Result<Answer> {
        let Self { question, sql, params, database, limit, cursor } = self;
        let question = Question { database, question, sql, params, page: PageRequest { limit, cursor } };
        Ok(match databases::ask(call, question).await? {
            databases::Answer::Answered(answered) => Answer { answered: Some(answered), needs_sql: None },
            databases::Answer::NeedsSql(needs_sql) => Answer { answered: None, needs_sql: Some(needs_sql) },
        })
    }
}
