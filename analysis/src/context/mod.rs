//! Picks what a model needs to write SQL for a question: the relevant tables, their joins, and matching values.
//!
//! `values` finds the stored values that the question mentions, `relevance` ranks the tables, and `layout` fits the
//! best tables into the budget. [`gather`] returns the result as data, and [`for_prompt`] as text.

mod layout;
mod relevance;
mod values;

use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::error::Result;
use crate::schema::{Describer, Description, Notes, Outline, Subject, Table};
use crate::sql_text::{identifier, string_literal};
use layout::ContextTables;
use relevance::TableRanking;
use values::ValueSearch;

/// A larger context would distract the model, and some clients would truncate it.
const CONTEXT_BYTES: usize = 11_500;
const MAX_OTHER_TABLES: usize = 50;
const SEARCHED_IN_PART: &str = "Large tables were searched for values only in part.";
const NOTHING_MATCHED: &str =
    "No word of the question matched a table, a column or a value. Call get_schema for the other tables.";

#[derive(Serialize, Deserialize, JsonSchema, Default)]
pub struct Context {
    pub tables: Vec<Description>,
    /// The conditions that connect those tables. One that no key declares is marked as inferred.
    pub joins: Vec<String>,
    /// Stored values that match words of the question, exactly as they are stored.
    pub values: Vec<StoredValue>,
    pub other_tables: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StoredValue {
    pub column: String,
    pub value: String,
}

/// The context in at most `bytes` of JSON, which must be enough for an empty context.
pub fn gather(subject: Subject, question: &str, notes: &Notes, bytes: usize) -> Result<Context> {
    Ok(gather_with_outlines(subject, question, notes, bytes)?.0)
}

/// The context, and the outline behind each of its tables.
fn gather_with_outlines(
    subject: Subject,
    question: &str,
    notes: &Notes,
    bytes: usize,
) -> Result<(Context, Vec<Outline>)> {
    let (ranking, search) = tables_and_values(subject, question, notes)?;
    let mut context = Context::default();
    let mut budget = Budget::new(bytes.min(CONTEXT_BYTES));
    budget.spend(&Context { more: Some(String::new()), ..Context::default() });
    let mut remarks = Vec::new();
    if !search.is_complete && budget.take(SEARCHED_IN_PART) {
        remarks.push(SEARCHED_IN_PART);
    }
    let nothing_matched = ranking.relevant.is_empty() && budget.take(NOTHING_MATCHED);

    let kept_for_tables = budget.left() - budget.left() / 8;
    for found in search.matches {
        let value = StoredValue { column: found.table.qualified(found.column), value: found.value };
        if budget.left() <= kept_for_tables || !budget.take(&value) {
            break;
        }
        context.values.push(value);
    }

    let (outlines, joins) = ContextTables::fill(Describer::new(subject, notes), &ranking, &mut budget);
    context.tables = outlines.iter().map(Outline::description).collect();
    context.joins = joins;

    let mut others = subject.table_names()?;
    others.retain(|name| context.tables.iter().all(|table| table.name != *name));
    if nothing_matched && !others.is_empty() {
        remarks.push(NOTHING_MATCHED);
    }
    context.more = (!remarks.is_empty()).then(|| remarks.join(" "));
    others.truncate(MAX_OTHER_TABLES);
    context.other_tables =
        others.into_iter().take_while(|name| budget.take(name)).map(String::from).collect();
    Ok((context, outlines))
}

/// The names of the tables that are relevant to a question, best first.
pub(crate) fn relevant_tables<'a>(
    subject: Subject<'a>,
    question: &str,
    notes: &Notes,
) -> Result<Vec<&'a str>> {
    let (TableRanking { relevant, .. }, _) = tables_and_values(subject, question, notes)?;
    let names = subject.table_names()?;
    Ok(relevant.iter().filter_map(|table| names.iter().copied().find(|name| *name == table.name)).collect())
}

/// Like [`relevant_tables`], but reads no rows.
pub fn tables_by_names(subject: Subject, question: &str, notes: &Notes) -> Result<Vec<String>> {
    let ranking = relevance::rank(relevance::by_names(subject, question, notes)?, &[]);
    Ok(ranking.relevant.iter().map(|table| table.name.clone()).collect())
}

/// How well the database fits a question, on a scale that all databases share. Searching its values takes longer.
pub fn fit(subject: Subject, question: &str, notes: &Notes, with_values: bool) -> Result<f64> {
    let matches =
        if with_values { tables_and_values(subject, question, notes)?.1.matches } else { Vec::new() };
    relevance::fit(subject, question, notes, &matches)
}

fn tables_and_values(subject: Subject, question: &str, notes: &Notes) -> Result<(TableRanking, ValueSearch)> {
    let scored = relevance::by_names(subject, question, notes)?;
    let tables: Vec<&Rc<Table>> = scored.iter().map(|scored| &scored.table).collect();
    let search = values::search(subject, question, &tables);
    Ok((relevance::rank(scored, &search.matches), search))
}

/// The context as prompt text for the server's own model: titled sections, each followed by a blank line.
pub fn for_prompt(subject: Subject, question: &str, notes: &Notes, bytes: usize) -> Result<String> {
    let (context, outlines) = gather_with_outlines(subject, question, notes, bytes)?;
    let equality = |stored: &StoredValue| format!("{} = {}", stored.column, string_literal(&stored.value));
    let sections: [(&str, Vec<String>); 4] = [
        ("Tables", outlines.iter().map(create_table).collect()),
        ("Other tables", context.other_tables.iter().map(|name| identifier(name)).collect()),
        ("Tables join on", context.joins),
        ("Stored values that the question may mean", context.values.iter().map(equality).collect()),
    ];
    let mut prompt = String::new();
    for (title, lines) in sections {
        if !lines.is_empty() {
            prompt += &format!("{title}:\n{}\n\n", lines.join("\n"));
        }
    }
    Ok(prompt)
}

/// Writes a table as DDL, the form that models know best.
fn create_table(outline: &Outline) -> String {
    let table = &outline.table;
    let mut ddl = format!("CREATE TABLE {} ({}\n", identifier(&table.name), comment(table.note.as_deref()));
    for column in &outline.columns {
        let (contents, note) = (comment(column.contents.as_deref()), comment(column.note.as_deref()));
        ddl += &format!("  {},{contents}{note}\n", column.definition);
    }
    for constraint in &table.constraints {
        ddl += &format!("  {constraint},\n");
    }
    ddl + ");"
}

fn comment(text: Option<&str>) -> String {
    text.map(|text| format!(" -- {}", text.replace('\n', "\n  -- "))).unwrap_or_default()
}
