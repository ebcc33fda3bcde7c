//! `get_schema` and `explain_sql`: the tools that look at a database without querying it.

use engine::databases::{self, Explanation, Schema};
use engine::{Call, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Effect, Tool};

/// Describe a database: tables, columns, keys, sample values and notes. Also names the other databases.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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
#[serde(deny_unknown_fields)]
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
