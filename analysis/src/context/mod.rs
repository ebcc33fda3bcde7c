//! What a model needs in order to write SQL for a question.

mod prompt;
mod question;
mod relevance;
mod values;

pub use prompt::for_prompt;

use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::error::Result;
use crate::schema::{Describer, Description, Detail, Notes, Outline, Subject, Table};
use values::Search;

/// More than this would bury what matters, and overflow a small model's window.
const CONTEXT_BYTES: usize = 10_000;
const MOST_OTHER_TABLES: usize = 50;
const SEARCHED_IN_PART: &str = "Large tables were searched for values only in part.";

#[derive(Serialize, Deserialize, JsonSchema, Default)]
pub struct Context {
    pub tables: Vec<Description>,
    /// The declared keys that connect those tables.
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

/// The context in at most `bytes` of JSON, provided that an empty one fits in those.
pub fn gather(subject: Subject, question: &str, notes: &Notes, bytes: usize) -> Result<Context> {
    let (context, _) = gather_with_outlines(subject, question, notes, bytes)?;
    Ok(context)
}

/// The context, and the outline behind each of its tables.
fn gather_with_outlines(
    subject: Subject,
    question: &str,
    notes: &Notes,
    bytes: usize,
) -> Result<(Context, Vec<Outline>)> {
    let (relevant, search) = tables_and_values(subject, question, notes)?;
    let mut context = Context::default();
    let mut budget = Budget::new(bytes.min(CONTEXT_BYTES));
    budget.spend(&Context { more: Some(String::new()), ..Context::default() });
    if !search.is_complete && budget.take(SEARCHED_IN_PART) {
        context.more = Some(SEARCHED_IN_PART.into());
    }

    let kept_for_tables = budget.left() / 2;
    for found in search.matches {
        let value = StoredValue { column: found.table.qualified(found.column), value: found.value };
        if budget.left() <= kept_for_tables || !budget.take(&value) {
            break;
        }
        context.values.push(value);
    }

    let describer = Describer::new(subject, notes);
    let mut outlines = Vec::new();
    for (place, table) in relevant.iter().enumerate() {
        // A table may also join to itself.
        for join in relevant[..=place].iter().flat_map(|other| table.declared_joins(other)) {
            if budget.take(&join) {
                context.joins.push(join);
            }
        }
        if let Some(outline) = fitting_outline(&describer, table, &mut budget) {
            context.tables.push(outline.description());
            outlines.push(outline);
        }
    }

    let mut others = subject.table_names()?;
    others.retain(|name| context.tables.iter().all(|table| table.name != *name));
    others.truncate(MOST_OTHER_TABLES);
    context.other_tables =
        others.into_iter().take_while(|name| budget.take(name)).map(String::from).collect();
    Ok((context, outlines))
}

/// The table in as much detail as the budget can pay for.
fn fitting_outline(describer: &Describer, table: &Table, budget: &mut Budget) -> Option<Outline> {
    for detail in [Detail::WithValues, Detail::Declared] {
        let mut outline = describer.outline(table, detail);
        // Indexes do not change what SQL is right.
        outline.table.indexes.clear();
        if budget.take(&outline.description()) {
            return Some(outline);
        }
    }
    None
}

/// The names of the tables that a question points to, most relevant first.
pub(crate) fn relevant_tables<'a>(
    subject: Subject<'a>,
    question: &str,
    notes: &Notes,
) -> Result<Vec<&'a str>> {
    let (relevant, _) = tables_and_values(subject, question, notes)?;
    let names = subject.table_names()?;
    Ok(relevant.iter().filter_map(|table| names.iter().copied().find(|name| *name == table.name)).collect())
}

fn tables_and_values(subject: Subject, question: &str, notes: &Notes) -> Result<(Vec<Rc<Table>>, Search)> {
    let scored = relevance::by_names(subject, question, notes)?;
    let tables: Vec<&Rc<Table>> = scored.iter().map(|scored| &scored.table).collect();
    let search = values::search(subject, question, &tables);
    Ok((relevance::choose(scored, &search.matches), search))
}
