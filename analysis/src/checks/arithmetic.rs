//! Calculations that do not mean what they seem to.

use super::inference::underlying;
use super::site::Site;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};

pub fn on_text(site: &Site, node: &Expr) -> Option<String> {
    if !node.is_arithmetic() && !matches!(node.function(), Some("sum" | "total" | "avg")) {
        return None;
    }
    node.operands.iter().find_map(|operand| text_as_number(site, operand))
}

fn text_as_number(site: &Site, operand: &Expr) -> Option<String> {
    let advice = match site.shape(operand)? {
        Shape::Date | Shape::Timestamp => {
            "For days between dates use julianday(a) - julianday(b), and to move one use date(d, '+7 days')"
        }
        // What a function such as replace() makes of text may well spell a number.
        Shape::Text | Shape::ForeignDate if underlying(operand).function().is_none() => {
            "To join text use ||; to get at a number, clean it with replace() and CAST it"
        }
        _ => return None,
    };
    Some(format!(
        "{} is text{}, and arithmetic uses only its leading digits. {advice}.",
        site.name(operand),
        site.example_aside(operand)
    ))
}

pub fn integer_division(site: &Site) -> Option<String> {
    let division = site.nodes().find(|node| divides_integers(site, node) && !is_deliberate(site, node))?;
    Some(format!(
        "Integer division drops the fraction of {}. Multiply by 1.0 first, as in 1.0 * a / b.",
        site.name(division)
    ))
}

fn divides_integers(site: &Site, node: &Expr) -> bool {
    matches!(node.op, Op::Binary(Operator::Divide))
        && node.operands.iter().all(|side| may_be_integer(site, side))
}

fn may_be_integer(site: &Site, expr: &Expr) -> bool {
    if site.shape(expr) == Some(Shape::Integer) {
        return true;
    }
    // A NUMERIC column keeps 18 as an integer beside 18.5.
    let Some(origin) = expr.origin() else { return false };
    site.sample(&origin).is_some_and(|sample| sample.has_integers)
}

/// Dropping the fraction is the point of a bucket, a quarter, a middle row, or minutes beside seconds.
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
