//! Pieces from which a check builds its variation on a query.

use crate::parse::tree::*;

pub fn number(value: i64) -> Expr {
    Expr::leaf(Op::Number(value.to_string()))
}

pub fn call(name: &str, distinct: bool, arguments: impl Into<Vec<Expr>>) -> Expr {
    Expr::new(
        Op::Call(Call { name: name.into(), distinct, order: Vec::new(), filter: None, window: None }.into()),
        arguments,
    )
}

/// `count > 1`, for a HAVING.
pub fn several(count: Expr) -> Option<Expr> {
    Some(Expr::binary(count, Operator::Greater, number(1)))
}

/// `filter AND term`
pub fn and(filter: Option<Expr>, term: Expr) -> Option<Expr> {
    Some(filter.into_iter().fold(term, |term, filter| Expr::binary(filter, Operator::And, term)))
}
