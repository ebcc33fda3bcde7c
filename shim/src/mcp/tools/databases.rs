//! `get_schema` and `explain_sql`: looking at a database without querying it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Effect, Tool, lessons};
use crate::analysis::schema::Overview;
use crate::budget::json_size;
use crate::failure::{Result, fail, failure};
use crate::query::{Checked, Explained, Task};
use crate::settings::Database;
use crate::text::{did_you_mean, listed, nearest, shortened};
use crate::{limits, sql_text};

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

#[derive(Serialize, JsonSchema)]
pub struct Schema {
    databases: Vec<String>,
    database: String,
    #[serde(flatten)]
    overview: Overview,
}

impl Tool for GetSchema {
    const NAME: &str = "get_schema";
    const EFFECT: Effect = Effect::Reads;
    type Output = Schema;

    async fn run(self, call: &Call<'_>) -> Result<Schema> {
        let database = find(call, self.database.as_deref())?;
        let databases: Vec<String> =
            call.server.databases().into_iter().map(|database| database.name).collect();
        let task = Task::Schema {
            tables: self.tables,
            question: question(self.question)?,
            notes: lessons::notes(call, &database).await?,
        };
        let overview = call.query(&database, task, json_size(&(&databases, &database.name))).await?.answer;
        Ok(Schema { databases, database: database.name, overview })
    }
}

/// Say in plain English what a SELECT, INSERT, UPDATE or DELETE would do and how, without running it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExplainSql {
    sql: String,
    database: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    explained: Explained,
    warnings: Vec<String>,
}

impl Tool for ExplainSql {
    const NAME: &str = "explain_sql";
    const EFFECT: Effect = Effect::Reads;
    type Output = Explanation;

    async fn run(self, call: &Call<'_>) -> Result<Explanation> {
        let task = Task::Explain { sql: sql_text::statement(&self.sql)? };
        let Checked { answer, warnings } =
            call.query(&find(call, self.database.as_deref())?, task, 0).await?;
        Ok(Explanation { explained: answer, warnings })
    }
}

/// The database of that name, or by default the first.
pub fn find(call: &Call, name: Option<&str>) -> Result<Database> {
    let databases = call.server.databases();
    let name = name.map(str::trim).filter(|name| !name.is_empty()).unwrap_or(&databases[0].name);
    databases.iter().find(|database| database.name.eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
        let names: Vec<&str> = databases.iter().map(|database| &*database.name).collect();
        let near = did_you_mean(&nearest(name, names.iter().copied()));
        failure!(
            "there is no database {:?}; this server has {}.{near}",
            shortened(name, 80),
            listed(&names, "and")
        )
    })
}

/// A blank question is none.
pub fn question(given: Option<String>) -> Result<Option<String>> {
    match given {
        Some(text) if text.len() > limits::QUESTION_BYTES => {
            fail!(
                "the question has {} bytes, and the limit is {}; shorten it",
                text.len(),
                limits::QUESTION_BYTES
            )
        }
        _ => Ok(given.filter(|text| !text.trim().is_empty())),
    }
}
