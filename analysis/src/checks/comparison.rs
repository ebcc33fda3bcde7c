//! The many ways to compare two values, in one form.

use crate::parse::tree::{Expr, Op, Operator};

/// A comparison, turned so that a constant is on the right.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    /// The expression that makes it.
    pub node: &'a Expr,
    pub left: &'a Expr,
    pub operator: Operator,
    pub right: &'a Expr,
}

impl<'a> Comparison<'a> {
    /// Those that this node itself makes: two for BETWEEN, and one for each item of an IN or a CASE.
    pub fn made_by(expr: &'a Expr) -> Vec<Self> {
        use Operator::*;
        match expr.parts() {
            (
                Op::Binary(operator @ (Equals | NotEquals | Less | LessEquals | Greater | GreaterEquals)),
                [left, right],
            ) => vec![Self::new(expr, left, *operator, right)],
            (Op::Binary(Is | IsNot), [left, right]) if !matches!(right.op, Op::Null) => {
                vec![Self::new(expr, left, Equals, right)]
            }
            (Op::Case { has_base: true }, [base, branches @ ..]) => branches
                .chunks_exact(2)
                .map(|when_then| Self::new(expr, base, Equals, &when_then[0]))
                .collect(),
            (Op::Between, [value, low, high]) => {
                vec![Self::new(expr, value, GreaterEquals, low), Self::new(expr, value, LessEquals, high)]
            }
            (Op::In, [value, list @ ..]) => {
                list.iter().map(|item| Self::new(expr, value, Equals, item)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn new(node: &'a Expr, left: &'a Expr, operator: Operator, right: &'a Expr) -> Self {
        if left.is_constant() {
            Self { node, left: right, operator: mirrored(operator), right: left }
        } else {
            Self { node, left, operator, right }
        }
    }

    pub fn is_ordering(&self) -> bool {
        !matches!(self.operator, Operator::Equals | Operator::NotEquals)
    }
}

/// The operator that means the same with its sides swapped.
fn mirrored(operator: Operator) -> Operator {
    match operator {
        Operator::Less => Operator::Greater,
        Operator::LessEquals => Operator::GreaterEquals,
        Operator::Greater => Operator::Less,
        Operator::GreaterEquals => Operator::LessEquals,
        symmetric => symmetric,
    }
}
