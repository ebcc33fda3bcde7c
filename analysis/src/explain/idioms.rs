//! Arithmetic that has a name: a percentage, a change, a bucket. And what is written only to get a type right.

use super::Wording;
use crate::moments::DateCall;
use crate::parse::tree::*;
use crate::schema::{Affinity, Profile, Shape};

impl Wording<'_> {
    /// Without a factor of 1.0, or a CAST that only reads text as the number that it spells.
    pub(super) fn essence<'e>(&self, expr: &'e Expr) -> &'e Expr {
        match expr.parts() {
            (Op::Binary(Operator::Multiply), [one, value] | [value, one]) if is_real_one(one) => {
                self.essence(value)
            }
            (Op::Cast(type_name), [value]) if self.keeps_the_number(value, Affinity::of_type(type_name)) => {
                value
            }
            _ => expr,
        }
    }

    fn keeps_the_number(&self, value: &Expr, cast: Affinity) -> bool {
        let is_one_field =
            DateCall::of(value).and_then(|call| call.format_text()).is_some_and(|format| format.len() == 2);
        let is_year = self.is_part_of_a_date_column(value)
            && value.operands.last().and_then(Expr::number).map(f64::abs) == Some(4.0);
        if cast.is_numeric() && (is_one_field || is_year) {
            return true;
        }
        let column = if value.function() == Some("nullif") { value.operands.first() } else { Some(value) };
        let Some(origin) = column.and_then(Expr::origin) else { return false };
        let Some(sample) = self.sample(&origin).filter(|sample| sample.shape == Shape::NumericText) else {
            return false;
        };
        let numbers = &sample.numeric_text;
        cast.is_numeric()
            && numbers.replacements.is_empty()
            && (cast != Affinity::Integer || !numbers.has_fractions)
    }

    /// What to say after a value whose order counts, if that is not the order of its numbers.
    pub(super) fn as_text(&self, value: &Expr) -> &'static str {
        let origin = value.origin();
        let sample = origin.as_ref().and_then(|origin| self.sample(origin));
        let sorts_as_text = sample.is_some_and(|sample| {
            sample.shape == Shape::NumericText && sample.numeric_text.common_width.is_none()
        });
        if sorts_as_text { " as text" } else { "" }
    }

    pub(super) fn idiom(&self, expr: &Expr) -> Option<String> {
        match expr.parts() {
            (Op::Binary(Operator::Divide), [dividend, whole]) => {
                Some(self.percentage(hundred_times(dividend)?, whole))
            }
            (Op::Binary(Operator::Multiply), [left, factor]) => {
                match (hundred_times(expr).map(Expr::parts), left.parts()) {
                    (Some((Op::Binary(Operator::Divide), [part, whole])), _) => {
                        Some(self.percentage(part, whole))
                    }
                    (Some((Op::Call(call), [test])), _) if is_share(call, test) => {
                        Some(format!("the percentage of rows where {}", self.enclosed_condition(test)))
                    }
                    (_, (Op::Binary(Operator::Divide), [value, divisor]))
                        if self.is_bucket(value, divisor, factor) =>
                    {
                        Some(format!(
                            "{} rounded down to a multiple of {}",
                            self.operand(value),
                            self.operand(factor)
                        ))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// `age / 10 * 10`, where the division drops the fraction.
    fn is_bucket(&self, value: &Expr, divisor: &Expr, factor: &Expr) -> bool {
        let is_whole = |sample: &Profile| {
            sample.shape == Shape::Integer
                || (sample.shape == Shape::NumericText && !sample.numeric_text.has_fractions)
        };
        let is_integer = match &value.op {
            Op::Cast(type_name) => Affinity::of_type(type_name) == Affinity::Integer,
            _ => value.origin().is_some_and(|origin| self.sample(&origin).is_some_and(is_whole)),
        };
        is_integer
            && divisor.is_same_as(factor)
            && matches!(&divisor.op, Op::Number(number) if number.parse::<u64>().is_ok())
    }

    fn percentage(&self, part: &Expr, whole: &Expr) -> String {
        let (part, whole) = (self.essence(part), self.essence(whole));
        match part.parts() {
            (Op::Binary(Operator::Subtract), [new, old]) if old.is_same_as(whole) => {
                format!("the percentage change from {} to {}", self.operand(old), self.operand(new))
            }
            _ => format!("{} as a percentage of {}", self.operand(part), self.operand(whole)),
        }
    }
}

fn is_real_one(expr: &Expr) -> bool {
    matches!(&expr.op, Op::Number(number) if number == "1.0")
}

/// The other factor.
fn hundred_times(expr: &Expr) -> Option<&Expr> {
    match expr.parts() {
        (Op::Binary(Operator::Multiply), [hundred, value] | [value, hundred])
            if hundred.number() == Some(100.0) =>
        {
            Some(value)
        }
        _ => None,
    }
}

fn is_share(call: &Call, test: &Expr) -> bool {
    call.name == "avg"
        && test.is_condition()
        && !call.distinct
        && call.filter.is_none()
        && call.window.is_none()
}
