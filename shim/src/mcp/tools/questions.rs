//! `query_database`: SQL that comes back restated and checked, or a question that leads to some.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lessons::{self, Confirmed};
use super::rows::Written;
use super::{Call, Effect, Tool, databases, rows};
use crate::analysis::context::Context;
use crate::budget::{fitted, json_size};
use crate::failure::{Result, fail, failure};
use crate::model::{Conversation, Model};
use crate::query::{Checked, Params, Restated, Task};
use crate::settings::Database;
use crate::{limits, sql_text};

/// Ask a database. Send a question alone to get the context for writing SQL. Send one read-only SQLite SELECT,
/// with the question if there is one, to get rows, a restatement, and warnings that the SQL may be wrong.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryDatabase {
    question: Option<String>,
    sql: Option<String>,
    /// Values for ? or :name
    params: Option<Params>,
    database: Option<String>,
    limit: Option<usize>,
    /// next_cursor, with the same call repeated
    cursor: Option<String>,
}

/// Either rows, or `needs_sql` and `context`. Some clients reject a schema that offers a choice of objects.
#[derive(Serialize, JsonSchema, Default)]
pub struct Answer {
    #[serde(skip_serializing_if = "Option::is_none")]
    sql: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    restatement: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<Written>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    needs_sql: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<Briefing>,
}

#[derive(Serialize, JsonSchema)]
struct Briefing {
    #[serde(flatten)]
    context: Context,
    confirmed_queries: Vec<Confirmed>,
}

impl Tool for QueryDatabase {
    const NAME: &str = "query_database";
    const EFFECT: Effect = Effect::Reads;
    type Output = Answer;

    async fn run(self, call: &Call<'_>) -> Result<Answer> {
        let database = databases::find(call, self.database.as_deref())?;
        let question = databases::question(self.question)?;
        let confirmed = match &question {
            Some(question) => lessons::confirmed(call, &database, question).await?,
            None => Vec::new(),
        };
        let (cursor, earlier_sql) = split_cursor(self.cursor);
        let asked =
            Asked { call, database, question, confirmed, params: self.params, limit: self.limit, cursor };
        match (
            self.sql.filter(|sql| !sql.trim().is_empty()),
            earlier_sql,
            &asked.question,
            &call.server.settings.model,
        ) {
            (Some(sql), ..) => asked.run(&sql, false).await,
            (None, Some(sql), ..) => asked.run(&sql, true).await,
            (None, None, Some(question), Some(model)) => asked.ask_model(model, question).await,
            (None, None, Some(question), None) => Ok(Answer {
                needs_sql: Some(true),
                context: Some(asked.briefing(question).await?),
                ..Answer::default()
            }),
            (None, None, None, _) => {
                fail!("give a question, or sql, or both; with a cursor, repeat them as in the first call")
            }
        }
    }

    fn json(output: &Answer) -> Result<String> {
        let json = serde_json::to_string(output)?;
        Ok(output.rows.as_ref().map(|rows| rows.fill_in(&json)).unwrap_or(json))
    }
}

/// A model might write other SQL if asked again, so the cursor of its answer carries that SQL, after a dot.
fn split_cursor(cursor: Option<String>) -> (Option<String>, Option<String>) {
    match cursor.as_ref().and_then(|cursor| cursor.trim().split_once('.')) {
        Some((page, sql)) => {
            (Some(page.into()), BASE64.decode(sql).ok().and_then(|sql| String::from_utf8(sql).ok()))
        }
        None => (cursor, None),
    }
}

struct Asked<'a> {
    call: &'a Call<'a>,
    database: Database,
    question: Option<String>,
    confirmed: Vec<Confirmed>,
    params: Option<Params>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Asked<'_> {
    async fn run(&self, sql: &str, is_the_models: bool) -> Result<Answer> {
        let query = rows::query(sql, self.params.clone(), self.limit, self.cursor.clone())?;
        let for_this_question =
            |entry: &&Confirmed| self.question.as_ref().is_some_and(|question| entry.is_for(question));
        // With parameters, the same SQL may ask something else.
        let is_confirmed = self.params.is_none()
            && self
                .confirmed
                .iter()
                .filter(for_this_question)
                .any(|entry| sql_text::is_same(&entry.sql, &query.sql));
        let echo = fitted(&query.sql, self.call.server.settings.max_bytes / 8);
        let carried = if is_the_models { format!(".{}", BASE64.encode(&query.sql)) } else { String::new() };

        let task = Task::CheckedRows { query, question: self.question.clone() };
        let Checked { answer, warnings } =
            self.call.query(&self.database, task, json_size(&echo) + carried.len()).await?;
        let Restated { restatement, page } = answer;
        Ok(Answer {
            sql: Some(echo),
            restatement: Some(restatement),
            confidence: Some(if !warnings.is_empty() {
                "low"
            } else if is_confirmed {
                "high"
            } else {
                "medium"
            }),
            warnings: Some(warnings),
            columns: Some(page.columns),
            rows: Some(Written(page.rows)),
            next_cursor: page.next_cursor.map(|cursor| cursor + &carried),
            ..Answer::default()
        })
    }

    async fn briefing(&self, question: &str) -> Result<Briefing> {
        let mut room = self.call.budget();
        let for_the_rest = room.left() / 4 * 3;
        room.spend(for_the_rest);
        let confirmed_queries: Vec<Confirmed> =
            self.confirmed.iter().filter(|entry| room.take(entry)).cloned().collect();
        let task = Task::Context {
            question: question.into(),
            notes: lessons::notes(self.call, &self.database).await?,
        };
        let context = self.call.query(&self.database, task, json_size(&confirmed_queries)).await?.answer;
        Ok(Briefing { context, confirmed_queries })
    }

    /// Asks again after an error or a warning. Failing a clean answer, gives the one with the fewest warnings.
    async fn ask_model(&self, model: &Model, question: &str) -> Result<Answer> {
        let Briefing { context, confirmed_queries } = self.briefing(question).await?;
        let examples = confirmed_queries.iter().map(|entry| (&*entry.question, &*entry.sql));
        let mut conversation = Conversation::new(question, &context, examples);
        let (mut best, mut last_failure): (Option<Answer>, _) = (None, failure!("it gave no answer"));
        let warnings = |answer: &Answer| answer.warnings.clone().unwrap_or_default();
        for attempt in 1..=limits::MODEL_TRIES {
            self.call.report(format!(", waiting for the model (try {attempt} of {})", limits::MODEL_TRIES));
            let sql =
                match self.call.unless_stopping(model.ask(&mut conversation, self.call.deadline())).await {
                    Ok(sql) => sql,
                    Err(failure) => return best.ok_or(failure),
                };
            let outcome = match sql {
                Some(sql) => self
                    .run(&sql, true)
                    .await
                    .map_err(|failure| failure!("{failure} The SQL was: {}", fitted(&sql, 1000))),
                None => Err(failure!("the reply held no SQL")),
            };
            match outcome {
                Ok(answer) if warnings(&answer).is_empty() => return Ok(answer),
                Ok(answer) => {
                    conversation.doubt(&warnings(&answer));
                    best = best.into_iter().chain([answer]).min_by_key(|answer| warnings(answer).len());
                }
                Err(failure) => {
                    conversation.reject(&failure.message);
                    last_failure = failure;
                }
            }
        }
        best.ok_or_else(|| {
            failure!("the model wrote no working SQL in {} tries; rephrase the question, or send sql. Last error: {last_failure}", limits::MODEL_TRIES)
        })
    }
}
