//! Looks for the ways in which SQL runs and is wrong, by comparing the parsed statement with the data.
//!
//! A check is a function from a [`Site`] to warnings, each of which says what to change. It suspects from the
//! tree and the schema, and confirms with a probe. When a probe gives no answer, the check says nothing.

mod aggregates;
mod arithmetic;
mod bounds;
mod fan_out;
mod joins;
mod keys;
mod logic;
mod ordering;
mod result;
mod types;
mod typing;
mod values;

pub use ordering::OneRowMore;
pub use result::Outcome;

use std::time::Duration;

use rusqlite::types::Value;

use super::explain::Wording;
use super::parse::Sql;
use super::parse::tree::*;
use super::{Prober, Subject};
use crate::sql_text::{identifier, shown};
use crate::text::shortened;

pub const CHECKING_TIME: Duration = Duration::from_millis(400);
const PROBE_TIME: Duration = Duration::from_millis(200);
const MOST_WARNINGS: usize = 6;

type Check = fn(&Site) -> Vec<String>;

/// Causes come before their symptoms, and cheap checks before dear ones.
const CHECKS: &[Check] = &[
    types::comparison_across_types,
    types::date_in_another_form,
    types::date_function_on_other_text,
    types::cast_to_date,
    arithmetic::on_text,
    arithmetic::integer_division,
    logic::comparison_with_null,
    logic::or_without_parentheses,
    logic::outer_column_as_the_list,
    joins::missing,
    joins::on_the_wrong_columns,
    joins::outer_join_undone,
    values::not_stored,
    bounds::last_day_cut_off,
    bounds::outside_the_data,
    ordering::text_that_sorts_wrongly,
    logic::null_in_not_in,
    logic::several_rows_for_one_value,
    logic::not_equal_on_the_many_side,
    fan_out::multiplied_by_a_join,
    fan_out::multiplied_inside_a_view,
    aggregates::unmatched_rows_counted,
    aggregates::grouped_by_a_shared_name,
    aggregates::bare_column,
    ordering::arbitrary_cut,
];

/// With no `outcome`, the statement has not been run, and no part of it is: only whole tables are probed.
pub fn check(
    subject: Subject,
    statement: &Statement,
    question: Option<&str>,
    outcome: Option<&Outcome>,
) -> Vec<String> {
    let prober = Prober::new(subject.connection, CHECKING_TIME, PROBE_TIME);
    let mut sites = Vec::new();
    for (select, outwards) in statement.selects.iter().rev().zip(0..) {
        sites.extend(select.cores().map(|core| Site {
            subject,
            prober,
            select,
            core,
            question,
            outcome,
            is_outermost: outwards == 0,
        }));
    }
    let mut warnings = Vec::new();
    for (check, site) in CHECKS.iter().flat_map(|check| sites.iter().map(move |site| (check, site))) {
        if warnings.len() >= MOST_WARNINGS || !prober.has_time() {
            break;
        }
        for warning in check(site) {
            warnings.extend(Some(warning).filter(|warning| !warnings.contains(warning)));
        }
    }
    warnings.extend(result::every_row_changes(statement));
    // These say only that something looks odd, which adds nothing once a cause has been named.
    if let Some(site) = sites.first().filter(|_| warnings.is_empty()) {
        warnings.extend(result::nothing_found(site).or_else(|| result::repeated_rows(site)));
    }
    warnings.truncate(MOST_WARNINGS);
    warnings
}

/// One SELECT of the statement, with all that a check may consult.
struct Site<'a> {
    subject: Subject<'a>,
    prober: Prober<'a>,
    select: &'a Select,
    core: &'a Core,
    is_outermost: bool,
    question: Option<&'a str>,
    outcome: Option<&'a Outcome>,
}

/// A comparison, turned so that any column is on the left.
#[derive(Clone, Copy)]
struct Comparison<'a> {
    left: &'a Expr,
    operator: Operator,
    right: &'a Expr,
}

impl<'a> Site<'a> {
    /// The expressions of every clause.
    fn clauses(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        let core = self.core;
        let order = self.select.order.iter().filter(|term| term.output.is_none()).map(|term| &term.expr);
        let order = order.take(if std::ptr::eq(core, &self.select.first) { usize::MAX } else { 0 });
        core.outputs
            .iter()
            .map(|output| &output.expr)
            .chain(core.conditions())
            .chain(&core.groups)
            .chain(&core.having)
            .chain(order)
    }

    fn nodes(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        self.clauses().flat_map(Expr::nodes)
    }

    /// Every comparison, counting BETWEEN as two, and IN or CASE as one for each item.
    fn comparisons(&self) -> impl Iterator<Item = Comparison<'a>> + use<'a> {
        self.nodes().flat_map(Comparison::within)
    }

    /// Runs a variation on the statement, unless it is only being explained.
    fn rows(&self, select: &Select) -> Option<Vec<Vec<Value>>> {
        self.outcome.and_then(|_| self.prober.rows(&Sql(select).to_string()))
    }

    fn first_row(&self, core: Core) -> Option<Vec<Value>> {
        self.rows(&Select { limit: Some(number(1)), ..core.into() })?.pop()
    }

    /// The rows that this SELECT works on, before it groups them or picks its columns.
    fn base_rows(&self) -> Core {
        Core { from: self.core.from.clone(), filter: self.core.filter.clone(), ..Core::default() }
    }

    /// The value of a constant. Nothing of the statement is run for it but the functions of the calendar.
    fn value(&self, expr: &Expr) -> Option<Value> {
        let is_calendar = |name| ["date", "datetime", "unixepoch", "julianday", "strftime"].contains(&name);
        match expr.text() {
            Some(text) => Some(Value::Text(text.into())),
            None if expr.is_constant()
                && expr.nodes().all(|node| node.function().is_none_or(is_calendar)) =>
            {
                self.prober.column(&format!("SELECT {}", Sql(expr)))?.pop()
            }
            None => None,
        }
    }

    /// `, such as 'x'`
    fn example(&self, expr: &Expr) -> String {
        let value = |origin: Origin| {
            Some(shown(origin.table.sample(origin.column, &self.prober)?.values.first()?, 40))
        };
        expr.origin().and_then(value).map(|value| format!(", such as {value}")).unwrap_or_default()
    }

    /// A column as SQL, and anything else in words.
    fn name(&self, expr: &Expr) -> String {
        match expr.column() {
            Some(column) if self.core.from.len() == 1 => identifier(&column.name),
            Some(column) => format!("{}.{}", identifier(&column.source.name), identifier(&column.name)),
            None if matches!(expr.op, Op::Text(_) | Op::Number(_)) => shortened(&Sql(expr).to_string(), 80),
            None if let Some(function) = expr.function().filter(|_| expr.is_aggregate()) => {
                format!(
                    "{function}({})",
                    expr.operands.first().map_or("*".into(), |operand| self.name(operand))
                )
            }
            None => shortened(&Wording::default().within(self.core).phrase(expr), 120),
        }
    }

    /// The statement gave rows of substance, so its conditions can be met.
    fn found_something(&self) -> bool {
        self.outcome.is_some_and(|outcome| !outcome.is_empty && !outcome.is_only_zero)
    }
}

impl<'a> Comparison<'a> {
    fn within(expr: &'a Expr) -> Vec<Self> {
        use Operator::*;
        let of = |left: &'a Expr, operator, right: &'a Expr| match (left.is_constant(), operator) {
            (false, _) => Self { left, operator, right },
            (true, Less) => Self { left: right, operator: Greater, right: left },
            (true, LessEquals) => Self { left: right, operator: GreaterEquals, right: left },
            (true, Greater) => Self { left: right, operator: Less, right: left },
            (true, GreaterEquals) => Self { left: right, operator: LessEquals, right: left },
            (true, _) => Self { left: right, operator, right: left },
        };
        match expr.parts() {
            (
                Op::Binary(operator @ (Equals | NotEquals | Less | LessEquals | Greater | GreaterEquals)),
                [left, right],
            ) => {
                vec![of(left, *operator, right)]
            }
            (Op::Binary(Is | IsNot), [left, right]) if !matches!(right.op, Op::Null) => {
                vec![of(left, Equals, right)]
            }
            (Op::Case { has_base: true }, [base, branches @ ..]) => {
                branches.chunks_exact(2).map(|pair| of(base, Equals, &pair[0])).collect()
            }
            (Op::Between, [value, low, high]) => {
                vec![of(value, GreaterEquals, low), of(value, LessEquals, high)]
            }
            (Op::In, [value, list @ ..]) => list.iter().map(|item| of(value, Equals, item)).collect(),
            _ => Vec::new(),
        }
    }

    fn is_ordering(&self) -> bool {
        !matches!(self.operator, Operator::Equals | Operator::NotEquals)
    }
}

impl Origin {
    /// The table and the column, as SQL.
    fn names(&self) -> (String, String) {
        (identifier(&self.table.name), identifier(&self.table.columns[self.column].name))
    }

    fn qualified(&self) -> String {
        self.table.qualified(self.column)
    }
}

fn number(value: i64) -> Expr {
    Expr::leaf(Op::Number(value.to_string()))
}

fn call(name: &str, distinct: bool, arguments: impl Into<Vec<Expr>>) -> Expr {
    Expr::new(
        Op::Call(Call { name: name.into(), distinct, order: Vec::new(), filter: None, window: None }.into()),
        arguments,
    )
}

/// `count > 1`, for a HAVING.
fn several(count: Expr) -> Option<Expr> {
    Some(Expr::binary(count, Operator::Greater, number(1)))
}

/// `filter AND term`
fn and(filter: Option<Expr>, term: Expr) -> Option<Expr> {
    Some(filter.into_iter().fold(term, |term, filter| Expr::binary(filter, Operator::And, term)))
}
