//! Restates a statement in plain English, so that someone who knows no SQL can check it against their question.
//!
//! `query` and `change` write the sentences. `expression`, `condition`, `functions` and `dates` write the phrases
//! inside them, as methods of [`Explainer`]. `plan` describes SQLite's query plan.

mod change;
mod condition;
mod dates;
mod expression;
mod functions;
mod plan;
mod query;

pub use plan::plan;

use std::rc::Rc;
use std::time::Duration;

use crate::parse::tree::*;
use crate::probe::Prober;
use crate::schema::{Profile, Subject};
use crate::text::listed;

/// The time limit for sampling columns. Without a sample the restatement is still correct, but more literal.
const SAMPLING_TIME: Duration = Duration::from_millis(500);
/// A step that needs more bytes than this is split into sentences.
const LONGEST_CLAUSE: usize = 160;
const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];
/// An alias of at most this length, such as `t1`, tells a reader nothing.
const SHORT_ALIAS_BYTES: usize = 2;

pub fn explain(subject: Subject, statement: &Statement) -> String {
    let prober = subject.prober(SAMPLING_TIME);
    let outside = &Explainer::new(&prober);
    let mut lines = Vec::new();
    if statement.is_explain {
        lines.push("Only shows how SQLite would run the following".into());
    }
    for (index, step) in statement.steps.iter().enumerate() {
        let when = if index == 0 { "First" } else { "Then" };
        lines.push(format!("{when} {}", step_sentence(outside, step)));
    }
    let sentences = match &statement.action {
        Action::Select => query::sentences(outside, statement.outermost().expect("a query has a SELECT")),
        Action::Insert { change, .. } | Action::Update(change) | Action::Delete(change) => {
            change::sentences(outside, statement, change)
        }
        Action::Pragma(text) => vec![format!("Asks SQLite about the database itself, with {text}")],
    };
    lines.push(sentences.join(". "));
    // Each step has its own line, which shows where its sentences end.
    lines.join(if statement.steps.is_empty() { ". " } else { ".\n" }) + "."
}

/// The sentence for one WITH query or subquery in a FROM.
fn step_sentence(outside: &Explainer, step: &Step) -> String {
    let is_named = step.form != StepForm::InFrom { has_alias: false };
    let mut sentence = format!("works out {}{}", if is_named { "a table called " } else { "" }, step.name);
    let mut outputs = step.select.first.outputs.iter().zip(&step.columns);
    if outputs.any(|(output, column)| output.name() != Some(column)) {
        sentence += &format!(" (with columns {})", listed(&step.columns, "and"));
    }
    if step.is_recursive {
        sentence += ", repeating on its own new rows until there are none";
    }
    let clause = outside.clause(&step.select);
    if clause.len() <= LONGEST_CLAUSE {
        return format!("{sentence}: {clause}");
    }
    format!("{sentence}. {}", query::sentences(outside, &step.select).join(". "))
}

/// Describes the parts of one query. It knows the sources in scope, which decide how fully a column must be named.
struct Explainer<'a> {
    sources: Vec<Rc<Source>>,
    outer: Option<&'a Explainer<'a>>,
    /// Samples columns, to tell dates and numbers in text from other values.
    prober: &'a Prober<'a>,
}

impl<'a> Explainer<'a> {
    /// An explainer with no source in scope.
    fn new(prober: &'a Prober<'a>) -> Self {
        Self { sources: Vec::new(), outer: None, prober }
    }

    /// The explainer for a query nested in this one.
    fn within(&self, core: &Core) -> Explainer<'_> {
        Explainer { sources: core.sources().cloned().collect(), outer: Some(self), prober: self.prober }
    }

    fn of_table(&self, table: &Rc<Source>) -> Self {
        Self { sources: vec![Rc::clone(table)], ..Self::new(self.prober) }
    }

    /// Whether `expr` is a stored column whose sample passes the test. A sample is enough, because a restatement
    /// depends only on the form of the values.
    fn is_column_where(&self, expr: &Expr, test: impl FnOnce(&Profile) -> bool) -> bool {
        expr.origin().is_some_and(|origin| origin.table.sample(origin.column, self.prober).is_some_and(test))
    }

    fn has_several_sources(&self) -> bool {
        self.sources.len() > 1
    }

    fn column_name(&self, column: &Column) -> String {
        // An earlier sentence has introduced the columns of each step.
        let is_clear = matches!(column.source.relation, Relation::Step(_))
            && self.sources.iter().filter(|source| source.column(&column.name).is_some()).count() == 1;
        if self.is_in_scope(&column.source) && (is_clear || !self.has_several_sources()) {
            return column.name.clone();
        }
        let owner = self.source_name(&column.source);
        let possessive = if owner.ends_with('s') { "'" } else { "'s" };
        format!("{owner}{possessive} {}", column.name)
    }

    /// The source's name, qualified if the same table is used twice: "the second orders", "the outer orders".
    fn source_name(&self, source: &Source) -> String {
        let name = self.name_in_own_query(source);
        if !self.is_in_scope(source) && self.has_same_name(source) {
            return format!("the outer {name}");
        }
        name
    }

    fn name_in_own_query(&self, source: &Source) -> String {
        if let Some(outer) = self.outer
            && !self.is_in_scope(source)
        {
            return outer.name_in_own_query(source);
        }
        let name = source.full_name();
        if !self.has_same_name(source) {
            return name;
        }
        let earlier = self.sources.iter().take_while(|other| other.id != source.id);
        let index = earlier.filter(|other| other.full_name() == name).count();
        match (&source.alias, ORDINALS.get(index)) {
            // An alias such as `manager` tells the reader more than an ordinal does.
            (Some(alias), ordinal) if alias.len() > SHORT_ALIAS_BYTES || ordinal.is_none() => {
                format!("{name} {alias}")
            }
            (_, Some(ordinal)) => format!("the {ordinal} {name}"),
            (_, None) => name,
        }
    }

    fn is_in_scope(&self, source: &Source) -> bool {
        self.sources.iter().any(|own| own.id == source.id)
    }

    fn has_same_name(&self, source: &Source) -> bool {
        self.sources.iter().any(|other| other.id != source.id && other.full_name() == source.full_name())
    }
}
