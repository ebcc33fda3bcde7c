//! What the result itself gives away.

use super::keys;
use super::outcome::Outcome;
use super::site::Site;
use crate::parse::tree::*;
use crate::words::{plain_words, stems};

pub fn looks_odd(site: &Site) -> Option<String> {
    // To find nothing in the store is an ordinary answer.
    if site.examination.reads_store {
        return None;
    }
    let outcome = site.outcome?;
    nothing_found(site, outcome).or_else(|| repeated_rows(site, outcome))
}

fn nothing_found(site: &Site, outcome: &Outcome) -> Option<String> {
    if site.core.from.is_empty() {
        return None;
    }
    let what = if outcome.is_empty {
        "The query returned no rows"
    } else if outcome.is_only_zero && site.core.is_aggregated() {
        "The result is only 0 or NULL, as it is when no row matches"
    } else {
        return None;
    };
    Some(format!(
        "{what}. If some were expected, drop one condition or join at a time to find the one that excludes them."
    ))
}

fn repeated_rows(site: &Site, outcome: &Outcome) -> Option<String> {
    let (core, rows, distinct_rows) = (site.core, outcome.rows, outcome.distinct_rows);
    let shown_columns = core.outputs.iter().flat_map(|output| output.expr.columns());
    let shown_sources: Vec<usize> = shown_columns.map(|column| column.source.id).collect();
    if distinct_rows == rows || shown_sources.is_empty() {
        return None;
    }
    let is_from_a_join =
        core.from.len() > 1 && !core.is_aggregated() && !keys::repeats_none_of(site, core, &shown_sources);
    // A few repeats happen by chance, and a sorted list may well be meant to have them.
    let is_unremarkable = distinct_rows * 10 > rows * 9 || !site.select.order.is_empty();
    let is_suspect = is_from_a_join || asks_for_distinct(site) || (!is_unremarkable && lists_things(site));
    if !is_suspect {
        return None;
    }
    let cause = if is_from_a_join { ", as a join repeats them" } else { "" };
    Some(format!(
        "Only {distinct_rows} of these {rows} rows are different{cause}. \
         Add DISTINCT if each should appear once, or a column that tells them apart."
    ))
}

fn asks_for_distinct(site: &Site) -> bool {
    let words = plain_words(site.question.unwrap_or_default());
    words.iter().any(|word| matches!(word.as_str(), "different" | "distinct" | "unique"))
}

/// One column reads as a list of things, each expected once. Several columns, or one attribute of the table
/// that the question is about, describe that table's rows, which may well be alike.
fn lists_things(site: &Site) -> bool {
    let [only] = &site.core.outputs[..] else { return false };
    let Some(Origin { table, column }) = only.expr.origin() else { return true };
    let is_reference = table.foreign_keys.iter().any(|key| key.columns.contains(&column));
    let is_asked_about = site.question.is_some_and(|question| stems(&table.name).is_subset(&stems(question)));
    is_reference || !is_asked_about
}

pub fn every_row_changes(statement: &Statement) -> Option<String> {
    let (Action::Update(change) | Action::Delete(change)) = &statement.action else { return None };
    if statement.outermost()?.first.filter.is_some() {
        return None;
    }
    let table = &change.target.name;
    Some(format!("With no WHERE, this changes every row of {table}. Add one unless that is meant."))
}
