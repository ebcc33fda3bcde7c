//! Counts and sums that take in more, or less, than they seem to.

use super::site::Site;
use super::variations::is_more_than;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;

/// A spreadsheet's label for its row of totals stands in one of the first columns.
const LABEL_COLUMNS: usize = 3;
const TOTAL_LABELS: &str = "('total', 'totals', 'grand total', 'sum')";

/// count() counts a 0 as it does a 1.
pub fn zeros_counted(site: &Site, node: &Expr) -> Option<Warning> {
    let (Op::Call(call), [counted]) = node.parts() else { return None };
    let is_flag = |values: Vec<&Expr>| values.iter().map(|value| value.number()).eq([Some(1.0), Some(0.0)]);
    if call.name != "count"
        || call.distinct
        || !(counted.is_condition() || counted.branches().is_some_and(is_flag))
    {
        return None;
    }
    let text = format!(
        "{} counts the rows that give 0 too, as count() leaves out only NULL. Use sum().",
        site.name(node)
    );
    Some(Warning::new(text, [Edit::replace(counted, format!("NULLIF({}, 0)", counted.written()))]))
}

/// It is written to undo a join that repeats rows, but also merges different rows that have the same amount.
pub fn distinct_amounts(site: &Site, node: &Expr) -> Option<Warning> {
    let (Op::Call(call), [amount]) = node.parts() else { return None };
    if !call.distinct || !matches!(call.name.as_str(), "sum" | "total" | "avg") || site.core.from.len() < 2 {
        return None;
    }
    let name = site.name(node);
    let text = format!(
        "{name} takes equal amounts of different rows only once. Aggregate {} in a subquery before the join.",
        site.name(amount)
    );
    Some(text.into())
}

/// `100.0 * count(customer) / customers` is a share only if no customer is counted twice.
pub fn share_above_the_whole(site: &Site, node: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::Divide), [percent, whole]) = node.parts() else { return None };
    let (Op::Binary(Operator::Multiply), [a, b]) = percent.parts() else { return None };
    let part = if a.number() == Some(100.0) {
        b
    } else {
        b.number().filter(|&factor| factor == 100.0).map(|_| a)?
    };
    let (Op::Call(call), [counted]) = part.parts() else { return None };
    let is_plain_count =
        call.name == "count" && !call.distinct && call.filter.is_none() && part.is_aggregate();
    // A count beside another of the same rows cannot be the larger, and one beside lag() is a growth.
    let is_other_count = whole.column().is_some() || whole.subquery().is_some();
    if !is_plain_count
        || !is_other_count
        || !site.has_row(site.groups_having(is_more_than(node.clone(), 100)))
    {
        return None;
    }
    let mended = format!("count(DISTINCT {})", counted.written());
    let text = format!(
        "The percentage of {} is above 100, as it counts every row and not each value once. Use {mended}.",
        site.name(part)
    );
    Some(Warning::suspicion(text, [Edit::replace(part, mended)]))
}

/// The last row of an imported spreadsheet may hold the totals of the others.
pub fn row_of_totals(site: &Site, join: &Join) -> Option<Warning> {
    let table =
        join.source.table().filter(|table| table.unique_keys.is_empty() && site.core.is_aggregated())?;
    let (label, last) = table.probed_columns().into_iter().take(LABEL_COLUMNS).find_map(|column| {
        let origin = Origin { table: table.clone(), column };
        let (table, name) = origin.sql_names();
        let last = format!("SELECT {name} FROM {table} ORDER BY rowid DESC LIMIT 1");
        let labelled = format!("({last}) WHERE lower(trim({name}, ' :')) IN {TOTAL_LABELS}");
        let is_labelled = site.count_once(&origin, &format!("SELECT count(*) FROM {labelled}"))? > 0;
        is_labelled.then_some((origin, last))
    })?;
    let literal = site.quote(&label, &site.rows(&last)?.pop()?.pop()?)?;
    let column = Expr::from(join.source.column(&table.columns[label.column].name)?);
    // As a group of its own, the row is plain to see.
    if site.core.groups.iter().any(|group| group.is_same_as(&column)) {
        return None;
    }
    let test = format!("{} IS NOT {literal}", column.written());
    let text = format!(
        "The last row of {} is labelled {literal}, and is taken in with the rows that it adds up. Add WHERE {test}.",
        table.sql_name()
    );
    Some(Warning::suspicion(text, Edit::add_condition(site.core, test)))
}
