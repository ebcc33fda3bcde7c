//! Builds and runs variations of the author's query, with which a rule confirms a mistake.

use std::rc::Rc;

use super::select::SelectContext;
use crate::parse::tree::*;
use crate::parse::{Edit, standalone};
use crate::schema::Stored;

impl SelectContext<'_> {
    /// `None` if the query fails, or if no part of the statement may be run.
    pub fn run(&self, select: &Select) -> Option<Vec<Vec<Stored>>> {
        if self.statement.may_run() { self.rows(&standalone(select)) } else { None }
    }

    pub fn first_row(&self, select: impl Into<Select>) -> Option<Vec<Stored>> {
        self.run(&Select { limit: Some(Expr::integer(1)), ..select.into() })?.pop()
    }

    /// Runs a SELECT whose `N` outputs are all counts.
    pub fn counts<const N: usize>(&self, counts: Core) -> Option<[u64; N]> {
        let row: Option<Vec<u64>> = self.first_row(counts)?.iter().map(Stored::as_count).collect();
        row?.try_into().ok()
    }

    /// Also false if the query could not be run.
    pub fn has_row(&self, select: impl Into<Select>) -> bool {
        self.first_row(select).is_some()
    }

    /// This SELECT's FROM and WHERE, with no outputs and no grouping.
    pub fn base_rows(&self) -> Core {
        Core { from: self.core.from.clone(), filter: self.core.filter.clone(), ..Core::default() }
    }

    /// This SELECT's rows or groups, with other outputs and no ORDER BY or LIMIT.
    pub fn showing(&self, values: impl IntoIterator<Item = Expr>) -> Core {
        Core {
            outputs: values.into_iter().map(Output::of).collect(),
            groups: self.core.groups.iter().map(Expr::without_aliases).collect(),
            having: self.core.having.as_ref().map(Expr::without_aliases),
            filter: self.core.filter.as_ref().map(Expr::without_aliases),
            ..self.base_rows()
        }
    }

    /// Unlike WHERE and HAVING, this can test a window function.
    pub fn is_true_in_any_row(&self, test: Expr) -> Option<bool> {
        let order = vec![Order { output: Some(0), descending: true, ..Order::by(test.clone()) }];
        let first =
            self.run(&Select { order, limit: Some(Expr::integer(1)), ..self.showing([test]).into() })?;
        Some(first.iter().flatten().any(|value| value.as_count() == Some(1)))
    }

    /// The edit that puts `core` in place of this SELECT's own. `None` in a compound.
    pub fn replace_core(&self, core: Core) -> Option<Edit> {
        let changed = Select { first: core, ..self.select.clone() };
        Edit::replace_query(self.select, changed.edited(&[])).filter(|_| !self.select.is_compound())
    }

    /// This SELECT's groups, with `having` in place of its own HAVING.
    pub fn groups_having(&self, having: Expr) -> Core {
        // Without a GROUP BY, SQLite allows a HAVING only beside an aggregate.
        let outputs = vec![Output::of(count_rows())];
        Core { outputs, groups: self.core.groups.clone(), having: Some(having), ..self.base_rows() }
    }
}

pub fn call(name: &str, arguments: impl Into<Vec<Expr>>) -> Expr {
    Expr::new(Op::Call(Rc::new(Call { name: name.into(), ..Call::default() })), arguments)
}

/// The same call of a window function, over another window.
pub fn over(function: &Expr, window: Window) -> Expr {
    let Op::Call(call) = &function.op else { return function.clone() };
    let call = Call { window: Some(window), ..Call::clone(call) };
    Expr::new(Op::Call(Rc::new(call)), function.operands.clone())
}

pub fn count_rows() -> Expr {
    call("count", [])
}

pub fn count(value: &Expr) -> Expr {
    call("count", [value.clone()])
}

pub fn count_distinct(value: &Expr) -> Expr {
    let call = Call { name: "count".into(), distinct: true, ..Call::default() };
    Expr::new(Op::Call(Rc::new(call)), [value.clone()])
}

pub fn is_more_than(count: Expr, bound: i64) -> Expr {
    Expr::binary(count, Operator::Greater, Expr::integer(bound))
}

pub fn is_null(value: Expr) -> Expr {
    Expr::binary(value, Operator::Is, Expr::leaf(Op::Null))
}
