//! Decides whether SQLite may sort for a query on several threads.
//!
//! One thread keeps tied rows in their order, and several do not. That would show in group_concat(), in a bare
//! column, and in an ORDER BY or a window with ties. The pages of a result must be the same on every run.

use crate::parse::tree::*;
use crate::schema::{Kind, Table};
use crate::sql_text::{TokenType, tokens};

const ORDER_FREE_AGGREGATES: [&str; 7] = ["count", "sum", "total", "avg", "min", "max", "median"];

pub enum Sorting {
    OneThread,
    Parallel,
    /// Parallel, for this SQL: the same query, with its outputs added to ORDER BY to break the ties.
    ParallelAs(String),
}

impl Sorting {
    pub fn of(statement: &Statement, sql: &str) -> Self {
        let Some((outermost, inner)) = statement.selects.split_last() else { return Self::OneThread };
        // With a collation, 'a' and 'A' form one group, which shows whichever came first.
        let is_plain =
            |table: &Table| table.kind == Kind::Table && !table.sql.to_lowercase().contains("collate");
        let is_safe = matches!(statement.action, Action::Select)
            && !statement.is_explain
            && statement.sources().filter_map(|source| source.stored()).all(|table| is_plain(table))
            && statement.selects.iter().all(|select| ignores_row_order(select))
            && inner.iter().all(|select| has_one_order(select));
        if !is_safe {
            return Self::OneThread;
        } else if has_one_order(outermost) {
            return Self::Parallel;
        }
        // With no LIMIT, ORDER BY is the last clause.
        let end = tokens(sql)
            .filter(|(_, kind)| *kind != TokenType::TK_SEMI)
            .last()
            .map_or(0, |(span, _)| span.end);
        let outputs = &outermost.first.outputs;
        let places: String = (1..=outputs.len()).map(|place| format!(", {place}")).collect();
        match outputs.iter().any(|output| output.from_star) {
            true => Self::OneThread,
            false => Self::ParallelAs(format!("{}{places}", &sql[..end])),
        }
    }

    /// Only grouping is worth the threads, and this test is quick.
    pub fn may_be_parallel(statement: &Statement) -> bool {
        statement.selects.iter().any(|select| !select.first.groups.is_empty())
    }
}

fn ignores_row_order(select: &Select) -> bool {
    let core = &select.first;
    let shown =
        || core.outputs.iter().map(|output| &output.expr).chain(&core.having).chain(select.extra_sort_keys());
    let is_order_free = |node: &Expr| match (&node.op, node.window()) {
        (Op::Collate(_), _) => false,
        (_, Some(window)) => {
            let keys: Vec<&Expr> =
                window.partition.iter().chain(window.order.iter().map(|term| &term.expr)).collect();
            keys.is_empty() || identify_a_row(&keys, core)
        }
        _ => {
            !node.is_aggregate() || node.function().is_some_and(|name| ORDER_FREE_AGGREGATES.contains(&name))
        }
    };
    !select.is_compound()
        && shown().chain(&core.groups).flat_map(Expr::nodes).all(is_order_free)
        && (!core.is_aggregated() || shown().all(|value| is_one_per_group(value, core)))
}

fn is_one_per_group(value: &Expr, core: &Core) -> bool {
    if value.is_aggregate() || core.groups.iter().any(|group| group.is_same_as(value)) {
        return true;
    }
    match &value.op {
        Op::Column(_) | Op::Unresolved(_) | Op::Star => false,
        _ if value.subquery().is_some() => false,
        Op::Call(call) => {
            value.operands.iter().chain(call.clauses()).all(|part| is_one_per_group(part, core))
        }
        _ => value.operands.iter().all(|part| is_one_per_group(part, core)),
    }
}

/// For ORDER BY with a LIMIT, SQLite keeps the top rows in a B-tree, which uses no threads.
fn has_one_order(select: &Select) -> bool {
    let keys: Vec<&Expr> = select.order.iter().map(|term| &term.expr).collect();
    keys.is_empty() || select.limit.is_some() || identify_a_row(&keys, &select.first)
}

/// Whether the keys include every term of the GROUP BY that made the rows.
fn identify_a_row(keys: &[&Expr], core: &Core) -> bool {
    match &core.from[..] {
        _ if core.is_aggregated() => {
            core.groups.iter().all(|group| keys.iter().any(|key| key.is_same_as(group)))
        }
        [only] => only.source.select().is_some_and(|inner| {
            let definitions: Vec<&Expr> = keys.iter().filter_map(|key| key.column()?.definition()).collect();
            identify_a_row(&definitions, &inner.first)
        }),
        _ => false,
    }
}
