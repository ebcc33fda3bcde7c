//! Infers what kind of value an expression gives (its [`Shape`]), and how SQLite converts that value.

use super::cleaning::CleanedColumn;
use super::json::JsonExtraction;
use super::select::SelectContext;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};
use crate::text::is_iso_date;

#[rustfmt::skip]
const NUMERIC_FUNCTIONS: [&str; 18] = [
    "sum", "total", "avg", "median", "percentile", "percentile_cont", "percentile_disc", "round", "abs",
    "stddev", "stddev_pop", "stddev_samp", "variance", "variance_pop", "variance_samp", "var_pop", "var_samp", "corr",
];

impl SelectContext<'_> {
    /// `None` if the shape cannot be inferred.
    pub fn shape(&self, expr: &Expr) -> Option<Shape> {
        let expr = expr.underlying();
        if let Some(extraction) = JsonExtraction::of(expr) {
            return extraction.shape(self);
        }
        match expr.parts() {
            (Op::Column(column), _) => self.shape_of_column(&column.origin()?),
            (Op::Number(number), _) if number.parse::<i64>().is_ok() => Some(Shape::Integer),
            (Op::Number(_), _) => Some(Shape::Real),
            (Op::Text(text), _) => Some(Shape::of_text(text)),
            (Op::Current(TimePart::Date), _) => Some(Shape::Date),
            (Op::Current(TimePart::Timestamp), _) => Some(Shape::Timestamp),
            (Op::Binary(Operator::Concat), _) => Some(match expr.terms(Operator::Concat)[..] {
                [day, space, _] if space.text() == Some(" ") && self.shape(day) == Some(Shape::Date) => {
                    Shape::Timestamp
                }
                _ => Shape::Text,
            }),
            (Op::Binary(Operator::ArrowRight | Operator::ArrowRightShift), _) => None,
            (Op::Binary(_), operands) if expr.is_arithmetic() => Some(self.numeric_shape(operands)),
            (Op::Binary(_), _) => Some(Shape::Integer),
            (Op::Prefix(_) | Op::Collate(_), [value]) => self.shape(value),
            (Op::Scalar(select), _) => self.shape(select.first_output()?),
            (Op::Case { .. }, _) => self.shape_of_branches(expr),
            (Op::Cast(_, affinity), [value]) => self.shape_of_cast(value, *affinity),
            (Op::Call(call), _) => self.shape_of_call(expr, &call.name),
            _ if expr.is_condition() => Some(Shape::Integer),
            _ => None,
        }
    }

    fn shape_of_cast(&self, value: &Expr, affinity: Affinity) -> Option<Shape> {
        match affinity {
            Affinity::Integer => Some(Shape::Integer),
            Affinity::Real => Some(Shape::Real),
            // DECIMAL and NUMERIC leave an integer an integer.
            Affinity::Numeric => Some(self.numeric_shape(std::slice::from_ref(value))),
            Affinity::Text => {
                let shape = self.shape(value)?;
                Some(if shape.is_number() { Shape::NumericText } else { shape })
            }
            Affinity::Blob => None,
        }
    }

    fn shape_of_call(&self, call: &Expr, function: &str) -> Option<Shape> {
        let format = call.operands.first().and_then(Expr::text).unwrap_or_default();
        Some(match function {
            "count" | "length" | "instr" | "row_number" | "rank" | "dense_rank" | "unixepoch" => {
                Shape::Integer
            }
            "avg" | "total" | "round" | "julianday" | "median" => Shape::Real,
            "sum" | "abs" => self.numeric_shape(&call.operands),
            "min" | "max" | "lag" | "lead" | "first_value" | "last_value" | "nullif" => {
                self.shape(call.operands.first()?)?
            }
            "iif" | "coalesce" | "ifnull" => self.shape_of_branches(call)?,
            "date" => Shape::Date,
            "datetime" => Shape::Timestamp,
            "strftime" if format == "%Y-%m-%d" => Shape::Date,
            // A single field, such as %Y.
            "strftime" if format.len() == 2 => Shape::NumericText,
            "printf" | "format" if format.starts_with("%.") && format.ends_with('f') => Shape::NumericText,
            "substr" | "substring" if self.is_day_of_a_time(call) => Shape::Date,
            "trim" | "replace" if self.is_cleaned_number(call) => Shape::NumericText,
            "strftime" | "printf" | "format" | "time" | "substr" | "substring" | "lower" | "upper"
            | "trim" | "replace" => Shape::Text,
            _ => return None,
        })
    }

    fn is_day_of_a_time(&self, substr: &Expr) -> bool {
        matches!(&substr.operands[..], [time, start, length]
            if (start.number(), length.number()) == (Some(1.0), Some(10.0)) && self.shape(time).is_some_and(Shape::is_date))
    }

    fn is_cleaned_number(&self, expr: &Expr) -> bool {
        CleanedColumn::of(expr, self.core)
            .is_some_and(|cleaned| self.shape_of_column(&cleaned.origin) == Some(Shape::NumericText))
    }

    /// A calculation gives an integer only from integers.
    fn numeric_shape(&self, operands: &[Expr]) -> Shape {
        if operands.iter().all(|operand| self.is_read_as_integer(operand)) {
            Shape::Integer
        } else {
            Shape::Real
        }
    }

    /// Whether the value is an integer, or text that SQLite converts to one.
    pub fn is_read_as_integer(&self, expr: &Expr) -> bool {
        match self.shape(expr) {
            Some(Shape::NumericText) => {
                let origin = CleanedColumn::of(expr, self.core).map(|cleaned| cleaned.origin);
                origin.is_some_and(|origin| {
                    self.sample(&origin).is_some_and(|sample| !sample.numeric_text.has_fractions)
                })
            }
            shape => shape == Some(Shape::Integer),
        }
    }

    /// The shape that all the values of a CASE, an iif() or a coalesce() share, apart from NULL.
    fn shape_of_branches(&self, choice: &Expr) -> Option<Shape> {
        let mut branches = choice.branches()?.into_iter().filter(|branch| !matches!(branch.op, Op::Null));
        let mut common = self.shape(branches.next()?)?;
        for branch in branches {
            match self.shape(branch)? {
                shape if shape == common => {}
                shape if shape.is_number() && common.is_number() => common = Shape::Real,
                _ => return None,
            }
        }
        Some(common)
    }
}

/// The affinity that the expression has in a comparison. Only a column or a CAST has one: the rest get `Blob`.
pub fn affinity(expr: &Expr) -> Affinity {
    match (&expr.underlying().op, expr.origin()) {
        (Op::Cast(_, affinity), _) => *affinity,
        (Op::Scalar(select), _) => select.first_output().map_or(Affinity::Blob, affinity),
        (_, Some(origin)) => origin.table.columns[origin.column].affinity(),
        _ => Affinity::Blob,
    }
}

/// The operands that SQLite converts to numbers. Text that does not start with a number becomes 0.
pub fn used_as_numbers(node: &Expr) -> &[Expr] {
    match node.parts() {
        (Op::Binary(Operator::Modulus) | Op::Prefix('-'), operands) => operands,
        (_, operands) if node.is_arithmetic() => operands,
        (Op::Cast(_, affinity), value) if affinity.is_numeric() => value,
        (Op::Call(call), [value, ..]) if NUMERIC_FUNCTIONS.contains(&call.name.as_str()) => {
            std::slice::from_ref(value)
        }
        _ => &[],
    }
}

/// Whether the text starts with a year and a dash, as `2014-07` and `2014-%` do.
pub fn starts_as_iso(text: &str) -> bool {
    text.get(..5).is_some_and(|start| is_iso_date(&format!("{start}01-01")))
}
