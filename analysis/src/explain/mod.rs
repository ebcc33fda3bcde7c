//! A statement in plain English, for someone who knows no SQL to check against their question.
//!
//! `query` and `change` write the sentences. A `wording` knows which tables are in view, and words what is
//! inside the sentences: a value (`phrase`), a `condition` or a call (`functions`). `plan` words the query plan.

mod change;
mod condition;
mod functions;
mod phrase;
mod plan;
mod query;
mod wording;

pub use plan::plan;
pub(crate) use wording::Wording;

use crate::parse::tree::{Action, Statement, Step};
use crate::schema::Subject;
use crate::text::listed;

pub fn explain(_: Subject, statement: &Statement) -> String {
    let mut sentences = Vec::new();
    if statement.only_planned {
        sentences.push("Only shows how SQLite would run the following".into());
    }
    sentences.extend(statement.steps.iter().map(|step| works_out(step)));
    sentences.extend(match (&statement.action, statement.outermost()) {
        (Action::Select, Some(select)) => query::sentences(select),
        (Action::Insert { change, columns, upserts, .. }, _) => {
            change::insert(change, columns, statement.inserted(), upserts)
        }
        (Action::Update(change), Some(rows)) => change::update(change, &rows.first),
        (Action::Delete(change), Some(rows)) => change::delete(change, &rows.first),
        (Action::Pragma(text), _) => vec![format!("Asks SQLite about the database itself, with {text}")],
        (_, None) => unreachable!("these statements record a SELECT"),
    });
    sentences.join(". ") + "."
}

fn works_out(step: &Step) -> String {
    let mut sentence = format!("First works out {}", step.name);
    let mut outputs = step.select.first.outputs.iter().zip(&step.columns);
    if outputs.any(|(output, column)| output.name() != Some(column)) {
        sentence += &format!(" (with columns {})", listed(&step.columns, "and"));
    }
    if step.is_recursive {
        sentence += ", repeating on its own new rows until there are none";
    }
    format!("{sentence}: {}", Wording::default().clause(&step.select))
}
