//! Describes a database, with its lessons, so that a model can write SQL for it.
//!
//! The caller's model gets JSON: a [`Schema`], or a [`Briefing`] for one question. The server's own model gets a prompt.

use analysis::Overview;
use analysis::budget::Budget;
use analysis::context::Context;
use analysis::schema::{Description, Notes};
use analysis::sql_text::{identifier, unquoted};
use schemars::JsonSchema;
use serde::Serialize;
use worker::task::{Describe, GatherContext, RankTables, WritePrompt};
use worker::{Result, fail};

use crate::call::Call;
use crate::copies::Needs;
use crate::lessons::reading::{self, Confirmed};
use crate::lessons::terms::{self, Term};
use crate::model::Conversation;
use crate::sources::AllowedDatabase;
use crate::{limits, sources};

/// A prompt starts from this size, and shrinks until it fits the model's window.
const PROMPT_BYTES: usize = 9000;
/// A prompt never shrinks below this, because a model could then write no SQL.
const LEAST_PROMPT_BYTES: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub struct Briefing {
    pub database: String,
    /// On the whole database.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub terms: Vec<Term>,
    #[serde(flatten)]
    pub context: Context,
    pub confirmed_queries: Vec<Confirmed>,
    /// Their names, and how to use them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_databases: Option<String>,
}

pub async fn for_caller(
    call: &Call<'_>,
    database: &AllowedDatabase,
    question: &str,
    confirmed: &[Confirmed],
    mut budget: Budget,
) -> Result<Briefing> {
    let mut lessons = reading::notes_and_terms(call, database, Some(question)).await?;
    lessons.fit(budget.left());
    let question = terms::with_definitions(question, &lessons.terms);
    let mut unreadable = read_files(call, database, &[], Some(&question), &lessons.on_tables).await?;
    let mut room = Budget::new(budget.left().min(10_000) / 8);
    unreadable.retain(|table| room.take(table) && budget.take(table));
    let mut briefing = Briefing {
        database: database.name.clone(),
        note: lessons.on_database,
        terms: lessons.terms,
        context: Context::default(),
        confirmed_queries: examples(confirmed, budget.left()),
        other_databases: other_databases(sources::allowed(call).await?, database, budget.left()),
    };
    budget.spend(&briefing);
    let task = GatherContext { question, notes: lessons.on_tables };
    briefing.context = call.inspect(database.source(), &task, budget).await?;
    briefing.context.tables.extend(unreadable);
    Ok(briefing)
}

fn other_databases(databases: Vec<AllowedDatabase>, asked: &AllowedDatabase, bytes: usize) -> Option<String> {
    let mut budget = Budget::new(bytes / 20);
    let others = databases.into_iter().filter(|other| other.given_name != asked.given_name);
    let names: Vec<String> =
        others.map(|other| identifier(&other.name)).take_while(|name| budget.take(name)).collect();
    let first = names.first()?;
    Some(format!(
        "{}. get_schema describes each, and SQL can join them, as in {first}.TABLE. Send this context's database with the SQL.",
        names.join(", ")
    ))
}

pub async fn for_model(
    call: &Call<'_>,
    database: &AllowedDatabase,
    question: &str,
    confirmed: &[Confirmed],
) -> Result<Conversation> {
    let mut lessons = reading::notes_and_terms(call, database, Some(question)).await?;
    read_files(
        call,
        database,
        &[],
        Some(&terms::with_definitions(question, &lessons.terms)),
        &lessons.on_tables,
    )
    .await?;
    let mut bytes = PROMPT_BYTES.min(call.budget().left());
    loop {
        lessons.fit(bytes);
        let terms = lessons.terms.iter().map(|term| format!("{}: {}", term.term, term.definition));
        let examples = examples(confirmed, bytes)
            .into_iter()
            .map(|entry| format!("-- {}\n{}", entry.question, entry.sql));
        let before = section("About this database", lessons.on_database.clone());
        let after =
            section("Definitions", terms) + &section("Confirmed answers to similar questions", examples);

        let task = WritePrompt {
            question: terms::with_definitions(question, &lessons.terms),
            notes: lessons.on_tables.clone(),
        };
        let budget = Budget::new(bytes.saturating_sub(before.len() + after.len()));
        let tables = call.inspect(database.source(), &task, budget).await?;
        let briefing = before + &tables + &after;
        let share = Conversation::share_that_fits(&briefing, question);
        if share >= 1.0 || bytes <= LEAST_PROMPT_BYTES {
            return Ok(Conversation::new(&briefing, question));
        }
        bytes = LEAST_PROMPT_BYTES.max((bytes as f64 * share * 0.95) as usize);
    }
}

/// The confirmed queries that fit in a quarter of `bytes`.
fn examples(confirmed: &[Confirmed], bytes: usize) -> Vec<Confirmed> {
    let mut budget = Budget::new(bytes / 4);
    confirmed.iter().filter(|entry| budget.take(entry)).cloned().collect()
}

fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<String> = lines.into_iter().collect();
    if lines.is_empty() { String::new() } else { format!("{title}:\n{}\n\n", lines.join("\n")) }
}

#[derive(Serialize, JsonSchema)]
pub struct Schema {
    #[serde(flatten)]
    pub heading: Heading,
    #[serde(flatten)]
    pub overview: Overview,
}

#[derive(Serialize, JsonSchema)]
pub struct Heading {
    pub databases: Vec<String>,
    pub database: String,
    /// On the whole database.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Those that the question uses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub terms: Vec<Term>,
}

/// Describes only `tables` in detail, if any are named. Otherwise the tables that the question needs get detail
/// first.
pub async fn schema(
    call: &Call<'_>,
    database: Option<&str>,
    tables: Vec<String>,
    question: Option<String>,
) -> Result<Schema> {
    let databases = reading::databases(call).await?;
    let database = sources::pick(&databases, database)?;
    let question = validated_question(question)?;
    let mut budget = call.budget();
    let mut lessons = reading::notes_and_terms(call, &database, question.as_deref()).await?;
    lessons.fit(budget.left());
    let question = question.map(|question| terms::with_definitions(&question, &lessons.terms));
    let mut unreadable =
        read_files(call, &database, &tables, question.as_deref(), &lessons.on_tables).await?;
    let mut room = Budget::new(budget.left() / 4);
    unreadable.retain(|table| room.take(table) && budget.take(table));
    let heading = Heading {
        databases: databases.into_iter().map(|database| database.name).collect(),
        database: database.name.clone(),
        note: lessons.on_database,
        terms: lessons.terms,
    };
    budget.spend(&heading);
    let task = Describe { tables, question, notes: lessons.on_tables };
    let mut overview = call.inspect(database.source(), &task, budget).await?;
    overview.tables.extend(unreadable);
    Ok(Schema { heading, overview })
}

/// Has the data files read that hold these tables, or that the question needs. Returns the files that cannot be read,
/// or fails if one of those was asked for.
async fn read_files(
    call: &Call<'_>,
    database: &AllowedDatabase,
    tables: &[String],
    question: Option<&str>,
    notes: &Notes,
) -> Result<Vec<Description>> {
    let listed = tables.iter().flat_map(|names| names.split(',').chain([names.as_str()]));
    let asked: Vec<String> = listed.map(|name| unquoted(name.trim())).collect();
    let prepare = async |names: &[String]| call.prepare(&database.source(), &Needs::to_describe(names)).await;
    let Some(mut prepared) = prepare(&asked).await? else { return Ok(Vec::new()) };
    if let Some(question) = question {
        let task = RankTables { question: question.into(), notes: notes.clone() };
        let relevant = call.inspect(prepared.source.clone(), &task, call.budget()).await?;
        prepared = prepare(&relevant).await?.unwrap_or(prepared);
    }
    let mut unreadable = Vec::new();
    for (file, failure) in prepared.unreadable {
        if asked.iter().any(|name| name.eq_ignore_ascii_case(&file.name)) {
            return Err(failure);
        }
        unreadable.push(Description { error: Some(failure.message), ..Description::named(&file.name) });
    }
    Ok(unreadable)
}

/// Refuses a question that is too long, and treats a blank one as none.
pub fn validated_question(given: Option<String>) -> Result<Option<String>> {
    let bytes = given.as_ref().map_or(0, String::len);
    if bytes > limits::QUESTION_BYTES {
        fail!(
            TooLarge,
            "the question has {bytes} bytes, and the limit is {}; shorten it",
            limits::QUESTION_BYTES
        );
    }
    Ok(given.filter(|text| !text.trim().is_empty()))
}
