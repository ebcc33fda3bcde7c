//! One form for all the ways to compare two values: operators, IS, BETWEEN, IN and CASE.

use crate::parse::tree::{Expr, Op, Operator, Origin};
use crate::parse::{Edit, keyword};
use crate::schema::Marker;

/// If one side is a constant, it is `right`.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    /// The whole expression that makes the comparison.
    pub node: &'a Expr,
    pub left: &'a Expr,
    pub operator: Operator,
    pub right: &'a Expr,
}

impl<'a> Comparison<'a> {
    /// The comparisons that this node makes: two for BETWEEN, and one for each item of an IN or a CASE.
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
        let as_written = Self { node, left, operator, right };
        if left.is_constant() { as_written.mirrored() } else { as_written }
    }

    /// The column and the text of an equality or an inequality, unless the text is a missing-value marker or has
    /// spaces at its ends.
    pub fn column_and_text(&self) -> Option<(Origin, &'a str)> {
        let text = self.right.text().filter(|text| Marker::word(text).is_none() && text.trim() == *text)?;
        if self.is_ordering() { None } else { Some((self.left.origin()?, text)) }
    }

    /// The edit that compares two other values in the same way. The other half of a BETWEEN stays as it is.
    pub fn with_sides(&self, left: &str, right: &str) -> Vec<Edit> {
        let (Op::Between, [value, low, high]) = self.node.parts() else {
            let changed = [(self.left, left), (self.right, right)]
                .into_iter()
                .filter(|(side, sql)| side.written() != *sql);
            return changed.map(|(side, sql)| Edit::replace(side, sql.into())).collect();
        };
        let (other, bound) =
            if [self.left.id, self.right.id].contains(&low.id) { ("<=", high) } else { (">=", low) };
        let (value, bound) = (value.written_as_operand(), bound.written_as_operand());
        let sql = format!("({value} {other} {bound} AND {left} {} {right})", keyword(self.operator));
        vec![Edit::replace(self.node, sql)]
    }

    /// The same test with its sides swapped.
    pub fn mirrored(self) -> Self {
        Self { left: self.right, operator: mirrored(self.operator), right: self.left, ..self }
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
