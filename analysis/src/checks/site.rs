//! What a check is given, and the questions that most checks ask of it.

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::outcome::Outcome;
use crate::explain::Wording;
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::probe::Prober;
use crate::schema::{Sample, Subject};
use crate::sql_text::{identifier, shown};
use crate::text::shortened;

/// How much of a stored value a warning quotes.
pub const QUOTED_CHARS: usize = 40;
const CALENDAR_FUNCTIONS: [&str; 5] = ["date", "datetime", "unixepoch", "julianday", "strftime"];

/// One SELECT of the statement, with all that a check may consult.
pub struct Site<'a> {
    pub subject: Subject<'a>,
    pub prober: Prober<'a>,
    pub select: &'a Select,
    pub core: &'a Core,
    pub is_outermost: bool,
    pub question: Option<&'a str>,
    pub outcome: Option<&'a Outcome>,
}

impl<'a> Site<'a> {
    /// The expressions of every clause.
    fn clauses(&self) -> Vec<&'a Expr> {
        let core = self.core;
        let mut clauses: Vec<&Expr> = core.outputs.iter().map(|output| &output.expr).collect();
        clauses.extend(core.conditions());
        clauses.extend(&core.groups);
        clauses.extend(&core.having);
        // The ORDER BY of a compound uses the names of its first core.
        if std::ptr::eq(core, &self.select.first) {
            clauses.extend(self.select.extra_sort_keys());
        }
        clauses
    }

    /// Every expression, and every part of one.
    pub fn nodes(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        self.clauses().into_iter().flat_map(Expr::nodes)
    }

    pub fn comparisons(&self) -> impl Iterator<Item = Comparison<'a>> + use<'a> {
        self.nodes().flat_map(Comparison::made_by)
    }

    /// The statement gave rows with values in them, so its conditions can be met.
    pub fn found_something(&self) -> bool {
        self.outcome.is_some_and(|outcome| !outcome.is_empty && !outcome.is_only_zero)
    }

    pub fn sample<'o>(&self, origin: &'o Origin) -> Option<&'o Sample> {
        origin.table.sample(origin.column, &self.prober)
    }

    /// The value of a constant. The only functions of the statement that are run for it are those of the calendar.
    pub fn constant(&self, expr: &Expr) -> Option<Value> {
        if let Some(text) = expr.text() {
            return Some(Value::Text(text.into()));
        }
        let mut functions = expr.nodes().filter_map(Expr::function);
        if !expr.is_constant() || functions.any(|name| !CALENDAR_FUNCTIONS.contains(&name)) {
            return None;
        }
        self.prober.column(&format!("SELECT {}", Sql(expr)))?.pop()
    }

    /// `such as 'x'`, if the expression is a column with a value.
    pub fn example(&self, expr: &Expr) -> Option<String> {
        let origin = expr.origin()?;
        let first = self.sample(&origin)?.values.first()?;
        Some(format!("such as {}", shown(first, QUOTED_CHARS)))
    }

    /// `, such as 'x'`, or nothing.
    pub fn example_aside(&self, expr: &Expr) -> String {
        self.example(expr).map(|example| format!(", {example}")).unwrap_or_default()
    }

    /// A column, a literal or an aggregate as SQL, and anything else in words.
    pub fn name(&self, expr: &Expr) -> String {
        match expr.parts() {
            (Op::Column(column), _) if self.core.from.len() == 1 => identifier(&column.name),
            (Op::Column(column), _) => {
                format!("{}.{}", identifier(&column.source.name), identifier(&column.name))
            }
            (Op::Text(_) | Op::Number(_), _) => shortened(&Sql(expr).to_string(), 80),
            (Op::Call(call), []) if expr.is_aggregate() => format!("{}(*)", call.name),
            (Op::Call(call), [first, ..]) if expr.is_aggregate() => {
                format!("{}({})", call.name, self.name(first))
            }
            _ => shortened(&Wording::default().within(self.core).phrase(expr), 120),
        }
    }
}
