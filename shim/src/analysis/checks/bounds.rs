//! Bounds that cut off more than was meant.

use super::{Comparison, Site};
use crate::analysis::parse::tree::*;
use crate::analysis::parse::{Sql, symbol};
use crate::analysis::schema::{Shape, is_iso_date};
use crate::sql_text::shown;

/// As text, `'2025-03-31 10:00'` is above `'2025-03-31'`.
pub fn last_day_cut_off(site: &Site) -> Vec<String> {
    let cuts = |Comparison { left, operator, right }: Comparison| {
        let Op::Text(day) = &right.op else { return None };
        if !is_iso_date(day)
            || !matches!(operator, Operator::LessEquals | Operator::Equals)
            || site.shape(left)? != Shape::Timestamp
        {
            return None;
        }
        let origin = left.origin()?;
        let (table, column) = origin.names();
        site.prober.finds(&format!("SELECT 1 FROM {table} WHERE {column} > '{day}' AND {column} < '{day}~'"))?.then(|| {
            format!(
                "{} holds times as well as dates{}, so the bound '{day}' leaves out the rows of that day. \
                 Compare date({column}) instead, or use < date('{day}', '+1 day').",
                origin.qualified(),
                site.example(left)
            )
        })
    };
    site.comparisons().filter_map(cuts).collect()
}

pub fn outside_the_data(site: &Site) -> Vec<String> {
    if site.found_something() {
        return Vec::new();
    }
    let outside = |comparison: Comparison| {
        let Comparison { left, operator, right } = comparison;
        // When the statement is only explained, nothing of it is run but the clock's functions.
        let is_cheap = right.nodes().all(|it| {
            it.function().is_none_or(|name| ["date", "datetime", "unixepoch", "strftime"].contains(&name))
        });
        let is_bound = comparison.is_ordering()
            || (operator == Operator::Equals
                && matches!(site.shape(left), Some(Shape::Integer | Shape::Real))
                && matches!(right.op, Op::Number(_)));
        if !is_bound || !right.is_constant() || !is_cheap {
            return None;
        }
        let origin = left.origin()?;
        let (table, column) = origin.names();
        if site.prober.finds(&format!(
            "SELECT 1 FROM {table} WHERE {column} {} {}",
            symbol(operator),
            Sql(right)
        ))? {
            return None;
        }
        let row = site
            .prober
            .rows(&format!(
                "SELECT {}, min({column}), max({column}) FROM {table} HAVING count({column})",
                Sql(right)
            ))?
            .pop()?;
        let [bound, lowest, highest] = [0, 1, 2].map(|place| shown(&row[place], 40));
        Some(format!(
            "No row has {} {} {bound}: its values run from {lowest} to {highest}. \
             Check the bound and its unit; for \"latest\", measure from max({column}).",
            origin.qualified(),
            symbol(operator)
        ))
    };
    site.core.conditions().into_iter().flat_map(Comparison::within).filter_map(outside).collect()
}
