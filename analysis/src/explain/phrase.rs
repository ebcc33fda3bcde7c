//! A value in words. Parentheses appear wherever the words alone could be read in two ways.

use super::Wording;
use super::functions::is_wordy;
use crate::moments::DateCall;
use crate::parse::symbol;
use crate::parse::tree::*;
use crate::schema::Affinity;
use crate::text::listed;

/// `a, b and c`, with semicolons where an "and" or a comma could be taken as a part of an item.
pub fn series(items: &[String]) -> String {
    const LINKS: [&str; 6] = [", ", " and ", " plus ", " minus ", " times ", " divided "];
    let [.., next_to_last, last] = items else { return items.concat() };
    let has_inner_link = items.iter().any(|item| LINKS.iter().any(|link| item.contains(link)));
    // "The total of a and b" could be one item.
    let last_reads_as_argument = next_to_last.contains(" of ") && !last.starts_with("the ");
    if has_inner_link || last_reads_as_argument {
        return format!("{}; and {last}", items[..items.len() - 1].join("; "));
    }
    listed(items, "and")
}

impl Wording<'_> {
    /// An expression as a noun phrase.
    pub fn phrase(&self, expr: &Expr) -> String {
        let expr = self.essence(expr);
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
            (Op::Cast(type_name), [value]) => {
                format!("{} as {}", self.operand(value), type_in_words(type_name))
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

    /// A phrase that stands inside another.
    pub(super) fn operand(&self, expr: &Expr) -> String {
        let expr = self.essence(expr);
        let is_compound =
            expr.is_condition() || matches!(expr.op, Op::Binary(_) | Op::Case { .. } | Op::Cast(_));
        if is_compound || (is_wordy(expr) && !self.is_part_of_a_date_column(expr)) {
            format!("({})", self.phrase(expr))
        } else {
            self.phrase(expr)
        }
    }

    pub(super) fn operands(&self, operands: &[Expr], conjunction: &str) -> String {
        listed(&operands.iter().map(|operand| self.operand(operand)).collect::<Vec<_>>(), conjunction)
    }

    fn calculation(&self, left: &Expr, operator: Operator, right: &Expr) -> String {
        let left = self.essence(left);
        let left = match left.op {
            // A chain of one operator reads from left to right, as it runs.
            Op::Binary(inner) if inner == operator && !has_a_name(left) => self.phrase(left),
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
            Operator::ArrowRight | Operator::ArrowRightShift => format!("the JSON field {right} of {left}"),
            bitwise => format!("{left} {} {right} (bit by bit)", symbol(bitwise)),
        }
    }

    fn case(&self, base: Option<&Expr>, branches: &[Expr]) -> String {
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
}

fn type_in_words(type_name: &str) -> &'static str {
    match Affinity::of_type(type_name) {
        Affinity::Integer => "a whole number",
        Affinity::Text => "text",
        Affinity::Blob => "bytes",
        Affinity::Real => "a decimal number",
        Affinity::Numeric => "a number",
    }
}

/// Whether it may be worded as a whole, such as a distance between dates, and not from left to right.
fn has_a_name(calculation: &Expr) -> bool {
    calculation.operands.iter().any(|operand| DateCall::of(operand).is_some())
        || matches!(calculation.op, Op::Binary(Operator::Multiply | Operator::Divide))
}
