//! What a model needs in order to write SQL for a question.

mod layout;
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
use crate::schema::{Describer, Description, Notes, Outline, Subject, Table};
use layout::Layout;
use relevance::Ranking;
use values::Search;

/// More than this would bury what matters, and some clients would cut it.
const CONTEXT_BYTES: usize = 11_500;
const MOST_OTHER_TABLES: usize = 50;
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

    let (outlines, joins) = Layout::fill(Describer::new(subject, notes), &ranking, &mut budget);
    context.tables = outlines.iter().map(Outline::description).collect();
    context.joins = joins;

    let mut others = subject.table_names()?;
    others.retain(|name| context.tables.iter().all(|table| table.name != *name));
    if nothing_matched && !others.is_empty() {
        remarks.push(NOTHING_MATCHED);
    }
    context.more = (!remarks.is_empty()).then(|| remarks.join(" "));
    others.truncate(MOST_OTHER_TABLES);
    context.other_tables =
        others.into_iter().take_while(|name| budget.take(name)).map(String::from).collect();
    Ok((context, outlines))
}

/// The names of the tables that a question points to, most relevant first.
pub(crate) fn relevant_tables<'a>(
    subject: Subject<'a>,
    question: &str,
    notes: &Notes,
) -> Result<Vec<&'a str>> {
    let (Ranking { relevant, .. }, _) = tables_and_values(subject, question, notes)?;
    let names = subject.table_names()?;
    Ok(relevant.iter().filter_map(|table| names.iter().copied().find(|name| *name == table.name)).collect())
}

fn tables_and_values(subject: Subject, question: &str, notes: &Notes) -> Result<(Ranking, Search)> {
    let scored = relevance::by_names(subject, question, notes)?;
    let tables: Vec<&Rc<Table>> = scored.iter().map(|scored| &scored.table).collect();
    let search = values::search(subject, question, &tables);
    Ok((relevance::rank(scored, &search.matches), search))
}
