//! Rules for one value that is stored in several spellings, which differ in case, spaces or decimals.

use crate::checks::base::{Check, Comparison, Rule, SelectContext, Warning, affinity};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::sql_text::string_literal;

pub const OTHER_SPELLING_MISSED: Rule = Rule {
    name: "other-spelling-missed",
    finds: "= looks for a value that is also stored in another case, with a stray space, or with other decimals.",
    why: "It misses those rows.",
    check: Check::EachComparison(other_spelling_missed),
    examples: "
        wrong: SELECT count(*) FROM flights WHERE class = 'Coach'
        warns: also has 'coach '
        fixed: SELECT count(*) FROM flights WHERE lower(trim(class)) = 'coach'
        wrong: SELECT sum(fee = 0), count(*) FROM tickets
        warns: Compare CAST(fee AS REAL)
        fixed: SELECT 2, 3",
};

fn other_spelling_missed(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    if comparison.right.number().is_some() {
        return number_spelled_otherwise(cx, comparison);
    }
    let (origin, wanted) = comparison.column_and_text().filter(|(origin, _)| has_variants(cx, origin))?;
    let ((table, column), literal) = (origin.sql_names(), string_literal(wanted));
    let variant = format!(
        "SELECT {column} FROM {table} WHERE trim({column}) = {literal} COLLATE NOCASE AND {column} <> \
         {literal} LIMIT 1"
    );
    let variant = cx.quote(&origin, &cx.value(&variant)?)?;
    let fixed = ignoring_case_and_spaces(comparison.left);
    let text = format!("{origin} also has {variant}, which is not equal to {literal}. Compare {fixed}.");
    Some(Warning::if_fix_matters(text, [Edit::replace(comparison.left, fixed)]))
}

fn number_spelled_otherwise(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let (left, number) = (comparison.left, comparison.right.written());
    let origin = left.origin().filter(|_| !comparison.is_ordering() && !affinity(left).is_numeric())?;
    let (table, column) = origin.sql_names();
    let is_equal = format!("CAST({column} AS REAL) = {number} AND CAST({column} AS REAL) = {column}");
    cx.sample(&origin).filter(|sample| sample.shape == Shape::NumericText)?;
    let variant =
        cx.value(&format!("SELECT {column} FROM {table} WHERE {column} <> {number} AND {is_equal} LIMIT 1"))?;
    let fixed = format!("CAST({} AS REAL)", left.written());
    let text = format!(
        "{origin} holds numbers as text{}, which is not the text '{number}'. Compare {fixed}.",
        cx.such_as(&origin, &variant)
    );
    Some(Warning::if_fix_matters(text, [Edit::replace(left, fixed)]))
}

pub const GROUP_SPLIT_BY_SPELLING: Rule = Rule {
    name: "group-split-by-spelling",
    finds: "GROUP BY or DISTINCT on values that differ only in case, or by a stray space.",
    why: "One thing is counted as several.",
    check: Check::Custom(group_split_by_spelling),
    examples: "
        wrong: SELECT count(DISTINCT class) FROM flights
        warns: counted separately
        fixed: SELECT count(DISTINCT lower(trim(class))) FROM flights",
};

fn group_split_by_spelling(cx: &SelectContext) -> Vec<Warning> {
    let mut grouped: Vec<&Expr> = cx.core.groups.iter().collect();
    let distinct_calls = cx.nodes().filter(|node| matches!(&node.op, Op::Call(call) if call.distinct));
    grouped.extend(distinct_calls.flat_map(|call| &call.operands));
    if cx.core.distinct {
        grouped.extend(cx.core.outputs.iter().filter(|output| !output.from_star).map(|output| &output.expr));
    }
    grouped.into_iter().filter_map(|column| split_by_spelling(cx, column)).collect()
}

fn split_by_spelling(cx: &SelectContext, column: &Expr) -> Option<Warning> {
    let origin = column.origin().filter(|origin| cx.is_category(origin) && has_variants(cx, origin))?;
    let fixed = ignoring_case_and_spaces(column);
    let shown = cx.outputs().filter(|output| output.is_same_as(column));
    let fix = shown.chain([column]).map(|node| Edit::replace(node, fixed.clone()));
    let text = format!(
        "Some values of {origin} differ only in case or in surrounding spaces, and are counted separately. Use {fixed}."
    );
    Some(Warning::if_fix_matters(text, fix))
}

/// False for a column whose values are all different, such as a key, where case probably matters.
fn has_variants(cx: &SelectContext, origin: &Origin) -> bool {
    cx.sample(origin).is_some_and(|sample| sample.shape == Shape::Text && sample.repeats_values())
        && cx.profile(origin).is_some_and(|profile| profile.has_case_or_space_variants)
}

fn ignoring_case_and_spaces(column: &Expr) -> String {
    format!("trim({}) COLLATE NOCASE", column.written())
}
