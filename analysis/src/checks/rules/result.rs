//! Rules for a result that looks wrong, when no other rule has found the cause.

use crate::checks::base::{Check, Rule, SelectContext, Warning, keys};
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::words::stems;

pub const EMPTY_RESULT: Rule = Rule {
    name: "empty-result",
    finds: "The result has no rows, or is an aggregate that is only 0 or NULL.",
    why: "A condition or a join may exclude every row.",
    check: Check::EachSelect(empty_result),
    examples: "
        wrong: SELECT id FROM customers WHERE country = 'Peru' AND is_member = 'yes'
        warns: no rows
        advised: SELECT id FROM customers WHERE country = 'Peru'
        gives: SELECT 4
        right: SELECT 1 WHERE 0
        right: SELECT id FROM orders WHERE customer_id NOT IN (SELECT id FROM customers)",
};

fn empty_result(cx: &SelectContext) -> Option<Warning> {
    let outcome = cx.outcome?;
    // In the store, finding nothing is an ordinary answer.
    if cx.statement.reads_store || cx.core.from.is_empty() || looks_for_missing_rows(cx) {
        return None;
    }
    let what = if outcome.is_empty {
        "The query returned no rows"
    } else if outcome.is_only_zero && cx.core.is_aggregated() {
        "The result is only 0 or NULL, as it is when no row matches"
    } else {
        return None;
    };
    Some(Warning::new(format!(
        "{what}. If some were expected, drop one condition or join at a time to find the one that excludes them."
    )))
}

/// Whether the query only looks for rows that another table lacks. Finding none is then a good result.
fn looks_for_missing_rows(cx: &SelectContext) -> bool {
    match cx.core.filter.as_ref().map(Expr::parts) {
        _ if cx.select.is_compound() => {
            cx.select.combined.iter().all(|(operator, _)| *operator == CompoundOperator::Except)
        }
        Some((Op::Not, [test])) => test.subquery().is_some(),
        Some((Op::Binary(Operator::Is), [tested, _])) => {
            tested.column().is_some_and(|column| cx.core.is_left_joined(&column.source))
        }
        _ => false,
    }
}

pub const DUPLICATE_ROWS: Rule = Rule {
    name: "duplicate-rows",
    finds: "The result has identical rows, from a join or in what should be a list of things.",
    why: "DISTINCT is probably missing.",
    check: Check::EachSelect(duplicate_rows),
    examples: "
        wrong: SELECT name FROM customers c JOIN orders ON customer_id = c.id
        warns: a join repeats them
        advised: SELECT DISTINCT name FROM customers c JOIN orders ON customer_id = c.id
        gives: SELECT name FROM customers WHERE id < 4
        wrong: SELECT country FROM customers
        asked: What are the different countries of our customers?
        warns: Add DISTINCT
        fixed: VALUES ('USA'), ('France'), ('Peru')",
};

fn duplicate_rows(cx: &SelectContext) -> Option<Warning> {
    let outcome = cx.outcome.filter(|_| !cx.statement.reads_store)?;
    let (core, rows, distinct_rows) = (cx.core, outcome.rows, outcome.distinct_rows);
    let shown_sources: Vec<usize> =
        cx.outputs().flat_map(Expr::columns).map(|column| column.source.id).collect();
    if distinct_rows == rows || shown_sources.is_empty() {
        return None;
    }
    let is_from_a_join =
        core.from.len() > 1 && !core.is_aggregated() && !keys::repeats_none_of(cx, core, &shown_sources);
    let asks_for_distinct = cx.question_has_any(&["different", "distinct", "unique"]);
    // A few duplicates happen by chance, and a sorted list may be meant to have them.
    let is_unremarkable = distinct_rows * 10 > rows * 9 || !cx.select.order.is_empty();
    let is_suspect = is_from_a_join || asks_for_distinct || (!is_unremarkable && lists_entities(cx));
    if !is_suspect {
        return None;
    }
    let cause = if is_from_a_join { ", as a join repeats them" } else { "" };
    let text = format!(
        "Only {distinct_rows} of these {rows} rows are different{cause}. \
         Add DISTINCT if each should appear once, or a column that tells them apart."
    );
    let fix = cx.replace_core(Core { distinct: true, ..core.clone() });
    Some(Warning::with_fix(text, fix).with_fix_only_if(asks_for_distinct))
}

/// Whether the result is a list of entities that should each appear once. It must be one column, and not a plain
/// attribute of the table that the question is about, since different rows may share an attribute.
fn lists_entities(cx: &SelectContext) -> bool {
    let [only] = &cx.core.outputs[..] else { return false };
    let Some(Origin { table, column }) = only.expr.origin() else {
        return cx.core.is_aggregated() || cx.shape(&only.expr) == Some(Shape::Text);
    };
    let is_reference = table.foreign_keys.iter().any(|key| key.columns.contains(&column));
    let is_asked_about = cx.question.is_some_and(|question| stems(&table.name).is_subset(&stems(question)));
    is_reference || !is_asked_about
}
