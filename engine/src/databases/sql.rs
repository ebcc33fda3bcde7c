//! Runs a caller's SQL in a worker, on the store or on the databases that the SQL names.

use analysis::Report;
use analysis::budget::Budget;
use schemars::JsonSchema;
use serde::Serialize;
use worker::cursor::PageRequest;
use worker::task::{Explain, Rows, Task};
use worker::{Explained, Page, Params, Query, QueryFailure, Result, UnknownName};

use crate::call::Call;
use crate::copies::Needs;
use crate::lessons::reading;
use crate::served::Contents;
use crate::sources::{self, AllowedDatabase, sql};
use crate::workers::Checked;

#[derive(Serialize, JsonSchema, Default)]
pub struct StoreRows {
    #[serde(flatten)]
    pub findings: Report,
    #[serde(flatten)]
    pub page: Page,
}

pub async fn query_store(
    call: &Call<'_>,
    sql: &str,
    params: Option<Params>,
    page: PageRequest,
) -> Result<StoreRows> {
    let task = Rows { query: Query { sql: sql::validated(sql)?, params, page } };
    let mut budget = call.budget();
    budget.spend(&StoreRows::default());
    let outcome = call.run_sql(vec![sources::store(call).await?.source()], &task, budget).await;
    let Checked { answer, findings } = outcome.map_err(|error| error.failure)?;
    Ok(StoreRows { findings, page: answer })
}

#[derive(Serialize, JsonSchema, Default)]
pub struct Explanation {
    #[serde(flatten)]
    pub explained: Explained,
    #[serde(flatten)]
    pub findings: Report,
}

pub async fn explain(call: &Call<'_>, database: Option<&str>, sql: &str) -> Result<Explanation> {
    let task = Explain { sql: sql::validated(sql)? };
    let database = find_database(call, database).await?;
    let mut budget = call.budget();
    budget.spend(&Explanation::default());
    let Checked { answer, findings } = run(call, &database, &task.sql, Author::Caller, &task, budget).await?;
    Ok(Explanation { explained: answer, findings })
}

/// What was left out or guessed in reading the data files behind some SQL. It takes up to an eighth of the budget.
pub async fn notes(
    call: &Call<'_>,
    asked: &AllowedDatabase,
    sql: &str,
    budget: Budget,
) -> Result<Vec<String>> {
    let (mut notes, mut room) = (Vec::new(), Budget::new(budget.left() / 8));
    if call.databases().await.iter().all(|database| matches!(database.contents, Contents::Sqlite)) {
        return Ok(notes);
    }
    for source in sql::sources(asked, &sources::allowed(call).await?, sql)? {
        notes.extend(
            call.prepare(&source, &Needs::of_sql(sql)).await?.into_iter().flat_map(|prepared| prepared.notes),
        );
    }
    notes.retain(|note| room.take(note));
    Ok(notes)
}

/// Finds a database for a call that uses no lessons. It reads the store only if no given name matches.
pub async fn find_database(call: &Call<'_>, name: Option<&str>) -> Result<AllowedDatabase> {
    match sources::pick(&sources::allowed(call).await?, name) {
        Ok(database) => Ok(database),
        Err(_) => sources::pick(&reading::databases(call).await?, name),
    }
}

/// Who wrote the SQL.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Caller,
    Model,
}

/// Runs a task whose SQL is `sql`, with every database that the SQL names attached.
pub async fn run<T: Task>(
    call: &Call<'_>,
    asked: &AllowedDatabase,
    sql: &str,
    author: Author,
    task: &T,
    budget: Budget,
) -> Result<Checked<T::Answer>> {
    let by_given_names = sql::sources(asked, &sources::allowed(call).await?, sql)?;
    let mut outcome = call.run_sql(by_given_names.clone(), task, budget).await;
    // SQL may also use a database's lesson name. Reading those names waits for the store, so they are tried only after
    // an unknown table.
    if let Err(QueryFailure { unknown_name: Some(UnknownName::Table { .. }), .. }) = outcome {
        let databases = reading::databases(call).await?;
        let by_any_names = sql::sources(asked, &databases, sql)?;
        if by_any_names != by_given_names {
            outcome = call.run_sql(by_any_names, task, budget).await;
        }
        // The model gets no hint, because that would send the names of other databases to its endpoint.
        if author == Author::Caller
            && let Err(error) = &mut outcome
        {
            sql::add_table_hint(call, asked, &databases, sql, error).await;
        }
    }
    outcome.map_err(|error| error.failure)
}
