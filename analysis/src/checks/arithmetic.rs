//! Sums that do not mean what they seem to.

use rusqlite::types::Value;

use super::Site;
use super::typing::computed;
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::schema::Shape;

pub fn on_text(site: &Site) -> Vec<String> {
    let calculates = |node: &&Expr| {
        matches!(
            node.op,
            Op::Binary(Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide)
        ) || matches!(node.function(), Some("sum" | "total" | "avg"))
    };
    let misread = |operand: &Expr| {
        let advice = match site.shape(operand)? {
            Shape::Date | Shape::Timestamp => {
                "For days between dates use julianday(a) - julianday(b), and to move one use date(d, '+7 days')"
            }
            // What a function such as replace() makes of text may well spell a number.
            Shape::Text | Shape::ForeignDate if computed(operand).function().is_none() => {
                "To join text use ||; to get at a number, clean it with replace() and CAST it"
            }
            _ => return None,
        };
        Some(format!(
            "{} is text{}, and arithmetic uses only its leading digits. {advice}.",
            site.name(operand),
            site.example(operand)
        ))
    };
    site.nodes().filter(calculates).filter_map(|node| node.operands.iter().find_map(misread)).collect()
}

pub fn integer_division(site: &Site) -> Vec<String> {
    // A NUMERIC column keeps 18 as an integer beside 18.5.
    let may_be_integer = |expr: &Expr| {
        let sample = |origin: Origin| {
            Some(
                origin
                    .table
                    .sample(origin.column, &site.prober)?
                    .values
                    .iter()
                    .any(|it| matches!(it, Value::Integer(_))),
            )
        };
        site.shape(expr) == Some(Shape::Integer) || expr.origin().and_then(sample) == Some(true)
    };
    let truncates = |node: &&Expr| {
        is_division(node) && node.operands.iter().all(may_be_integer) && !is_deliberate(site, node)
    };
    let warn = |node| {
        format!(
            "Integer division drops the fraction of {}. Multiply by 1.0 first, as in 1.0 * a / b.",
            site.name(node)
        )
    };
    site.nodes().find(truncates).map(warn).into_iter().collect()
}

fn is_division(node: &Expr) -> bool {
    matches!(node.op, Op::Binary(Operator::Divide))
}

/// Dropping the fraction is the point of a bucket, a quarter, a middle row, or minutes beside seconds.
fn is_deliberate(site: &Site, division: &Expr) -> bool {
    let sql = |expr: &Expr| Sql(expr).to_string();
    let (dividend, divisor, itself) = (&division.operands[0], &division.operands[1], sql(division));
    let is_used_whole = site.nodes().any(|node| match node.parts() {
        (Op::Binary(Operator::Multiply), [quotient, factor]) => {
            sql(quotient) == itself && sql(factor) == sql(divisor)
        }
        (Op::Binary(Operator::Modulus), [a, _]) => divisor.is_constant() || sql(a) == sql(dividend),
        (Op::Cast(kind), [quotient]) => kind.contains("INT") && sql(quotient) == itself,
        (Op::Call(call), [quotient]) => call.name == "floor" && sql(quotient) == itself,
        _ => false,
    });
    let is_shifted = matches!(dividend.parts(), (Op::Binary(Operator::Add | Operator::Subtract), [_, by]) if by.is_constant());
    let is_middle = !site.is_outermost && sql(divisor) == "2" && dividend.function() == Some("count");
    is_used_whole
        || is_middle
        || (is_shifted && divisor.is_constant())
        || site.core.groups.iter().flat_map(Expr::nodes).any(|node| sql(node) == itself)
}
