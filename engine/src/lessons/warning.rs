//! Checks a lesson that has just been written, because a mistyped one would silently never be used.

use analysis::budget::fitted;
use analysis::sql_text::identifier;
use analysis::text::{did_you_mean, listed, nearest, shortened};
use worker::cursor::PageRequest;
use worker::lessons::{Folder, LessonKey};
use worker::task::{CheckNotePath, RestatedRows};
use worker::{Kind, Query, Result};

use super::{accepted, names, reading};
use crate::call::Call;
use crate::limits;
use crate::sources::{AllowedDatabase, sql};
use crate::store::Keys;

/// Returns the warning for a key that has just been written, if it is a lesson that cannot work. Returns `None` at
/// once for any other key, and also if the database cannot be read in time.
pub async fn lesson_warning(call: &Call<'_>, key: &str) -> Option<String> {
    let lesson = LessonKey::of(key)?;
    let found = tokio::time::timeout(limits::HINT_WAIT, Box::pin(problem(call, key, lesson))).await;
    Some(fitted(&format!("Stored, but {}", found.ok()?.ok()??), call.budget().left() / 2))
}

async fn problem(call: &Call<'_>, key: &str, lesson: LessonKey<'_>) -> Result<Option<String>> {
    let is_serving = call.engine.options.is_serving;
    let databases =
        if is_serving { reading::databases(call).await? } else { databases_with_lessons(call).await? };
    let Some(database) = databases.iter().find(|database| database.name == lesson.database) else {
        return Ok(is_serving.then(|| unknown_database(&lesson, &databases)));
    };
    let prefix = lesson.folder.prefix();
    match (lesson.folder, lesson.subject) {
        (Folder::Schema, "") => Ok(None),
        (Folder::Schema, path) => {
            call.inspect(database.source(), &CheckNotePath { path: path.into() }, call.budget()).await
        }
        (Folder::Term, "") => Ok(Some(format!("it names no term; use {prefix}{}/TERM.", database.name))),
        (Folder::Query, "") => {
            Ok(Some(format!("it names no question; use {prefix}{}/QUESTION.", database.name)))
        }
        (folder, _) => {
            let key = key.to_owned();
            let value = call.look_up(move |connection| reading::text_of(connection, &key)).await?;
            if value.is_none() && call.restrictions().withholds_lessons() {
                return Ok(Some("it names something that is hidden, so it is withheld from you too.".into()));
            }
            // A definition is compiled only if it is a whole SELECT. Most are prose, or a part of a statement.
            let is_sql =
                |value: &String| folder == Folder::Query || value.trim_start().starts_with("SELECT ");
            match value.filter(is_sql) {
                Some(sql) => {
                    let problem = sql_problem(call, database, &databases, &sql).await?;
                    if problem.is_none() && folder == Folder::Query {
                        accept_its_warnings(call, database, &databases, lesson.subject, &sql).await?;
                    }
                    Ok(problem)
                }
                None => Ok(None),
            }
        }
    }
}

async fn accept_its_warnings(
    call: &Call<'_>,
    database: &AllowedDatabase,
    databases: &[AllowedDatabase],
    question: &str,
    lesson: &str,
) -> Result<()> {
    let query = Query { sql: sql::validated(lesson)?, params: None, page: PageRequest::default() };
    let sources = sql::sources(database, databases, &query.sql)?;
    let task = RestatedRows { query, question: Some(question.into()) };
    let checked = call.run_sql(sources, &task, call.budget()).await.map_err(|error| error.failure)?;
    accepted::record(call, &database.name, lesson, &checked.findings).await;
    Ok(())
}

/// A command of the CLI has no DATABASE arguments, so it checks a lesson against the files recorded as owners.
async fn databases_with_lessons(call: &Call<'_>) -> Result<Vec<AllowedDatabase>> {
    let databases = call.look_up_in_scope(Keys::Any, names::recorded_databases).await?;
    Ok(databases.into_iter().map(|database| AllowedDatabase::of(database, vec![])).collect())
}

fn unknown_database(lesson: &LessonKey, databases: &[AllowedDatabase]) -> String {
    let names: Vec<&str> = databases.iter().map(|database| database.name.as_str()).collect();
    let known = if names.is_empty() { "none".into() } else { listed(&names, "and") };
    format!(
        "it teaches nothing here: {:?} is not a database's name, and this server has {known}.{}",
        shortened(lesson.database, 80),
        did_you_mean(&nearest(lesson.database, names.iter().copied()))
    )
}

async fn sql_problem(
    call: &Call<'_>,
    database: &AllowedDatabase,
    databases: &[AllowedDatabase],
    sql: &str,
) -> Result<Option<String>> {
    let Err(mut error) = reading::compile(call, database, databases, sql).await else { return Ok(None) };
    if !matches!(error.failure.kind, Kind::Invalid | Kind::Refused | Kind::TooLarge) {
        return Err(error.failure);
    }
    sql::add_table_hint(call, database, databases, &sql::validated(sql).unwrap_or_default(), &mut error)
        .await;
    Ok(Some(format!("its SQL does not run on {}: {}", identifier(&database.name), error.failure)))
}
