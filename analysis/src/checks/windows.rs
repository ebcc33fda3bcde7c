//! Percentiles and window functions that answer another question than they seem to.

use super::site::Site;
use super::variations::{call, count_distinct};
use super::warning::Warning;
use crate::moments::DateCall;
use crate::parse::Edit;
use crate::parse::tree::*;

/// Other databases take a fraction here. Few people want a percentile below the first.
pub fn percentile_as_a_fraction(_: &Site, node: &Expr) -> Option<Warning> {
    let (Some("percentile"), [_, place]) = (node.function(), &node.operands[..]) else { return None };
    let fraction = place.number().filter(|&number| number > 0.0 && number < 1.0)?;
    let percent = (fraction * 1e8).round() / 1e6;
    let text = format!(
        "percentile() takes 0 to 100, so {fraction} gives nearly the lowest value. Write {percent}; \
         or if {fraction}% is meant, use percentile_cont(), which takes a fraction."
    );
    Some(Warning::new(text, [Edit::replace(place, percent.to_string())]))
}

/// "The change from 2009 to 2010" with `WHERE year = 2010` leaves lag() no earlier row.
pub fn neighbours_filtered_out(site: &Site, node: &Expr) -> Option<Warning> {
    let function = node.function().filter(|name| matches!(*name, "lag" | "lead"))?;
    // With a default, there is no NULL to tell by.
    if site.core.filter.is_none() || node.operands.len() > 2 {
        return None;
    }
    let is_null = Expr::binary(node.clone(), Operator::Is, Expr::leaf(Op::Null));
    let order = vec![Order { expr: is_null.clone(), output: Some(0), descending: false, nulls_first: None }];
    let rows = Core { outputs: vec![Output::of(is_null)], ..site.core.clone() };
    let is_always_null = site.first_row(Select { order, ..rows.into() })?.pop()?.as_count()? == 1;
    is_always_null.then(|| {
        format!(
            "{function}() is NULL for every row, as it sees only the rows that WHERE keeps. \
             Calculate it in a subquery, and pick the period outside that."
        )
        .into()
    })
}

/// lag() and lead() go by rows, and a month in which nothing happened has none.
pub fn skipped_months(site: &Site, node: &Expr) -> Option<Warning> {
    let function = node.function().filter(|name| matches!(*name, "lag" | "lead"))?;
    let window = node.window().filter(|window| window.partition.is_empty())?;
    let [Order { expr: month, .. }] = &window.order[..] else { return None };
    let definition = month.underlying();
    let is_month = match (DateCall::of(definition), definition.function(), &definition.operands[..]) {
        (Some(call), ..) => call.format_text() == Some("%Y-%m"),
        (_, Some("substr"), [date, start, length]) => {
            (start.number(), length.number()) == (Some(1.0), Some(7.0))
                && site.shape(date)?.is_date_in_any_form()
        }
        _ => false,
    };
    if !is_month {
        return None;
    }
    let part = |start| call("substr", [month.clone(), Expr::integer(start)]);
    let year_in_months = Expr::binary(
        call("substr", [month.clone(), Expr::integer(1), Expr::integer(4)]),
        Operator::Multiply,
        Expr::integer(12),
    );
    let number = Expr::binary(year_in_months, Operator::Add, part(6));
    let span = Expr::binary(call("max", [number.clone()]), Operator::Subtract, call("min", [number]));
    let outputs = vec![Output::of(span), Output::of(count_distinct(month))];
    let [span, months] = site.counts(Core { outputs, ..site.base_rows() })?;
    let skipped = (span + 1).checked_sub(months).filter(|&skipped| skipped > 0)?;
    Some(
        format!(
            "{skipped} of the {} months from the first to the last have no row, so {function}() reaches across them, \
             and not always to the neighbouring month. Join each month to its neighbour by date instead.",
            span + 1
        )
        .into(),
    )
}
