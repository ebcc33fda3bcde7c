//! Describes an expression as a noun phrase, with parentheses wherever the words alone could be read in two ways.
//!
//! Well-known arithmetic, such as a percentage or a bucket, is called by its name.

use super::Explainer;
use super::functions::is_open_ended_call;
use crate::parse::keyword;
use crate::parse::tree::*;
use crate::schema::{Affinity, Profile, Shape};
use crate::text::listed;
use crate::times::DateCall;

/// In bytes. A longer phrase is hard to follow if it has brackets inside brackets.
const LONGEST_NESTED_PHRASE: usize = 120;

/// Joins items as `a, b and c`, or with semicolons if a comma or "and" could be read as a part of an item.
pub fn unambiguous_list(items: &[String]) -> String {
    const LINKS: [&str; 6] = [", ", " and ", " plus ", " minus ", " times ", " divided "];
    let [.., next_to_last, last] = items else { return items.concat() };
    let has_inner_link = items.iter().any(|item| LINKS.iter().any(|link| item.contains(link)));
    // "The total of a and b" could be read as one item.
    let last_reads_as_argument = next_to_last.contains(" of ") && !last.starts_with("the ");
    if has_inner_link || last_reads_as_argument {
        return format!("{}; and {last}", items[..items.len() - 1].join("; "));
    }
    listed(items, "and")
}

impl Explainer<'_> {
    pub fn phrase(&self, expr: &Expr) -> String {
        let expr = self.without_type_changes(expr);
        let words = self.plain_phrase(expr);
        let is_division = matches!(expr.op, Op::Binary(Operator::Divide));
        if is_division && self.is_integer(expr) { format!("{words}, dropping the fraction") } else { words }
    }

    /// Like [`Self::phrase`], but quotes the SQL itself where words would need brackets inside brackets.
    pub(super) fn phrase_or_sql(&self, expr: &Expr) -> String {
        let words = self.phrase(expr);
        let depths = words.chars().scan(0, |depth, letter| {
            *depth += i32::from(letter == '(') - i32::from(letter == ')');
            Some(*depth)
        });
        let has_subquery = expr.nodes().any(|node| node.subquery().is_some());
        let deepest = if words.len() > LONGEST_NESTED_PHRASE { 1 } else { 2 };
        if depths.max() > Some(deepest) && !has_subquery { format!("`{}`", expr.written()) } else { words }
    }

    /// Whether the value is sure to be an integer.
    fn is_integer(&self, expr: &Expr) -> bool {
        let expr = expr.underlying();
        match (expr.parts(), expr.function()) {
            ((Op::Number(number), _), _) => number.parse::<i64>().is_ok(),
            ((Op::Cast(_, affinity), _), _) if *affinity != Affinity::Numeric => {
                *affinity == Affinity::Integer
            }
            (_, Some("count" | "length" | "unixepoch")) => true,
            ((Op::Cast(..), [value]), _)
            | ((_, [value, ..]), Some("sum" | "min" | "max" | "abs" | "nullif")) => self.is_integer(value),
            ((Op::Scalar(select), _), _) => select.first_output().is_some_and(|value| self.is_integer(value)),
            ((_, operands), _) if expr.is_arithmetic() => {
                operands.iter().all(|operand| self.is_integer(operand))
            }
            _ => match expr.branches() {
                Some(branches) => {
                    branches.into_iter().all(|value| matches!(value.op, Op::Null) || self.is_integer(value))
                }
                None => expr.is_condition() || self.is_column_where(expr, Profile::holds_whole_numbers),
            },
        }
    }

    fn plain_phrase(&self, expr: &Expr) -> String {
        if let Some(phrase) = self.date_phrase(expr).or_else(|| self.idiom(expr)) {
            return phrase;
        }
        match expr.parts() {
            (Op::Column(column), _) => self.column_name(column),
            (Op::Null, _) => "no value (NULL)".into(),
            (Op::Text(text), _) => format!("\"{text}\""),
            (Op::Number(text) | Op::Unresolved(text) | Op::Verbatim(text), _) => text.clone(),
            (Op::Parameter(name), _) => format!("the value given for {name}"),
            (Op::Current(TimePart::Date), _) => "today's date".into(),
            (Op::Current(TimePart::Time), _) => "the time now".into(),
            (Op::Current(TimePart::Timestamp), _) => "the date and time now".into(),
            (Op::Star, _) => "*".into(),
            (Op::Prefix('+'), [value]) => self.phrase(value),
            (Op::Prefix('-'), [value]) => format!("minus {}", self.operand(value)),
            (Op::Prefix(_), [value]) => format!("the bitwise complement of {}", self.operand(value)),
            (Op::Binary(operator), [left, right]) if !expr.is_condition() => {
                self.calculation(left, *operator, right)
            }
            (Op::Scalar(select), _) => format!("({})", self.clause(select)),
            (Op::Case { has_base }, _) => {
                let (base, branches) = expr.case_parts(*has_base);
                self.case(base, branches)
            }
            (Op::Cast(_, affinity), [value]) => {
                format!("{} as {}", self.operand(value), type_in_words(*affinity))
            }
            (Op::Collate(name), [value]) if name == "NOCASE" => {
                format!("{} (ignoring case)", self.operand(value))
            }
            (Op::Collate(name), [value]) => format!("{} (compared as {name})", self.operand(value)),
            (Op::Row, values) => format!("({})", self.operands(values, "and")),
            (Op::Call(call), arguments) => self.call(call, arguments),
            _ => format!("whether {}", self.condition(expr)),
        }
    }

    /// Like [`Self::phrase`], for use inside another phrase: a compound expression gets parentheses.
    pub(super) fn operand(&self, expr: &Expr) -> String {
        let expr = self.without_type_changes(expr);
        let is_compound =
            expr.is_condition() || matches!(expr.op, Op::Binary(_) | Op::Case { .. } | Op::Cast(..));
        if is_compound || (is_open_ended_call(expr) && !self.is_part_of_a_date_column(expr)) {
            format!("({})", self.phrase(expr))
        } else {
            self.phrase(expr)
        }
    }

    pub(super) fn operands(&self, operands: &[Expr], conjunction: &str) -> String {
        listed(&operands.iter().map(|operand| self.operand(operand)).collect::<Vec<_>>(), conjunction)
    }

    fn calculation(&self, left: &Expr, operator: Operator, right: &Expr) -> String {
        let left = self.without_type_changes(left);
        let left = match left.op {
            // A chain of one operator is read from left to right, as it is evaluated, so it needs no parentheses.
            Op::Binary(inner) if inner == operator && !may_be_an_idiom(left) => self.phrase(left),
            // "The total of x plus 1" could be read as a total of sums.
            Op::Call(_) if !left.operands.is_empty() => format!("({})", self.phrase(left)),
            _ => self.operand(left),
        };
        let right = self.operand(right);
        match operator {
            Operator::Add => format!("{left} plus {right}"),
            Operator::Subtract => format!("{left} minus {right}"),
            Operator::Multiply => format!("{left} times {right}"),
            Operator::Divide => format!("{left} divided by {right}"),
            Operator::Modulus => format!("the remainder of {left} divided by {right}"),
            Operator::Concat => format!("{left} followed by {right}"),
            Operator::ArrowRight => format!("the field {right} of {left} as JSON text"),
            Operator::ArrowRightShift => format!("the JSON field {right} of {left}"),
            bitwise => format!("{left} {} {right} (bit by bit)", keyword(bitwise)),
        }
    }

    pub(super) fn case(&self, base: Option<&Expr>, branches: &[Expr]) -> String {
        let (pairs, otherwise) = branches.as_chunks();
        let mut choices = Vec::new();
        for [when, then] in pairs {
            let test = match base {
                Some(base) => format!("{} is {}", self.operand(base), self.operand(when)),
                None => self.condition(when),
            };
            choices.push(format!("{} if {test}", self.operand(then)));
        }
        format!("{}, and otherwise {}", choices.join(", else "), self.operands(otherwise, "and"))
    }

    /// Strips what only changes a type: a factor of 1.0, or a CAST of text to the number that it spells.
    pub(super) fn without_type_changes<'e>(&self, expr: &'e Expr) -> &'e Expr {
        match expr.parts() {
            (Op::Binary(Operator::Multiply), [one, value] | [value, one]) if is_real_one(one) => {
                self.without_type_changes(value)
            }
            (Op::Cast(_, affinity), [value]) if self.cast_keeps_the_number(value, *affinity) => value,
            _ => expr,
        }
    }

    fn cast_keeps_the_number(&self, value: &Expr, cast: Affinity) -> bool {
        let is_one_field =
            DateCall::of(value).and_then(|call| call.format_text()).is_some_and(|format| format.len() == 2);
        let is_year = self.is_part_of_a_date_column(value)
            && value.operands.last().and_then(Expr::number).map(f64::abs) == Some(4.0);
        if cast.is_numeric() && (is_one_field || is_year) {
            return true;
        }
        let column = if value.function() == Some("nullif") { value.operands.first() } else { Some(value) };
        let converts_exactly = |sample: &Profile| {
            sample.shape == Shape::NumericText
                && cast.is_numeric()
                && sample.numeric_text.replacements.is_empty()
                && (cast != Affinity::Integer || !sample.numeric_text.has_fractions)
        };
        column.is_some_and(|column| self.is_column_where(column, converts_exactly))
    }

    /// " as text" for a column of numbers stored as text that do not sort numerically, and otherwise nothing.
    pub(super) fn text_order_note(&self, value: &Expr) -> &'static str {
        let sorts_as_text = self.is_column_where(value, |sample| {
            sample.shape == Shape::NumericText && sample.numeric_text.common_width.is_none()
        });
        if sorts_as_text { " as text" } else { "" }
    }

    /// Describes a percentage or a bucket by its name. `None` for any other expression.
    fn idiom(&self, expr: &Expr) -> Option<String> {
        if let (Op::Binary(Operator::Divide), [dividend, whole]) = expr.parts() {
            return Some(self.percentage(dividend.multiplied_by_100()?, whole));
        }
        let (Op::Binary(Operator::Multiply), [left, factor]) = expr.parts() else { return None };
        match (expr.multiplied_by_100().map(Expr::parts), left.parts()) {
            (Some((Op::Binary(Operator::Divide), [part, whole])), _) => Some(self.percentage(part, whole)),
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

    /// Matches `age / 10 * 10`, where integer division drops the remainder.
    fn is_bucket(&self, value: &Expr, divisor: &Expr, factor: &Expr) -> bool {
        self.is_integer(value)
            && divisor.is_same_as(factor)
            && matches!(&divisor.op, Op::Number(number) if number.parse::<u64>().is_ok())
    }

    fn percentage(&self, part: &Expr, whole: &Expr) -> String {
        let (part, whole) = (self.without_type_changes(part), self.without_type_changes(whole));
        match part.parts() {
            (Op::Binary(Operator::Subtract), [new, old]) if old.is_same_as(whole) => {
                format!("the percentage change from {} to {}", self.operand(old), self.operand(new))
            }
            _ => format!("{} as a percentage of {}", self.operand(part), self.operand(whole)),
        }
    }
}

fn type_in_words(affinity: Affinity) -> &'static str {
    match affinity {
        Affinity::Integer => "a whole number",
        Affinity::Text => "text",
        Affinity::Blob => "bytes",
        Affinity::Real => "a decimal number",
        Affinity::Numeric => "a number",
    }
}

/// Whether the calculation may be described as a whole, like a percentage or a distance between dates.
fn may_be_an_idiom(calculation: &Expr) -> bool {
    calculation.operands.iter().any(|operand| DateCall::of(operand).is_some())
        || matches!(calculation.op, Op::Binary(Operator::Multiply | Operator::Divide))
}

fn is_real_one(expr: &Expr) -> bool {
    matches!(&expr.op, Op::Number(number) if number == "1.0")
}

/// Matches `avg(condition)`, which is the share of rows where the condition holds.
fn is_share(call: &Call, test: &Expr) -> bool {
    call.name == "avg"
        && test.is_condition()
        && !call.distinct
        && call.filter.is_none()
        && call.window.is_none()
}
