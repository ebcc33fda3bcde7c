//! What a check is given, and the questions that most checks ask of it.
//!
//! A check has no prober of its own. It gets values as [`Stored`], which only `quoting` can put into a warning.

use std::ops::ControlFlow;

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::outcome::{Outcome, stored_row};
use crate::explain::Wording;
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::probe::Prober;
use crate::schema::{Disclosure, Sample, Stored, Subject};
use crate::sql_text::identifier;
use crate::text::shortened;

/// Longer text is prose, which no query compares with a constant.
const LONGEST_VALUE: usize = 200;
const CALENDAR_FUNCTIONS: [&str; 5] = ["date", "datetime", "unixepoch", "julianday", "strftime"];

/// One SELECT of the statement, with all that a check may consult.
pub struct Site<'a> {
    pub subject: Subject<'a>,
    prober: &'a Prober<'a>,
    pub select: &'a Select,
    pub core: &'a Core,
    pub is_outermost: bool,
    /// The statement names one of the store's own tables.
    pub reads_store: bool,
    pub question: Option<&'a str>,
    pub outcome: Option<&'a Outcome>,
}

impl<'a> Site<'a> {
    /// One for each SELECT, from the outermost inwards. They share the prober's time.
    pub fn all_in(
        statement: &'a Statement,
        subject: Subject<'a>,
        prober: &'a Prober<'a>,
        question: Option<&'a str>,
        outcome: Option<&'a Outcome>,
    ) -> Vec<Self> {
        let mut tables = statement.tables.iter().filter_map(|name| subject.table(name));
        let reads_store = tables.any(|table| table.is_of_the_store());
        let mut sites = Vec::new();
        for (place, select) in statement.selects.iter().rev().enumerate() {
            for core in select.cores() {
                sites.push(Self {
                    subject,
                    prober,
                    select,
                    core,
                    is_outermost: place == 0,
                    reads_store,
                    question,
                    outcome,
                });
            }
        }
        sites
    }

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
        origin.table.sample(origin.column, self.prober)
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

    pub fn disclosure<'o>(&'o self, origin: &'o Origin) -> Option<Disclosure<'o>> {
        origin.table.disclosure(origin.column, self.prober)
    }

    pub fn has_time(&self) -> bool {
        self.prober.has_time()
    }

    /// Whether a probe has a row.
    pub fn finds(&self, sql: &str) -> Option<bool> {
        self.prober.finds(sql)
    }

    pub fn rows(&self, sql: &str) -> Option<Vec<Vec<Stored>>> {
        Some(self.prober.rows(sql)?.into_iter().map(stored_row).collect())
    }

    /// Shows each short text in a column to `visit`, to be compared and not quoted. False if time ran out.
    pub fn scan_texts(&self, origin: &Origin, mut visit: impl FnMut(&str)) -> bool {
        let (table, column) = origin.sql_names();
        let sql = format!(
            "SELECT {column} FROM {table}
             WHERE typeof({column}) = 'text' AND octet_length({column}) <= {LONGEST_VALUE}"
        );
        let finished = self.prober.scan(&sql, |row| {
            if let Ok(text) = row.get_ref_unwrap(0).as_str() {
                visit(text);
            }
            ControlFlow::Continue(())
        });
        finished.is_some()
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
