//! Looking at a database, or at SQL for it, without running a query.

use analysis::Overview;
use schemars::JsonSchema;
use serde::Serialize;

use super::{given, lessons};
use crate::call::Call;
use crate::failure::Result;
use crate::query::{Checked, Explained, Task};

#[derive(Serialize, JsonSchema)]
pub struct Schema {
    #[serde(flatten)]
    pub names: Names,
    #[serde(flatten)]
    pub overview: Overview,
}

#[derive(Serialize, JsonSchema)]
pub struct Names {
    pub databases: Vec<String>,
    pub database: String,
}

/// Detail goes to `tables` alone if any are named, and first to what the question needs.
pub async fn schema(
    call: &Call<'_>,
    database: Option<&str>,
    tables: Vec<String>,
    question: Option<String>,
) -> Result<Schema> {
    let databases = lessons::named_databases(call).await?;
    let database = given::pick(call.engine, &databases, database)?;
    let names = Names {
        databases: databases.into_iter().map(|database| database.name).collect(),
        database: database.name.clone(),
    };
    let mut budget = call.budget();
    budget.spend(&names);
    let question = given::question(question)?;
    let task = Task::Schema { tables, question, notes: lessons::notes(call, &database).await? };
    Ok(Schema { names, overview: call.query(&database, task, budget).await?.answer })
}

#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub explained: Explained,
    pub warnings: Vec<String>,
}

pub async fn explain(call: &Call<'_>, database: Option<&str>, sql: &str) -> Result<Explanation> {
    let task = Task::Explain { sql: given::sql(sql)? };
    let database = given::database(call, database).await?;
    let mut budget = call.budget();
    budget.spend(&Explanation { explained: Explained::default(), warnings: Vec::new() });
    let Checked { answer, warnings } = call.query(&database, task, budget).await?;
    Ok(Explanation { explained: answer, warnings })
}
