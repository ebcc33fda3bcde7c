//! What a check is given, and the questions that most checks ask of it.

use rusqlite::types::Value;

use super::{Outcome, number};
use crate::explain::Wording;
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::sql_text::{identifier, shown};
use crate::text::shortened;
use crate::{probe::Prober, schema::Subject};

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

/// A comparison, turned so that any column is on the left.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub left: &'a Expr,
    pub operator: Operator,
    pub right: &'a Expr,
}

impl<'a> Site<'a> {
    /// The expressions of every clause.
    pub fn clauses(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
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

    pub fn nodes(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        self.clauses().flat_map(Expr::nodes)
    }

    /// Every comparison, counting BETWEEN as two, and IN or CASE as one for each item.
    pub fn comparisons(&self) -> impl Iterator<Item = Comparison<'a>> + use<'a> {
        self.nodes().flat_map(Comparison::within)
    }

    /// Runs a variation on the statement, unless it is only being explained.
    pub fn rows(&self, select: &Select) -> Option<Vec<Vec<Value>>> {
        self.outcome.and_then(|_| self.prober.rows(&Sql(select).to_string()))
    }

    pub fn first_row(&self, core: Core) -> Option<Vec<Value>> {
        self.rows(&Select { limit: Some(number(1)), ..core.into() })?.pop()
    }

    /// The rows that this SELECT works on, before it groups them or picks its columns.
    pub fn base_rows(&self) -> Core {
        Core { from: self.core.from.clone(), filter: self.core.filter.clone(), ..Core::default() }
    }

    /// The value of a constant. Nothing of the statement is run for it but the functions of the calendar.
    pub fn value(&self, expr: &Expr) -> Option<Value> {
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
    pub fn example(&self, expr: &Expr) -> String {
        let value = |origin: Origin| {
            Some(shown(origin.table.sample(origin.column, &self.prober)?.values.first()?, 40))
        };
        expr.origin().and_then(value).map(|value| format!(", such as {value}")).unwrap_or_default()
    }

    /// A column as SQL, and anything else in words.
    pub fn name(&self, expr: &Expr) -> String {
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
    pub fn found_something(&self) -> bool {
        self.outcome.is_some_and(|outcome| !outcome.is_empty && !outcome.is_only_zero)
    }
}

impl<'a> Comparison<'a> {
    pub fn within(expr: &'a Expr) -> Vec<Self> {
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

    pub fn is_ordering(&self) -> bool {
        !matches!(self.operator, Operator::Equals | Operator::NotEquals)
    }
}

impl Origin {
    /// The table and the column, as SQL.
    pub fn names(&self) -> (String, String) {
        (identifier(&self.table.name), identifier(&self.table.columns[self.column].name))
    }

    pub fn qualified(&self) -> String {
        self.table.qualified(self.column)
    }
}
