//! What a worker does for each kind of task.

use std::panic::{AssertUnwindSafe, catch_unwind};

use analysis::budget::{Budget, fitted};
use analysis::checks::{self, OneRowMore, Outcome};
use analysis::parse::parse;
use analysis::parse::tree::Statement;
use analysis::{Subject, context, explain};

use super::explained::explained;
use super::outbox::Outbox;
use super::page::{self, Cells, Page, Query};
use super::protocol::{Request, Restated, Task};
use super::reader::Reader;
use super::{collations, params};
use crate::failure::Result;

/// Gives the task's answer to the outbox, and returns its warnings.
pub fn run(reader: &mut Reader, request: &Request, outbox: &Outbox) -> Result<Vec<String>> {
    let bytes = request.budget;
    let mut for_warnings = Budget::new((bytes / 5).min(2000));
    let for_checked_answer = Budget::new(bytes - for_warnings.left());
    let mut add_caveat = |caveat: &Option<String>| {
        if let Some(caveat) = caveat {
            let caveat = fitted(caveat, for_warnings.left().saturating_sub(",".len()));
            for_warnings.take(&caveat);
            outbox.add_caveat(caveat);
        }
    };
    let (parsed, question, outcome) = match &request.task {
        Task::Rows(query) => {
            let rows = reader.read(request, |subject| {
                let parsed = catch_panic(|| parse_query(subject, query)).and_then(|parsed| parsed.ok());
                read_rows(subject, request, query, parsed, for_checked_answer, outbox)
            })?;
            add_caveat(&rows.caveat);
            outbox.add_answer(&rows.page);
            (rows.parsed, None, Some(rows.outcome))
        }
        Task::CheckedRows { query, question } => {
            let (restatement, rows) = reader.read(request, |subject| {
                restated_rows(subject, request, query, for_checked_answer, outbox)
            })?;
            add_caveat(&rows.caveat);
            outbox.add_answer(&Restated { restatement, page: rows.page });
            (rows.parsed, question.as_deref(), Some(rows.outcome))
        }
        Task::Explain { sql } => {
            let (explained, parsed) =
                reader.read(request, |subject| explained(subject, sql, for_checked_answer))?;
            outbox.add_answer(&explained);
            (Some(parsed), None, None)
        }
        Task::Schema { tables, question, notes } => {
            let describe = |subject: Subject| {
                Ok(analysis::overview(subject, tables, question.as_deref(), notes, bytes)?)
            };
            outbox.add_answer(&reader.read(request, describe)?);
            return Ok(Vec::new());
        }
        Task::Context { question, notes } => {
            let gather = |subject: Subject| Ok(context::gather(subject, question, notes, bytes)?);
            outbox.add_answer(&reader.read(request, gather)?);
            return Ok(Vec::new());
        }
        Task::Prompt { question, notes } => {
            let gather = |subject: Subject| Ok(context::for_prompt(subject, question, notes, bytes)?);
            outbox.add_answer(&reader.read(request, gather)?);
            return Ok(Vec::new());
        }
    };
    let Some(parsed) = parsed else { return Ok(Vec::new()) };
    let check = |subject: Subject| Ok(warnings(subject, &parsed, question, outcome.as_ref(), for_warnings));
    // The answer has been given, and stands even if the file can no longer be read.
    Ok(reader.read(request, check).unwrap_or_default())
}

/// A page, and what is needed to check it.
struct Rows {
    page: Page<Cells>,
    caveat: Option<String>,
    /// SQL that runs and cannot be parsed here still gives its rows.
    parsed: Option<Statement>,
    outcome: Outcome,
}

fn read_rows(
    subject: Subject,
    request: &Request,
    query: &Query,
    parsed: Option<Statement>,
    budget: Budget,
    outbox: &Outbox,
) -> Result<Rows> {
    let longer = parsed.as_ref().and_then(|parsed| OneRowMore::of(parsed, &query.sql));
    let (read, caveat) = collations::with_warning(subject.connection, &query.sql, || {
        page::read(subject.connection, &request.database, query, longer.as_ref(), budget, &outbox.rows)
    });
    let (page, for_checks) = read?;
    Ok(Rows { page, caveat, parsed, outcome: Outcome::of(for_checks) })
}

fn restated_rows(
    subject: Subject,
    request: &Request,
    query: &Query,
    mut budget: Budget,
    outbox: &Outbox,
) -> Result<(String, Rows)> {
    let restate = || parse_query(subject, query).map(|parsed| (explain::explain(subject, &parsed), parsed));
    let (restatement, parsed) = match catch_panic(restate) {
        Some(Ok((restatement, parsed))) => (restatement, Some(parsed)),
        Some(Err(error)) => (format!("Not restated or checked: {error}."), None),
        None => ("Not restated or checked: an internal error; please report it.".into(), None),
    };
    let restatement = fitted(&restatement, budget.left() / 4);
    budget.spend(&restatement);
    Ok((restatement, read_rows(subject, request, query, parsed, budget, outbox)?))
}

fn parse_query(subject: Subject, query: &Query) -> analysis::Result<Statement> {
    parse(subject, &params::written_in(&query.sql, query.params.as_ref()))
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
    let deadline = (subject.clock)() + checks::CHECKING_TIME;
    let occasion = checks::Occasion { question, outcome, steps: 0, deadline };
    let all = catch_panic(|| checks::check(subject, parsed, occasion)).unwrap_or_default().warnings;
    let longest = budget.left().saturating_sub(",".len());
    all.iter().map(|warning| fitted(warning, longest)).take_while(|warning| budget.take(warning)).collect()
}

/// A fault in restating or checking is logged by the panic, and never costs the caller the rows.
fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
