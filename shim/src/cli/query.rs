//! `query`: runs one statement on some databases or data files, for a person.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use engine::databases::{self, Answer, Answered, Question};
use engine::text::shortened;
use engine::{
    Call, Engine, Location, Order, PageRequest, Progress, Report, Result, Sender, StoreOptions, paths,
};
use indicatif::HumanCount;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::arguments::QueryArguments;
use super::output::Output;
use super::{progress, resolve};
use crate::wording::{self, counted};

/// On a terminal, a longer cell is cut, so that it does not push the other columns out of sight.
const CELL_CHARS: usize = 80;

pub fn run(arguments: &QueryArguments) -> Result<()> {
    let databases = resolve::databases(&arguments.databases)?;
    databases.iter().try_for_each(engine::Database::check)?;
    let mut store = resolve::store_named(arguments.db.as_deref())?;
    store.read_only = true;
    // Only with no DATABASE is there any need of a store, and none is created.
    if !databases.is_empty() || (arguments.db.is_none() && store.path().is_some_and(|path| !path.exists())) {
        store = StoreOptions::at(Location::Temporary);
    }
    let engine = Engine::start(engine::Options {
        databases: databases.into(),
        ..resolve::options_for_a_person(store)
    })?;
    let cleanup = std::thread::spawn(engine::remove_outdated_copies);
    let (order, output) = (Order::default(), Output::new(arguments.json));
    let call = Call::new(&engine, Sender::Alone(&order));
    let outcome = super::runtime()?.block_on(async {
        let stop = super::signals::stop_requested()?;
        tokio::select! {
            outcome = answer(&call, arguments, &output) => outcome,
            () = stop => Err(engine::failure!(Stopped, "stopped")),
        }
    });
    engine.finish();
    let _ = cleanup.join();
    outcome
}

async fn answer(call: &Call<'_>, arguments: &QueryArguments, output: &Output) -> Result<()> {
    let (notes, findings) = match &arguments.output {
        Some(file) => save(call, &arguments.sql, file, output).await?,
        None => print(call, &arguments.sql, output).await?,
    };
    notes.iter().for_each(|note| output.remark(&format!("note: {note}")));
    findings.warnings.iter().for_each(|warning| output.remark(&format!("warning: {warning}")));
    findings.suggested_sql.iter().for_each(|sql| output.remark(&format!("suggested_sql: {sql}")));
    findings.unchecked.iter().for_each(|unchecked| output.remark(&format!("unchecked: {unchecked}")));
    Ok(())
}

async fn save(call: &Call<'_>, sql: &str, file: &Path, output: &Output) -> Result<(Vec<String>, Report)> {
    let saved = with_progress(call, databases::save(call, None, sql, None, &paths::resolve(file)?)).await?;
    output.line(&format!("Saved {} in {}.", counted(saved.rows, "row", "rows"), file.display()))?;
    Ok((saved.notes, saved.findings))
}

async fn print(call: &Call<'_>, sql: &str, output: &Output) -> Result<(Vec<String>, Report)> {
    let page = PageRequest { limit: Some(usize::MAX), cursor: None };
    let question = Question { database: None, question: None, sql: Some(sql.into()), params: None, page };
    let Answer::Answered(answered) = with_progress(call, databases::ask(call, question)).await? else {
        unreachable!("only a question can need SQL");
    };
    let rows: Vec<Vec<Value>> = serde_json::from_str(answered.page.rows.get())?;
    if output.is_json {
        output.json(&answered)?;
    } else {
        output.bytes(table(&answered.page.columns, &rows, output.is_terminal).as_bytes())?;
    }
    let Answered { page, notes, findings, .. } = answered;
    if page.next_cursor.is_some() {
        output.remark(&format!(
            "warning: these are only the first {} rows; --output FILE saves them all",
            HumanCount(rows.len() as u64)
        ));
    }
    Ok((notes, findings))
}

async fn with_progress<T>(call: &Call<'_>, work: impl Future<Output = T>) -> T {
    let bar = progress::bar("{msg}");
    let show = async {
        loop {
            tokio::time::sleep(Duration::from_millis(300)).await;
            bar.set_message(match call.progress() {
                Progress::Reading { file, rows } => {
                    format!("Reading {}: {} rows", wording::name(&file), HumanCount(rows))
                }
                _ => "Running the query".into(),
            });
        }
    };
    tokio::select! {
        outcome = work => outcome,
        never = show => { let never: Infallible = never; match never {} }
    }
}

/// Columns of numbers are aligned to the right.
fn table(columns: &[String], rows: &[Vec<Value>], cuts_cells: bool) -> String {
    let text = |cell: &Value| {
        let text = match cell.get("value").unwrap_or(cell) {
            Value::Null => "NULL".into(),
            Value::String(text) => wording::name(text),
            number => number.to_string(),
        };
        let is_partial = cell["bytes"]
            .as_u64()
            .is_some_and(|bytes| cell["type"] == "text" || 2 * bytes > text.len() as u64);
        let text = if is_partial { text + "…" } else { text };
        if cuts_cells { shortened(&text, CELL_CHARS) } else { text }
    };
    let mut lines = vec![columns.iter().map(|name| wording::name(name)).collect::<Vec<_>>()];
    lines.extend(rows.iter().map(|row| row.iter().map(text).collect()));
    let width =
        |column: usize| lines.iter().map(|line| line[column].width()).max().unwrap_or(0).min(CELL_CHARS + 1);
    let is_numeric = |column: usize| {
        rows.iter().any(|row| row[column].is_number()) && rows.iter().all(|row| !row[column].is_string())
    };
    let layout: Vec<(usize, bool)> =
        (0..columns.len()).map(|column| (width(column), is_numeric(column))).collect();
    lines.insert(1, layout.iter().map(|(width, _)| "-".repeat(*width)).collect());

    let aligned = |(cell, &(width, is_numeric)): (&String, &(usize, bool))| {
        let padding = " ".repeat(width.saturating_sub(cell.width()));
        if is_numeric { padding + cell } else { format!("{cell}{padding}") }
    };
    let line = |cells: &Vec<String>| {
        format!("{}\n", cells.iter().zip(&layout).map(aligned).collect::<Vec<_>>().join("  ").trim_end())
    };
    lines.iter().map(line).collect()
}
