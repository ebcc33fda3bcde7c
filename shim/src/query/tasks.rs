//! What a worker does for each kind of task.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::reader::Reader;
use super::worker::Worker;
use super::{Page, Query, Request, Task, diagnose, page, statement};
use crate::analysis::checks::{self, OneRowMore, Outcome};
use crate::analysis::parse::tree::{Action, Aliases, Change, Core, Expr, Join, Op, Output, Statement};
use crate::analysis::parse::{Sql, parse};
use crate::analysis::{Subject, context, explain, schema};
use crate::budget::{Budget, fitted, json_size};
use crate::failure::Result;

#[derive(Serialize, Deserialize)]
pub struct Restated {
    pub restatement: String,
    pub page: Page,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Explained {
    explanation: String,
    tables: Vec<String>,
    plan: Vec<String>,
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
    // A check never fails the query, not even by a fault of its own.
    let warnings = checked
        .and_then(|(subject, parsed)| {
            catch_unwind(AssertUnwindSafe(|| checks::check(subject, &parsed, question, outcome.as_ref())))
                .ok()
        })
        .unwrap_or_default();
    let mut room = warning_bytes;
    let fitting = warnings
        .iter()
        .map(|warning| fitted(warning, warning_bytes - 1))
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
    let parsed = parse(subject, &statement::with_values(&query.sql, query.params.as_ref()));
    let restatement = match &parsed {
        Ok(parsed) => fitted(&explain::explain(parsed), bytes / 4),
        Err(failure) => fitted(&format!("Not restated or checked: {failure}."), bytes / 4),
    };
    let longer = parsed.as_ref().ok().and_then(|parsed| OneRowMore::of(parsed, &query.sql));
    let (page, extra) = page::read(
        subject.connection,
        query,
        longer.as_ref(),
        bytes - json_size(&restatement),
        &worker.rows,
    )?;
    let is_first = query.cursor.as_ref().is_none_or(|cursor| cursor.trim().is_empty());
    let is_last = page.next_cursor.is_none();
    let mut outcome = Outcome::of(&page.rows, is_first, is_last);
    if longer.is_some() && is_last {
        outcome.see_around_limit(page.rows.last().into_iter().chain(&extra));
    }
    Ok((Restated { restatement, page }, parsed.ok(), outcome))
}

fn explained(subject: Subject, sql: &str, bytes: usize) -> Result<(Explained, Statement)> {
    let connection = subject.connection;
    let parsed = match parse(subject, sql) {
        Ok(parsed) => parsed,
        // SQLite's error is the more helpful, unless it only says that the guard refuses such a statement.
        Err(ours) => {
            let theirs = connection.prepare(sql).err().filter(|error| !diagnose::is_refusal(error));
            return Err(theirs.map_or(ours, |error| diagnose::explain(connection, sql, error)));
        }
    };
    let (plan_of, aliases) = match &parsed.action {
        // The guard would refuse even to prepare a change. A SELECT of its rows has the same names and plan.
        Action::Insert { change, .. } | Action::Update(change) | Action::Delete(change) => {
            as_select(connection, &parsed, change)?
        }
        Action::Select | Action::Pragma(_) => {
            statement::prepare(connection, sql)?;
            let can_be_planned = !parsed.only_planned && matches!(parsed.action, Action::Select);
            (
                can_be_planned.then(|| sql.trim_start_matches([';', ' ', '\n']).to_owned()),
                parsed.aliases.clone(),
            )
        }
    };
    let planned =
        plan_of.map(|sql| explain::plan(connection.prepare(&format!("EXPLAIN QUERY PLAN {sql}"))?, &aliases));
    let mut plan = planned.transpose()?.unwrap_or_default();

    let mut budget = Budget::new(bytes);
    let tables: Vec<String> = parsed
        .tables
        .iter()
        .take_while(|table| budget.left() > bytes / 2 && budget.take(table))
        .cloned()
        .collect();
    let explanation = fitted(&explain::explain(&parsed), budget.left() / 4 * 3);
    budget.spend(json_size(&explanation) + 32);
    let fitting = plan.iter().take_while(|step| budget.take(step)).count();
    if fitting < plan.len() {
        plan.splice(fitting.., [format!("… and {} more steps.", plan.len() - fitting)]).for_each(drop);
    }
    Ok((Explained { explanation, tables, plan }, parsed))
}

/// Checks the names in an INSERT, UPDATE or DELETE, and gives the SELECT that finds its rows.
fn as_select(
    connection: &Connection,
    parsed: &Statement,
    change: &Change,
) -> Result<(Option<String>, Aliases)> {
    let (rows, written): (_, Vec<&str>) = match &parsed.action {
        Action::Insert { columns, .. } => (parsed.inserted(), columns.iter().map(String::as_str).collect()),
        _ => {
            let rows = parsed.selects.last().map(|rows| &**rows);
            let assigned = rows.iter().flat_map(|rows| &rows.first.outputs).filter_map(Output::name);
            (rows, assigned.flat_map(|names| names.split(" and ")).collect())
        }
    };
    let written = written.into_iter().map(|name| Output::of(Expr::leaf(Op::Unresolved(name.into()))));
    let from = vec![Join::of(change.target.clone())];
    let target =
        Core { outputs: written.chain(change.returning.iter().cloned()).collect(), from, ..Core::default() };
    let select = rows.map(|rows| Sql(rows).to_string());
    for sql in [Some(Sql(&target).to_string()), select.clone()].into_iter().flatten() {
        connection
            .prepare(&sql)
            .map_err(|error| diagnose::explain(connection, &sql, diagnose::without_position(error)))?;
    }
    let joins = parsed.selects.iter().flat_map(|select| select.cores()).flat_map(Core::joins);
    Ok((select, joins.map(|join| (format!("s{}", join.source.id), join.source.name.clone())).collect()))
}
