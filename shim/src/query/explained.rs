//! `explain_sql` in the worker: a statement is prepared, planned and put into words, but never run.

use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{diagnose, statement};
use crate::analysis::parse::tree::{Action, Aliases, Change, Core, Expr, Join, Op, Output, Statement};
use crate::analysis::parse::{Sql, parse};
use crate::analysis::{Subject, explain};
use crate::budget::{Budget, fitted, json_size};
use crate::failure::Result;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Explained {
    explanation: String,
    tables: Vec<String>,
    plan: Vec<String>,
}

pub fn explained(subject: Subject, sql: &str, bytes: usize) -> Result<(Explained, Statement)> {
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
