//! Rules for missing values that are treated as real ones.

use crate::checks::base::{
    Check, CleanedColumn, Comparison, Rule, SelectContext, Warning, is_tested_for, none_of,
};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Marker;
use crate::sql_text::string_literal;
use crate::words::stems;

const LABELS_OF_THE_REST: &str = "other unknown missing none rest n";

pub const MISSING_VALUE_OVERLOOKED: Rule = Rule {
    name: "missing-value-overlooked",
    finds: "IS NULL, = '', count() or coalesce() on a column that marks missing values another way.",
    why: "A marker such as 'NA' passes as a real value.",
    check: Check::EachExpression(missing_value_overlooked),
    examples: "
        wrong: SELECT count(delay) FROM flights
        warns: seems to stand for a missing value
        fixed: SELECT count(*) FROM flights WHERE delay <> 'NA'",
};

fn missing_value_overlooked(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (tested, blank) = match (node.parts(), node.function()) {
        ((Op::Binary(Operator::Equals | Operator::NotEquals), [tested, blank]), _)
            if blank.text() == Some("") =>
        {
            (tested, Some(blank))
        }
        ((_, [tested]), Some("count")) | ((_, [tested, ..]), Some("coalesce" | "ifnull")) => (tested, None),
        _ => (node.tested_for_null()?, None),
    };
    let cleaned = CleanedColumn::of(tested, cx.core)?;
    // For a primary key or an outer join, NULL means that the row has no match.
    if cleaned.origin.is_primary_key()
        || tested.columns().any(|column| is_outer_joined(cx.core, &column.source))
    {
        return None;
    }
    let profile = cx.profile(&cleaned.origin)?;
    let mut cleanup = cleaned.markers(cx, profile);
    cleanup.markers.retain(|&(marker, _)| !is_tested_for(cx, &cleaned.origin, marker));
    if cleanup.markers.is_empty() {
        return None;
    }
    let has_blanks = profile.markers.iter().any(|(marker, _)| marker.is_blank());
    let fix = match (blank, &cleanup.markers[..]) {
        (None, _) => Edit::replace(tested, cleaned.cleaned_sql(&cleanup)),
        (Some(blank), [(only, _)]) if !has_blanks => Edit::replace(blank, only.literal()),
        (Some(_), _) => return None,
    };
    let never = match (profile.nulls > 0, has_blanks) {
        (false, false) => " It is never NULL or ''.",
        (false, true) => " It is never NULL.",
        (true, false) => " It is never ''.",
        (true, true) => "",
    };
    let text = format!(
        "{}, which seems to stand for a missing value, but is treated as a real one here.{never} Use {}.",
        cleaned.markers_in_words(&cleanup),
        cleaned.cleaned_sql(&cleanup)
    );
    Some(Warning::if_fix_matters(text, [fix]))
}

fn is_outer_joined(core: &Core, source: &Source) -> bool {
    let may_be_unmatched = |join: &&Join| match join.kind {
        JoinKind::Left => join.source.id == source.id,
        JoinKind::Right | JoinKind::Full => true,
        JoinKind::Inner | JoinKind::Cross => false,
    };
    core.joins().iter().any(may_be_unmatched)
}

pub const MISSING_VALUE_RANKED: Rule = Rule {
    name: "missing-value-ranked",
    finds: "The rows with no value form one of the top groups in a ranking.",
    why: "That group takes the place of a real one.",
    check: Check::EachSelect(missing_value_ranked),
    examples: "
        wrong: SELECT delay FROM flights GROUP BY delay ORDER BY count(*) DESC, sum(hours) DESC LIMIT 1
        warns: takes a place in the ranking
        fixed: SELECT delay FROM flights WHERE delay <> 'NA' GROUP BY delay ORDER BY sum(hours) DESC LIMIT 1",
};

fn missing_value_ranked(cx: &SelectContext) -> Option<Warning> {
    let ([group], Some(first_key)) = (&cx.core.groups[..], cx.select.order.first()) else { return None };
    if cx.select.limit.is_none() || cx.select.is_compound() || !first_key.expr.nodes().any(Expr::is_aggregate)
    {
        return None;
    }
    let cleaned = CleanedColumn::of(group, cx.core).filter(|cleaned| !cleaned.origin.is_primary_key())?;
    let profile = cx.profile(&cleaned.origin)?;
    let markers = cleaned.markers(cx, profile).markers;
    let is_tested =
        |term: &&Expr| matches!(term.op, Op::Binary(Operator::IsNot)) && term.operands[0].is_same_as(group);
    let (test, what) = if !markers.is_empty() {
        (none_of(&group.written(), &markers), markers[0].0.literal())
    } else if profile.nulls > 0 && !cx.core.filter_terms().iter().any(is_tested) {
        (format!("{} IS NOT NULL", group.written()), "NULL".into())
    } else {
        return None;
    };
    let text = format!(
        "The rows with no value ({what}) for {} form a group, which takes a place in the ranking. Add WHERE {test}.",
        cx.name(group)
    );
    Some(Warning::if_fix_matters(text, Edit::add_condition(cx.core, test)))
}

pub const NULL_FAILS_TEST: Rule = Rule {
    name: "null-fails-test",
    finds: "<>, NOT IN or NOT LIKE tests a column that has NULLs, or a CASE gives those rows the label of its ELSE.",
    why: "A NULL passes neither a test nor its opposite.",
    check: Check::EachExpression(null_fails_test),
    examples: "
        wrong: SELECT count(*) FROM tickets WHERE state <> 'done'
        warns: state IS NOT 'done'
        fixed: SELECT 2
        right: SELECT count(*) FROM tickets WHERE state <> 'done' AND state IS NOT NULL
        wrong: SELECT count(*) FROM tickets WHERE state NOT IN ('done', 'open')
        warns: OR state IS NULL
        fixed: SELECT 1
        wrong: SELECT CASE WHEN price < 4 THEN 'cheap' ELSE 'dear' END, count(*) FROM products GROUP BY 1
        warns: get the label 'dear'
        fixed: VALUES ('cheap', 2), ('dear', 2)",
};

fn null_fails_test(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (tested, excluded) = match node.parts() {
        (Op::Binary(Operator::NotEquals), [tested, value]) => (tested, std::slice::from_ref(value)),
        (Op::Not, [Expr { op: Op::In | Op::Like(_), operands, .. }]) => operands.split_first()?,
        (Op::Case { has_base: false }, _) => return null_falls_into_else(cx, node),
        _ => return None,
    };
    // An author who leaves out '' or 0 wants only real values.
    let is_real_value = |value: &Expr| match &value.op {
        Op::Text(text) => Marker::word(text).is_none() && !text.eq_ignore_ascii_case("unknown"),
        _ => value.number().is_some_and(|number| number > 0.0),
    };
    // The NULLs would only add a group of their own.
    let is_grouped = cx.core.groups.iter().any(|group| group.is_same_as(tested));
    let wants_a_value = cx.question_has_any(&["other than", "different", "another"]);
    if wants_a_value || !excluded.iter().all(is_real_value) || is_grouped || !has_unhandled_nulls(cx, tested)
    {
        return None;
    }
    let fixed = match (&node.op, excluded) {
        (Op::Binary(_), [value]) => format!("{} IS NOT {}", tested.written(), value.written()),
        _ => format!("({} OR {} IS NULL)", node.written(), tested.written()),
    };
    let text = format!(
        "{} also leaves out the rows where {} is NULL. To keep them, write {fixed}.",
        cx.name(node),
        cx.name(tested)
    );
    Some(Warning::if_fix_matters(text, [Edit::replace(node, fixed)]).suspected())
}

fn null_falls_into_else(cx: &SelectContext, case: &Expr) -> Option<Warning> {
    let (otherwise, branches) = case.operands.split_last()?;
    let label = otherwise.text().filter(|label| stems(label).is_disjoint(&stems(LABELS_OF_THE_REST)))?;
    let tests: Vec<Comparison> =
        branches.iter().step_by(2).map(|when| Comparison::made_by(when).pop()).collect::<Option<_>>()?;
    let tested = tests.first()?.left;
    let is_banded = tests.iter().all(|test| test.is_ordering() && test.left.is_same_as(tested));
    if !is_banded
        || !cx.core.groups.iter().any(|group| group.is_same_as(case))
        || !has_unhandled_nulls(cx, tested)
    {
        return None;
    }
    let (name, test) = (cx.name(tested), format!("{} IS NOT NULL", tested.written()));
    let text = format!(
        "The rows where {name} is NULL pass no WHEN, so they get the label {}. Add WHERE {test}.",
        string_literal(label)
    );
    Some(Warning::if_fix_matters(text, [Edit::add_condition(cx.core, test)?]).suspected())
}

/// Whether the column has NULLs, and the SELECT does not test for them.
fn has_unhandled_nulls(cx: &SelectContext, column: &Expr) -> bool {
    let is_handled = cx.nodes().filter_map(Expr::tested_for_null).any(|value| value.is_same_as(column));
    !is_handled
        && !column.columns().any(|column| is_outer_joined(cx.core, &column.source))
        && column.origin().is_some_and(|origin| cx.profile(&origin).is_some_and(|profile| profile.nulls > 0))
}
