//! Answers a question about a database. SQL comes back with its rows, restated and checked. A question with no SQL goes
//! to the server's model, or else comes back with what the caller needs in order to write the SQL.

use analysis::budget::{Budget, fitted};
use analysis::{Report, sql_text};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use schemars::JsonSchema;
use serde::Serialize;
use worker::cursor::PageRequest;
use worker::task::{Restated, RestatedRows};
use worker::{Page, Params, Query, Result, fail, failure};

use super::briefing::{self, Briefing, validated_question};
use super::choice;
use super::sql::{self, Author, find_database};
use crate::call::{Call, Progress};
use crate::lessons::accepted;
use crate::lessons::reading::{self, Confirmed};
use crate::lessons::terms::Term;
use crate::model::{Model, Reply};
use crate::sources::AllowedDatabase;
use crate::workers::Checked;
use crate::{limits, sources};

pub struct Question {
    pub database: Option<String>,
    /// In plain language.
    pub question: Option<String>,
    pub sql: Option<String>,
    pub params: Option<Params>,
    pub page: PageRequest,
}

pub enum Answer {
    Answered(Answered),
    /// There was no SQL, and no model to write it.
    NeedsSql(NeedsSql),
}

#[derive(Serialize, JsonSchema)]
pub struct Answered {
    pub sql: String,
    pub restatement: String,
    pub confidence: Confidence,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub terms: Vec<Term>,
    #[serde(flatten)]
    pub findings: Report,
    #[serde(flatten)]
    pub page: Page,
}

#[derive(Serialize, JsonSchema, Clone, Copy)]
#[serde(rename_all = "lowercase")]
#[schemars(with = "String")]
pub enum Confidence {
    /// There is a warning.
    Low,
    Medium,
    /// The SQL is the confirmed one for this very question, and all of it was checked.
    High,
}

#[derive(Serialize, JsonSchema)]
pub struct NeedsSql {
    needs_sql: bool,
    pub context: Briefing,
}

pub async fn ask(call: &Call<'_>, request: Question) -> Result<Answer> {
    let question = validated_question(request.question)?;
    let sql = request.sql.filter(|sql| !sql.trim().is_empty());
    // The server's model gets only the database that was asked, since its context leaves the machine.
    let is_chosen = sql.is_none()
        && call.engine.model.is_none()
        && request.database.as_ref().is_none_or(|name| name.trim().is_empty());
    let (database, confirmed) = match &question {
        Some(question) => {
            let database = match is_chosen {
                true => choice::best_for(call, question).await?,
                false => sources::pick(&reading::databases(call).await?, request.database.as_deref())?,
            };
            let confirmed = reading::confirmed(call, &database, question).await?;
            (database, confirmed)
        }
        None => (find_database(call, request.database.as_deref()).await?, Vec::new()),
    };
    let (page, earlier_sql) = split_cursor(request.page);
    let inquiry = Inquiry { call, database, question, confirmed, params: request.params, page };

    if let Some(sql) = sql {
        return inquiry.run(&sql, Author::Caller).await.map(Answer::Answered);
    }
    if let Some(sql) = earlier_sql {
        return inquiry.run(&sql, Author::Model).await.map(Answer::Answered);
    }
    let Some(question) = &inquiry.question else {
        fail!(Invalid, "give a question, or sql, or both; with a cursor, repeat them as in the first call");
    };
    match &call.engine.model {
        Some(model) => inquiry.ask_model(model, question).await.map(Answer::Answered),
        None => inquiry.needs_sql(question).await.map(Answer::NeedsSql),
    }
}

/// A model might write other SQL if asked again, so the cursor of its answer ends in that SQL.
fn cursor_suffix(sql: &str) -> String {
    format!(".{}", BASE64.encode(sql))
}

/// Takes a [`cursor_suffix`] off the cursor, and gives its SQL.
fn split_cursor(page: PageRequest) -> (PageRequest, Option<String>) {
    let Some((cursor, suffix)) = page.cursor().and_then(|cursor| cursor.split_once('.')) else {
        return (page, None);
    };
    let sql = BASE64.decode(suffix).ok().and_then(|sql| String::from_utf8(sql).ok());
    (PageRequest { limit: page.limit, cursor: Some(cursor.into()) }, sql)
}

struct Inquiry<'a> {
    call: &'a Call<'a>,
    database: AllowedDatabase,
    question: Option<String>,
    confirmed: Vec<Confirmed>,
    params: Option<Params>,
    page: PageRequest,
}

impl Inquiry<'_> {
    async fn run(&self, sql: &str, author: Author) -> Result<Answered> {
        let sql = sources::sql::validated(sql)?;
        let suffix = if author == Author::Model { cursor_suffix(&sql) } else { String::new() };
        let mut budget = self.call.budget();
        let mut answered = Answered {
            sql: fitted(&sql, budget.left() / 8),
            restatement: String::new(),
            confidence: Confidence::Medium,
            notes: sql::notes(self.call, &self.database, &sql, budget).await?,
            terms: self.terms(budget).await?,
            findings: Report::default(),
            page: Page::default(),
        };
        budget.spend(&answered);
        budget.spend_bytes(suffix.len());

        let confirmed = self.confirmed_as(&sql);
        // The model is not given the parameters, so its SQL runs without them.
        let params = if author == Author::Caller { self.params.clone() } else { None };
        let query = Query { sql, params, page: self.page.clone() };
        let task = RestatedRows { query, question: self.question.clone() };
        let Checked { answer, mut findings } =
            sql::run(self.call, &self.database, &task.query.sql, author, &task, budget).await?;
        Restated { restatement: answered.restatement, page: answered.page } = answer;
        if let Some(cursor) = &mut answered.page.next_cursor {
            *cursor += &suffix;
        }
        if let Some(confirmed) = confirmed {
            accepted::remove_from(self.call, &self.database.name, &confirmed.sql, &mut findings).await?;
        }
        if !findings.warnings.is_empty() {
            answered.confidence = Confidence::Low;
        } else if confirmed.is_some() && findings.unchecked.is_empty() {
            answered.confidence = Confidence::High;
        }
        answered.findings = findings;
        Ok(answered)
    }

    /// The terms that the question uses, so that the caller can check its SQL against them.
    async fn terms(&self, budget: Budget) -> Result<Vec<Term>> {
        let Some(question) = self.question.as_deref().filter(|_| self.page.cursor().is_none()) else {
            return Ok(Vec::new());
        };
        let mut lessons =
            Box::pin(reading::notes_and_terms(self.call, &self.database, Some(question))).await?;
        lessons.fit(budget.left() / 2);
        Ok(lessons.terms)
    }

    fn confirmed_as(&self, sql: &str) -> Option<&Confirmed> {
        // With parameters, the same SQL may ask something else.
        let (Some(question), None) = (&self.question, &self.params) else { return None };
        self.confirmed.iter().find(|entry| entry.is_for(question) && sql_text::is_same(&entry.sql, sql))
    }

    async fn needs_sql(&self, question: &str) -> Result<NeedsSql> {
        let mut budget = self.call.budget();
        budget.spend_bytes(r#"{"needs_sql":true,"context":}"#.len());
        let context =
            briefing::for_caller(self.call, &self.database, question, &self.confirmed, budget).await?;
        Ok(NeedsSql { needs_sql: true, context })
    }

    /// Asks again after an error or a warning. If no answer is free of warnings, returns the one with the fewest.
    async fn ask_model(&self, model: &Model, question: &str) -> Result<Answered> {
        let mut conversation =
            briefing::for_model(self.call, &self.database, question, &self.confirmed).await?;
        let mut best: Option<Answered> = None;
        let mut last_error = String::new();
        for attempt in 1..=limits::MODEL_TRIES {
            self.call.report(Progress::AskingModel { attempt });
            let asked = self.call.unless_stopping(model.ask(&mut conversation, self.call.deadline)).await;
            let outcome = match asked.flatten() {
                // This is the only place where SQLite's messages, which may quote stored values, go to the model.
                Ok(Reply::Sql(sql)) => {
                    let outcome = self.run(&sql, Author::Model).await;
                    outcome.map_err(|failure| format!("{failure} The SQL was: {}", fitted(&sql, 1000)))
                }
                Ok(Reply::Unusable(problem)) => Err(problem),
                Err(failure) => return best.ok_or(failure),
            };
            match outcome {
                Ok(answered) if answered.findings.warnings.is_empty() => return Ok(answered),
                Ok(answered) => {
                    if let Some(fixed) = self.follow_suggestion(&answered).await {
                        return Ok(fixed);
                    }
                    let warnings = &answered.findings.warnings;
                    conversation.report_warnings(warnings);
                    if best.as_ref().is_none_or(|best| warnings.len() < best.findings.warnings.len()) {
                        best = Some(answered);
                    }
                }
                Err(error) => {
                    conversation.report_error(&error);
                    last_error = error;
                }
            }
        }
        best.ok_or_else(|| {
            failure!(
                Unavailable,
                "the model wrote no working SQL in {} tries; rephrase the question, or send sql. Last error: {last_error}",
                limits::MODEL_TRIES
            )
        })
    }

    /// Runs the SQL that the checks suggest. The checks have already tested it, so the model need not be asked again.
    async fn follow_suggestion(&self, answered: &Answered) -> Option<Answered> {
        let sql = answered.findings.suggested_sql.as_ref()?;
        self.run(sql, Author::Model).await.ok().filter(|fixed| fixed.findings.warnings.is_empty())
    }
}
