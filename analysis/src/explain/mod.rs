//! A statement in plain English, for someone who knows no SQL to check against their question.
//!
//! `query` and `change` write the sentences. A `wording` knows which tables are in view, and words what is
//! inside the sentences: a value (`phrase`), a `condition` or a call (`functions`, `dates`, `windows`),
//! with the `idioms` of arithmetic by their names. `plan` words the query plan.

mod change;
mod condition;
mod dates;
mod functions;
mod idioms;
mod phrase;
mod plan;
mod query;
mod windows;
mod wording;

pub use plan::plan;
use wording::Wording;

use std::time::Duration;

use crate::parse::tree::{Action, Statement, Step, StepForm};
use crate::schema::Subject;
use crate::text::listed;

/// For sampling columns. Without a sample, the words are as true, but less plain.
const SAMPLING_TIME: Duration = Duration::from_millis(500);

pub fn explain(subject: Subject, statement: &Statement) -> String {
    let prober = subject.prober(SAMPLING_TIME, SAMPLING_TIME);
    let outside = &Wording::new(&prober);
    let mut sentences = Vec::new();
    if statement.only_planned {
        sentences.push("Only shows how SQLite would run the following".into());
    }
    for (place, step) in statement.steps.iter().enumerate() {
        sentences.push(format!("{} {}", if place == 0 { "First" } else { "Then" }, works_out(outside, step)));
    }
    sentences.extend(match (&statement.action, statement.outermost()) {
        (Action::Select, Some(select)) => query::sentences(outside, select),
        (Action::Insert { change, columns, upserts, .. }, _) => {
            change::insert(outside, change, columns, statement.inserted(), upserts)
        }
        (Action::Update(change), Some(rows)) => change::update(outside, change, &rows.first),
        (Action::Delete(change), Some(rows)) => change::delete(outside, change, &rows.first),
        (Action::Pragma(text), _) => vec![format!("Asks SQLite about the database itself, with {text}")],
        (_, None) => unreachable!("these statements record a SELECT"),
    });
    sentences.join(". ") + "."
}

fn works_out(outside: &Wording, step: &Step) -> String {
    let is_named = step.form != StepForm::InFrom { has_alias: false };
    let mut sentence = format!("works out {}{}", if is_named { "a table called " } else { "" }, step.name);
    let mut outputs = step.select.first.outputs.iter().zip(&step.columns);
    if outputs.any(|(output, column)| output.name() != Some(column)) {
        sentence += &format!(" (with columns {})", listed(&step.columns, "and"));
    }
    if step.is_recursive {
        sentence += ", repeating on its own new rows until there are none";
    }
    format!("{sentence}: {}", outside.clause(&step.select))
}
