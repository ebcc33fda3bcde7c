//! Sums that do not mean what they seem to.

use super::Site;
use crate::analysis::parse::Sql;
use crate::analysis::parse::tree::*;
use crate::analysis::schema::Shape;

pub fn on_text(site: &Site) -> Vec<String> {
    let calculates = |node: &&Expr| {
        matches!(
            node.op,
            Op::Binary(Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide)
        ) || matches!(node.function(), Some("sum" | "total" | "avg"))
    };
    let misread = |operand: &Expr| {
        let value = match (operand.function(), &operand.operands[..]) {
            (Some("min" | "max"), [value]) => value,
            _ => operand,
        };
        let shape = if matches!(value.function(), Some("date" | "datetime")) {
            Shape::Date
        } else {
            site.shape(value)?
        };
        let advice = match shape {
            Shape::Date | Shape::Timestamp => {
                "For days between dates use julianday(a) - julianday(b), and to move one use date(d, '+7 days')"
            }
            Shape::Text | Shape::ForeignDate => {
                "To join text use ||; to get at a number, clean it with replace() and CAST it"
            }
            _ => return None,
        };
        Some(format!(
            "{} is text{}, and arithmetic uses only its leading digits. {advice}.",
            site.name(value),
            site.example(value)
        ))
    };
    site.nodes().filter(calculates).filter_map(|node| node.operands.iter().find_map(misread)).collect()
}

pub fn integer_division(site: &Site) -> Vec<String> {
    let is_division = |node: &Expr| matches!(node.op, Op::Binary(Operator::Divide));
    if !site.nodes().any(is_division) {
        return Vec::new();
    }
    // Dropping the fraction is the point of `year / 10 * 10`, of a bucket to group by, and of a pair with `%`.
    let sql = |expr: &Expr| Sql(expr).to_string();
    let mut deliberate: Vec<String> =
        site.core.groups.iter().flat_map(Expr::nodes).filter(|it| is_division(it)).map(sql).collect();
    for node in site.nodes() {
        match node.parts() {
            (Op::Binary(Operator::Multiply), [quotient, factor])
                if is_division(quotient) && sql(&quotient.operands[1]) == sql(factor) =>
            {
                deliberate.push(sql(quotient));
            }
            (Op::Binary(Operator::Modulus), [a, b]) => {
                deliberate.push(sql(&Expr::binary(a.clone(), Operator::Divide, b.clone())))
            }
            (Op::Cast(kind), [quotient]) if kind.contains("INT") => deliberate.push(sql(quotient)),
            (Op::Call(call), [quotient]) if call.name == "floor" => deliberate.push(sql(quotient)),
            _ => {}
        }
    }
    let truncating = site
        .nodes()
        .filter(|node| is_division(node) && is_integer(site, node) && !deliberate.contains(&sql(node)));
    let warn = |node| {
        format!(
            "Integer division drops the fraction of {}. Multiply by 1.0 first, as in 1.0 * a / b.",
            site.name(node)
        )
    };
    truncating.take(1).map(warn).collect()
}

fn is_integer(site: &Site, expr: &Expr) -> bool {
    let all = |operands: &[Expr]| operands.iter().all(|operand| is_integer(site, operand));
    match expr.parts() {
        (Op::Number(number), _) => number.parse::<i64>().is_ok(),
        (Op::Column(column), _) => {
            match column.source.select().zip(column.number).and_then(|(it, at)| it.first.outputs.get(at)) {
                Some(output) => is_integer(site, &output.expr),
                None => site.shape(expr) == Some(Shape::Integer),
            }
        }
        (
            Op::Binary(Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide)
            | Op::Prefix(_),
            operands,
        ) => all(operands),
        (Op::Binary(Operator::Concat | Operator::ArrowRight | Operator::ArrowRightShift), _) => false,
        (
            Op::Binary(_)
            | Op::Null
            | Op::Not
            | Op::Between
            | Op::Like(_)
            | Op::In
            | Op::InSelect(_)
            | Op::Exists(_),
            _,
        ) => true,
        (Op::Cast(kind), _) => kind.contains("INT"),
        (Op::Scalar(select), _) => {
            select.first.outputs.first().is_some_and(|output| is_integer(site, &output.expr))
        }
        (Op::Case { has_base }, operands) => operands[usize::from(*has_base)..]
            .chunks(2)
            .all(|branch| is_integer(site, &branch[branch.len() - 1])),
        (Op::Call(call), operands) => match &*call.name {
            "count" | "length" | "row_number" | "rank" => true,
            "sum" | "min" | "max" | "abs" | "coalesce" | "ifnull" | "nullif" | "lag" | "lead" => {
                all(operands)
            }
            "iif" => all(operands.get(1..).unwrap_or_default()),
            _ => false,
        },
        _ => false,
    }
}
