//! What kind of value an expression gives, from samples of the columns in it.

use super::Site;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};

impl Shape {
    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Real)
    }

    pub(super) fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    pub(super) fn is_text(self) -> bool {
        self.is_date() || matches!(self, Self::NumericText | Self::ForeignDate | Self::Text)
    }
}

impl Site<'_> {
    /// `None` where it cannot be told.
    pub(super) fn shape(&self, expr: &Expr) -> Option<Shape> {
        let expr = computed(expr);
        match expr.parts() {
            (Op::Column(column), _) => {
                let origin = column.origin()?;
                Some(origin.table.sample(origin.column, &self.prober)?.shape)
            }
            (Op::Number(number), _) => {
                Some(if number.parse::<i64>().is_ok() { Shape::Integer } else { Shape::Real })
            }
            (Op::Text(text), _) => Some(Shape::of_text(text)),
            (Op::Binary(Operator::Concat), _) => Some(Shape::Text),
            (Op::Binary(Operator::ArrowRight | Operator::ArrowRightShift), _) => None,
            (
                Op::Binary(Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide),
                operands,
            ) => Some(self.numeric_shape(operands)),
            (
                Op::Binary(_)
                | Op::Not
                | Op::Between
                | Op::Like(_)
                | Op::In
                | Op::InSelect(_)
                | Op::Exists(_),
                _,
            ) => Some(Shape::Integer),
            (Op::Prefix(_) | Op::Collate(_), [value]) => self.shape(value),
            (Op::Scalar(select), _) => self.shape(&select.first.outputs.first()?.expr),
            (Op::Case { .. }, _) => self.common_shape(expr.branches()?),
            (Op::Cast(kind), operands) => match Affinity::of(kind) {
                Affinity::Numeric if kind.contains("INT") => Some(Shape::Integer),
                Affinity::Numeric if ["REAL", "FLOA", "DOUB"].iter().any(|part| kind.contains(part)) => {
                    Some(Shape::Real)
                }
                // DECIMAL and NUMERIC leave an integer an integer.
                Affinity::Numeric => Some(self.numeric_shape(operands)),
                Affinity::Text => Some(
                    self.shape(&operands[0])
                        .map(|it| if it.is_number() { Shape::NumericText } else { it })?,
                ),
                Affinity::None => None,
            },
            (Op::Call(call), operands) => self.shape_of_call(expr, &call.name, operands),
            _ => None,
        }
    }

    fn shape_of_call(&self, expr: &Expr, name: &str, operands: &[Expr]) -> Option<Shape> {
        let format = operands.first().and_then(Expr::text).unwrap_or_default();
        Some(match name {
            "count" | "length" | "instr" | "row_number" | "rank" | "dense_rank" | "unixepoch" => {
                Shape::Integer
            }
            "avg" | "total" | "round" | "julianday" | "median" => Shape::Real,
            "sum" | "abs" => self.numeric_shape(operands),
            "min" | "max" | "lag" | "lead" | "first_value" | "last_value" | "nullif" => {
                self.shape(operands.first()?)?
            }
            "iif" | "coalesce" | "ifnull" => self.common_shape(expr.branches()?)?,
            "date" => Shape::Date,
            "datetime" => Shape::Timestamp,
            "strftime" if format == "%Y-%m-%d" => Shape::Date,
            "strftime" if format.len() == 2 => Shape::NumericText,
            "printf" | "format" if format.starts_with("%.") && format.ends_with('f') => Shape::NumericText,
            "strftime" | "printf" | "format" | "time" | "substr" | "substring" | "lower" | "upper"
            | "trim" | "replace" => Shape::Text,
            _ => return None,
        })
    }

    fn numeric_shape(&self, operands: &[Expr]) -> Shape {
        if operands.iter().all(|operand| self.shape(operand) == Some(Shape::Integer)) {
            Shape::Integer
        } else {
            Shape::Real
        }
    }

    fn common_shape(&self, branches: Vec<&Expr>) -> Option<Shape> {
        let mut shapes = branches
            .into_iter()
            .filter(|branch| !matches!(branch.op, Op::Null))
            .map(|branch| self.shape(branch));
        let first = shapes.next()??;
        shapes.try_fold(first, |all, next| match (all, next?) {
            (a, b) if a == b => Some(a),
            (a, b) => (a.is_number() && b.is_number()).then_some(Shape::Real),
        })
    }
}

/// The expression behind a column of a view or a subquery.
pub fn computed(expr: &Expr) -> &Expr {
    let behind = expr.column().and_then(|column| {
        column.source.select().filter(|select| select.combined.is_empty())?.first.outputs.get(column.number?)
    });
    behind.map_or(expr, |output| computed(&output.expr))
}

/// Only a column or a CAST has one, by which SQLite converts the other side of a comparison.
pub fn affinity(expr: &Expr) -> Affinity {
    match (&computed(expr).op, expr.origin()) {
        (Op::Cast(kind), _) => Affinity::of(kind),
        (Op::Scalar(select), _) => {
            select.first.outputs.first().map_or(Affinity::None, |output| affinity(&output.expr))
        }
        (_, Some(origin)) => Affinity::of(&origin.table.columns[origin.column].declared_type),
        _ => Affinity::None,
    }
}
