//! What a model needs in order to write SQL for a question.

mod prompt;
mod relevance;
mod values;

pub use prompt::for_prompt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::error::Result;
use crate::schema::Subject;
use crate::schema::{Describer, Description, Notes};

/// More than this would bury what matters, and overflow a small model's window.
const CONTEXT_BYTES: usize = 10_000;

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

pub fn gather(subject: Subject, question: &str, notes: &Notes, bytes: usize) -> Result<Context> {
    let scored = relevance::by_names(subject, question, notes)?;
    let (matches, searched_all) = values::matching(subject, question, &scored);
    let relevant = relevance::choose(scored, &matches);

    let mut budget = Budget::new(bytes.min(CONTEXT_BYTES));
    let mut context = Context::default();
    budget.spend(&Context { more: Some(String::new()), ..Context::default() });
    if !searched_all {
        context.more = Some("Large tables were searched for values only in part.".into())
            .filter(|more| budget.take(more));
    }
    let half = budget.left() / 2;
    let stored = matches
        .into_iter()
        .map(|found| StoredValue { column: found.table.qualified(found.column), value: found.value });
    context.values = stored.take_while(|value| budget.left() > half && budget.take(value)).collect();

    let describer = Describer::new(subject, notes);
    let mut described = Vec::new();
    for table in relevant {
        let joins = relevance::joins_between(&table, &described);
        context.joins.extend(joins.into_iter().filter(|join| budget.take(join)));
        let full = Description { indexes: Vec::new(), ..describer.in_full(&table) };
        let brief = || Some(Description { indexes: Vec::new(), ..describer.declared(&table) });
        let fitting =
            Some(full).filter(|it| budget.take(it)).or_else(|| brief().filter(|it| budget.take(it)));
        context.tables.extend(fitting);
        described.push(table);
    }
    let others = subject
        .table_names()?
        .into_iter()
        .filter(|name| context.tables.iter().all(|table| table.name != *name));
    context.other_tables = others.take(50).take_while(|name| budget.take(name)).map(str::to_owned).collect();
    Ok(context)
}

/// The tables that a question points to, most relevant first.
pub fn relevant_tables<'a>(subject: Subject<'a>, question: &str, notes: &Notes) -> Result<Vec<&'a str>> {
    let scored = relevance::by_names(subject, question, notes)?;
    let (matches, _) = values::matching(subject, question, &scored);
    let names = subject.table_names()?;
    let chosen = relevance::choose(scored, &matches);
    Ok(chosen.iter().filter_map(|table| names.iter().copied().find(|name| *name == table.name)).collect())
}
