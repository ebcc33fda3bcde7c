//! Bounds that cut off more than was meant.

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::quoting::QUOTED_CHARS;
use super::site::Site;
use super::tested_column::TestedColumn;
use super::warning::Warning;
use crate::moments::DateCall;
use crate::parse::Edit;
use crate::parse::symbol;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::sql_text::shown;
use crate::text::is_iso_date;

/// As text, `'2025-03-31 10:00'` is above `'2025-03-31'`, and every day of March is above `'2025-03'`.
pub fn last_day_cut_off(
    site: &Site,
    Comparison { left, operator, right, .. }: Comparison,
) -> Option<Warning> {
    if !matches!(operator, Operator::LessEquals | Operator::Equals) {
        return None;
    }
    if let Some(call) = DateCall::of(left.underlying()).filter(|call| call.function == "datetime")
        && !site.shape(call.moment).is_some_and(Shape::is_date)
    {
        return calculated_time_cut_off(site, left, right);
    }
    let column = if left.function() == Some("datetime") { left.operands.first()? } else { left };
    let origin = column.origin()?;
    if !site.shape(column)?.is_date() {
        return None;
    }
    let Value::Text(bound) = site.constant(right)? else { return None };
    let (table, name) = origin.sql_names();
    let (period, advice) = if is_iso_date(&bound) {
        ("day", format!("Compare date({name}) instead, or use < date('{bound}', '+1 day')"))
    } else if is_iso_date(&format!("{bound}-01")) {
        ("month", format!("Compare strftime('%Y-%m', {name}) instead"))
    } else {
        return None;
    };
    // `~` sorts after all that can follow in a date, so this finds the values that start with the bound.
    let longer_values = format!("SELECT 1 FROM {table} WHERE {name} > '{bound}' AND {name} < '{bound}~'");
    if !site.finds(&longer_values)? {
        return None;
    }
    let text = format!(
        "{} holds longer values{}, so the bound '{bound}' leaves out the rows of that {period}. {advice}.",
        origin.qualified(),
        site.example_aside(column)
    );
    let cure = match (period, operator) {
        ("day", _) => Some(format!("date({})", column.written())),
        // The other end of a BETWEEN may be a whole date.
        (_, Operator::Equals) => Some(format!("strftime('%Y-%m', {})", column.written())),
        _ => None,
    };
    Some(Warning::new(text, cure.map(|sql| Edit::replace(left, sql))))
}

fn calculated_time_cut_off(site: &Site, time: &Expr, bound: &Expr) -> Option<Warning> {
    let Value::Text(day) = site.constant(bound)? else { return None };
    let text = format!(
        "datetime() gives a time of day too, so the bound '{day}' leaves out the rows of that day. \
         Compare date() instead."
    );
    is_iso_date(&day)
        .then(|| Warning::suspicion(text, [Edit::replace(time, format!("date({})", time.written()))]))
}

pub fn outside_the_data(site: &Site, comparison: Comparison) -> Option<Warning> {
    let Comparison { left, operator, right, .. } = comparison;
    // In a query that found rows, a bound that no row meets is suspect only if it measures old data from today.
    if site.found_something() && !right.nodes().any(is_now) {
        return None;
    }
    if !comparison.is_ordering() && !equals_a_number(site, comparison) {
        return None;
    }
    let tested = TestedColumn::of(left, &["date", "datetime"])?;
    // Other checks know why a bound misses numbers or dates as text, and the ends of such a column would mislead.
    let is_text = matches!(site.shape(left), Some(Shape::NumericText | Shape::ForeignDate));
    let bound = site.constant(right).filter(|_| !is_text)?;
    let operator = symbol(operator);
    if tested.has_match(site, operator, right)? {
        return None;
    }
    let (table, column) = tested.origin.sql_names();
    let sql = format!("SELECT min({column}), max({column}) FROM {table} HAVING count({column}) > 0");
    let range = site.rows(&sql)?.pop()?;
    let extent = match (site.quote(&tested.origin, &range[0]), site.quote(&tested.origin, &range[1])) {
        (Some(lowest), Some(highest)) => format!(": its values run from {lowest} to {highest}"),
        _ => String::new(),
    };
    Some(
        format!(
            "No row has {} {operator} {}{extent}. \
         Check the bound and its unit; for \"latest\", measure from max({column}).",
            tested.origin.qualified(),
            shown(&bound, QUOTED_CHARS)
        )
        .into(),
    )
}

fn is_now(expr: &Expr) -> bool {
    expr.text() == Some("now") || matches!(expr.op, Op::Current(_))
}

fn equals_a_number(site: &Site, Comparison { left, operator, right, .. }: Comparison) -> bool {
    operator == Operator::Equals
        && matches!(right.op, Op::Number(_))
        && site.shape(left).is_some_and(Shape::is_number)
}
