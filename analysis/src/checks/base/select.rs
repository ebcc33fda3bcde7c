//! What a rule is given: one SELECT, its columns' profiles, and probes of the data.
//!
//! A rule has no direct access to the database. It gets values as [`Stored`], which can be put into a warning only
//! after a check that they are not private (see `quoting`).

use std::collections::HashSet;
use std::ops::ControlFlow;

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::outcome::{ResultSummary, stored_row};
use super::statement::StatementContext;
use crate::parse::standalone;
use crate::parse::tree::*;
use crate::schema::{Disclosure, LONGEST_TEXT, Link, Marker, Profile, Shape, Stored, Table};
use crate::sql_text::identifier;
use crate::text::shortened;
use crate::times::NumericTime;

/// `scan_texts` remembers this many texts, to skip their repeats.
const REMEMBERED_TEXTS: usize = 10_000;
const DATE_FUNCTIONS: [&str; 5] = ["date", "datetime", "unixepoch", "julianday", "strftime"];

/// One SELECT of the statement. Each part of a UNION, INTERSECT or EXCEPT gets its own.
pub struct SelectContext<'a> {
    pub statement: &'a StatementContext<'a>,
    pub select: &'a Select,
    pub core: &'a Core,
    pub is_outermost: bool,
    pub question: Option<&'a str>,
    pub outcome: Option<&'a ResultSummary>,
    // Most rules iterate over one of these two, so they are collected once.
    nodes: Vec<&'a Expr>,
    comparisons: Vec<Comparison<'a>>,
}

/// The parts of the SELECT.
impl<'a> SelectContext<'a> {
    /// One for each SELECT of the statement, the outermost first.
    pub fn all(statement: &'a StatementContext<'a>) -> Vec<Self> {
        let mut all = Vec::new();
        for (place, select) in statement.tree.selects.iter().rev().enumerate() {
            for core in select.cores() {
                let nodes: Vec<&Expr> = clauses(select, core).into_iter().flat_map(Expr::nodes).collect();
                all.push(Self {
                    statement,
                    select,
                    core,
                    is_outermost: place == 0,
                    question: statement.options.question,
                    outcome: statement.options.outcome,
                    comparisons: nodes.iter().copied().flat_map(Comparison::made_by).collect(),
                    nodes,
                });
            }
        }
        all
    }

    /// Every expression and subexpression, apart from those inside subqueries.
    pub fn nodes(&self) -> impl Iterator<Item = &'a Expr> {
        self.nodes.iter().copied()
    }

    pub fn comparisons(&self) -> impl Iterator<Item = Comparison<'a>> {
        self.comparisons.iter().copied()
    }

    pub fn outputs(&self) -> impl Iterator<Item = &'a Expr> {
        self.core.outputs.iter().map(|output| &output.expr)
    }

    /// The expressions that ORDER BY sorts by. In a compound SELECT, they are outputs of this part.
    pub fn sort_keys(&self) -> Vec<&'a Expr> {
        let (select, core) = (self.select, self.core);
        if !select.is_compound() {
            return select.order.iter().map(|term| &term.expr).collect();
        }
        let place = |term: &Order| {
            term.output
                .or_else(|| select.first.outputs.iter().position(|output| output.expr.is_same_as(&term.expr)))
        };
        select.order.iter().filter_map(|term| Some(&core.outputs.get(place(term)?)?.expr)).collect()
    }

    /// Whether the node is a part of WHERE or of an ON.
    pub fn is_in_a_condition(&self, node: &Expr) -> bool {
        self.core.conditions().into_iter().flat_map(Expr::nodes).any(|part| part.id == node.id)
    }

    /// Whether the statement was run, and its result is neither empty nor a single row of zeros.
    pub fn found_something(&self) -> bool {
        self.outcome.is_some_and(|outcome| !outcome.is_empty && !outcome.is_only_zero)
    }

    /// The calls of window functions, each with its window.
    pub fn windows(&self) -> impl Iterator<Item = (&'a Expr, &'a Window)> {
        self.nodes().filter_map(|node| Some((node, node.window()?)))
    }

    /// The expression as short SQL for a warning. A column is qualified by its table's name, not by an alias.
    pub fn name(&self, expr: &Expr) -> String {
        match expr.parts() {
            (Op::Column(column), _) if self.core.from.len() == 1 => identifier(&column.name),
            (Op::Column(column), _) => {
                format!("{}.{}", identifier(&column.source.name), identifier(&column.name))
            }
            (Op::Text(_) | Op::Number(_), _) => shortened(&standalone(expr), 80),
            (Op::Call(call), []) if expr.is_aggregate() => format!("{}(*)", call.name),
            (Op::Call(call), [first]) if expr.is_aggregate() => {
                format!("{}({}{})", call.name, if call.distinct { "DISTINCT " } else { "" }, self.name(first))
            }
            _ => shortened(&expr.written(), 120),
        }
    }
}

/// Facts about columns. They come from profiles, which are cached between calls.
impl SelectContext<'_> {
    /// The profile of the whole column. For a very large table it is of a sample, and `unchecked` says so.
    pub fn profile<'o>(&self, origin: &'o Origin) -> Option<&'o Profile> {
        let profile = origin.table.profile(origin.column, &self.statement.profile_prober)?;
        if !profile.is_whole && !profile.shape.is_number() {
            self.statement.sampled_columns.borrow_mut().insert(origin.to_string());
        }
        Some(profile)
    }

    /// The profile of a sample. It is cheaper, and enough for facts about most of the values.
    pub fn sample<'o>(&self, origin: &'o Origin) -> Option<&'o Profile> {
        origin.table.sample(origin.column, &self.statement.profile_prober)
    }

    pub fn shape_of_column(&self, origin: &Origin) -> Option<Shape> {
        let sample = self.sample(origin)?;
        Some(if sample.present() > 0 { sample.shape } else { self.profile(origin)?.shape })
    }

    /// The column's markers with their counts. A marker stands for a missing value, as `'NA'` or 999 may.
    pub fn markers(&self, origin: &Origin) -> Vec<(Marker, u64)> {
        let (Some(profile), Some(disclosure)) = (self.profile(origin), self.disclosure(origin)) else {
            return Vec::new();
        };
        let mut markers = disclosure.markers(profile);
        // In a column of words, 'None' may be a real category.
        if profile.shape == Shape::Text {
            markers.retain(|&(marker, count)| marker.is_blank() || (profile.nulls == 0 && count > 1));
        }
        markers
    }

    /// Whether each value occurs at least twice, on average.
    pub fn is_category(&self, origin: &Origin) -> bool {
        self.sample(origin).is_some_and(|sample| sample.repeats_on_average(2))
    }

    pub fn is_unique(&self, origin: &Origin) -> bool {
        origin.table.is_unique(origin.column, &self.statement.profile_prober)
    }

    pub fn is_never_null(&self, column: &Expr) -> bool {
        column.origin().is_some_and(|origin| {
            origin.is_primary_key() || self.profile(&origin).is_some_and(|profile| profile.nulls == 0)
        })
    }

    /// The foreign keys from `child` to `parent`, declared or inferred from the data.
    pub fn links(&self, child: &Table, parent: &Table) -> Vec<Link> {
        child.links_to(parent, &self.statement.profile_prober)
    }

    /// `Some` if the expression is a time that is stored as a number.
    pub fn numeric_time<'e>(&self, expr: &'e Expr) -> Option<NumericTime<'e>> {
        NumericTime::of(expr, &self.statement.profile_prober)
    }

    /// Decides which of the column's values may be shown.
    pub fn disclosure<'o>(&'o self, origin: &'o Origin) -> Option<Disclosure<'o>> {
        origin.table.disclosure(origin.column, &self.statement.profile_prober)
    }

    /// SQL that converts a column of dates to YYYY-MM-DD, if they all have the same format.
    pub fn as_iso_date(&self, column: &Expr) -> Option<String> {
        self.profile(&column.origin()?)?.date_form?.as_iso(&column.written())
    }
}

/// Probes. Each returns `None` if the query fails or the budget is used up.
impl SelectContext<'_> {
    /// Whether the query returns a row.
    pub fn finds(&self, sql: &str) -> Option<bool> {
        self.statement.rule_prober.finds(sql)
    }

    pub fn rows(&self, sql: &str) -> Option<Vec<Vec<Stored>>> {
        Some(self.statement.rule_prober.rows(sql)?.into_iter().map(stored_row).collect())
    }

    /// The value that a query for one row and one column returns.
    pub fn value(&self, sql: &str) -> Option<Stored> {
        self.rows(sql)?.pop()?.pop()
    }

    /// A count on the column's table, cached between calls. The SQL must hold no text of the caller's.
    pub fn cached_count(&self, origin: &Origin, sql: &str) -> Option<u64> {
        origin.table.cached_count(sql, &self.statement.rule_prober)?.try_into().ok()
    }

    /// Evaluates a constant expression, unless it calls a function other than a date function.
    pub fn constant(&self, expr: &Expr) -> Option<Value> {
        if let Some(text) = expr.text() {
            return Some(Value::Text(text.into()));
        }
        let mut functions = expr.nodes().filter_map(Expr::function);
        if !expr.is_constant() || functions.any(|name| !DATE_FUNCTIONS.contains(&name)) {
            return None;
        }
        self.statement.rule_prober.column(&format!("SELECT {}", standalone(expr)))?.pop()
    }

    /// Calls `visit` on each short text in the column. The texts may be private, so they must not be quoted.
    /// Returns false if the scan did not finish.
    pub fn scan_texts(&self, origin: &Origin, mut visit: impl FnMut(&str)) -> bool {
        let (table, column) = origin.sql_names();
        let sql = format!(
            "SELECT {column} FROM {table}
             WHERE typeof({column}) = 'text' AND octet_length({column}) <= {LONGEST_TEXT}"
        );
        // Most columns repeat a few values many times.
        let mut seen = HashSet::new();
        let finished = self.statement.rule_prober.scan(&sql, |row| {
            if let Ok(text) = row.get_ref_unwrap(0).as_str()
                && !seen.contains(text)
            {
                if seen.len() < REMEMBERED_TEXTS {
                    seen.insert(text.to_owned());
                }
                visit(text);
            }
            ControlFlow::Continue(())
        });
        finished.is_some()
    }
}

/// The top-level expressions of every clause.
fn clauses<'a>(select: &'a Select, core: &'a Core) -> Vec<&'a Expr> {
    let mut clauses: Vec<&Expr> = core.outputs.iter().map(|output| &output.expr).collect();
    clauses.extend(core.conditions());
    clauses.extend(&core.groups);
    clauses.extend(&core.having);
    if !select.is_compound() {
        clauses.extend(select.order.iter().map(|term| &term.expr));
    }
    // Skip references to an output by alias or number, so that each output is checked once.
    clauses.retain(|clause| clause.output_name.is_none());
    clauses
}

/// A stored column in a condition, either bare or inside a function of one argument.
pub struct TestedColumn<'a> {
    pub origin: Origin,
    pub function: Option<&'a str>,
}

impl<'a> TestedColumn<'a> {
    /// Looks inside a call only if it is one of `functions`.
    pub fn of(expr: &'a Expr, functions: &[&str]) -> Option<Self> {
        match (expr.function(), &expr.operands[..]) {
            (Some(function), [column]) if functions.contains(&function) => {
                Some(Self { origin: column.origin()?, function: Some(function) })
            }
            _ => Some(Self { origin: expr.origin()?, function: None }),
        }
    }

    /// Whether any row of the whole table passes the test.
    pub fn has_match(&self, cx: &SelectContext, operator: &str, value: &Expr) -> Option<bool> {
        let (table, column) = self.origin.sql_names();
        let tested = match self.function {
            Some(function) => format!("{function}({column})"),
            None => column,
        };
        cx.finds(&format!("SELECT 1 FROM {table} WHERE {tested} {operator} {}", standalone(value)))
    }
}
