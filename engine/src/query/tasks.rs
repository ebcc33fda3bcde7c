//! What a worker does for each kind of task.

use std::panic::{AssertUnwindSafe, catch_unwind};

use analysis::budget::{Budget, fitted};
use analysis::checks::{self, OneRowMore, Outcome};
use analysis::parse::parse;
use analysis::parse::tree::Statement;
use analysis::{Subject, context, explain};

use super::explained::explained;
use super::outbox::Outbox;
use super::page::{self, Query};
use super::params;
use super::protocol::{Request, Restated, Task};
use super::reader::Reader;
use crate::failure::Result;

/// Gives the task's answer to the outbox, and returns its warnings.
pub fn run(reader: &mut Reader, request: &Request, outbox: &Outbox) -> Result<Vec<String>> {
    let bytes = request.budget;
    let for_warnings = Budget::new((bytes / 5).min(2000));
    let for_checked_answer = Budget::new(bytes - for_warnings.left());
    match &request.task {
        Task::Rows(query) => {
            let read = |subject: Subject| {
                page::read(subject.connection, query, None, Budget::new(bytes), &outbox.rows)
            };
            outbox.add_answer(&reader.read(request, read)?.0);
        }
        Task::Schema { tables, question, notes } => {
            let describe = |subject: Subject| {
                Ok(analysis::overview(subject, tables, question.as_deref(), notes, bytes)?)
            };
            outbox.add_answer(&reader.read(request, describe)?);
        }
        Task::Context { question, notes } => {
            let gather = |subject: Subject| Ok(context::gather(subject, question, notes, bytes)?);
            outbox.add_answer(&reader.read(request, gather)?);
        }
        Task::Prompt { question, notes } => {
            let gather = |subject: Subject| Ok(context::for_prompt(subject, question, notes, bytes)?);
            outbox.add_answer(&reader.read(request, gather)?);
        }
        Task::CheckedRows { query, question } => {
            let (restated, parsed, outcome) =
                reader.read(request, |subject| restated_rows(subject, query, for_checked_answer, outbox))?;
            outbox.add_answer(&restated);
            if let Some(parsed) = parsed {
                let subject = reader.last_subject(request);
                return Ok(warnings(subject, &parsed, question.as_deref(), Some(&outcome), for_warnings));
            }
        }
        Task::Explain { sql } => {
            let (explained, parsed) =
                reader.read(request, |subject| explained(subject, sql, for_checked_answer))?;
            outbox.add_answer(&explained);
            return Ok(warnings(reader.last_subject(request), &parsed, None, None, for_warnings));
        }
    }
    Ok(Vec::new())
}

fn restated_rows(
    subject: Subject,
    query: &Query,
    mut budget: Budget,
    outbox: &Outbox,
) -> Result<(Restated, Option<Statement>, Outcome)> {
    // SQL that runs and cannot be parsed here still gives its rows.
    let (restatement, parsed) = match catch_panic(|| restate(subject, query)) {
        Some(Ok((restatement, parsed))) => (restatement, Some(parsed)),
        Some(Err(error)) => (format!("Not restated or checked: {error}."), None),
        None => ("Not restated or checked: an internal error; please report it.".into(), None),
    };
    let restatement = fitted(&restatement, budget.left() / 4);
    budget.spend(&restatement);
    let longer = parsed.as_ref().and_then(|parsed| OneRowMore::of(parsed, &query.sql));
    let (page, rows) = page::read(subject.connection, query, longer.as_ref(), budget, &outbox.rows)?;
    Ok((Restated { restatement, page }, parsed, Outcome::of(rows)))
}

fn restate(subject: Subject, query: &Query) -> analysis::Result<(String, Statement)> {
    let parsed = parse(subject, &params::written_in(&query.sql, query.params.as_ref()))?;
    Ok((explain::explain(&parsed), parsed))
}

/// The checks' warnings, as far as they fit.
fn warnings(
    subject: Subject,
    parsed: &Statement,
    question: Option<&str>,
    outcome: Option<&Outcome>,
    mut budget: Budget,
) -> Vec<String> {
    if parsed.only_planned {
        return Vec::new();
    }
    let all = catch_panic(|| checks::check(subject, parsed, question, outcome)).unwrap_or_default();
    let longest = budget.left().saturating_sub(",".len());
    all.iter().map(|warning| fitted(warning, longest)).take_while(|warning| budget.take(warning)).collect()
}

/// A fault in restating or checking is logged by the panic, and never costs the caller the rows.
fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
