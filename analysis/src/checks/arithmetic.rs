//! Calculations that do not mean what they seem to.

use super::conversions::{UNREAD_NUMBER, used_as_numbers};
use super::site::Site;
use super::warning::Warning;
use crate::moments::DateCall;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};
use crate::words::stems;

pub fn on_text(site: &Site, node: &Expr) -> Option<Warning> {
    if let (Op::Cast(_), [text]) = (&node.op, used_as_numbers(node)) {
        return cast_loses_digits(site, text);
    }
    let (operand, advice) =
        used_as_numbers(node).iter().find_map(|operand| Some((operand, advice_on(site, operand)?)))?;
    let (name, example) = (site.name(operand), site.example_aside(operand));
    let text = format!("{name} is text{example}, and arithmetic uses only its leading digits. {advice}.");
    Some(Warning::new(text, date_arithmetic(site, node).map(|sql| Edit::replace(node, sql))))
}

/// `None` unless the operand is text that spells no number.
fn advice_on(site: &Site, operand: &Expr) -> Option<&'static str> {
    match site.shape(operand)? {
        Shape::Date | Shape::Timestamp => Some(
            "For days between dates use julianday(a) - julianday(b), and to move one use date(d, '+7 days')",
        ),
        // What a function such as replace() makes of text may well spell a number.
        Shape::Text | Shape::ForeignDate if operand.underlying().function().is_none() => {
            Some("To join text use ||; to get at a number, clean it with replace() and CAST it")
        }
        _ => None,
    }
}

/// `'12 kg'` gives its number, but `'USD 12'` does not.
fn cast_loses_digits(site: &Site, text: &Expr) -> Option<Warning> {
    let origin = text.origin().filter(|_| site.shape(text) == Some(Shape::Text))?;
    let starts_late = |text: &str| format!("ltrim({text}, '+-. ') GLOB '[^0-9]*[0-9]*'");
    let (table, column) = origin.sql_names();
    let example = site
        .rows(&format!("SELECT {column} FROM {table} WHERE {} LIMIT 1", starts_late(&column)))?
        .pop()?
        .pop()?;
    let example =
        site.quote(&origin, &example).map(|example| format!(", such as {example}")).unwrap_or_default();
    let warning = format!(
        "Some values of {} have other text before their number{example}, and a CAST gives 0 for those. \
         Take that off with replace() or substr() first.",
        origin.qualified()
    );
    let written = text.written();
    let tried = format!("CASE WHEN {} THEN {UNREAD_NUMBER} ELSE {written} END", starts_late(&written));
    Some(Warning { test: vec![Edit::replace(text, tried)], ..warning.into() })
}

/// The same calculation in days, unless the question counts in something else.
fn date_arithmetic(site: &Site, node: &Expr) -> Option<String> {
    let (Op::Binary(operator), [left, right]) = node.parts() else { return None };
    let asked = stems(site.question.unwrap_or_default());
    if !asked.contains("day") && !asked.is_disjoint(&stems("second minute hour week month year age old")) {
        return None;
    }
    let (ours, theirs) = (site.shape(left).filter(|shape| shape.is_date())?, site.shape(right)?);
    let function = if ours == Shape::Date { "date" } else { "datetime" };
    let sign = match operator {
        Operator::Subtract if theirs.is_date() => {
            return Some(format!("(julianday({}) - julianday({}))", left.written(), right.written()));
        }
        Operator::Subtract if theirs.is_numeric() => "-",
        Operator::Add if theirs.is_numeric() => "",
        _ => return None,
    };
    Some(format!("{function}({}, {sign}{} || ' days')", left.written(), right.written_as_operand()))
}

pub fn integer_division(site: &Site, division: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::Divide), [dividend, divisor]) = division.parts() else { return None };
    if !may_be_integer(site, dividend) || !may_be_integer(site, divisor) || is_deliberate(site, division) {
        return None;
    }
    let text = format!(
        "Integer division drops the fraction of {}. Multiply by 1.0 first, as in 1.0 * a / b.",
        site.name(division)
    );
    let is_product =
        matches!(dividend.op, Op::Binary(Operator::Multiply)) && dividend.operands[0].operands.is_empty();
    let above = if is_product { dividend.written() } else { dividend.written_as_operand() };
    let cure = [Edit::replace(division, format!("1.0 * {above} / {}", divisor.written_as_operand()))];
    // Text is read as a fraction as soon as one value of it is no integer.
    let reads_text =
        division.columns().any(|column| site.shape(&column.clone().into()) == Some(Shape::NumericText));
    Some(if reads_text { Warning::suspicion(text, cure) } else { Warning::new(text, cure) })
}

fn may_be_integer(site: &Site, expr: &Expr) -> bool {
    if site.is_read_as_integer(expr) {
        return true;
    }
    // A NUMERIC column keeps 18 as an integer beside 18.5.
    let Some(origin) = expr.origin() else { return false };
    site.sample(&origin).is_some_and(|sample| sample.has_integers)
}

/// Dropping the fraction is the point of a bucket, a quarter, a middle row, a moment, or minutes beside seconds.
fn is_deliberate(site: &Site, division: &Expr) -> bool {
    let (dividend, divisor) = (&division.operands[0], &division.operands[1]);
    let is_shifted = match dividend.parts() {
        (Op::Binary(Operator::Add | Operator::Subtract), [_, shift]) => shift.is_constant(),
        _ => false,
    };
    let is_middle_row =
        !site.is_outermost && dividend.function() == Some("count") && divisor.is_same_as(&Expr::integer(2));
    (is_shifted && divisor.is_constant())
        || is_middle_row
        || site.moment(division).is_some()
        || site
            .nodes()
            .filter_map(DateCall::of)
            .any(|call| call.moment.nodes().any(|node| node.id == division.id))
        || site.core.groups.iter().flat_map(Expr::nodes).any(|node| node.is_same_as(division))
        || site.nodes().any(|node| wants_whole_quotient(node, division))
}

/// Whether `node` multiplies the quotient back, takes the remainder as well, or rounds the quotient down.
fn wants_whole_quotient(node: &Expr, division: &Expr) -> bool {
    let (dividend, divisor) = (&division.operands[0], &division.operands[1]);
    match node.parts() {
        (Op::Binary(Operator::Multiply), [value, factor]) => {
            value.is_same_as(division) && factor.is_same_as(divisor)
        }
        (Op::Binary(Operator::Modulus), [value, _]) => divisor.is_constant() || value.is_same_as(dividend),
        (Op::Cast(type_name), [value]) => {
            Affinity::of_type(type_name) == Affinity::Integer && value.is_same_as(division)
        }
        (Op::Call(call), [value]) => call.name == "floor" && value.is_same_as(division),
        _ => false,
    }
}
