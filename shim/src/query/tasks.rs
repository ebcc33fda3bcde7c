//! What a worker does for each kind of task.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use super::explained::explained;
use super::reader::Reader;
use super::worker::Worker;
use super::{Page, Query, Request, Task, page, statement};
use crate::analysis::checks::{self, OneRowMore, Outcome};
use crate::analysis::parse::parse;
use crate::analysis::parse::tree::Statement;
use crate::analysis::{Subject, context, explain, schema};
use crate::budget::{fitted, json_size};
use crate::failure::{Result, failure};

#[derive(Serialize, Deserialize)]
pub struct Restated {
    pub restatement: String,
    pub page: Page,
}

/// Sends the task's answer, and returns its warnings.
pub fn run(reader: &mut Reader, request: &Request, worker: &Worker) -> Result<Vec<String>> {
    let bytes = request.budget;
    let warning_bytes = (bytes / 5).min(2000);
    let (parsed, question, outcome) = match &request.task {
        Task::Rows(query) => {
            let (page, _) = reader
                .read(request, |subject| page::read(subject.connection, query, None, bytes, &worker.rows))?;
            worker.answer(&page);
            return Ok(Vec::new());
        }
        Task::Schema { tables, question, notes } => {
            worker.answer(&reader.read(request, |subject| {
                schema::overview(subject, tables, question.as_deref(), notes, bytes)
            })?);
            return Ok(Vec::new());
        }
        Task::Context { question, notes } => {
            worker.answer(&reader.read(request, |subject| context::gather(subject, question, notes, bytes))?);
            return Ok(Vec::new());
        }
        Task::CheckedRows { query, question } => {
            let (restated, parsed, outcome) = reader
                .read(request, |subject| restated_rows(subject, query, bytes - warning_bytes, worker))?;
            worker.answer(&restated);
            (parsed, question.as_deref(), Some(outcome))
        }
        Task::Explain { sql } => {
            let (explained, parsed) =
                reader.read(request, |subject| explained(subject, sql, bytes - warning_bytes))?;
            worker.answer(&explained);
            (Some(parsed), None, None)
        }
    };
    let checked = reader.subject(request).zip(parsed.filter(|parsed| !parsed.only_planned));
    let check =
        |(subject, parsed)| harmlessly(|| checks::check(subject, &parsed, question, outcome.as_ref()));
    let warnings = checked.and_then(check).unwrap_or_default();
    let mut room = warning_bytes;
    let fitting = warnings
        .iter()
        .map(|warning| fitted(warning, warning_bytes.saturating_sub(1)))
        .take_while(|warning| room.checked_sub(json_size(warning) + 1).map(|left| room = left).is_some());
    Ok(fitting.collect())
}

/// SQL that runs and cannot be parsed here still gives its rows.
fn restated_rows(
    subject: Subject,
    query: &Query,
    bytes: usize,
    worker: &Worker,
) -> Result<(Restated, Option<Statement>, Outcome)> {
    let restate = || {
        let parsed = parse(subject, &statement::with_values(&query.sql, query.params.as_ref()))?;
        Ok((explain::explain(&parsed), Some(parsed)))
    };
    let restated =
        harmlessly(restate).unwrap_or_else(|| Err(failure!("an internal error; please report it")));
    let (restatement, parsed) =
        restated.unwrap_or_else(|failure| (format!("Not restated or checked: {failure}."), None));
    let restatement = fitted(&restatement, bytes / 4);
    let longer = parsed.as_ref().and_then(|parsed| OneRowMore::of(parsed, &query.sql));
    let (page, extra) = page::read(
        subject.connection,
        query,
        longer.as_ref(),
        bytes.saturating_sub(json_size(&restatement)),
        &worker.rows,
    )?;
    let is_first = query.cursor.as_ref().is_none_or(|cursor| cursor.trim().is_empty());
    let is_last = page.next_cursor.is_none();
    let mut outcome = Outcome::of(&page.rows, is_first, is_last);
    if longer.is_some() && is_last {
        outcome.see_around_limit(page.rows.last().into_iter().chain(&extra));
    }
    Ok((Restated { restatement, page }, parsed, outcome))
}

/// A fault in restating or checking is logged by the panic, and never costs the caller the rows.
fn harmlessly<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
