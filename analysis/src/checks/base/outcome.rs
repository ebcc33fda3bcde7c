//! What the caller tells the checks about the statement's result, so that they need not run it again.

use std::num::NonZeroU32;

use rusqlite::types::Value;

use crate::parse::tree::{Action, Expr, Statement};
use crate::schema::Stored;
use crate::sql_text::{TokenType, tokens};

/// One page of a result, as the caller read it.
pub struct ResultPage {
    pub rows: usize,
    pub distinct_rows: usize,
    /// The values of the last rows. The checks use all the rows if they get them, and otherwise only the last.
    pub last_rows: Vec<Vec<Value>>,
    /// No value was cut, and the rows are in the order in which SQLite gives them.
    pub is_exact: bool,
    pub is_first: bool,
    pub is_last: bool,
    /// The rows (one or none) that [`LimitPlusOne`] read past the author's LIMIT. `None` if it was not used.
    pub beyond_limit: Option<Vec<Vec<Value>>>,
}

/// What the rules need to know about a [`ResultPage`].
pub struct ResultSummary {
    pub(crate) is_empty: bool,
    pub(crate) has_more_pages: bool,
    /// The result is one row, in which every cell is 0 or NULL.
    pub(crate) is_only_zero: bool,
    /// The number of rows in the whole result, if this page has them all.
    pub(crate) all_rows: Option<usize>,
    /// The last row within the statement's LIMIT and the next row, if they are known.
    pub(crate) around_limit: Option<Vec<Vec<Stored>>>,
    pub(crate) rows: usize,
    pub(crate) distinct_rows: usize,
    /// The whole result, if it is known exactly.
    pub(super) values: Option<Vec<Vec<Value>>>,
}

impl ResultSummary {
    pub fn of(page: ResultPage) -> Self {
        let ResultPage { rows, distinct_rows, last_rows, is_exact, is_first, is_last, beyond_limit } = page;
        let is_zero = |value: &Value| matches!(value, Value::Null | Value::Integer(0) | Value::Real(0.0));
        let is_only_zero = is_first && rows == 1 && last_rows.iter().flatten().all(is_zero);
        let around_limit = match beyond_limit {
            Some(beyond) if is_last => {
                Some(last_rows.last().cloned().into_iter().chain(beyond).map(stored_row).collect())
            }
            _ => None,
        };
        Self {
            is_empty: is_first && rows == 0,
            has_more_pages: !is_last,
            is_only_zero,
            all_rows: (is_first && is_last).then_some(rows),
            around_limit,
            rows,
            distinct_rows,
            values: (is_first && is_last && is_exact && last_rows.len() == rows).then_some(last_rows),
        }
    }
}

pub(super) fn stored_row(row: Vec<Value>) -> Vec<Stored> {
    row.into_iter().map(Stored::from).collect()
}

/// A query with its LIMIT raised by one. The extra row shows whether the LIMIT cuts through a tie.
pub struct LimitPlusOne {
    pub sql: String,
    /// The LIMIT that the author wrote.
    pub limit: u64,
}

impl LimitPlusOne {
    /// Only for groups that are sorted by an aggregate. SQLite computes all of those anyway, so the row is free.
    pub fn of(statement: &Statement, sql: &str) -> Option<Self> {
        if !matches!(statement.action, Action::Select) || statement.is_explain {
            return None;
        }
        let select = statement.outermost()?;
        let sorts_groups =
            !select.first.groups.is_empty() && select.order.first()?.expr.nodes().any(Expr::is_aggregate);
        let shows_its_sort_keys = select.order.iter().all(|term| term.output.is_some());
        if !sorts_groups || !shows_its_sort_keys || select.is_compound() {
            return None;
        }
        let tokens: Vec<_> = tokens(sql).filter(|(_, kind)| *kind != TokenType::TK_SEMI).collect();
        let [.., (_, TokenType::TK_LIMIT), (count, TokenType::TK_INTEGER)] = &tokens[..] else { return None };
        let limit: NonZeroU32 = sql[count.clone()].parse().ok()?;
        let limit = u64::from(limit.get());
        let mut sql = sql.to_owned();
        sql.replace_range(count.clone(), &(limit + 1).to_string());
        Some(Self { sql, limit })
    }
}
