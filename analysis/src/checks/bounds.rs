//! Bounds that cut off more than was meant.

use rusqlite::types::Value;

use super::{Comparison, Site};
use crate::parse::tree::*;
use crate::parse::{Sql, symbol};
use crate::schema::{Shape, is_iso_date};
use crate::sql_text::shown;

/// As text, `'2025-03-31 10:00'` is above `'2025-03-31'`, and every day of March is above `'2025-03'`.
pub fn last_day_cut_off(site: &Site) -> Vec<String> {
    let cuts = |Comparison { left, operator, right }: Comparison| {
        let column = if left.function() == Some("datetime") { left.operands.first()? } else { left };
        let origin =
            column.origin().filter(|_| matches!(operator, Operator::LessEquals | Operator::Equals))?;
        let Value::Text(bound) =
            site.shape(column).filter(|shape| shape.is_date()).and_then(|_| site.value(right))?
        else {
            return None;
        };
        let (table, name) = origin.names();
        let (period, advice) = match () {
            () if is_iso_date(&bound) => {
                ("day", format!("Compare date({name}) instead, or use < date('{bound}', '+1 day')"))
            }
            () if is_iso_date(&format!("{bound}-01")) => {
                ("month", format!("Compare strftime('%Y-%m', {name}) instead"))
            }
            () => return None,
        };
        site.prober.finds(&format!("SELECT 1 FROM {table} WHERE {name} > '{bound}' AND {name} < '{bound}~'"))?.then(|| {
            format!(
                "{} holds longer values{}, so the bound '{bound}' leaves out the rows of that {period}. {advice}.",
                origin.qualified(),
                site.example(column)
            )
        })
    };
    site.comparisons().filter_map(cuts).collect()
}

pub fn outside_the_data(site: &Site) -> Vec<String> {
    let outside = |comparison: Comparison| {
        let Comparison { left, operator, right } = comparison;
        // In a query that found rows, an idle bound is suspect only if it measures old data from today.
        let is_now = |node: &Expr| {
            node.text() == Some("now") || matches!(&node.op, Op::Verbatim(it) if it.starts_with("CURRENT_"))
        };
        if site.found_something() && !right.nodes().any(is_now) {
            return None;
        }
        let is_number =
            || matches!(right.op, Op::Number(_)) && site.shape(left).is_some_and(Shape::is_number);
        let bound = (comparison.is_ordering() || (operator == Operator::Equals && is_number()))
            .then(|| site.value(right))??;
        let (origin, function) = match (left.function(), &left.operands[..]) {
            (Some(function @ ("date" | "datetime")), [column]) => (column.origin()?, function),
            _ => (left.origin()?, ""),
        };
        let (table, column) = origin.names();
        if site.prober.finds(&format!(
            "SELECT 1 FROM {table} WHERE {function}({column}) {} {}",
            symbol(operator),
            Sql(right)
        ))? {
            return None;
        }
        let range = site
            .prober
            .rows(&format!("SELECT min({column}), max({column}) FROM {table} HAVING count({column})"))?
            .pop()?;
        let [bound, lowest, highest] = [&bound, &range[0], &range[1]].map(|value| shown(value, 40));
        Some(format!(
            "No row has {} {} {bound}: its values run from {lowest} to {highest}. \
             Check the bound and its unit; for \"latest\", measure from max({column}).",
            origin.qualified(),
            symbol(operator)
        ))
    };
    site.comparisons().filter_map(outside).collect()
}
